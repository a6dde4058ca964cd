// A user's whole passes, and a user's rewrites in the simplifier.

#include <anfer/anfer.h>
#include <anfer/domain.h>
#include <anfer/extend.h>
#include <anfer/simplify.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <set>

namespace anfer {
namespace {

using ::testing::HasSubstr;
using ::testing::ThrowsMessage;
using Replacement = std::optional<NodeView>;

bool Applies(const NodeView& node, std::string_view name) {
  return node.kind() == NodeView::Kind::kApplication && node.op().value_or(Operator()).name == name;
}

// Drops an Abs at the start of a function if every caller passes the result of a Relu.
UserRewrite PlanIdleAbs(const TypedProgram& program) {
  std::set<uint32_t> may_be_negative;
  const std::vector<ContextView> contexts = ContextsOf(program);
  for (const ContextView& context : contexts) {
    for (const NodeView& call : context.nodes()) {
      for (const ContextView& callee : call.callees()) {
        if (!Applies(call.operands().at(0), "Relu"))
          may_be_negative.insert(callee.parameters().at(0).id());
      }
    }
  }
  return [may_be_negative](RewriteSite& site) -> Replacement {
    if (!Applies(site.node(), "Abs")) return std::nullopt;
    const NodeView x = site.node().operands()[0];
    return may_be_negative.contains(x.id()) ? std::nullopt : Replacement(x);
  };
}

TEST(UserPass, PlansOnTheWholeProgram) {
  const Result result = Engine().Infer(Program::FromText(R"(graph @f(%v) { return Abs(%v) }
    graph @g(%v) { return Abs(%v) }
    graph @main(%x: i64[n]) { return (@f(Relu(%x)), @g(Relu(%x)), @g(%x)) })"));
  Compiler compiler;
  compiler.AddProgramPass("idle-abs", PlanIdleAbs);
  compiler.AddProgramPass("declines", [](const TypedProgram&) { return UserRewrite(); });
  EXPECT_THAT(compiler.Optimize(result, {"declines", "idle-abs"}, {.verify = true}).rule_uses(),
              testing::ElementsAre(testing::Pair("idle-abs", 1)));
  const auto outputs = compiler.Compile(result, {.passes = {"idle-abs"}})
                           .Run({{"x", Datum::Of(Tensor::Ints({-2, 3}))}});
  EXPECT_EQ(outputs.at(0).datum.ToString(), "(i64[2]{0, 3}, i64[2]{0, 3}, i64[2]{2, 3})");
  EXPECT_THROW(compiler.AddProgramPass("empty", nullptr), Error);
}

Simplified SimplifiedWith(UserRewrite rewrite, const Program& model = Program::Load(ANFER_EXAMPLE),
                          const Options& options = {}) {
  return {Engine(), model, options, {.rewrites = {{"mine", std::move(rewrite)}}}};
}

uint64_t CountAfter(const Simplified& model, const std::string& op) {
  return model.operators().contains(op) ? model.operators().at(op).after : 0;
}

Replacement SpellOutSoftmax(RewriteSite& site) {
  if (!Applies(site.node(), "Softmax")) return std::nullopt;
  return site.Apply({"Exp"}, {site.Apply({"LogSoftmax"}, site.node().operands())});
}

TEST(SimplifyRewrite, MayEnlargeTheModel) {
  const Simplified simple = SimplifiedWith(SpellOutSoftmax);
  EXPECT_EQ(CountAfter(simple, "Softmax"), 0);
  EXPECT_EQ(CountAfter(simple, "LogSoftmax"), 1);
  EXPECT_EQ(simple.rule_uses().at("mine"), 1);
  EXPECT_GT(simple.Check(), 0);

  const Simplified skipped(Engine(), Program::Load(ANFER_EXAMPLE), {},
                           {.skip = {"mine"}, .rewrites = {{"mine", SpellOutSoftmax}}});
  EXPECT_EQ(CountAfter(skipped, "Softmax"), 1);
}

TEST(SimplifyRewrite, EndsThoughItAlwaysApplies) {
  const Simplified simple = SimplifiedWith([](RewriteSite& site) -> Replacement {
    if (!Applies(site.node(), "Softmax")) return std::nullopt;
    const auto softmax = [&] { return site.Apply({"Softmax"}, site.node().operands()); };
    return site.Apply({"Max"}, {softmax(), softmax()});
  });
  EXPECT_EQ(simple.rule_uses().at("mine"), 1);
  EXPECT_GT(simple.Check(), 0);
}

TEST(SimplifyRewrite, WritesAndReadsOperatorsOfItsOwn) {
  Options options;
  options.rules.AddSignatures("my.Attend: (T[b, s, s], T[b, s, d]) -> T[b, s, d]");
  const auto fuse = [](RewriteSite& site) -> Replacement {
    const std::vector<NodeView> operands = site.node().operands();
    if (!Applies(site.node(), "MatMul") || !Applies(operands[0], "Softmax")) return std::nullopt;
    return site.Apply({"my::Attend"}, {operands[0].operands()[0], operands[1]});
  };
  const Program fused =
      Program::FromOnnx(SimplifiedWith(fuse, Program::Load(ANFER_EXAMPLE), options).Bytes());
  EXPECT_THAT(fused.ToText(), testing::AllOf(HasSubstr("my::Attend("), HasSubstr("opset my 1")));

  const auto lower = [](RewriteSite& site) -> Replacement {
    if (!Applies(site.node(), "my::Attend")) return std::nullopt;
    const std::vector<NodeView> operands = site.node().operands();
    return site.Apply({"MatMul"}, {site.Apply({"Softmax"}, {operands[0]}), operands[1]});
  };
  const Simplified lowered = SimplifiedWith(lower, fused, options);
  EXPECT_EQ(CountAfter(lowered, "my::Attend"), 0);
  EXPECT_EQ(CountAfter(lowered, "MatMul"), 2);
  EXPECT_EQ(CountAfter(lowered, "Softmax"), 1) << "the two are merged";
}

// Puts another operator in the place of each one of a name.
UserRewrite Swapping(const std::string& name, const std::string& other) {
  return [=](RewriteSite& site) -> Replacement {
    if (!Applies(site.node(), name)) return std::nullopt;
    return site.Apply({other}, site.node().operands());
  };
}

TEST(SimplifyCheck, SeesAWrongRewrite) {
  EXPECT_THAT([] { SimplifiedWith(Swapping("Softmax", "Relu")).Check(); },
              ThrowsMessage<Error>(HasSubstr("the outputs differ")));
}

TEST(SimplifyCheck, SeesAWrongRewriteOnEitherSideOfAnOperatorWithoutAKernel) {
  Options options;
  options.rules.AddSignatures("my.Op: (T[b, s, s]) -> T[b, s, s]");
  const auto wrap = [](RewriteSite& site) -> Replacement {
    if (!Applies(site.node(), "Softmax")) return std::nullopt;
    return site.Apply({"Sin"},
                      {site.Apply({"my::Op"}, {site.Apply({"Cos"}, site.node().operands())})});
  };
  const Program model =
      Program::FromOnnx(SimplifiedWith(wrap, Program::Load(ANFER_EXAMPLE), options).Bytes());
  const auto check_without = [&](const std::string& name) {
    return SimplifiedWith(Swapping(name, "Tanh"), model, options).Check({});
  };
  EXPECT_THAT(check_without("Absent").unchecked, testing::ElementsAre(HasSubstr("my::Op")));
  EXPECT_THAT([&] { check_without("Cos"); }, ThrowsMessage<Error>(HasSubstr("other operands")));
  EXPECT_THAT([&] { check_without("Sin"); }, ThrowsMessage<Error>(HasSubstr("the outputs differ")));
}

// The example model, with `Where(Neg(x) < x, Abs(Softmax(x)), x)` for its Softmax.
Program ModelWithAChoice() {
  const auto choose = [](RewriteSite& site) -> Replacement {
    if (!Applies(site.node(), "Softmax")) return std::nullopt;
    const NodeView x = site.node().operands()[0];
    return site.Apply({"Where"}, {site.Apply({"Less"}, {site.Apply({"Neg"}, {x}), x}),
                                  site.Apply({"Abs"}, {site.Apply({"Softmax"}, {x})}), x});
  };
  return Program::FromOnnx(SimplifiedWith(choose).Bytes());
}

TEST(SimplifyRewrite, SeesFloatsThatDecideOnlyIfItIsExact) {
  for (const bool is_exact : {false, true}) {
    std::set<std::string> seen;
    const auto look = [&](RewriteSite& site) -> Replacement {
      seen.insert(site.node().op().value_or(Operator()).name);
      return std::nullopt;
    };
    const Simplified simple(Engine(), ModelWithAChoice(), {},
                            {.rewrites = {{"look", look, is_exact}}});
    EXPECT_TRUE(seen.contains("Abs"));
    EXPECT_EQ(seen.contains("Neg"), is_exact);
  }
}

struct MayBeNegative {
  using Fact = bool;
  static Fact Top() { return true; }
  static Fact Join(Fact a, Fact b) { return a || b; }
  static Fact OfConstant(const ConstantView& /*constant*/) { return true; }
  static void Transfer(Application<MayBeNegative>& op) { op.Return(op.op().name != "Softmax"); }
};

TEST(SimplifyRewrite, SeesFacts) {
  const auto drop_abs = [](RewriteSite& site) -> Replacement {
    if (!Applies(site.node(), "Abs")) return std::nullopt;
    const NodeView x = site.node().operands()[0];
    return x.FactOf<MayBeNegative>() ? std::nullopt : Replacement(x);
  };
  const Simplified simple =
      SimplifiedWith(drop_abs, ModelWithAChoice(), Options().With(MayBeNegative()));
  EXPECT_EQ(simple.operators().at("Abs").before, 1);
  EXPECT_EQ(CountAfter(simple, "Abs"), 0);
  EXPECT_GT(simple.Check(), 0);
}

TEST(SimplifyRewrite, IsRefusedWhatTheModelCannotHold) {
  const auto applying = [](const Operator& op) {
    return [op] {
      SimplifiedWith(
          [&](RewriteSite& site) { return site.Apply(op, {site.node().operands()[0]}); });
    };
  };
  EXPECT_THAT(applying({"Gelu"}), ThrowsMessage<Error>(HasSubstr("no rule at version 19")));
  EXPECT_THAT(applying({.name = "Softmax", .version = 11}),
              ThrowsMessage<Error>(HasSubstr("the model has version 19")));
  EXPECT_THAT(applying({"anfer::Copy"}), ThrowsMessage<Error>(HasSubstr("cannot hold")));
  EXPECT_THAT([] { SimplifiedWith([](RewriteSite& site) { return site.Constant(Datum::Of(1)); }); },
              ThrowsMessage<Error>(HasSubstr("no tensor")));
  EXPECT_THROW(SimplifiedWith(nullptr), Error);
}

}  // namespace
}  // namespace anfer
