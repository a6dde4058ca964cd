// Domains, kernels and rewrites of a user's own, and the kits that test a domain.

#include <anfer/domain_testing.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cstring>

namespace anfer {
namespace {

using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

// The signs that an integer may have, or the truths of a boolean as the signs of 0 and 1.
struct Signs {
  using Fact = unsigned;
  static constexpr Fact kNegative = 1, kZero = 2, kPositive = 4, kAny = 7;

  static Fact Of(int64_t number) { return number < 0 ? kNegative : kZero << (number > 0 ? 1 : 0); }
  static Fact Top() { return kAny; }
  static Fact Join(Fact a, Fact b) { return a | b; }
  static Fact OfConstant(const ConstantView& constant) {
    const std::optional<int64_t> number = constant.integer();
    return number ? Of(*number) : kAny;
  }
  static std::optional<bool> Decide(Fact fact) {
    return fact == kZero || fact == kPositive ? std::optional(fact == kPositive) : std::nullopt;
  }
  static std::string Describe(Fact fact) {
    return std::string((fact & kNegative) != 0 ? "-" : "") + ((fact & kZero) != 0 ? "0" : "") +
           ((fact & kPositive) != 0 ? "+" : "");
  }

  // Two numbers of each sign show all that these operators can do.
  template <typename D>
  static void Transfer(Application<D>& op) {
    const std::string& name = op.op().name;
    Fact result = 0;
    for (int64_t a = -2; a <= 2; ++a) {
      for (int64_t b = -2; b <= 2; ++b) {
        if ((op[0] & Of(a)) == 0 || (op[op.size() - 1] & Of(b)) == 0) continue;
        const std::map<std::string, int64_t> values = {
            {"Add", a + b}, {"Mul", a * b}, {"Abs", std::abs(a)}, {"Neg", -a}, {"Less", a < b}};
        result |= values.contains(name) ? Of(values.at(name)) : kAny;
      }
    }
    op.Return(result);
    if (name == "Div" && op[1] == kZero) op.Warn("zero-divisor", "the divisor is always {}0");
  }
};

const std::vector<Signs::Fact> kAllSigns = {0, 1, 2, 3, 4, 5, 6, 7};

bool HasSign(Signs::Fact fact, const Datum& datum) {
  return datum.kind == Datum::Kind::kTensor || (fact & Signs::Of(datum.integer)) != 0;
}

// Whether a value may depend on the input named "secret".
struct Secrecy {
  using Fact = bool;
  static Fact Top() { return true; }
  static Fact Join(Fact a, Fact b) { return a || b; }
  static Fact Select(Fact selector, Fact chosen) { return selector || chosen; }
  static Fact OfConstant(const ConstantView& /*constant*/) { return false; }
  static Fact OfInput(const Value& input) { return input.name == "secret"; }
  static void Transfer(Application<Secrecy>& op) {
    bool depends = false;
    for (size_t at = 0; at < op.size(); ++at) depends = depends || op[at];
    op.Return(depends);
  }
};

template <typename D>
Result InferWith(const std::string& text, D domain = {}, int threads = 1) {
  return Engine({.threads = threads}).Infer(Program::FromText(text), Options().With(domain));
}

template <typename D>
typename D::Fact FactAt(const Result& result, std::string_view name) {
  // NOLINTNEXTLINE(bugprone-unchecked-optional-access): the exception fails the test.
  return ContextsOf(result)[0].Find(name).value().FactOf<D>();
}

constexpr const char* kRepeats = R"(
  graph @main(%n: i64, %x: i64) {
    %step = Add(Abs(%x), 1)
    graph @grow(%value) { return Add(%value, %step) }
    %up = @repeat(%n, @grow, %step)
    %down = @repeat(%n, partial(Mul, %step), Neg(%step))
    %either = @repeat(%n, Neg, %step)
    %item = anfer::At(anfer::List(%down, %up), 1)
    %cell = load(ref(%step))
    return (%up, %down, %either, %item, %cell)
  }
  graph @repeat(%left, %f, %value) {
    graph @again() { return @repeat(Add(%left, -1), %f, %f(%value)) }
    graph @done() { return %value }
    return switch(Less(0, %left), @again, @done)()
  })";

TEST(UserDomain, FactsPassThroughClosuresRecursionAndLists) {
  const Result result = InferWith<Signs>(kRepeats);
  EXPECT_EQ(FactAt<Signs>(result, "up"), Signs::kPositive);
  EXPECT_EQ(FactAt<Signs>(result, "down"), Signs::kNegative);
  EXPECT_EQ(FactAt<Signs>(result, "either"), Signs::kNegative | Signs::kPositive);
  EXPECT_EQ(FactAt<Signs>(result, "item"), Signs::kPositive);
  EXPECT_EQ(FactAt<Signs>(result, "cell"), Signs::kAny);
  for (int64_t n = -1; n < 4; ++n) {
    EXPECT_THAT(CheckAgainstRun<Signs>(Compiler(), result,
                                       {{"n", Datum::Of(n)}, {"x", Datum::Of(1 - n)}}, HasSign),
                IsEmpty());
  }
}

TEST(UserDomain, ChangesNoType) {
  for (const Program& program : {Program::Load(ANFER_EXAMPLE), Program::FromText(kRepeats)}) {
    const Engine engine;
    EXPECT_EQ(engine.Infer(program, Options().With(Secrecy())).ToJson(),
              engine.Infer(program).ToJson());
  }
}

// A value depends on the secret exactly if two runs that differ only there can give two values.
TEST(UserDomain, SelectorsAreSeenByWhatTheyChoose) {
  const std::vector<std::string> expressions = {
      "switch(%c, 1, %open)",
      "switch(Less(%open, 0), 1, %open)",
      "switch(true, %open, %secret)",
      "getitem((%open, %secret), 0)",
      "getitem((%open, 7), Mod(%secret, 2))",
      "getitem(switch(%c, (1, 2), (3, 4)), 1)",
      "switch(%c, Abs, Neg)(%open)",
      "partial(switch(%c, Add, Sub), %open)(1)",
      "switch(%c, partial(Add, 1), partial(Add, 2))(%open)",
      "anfer::At(anfer::List(%open, %secret), 0)",
      "anfer::At(anfer::List(%open, 7), Mod(%secret, 2))",
      "anfer::At(switch(%c, anfer::List(1), anfer::List(2, 3)), 0)",
      "anfer::Length(switch(%c, anfer::List(1), anfer::List(2, 3)))",
      "anfer::At(anfer::Splice(anfer::List(1, 2), 0, Mod(%secret, 2), anfer::List()), 0)",
      "anfer::At(anfer::Splice(anfer::List(1, 2), 0, 1, anfer::List(%open)), 0)",
      "anfer::Same(switch(%c, \"a\", \"b\"), \"a\")",
      "@count(%secret)",
      "@count(%open)",
  };
  for (const std::string& expression : expressions) {
    const Result result = InferWith<Secrecy>(R"(
      graph @count(%n) {
        graph @more() { return Add(@count(Sub(%n, 1)), 1) }
        graph @none() { return 0 }
        return switch(Less(0, %n), @more, @none)()
      }
      graph @main(%secret: i64, %open: i64) { %c = Less(%secret, 2) %y = )" +
                                             expression + " return %y }");
    const Executable code = Compiler().Compile(result);
    const auto run = [&](int64_t secret) {
      return code.Run({{"secret", Datum::Of(secret)}, {"open", Datum::Of(5)}})[0].datum.ToString();
    };
    EXPECT_EQ(FactAt<Secrecy>(result, "y"), run(1) != run(2)) << expression;
  }
}

TEST(UserDomain, SeesADecomposedOperatorAsItsSteps) {
  const Result result = InferWith<Signs>(R"(graph @main(%x: f32[2, 1], %y: f32[2, 1]) {
    %sum = com.microsoft::GatedAdd(Abs(%x), Abs(%y), Abs(%x)) return %sum })");
  EXPECT_EQ(FactAt<Signs>(result, "sum"), Signs::kZero | Signs::kPositive);
}

TEST(UserDomain, AFactDecidesABranchForTheSpecializer) {
  const std::string text = R"(graph @main(%x: i64) {
    graph @never() { return fail("negative") }
    graph @always() { return %x }
    return switch(Less(Mul(Abs(%x), Abs(%x)), 0), @never, @always)()
  })";
  EXPECT_THAT(Compiler().Specialize(InferWith<Secrecy>(text)).ToText(), HasSubstr("negative"));
  EXPECT_THAT(Compiler().Specialize(InferWith<Signs>(text)).ToText(), Not(HasSubstr("negative")));
}

TEST(UserDomain, AWarningHasItsPlaceAndChainOfCalls) {
  const Result result = InferWith<Signs>(
      "graph @share(%a, %b) {\n  return Div(%a, %b) }\n"
      "graph @main(%x: f32[2], %n: i64) {\n  %one = @share(%x, 1)\n"
      "  return @share(%x, Mul(%n, 0)) }");
  ASSERT_EQ(result.diagnostics().size(), 1);
  const Diagnostic& warning = result.diagnostics()[0];
  EXPECT_FALSE(warning.is_error);
  EXPECT_EQ(warning.code, "zero-divisor");
  EXPECT_EQ(warning.line, 2);
  EXPECT_THAT(warning.rendered, HasSubstr("program:5:10: note: in share(a: f32[2], b: i64 0 <0>)"));
}

struct CoarseSigns : Signs {
  static Fact AtCall(Fact /*argument*/) { return kAny; }
};

TEST(UserDomain, SaysWhichFactsSplitContexts) {
  const std::string text = R"(graph @twice(%v) { return Add(%v, %v) }
    graph @main(%x: i64[100]) { return (@twice(%x), @twice(Abs(%x))) })";
  EXPECT_EQ(ContextsOf(InferWith<Signs>(text)).size(), 3);
  EXPECT_EQ(ContextsOf(InferWith<CoarseSigns>(text)).size(), 2);
}

// It counts additions, and never widens.
struct Endless {
  using Fact = int64_t;
  static Fact Top() { return INT64_MAX; }
  static Fact Join(Fact a, Fact b) { return std::max(a, b); }
  static Fact OfConstant(const ConstantView& /*constant*/) { return 0; }
  static Fact OfInput(const Value& /*input*/) { return 0; }
  static void Transfer(Application<Endless>& op) { op.Return(op[0] == Top() ? Top() : op[0] + 1); }
};

TEST(UserDomain, AChainWithoutEndIsGivenUp) {
  const Result result = InferWith<Endless>(kRepeats);
  EXPECT_TRUE(result.ok());
  EXPECT_EQ(FactAt<Endless>(result, "up"), Endless::Top());
}

// It reads weights, shapes and another domain.
struct FirstByte {
  using Fact = int;
  static Fact Top() { return -1; }
  static Fact Join(Fact a, Fact b) { return a == b ? a : Top(); }
  static Fact OfConstant(const ConstantView& constant) {
    return constant.bytes().empty() ? Top() : constant.bytes()[0];
  }
  static void Transfer(Application<FirstByte>& op) {
    EXPECT_EQ(op.outputs()[0].type, Type::Parse("u8[n, 2]"));
    op.Return(op.FactOf<Secrecy>(0) ? op[1] : op[2]);
  }
};

TEST(UserDomain, ReadsWeightsShapesAndOtherDomains) {
  const auto infer = [](const std::string& name, const Options& options) {
    return Engine().Infer(Program::FromText("graph @main(%" + name + ": u8[n, 2]) { %y = Max(%" +
                                            name + ", u8[2]{9, 1}) return %y }"),
                          options);
  };
  const Options both = Options().With(Secrecy()).With(FirstByte());
  EXPECT_EQ(FactAt<FirstByte>(infer("secret", both), "y"), 9);
  EXPECT_THAT([&] { infer("open", both); },
              testing::ThrowsMessage<Error>(HasSubstr("operand 2 of Max")));
  EXPECT_THAT([&] { infer("secret", Options().With(FirstByte())); },
              testing::ThrowsMessage<Error>(HasSubstr("no such domain")));
}

TEST(UserDomain, GivesTheSameOnEveryThreadCount) {
  std::string text = "graph @main(%n: i64, %x: i64) {\n";
  for (int at = 0; at < 300; ++at) {
    text += "@repeat(%n, partial(Add, " + std::to_string(at - 150) + "), Abs(%x))\n";
  }
  text += "return none }" + std::string(std::strstr(kRepeats, "graph @repeat("));
  const auto describe = [&](int threads) {
    std::string all;
    for (const ContextView& context : ContextsOf(InferWith(text, Signs(), threads))) {
      for (const NodeView& node : context.nodes()) all += node.Describe() + "\n";
    }
    return all;
  };
  EXPECT_EQ(describe(1), describe(8));
}

struct BadJoin : Signs {
  static Fact Join(Fact a, Fact /*b*/) { return a; }
};

struct BadTransfer : Signs {
  static void Transfer(Application<BadTransfer>& op) {
    op.Return(op[0] == kAny ? kPositive : op[0]);
  }
};

TEST(DomainTesting, FindsWhatIsWrongAndNothingElse) {
  const std::vector<Operand> two = {Type::Parse("i64[n]"), Type::Parse("i64[n]")};
  EXPECT_THAT(CheckLattice(Signs(), kAllSigns), IsEmpty());
  EXPECT_THAT(CheckLattice(Secrecy(), {false}), IsEmpty());
  EXPECT_THAT(CheckMonotone(Signs(), kAllSigns, {"Mul"}, two), IsEmpty());
  EXPECT_THAT(CheckLattice(BadJoin(), {Signs::kZero}),
              Contains("Join must be commutative, but not for 0, top"));
  EXPECT_THAT(CheckMonotone(BadTransfer(), kAllSigns, {"Mul"}, two),
              ElementsAre(HasSubstr("Mul must be monotone in operand 0")));
  const Result wrong = InferWith<BadTransfer>("graph @main(%x: i64) {\nreturn Neg(%x) }");
  EXPECT_THAT(CheckAgainstRun<BadTransfer>(Compiler(), wrong, {{"x", Datum::Of(3)}}, HasSign),
              ElementsAre(AllOf(HasSubstr("program:2: "), HasSubstr("<+>, but the value is -3"))));
}

std::string NameOfOp(const NodeView& node) { return node.op().value_or(Operator()).name; }

std::optional<NodeView> DropAbs(RewriteSite& site) {
  if (NameOfOp(site.node()) != "Abs") return std::nullopt;
  const NodeView x = site.node().operands()[0];
  // This one is made in every case, and must be dropped where the rewrite declines.
  const NodeView negated = site.Apply({"Mul"}, {x, site.Constant(Datum::Of(-1))});
  if ((x.FactOf<Signs>() & Signs::kNegative) == 0) return x;
  return (negated.FactOf<Signs>() & Signs::kNegative) == 0 ? std::optional(negated) : std::nullopt;
}

TEST(UserRewrite, SeesTheFactsOfEachContext) {
  const Result result = InferWith<Signs>(R"(graph @size(%v) { return Abs(%v) }
    graph @main(%x: i64[n]) { %up = @size(%x) return (@size(%up), @size(Neg(%up))) })");
  Compiler compiler;
  compiler.AddRewrite("drop-abs", DropAbs);
  std::vector<std::string> bodies;
  for (const ContextView& context :
       ContextsOf(compiler.Optimize(result, {"specialize", "drop-abs"}, {.verify = true}))) {
    if (context.name() != "size") continue;
    bodies.emplace_back();
    for (const NodeView& node : context.nodes()) bodies.back() += NameOfOp(node);
  }
  EXPECT_THAT(bodies, ElementsAre("Abs", "", "Mul"));
  EXPECT_EQ(compiler.Optimize(result, {"specialize", "drop-abs"}).rule_uses().at("drop-abs"), 2);
  EXPECT_THAT(
      compiler.Optimize(result, {"specialize", "drop-abs"}, {.skip = {"drop-abs"}}).rule_uses(),
      IsEmpty());
  const auto outputs = compiler.Compile(result, {.passes = {"drop-abs"}})
                           .Run({{"x", Datum::Of(Tensor::Ints({-2, 3}))}});
  EXPECT_EQ(outputs.at(0).datum.ToString(), "(i64[2]{2, 3}, i64[2]{2, 3})");
}

TEST(UserRewrite, EndsOrIsRefusedWhateverItDoes) {
  const Result result =
      Engine().Infer(Program::FromText("opset 28 graph @main(%x: i64[n]) { return Neg(Abs(%x)) }"));
  const auto run = [&](const UserRewrite& rewrite) {
    Compiler compiler;
    compiler.AddRewrite("mine", rewrite);
    return compiler.Optimize(result, {"specialize", "mine"}, {.verify = true}).ToText();
  };
  const auto refusal = [](const std::string& text) {
    return testing::ThrowsMessage<Error>(HasSubstr(text));
  };
  EXPECT_EQ(run([](RewriteSite& site) {
              return site.Apply({NameOfOp(site.node())}, site.node().operands());
            }),
            Compiler().Specialize(result).ToText());
  EXPECT_THAT([&] { run([](RewriteSite& site) { return site.node().users().at(0); }); },
              refusal("not computed before"));
  EXPECT_THAT([&] { run([](RewriteSite& site) { return site.Apply({"Neg"}, {site.node()}); }); },
              refusal("not computed before"));
  EXPECT_THAT([&] { run([&](RewriteSite&) { return ContextsOf(result)[0].result(); }); },
              refusal("another graph or program"));
  EXPECT_THAT([&] { run([](RewriteSite& site) { return site.Apply({"my::Odd"}, {}); }); },
              refusal("has no rule"));
  EXPECT_THAT([&] { run([](RewriteSite& site) { return site.Constant(Datum::Of(1)); }); },
              refusal("replaces i64[n] by i64 1"));
  EXPECT_THAT(
      [&] { run([](RewriteSite& site) { return site.Constant(Datum::Parse("f32[1]{0}")); }); },
      refusal("replaces i64[n] by f32[1]"));
}

TEST(UserKernel, RunsACustomOperatorAndFailsWithItsPlace) {
  Options options;
  options.rules.Add("my::Item", [](RuleCall&) { return std::vector<Operand>{Type::Parse("i64")}; });
  const Result result = Engine().Infer(
      Program::FromText(
          "graph @main(%x: i64[n], %i: i64) {\nreturn Add(my::Item(%x, %i) {step = 2}, 1) }"),
      options);
  Compiler compiler;
  EXPECT_THROW(compiler.Compile(result), Error);
  compiler.AddKernel("my::Item", [](const KernelCall& call) {
    const int64_t at = call.Integer(1) * *call.op().Find<int64_t>("step");
    if (at >= call.View(0).shape[0]) throw std::out_of_range("past the end");
    int64_t item = 0;
    std::memcpy(&item, call.View(0).bytes.data() + at * sizeof item, sizeof item);
    return Datum::Of(item);
  });
  const auto run = [code = compiler.Compile(result)](int64_t at) {
    return code.Run({{"x", Datum::Of(Tensor::Ints({5, 6, 7}))}, {"i", Datum::Of(at)}})[0]
        .datum.integer;
  };
  EXPECT_EQ(run(1), 8);
  EXPECT_THAT([&] { run(2); },
              testing::ThrowsMessage<Error>(HasSubstr("program:2:12: error: past the end")));
}

}  // namespace
}  // namespace anfer
