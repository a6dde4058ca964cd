#include <fmt/format.h>

#include <algorithm>

#include "analysis/engine/analysis.h"
#include "anfer/dot.h"
#include "anfer/extend.h"
#include "api/compile/compiler_state.h"
#include "api/compile/executable.h"
#include "api/compile/extensions.h"
#include "api/compile/native/linker.h"
#include "api/compile/typed_walk.h"
#include "api/compile/user_kernel.h"
#include "api/compile/user_rewrite.h"
#include "api/convert.h"
#include "api/state.h"
#include "formats/report/dot.h"
#include "formats/text/printer.h"
#include "optimizer/pass_manager.h"
#include "optimizer/passes/passes.h"
#include "specialize/composites.h"
#include "specialize/specializer.h"
#include "vm/backends.h"
#include "vm/compiler.h"

namespace anfer {

using detail::Access;
using specialize::TypedModule;

struct detail::TypedProgramState {
  std::shared_ptr<const TypedModule> program;
  optimizer::RuleUses uses;
};

namespace {

constexpr const char* kExpandPass = "expand-decompositions";

TypedProgram Wrap(std::shared_ptr<const TypedModule> program, optimizer::RuleUses uses) {
  return Access::Wrap<TypedProgram>(std::make_shared<const detail::TypedProgramState>(
      detail::TypedProgramState{std::move(program), std::move(uses)}));
}

// The specializer may solve further contexts, which changes nothing that the result shows.
template <typename Body>
auto WithAnalysis(const Result& result, Body body) {
  result.OrThrow();
  const detail::ResultState& state = *Access::StateOf(result);
  const std::lock_guard lock(state.specializing);
  try {
    return detail::Guarded([&] { return body(state.inference.analysis()); });
  } catch (const vm::KernelError& error) {
    detail::Fail("bad-tensor", error.what());
  }
}

// A rewrite types its new nodes by the custom rules of the analysis at hand.
optimizer::PassManager PassesFor(const detail::CompilerState& compiler, const Result& result) {
  optimizer::PassManager passes = compiler.passes;
  passes.Register({kExpandPass, [&result](TypedModule& program) {
                     return specialize::ExpandComposites(
                         detail::InferenceOf(result).analysis().program(), program);
                   }});
  for (const auto& [name, pass] : compiler.user_passes) {
    const auto planned = std::make_shared<UserRewrite>();
    passes.Register({.name = name, .prepare = [planned, plan = &pass](const TypedModule& program) {
                       *planned = (*plan)(Wrap({std::shared_ptr<void>(), &program}, {}));
                     }});
    const auto rewrite = [planned](RewriteSite& site) {
      return *planned ? (*planned)(site) : std::nullopt;
    };
    passes.AddRule(detail::RuleOf(name, rewrite, Access::StateOf(result)->options), "user-" + name,
                   name);
  }
  return passes;
}

}  // namespace

std::vector<ContextView> ContextsOf(const TypedProgram& program) {
  return std::make_shared<const detail::TypedWalk>(Access::StateOf(program)->program)->Contexts();
}

std::string TypedProgram::ToText() const {
  const TypedModule& program = *state_->program;
  return detail::Guarded([&] {
    return formats::text::Print(program.module(),
                                [&](ir::NodeId node) { return program.Describe(node); });
  });
}

std::string TypedProgram::ToDot() const { return anfer::ToDot(*this, {}); }

std::string ToDot(const TypedProgram& program, const DotOptions& options) {
  const TypedModule& typed = *Access::StateOf(program)->program;
  return detail::Guarded([&] {
    return formats::report::ToDot(typed.module(),
                                  [&](ir::NodeId node) { return typed.Describe(node); },
                                  {options.around, options.depth});
  });
}

std::vector<Diagnostic> TypedProgram::warnings() const {
  std::vector<Diagnostic> warnings;
  for (const ir::Diagnostic& each : state_->program->warnings())
    warnings.push_back(detail::ToPublic(each));
  return warnings;
}

const std::map<std::string, uint64_t>& TypedProgram::rule_uses() const { return state_->uses; }

Compiler::Compiler() : state_(std::make_shared<detail::CompilerState>()) {}

void Compiler::AddBackend(const std::string& name, Backend backend) {
  state_->backends.Register(name, detail::AdaptBackend(std::move(backend)));
  state_->generators.erase(name);
}

void Compiler::AddCodeGenerator(const std::string& name, CodeGenerator generator) {
  if (!generator) detail::Fail("bad-option", "a code generator needs its function");
  state_->backends.Register(name, vm::MakeNativeBackend());
  state_->generators[name] =
      [generator = std::move(generator)](const std::shared_ptr<const TypedModule>& program) {
        return detail::native::Link(program, generator(Wrap(program, {})));
      };
}

void Compiler::AddPass(const std::string& name, Substitution substitution) {
  state_->replaces_grad |= name == "grad";
  state_->user_passes.erase(name);
  state_->passes.Register({name, std::bind_front(detail::Substitute, std::move(substitution))});
}

void Compiler::AddRewrite(const std::string& name, UserRewrite rewrite) {
  if (!rewrite) detail::Fail("bad-option", "a rewrite needs its function");
  // All runs share the one function, and so whatever it holds.
  const auto shared = std::make_shared<const UserRewrite>(std::move(rewrite));
  AddProgramPass(name, [shared](const TypedProgram&) -> UserRewrite { return std::cref(*shared); });
}

void Compiler::AddProgramPass(const std::string& name, UserPass pass) {
  if (!pass) detail::Fail("bad-option", "a pass needs its function");
  state_->replaces_grad |= name == "grad";
  state_->user_passes[name] = std::move(pass);
}

void Compiler::AddKernel(const std::string& name, UserKernel kernel) {
  if (!kernel) detail::Fail("bad-option", "a kernel needs its function");
  state_->kernels[name] = std::move(kernel);
}

std::vector<std::string> Compiler::UsualPasses() {
  std::vector<std::string> names = optimizer::DefaultPipeline();
  names.insert(names.begin(), {"specialize", kExpandPass});
  return names;
}

TypedProgram Compiler::Optimize(const Result& result, const std::vector<std::string>& passes,
                                const PassOptions& options) const {
  optimizer::PassManager manager = PassesFor(*state_, result);
  manager.VerifyEach(options.verify);
  manager.CompactEach(options.after_each != nullptr);
  manager.SliceActivations(options.parallel_mode == ParallelMode::kSemiAutomatic ||
                           options.parallel_mode == ParallelMode::kAutomatic);
  optimizer::RuleUses uses;
  manager.AfterEach([&](const optimizer::PassReport& report) {
    for (const auto& [rule, count] : report.uses) uses[rule] += count;
    if (!options.after_each) return;
    options.after_each(report.name, report.has_changed, report.milliseconds,
                       Wrap({std::shared_ptr<void>(), &report.program}, uses));
  });
  return WithAnalysis(result, [&](analysis::Analysis& analysis) {
    if (!state_->replaces_grad) {
      const auto differentiate = [&](TypedModule& program) {
        return optimizer::DifferentiateReadably(program, analysis.program().options().should_stop);
      };
      manager.Register({.name = "grad", .run = differentiate, .is_builtin = true});
    }
    manager.Skip(options.skip, passes);
    auto program = std::make_shared<const TypedModule>(manager.Run(analysis, passes));
    return Wrap(std::move(program), std::move(uses));
  });
}

Executable Compiler::Compile(const Result& result, const CompileOptions& options) const {
  const auto find_kernel = [&](const ir::Primitive& primitive) {
    const auto found = state_->kernels.find(primitive.QualifiedName());
    return found == state_->kernels.end() ? nullptr : detail::AdaptKernel(found->second, primitive);
  };
  optimizer::PassManager passes = PassesFor(*state_, result);
  passes.SetRewriteOptions({.keeps_results_fresh = options.keeps_results_fresh});
  std::vector<std::string> first = options.passes;
  first.emplace_back(kExpandPass);
  vm::CodegenOptions codegen{options.backend, options.check, find_kernel};
  if (state_->generators.contains(options.backend))
    codegen.find_regions = state_->generators.at(options.backend);
  auto code = WithAnalysis(result, [&](analysis::Analysis& analysis) {
    return std::make_shared<const vm::Bytecode>(
        vm::Compile(analysis, state_->backends, codegen, passes, first));
  });
  return Access::Wrap<Executable>(std::make_shared<const detail::ExecutableState>(
      detail::ExecutableState{std::move(code), result, options.backend}));
}

TypedProgram Executable::program() const { return Wrap(state_->code->program, {}); }

}  // namespace anfer
