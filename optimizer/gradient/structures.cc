// Derivatives of the primitives that move values about: tuples, lists, closures and cotangents.

#include "optimizer/gradient/sweep.h"

namespace anfer::optimizer::gradient {
namespace {

NodeId Spread(Sweep& sweep, NodeId cotangent, NodeId length) {
  return sweep.Op(op::kSpread, {cotangent, length});
}

NodeId Between(Sweep& sweep, NodeId list, NodeId start, NodeId stop) {
  return sweep.Op(op::kPick, {list, sweep.Op(op::kRange, {start, stop, sweep.Int(1)})});
}

NodeId LengthOf(Sweep& sweep, NodeId list) { return sweep.Measure(list, op::kLength); }

void PullFirst(const Step& step) {
  Sweep& sweep = step.sweep;
  const analysis::AbstractValue& type = sweep.program().TypeOf(step[0]);
  if (type.kind == analysis::ValueKind::kTensor)
    return sweep.AddDense(step[0], sweep.TakeDense(step.result));
  sweep.AddLazy(step[0], sweep.TakeLazy(step.result));
}

void PullTuple(const Step& step) {
  Sweep& sweep = step.sweep;
  const NodeId items =
      Spread(sweep, sweep.TakeLazy(step.result), sweep.Int(std::ssize(step.operands)));
  for (int64_t at = 0; at < std::ssize(step.operands); ++at) {
    if (sweep.IsActive(step[at])) sweep.AddLazy(step[at], sweep.Item(items, at));
  }
}

void PullIndexing(const Step& step, NodeId sequence, NodeId index) {
  Sweep& sweep = step.sweep;
  const NodeId g = sweep.TakeLazy(step.result);
  const ir::Constant* constant = sweep.module().AsConstant(index);
  const bool is_listed = sweep.program().TypeOf(sequence).kind != analysis::ValueKind::kOpenList;
  if (is_listed && constant != nullptr && constant->dtype == ir::DType::kInt64 &&
      constant->bits >= 0) {
    return sweep.AddToItem(sequence, constant->bits, g);
  }
  sweep.AddLazy(sequence, sweep.Op(op::kUnpick,
                                   {sweep.Op(op::kTuple, {g}), index, LengthOf(sweep, sequence)}));
}

void PullGetItem(const Step& step) { PullIndexing(step, step[0], step[1]); }
void PullSwitchLayer(const Step& step) { PullIndexing(step, step[1], step[0]); }

void PullSwitch(const Step& step) {
  Sweep& sweep = step.sweep;
  const NodeId g = sweep.TakeLazy(step.result);
  if (sweep.IsActive(step[1]))
    sweep.AddLazy(step[1], sweep.Op(op::kSwitch, {step[0], g, sweep.None()}));
  if (sweep.IsActive(step[2]))
    sweep.AddLazy(step[2], sweep.Op(op::kSwitch, {step[0], sweep.None(), g}));
}

void PullPartial(const Step& step) {
  Sweep& sweep = step.sweep;
  const std::span<const NodeId> bound = std::span(step.operands).subspan(1);
  Distribute(sweep, Spread(sweep, sweep.TakeLazy(step.result), sweep.Int(std::ssize(bound))),
             step[0], bound);
}

void PullSplice(const Step& step) {
  Sweep& sweep = step.sweep;
  const NodeId g = Spread(sweep, sweep.TakeLazy(step.result), LengthOf(sweep, step.result));
  const NodeId end = sweep.Op(op::kAdd, {step[1], LengthOf(sweep, step[3])});
  if (sweep.IsActive(step[3])) sweep.AddLazy(step[3], Between(sweep, g, step[1], end));
  if (!sweep.IsActive(step[0])) return;
  const NodeId gap = Spread(sweep, sweep.None(), sweep.Op(op::kSub, {step[2], step[1]}));
  sweep.AddLazy(step[0], sweep.Op(op::kSplice, {g, step[1], end, gap}));
}

void PullPick(const Step& step) {
  Sweep& sweep = step.sweep;
  sweep.AddLazy(step[0], sweep.Op(op::kUnpick, {sweep.TakeLazy(step.result), step[1],
                                                LengthOf(sweep, step[0])}));
}

void PullUnpick(const Step& step) {
  Sweep& sweep = step.sweep;
  sweep.AddLazy(
      step[0], sweep.Op(op::kPick, {Spread(sweep, sweep.TakeLazy(step.result), step[2]), step[1]}));
}

void PullAccumulate(const Step& step) {
  const NodeId g = step.sweep.TakeLazy(step.result);
  for (const NodeId operand : step.operands) step.sweep.AddLazy(operand, g);
}

constexpr Derivative kStructureDerivatives[] = {
    {op::kIdentity, PullFirst},  {op::kAccumulate, PullAccumulate},
    {op::kAt, PullGetItem},      {op::kCopy, PullFirst},
    {op::kFill, PullFirst},      {op::kList, PullTuple},
    {op::kOpaque, PullFirst},    {op::kOrZeros, PullFirst},
    {op::kPick, PullPick},       {op::kSplice, PullSplice},
    {op::kSpread, PullFirst},    {op::kUnpick, PullUnpick},
    {op::kUnwrap, PullFirst},    {op::kVariable, PullFirst},
    {op::kDepend, PullFirst},    {op::kDispatch, PullFirst},
    {op::kGetItem, PullGetItem}, {op::kPartial, PullPartial},
    {op::kSwitch, PullSwitch},   {op::kSwitchLayer, PullSwitchLayer},
    {op::kTuple, PullTuple},     {op::kNew, PullFirst},
    {op::kRead, PullFirst},
};

}  // namespace

void Distribute(Sweep& sweep, NodeId cotangents, NodeId function,
                std::span<const NodeId> operands) {
  const int64_t count = std::ssize(operands);
  for (int64_t at = 0; at < count; ++at) {
    const NodeId operand = operands[count - 1 - at];
    if (sweep.IsActive(operand)) sweep.AddLazy(operand, sweep.Item(cotangents, at));
  }
  if (!sweep.IsActive(function)) return;
  sweep.AddLazy(function,
                Between(sweep, cotangents, sweep.Int(count), sweep.Op(op::kLength, {cotangents})));
}

std::span<const Derivative> StructureDerivatives() { return kStructureDerivatives; }

}  // namespace anfer::optimizer::gradient
