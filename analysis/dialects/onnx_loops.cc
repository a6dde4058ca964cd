#include "analysis/dialects/onnx_loops.h"

#include <fmt/format.h>

#include <algorithm>
#include <climits>

#include "analysis/dialects/onnx_loop_facts.h"
#include "analysis/engine/iteration.h"

namespace anfer::analysis {
namespace {

using ir::DType;
using Operands = std::span<const ValueId>;

class LoopEvaluator {
 public:
  LoopEvaluator(Evaluator& evaluator, const ir::Primitive& primitive, ValueId body)
      : evaluator_(evaluator),
        domain_(evaluator.domain()),
        algebra_(domain_.algebra),
        primitive_(primitive),
        body_(body),
        facts_(evaluator),
        start_(evaluator.Here()) {}

  // Loop(limit?, condition?, carried...), with body(index, condition, carried...) giving
  // (condition, carried..., collected...).
  ValueId Loop(Operands operands) {
    ValueList given(operands.begin(), operands.end());
    if (given.size() < 2) given.resize(2, kNone);
    if (!IsOptionalNumber(given[0], DType::kInt64) || !IsOptionalNumber(given[1], DType::kBool)) {
      return evaluator_.Fail("bad-operand",
                             "Loop takes one int64 and one boolean first, not {} and {}",
                             {given[0], given[1]});
    }
    const bool has_condition = given[1] != kNone;
    const SizeId limit = algebra_.Max(ElementOf(given[0]), SmallSize(0));
    const SizeId starts = has_condition ? ElementOf(given[1]) : SmallSize(1);

    facts_.AddControl(given[0]);
    facts_.AddControl(given[1]);

    // The condition is carried too, in the shape that the body declares for it.
    given[1] = facts_.Constant(Number(DType::kBool, SmallSize(1), DeclaresVector(1)));
    Iteration iteration(evaluator_, Operands(given).subspan(1), [&](Operands carried) {
      ValueList arguments(carried.begin(), carried.end());
      if (has_condition) arguments[0] = KnownTrue(arguments[0]);
      arguments.insert(
          arguments.begin(),
          facts_.Index(Number(DType::kInt64, Index(limit), DeclaresVector(0)), given[0]));
      return RunBody(arguments, carried.size());
    });
    const Iteration::Trip& trip = iteration.trip();
    if (trip.status == kPending) return kPending;

    if (HasResult(trip.status)) facts_.AddControl(trip.carried[0]);
    const bool never_stops = HasResult(trip.status) && ElementOf(trip.carried[0]) == SmallSize(1);
    SizeId trips = never_stops ? algebra_.Mul(limit, starts) : SizeId{};
    if (limit == SmallSize(0) || starts == SmallSize(0)) trips = SmallSize(0);
    if (!trips.valid()) trips = TripCount(given[0] != kNone, limit, starts);
    if (!HasResult(trip.status))
      return WithoutTrips(trip.status, trips, Operands(given).subspan(2));

    ValueList outputs = CarriedAfter(iteration, trips, Operands(given).subspan(1));
    outputs.erase(outputs.begin());
    for (size_t at = 0; at < trip.collected.size(); ++at) {
      outputs.push_back(Stack(iteration.Invariant(trip.collected[at]), trips, 0,
                              DeclaresAxes(trip.carried.size() + at)));
    }
    return Pack(outputs);
  }

  // Scan(carried..., scanned...), with body(carried..., slices...) giving (carried...,
  // collected...). Version 8 takes lengths first, and a batch axis on every tensor.
  ValueId Scan(Operands operands) {
    const bool is_batched = primitive_.version == 8;
    if (is_batched && !operands.empty()) {
      facts_.AddControl(operands[0]);
      operands = operands.subspan(1);
    }
    const int64_t scanned = primitive_.IntAt("num_scan_inputs", 0);
    if (scanned < 1 || scanned > static_cast<int64_t>(operands.size())) {
      return evaluator_.Fail("bad-attribute", "num_scan_inputs does not fit Scan's operands");
    }
    const size_t carried_count = operands.size() - scanned;
    ValueList inputs(operands.begin(), operands.end());
    SizeId batch;
    SizeId trips;
    for (size_t at = 0; at < inputs.size(); ++at) {
      if (is_batched) inputs[at] = Unstack(inputs[at], 0, batch);
      if (at >= carried_count && inputs[at] != kFailed) {
        const int64_t axis = primitive_.IntAt("scan_input_axes", at - carried_count);
        facts_.AddControl(facts_.Length(inputs[at], axis));
        inputs[at] = Unstack(inputs[at], axis, trips);
      }
      if (inputs[at] == kFailed) return kFailed;
    }
    if (!trips.valid()) trips = evaluator_.fresh().Make({.name = "trip_count"});
    start_ = evaluator_.Here();

    const Operands initial = Operands(inputs).first(carried_count);
    Iteration iteration(evaluator_, initial, [&](Operands carried) {
      ValueList arguments = inputs;
      std::copy(carried.begin(), carried.end(), arguments.begin());
      return RunBody(arguments, carried.size());
    });
    const Iteration::Trip& trip = iteration.trip();
    if (trip.status == kPending) return kPending;
    if (!HasResult(trip.status))
      return WithoutTrips(trip.status, trips, operands.first(carried_count));

    // In a batch, each row may stop at its own length.
    ValueList outputs =
        CarriedAfter(iteration, is_batched ? TripCount(true, trips, {}) : trips, initial);
    for (size_t at = 0; at < trip.collected.size(); ++at) {
      outputs.push_back(Stack(iteration.Invariant(trip.collected[at]), trips,
                              primitive_.IntAt("scan_output_axes", at)));
    }
    for (ValueId& output : outputs) {
      if (is_batched && output != kFailed) output = Stack(output, batch, 0);
    }
    return Pack(outputs);
  }

  // SequenceMap(list, lists or tensors...), with a body from their items to the results' items.
  ValueId SequenceMap(Operands operands) {
    ValueList items;
    SizeId length;
    for (const ValueId operand : operands) {
      const AbstractValue& list = domain_[operand];
      const bool is_list = IsList(list);
      if (!is_list && items.empty() && operand != kUnknown) {
        return evaluator_.Fail("bad-operand", "SequenceMap takes a list first, not {}", {operand});
      }
      if (is_list && !Agree(length, list.kind == ValueKind::kOpenList
                                        ? list.dims[0]
                                        : SmallSize(static_cast<int64_t>(list.children.size())))) {
        return evaluator_.Fail("length-mismatch", "the lists {} and {} differ in length",
                               {operands[0], operand});
      }
      if (is_list || operand == kUnknown) facts_.AddControl(operand);
      items.push_back(is_list ? AnyItem(list) : operand);
      if (items.back() == kFailed) return kFailed;
    }
    start_ = evaluator_.Here();
    const Iteration iteration(evaluator_, {}, [&](Operands) { return RunBody(items, 0); });
    const Iteration::Trip& trip = iteration.trip();
    if (trip.status == kPending) return kPending;
    if (!HasResult(trip.status)) return WithoutTrips(trip.status, length, {});
    if (MayNotRun(length)) evaluator_.MakeConditional(start_);
    ValueList outputs;
    for (const ValueId each : trip.collected) {
      outputs.push_back(facts_.List(iteration.Invariant(each), length));
    }
    return Pack(outputs);
  }

 private:
  bool IsOptionalNumber(ValueId id, DType dtype) const {
    if (id == kNone || id == kUnknown) return true;
    const AbstractValue& value = domain_[id];
    return value.kind == ValueKind::kTensor &&
           (value.dtype == dtype || value.dtype == DType::kUnknown);
  }

  SizeId ElementOf(ValueId id) const {
    const AbstractValue& value = domain_[id];
    return value.kind == ValueKind::kTensor && value.elements.size() == 1 ? value.elements[0]
                                                                          : SizeId{};
  }

  const ir::Graph* BodyGraph() const {
    const AbstractValue& set = domain_[body_];
    if (set.kind != ValueKind::kFunction || set.children.empty()) return nullptr;
    const AbstractValue& callable = domain_[set.children[0]];
    if (callable.kind != ValueKind::kClosure) return nullptr;
    return &evaluator_.program().module()[ir::GraphId{callable.tag}];
  }

  bool DeclaresAxes(size_t output) const {
    const ir::Module& module = evaluator_.program().module();
    const ir::Graph* body = BodyGraph();
    if (body == nullptr || !module.Applies(body->result, ir::Builtin::kTuple)) return false;
    const std::span<const ir::NodeId> outputs = module[body->result].arguments();
    const ir::TypeId type = output < outputs.size() ? module.HintOf(outputs[output]) : ir::TypeId{};
    return type.valid() && !module[type].dims.empty();
  }

  // ONNX Runtime passes the index and the condition with the rank that the body declares.
  bool DeclaresVector(size_t parameter) const {
    const ir::Module& module = evaluator_.program().module();
    const ir::Graph* body = BodyGraph();
    if (body == nullptr || parameter >= body->parameters.size()) return false;
    const ir::Parameter& declared = body->parameters[parameter];
    const ir::TypeId type = declared.type.valid() ? declared.type : module.HintOf(declared.node);
    return type.valid() && !module[type].dims.empty();
  }

  ValueId Number(DType dtype, SizeId element, bool is_vector) const {
    const SizeId one = SmallSize(1);
    return domain_.values.Intern({.kind = ValueKind::kTensor,
                                  .dtype = dtype,
                                  .has_rank = true,
                                  .dims = {&one, is_vector ? size_t{1} : 0},
                                  .elements = {&element, 1}});
  }

  ValueId KnownTrue(ValueId condition) const {
    ValueDraft draft(domain_[condition]);
    if (domain_.values.StaticCount(domain_[condition]) == 1) draft.elements = {SmallSize(1)};
    return draft.InternIn(domain_.values);
  }

  SizeId Index(SizeId limit) {
    Symbol index{.at_most = algebra_.Sub(limit, SmallSize(1)), .name = "trip"};
    // No loop runs for 2^62 trips, so the index can be counted on without wrapping.
    const int64_t most = algebra_.Bounds(limit).upper;
    if (limit.valid() && most < int64_t{1} << 62)
      index.bounds.upper = std::max<int64_t>(most - 1, 0);
    if (domain_.sizes().AsConstant(limit)) index.at_most = {};
    return evaluator_.fresh().Make(index);
  }

  SizeId TripCount(bool has_limit, SizeId limit, SizeId starts) {
    Symbol count{.name = "trip_count"};
    if (limit.valid()) count.bounds.upper = algebra_.Bounds(limit).upper;
    if (!domain_.sizes().AsConstant(limit)) count.at_most = limit;
    if (starts == SmallSize(1) && (!has_limit || !MayNotRun(limit))) count.bounds.lower = 1;
    return count.bounds.lower == count.bounds.upper ? algebra_.Constant(count.bounds.lower)
                                                    : evaluator_.fresh().Make(count);
  }

  bool MayNotRun(SizeId trips) const { return !trips.valid() || algebra_.Bounds(trips).lower < 1; }

  Iteration::Trip RunBody(Operands arguments, size_t carried_count) {
    const ValueId result = evaluator_.Call(body_, arguments, true);
    if (result == kPending || !HasResult(result)) return {result};
    const AbstractValue& tuple = domain_[result];
    if (tuple.kind != ValueKind::kTuple || tuple.children.size() < carried_count) {
      return {evaluator_.Report(
          {.kind = Problem::Kind::kError,
           .code = "bad-body",
           .message = fmt::format("the body of {} must return a tuple of at least {}, not {{}}",
                                  primitive_.name, carried_count),
           .values = {result}})};
    }
    const auto split = tuple.children.begin() + static_cast<ptrdiff_t>(carried_count);
    return {kNone, {tuple.children.begin(), split}, {split, tuple.children.end()}};
  }

  // The outputs when no trip ends: only a run that makes none has any.
  ValueId WithoutTrips(ValueId status, SizeId trips, Operands initial) {
    if (!MayNotRun(trips)) return status;
    evaluator_.MakeConditional(start_);
    ValueList outputs(initial.begin(), initial.end());
    outputs.resize(primitive_.outputs, kUnknown);
    return Pack(outputs);
  }

  ValueList CarriedAfter(Iteration& iteration, SizeId trips, Operands initial) {
    if (MayNotRun(trips)) evaluator_.MakeConditional(start_);
    if (trips == SmallSize(0)) return {initial.begin(), initial.end()};
    return iteration.After(trips);
  }

  // Makes `known` the common value of two sizes that must be equal. False if they cannot be.
  bool Agree(SizeId& known, SizeId other) {
    if (!evaluator_.Require(algebra_.Equal(known, other))) return false;
    if (!known.valid() || domain_.sizes().AsConstant(other)) known = other;
    return true;
  }

  ValueId BadAxis(int64_t axis, ValueId tensor) {
    return evaluator_.Fail(
        "bad-axis", fmt::format("{} cannot use axis {} of {{}}", primitive_.name, axis), {tensor});
  }

  // One slice along the axis, whose size must be `length`.
  ValueId Unstack(ValueId id, int64_t axis, SizeId& length) {
    return facts_.Slice(id, axis, TypeOfSlice(id, axis, length));
  }

  ValueId Stack(ValueId item, SizeId count, int64_t axis, bool declares_axes = false) {
    return facts_.Stack(item, axis, TypeOfStack(item, count, axis, declares_axes));
  }

  ValueId TypeOfSlice(ValueId id, int64_t axis, SizeId& length) {
    if (id == kUnknown) return id;
    ValueDraft slice(domain_[id]);
    const auto rank = static_cast<int64_t>(slice.dims.size());
    if (slice.head.kind != ValueKind::kTensor) return BadAxis(axis, id);
    if (!slice.head.has_rank) return domain_.values.UnrankedTensor(slice.head.dtype);
    if (axis < -rank || axis >= rank) return BadAxis(axis, id);
    const auto* dim = slice.dims.begin() + (axis < 0 ? axis + rank : axis);
    if (!Agree(length, *dim)) {
      return evaluator_.Report({.code = "length-mismatch",
                                .message = "the scanned axes differ in size: {} and {}",
                                .sizes = {length, *dim}});
    }
    slice.dims.erase(dim);
    return domain_.values.Tensor(slice.head.dtype, slice.dims);
  }

  // After no trip at all, ONNX Runtime gives 0 for every size of the item that its own inference
  // did not find, and rank 1 if it found no rank. Only its usual answer has a formula. It believes
  // a body that declares axes for a scalar.
  ValueId TypeOfStack(ValueId item, SizeId count, int64_t axis, bool declares_axes) {
    if (item == kUnknown) return domain_.values.UnrankedTensor(DType::kUnknown);
    const AbstractValue& value = domain_[item];
    const auto rank = static_cast<int64_t>(value.dims.size()) + 1;
    if (value.kind != ValueKind::kTensor) return BadAxis(axis, item);
    if (!value.has_rank) return domain_.values.UnrankedTensor(value.dtype);
    if (axis < -rank || axis >= rank) return BadAxis(axis, item);
    if (primitive_.id == op::kLoop && (rank > 1 || declares_axes) &&
        !evaluator_.Assume(algebra_.LessEqual(SmallSize(1), count))) {
      return domain_.values.UnrankedTensor(value.dtype);
    }
    SizeList dims(value.dims.begin(), value.dims.end());
    for (SizeId& dim : dims) {
      if (primitive_.id == op::kLoop && !domain_.sizes().AsConstant(dim)) {
        dim = algebra_.Mul(dim, algebra_.Min(count, SmallSize(1)));
      }
    }
    dims.insert(dims.begin() + (axis < 0 ? axis + rank : axis), count);
    return domain_.values.Tensor(value.dtype, dims);
  }

  // Covers every item, with no name for a size in which they differ.
  ValueId AnyItem(const AbstractValue& list) {
    if (list.kind == ValueKind::kOpenList) return list.children[0];
    const uint32_t first = evaluator_.fresh().next;
    ValueId item = list.children.empty() ? domain_.values.UnrankedTensor(list.dtype) : kBottom;
    for (size_t at = 0; at < list.children.size() && item != kFailed; ++at) {
      item = evaluator_.Join(item, list.children[at]);
    }
    return Substitute(domain_, item, [&](SizeId id) {
      const Symbol& symbol = *domain_.sizes().AsSymbol(id);
      return evaluator_.fresh().Owns(symbol) && symbol.index >= first ? SizeId{} : id;
    });
  }

  // A node may leave out trailing outputs.
  ValueId Pack(Operands outputs) {
    const auto count = static_cast<size_t>(primitive_.outputs);
    if (std::find(outputs.begin(), outputs.end(), kFailed) != outputs.end()) return kFailed;
    if (count > outputs.size()) {
      return evaluator_.Fail("bad-body", fmt::format("{} has {} outputs, but its body gives {}",
                                                     primitive_.name, count, outputs.size()));
    }
    return facts_.Controlled(count == 1 ? outputs[0] : domain_.values.Tuple(outputs.first(count)));
  }

  Evaluator& evaluator_;
  const Domain& domain_;
  const Algebra& algebra_;
  const ir::Primitive& primitive_;
  ValueId body_;
  LoopFacts facts_;
  Evaluator::Mark start_;  // Where the body's events begin.
};

template <ValueId (LoopEvaluator::*kEvaluate)(Operands)>
ValueId EvaluateLoop(Evaluator& evaluator, const ir::Primitive& primitive, ValueId body,
                     Operands operands) {
  return (LoopEvaluator(evaluator, primitive, body).*kEvaluate)(operands);
}

// A body is analysed at every version. The engine drops the results of one that is not listed.
constexpr HigherOrderRule kLoopRules[] = {
    {{op::kLoop, INT_MIN, INT_MAX}, EvaluateLoop<&LoopEvaluator::Loop>},
    {{op::kScan, INT_MIN, INT_MAX}, EvaluateLoop<&LoopEvaluator::Scan>},
    {{op::kSequenceMap, INT_MIN, INT_MAX}, EvaluateLoop<&LoopEvaluator::SequenceMap>},
};

}  // namespace

std::span<const HigherOrderRule> OnnxLoopRules() { return kLoopRules; }

}  // namespace anfer::analysis
