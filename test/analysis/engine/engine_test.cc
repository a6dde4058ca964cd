// What file tests cannot show: large generated programs, shared engines and limits.

#include "analysis/engine/engine.h"

#include <fmt/format.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <oneapi/tbb/global_control.h>

#include "analysis/engine/analysis.h"
#include "analysis/engine/frame.h"
#include "analysis/engine/lookahead.h"
#include "analysis/result/inference.h"
#include "formats/text/parser.h"
#include "formats/text/printer.h"
#include "platform/joining_thread.h"

namespace anfer::analysis {
namespace {

using formats::text::Parse;
using testing::HasSubstr;

// f(x) = g(g(x)), `levels` deep.
ir::Module Doubling(int levels, std::string_view innermost) {
  std::string text = "graph @main(%x: f32[1, n]) { return @f0(%x) }\n";
  for (int level = 0; level < levels; ++level) {
    text += fmt::format("graph @f{0}(%x) {{ return @f{1}(@f{1}(%x)) }}\n", level, level + 1);
  }
  return Parse(text + fmt::format("graph @f{}(%x) {{ return {} }}", levels, innermost), "a.anf");
}

// Calls that overlap in their callees, among them loops, failing branches and fresh sizes.
ir::Module Wide(int calls) {
  std::string text = "graph @main(%c: bool, %k: i64, %x: f32[n]) {\n";
  for (int call = 0; call < calls; ++call) {
    text += fmt::format("  @work(%c, %k, Pad(%x, i64[2]{{0, {}}}))\n", call / 2);
  }
  return Parse(text + R"(return none }
    graph @work(%c, %k, %x) {
      graph @fails() { return %x(1) }
      graph @loops() { return @loop(%k, Pad(%x, i64[2]{0, 1})) }
      return (switch(%c, @fails, @loops)(), @loop(%k, %x), @found(NonZero(%x)))
    }
    graph @found(%x) { return Transpose(%x) }
    graph @loop(%k, %x) {
      graph @once() { return @loop(Sub(%k, 1), Relu(%x)) }
      graph @twice() { return @loop(Sub(%k, 2), Concat(%x, %x) {axis = 0}) }
      graph @done() { return %x }
      return switch_layer(%k, (@once, @twice, @done))()
    })",
               "a.anf");
}

// One flat graph of towers on a shared stem. They hold fresh sizes and tuples, and the last ends in
// `top`.
ir::Module Towers(int count, int height, std::string_view top = "Relu") {
  std::string text = "graph @main(%x: f32[n]) {\n  %stem = Neg(Relu(%x))\n";
  for (int tower = 0; tower < count; ++tower) {
    text += fmt::format("  %t{}_0 = Pad(%stem, i64[2]{{0, {}}})\n", tower, tower * 4 * height);
    for (int level = 0; level < height; ++level) {
      const std::string below = fmt::format("%t{}_{}", tower, level);
      text += fmt::format("  %t{}_{} = ", tower, level + 1);
      text += level == height / 2 ? fmt::format("getitem(Unique({}) -> 2, 0)\n", below)
                                  : fmt::format("Concat({}, %stem) {{axis = 0}}\n", below);
    }
  }
  return Parse(text + fmt::format("  return (%t0_{2}, {0}(%t{1}_{2})) }}", top, count - 1, height),
               "a.anf");
}

std::string Everything(const Inference& inference) {
  std::string text = formats::text::Print(inference.module(), [&](ir::NodeId node) {
    return inference.Format(inference.ValueOf(node));
  });
  for (const ir::Diagnostic& diagnostic : inference.diagnostics()) text += ir::Render(diagnostic);
  return text + std::to_string(inference.statistics().contexts);
}

std::string ResultOf(const Inference& inference) {
  const ir::Module& module = inference.module();
  return inference.Format(inference.ValueOf(module[module.entry()].result));
}

std::string ErrorOf(Engine& engine, const ir::Module& module, const Options& options) {
  try {
    engine.Analyze(module, options);
  } catch (const ir::InputError& error) {
    return error.what();
  }
  return "";
}

class Engines : public testing::Test {
 private:
  tbb::global_control threads_{tbb::global_control::max_allowed_parallelism, 8};
};

TEST_F(Engines, GiveTheSameOutputOnEverySchedule) {
  const ir::Module module = Wide(100);
  Engine serial(1);
  const std::string expected = Everything(Inference(serial, module));
  for (int run = 0; run < 20; ++run) {
    Engine parallel(run % 2 == 0 ? 2 : 8);
    ASSERT_EQ(Everything(Inference(parallel, module, {.nodes_before_threads = 0})), expected);
  }
}

TEST_F(Engines, GiveTheSameOutputWhenTheyLookAhead) {
  for (const std::string_view top : {"Relu", "Not", "my::Unknown"}) {
    const ir::Module module = Towers(6, 200, top);
    Engine serial(1);
    const std::string expected = Everything(Inference(serial, module));
    for (int run = 0; run < 6; ++run) {
      Engine parallel(run % 2 == 0 ? 2 : 8);
      ASSERT_EQ(Everything(Inference(parallel, module, {.nodes_before_threads = 0})), expected);
    }
  }
}

TEST(Lookahead, LeavesTheFrameOnlyTheFirstBranchToCompute) {
  const ir::Module module = Towers(4, 200);
  const ir::Graph& graph = module[module.entry()];
  Engine engine(1);
  const auto misses = [&] {
    const Statistics counts = engine.Analyze(module, {})->statistics();
    return counts.rule_calls - counts.rule_hits;
  };
  // A tiny program with the same input gives the engine's tables, and the input's value in them.
  const ir::Module tiny = Towers(1, 1);
  const auto first = engine.Analyze(tiny, {});
  const Program program(module, {}, first->program().generation());
  Summary start{.graph = module.entry(), .values = std::vector(graph.slot_count, kPending)};
  start.values[module[graph.parameters[0].node].slot] = first->entry().values[0];
  Lookahead(program, start, graph.body).Run(engine.threads(), [] { return true; });
  EXPECT_THAT(misses(), testing::AllOf(testing::Gt(150), testing::Le(200)));
}

TEST_F(Engines, ServeEightThreadsWhileTheirCachesAreReplaced) {
  const ir::Module module = Wide(20);
  Engine shared(4, /*cache_bytes=*/20'000);
  const std::string expected = Everything(Inference(shared, module));
  std::vector<platform::JoiningThread> hosts;
  hosts.reserve(8);
  for (int host = 0; host < 8; ++host) {
    hosts.emplace_back([&] {
      for (int run = 0; run < 5; ++run) {
        EXPECT_EQ(Everything(Inference(shared, module, {.nodes_before_threads = 0})), expected);
      }
    });
  }
}

TEST_F(Engines, KeepExactSizesAcrossExponentiallyManyPaths) {
  Engine engine(2);
  const ir::Module module = Doubling(40, "Pad(%x, i64[4]{0, 0, 0, 1})");
  const Inference inference(engine, module);
  EXPECT_EQ(ResultOf(inference), fmt::format("f32[1, n + {}]", int64_t{1} << 40));
  EXPECT_LT(inference.statistics().contexts, 3000);
}

TEST_F(Engines, NeedNoNativeStackForDeepCalls) {
  constexpr int kDepth = 30'000;
  std::string text = "graph @main(%x: f32[n]) { return @f0(%x) }\n";
  for (int level = 0; level < kDepth; ++level) {
    text += fmt::format("graph @f{}(%x) {{ return @f{}(%x) }}\n", level, level + 1);
  }
  const ir::Module module =
      Parse(text + fmt::format("graph @f{}(%x) {{ return %x() }}", kDepth), "a.anf");
  Engine engine(2);
  const Inference inference(engine, module);
  ASSERT_EQ(inference.diagnostics().size(), 1);
  EXPECT_THAT(ir::Render(inference.diagnostics()[0]), HasSubstr("through 29989 more calls"));
}

TEST_F(Engines, AnswerARepeatedLayerFromTheMemo) {
  std::string text = "graph @main(%x0: f32[n, 8], %w: f32[8, 8]) {\n";
  for (int layer = 0; layer < 50; ++layer) {
    text += fmt::format("%x{} = Relu(MatMul(%x{}, %w))\n", layer + 1, layer);
  }
  const ir::Module module = Parse(text + "return %x50 }", "a.anf");
  Engine engine(1);
  EXPECT_EQ(Inference(engine, module).statistics().rule_hits, 98);
  EXPECT_EQ(Inference(engine, module).statistics().rule_hits, 100);
  EXPECT_EQ(Inference(engine, module, {.facts = {"n > 4"}}).statistics().rule_hits, 98);
}

TEST_F(Engines, StayUsableAfterALimitOrACancellation) {
  const ir::Module module = Wide(100);
  Engine engine(8);
  const std::string expected = Everything(Inference(engine, module));
  EXPECT_THAT(ErrorOf(engine, module, {.max_contexts = 50, .nodes_before_threads = 0}),
              HasSubstr("--max-contexts"));
  EXPECT_THAT(
      ErrorOf(engine, module, {.nodes_before_threads = 0, .should_stop = [] { return true; }}),
      HasSubstr("[cancelled]"));
  EXPECT_EQ(Everything(Inference(engine, module)), expected);
}

TEST_F(Engines, BindSizesInAnyOrderAndRefuseBadBindings) {
  const ir::Module module = Parse("graph @main(%x: f32[a, b, ?]) { return %x }", "a.anf");
  Engine engine(1);
  EXPECT_EQ(ResultOf(Inference(engine, module, {.dims = {{"a", "b + k"}, {"b", "2"}}})),
            "f32[k + 2, 2, x_dim2]");
  EXPECT_THAT(ErrorOf(engine, module, {.dims = {{"c", "1"}}}), HasSubstr("a, b, x_dim2"));
  EXPECT_THAT(ErrorOf(engine, module, {.dims = {{"a", "-1"}}}), HasSubstr("negative"));
  EXPECT_THAT(ErrorOf(engine, module, {.dims = {{"a", "b"}, {"b", "a + 1"}}}), HasSubstr("itself"));
  EXPECT_THAT(ErrorOf(engine, module, {.dims = {{"a", "1"}, {"a", "2"}}}), HasSubstr("two values"));
  EXPECT_THAT(ErrorOf(engine, module, {.facts = {"a > 3", "a < 2"}}), HasSubstr("cannot hold"));
}

}  // namespace
}  // namespace anfer::analysis
