// Operators that a user defines as code of other operators.

#include <anfer/decomposition.h>
#include <anfer/domain.h>
#include <anfer/extend.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <atomic>
#include <cstring>
#include <stdexcept>

namespace anfer {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

// x @ transpose(w) + b, for a matrix or a vector w. The bias may be left out.
LocalValue Linear(DecompositionCall& call) {
  const auto shape = call.TypeOf(call.operand(1)).shape();
  if (!shape || shape->size() > 2) call.Refuse("rank", "the weight must be a matrix or a vector");
  LocalValue weight = call.operand(1);
  if (shape->size() == 2) weight = call.Apply({"Transpose"}, {weight});
  const LocalValue product = call.Apply({"MatMul"}, {call.operand(0), weight});
  return call.size() > 2 ? call.Apply({"Add"}, {product, call.operand(2)}) : product;
}

Options WithLinear() {
  Options options;
  options.rules.AddDecomposition("my::Linear", Linear);
  return options;
}

Result InferDecomposed(const std::string& text, const UserDecomposition& decomposition) {
  Options options = WithLinear();
  options.rules.AddDecomposition("my::*", decomposition);
  return Engine().Infer(Program::FromText(text), options);
}

std::vector<double> DoublesIn(const Datum& datum) {
  std::vector<double> numbers(datum.tensor.bytes.size() / sizeof(double));
  std::memcpy(numbers.data(), datum.tensor.bytes.data(), datum.tensor.bytes.size());
  return numbers;
}

TEST(Decompositions, GiveShapesRequirementsAndCost) {
  const Program program =
      Program::FromText(R"(graph @main(%x: f32[n, k], %w: f32[5, 3], %v: f32[5]) {
    %hidden = my::Linear(%x, %w, %v)
    %score = my::Linear(%hidden, %v)
    return %score })");
  Options options = WithLinear();
  const Result result = Engine().Infer(program, options);
  EXPECT_EQ(result.Find("hidden")->ToString(), "float32[n, 5]");
  EXPECT_EQ(result.Find("score")->ToString(), "float32[n]");
  ASSERT_EQ(result.requirements().size(), 1);
  EXPECT_EQ(result.requirements()[0].text, "k == 3");
  options.dims = {{"n", 2}, {"k", 3}};
  EXPECT_EQ(CostOf(Engine().Infer(program, options)).total.multiply_adds, 2 * 3 * 5 + 2 * 5);
  const OperatorResult one = Engine().InferOperator(
      {"my::Linear"}, {Type::Parse("f16[b, 4]"), Type::Parse("f16[2*h, 4]")}, WithLinear());
  EXPECT_EQ(one.outputs.at(0).type->ToString(), "float16[b, 2*h]");
}

TEST(Decompositions, GiveKernelsAndGradients) {
  const Result result =
      Engine().Infer(Program::FromText(R"(graph @main(%x: f64[n, 2], %w: f64[2, 2]) {
    %v = anfer::Variable(%w)
    %y = @call(my::Linear, %x, %v)
    return (%y, anfer::Gradient(ReduceSum(%y) {keepdims = 0}, %v))
  }
  graph @call(%f, %a, %b) { return %f(%a, %b) })"),
                     WithLinear());
  for (const bool check : {false, true}) {
    const auto outputs = Compiler()
                             .Compile(result, {.check = check})
                             .Run({{"x", Datum::Parse("f64[2, 2]{1, 2, 3, 4}")},
                                   {"w", Datum::Parse("f64[2, 2]{1, 10, 100, 1000}")}});
    EXPECT_THAT(DoublesIn(outputs.at(0).datum.items.at(0)), ElementsAre(21, 2100, 43, 4300));
    EXPECT_THAT(DoublesIn(outputs.at(0).datum.items.at(1)),
                ElementsAre(1 + 3, 2 + 4, 1 + 3, 2 + 4));
  }
}

// Whether a value may depend on the input named "x".
struct DependsOnX {
  using Fact = bool;
  static Fact Top() { return true; }
  static Fact Join(Fact a, Fact b) { return a || b; }
  static Fact OfConstant(const ConstantView& /*constant*/) { return false; }
  static Fact OfInput(const Value& input) { return input.name == "x"; }
  static void Transfer(Application<DependsOnX>& op) { op.Return(op[0] || op[op.size() - 1]); }
};

TEST(Decompositions, GiveTheFactsOfTheirSteps) {
  Options options;
  options.rules.AddDecomposition("my::Both", [](DecompositionCall& call) {
    return call.Tuple({call.Apply({"Neg"}, {call.operand(1)}),
                       call.Apply({"Add"}, {call.operand(0), call.operand(1)})});
  });
  const Result result = Engine().Infer(
      Program::FromText("graph @main(%x: i64, %y: i64) { return my::Both(%x, %y) -> 2 }"),
      options.With(DependsOnX()));
  EXPECT_FALSE(ContextsOf(result)[0].result().FactOfItem<DependsOnX>(0));
  EXPECT_TRUE(ContextsOf(result)[0].result().FactOfItem<DependsOnX>(1));
  const auto outputs = Compiler().Compile(result).Run({{"x", Datum::Of(3)}, {"y", Datum::Of(4)}});
  EXPECT_EQ(outputs.at(0).datum.items.at(0).integer, -4);
  EXPECT_EQ(outputs.at(0).datum.items.at(1).integer, 7);
}

TEST(Decompositions, MayUseEachOtherCustomKernelsAndTensorAttributes) {
  Options options;
  options.rules.AddSignatures("my.Copy: (T[...]) -> T[...]");
  options.rules.AddDecomposition("my::*", [](DecompositionCall& call) {
    const LocalValue x = call.operand(0);
    if (call.op().name == "my::Outer")
      return call.Apply({"my::Inner"},
                        {call.Apply({"my::Copy"}, {call.Apply({"my::Inner"}, {x})})});
    const Operator fives{"ConstantOfShape", {{"value", Datum::Parse("f64[1]{5}").tensor}}};
    return call.Apply({"Mul"}, {x, call.Apply(fives, {call.Apply({"Shape"}, {x})})});
  });
  Compiler compiler;
  compiler.AddKernel("my::Copy", [](const KernelCall& call) { return call.Copy(0); });
  const Executable code = compiler.Compile(Engine().Infer(
      Program::FromText("graph @main(%x: f64[n]) { return my::Outer(%x) }"), options));
  EXPECT_THAT(DoublesIn(code.Run({{"x", Datum::Parse("f64[2]{1, 2}")}}).at(0).datum),
              ElementsAre(25, 50));
}

TEST(Decompositions, AreSeenAndMadeByRewritesBeforeTheyAreExpanded) {
  const Result result =
      InferDecomposed("graph @main(%x: i64) { return my::Slow(%x) }", [](DecompositionCall& call) {
        const LocalValue x = call.operand(0);
        return call.op().name == "my::Slow" ? call.Apply({"Mul"}, {x, call.Int(2)})
                                            : call.Apply({"Add"}, {x, x});
      });
  Compiler compiler;
  compiler.AddRewrite("hasten", [](RewriteSite& site) -> std::optional<NodeView> {
    if (site.node().op().value_or(Operator()).name != "my::Slow") return std::nullopt;
    return site.Apply({"my::Fast"}, site.node().operands());
  });
  const Executable code = compiler.Compile(result, {.passes = {"hasten"}});
  EXPECT_THAT(code.program().ToText(), HasSubstr("Add(%x, %x)"));
  EXPECT_EQ(code.Run({{"x", Datum::Of(21)}}).at(0).datum.integer, 42);
  EXPECT_THAT(compiler.Optimize(result, Compiler::UsualPasses()).ToText(), HasSubstr("Mul(%x, 2)"));
}

TEST(Decompositions, AreExpandedAfterARevisionAndWithoutSpecializing) {
  const Engine engine;
  const Result first = engine.Infer(Program::FromText(R"(graph @f(%x) { return my::Linear(%x, %x) }
    graph @main(%x: f64[2]) { return @f(%x) })"),
                                    WithLinear());
  const Result second = engine.Revise(first, "graph @main(%x: f64[2]) { return Neg(@f(%x)) }");
  const auto outputs = Compiler().Compile(second).Run({{"x", Datum::Parse("f64[2]{3, 4}")}});
  EXPECT_THAT(DoublesIn(outputs.at(0).datum), ElementsAre(-25));
  EXPECT_THAT(Compiler().Optimize(first, {"expand-decompositions"}, {.verify = true}).ToText(),
              HasSubstr("MatMul(%x, %x)"));
}

TEST(Decompositions, ServeManyThreadsAndAreWrittenOncePerType) {
  constexpr int kCount = 600;
  std::string text = "graph @f(%x, %k) { return Neg(Neg(my::Scale(%x, %k))) }\n";
  text += "graph @main(%x: i64) {\n %sum0 = Neg(0)\n";
  for (int k = 1; k <= kCount; ++k) {
    const std::string number = std::to_string(k);
    text += "%sum" + number + " = Add(%sum" + std::to_string(k - 1) + ", @f(%x, " + number + "))\n";
  }
  std::atomic<int> calls = 0;
  Options options;
  options.rules.AddDecomposition("my::Scale",
                                 [&](DecompositionCall& call) {
                                   ++calls;
                                   return call.Apply({"Mul"}, {call.operand(0), call.operand(1)});
                                 },
                                 {.keeps_sizes = false});
  const Result result =
      Engine({.threads = 4})
          .Infer(Program::FromText(text + "return %sum" + std::to_string(kCount) + " }"), options);
  const Executable code = Compiler().Compile(result);
  EXPECT_EQ(code.Run({{"x", Datum::Of(2)}}).at(0).datum.integer, kCount * (kCount + 1));
  EXPECT_EQ(calls, kCount);
}

TEST(Decompositions, SeeConstantsAndContainers) {
  using Kind = TypeView::Kind;
  const Result result = InferDecomposed(
      R"(graph @main(%x: f32[n, 3]) {
        return my::Look(%x, ("same", 2.5, none), i64[2]{4, 5}, SplitToSequence(%x), Relu) })",
      [](DecompositionCall& call) {
        const auto type = [&](size_t at) { return call.TypeOf(call.operand(at)); };
        EXPECT_EQ(type(0).dtype(), DType::kFloat32);
        EXPECT_EQ(type(0).shape(), (std::vector<Size>{Size(), 3}));
        EXPECT_EQ(type(1).length(), 3);
        EXPECT_EQ(type(1).item(0).text(), "same");
        EXPECT_THAT(type(1).item(1).reals(), ElementsAre(2.5));
        EXPECT_EQ(type(1).item(2).kind(), Kind::kNone);
        EXPECT_EQ(type(1).item(3).item(0).kind(), Kind::kUnknown);
        EXPECT_EQ(type(2).elements(), (std::vector<Size>{4, 5}));
        EXPECT_EQ(type(3).kind(), Kind::kOpenList);
        EXPECT_EQ(call.TypeOf(call.Example(call.operand(3))).shape(), (std::vector<Size>{1, 3}));
        EXPECT_EQ(type(4).kind(), Kind::kFunction);
        EXPECT_EQ(call.TypeOf(call.Broadened(call.Int(7))).elements(), std::vector<Size>());
        EXPECT_EQ(call.TypeOf(call.Tagged(call.Bool(true), 16)).tag(), 16);
        return call.Item(call.operand(1), 1);
      });
  EXPECT_EQ(result.outputs().at(0).type.ToString(), "float64");
}

TEST(Decompositions, FailAtTheirNode) {
  using Call = DecompositionCall;
  const auto expect = [](const std::string& code, const std::string& message,
                         const UserDecomposition& decomposition, const std::string& outputs = "") {
    const Result result = InferDecomposed(
        "graph @main(%x: f32[2, 3]) {\n  return my::Op(%x)" + outputs + " }", decomposition);
    ASSERT_EQ(result.diagnostics().size(), 1) << message;
    EXPECT_EQ(result.diagnostics()[0].code, code);
    EXPECT_THAT(result.diagnostics()[0].message, HasSubstr(message));
    EXPECT_EQ(result.diagnostics()[0].line, 2);
    EXPECT_THROW(Compiler().Compile(result), Error);
  };
  expect("arity", "at least 2 operands", [](Call& c) { return c.operand(1); });
  expect("rank", "a matrix or a vector", [](Call& c) {
    return c.Apply({"my::Linear"}, {c.operand(0), c.None()});
  });
  expect("unsupported", "no rule for other::Op",
         [](Call& c) { return c.Apply({"other::Op"}, {}); });
  expect("bad-node", "needs a name", [](Call& c) { return c.Apply({""}, {}); });
  expect("index-range", "no such item", [](Call& c) { return c.Item(c.operand(0), 0); });
  expect("bad-tensor", "do not match", [](Call& c) { return c.Constant({DType::kInt8, {}, ""}); });
  expect("limit", "nest more than", [](Call& c) { return c.Apply(c.op(), {}); });
  expect("limit", "nested too deeply", [](Call& c) {
    for (LocalValue value = c.None();;) value = c.Tuple({value});
    return c.None();
  });
  const std::string misuse = "bad-decomposition";
  expect(misuse, "not of this", [](Call& /*c*/) { return LocalValue{9}; });
  expect(misuse, "not of this", [](Call& c) { return c.Tuple({LocalValue{9}}); });
  expect(misuse, "can be tagged", [](Call& c) { return c.Tagged(c.String("text"), 1); });
  expect(misuse, "from an example", [](Call& c) { return c.Tuple({c.Example(c.operand(0))}); });
  expect(
      misuse, "a tuple of 2", [](Call& c) { return c.operand(0); }, " -> 2");
  expect(misuse, "no code", [](Call& c) {
    c.Refuse("", "no code");
    return c.None();
  });
  expect("arity", "at least 3", [](Call& c) {
    EXPECT_THROW(c.operand(2), Error);
    return c.None();
  });
}

TEST(Decompositions, ReportTheirStepsFaultsAsThoseStepsDo) {
  const auto fault = [](const std::string& op) {
    const std::string text = "graph @main(%x: f32[n, 3], %w: f32[4]) { return " + op + "(%x, %w) }";
    return Engine().Infer(Program::FromText(text), WithLinear()).diagnostics().at(0);
  };
  EXPECT_EQ(fault("my::Linear").code, fault("MatMul").code);
  EXPECT_EQ(fault("my::Linear").message, fault("MatMul").message);
}

TEST(Decompositions, PassOtherExceptionsOnAndReplaceNoRule) {
  const auto broken = [](DecompositionCall& /*call*/) -> LocalValue {
    throw std::logic_error("bug");
  };
  EXPECT_THROW(InferDecomposed("graph @main() { return my::Op() }", broken), std::logic_error);
  Options options;
  EXPECT_THROW(options.rules.AddDecomposition("my::Op", nullptr), Error);
  options.rules.AddDecomposition("*", broken);
  EXPECT_TRUE(Engine().Infer(Program::FromText("graph @main() { return Neg(1) }"), options).ok());
}

TEST(LooseJoins, PromoteAScalarAndTagIt) {
  const Program program = Program::FromText(R"(graph @main(%flag: bool) {
    graph @whole() { return 1 }
    graph @half() { return 0.5 }
    return my::Settle(switch(%flag, @whole, @half)()) })");
  Options options;
  options.rules.AddDecomposition("my::Settle", [](DecompositionCall& call) {
    const TypeView type = call.TypeOf(call.operand(0));
    if ((type.tag() & loose_tags::kMixed) == 0) return call.operand(0);
    return call.Apply({"Cast", {{"to", static_cast<int64_t>(type.dtype())}}}, {call.operand(0)});
  });
  EXPECT_EQ(Engine().Infer(program, options).diagnostics().at(0).code, "cannot-join");
  options.joins_loosely = true;
  const Executable code = Compiler().Compile(Engine().Infer(program, options));
  EXPECT_EQ(code.Run({{"flag", Datum::Parse("true")}}).at(0).datum.real, 1.0);
  EXPECT_EQ(code.Run({{"flag", Datum::Parse("false")}}).at(0).datum.real, 0.5);
}

}  // namespace
}  // namespace anfer
