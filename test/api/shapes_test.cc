// The analysis of shapes, held to the contract of any other domain.

#include <anfer/domain_testing.h>
#include <anfer/shapes.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

namespace anfer {
namespace {

using ::testing::IsEmpty;

static_assert(AbstractDomain<Shapes>);

std::vector<Operand> OperandsOf(const std::vector<std::string>& types) {
  std::vector<Operand> operands;
  for (const std::string& type : types) operands.emplace_back(Type::Parse(type));
  return operands;
}

TEST(Shapes, IsALattice) {
  std::vector<Operand> samples = OperandsOf({"f32[n, 4]", "f32[m, 4]", "f32[n, 8]", "f32[2*n, 4]",
                                             "f32[?, 4]", "f32[n]", "i64[2]", "i64[3]"});
  samples.push_back(Operand::Ints({"n", 4}));
  samples.push_back(Operand::Ints({"m", 4}));
  samples.push_back(Operand::Ints({3, 5}));
  EXPECT_THAT(CheckLattice(Shapes(), samples), IsEmpty());
  EXPECT_EQ(Shapes().Join(samples[0], samples[1]), samples[4]);
  EXPECT_EQ(Shapes().Join(samples[0], samples[6]), Shapes::Top());
}

TEST(Shapes, RulesAreMonotone) {
  std::vector<Operand> samples = OperandsOf({"f32[n, n]", "f32[n, ?]", "f32[?, n]", "f32[?, ?]"});
  samples.emplace_back(Type{.kind = Type::Kind::kTensor, .dtype = DType::kFloat32});
  const Operand square = samples[0];
  for (const Operator& op : std::vector<Operator>{{"Relu"}, {"Transpose"}, {"Flatten"}, {"Size"}}) {
    EXPECT_THAT(CheckMonotone(Shapes(), samples, op, {square}), IsEmpty()) << op.name;
  }
  for (const Operator& op : std::vector<Operator>{{"Add"}, {"MatMul"}, {"Gemm"}, {"Less"}}) {
    EXPECT_THAT(CheckMonotone(Shapes(), samples, op, {square, square}), IsEmpty()) << op.name;
  }
}

constexpr const char* kDoubles = R"(graph @twice(%v) { return Concat(%v, %v) {axis = 0} }
  graph @main(%x: f32[n]) { %pair = (@twice(%x), 3) return @twice(getitem(%pair, 0)) })";

TEST(Shapes, FactsHoldInARun) {
  const Result result = Engine().Infer(Program::FromText(kDoubles), Options().With(Shapes()));
  const auto faults_at = [&](int64_t n) {
    const auto holds = [&](const Operand& fact, const Datum& datum) {
      if (datum.kind != Datum::Kind::kTensor || fact.type->kind != Type::Kind::kTensor) return true;
      return result.sizes().Evaluate(fact.type->shape->at(0), {{"n", n}}) == datum.tensor.shape[0];
    };
    return CheckAgainstRun<Shapes>(Compiler(), result, {{"x", Datum::Parse("f32[2]{1, 2}")}},
                                   holds);
  };
  EXPECT_THAT(faults_at(2), IsEmpty());
  EXPECT_THAT(faults_at(3), ::testing::Not(IsEmpty()));
}

// The highest rank of anything that a value was computed from.
struct HighestRank {
  using Fact = size_t;
  static Fact Top() { return 64; }
  static Fact Join(Fact a, Fact b) { return std::max(a, b); }
  static Fact OfConstant(const ConstantView& /*constant*/) { return 0; }
  static Fact OfInput(const Value& /*input*/) { return 0; }
  static void Transfer(Application<HighestRank>& op) {
    op.Return(std::max(op[0], op.FactOf<Shapes>(0).type->shape->size()));
  }
};

TEST(Shapes, AreReadAsTheFactsOfAnyDomain) {
  const Program program = Program::FromText(
      "graph @main(%x: f32[a, b, c]) { %pair = (Flatten(%x), 3) return Relu(getitem(%pair, 0)) }");
  const ContextView main = ContextsOf(Engine().Infer(program, Options().With(HighestRank())))[0];
  EXPECT_EQ(main.result().FactOf<HighestRank>(), 3);
  EXPECT_EQ(main.result().FactOf<Shapes>(), Operand(Type::Parse("f32[a, b*c]")));
  const NodeView pair = *ContextsOf(Engine().Infer(program))[0].Find("pair");
  EXPECT_EQ(pair.FactOfItem<Shapes>(1).elements, std::vector<Size>{3});
  EXPECT_THROW(pair.FactOfItem<Shapes>(2), Error);
}

}  // namespace
}  // namespace anfer
