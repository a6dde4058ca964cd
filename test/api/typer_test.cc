#include <anfer/anfer.h>
#include <anfer/typer.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <array>

namespace anfer {
namespace {

Typer::Outcome Applied(Typer& typer, const Operator& op, const std::vector<Typer::Value>& given) {
  return typer.Apply(typer.Declare(op).value(), given);
}

Typer::Value DimOf(Typer& typer, Typer::Value tensor, int64_t axis) {
  return Applied(typer, {"anfer::Dim", {{"axis", axis}}}, {tensor}).value;
}

TEST(TyperTest, WhatAnOperatorRequiresHoldsAfterIt) {
  Typer typer{Engine()};
  const Typer::Value x = typer.Input(Type::Parse("f32[n, k]"));
  const std::array factors = {x, typer.Input(Type::Parse("f32[8, 3]"))};
  const Typer::Outcome product = typer.Apply(*typer.Declare({"MatMul"}), factors);
  EXPECT_EQ(typer.Show(product.value).type->ToString(), "float32[n, 3]");
  EXPECT_EQ(typer.Decide("k == 8"), true);

  EXPECT_TRUE(product.has_conditions);
  EXPECT_EQ(typer.Show(typer.Simplified(x)).type->ToString(), "float32[n, 8]");
  const Typer::Value work = typer.MultiplyAdds(*typer.Declare({"MatMul"}), factors, product.value);
  EXPECT_EQ(typer.Show(work).elements[0], Size("24*n"));
  EXPECT_TRUE(Applied(typer, {"MatMul"}, {x, typer.Input(Type::Parse("f32[9, 3]"))}).failure);
}

TEST(TyperTest, ACopyTakesAPathOfItsOwn) {
  Typer typer{Engine()};
  const Typer::Value x = typer.Input(Type::Parse("f32[h, w]"));
  const auto is_seven = [&](int64_t axis) {
    return Applied(typer, {"Equal"}, {DimOf(typer, x, axis), typer.Int(7)}).value;
  };
  const Typer::Value flag = Applied(typer, {"And"}, {is_seven(0), is_seven(1)}).value;
  Typer then = typer;
  ASSERT_TRUE(then.Suppose(flag, true));
  EXPECT_FALSE(then.Suppose(is_seven(1), false));
  EXPECT_EQ(then.Show(then.Simplified(x)).type->ToString(), "float32[7, 7]");
  EXPECT_EQ(typer.Decide(flag), std::nullopt);
  EXPECT_EQ(typer.Show(typer.Join(flag, then.Simplified(x), x)).type->ToString(), "float32[h, w]");
}

TEST(TyperTest, RefusesWhatIsNotItsOwn) {
  Typer typer{Engine()};
  EXPECT_FALSE(typer.Declare({"my::Unknown"}));
  EXPECT_THROW(typer.TypeOf(Typer::Value{99}), Error);
  EXPECT_THROW(typer.Apply(Typer::Op{99}, {}), Error);
  EXPECT_THROW(typer.Item(typer.Int(1), 0), Error);
  EXPECT_THROW(Typer(Engine(), {.facts = {"n == 1", "n == 2"}}), Error);
}

TEST(TyperTest, TheEngineLiftsWhatABranchRequiresOnlyIfAsked) {
  const Program program = Program::FromText(R"(graph @main(%x: f32[n, k], %w: f32[8, 3]) {
    graph @large() { %y = MatMul(%x, %w)  return %x }
    graph @small() { return %x }
    return switch(Greater(anfer::Dim(%x) {axis = 0}, 4), @large, @small)()
  })");
  EXPECT_THAT(Engine().Infer(program).requirements(), testing::IsEmpty());
  const Result result = Engine().Infer(program, {.lifts_branch_requirements = true});
  ASSERT_EQ(result.requirements().size(), 1);
  const std::string& condition = result.requirements()[0].text;
  EXPECT_EQ(result.sizes().Holds(condition, {{"n", 4}, {"k", 1}}), true);
  EXPECT_EQ(result.sizes().Holds(condition, {{"n", 5}, {"k", 8}}), true);
  EXPECT_EQ(result.sizes().Holds(condition, {{"n", 5}, {"k", 1}}), false);
}

}  // namespace
}  // namespace anfer
