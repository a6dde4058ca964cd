#include <fmt/format.h>

#include <algorithm>

#include "analysis/domain/dispatch.h"
#include "analysis/domain/fact_flow.h"
#include "analysis/engine/evaluator.h"

namespace anfer::analysis {
namespace {

using ir::Builtin;
using Operands = std::span<const ValueId>;

// The one element of a condition or an index; invalid if it is not known.
struct Selector {
  bool is_well_typed = true;
  SizeId element;
};

Selector ReadSelector(Evaluator& evaluator, ValueId id, bool is_condition) {
  if (id == kUnknown) return {};
  const AbstractValue& value = evaluator.domain()[id];
  const bool has_right_dtype =
      value.dtype == ir::DType::kUnknown ||
      (is_condition ? value.dtype == ir::DType::kBool : ir::IsInteger(value.dtype));
  bool fits = value.kind == ValueKind::kTensor && has_right_dtype;
  for (const SizeId dim : value.dims) {
    fits = fits && evaluator.Require(evaluator.domain().algebra.Equal(dim, SmallSize(1)));
  }
  if (fits) return {true, value.elements.size() == 1 ? value.elements[0] : SizeId{}};
  evaluator.Fail("bad-selector",
                 is_condition ? "a condition must be one boolean, not {}"
                              : "an index must be one integer, not {}",
                 {id});
  return {false, {}};
}

ir::NodeId OperandNode(const Evaluator& evaluator, size_t at) {
  const ir::Module& module = evaluator.program().module();
  if (module.AppliedPrimitive(evaluator.node()) == nullptr) return {};
  return module[evaluator.node()].arguments()[at];
}

ValueId Switch(Evaluator& evaluator, Operands operands) {
  const Selector condition = ReadSelector(evaluator, operands[0], true);
  if (!condition.is_well_typed) return kFailed;
  switch (evaluator.domain().algebra.IsEqual(condition.element, SmallSize(0))) {
    case Truth::kNo:
      return operands[1];
    case Truth::kYes:
      return operands[2];
    default:
      return evaluator.SelectedBy(
          operands[0], evaluator.Join(operands[1], operands[2], OperandNode(evaluator, 1),
                                      OperandNode(evaluator, 2)));
  }
}

// The join of the items that the index may select. Negative indices count from the end.
ValueId Select(Evaluator& evaluator, ValueId sequence, ValueId index) {
  const Domain& domain = evaluator.domain();
  const Selector selector = ReadSelector(evaluator, index, false);
  if (!selector.is_well_typed) return kFailed;
  if (sequence == kUnknown) return kUnknown;
  const AbstractValue& items = domain[sequence];
  if (items.kind != ValueKind::kTuple) {
    return evaluator.Fail("not-a-tuple", "cannot index {}: it is not a tuple", {sequence});
  }
  const auto count = static_cast<int64_t>(items.children.size());
  const Interval bounds =
      selector.element.valid() ? domain.algebra.Bounds(selector.element) : Interval{};
  ValueId joined = kBottom;
  for (int64_t at = std::max(bounds.lower, -count); at <= bounds.upper && at < count; ++at) {
    joined = evaluator.Join(joined, items.children[at < 0 ? at + count : at]);
    if (joined == kFailed) return kFailed;
  }
  if (joined == kBottom) {
    return evaluator.Fail("index-range", "the index {} is outside {}", {index, sequence});
  }
  evaluator.Require(domain.algebra.LessEqual(SmallSize(-count), selector.element));
  evaluator.Require(domain.algebra.Less(selector.element, SmallSize(count)));
  return bounds.lower == bounds.upper ? joined : evaluator.SelectedBy(index, joined);
}

// Joins the sets of one member each, which keeps a set in order and free of twins. What
// chose the function `origin` chooses among them too.
ValueId FunctionOf(Evaluator& evaluator, Operands callables, ValueId origin) {
  ValueTable& values = evaluator.domain().values;
  ValueId set = values.Compound(ValueKind::kFunction, callables.first(callables.empty() ? 0 : 1));
  for (size_t at = 1; at < callables.size() && set != kFailed; ++at) {
    set = evaluator.Join(set, values.Compound(ValueKind::kFunction, callables.subspan(at, 1)));
  }
  return WithOwnFacts(values, set, values[origin].facts);
}

ValueId Partial(Evaluator& evaluator, Operands operands) {
  const Domain& domain = evaluator.domain();
  if (operands[0] == kUnknown) return kUnknown;
  if (domain[operands[0]].kind != ValueKind::kFunction) {
    return evaluator.Fail("not-a-function", "cannot bind arguments to {}: it is not a function",
                          {operands[0]});
  }
  ValueList members;
  for (const ValueId callable : domain[operands[0]].children) {
    ValueDraft bound(domain[callable]);
    bound.children.insert(bound.children.end(), operands.begin() + 1, operands.end());
    members.push_back(bound.InternIn(domain.values));
  }
  return FunctionOf(evaluator, members, operands[0]);
}

// dispatch(f, tag, code, tag, code, ...): f, with its graph replaced if that is one of the tags.
ValueId Dispatch(Evaluator& evaluator, Operands operands) {
  const Domain& domain = evaluator.domain();
  if (operands[0] == kUnknown) return kUnknown;
  const auto graph_of = [&](ValueId id) {
    const AbstractValue& set = domain[id];
    if (set.kind != ValueKind::kFunction || set.children.size() != 1) return ir::GraphId{};
    const AbstractValue& callable = domain[set.children[0]];
    const bool is_bare = callable.kind == ValueKind::kClosure && callable.children.empty();
    return is_bare ? ir::GraphId{callable.tag} : ir::GraphId{};
  };
  if (domain[operands[0]].kind != ValueKind::kFunction || operands.size() % 2 == 0 ||
      !std::all_of(operands.begin() + 1, operands.end(),
                   [&](ValueId id) { return graph_of(id).valid(); })) {
    return evaluator.Fail("wrong-arguments",
                          "dispatch takes a function, then pairs of graphs that capture nothing");
  }
  ValueList members;
  for (const ValueId callable : domain[operands[0]].children) {
    members.push_back(Dispatched(domain.values, callable, operands.subspan(1)));
  }
  return FunctionOf(evaluator, members, operands[0]);
}

ValueId Keyword(Evaluator& evaluator, Operands operands) {
  const AbstractValue& name = evaluator.domain()[operands[0]];
  if (name.kind != ValueKind::kString || name.tag != 1) {
    return evaluator.Fail("wrong-arguments", "a keyword must be a constant string, not {}",
                          {operands[0]});
  }
  return evaluator.domain().values.Intern(
      {.kind = ValueKind::kKeyword, .children = operands.subspan(1), .text = name.text});
}

bool IsStorable(const Domain& domain, ValueId id) {
  const AbstractValue& value = domain[id];
  if (value.kind != ValueKind::kTuple) return value.kind == ValueKind::kTensor || id == kUnknown;
  return std::all_of(value.children.begin(), value.children.end(),
                     [&](ValueId child) { return IsStorable(domain, child); });
}

// A cell keeps the types and shapes that it was made with; a run checks every assignment.
bool Fits(Evaluator& evaluator, ValueId cell, ValueId stored) {
  if (cell == kUnknown || stored == kUnknown) return true;
  const Domain& domain = evaluator.domain();
  const AbstractValue& a = domain[cell];
  const AbstractValue& b = domain[stored];
  if (a.kind != b.kind || a.children.size() != b.children.size()) return false;
  if (a.dtype != b.dtype && a.dtype != ir::DType::kUnknown && b.dtype != ir::DType::kUnknown) {
    return false;
  }
  const auto equal = [&](SizeId x, SizeId y) {
    return evaluator.Require(domain.algebra.Equal(x, y));
  };
  if (a.has_rank && b.has_rank &&
      !std::equal(a.dims.begin(), a.dims.end(), b.dims.begin(), b.dims.end(), equal)) {
    return false;
  }
  return std::equal(a.children.begin(), a.children.end(), b.children.begin(),
                    [&](ValueId x, ValueId y) { return Fits(evaluator, x, y); });
}

ValueId Access(Evaluator& evaluator, Builtin builtin, Operands operands) {
  const Domain& domain = evaluator.domain();
  if (builtin == Builtin::kRef) {
    if (!IsStorable(domain, operands[0])) {
      return evaluator.Fail("bad-reference",
                            "a reference holds numbers, tensors and tuples of them, not {}",
                            {operands[0]});
    }
    const ValueId content = Broaden(domain.values, operands[0]);
    return domain.values.Compound(ValueKind::kReference, {&content, 1});
  }
  if (operands[0] != kUnknown && domain[operands[0]].kind != ValueKind::kReference) {
    return evaluator.Fail("bad-reference", "{} is not a reference", {operands[0]});
  }
  const ValueId content = operands[0] == kUnknown ? kUnknown : domain[operands[0]].children[0];
  if (builtin == Builtin::kLoad) return content;
  if (Fits(evaluator, content, operands[1])) return kNone;
  return evaluator.Fail("bad-assignment", "cannot assign {} to {}", {operands[1], operands[0]});
}

ValueId Assert(Evaluator& evaluator, Operands operands) {
  const Selector condition = ReadSelector(evaluator, operands[0], true);
  if (!condition.is_well_typed) return kFailed;
  if (evaluator.Require(evaluator.domain().algebra.NotEqual(condition.element, SmallSize(0)))) {
    return kNone;
  }
  if (operands.size() == 1) return evaluator.Fail("assertion", "the assertion fails");
  return evaluator.Fail("assertion", "the assertion fails: {}", {operands[1]});
}

struct Arity {
  size_t least;
  size_t most;
};

Arity ArityOf(Builtin builtin) {
  switch (builtin) {
    case Builtin::kTuple:
    case Builtin::kPrint:
      return {0, SIZE_MAX};
    case Builtin::kRef:
    case Builtin::kLoad:
      return {1, 1};
    case Builtin::kFail:
    case Builtin::kAssert:
      return {1, 2};
    case Builtin::kGetItem:
    case Builtin::kKeyword:
    case Builtin::kSwitchLayer:
    case Builtin::kAssign:
    case Builtin::kOrder:
      return {2, 2};
    case Builtin::kSwitch:
      return {3, 3};
    default:
      return {1, SIZE_MAX};
  }
}

}  // namespace

ValueId EvaluateBuiltin(Evaluator& evaluator, Builtin builtin, Operands operands) {
  const Domain& domain = evaluator.domain();
  while (ir::EffectsOf(builtin) != ir::Effects::kNone && !operands.empty() &&
         domain[operands.back()].kind == ValueKind::kToken) {
    operands = operands.first(operands.size() - 1);
  }
  const Arity arity = ArityOf(builtin);
  if (operands.size() < arity.least || operands.size() > arity.most) {
    const bool is_short = operands.size() < arity.least;
    return evaluator.Fail("wrong-arguments", fmt::format("{} is given {} operands, but takes {} {}",
                                                         ir::NameOf(builtin), operands.size(),
                                                         is_short ? "at least" : "at most",
                                                         is_short ? arity.least : arity.most));
  }
  switch (builtin) {
    case Builtin::kTuple:
      return domain.values.Tuple(operands);
    case Builtin::kGetItem:
      return Select(evaluator, operands[0], operands[1]);
    case Builtin::kSwitchLayer:
      return Select(evaluator, operands[1], operands[0]);
    case Builtin::kKeyword:
      return Keyword(evaluator, operands);
    case Builtin::kPartial:
      return Partial(evaluator, operands);
    case Builtin::kSwitch:
      return Switch(evaluator, operands);
    case Builtin::kDispatch:
      return Dispatch(evaluator, operands);
    case Builtin::kRef:
    case Builtin::kLoad:
    case Builtin::kAssign:
      return Access(evaluator, builtin, operands);
    case Builtin::kAssert:
      return Assert(evaluator, operands);
    case Builtin::kFail:
      return evaluator.Fail("failure", "the program fails: {}", {operands[0]});
    case Builtin::kPrint:
    case Builtin::kOrder:
      return kNone;
    default:  // depend and update_state
      return operands[0];
  }
}

}  // namespace anfer::analysis
