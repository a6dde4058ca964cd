// Batching from C++. test/batching holds its results against ONNX Runtime.

#include <anfer/anfer.h>
#include <anfer/batching.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

namespace anfer {
namespace {

TEST(Batching, RowsAreFollowedThroughRecursion) {
  const auto verdict = [](const std::string& axis) {
    return BatchabilityOf(Engine(), Program::FromText(R"(
      graph @repeat(%v, %n) {
        graph @again() { return @repeat(CumSum(%v, i64[]{)" +
                                                      axis + R"(}), Sub(%n, 1)) }
        graph @done() { return %v }
        return switch(Less(0, %n), @again, @done)()
      }
      graph @main(%x: f32[batch, 4], %n: i64) { return @repeat(%x, %n) })"));
  };
  EXPECT_TRUE(verdict("1").independent());
  EXPECT_EQ(verdict("0").causes.at(0).op, "CumSum");
}

TEST(Batching, AnUnfrozenModelIsBatchable) {
  const Engine engine;
  const Unfrozen unfrozen =
      Unfreeze(engine, Program::Load(ANFER_EXAMPLE), {.dims = {{"batch", 2}}}, {.batch = "rows"});
  const Batchability verdict = BatchabilityOf(engine, unfrozen.model.ToProgram());
  EXPECT_TRUE(verdict.independent());
  EXPECT_EQ(verdict.batch, "rows");
}

TEST(Batching, VmappedResolvesAScope) {
  Options options;
  AddVmapRules(options.rules);
  const Compiler compiler;
  const auto typed = [&](const Program& program) {
    return compiler.Optimize(Engine().Infer(program, options), {"specialize"});
  };
  const std::optional<Program> batched = Vmapped(typed(Program::FromText(R"(
    graph @main(%x: i64[n]) {
      %scope = vmap::Scope(anfer::Dim(%x) {axis = 0})
      return vmap::Stack(Mul(vmap::Row(%x, %scope), i64[2]{1, 10}), %scope)
    })")));
  ASSERT_TRUE(batched);
  EXPECT_FALSE(Vmapped(typed(*batched)));
  const auto outputs =
      compiler.Compile(Engine().Infer(*batched)).Run({{"x", Datum::Of(Tensor::Ints({2, 3}))}});
  EXPECT_EQ(outputs.at(0).datum.ToString(), "i64[2, 2]{2, 20, 3, 30}");
}

}  // namespace
}  // namespace anfer
