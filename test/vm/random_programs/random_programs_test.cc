// The interpreter, on the program as it was written, is the oracle for everything made from it.
// ANFER_PROGRAMS sets how many programs are tried, and ANFER_FIRST_SEED the first.

#include <gtest/gtest.h>

#include <algorithm>
#include <cstdlib>
#include <map>
#include <random>

#include "analysis/engine/engine.h"
#include "analysis/result/inference.h"
#include "formats/text/printer.h"
#include "specialize/copier.h"
#include "test/vm/outcomes.h"
#include "test/vm/random_programs/generator.h"
#include "vm/compiler.h"

namespace anfer::test {
namespace {

using ir::NodeId;
using specialize::TypedModule;

uint32_t Setting(const char* name, uint32_t fallback) {
  const char* text = std::getenv(name);
  return text != nullptr ? std::strtoul(text, nullptr, 10) : fallback;
}

// What a back end that sees only operands and ordering edges might run: the nodes that each result
// needs, in a random order that respects those.
ir::Module Reordered(const ir::Module& original, std::mt19937& random) {
  ir::Module module = original.Clone();
  for (ir::GraphId id{0}; id.index < module.graph_count(); ++id.index) {
    ir::Graph& graph = module[id];
    std::multimap<uint32_t, NodeId> edges;
    for (const NodeId node : graph.body) {
      if (module.Applies(node, ir::Builtin::kOrder))
        edges.emplace(module[node].inputs[2].index, module[node].inputs[1]);
    }
    graph.body.clear();
    std::vector<bool> is_seen(module.node_count(), false);
    const std::function<void(NodeId)> need = [&](NodeId node) {
      if (module[node].kind != ir::NodeKind::kApply || is_seen[node.index]) return;
      is_seen[node.index] = true;
      std::vector<NodeId> before(module[node].inputs.begin(), module[node].inputs.end());
      for (auto [edge, end] = edges.equal_range(node.index); edge != end; ++edge)
        before.push_back(edge->second);
      std::shuffle(before.begin(), before.end(), random);
      for (const NodeId each : before) need(each);
      graph.body.push_back(node);
    };
    need(graph.result);
  }
  return module;
}

class Trial {
 public:
  Trial(uint32_t seed, analysis::Engine& engine)
      : random_(seed),
        engine_(engine),
        module_(formats::text::Parse(RandomProgram(seed), "random.anf")),
        inference_(engine, module_) {
    for (const bool flag : {true, false}) {
      inputs_.push_back(ParseArguments(
          {std::to_string(static_cast<int>(random_() % 9) - 2), flag ? "true" : "false",
           std::vector{"f32[0]{}", "f32[1]{2}", "f32[4]{1, -1, 0, 5}"}[random_() % 3]}));
      expected_.push_back(Interpret(module_, inputs_.back()));
    }
    manager_.VerifyEach(true);
  }

  // What kind of program it was.
  std::string Run() {
    for (const ir::Diagnostic& diagnostic : inference_.diagnostics()) {
      if (diagnostic.severity != ir::Severity::kError) continue;
      if (diagnostic.code == "endless-growth") return "refused, for closures that grow without end";
      EXPECT_NE(diagnostic.code, "cannot-join");
      for (const Outcome& outcome : expected_)
        EXPECT_NE(outcome.failure, "") << ir::Render(diagnostic);
      return "refused, and fails in the interpreter";
    }
    Compare(vm::Compile(inference_.analysis(), backends_, {.checks = true}), "unfolded");
    TrySpecialized();
    TryAsWritten();
    return expected_[0].failure.empty() || expected_[1].failure.empty()
               ? "compared"
               : "compared, and both runs fail";
  }

 private:
  void Compare(const vm::Bytecode& code, const std::string& stage) {
    for (size_t at = 0; at < inputs_.size(); ++at)
      EXPECT_EQ(Execute(code, inputs_[at]), expected_[at]) << stage;
  }

  void Compare(const TypedModule& program, const std::string& stage,
               const vm::CodegenOptions& options) {
    Compare(
        GenerateCode(std::make_shared<const TypedModule>(Compacted(program)), backends_, options),
        stage);
  }

  bool Apply(TypedModule& program, const std::string& pass) {
    bool has_changed = false;
    manager_.AfterEach(
        [&](const optimizer::PassReport& report) { has_changed = report.has_changed; });
    manager_.Run(program, std::vector{pass});
    manager_.AfterEach({});
    return has_changed;
  }

  void TrySpecialized() {
    TypedModule program =
        manager_.Run(inference_.analysis(), std::vector<std::string>{"specialize"});
    Compare(program, "specialized", {.checks = true});
    TryReadBack(program);
    std::vector<std::string> passes = optimizer::DefaultPipeline();
    passes.pop_back();
    for (const std::string& pass : passes) {
      if (Apply(program, pass)) Compare(program, pass, {.checks = true});
    }
    for (const std::string encoding : {"tokens", "control-dependencies"}) {
      TypedModule encoded = Compacted(program);
      Apply(encoded, encoding);
      EXPECT_FALSE(Apply(encoded, encoding)) << encoding << " is not idempotent";
      Compare(encoded, encoding, {.backend = random_() % 2 == 0 ? "native" : "reference"});
      Apply(encoded, passes[random_() % passes.size()]);
      Compare(encoded, encoding + " and one more pass", {.checks = true});
      TryReordered(encoded.module(), encoding);
    }
  }

  // Tokens order prints among themselves and memory among itself, which is all that can be seen.
  void TryReordered(const ir::Module& module, const std::string& stage) {
    for (size_t at = 0; at < inputs_.size(); ++at) {
      if (!expected_[at].failure.empty()) continue;
      EXPECT_EQ(Interpret(Reordered(module, random_), inputs_[at]), expected_[at])
          << stage << ", reordered";
    }
  }

  void TryReadBack(const TypedModule& program) {
    const ir::Module module =
        formats::text::Parse(formats::text::Print(program.module()), "specialized.anf");
    analysis::Inference again(engine_, module);
    if (!again.HasErrors())
      return Compare(vm::Compile(again.analysis(), backends_), "specialized twice");
    for (const Outcome& outcome : expected_)
      EXPECT_NE(outcome.failure, "") << ir::Render(again.diagnostics()[0]);
  }

  void TryAsWritten() {
    std::vector<std::string> passes = {
        "partials", "selector-partials", "inline",   "tuples",
        "cse",      "dead-code",         "closures", "control-dependencies"};
    std::shuffle(passes.begin(), passes.end(), random_);
    TypedModule program = manager_.Run(inference_.analysis(), {});
    for (const std::string& pass : passes) {
      if (!Apply(program, pass)) continue;
      for (size_t at = 0; at < inputs_.size(); ++at) {
        EXPECT_EQ(Interpret(program.module(), inputs_[at]), expected_[at])
            << "as written, after " << pass;
      }
    }
  }

  std::mt19937 random_;
  analysis::Engine& engine_;
  ir::Module module_;
  analysis::Inference inference_;
  optimizer::PassManager manager_;
  vm::Backends backends_;
  std::vector<std::vector<vm::Value>> inputs_;
  std::vector<Outcome> expected_;
};

TEST(RandomPrograms, KeepTheirMeaningThroughEveryStage) {
  const uint32_t first = Setting("ANFER_FIRST_SEED", 0);
  const uint32_t count = Setting("ANFER_PROGRAMS", 500);
  analysis::Engine engine(1);
  std::map<std::string, uint32_t> kinds;
  for (uint32_t seed = first; seed < first + count; ++seed) {
    EXPECT_NO_THROW(++kinds[Trial(seed, engine).Run()]);
    ASSERT_FALSE(HasFailure()) << "seed " << seed << "\n" << RandomProgram(seed);
  }
  for (const auto& [kind, programs] : kinds) std::cout << programs << " " << kind << "\n";
  EXPECT_GE(kinds["compared"], count * 3 / 4);
}

}  // namespace
}  // namespace anfer::test
