#include <fmt/format.h>
#include <gtest/gtest.h>

#include "analysis/result/inference.h"
#include "formats/text/parser.h"
#include "formats/text/printer.h"
#include "test/file_tests/commands.h"
#include "test/vm/outcomes.h"
#include "vm/compiler.h"
#include "vm/partition.h"
#include "vm/segment.h"

namespace anfer::test {
namespace {

using specialize::TypedModule;

analysis::Inference Analysed(const Invocation& call, const ir::Module& module) {
  analysis::Inference inference(call.engine, module, call.options);
  for (const ir::Diagnostic& diagnostic : inference.diagnostics()) {
    if (diagnostic.severity == ir::Severity::kError) throw ir::InputError(diagnostic);
  }
  return inference;
}

TypedModule After(const Invocation& call, const std::vector<std::string>& passes) {
  optimizer::PassManager manager;
  manager.VerifyEach(true);
  return manager.Run(Analysed(call, call.module).analysis(), passes);
}

// Without the header and the empty lines.
std::string Graphs(const TypedModule& program, bool has_types) {
  std::string text = formats::text::Print(
      program.module(), [&](ir::NodeId node) { return has_types ? program.Describe(node) : ""; });
  text.erase(0, text.find("\n\n") + 2);
  for (size_t at = text.find("\n\n"); at != std::string::npos; at = text.find("\n\n"))
    text.erase(at, 1);
  return text;
}

std::string Names(const ir::Module& module, std::span<const ir::NodeId> nodes) {
  std::string text;
  for (const ir::NodeId node : nodes) {
    const ir::Primitive* primitive = module.AppliedPrimitive(node);
    const std::string fallback = primitive != nullptr ? primitive->name : "call";
    text += (text.empty() ? "" : ", ") +
            (module[node].name.empty() ? fallback : "%" + std::string(module[node].name));
  }
  return text;
}

}  // namespace

std::string Opt(const Invocation& call) {
  std::vector<std::string> passes = call.words;
  const bool has_types = std::erase(passes, "--types") > 0;
  const TypedModule program = After(call, passes);
  // What a pass writes is a program that can be read and analysed again.
  Analysed(call, formats::text::Parse(formats::text::Print(program.module()), "optimized.anf"));
  std::string warnings;
  for (const ir::Diagnostic& each : program.warnings())
    warnings += "warning: " + each.message + "\n";
  return warnings + Graphs(program, has_types);
}

std::string Run(const Invocation& call) {
  const std::vector<vm::RuntimeValue> arguments = ParseArguments(call.words);
  vm::Backends backends;
  const auto compiled = [&](const vm::CodegenOptions& options) {
    return Execute(vm::Compile(Analysed(call, call.module).analysis(), backends, options),
                   arguments);
  };
  const Outcome outcome = compiled({});
  EXPECT_EQ(compiled({.backend = "reference"}), outcome);
  EXPECT_EQ(compiled({.checks = true}), outcome);
  // The interpreter knows no declared types.
  if (outcome.failure.find("[bad-argument]") == std::string::npos) {
    EXPECT_EQ(Interpret(After(call, {"lower-loops", "grad"}).module(), arguments), outcome);
  }
  return outcome.text + outcome.failure;
}

std::string Segments(const Invocation& call) {
  const auto program = std::make_shared<const TypedModule>(After(call, {}));
  const ir::Module& module = program->module();
  const vm::SegmentConverter converter(program);
  std::string text;
  for (const vm::Part& part :
       Partition(*program, module.entry(), *vm::Backends().Find(call.words.at(0)))) {
    if (!part.is_segment) {
      text += fmt::format("cut {}\n", Names(module, part.nodes));
      continue;
    }
    const vm::Segment segment = converter.Convert(part.nodes);
    text += fmt::format("segment ({}) -> ({})\n{}", Names(module, segment.inputs),
                        Names(module, segment.outputs), Graphs(*segment.program, false));
  }
  return text;
}

}  // namespace anfer::test
