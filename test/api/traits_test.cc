// What the passes do with a custom operator under each of its traits.

#include <anfer/extend.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <optional>
#include <string>

namespace anfer {
namespace {

constexpr OperatorTraits kPureAndSafe = {.is_pure = true, .may_fail = false};

Result InferWithTraits(const std::string& text, std::optional<OperatorTraits> traits) {
  Options options;
  options.rules.Add("my::Twice",
                    [](RuleCall&) { return std::vector<Operand>{Type::Parse("i64")}; });
  options.rules.AddSignatures("my.Dot: (T[n], T[n]) -> T[]");
  for (const char* name : {"my::Twice", "my::Dot", "my::NoRule"}) {
    if (traits) options.rules.SetTraits(name, *traits);
  }
  return Engine().Infer(Program::FromText(text), options);
}

int CountApplications(const TypedProgram& program, const std::string& name) {
  int count = 0;
  for (const ContextView& context : ContextsOf(program)) {
    for (const NodeView& node : context.nodes())
      count += node.op().value_or(Operator()).name == name ? 1 : 0;
  }
  return count;
}

TEST(OperatorTraits, DecideHowOftenAKernelRuns) {
  const auto runs = [](std::optional<OperatorTraits> traits) {
    const Result result = InferWithTraits(R"(graph @main(%x: i64, %y: i64) {
      %unused = my::Twice(%y)
      return Add(my::Twice(%x), my::Twice(%x)) })",
                                          traits);
    int count = 0;
    Compiler compiler;
    compiler.AddKernel("my::Twice", [&](const KernelCall& call) {
      ++count;
      return Datum::Of(2 * call.Integer(0));
    });
    const auto outputs = compiler.Compile(result).Run({{"x", Datum::Of(3)}, {"y", Datum::Of(5)}});
    EXPECT_EQ(outputs.at(0).datum.integer, 2 * 3 + 2 * 3);
    return count;
  };
  EXPECT_EQ(runs(std::nullopt), 3);
  EXPECT_EQ(runs(OperatorTraits{.may_fail = false}), 3);
  EXPECT_EQ(runs(OperatorTraits{.is_pure = true}), 2);
  EXPECT_EQ(runs(kPureAndSafe), 1);
}

TEST(OperatorTraits, RemoveNoCheckThatTheRuleLeftOpen) {
  const auto kept = [](const std::string& name, const std::string& operands) {
    const Result result = InferWithTraits(
        "graph @main(%a: f32[n], %b: f32[m]) { %unused = " + name + operands + " return %a }",
        kPureAndSafe);
    return CountApplications(Compiler().Specialize(result), name);
  };
  EXPECT_EQ(kept("my::Dot", "(%a, %a)"), 0);
  EXPECT_EQ(kept("my::Dot", "(%a, %b)"), 1);
  EXPECT_EQ(kept("my::Dot", "(%a, my::NoRule(%a))"), 1);
  EXPECT_EQ(kept("my::NoRule", "(%a)"), 1);
}

TEST(OperatorTraits, LeaveBuiltInOperatorsAlone) {
  Options options;
  options.rules.AddSignatures("RandomUniformLike: (T[n]) -> T[n]");
  options.rules.SetTraits("RandomUniformLike", kPureAndSafe);
  const Program program = Program::FromText(
      "graph @main(%x: f32[n]) { return Sub(RandomUniformLike(%x), RandomUniformLike(%x)) }");
  EXPECT_EQ(CountApplications(
                Compiler().Optimize(Engine().Infer(program, options), {"specialize", "cse"}),
                "RandomUniformLike"),
            2);
}

TEST(OperatorTraits, HoldForWhatARewriteAdds) {
  const Result result = InferWithTraits(
      "graph @main(%x: i64, %y: i64) { %unused = Add(%y, %y) return (Add(%x, %x), Mul(%x, 2)) }",
      kPureAndSafe);
  Compiler compiler;
  compiler.AddRewrite("twice", [](RewriteSite& site) -> std::optional<NodeView> {
    const std::string name = site.node().op().value_or(Operator()).name;
    if (name != "Add" && name != "Mul") return std::nullopt;
    return site.Apply({"my::Twice"}, {site.node().operands()[0]});
  });
  const auto count = [&](const std::vector<std::string>& passes) {
    return CountApplications(compiler.Optimize(result, passes), "my::Twice");
  };
  EXPECT_EQ(count({"specialize", "twice"}), 3);
  EXPECT_EQ(count({"specialize", "twice", "cse"}), 2);
  EXPECT_EQ(count({"specialize", "twice", "cse", "dead-code"}), 1);
}

}  // namespace
}  // namespace anfer
