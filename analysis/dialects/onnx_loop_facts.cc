#include "analysis/dialects/onnx_loop_facts.h"

#include <utility>

#include "analysis/domain/fact_flow.h"
#include "analysis/domain/fact_table.h"

namespace anfer::analysis {

void LoopFacts::AddControl(ValueId value) {
  if (evaluator_.has_facts() && value != kNone) controls_.push_back(value);
}

ValueId LoopFacts::Controlled(ValueId output) const {
  for (const ValueId control : controls_) output = evaluator_.SelectedBy(control, output);
  return output;
}

ValueId LoopFacts::Constant(ValueId literal) const {
  return evaluator_.has_facts() ? evaluator_.transfer().OfConstant(literal) : literal;
}

ValueId LoopFacts::Integer(int64_t number) const {
  return Constant(values_.Scalar(ir::DType::kInt64, values_.sizes().Constant(number)));
}

ValueId LoopFacts::Apply(ir::OpId op, std::vector<ir::Attribute> attributes,
                         std::initializer_list<ValueId> operands, ValueId result) const {
  if (!HasResult(result)) return result;
  // The program has no such node, so what a domain reports of it is dropped.
  return Transfer(evaluator_.domain())
      .OfOperator(ir::MakePrimitive(op, ir::kNewestOpset, std::move(attributes)), operands, result);
}

ValueId LoopFacts::Index(ValueId index, ValueId limit) const {
  if (!evaluator_.has_facts()) return index;
  const SizeId length;
  const ValueId range = Apply(ir::OpId::kRange, {},
                              {Integer(0), limit == kNone ? Integer(INT64_MAX) : limit, Integer(1)},
                              values_.Tensor(ir::DType::kInt64, {&length, 1}));
  return WithOwnFacts(values_, index, values_[range].facts);
}

ValueId LoopFacts::Length(ValueId tensor, int64_t axis) const {
  const std::span<const SizeId> dims = values_[tensor].dims;
  const int64_t rank = std::ssize(dims);
  if (!evaluator_.has_facts() || axis < -rank || axis >= rank) return tensor;
  const int64_t start = axis < 0 ? axis + rank : axis;
  const SizeId one = SmallSize(1);
  return Apply(ir::OpId::kShape, {{"start", start}, {"end", start + 1}}, {tensor},
               values_.Intern({.kind = ValueKind::kTensor,
                               .dtype = ir::DType::kInt64,
                               .has_rank = true,
                               .dims = {&one, 1},
                               .elements = dims.subspan(start, 1)}));
}

ValueId LoopFacts::Slice(ValueId tensor, int64_t axis, ValueId slice) const {
  if (!evaluator_.has_facts()) return slice;
  const ValueId index = Index(values_.Tensor(ir::DType::kInt64, {}), kNone);
  return Apply(ir::OpId::kGather, {{"axis", axis}}, {tensor, index}, slice);
}

ValueId LoopFacts::Stack(ValueId item, int64_t axis, ValueId stack) const {
  if (!evaluator_.has_facts()) return stack;
  return Apply(ir::OpId::kConcatFromSequence, {{"axis", axis}, {"new_axis", int64_t{1}}},
               {List(item, {})}, stack);
}

ValueId LoopFacts::List(ValueId item, SizeId length) const {
  const ValueId list = values_.OpenList(item, length);
  return evaluator_.has_facts() ? WithOwnFacts(values_, list, values_.facts()->fixed()) : list;
}

}  // namespace anfer::analysis
