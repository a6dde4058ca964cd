// The interpreter, on the program as it was written, is the oracle for everything made from it.
// ANFER_PROGRAMS sets how many programs are tried, and ANFER_FIRST_SEED the first.

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <map>
#include <random>

#include "analysis/engine/engine.h"
#include "analysis/result/inference.h"
#include "formats/text/printer.h"
#include "optimizer/passes/passes.h"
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

// Three in four programs meet budgets so low that they bite.
analysis::Options BudgetsFor(uint32_t seed) {
  analysis::Options options;
  if (seed / 8 % 2 == 1) options.exact_paths = 0;
  if (seed / 16 % 2 == 1) options.unroll_budget = seed % 3;
  return options;
}

// The program as the next command reads it.
struct ReadBack {
  ReadBack(analysis::Engine& engine, const TypedModule& program)
      : module(formats::text::Parse(formats::text::Print(program.module()), "printed.anf")),
        inference(engine, module) {}

  ir::Module module;
  analysis::Inference inference;
};

class Trial {
 public:
  Trial(uint32_t seed, analysis::Engine& engine)
      : random_(seed),
        engine_(engine),
        is_rushed_(BudgetsFor(seed).unroll_budget < analysis::Options().unroll_budget),
        module_(formats::text::Parse(RandomProgram(seed), "random.anf")),
        inference_(engine, module_, BudgetsFor(seed)) {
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
      if (diagnostic.code == "cannot-join" && is_rushed_) return "refused, for a low budget";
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
    Compare(GenerateCode(std::make_shared<const TypedModule>(program.Clone()), backends_, options),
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
    TryReadBack(program, "specialized");
    std::vector<std::string> passes = optimizer::DefaultPipeline();
    passes.pop_back();
    for (const std::string& pass : passes) {
      if (!Apply(program, pass)) continue;
      Compare(program, pass, {.checks = true});
      if (random_() % 4 == 0) TryReadBack(program, pass);
    }
    for (const std::string encoding : {"tokens", "control-dependencies"}) {
      TypedModule encoded = program.Clone();
      Apply(encoded, encoding);
      EXPECT_FALSE(Apply(encoded, encoding)) << encoding << " is not idempotent";
      Compare(encoded, encoding, {.backend = random_() % 2 == 0 ? "native" : "reference"});
      Apply(encoded, passes[random_() % passes.size()]);
      Compare(encoded, encoding + " and one more pass", {.checks = true});
      TryReordered(encoded.module(), encoding);
      if (random_() % 2 == 0) TryReadBack(encoded, encoding);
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

  void TryReadBack(const TypedModule& program, const std::string& stage) {
    ReadBack again(engine_, program);
    if (!again.inference.HasErrors())
      return Compare(vm::Compile(again.inference.analysis(), backends_), stage + ", printed");
    for (const Outcome& outcome : expected_)
      EXPECT_NE(outcome.failure, "")
          << stage << ": " << ir::Render(again.inference.diagnostics()[0]);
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
      if (random_() % 4 == 0) TryReadBack(program, "as written, after " + pass);
    }
  }

  std::mt19937 random_;
  analysis::Engine& engine_;
  bool is_rushed_;
  ir::Module module_;
  analysis::Inference inference_;
  optimizer::PassManager manager_;
  vm::Backends backends_;
  std::vector<std::vector<vm::RuntimeValue>> inputs_;
  std::vector<Outcome> expected_;
};

TEST(RandomPrograms, KeepTheirMeaningThroughEveryStage) {
  const uint32_t first = Setting("ANFER_FIRST_SEED", 0);
  const uint32_t count = Setting("ANFER_PROGRAMS", 500);
  analysis::Engine usual(1);
  analysis::Engine terse(1, analysis::Engine::kDefaultCacheBytes, {.formula = 4});
  std::map<std::string, uint32_t> kinds;
  for (uint32_t seed = first; seed < first + count; ++seed) {
    EXPECT_NO_THROW(++kinds[Trial(seed, seed % 5 == 0 ? terse : usual).Run()]);
    ASSERT_FALSE(HasFailure()) << "seed " << seed << "\n" << RandomProgram(seed);
  }
  for (const auto& [kind, programs] : kinds) std::cout << programs << " " << kind << "\n";
  EXPECT_GE(kinds["compared"], count * 2 / 3);
}

// Nothing if the run fails.
template <typename Run>
std::optional<double> NumberOf(const Run& run, double x) {
  const Outcome outcome =
      run({vm::RuntimeValue::Int(3), vm::RuntimeValue::Bool(true), vm::RuntimeValue::Float(x)});
  if (!outcome.failure.empty()) return std::nullopt;
  return std::stod(outcome.text.substr(outcome.text.rfind("=> ") + 3));
}

// Gives whether there was a derivative to compare with.
bool TryPrintedGradient(uint32_t seed, analysis::Engine& engine) {
  constexpr double kPoint = 0.3;
  constexpr double kStep = 1e-6;
  const ir::Module function = formats::text::Parse(RandomSmoothProgram(seed, false), "value.anf");
  const auto interpret = [&](const std::vector<vm::RuntimeValue>& arguments) {
    return Interpret(function, arguments);
  };
  const std::optional<double> above = NumberOf(interpret, kPoint + kStep);
  const std::optional<double> below = NumberOf(interpret, kPoint - kStep);
  const ir::Module module = formats::text::Parse(RandomSmoothProgram(seed, true), "slope.anf");
  analysis::Inference inference(engine, module, BudgetsFor(seed));
  if (!above || !below || inference.HasErrors()) return false;

  optimizer::PassManager manager;
  manager.Register(
      {"grad", [](TypedModule& program) { return optimizer::DifferentiateReadably(program, {}); }});
  std::vector<std::string> passes = optimizer::DefaultPipeline();
  passes.insert(passes.begin(), "specialize");
  ReadBack again(engine, manager.Run(inference.analysis(), passes));
  if (again.inference.HasErrors()) {
    ADD_FAILURE() << ir::Render(again.inference.diagnostics()[0]);
    return false;
  }
  vm::Backends backends;
  const double slope = (*above - *below) / (2 * kStep);
  for (analysis::Inference* each : {&inference, &again.inference}) {
    const vm::Bytecode code = vm::Compile(each->analysis(), backends);
    const auto run = [&](const std::vector<vm::RuntimeValue>& arguments) {
      return Execute(code, arguments);
    };
    EXPECT_NEAR(NumberOf(run, kPoint).value_or(NAN), slope,
                1e-5 * (1 + std::abs(slope) + std::abs(*above)));
  }
  return true;
}

TEST(RandomPrograms, HaveTheirGradientsBeforeAndAfterPrinting) {
  const uint32_t first = Setting("ANFER_FIRST_SEED", 0);
  const uint32_t count = Setting("ANFER_PROGRAMS", 500) / 4;
  analysis::Engine engine(1);
  uint32_t compared = 0;
  for (uint32_t seed = first; seed < first + count; ++seed) {
    EXPECT_NO_THROW(compared += TryPrintedGradient(seed, engine) ? 1 : 0);
    ASSERT_FALSE(HasFailure()) << "seed " << seed << "\n" << RandomSmoothProgram(seed, true);
  }
  EXPECT_GE(compared, count / 2);
}

}  // namespace
}  // namespace anfer::test
