// Derivatives of the operators that work element by element.

#include <numbers>

#include "optimizer/gradient/sweep.h"

namespace anfer::optimizer::gradient {
namespace {

// A backward value, with which a derivative reads as mathematics.
struct Term {
  Term Op(ir::OpId id, std::initializer_list<Term> more = {}) const {
    Nodes operands = {node};
    for (const Term& each : more) operands.push_back(each.node);
    return {sweep, sweep->Op(id, operands)};
  }
  Term Like(double value) const { return {sweep, sweep->Number(node, value)}; }
  bool is_scalar() const { return sweep->program().TypeOf(node).is_scalar; }

  Sweep* sweep;
  NodeId node;
};

Term operator+(Term a, Term b) { return a.Op(op::kAdd, {b}); }
Term operator-(Term a, Term b) { return a.Op(op::kSub, {b}); }
Term operator*(Term a, Term b) { return a.Op(op::kMul, {b}); }
// A derivative may be infinite, where Div on scalars would fail.
Term operator/(Term a, Term b) {
  return a.Op(a.is_scalar() && b.is_scalar() ? op::kDivide : op::kDiv, {b});
}
Term operator-(Term a) { return a.Op(op::kNeg); }
Term operator+(double a, Term b) { return b.Like(a) + b; }
Term operator-(double a, Term b) { return b.Like(a) - b; }
Term operator*(double a, Term b) { return b.Like(a) * b; }
Term Sqrt(Term x) { return x.Op(op::kSqrt); }
Term Where(Term condition, Term a, Term b) { return condition.Op(op::kWhere, {a, b}); }

// Of y = f(x), given the cotangent g of y.
using Unary = Term (*)(Term g, Term x, Term y);

template <Unary kRule>
void PullUnary(const Step& step) {
  Sweep* sweep = &step.sweep;
  const Term g{sweep, sweep->TakeDense(step.result)};
  sweep->AddDense(step[0], kRule(g, {sweep, step[0]}, {sweep, step.result}).node);
}

// Of y = f(a, b), for one of the operands.
using Binary = Term (*)(Term g, Term a, Term b, Term y);

// An operand has the result's shape if all others have rank 0.
void AddOperand(const Step& step, size_t which, Term cotangent) {
  bool is_stretched = false;
  for (size_t at = 0; at < step.operands.size(); ++at) {
    const analysis::AbstractValue& other = step.sweep.program().TypeOf(step[at]);
    is_stretched |= step[at] != step[which] && (!other.has_rank || !other.dims.empty());
  }
  if (is_stretched) return AddBroadcast(step.sweep, step[which], cotangent.node);
  step.sweep.AddDense(step[which], cotangent.node);
}

template <Binary kLeft, Binary kRight>
void PullBinary(const Step& step) {
  Sweep* sweep = &step.sweep;
  if (step.operands.size() != 2) {
    throw ir::InputError("no-derivative", sweep->module().PlaceOf(step.result),
                         step.primitive.name + " has a derivative only with two operands");
  }
  const Term g{sweep, sweep->TakeDense(step.result)};
  for (const size_t which : {0, 1}) {
    if (!sweep->IsActive(step[which])) continue;
    AddOperand(
        step, which,
        (which == 0 ? kLeft : kRight)(g, {sweep, step[0]}, {sweep, step[1]}, {sweep, step.result}));
  }
}

Term Same(Term g, Term /*a*/, Term /*b*/, Term /*y*/) { return g; }
Term Opposite(Term g, Term /*a*/, Term /*b*/, Term /*y*/) { return -g; }
Term TimesRight(Term g, Term /*a*/, Term b, Term /*y*/) { return g * b; }
Term TimesLeft(Term g, Term a, Term /*b*/, Term /*y*/) { return g * a; }
Term OfDividend(Term g, Term /*a*/, Term b, Term /*y*/) { return g / b; }
Term OfDivisor(Term g, Term /*a*/, Term b, Term y) { return -(g * y / b); }
Term OfModulus(Term g, Term a, Term b, Term y) { return g * ((y - a) / b).Op(op::kRound); }

// Where the exponent is 0, so is the derivative, even at a base of 0.
Term OfBase(Term g, Term a, Term b, Term /*y*/) {
  const Term exponent = b.is_scalar() ? b : b.Op(op::kCastLike, {g});
  const Term lower =
      Where(exponent.Op(op::kEqual, {exponent.Like(0)}), exponent.Like(1), -1.0 + exponent);
  return g * exponent * a.Op(op::kPow, {lower});
}

Term OfExponent(Term g, Term a, Term /*b*/, Term y) {
  return g * y * Where(a.Op(op::kEqual, {a.Like(0)}), a.Like(1), a).Op(op::kLog);
}

// Equal operands share the cotangent.
Term OfWinner(Term g, Term own, Term other, Term y) {
  return Where(own.Op(op::kEqual, {y}), Where(other.Op(op::kEqual, {y}), 0.5 * g, g), g.Like(0));
}
Term OfRightWinner(Term g, Term a, Term b, Term y) { return OfWinner(g, b, a, y); }

void PullWhere(const Step& step) {
  Sweep* sweep = &step.sweep;
  const Term g{sweep, sweep->TakeDense(step.result)};
  const Term condition{sweep, step[0]};
  if (sweep->IsActive(step[1])) AddOperand(step, 1, Where(condition, g, g.Like(0)));
  if (sweep->IsActive(step[2])) AddOperand(step, 2, Where(condition, g.Like(0), g));
}

void PullNothing(const Step& /*step*/) {}

Term OfCast(Term g, Term /*x*/, Term /*y*/) { return g; }
Term OfAbs(Term g, Term x, Term /*y*/) { return g * x.Op(op::kSign); }
Term OfAcos(Term g, Term x, Term /*y*/) { return -(g / Sqrt(1.0 - x * x)); }
Term OfAcosh(Term g, Term x, Term /*y*/) { return g / Sqrt(-1.0 + x * x); }
Term OfAsin(Term g, Term x, Term /*y*/) { return g / Sqrt(1.0 - x * x); }
Term OfAsinh(Term g, Term x, Term /*y*/) { return g / Sqrt(1.0 + x * x); }
Term OfAtan(Term g, Term x, Term /*y*/) { return g / (1.0 + x * x); }
Term OfAtanh(Term g, Term x, Term /*y*/) { return g / (1.0 - x * x); }
Term OfCos(Term g, Term x, Term /*y*/) { return -(g * x.Op(op::kSin)); }
Term OfCosh(Term g, Term x, Term /*y*/) { return g * x.Op(op::kSinh); }
Term OfErf(Term g, Term x, Term /*y*/) {
  return 2 * std::numbers::inv_sqrtpi * g * (-(x * x)).Op(op::kExp);
}
Term OfExp(Term g, Term /*x*/, Term y) { return g * y; }
Term OfLog(Term g, Term x, Term /*y*/) { return g / x; }
Term OfNeg(Term g, Term /*x*/, Term /*y*/) { return -g; }
Term OfReciprocal(Term g, Term /*x*/, Term y) { return -(g * y * y); }
Term OfRelu(Term g, Term /*x*/, Term y) { return g * y.Op(op::kSign); }
Term OfSigmoid(Term g, Term /*x*/, Term y) { return g * y * (1.0 - y); }
Term OfSin(Term g, Term x, Term /*y*/) { return g * x.Op(op::kCos); }
Term OfSinh(Term g, Term x, Term /*y*/) { return g * x.Op(op::kCosh); }
Term OfSoftplus(Term g, Term x, Term /*y*/) { return g * x.Op(op::kSigmoid); }
Term OfSqrt(Term g, Term /*x*/, Term y) { return 0.5 * g / y; }
Term OfTan(Term g, Term /*x*/, Term y) { return g * (1.0 + y * y); }
Term OfTanh(Term g, Term /*x*/, Term y) { return g * (1.0 - y * y); }

constexpr Derivative kElementwiseDerivatives[] = {
    {op::kAbs, PullUnary<OfAbs>},
    {op::kAcos, PullUnary<OfAcos>},
    {op::kAcosh, PullUnary<OfAcosh>},
    {op::kAdd, PullBinary<Same, Same>},
    {op::kAsin, PullUnary<OfAsin>},
    {op::kAsinh, PullUnary<OfAsinh>},
    {op::kAtan, PullUnary<OfAtan>},
    {op::kAtanh, PullUnary<OfAtanh>},
    {{op::kCast, 1, 28}, PullUnary<OfCast>},
    {op::kCastLike, PullUnary<OfCast>},
    {op::kCeil, PullNothing},
    {op::kCos, PullUnary<OfCos>},
    {op::kCosh, PullUnary<OfCosh>},
    {op::kDiv, PullBinary<OfDividend, OfDivisor>},
    {op::kErf, PullUnary<OfErf>},
    {op::kExp, PullUnary<OfExp>},
    {op::kFloor, PullNothing},
    {op::kLog, PullUnary<OfLog>},
    {op::kMax, PullBinary<OfWinner, OfRightWinner>},
    {op::kMin, PullBinary<OfWinner, OfRightWinner>},
    {{op::kMod, 1, 28}, PullBinary<Same, OfModulus>},
    {op::kMul, PullBinary<TimesRight, TimesLeft>},
    {op::kNeg, PullUnary<OfNeg>},
    {op::kPow, PullBinary<OfBase, OfExponent>},
    {op::kReciprocal, PullUnary<OfReciprocal>},
    {op::kRelu, PullUnary<OfRelu>},
    {op::kRound, PullNothing},
    {op::kSigmoid, PullUnary<OfSigmoid>},
    {op::kSign, PullNothing},
    {op::kSin, PullUnary<OfSin>},
    {op::kSinh, PullUnary<OfSinh>},
    {op::kSoftplus, PullUnary<OfSoftplus>},
    {op::kSqrt, PullUnary<OfSqrt>},
    {op::kSub, PullBinary<Same, Opposite>},
    {op::kTan, PullUnary<OfTan>},
    {op::kTanh, PullUnary<OfTanh>},
    {op::kWhere, PullWhere},
    {op::kDetach, PullNothing},
    {op::kDivide, PullBinary<OfDividend, OfDivisor>},
    {op::kFloorDiv, PullNothing},
    {op::kRoundTo, PullNothing},
};

}  // namespace

std::span<const Derivative> ElementwiseDerivatives() { return kElementwiseDerivatives; }

}  // namespace anfer::optimizer::gradient
