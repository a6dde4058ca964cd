#include "ranges/relations.h"

#include "ranges/ball.h"

namespace anfer::ranges {
namespace {

using Kind = Relation::Kind;

Bounds& ResultOf(Step& step) { return step.outputs[0].bounds; }

// What one operator's rounding may take from a value, and so from its square.
double Kept(const Step& step) { return 1 - 2 * step.format().approximation; }

void Narrow(Step& step, Interval limits) {
  limits = step.format().Round(limits);
  ResultOf(step).own_boxes =
      ResultOf(step).own_boxes.Map([&](Interval x) { return Clamp(x, limits); });
}

bool IsAbout(const Relation& relation, Kind kind, const Bounds& subject) {
  return relation.kind == kind && relation.subject != kNoValueNumber &&
         relation.subject == subject.number;
}

bool IsLowerBound(const Relation& relation) {
  return relation.kind == Kind::kSquare || relation.kind == Kind::kSquares ||
         relation.kind == Kind::kNorm || relation.kind == Kind::kSum;
}

// The factor of a norm without its slack, which must be small beside the norm itself.
double FactorWithoutSlack(const Relation& relation, double least_square) {
  return least_square > 0 ? relation.factor / (1 + relation.slack / least_square) : 0;
}

void NoteSquare(Step& step) {
  if (step[0].number != kNoValueNumber)
    ResultOf(step).relation = {Kind::kSquare, step[0].number, 0, Kept(step),
                               step.format().least_normal};
}

void NoteRoot(Step& step) {
  Relation relation = step[0].relation;
  if (relation.kind != Kind::kSquares) return;
  relation.kind = Kind::kNorm;
  relation.factor *= Kept(step) * Kept(step);
  relation.slack += step.format().least_normal;
  ResultOf(step).relation = relation;
}

// The result is at most `numerator` over the operand, or over its root.
void NoteInverse(Step& step, size_t operand, double numerator, Kind kind) {
  const Relation& relation = step[operand].relation;
  const double least = step[operand].hull().low;
  if (relation.kind != kind || !(least > 0) || !(numerator > 0)) return;
  const double factor = FactorWithoutSlack(relation, kind == Kind::kNorm ? least * least : least);
  const double kept = Kept(step) * Kept(step) * (1 - 0x1p-13);
  ResultOf(step).relation = {Kind::kInverseNorm, relation.subject, relation.axes,
                             factor * kept / (numerator * numerator)};
}

// The operand times something of this inverse norm.
void Normalize(Step& step, size_t operand, double factor, uint64_t axes) {
  const double radius = 1 / (std::sqrt(factor) * Kept(step));
  if (!(radius < step.format().finite.high)) return;
  Narrow(step, Interval::Around(radius));
  if ((axes & 1) != 0 && step.KeepsRowsOf(operand))
    ResultOf(step).ball = Rounded({Interval::Point(radius)}, step.format());
}

bool KeepsShapeOf(const Step& step, size_t operand) {
  const auto& shape = step.result().shape;
  return shape && shape == step.port(operand).shape &&
         std::ranges::none_of(*shape, [](const SymbolicSize& size) {
           return size.kind() == SymbolicSize::Kind::kUnknown;
         });
}

// The result is at least the operand times `share`.
void NoteAtLeast(Step& step, size_t operand, double share) {
  Relation relation = step[operand].relation;
  if (!IsLowerBound(relation) || !(share > 0) || std::isinf(share)) return;
  // A square that is broadcast to an empty axis would be missing from its sum.
  if (relation.kind == Kind::kSquare && !KeepsShapeOf(step, operand)) return;
  const double least = step.format().least_normal;
  // A sum has no slack for an underflow.
  if (relation.kind == Kind::kSum && !(step[operand].hull().low * share > least)) return;
  const double scale = relation.kind == Kind::kNorm ? share * share : share;
  relation.factor *= scale * Kept(step);
  relation.least = 0;
  relation.slack = relation.slack * scale + (relation.kind == Kind::kNorm ? least * least : least);
  ResultOf(step).relation = relation;
}

void RelateAdd(Step& step) {
  for (const size_t at : {0, 1}) {
    if (step[1 - at].hull().low >= 0) NoteAtLeast(step, at, 1);
  }
}

void RelateMaximum(Step& step) {
  // A runtime may drop a NaN, and Clip may make an infinity finite.
  if (step.MayHaveNan() ||
      (step.op.name == "Clip" &&
       (step.Has(2) || step.op.attributes.contains("max") || !step[0].hull().is_finite())))
    return;
  for (size_t at = 0; at < (step.op.name == "Clip" ? 1 : step.inputs.size()); ++at)
    NoteAtLeast(step, at, 1);
}

void RelateMul(Step& step) {
  if (step[0].number == step[1].number) return NoteSquare(step);
  for (const size_t at : {0, 1}) {
    const Relation& other = step[1 - at].relation;
    if (IsAbout(other, Kind::kInverseNorm, step[at]))
      return Normalize(step, at, other.factor, other.axes);
    if (IsLowerBound(other)) return NoteAtLeast(step, 1 - at, step[at].hull().low);
    if (other.kind == Kind::kInverseNorm && step[at].hull().low >= 0 && step[at].hull().high > 0) {
      ResultOf(step).relation = other;
      ResultOf(step).relation.factor *= Kept(step) * Kept(step) / Square(step[at].hull()).high;
    }
  }
}

void RelateDiv(Step& step) {
  const Relation& divisor = step[1].relation;
  const Interval by = step[1].hull();
  if (IsAbout(divisor, Kind::kNorm, step[0])) {
    Normalize(step, 0, FactorWithoutSlack(divisor, by.low * by.low), divisor.axes);
  } else if (IsAbout(divisor, Kind::kSum, step[0]) && by.low > 0) {
    const double most = 1 / (divisor.factor * Kept(step));
    Narrow(step, {0, most});
    const SymbolicSize width = step.port(0).size(-1);
    if ((divisor.axes & 1) != 0 && step.KeepsRowsOf(0))
      ResultOf(step).row_sum = {
          0, most + step.MostTerms(ValuesOf(width)) * step.format().least_normal};
  } else if (divisor.kind == Kind::kNorm && step[0].hull().low >= 0) {
    NoteInverse(step, 1, step[0].hull().high, Kind::kNorm);
  } else if (by.low > 0) {
    NoteAtLeast(step, 0, 1 / by.high);
  }
}

void RelatePow(Step& step) {
  const std::optional<double> exponent = step[1].single();
  if (exponent == 2.0) NoteSquare(step);
  if (exponent == 0.5) NoteRoot(step);
  if (exponent == -0.5) NoteInverse(step, 0, 1, Kind::kSquares);
  if (exponent == -1.0) NoteInverse(step, 0, 1, Kind::kNorm);
}

void RelateSub(Step& step) {
  // Runtimes differ in the maximum of a NaN.
  if (!IsAbout(step[1].relation, Kind::kMaximum, step[0]) || step[0].may_be_nan() ||
      !step[0].hull().is_finite())
    return;
  const Interval x = step[0].hull();
  ResultOf(step) = {step.format().Round({x.low - x.high, 0}), false};
  ResultOf(step).relation = {Kind::kPeak, kNoValueNumber, step[1].relation.axes, 0};
}

void RelateExp(Step& step) {
  if (step[0].relation.kind != Kind::kPeak) return;
  ResultOf(step).relation = step[0].relation;
  ResultOf(step).relation.factor = std::exp(step[0].relation.factor) * Kept(step);
}

void RelateReduction(Step& step) {
  const std::string& name = step.op.name;
  const std::optional<AxisMap> map = step.axis_map();
  if (!map || step.port(0).rank() > 64) return;
  uint64_t axes = 0;
  Interval length = {1, 1};
  for (int axis = -step.port(0).rank(); axis < 0; ++axis) {
    const AxisMap::Axis& factors = map->operands[0].end()[axis];
    if (factors.empty() || map->factors[factors[0]].role != AxisMap::Role::kReduced) continue;
    axes |= uint64_t{1} << (-axis - 1);
    length = length * Clamp(ValuesOf(step.port(0).size(axis)), {0, kInfinity});
  }
  // The result must broadcast back onto the operand.
  const bool is_aligned = step.result().rank() == step.port(0).rank() || step.result().rank() == 0;
  const Relation& term = step[0].relation;
  Relation relation = {Kind::kNone, step[0].number, axes};
  if (name == "ReduceMax") {
    relation.kind = Kind::kMaximum;
  } else {
    const double terms = step.MostTerms(length);
    const double share = name == "ReduceMean" ? 1 / terms : 1;
    relation.factor = share * Kept(step) / (1 + step.format().SumError(terms));
    relation.slack = (share * terms + 1) * step.format().least_normal;
    if (name == "ReduceL2" || name == "ReduceSumSquare") {
      relation.kind = name == "ReduceL2" ? Kind::kNorm : Kind::kSquares;
      relation.factor *= Kept(step) * Kept(step);
    } else if (term.kind == Kind::kSquare) {
      relation = {Kind::kSquares, term.subject, axes, relation.factor * term.factor,
                  relation.slack + share * terms * term.slack};
    } else if (name == "ReduceSum" && step[0].hull().low >= 0) {
      relation.kind = Kind::kSum;
      if (term.kind == Kind::kPeak && (term.axes & ~axes) == 0) relation.least = term.factor;
      if (length.low > 0) Narrow(step, {relation.least, kInfinity});
    }
  }
  if (is_aligned && axes != 0 && relation.factor > 0) ResultOf(step).relation = relation;
}

}  // namespace

void NarrowOperands(Step& step) {
  // Where x is empty, nothing is divided by its sum.
  if (step.op.name != "Div" || step.op.attributes.contains("axis") ||
      !IsAbout(step[1].relation, Kind::kSum, step[0]))
    return;
  Bounds& sum = step.inputs[1].bounds;
  sum.own_boxes = sum.own_boxes.Map([&](Interval x) {
    return Clamp(x, {sum.relation.least, kInfinity});
  });
}

void Relate(Step& step) {
  static const TransferTable table = {
      {"Add", RelateAdd},
      {"Cast",
       [](Step& cast) {
         if (cast.result().bounds.relation.kind == Kind::kNone) NoteAtLeast(cast, 0, 1);
       }},
      {"Clip", RelateMaximum},
      {"Div", RelateDiv},
      {"Exp", RelateExp},
      {"Expand", [](Step& expand) { NoteAtLeast(expand, 0, 1); }},
      {"Max", RelateMaximum},
      {"Mul", RelateMul},
      {"Pow", RelatePow},
      {"Reciprocal", [](Step& inverse) { NoteInverse(inverse, 0, 1, Kind::kNorm); }},
      {"ReduceL2", RelateReduction},
      {"ReduceMax", RelateReduction},
      {"ReduceMean", RelateReduction},
      {"ReduceSum", RelateReduction},
      {"ReduceSumSquare", RelateReduction},
      {"Sqrt", NoteRoot},
      {"Sub", RelateSub},
  };
  const auto rule = table.find(step.op.name);
  // Before opset 7, the attribute `axis` aligns the operands otherwise.
  if (rule != table.end() && step.format().is_float() && !step.result().bounds.weight &&
      !step.op.attributes.contains("axis"))
    rule->second(step);
}

}  // namespace anfer::ranges
