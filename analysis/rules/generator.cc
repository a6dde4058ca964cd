// Operators that make a tensor from a shape, a range or chance.

#include <cmath>

#include "analysis/domain/value_table.h"
#include "analysis/rules/op_context.h"
#include "analysis/rules/reals.h"

namespace anfer::analysis {
namespace {

using ir::DType;

constexpr Failure kZeroDelta = {"range-step", "a step cannot be 0"};

void InferConstant(OpContext& op) {
  for (const std::string_view name : {"value", "sparse_value"}) {
    if (const auto* literal = std::get_if<ir::TensorLiteral>(op.Attribute(name))) {
      op.ReturnValue(op.values().FromLiteral(*literal));
      return;
    }
  }
  for (const auto& [name, dtype] :
       {std::pair("value_int", DType::kInt64), std::pair("value_float", DType::kFloat32),
        std::pair("value_string", DType::kString)}) {
    const std::string plural = std::string(name) + "s";
    if (!op.HasAttribute(name) && !op.HasAttribute(plural)) continue;
    Tensor& result = op.Return(op.HasAttribute(name) ? Shape() : Shape{op.Length(plural)});
    result.dtype = dtype;
    result.elements.assign(op.Ints(plural).begin(), op.Ints(plural).end());
    for (const float value : op.Floats(plural)) result.reals.push_back(Real::Of(value));
    if (op.HasAttribute(name)) {
      result.elements = {op.Int(name)};
      result.reals = {Real::Of(op.Float(name, 0))};
    }
    return;
  }
  op.Refuse("attribute", "the value is missing");
}

void InferConstantOfShape(OpContext& op) {
  Tensor fill = {.dtype = DType::kFloat32, .reals = {Real::Of(0)}};
  if (const auto* literal = std::get_if<ir::TensorLiteral>(op.Attribute("value"))) {
    if (literal->ElementCount() != 1) op.Refuse("attribute", "the value must have one element");
    fill = op.Decode(op.values().FromLiteral(*literal));
  }
  Tensor& result = op.Out();
  result.dtype = fill.dtype;
  result.extent = Extent::Uniform(fill.Element(0));
  if (const std::optional<Shape> shape = op.Vector(0)) op.Return(*shape);
  if (!result.is_integral()) result.reals.assign(result.TrackedCount().value_or(0), fill.RealAt(0));
}

// Runtimes divide in the operands' type or in double; only what both give is stated.
Size CountFloatSteps(OpContext& op, const Real& start, const Real& limit, const Real& step) {
  const DType dtype = op.Out().dtype;
  const Reals own(op, dtype == DType::kFloat64 ? dtype : DType::kFloat32);
  if (IsConstant(step) && step.constant == 0) op.Fail(kZeroDelta);
  const Real span = own.Sub(limit, start);
  const Size count = own.ToInteger(own.Div(span, step), Rounding::kUp);
  if (!IsConstant(start) || !IsConstant(limit) || !IsConstant(step)) return count;
  const Reals wide(op, DType::kFloat64);
  for (const Real& each : {span, wide.Sub(limit, start)}) {
    if (!wide.ToInteger(wide.Div(each, step), Rounding::kUp).SameAs(count)) return {};
  }
  return count;
}

void InferRange(OpContext& op) {
  const Size start = op.Single(0);
  const Size limit = op.Single(1);
  const Size step = op.Has(2) ? op.Single(2) : 1;
  if (!op.Out().is_integral()) {
    const Real delta = op.Has(2) ? op.In(2).RealAt(0) : Real::Of(1);
    op.Return({Max(CountFloatSteps(op, op.In(0).RealAt(0), op.In(1).RealAt(0), delta), 0)});
    return;
  }
  if (!step.has_data()) op.Require(step != 0, kZeroDelta);
  const Size steps = CeilDiv(limit - start, step);
  Tensor& result = op.Return({Max(steps, 0)});
  for (int64_t at = 0; at < result.TrackedCount().value_or(0); ++at) {
    result.elements.push_back(start + at * step);
  }
  const Size last = start + (steps - 1) * step;
  if (last.has_data()) return;
  if (SurelyAtMost(0, step)) result.extent = {start, last, true, true};
  if (SurelyAtMost(step, 0)) result.extent = {last, start, true, true};
}

void InferRandom(OpContext& op) {
  op.Out().dtype = op.DTypeAttribute("dtype", DType::kFloat32);
  op.Return(Shape(op.Ints("shape").begin(), op.Ints("shape").end()));
}

void InferRandomLike(OpContext& op) {
  op.ReturnLike(0).dtype = op.DTypeAttribute("dtype", op.In(0).dtype);
}

void InferEyeLike(OpContext& op) {
  op.Return(op.ShapeOf(0, 2)).dtype = op.DTypeAttribute("dtype", op.In(0).dtype);
}

void InferMultinomial(OpContext& op) {
  op.Out().dtype = op.DTypeAttribute("dtype", DType::kInt32);
  op.Return({op.ShapeOf(0, 2)[0], op.Int("sample_size", 1)});
}

constexpr OpRule kGeneratorRules[] = {
    {op::kConstant, InferConstant},
    {op::kConstantOfShape, InferConstantOfShape},
    {op::kRange, InferRange},
    {op::kMsRange, InferRange},
    {op::kRandomNormal, InferRandom},
    {op::kRandomUniform, InferRandom},
    {op::kBernoulli, InferRandomLike},
    {op::kRandomNormalLike, InferRandomLike},
    {op::kRandomUniformLike, InferRandomLike},
    {op::kEyeLike, InferEyeLike},
    {op::kMultinomial, InferMultinomial},
};

}  // namespace

std::span<const OpRule> GeneratorRules() { return kGeneratorRules; }

}  // namespace anfer::analysis
