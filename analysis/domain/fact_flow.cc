#include "analysis/domain/fact_flow.h"

#include <algorithm>
#include <optional>

#include "analysis/domain/fact_table.h"
#include "analysis/domain/join.h"

namespace anfer::analysis {
namespace {

// The children that are run-time parts of the value. Others only help to describe it.
std::span<const ValueId> RunTimeParts(const AbstractValue& value) {
  if (value.kind == ValueKind::kTensor) return {};
  return value.kind == ValueKind::kOpenList ? value.children.first(1) : value.children;
}

// The join of any number of facts.
class FactsJoin {
 public:
  explicit FactsJoin(FactTable& table) : table_(table) {}
  void Add(FactsId facts) { joined_ = joined_ ? table_.Join(*joined_, facts) : facts; }
  bool empty() const { return !joined_; }
  // With nothing to describe, any fact is true.
  FactsId Get() const { return joined_.value_or(table_.fixed()); }

 private:
  FactTable& table_;
  std::optional<FactsId> joined_;
};

// What in `source` may be at run time what the part `at` of `type` is. False if that is not known.
bool AddCounterparts(const ValueTable& values, const AbstractValue& type, size_t at, ValueId source,
                     ValueList& found) {
  const AbstractValue& other = values[source];
  const std::span<const ValueId> parts = RunTimeParts(other);
  if (type.kind == ValueKind::kOptional && other.kind != type.kind) {
    found.push_back(source);
  } else if (type.kind == ValueKind::kFunction && other.kind == type.kind) {
    const AbstractValue& sought = values[type.children[at]];
    std::copy_if(parts.begin(), parts.end(), std::back_inserter(found), [&](ValueId each) {
      return !CallableBefore(sought, values[each]) && !CallableBefore(values[each], sought);
    });
    return !found.empty();
  } else if (other.kind == type.kind && parts.size() == RunTimeParts(type).size()) {
    found.push_back(parts[at]);
  } else if (IsList(type) && IsList(other)) {
    found.insert(found.end(), parts.begin(), parts.end());
  } else {
    return false;
  }
  return true;
}

}  // namespace

ValueList WithoutFacts(const ValueTable& values, std::span<const ValueId> operands) {
  ValueList types;
  for (const ValueId operand : operands) types.push_back(values.WithoutFacts(operand));
  return types;
}

ValueId WithOwnFacts(ValueTable& values, ValueId value, FactsId facts) {
  AbstractValue changed = values[value];
  if (!CarriesFacts(changed.kind) || changed.facts == facts) return value;
  changed.facts = facts;
  return values.Intern(changed);
}

ValueId WithFacts(ValueTable& values, ValueId id, FactsId facts) {
  const AbstractValue& value = values[id];
  if (value.kind == ValueKind::kFunction || value.kind == ValueKind::kReference ||
      RunTimeParts(value).empty()) {
    return WithOwnFacts(values, id, facts);
  }
  ValueDraft draft(value);
  if (CarriesFacts(value.kind)) draft.head.facts = facts;
  for (ValueId& part : std::span(draft.children).first(RunTimeParts(value).size())) {
    part = WithFacts(values, part, facts);
  }
  return draft.InternIn(values);
}

FactsId CommonFacts(const ValueTable& values, ValueId id) {
  if (id == kUnknown) return {};
  const AbstractValue& value = values[id];
  FactsJoin parts(*values.facts());
  for (const ValueId part : RunTimeParts(value)) {
    if (part != kNone && HasResult(part)) parts.Add(CommonFacts(values, part));
  }
  if (!CarriesFacts(value.kind)) return parts.Get();
  return parts.empty() ? value.facts : values.facts()->Select(value.facts, parts.Get());
}

ValueId MapFacts(ValueTable& values, ValueId id, absl::FunctionRef<FactsId(FactsId)> change) {
  if (values.WithoutFacts(id) == id) return id;
  ValueDraft draft(values[id]);
  if (CarriesFacts(draft.head.kind)) draft.head.facts = change(draft.head.facts);
  for (ValueId& child : draft.children) child = MapFacts(values, child, change);
  return draft.InternIn(values);
}

ValueId Selected(ValueTable& values, FactsId selector, ValueId id) {
  const AbstractValue& value = values[id];
  if (CarriesFacts(value.kind)) {
    return WithOwnFacts(values, id, values.facts()->Select(selector, value.facts));
  }
  if (value.kind != ValueKind::kTuple && value.kind != ValueKind::kKeyword) return id;
  ValueDraft draft(value);
  for (ValueId& child : draft.children) child = Selected(values, selector, child);
  return draft.InternIn(values);
}

ValueList TakenItems(ValueTable& values, ValueId id) {
  const AbstractValue& sequence = values[id];
  if (!IsList(sequence) && sequence.kind != ValueKind::kTuple) return {kUnknown};
  ValueList items;
  for (const ValueId item : RunTimeParts(sequence)) {
    items.push_back(IsList(sequence) ? Selected(values, sequence.facts, item) : item);
  }
  return items;
}

ValueId Inherited(ValueTable& values, ValueId id, std::span<const ValueId> given) {
  const AbstractValue& type = values[id];
  if (type.kind == ValueKind::kReference) return id;
  FactsJoin own(*values.facts());
  ValueList sources;
  for (ValueId source : given) {
    if (values[source].kind == ValueKind::kOptional && type.kind != ValueKind::kOptional) {
      source = Selected(values, values[source].facts, values[source].children[0]);
    }
    if (source == kUnknown) return id;
    if (source == kNone || !HasResult(source)) continue;
    const AbstractValue& other = values[source];
    if (other.kind == type.kind || (IsList(type) && IsList(other))) {
      own.Add(other.facts);
    } else if (type.kind != ValueKind::kOptional) {
      return id;
    }
    sources.push_back(source);
  }
  ValueDraft draft(type);
  if (CarriesFacts(type.kind)) draft.head.facts = own.Get();
  for (size_t at = 0; at < RunTimeParts(type).size(); ++at) {
    ValueList parts;
    const bool is_traced = std::all_of(sources.begin(), sources.end(), [&](ValueId source) {
      return AddCounterparts(values, type, at, source, parts);
    });
    if (is_traced) draft.children[at] = Inherited(values, type.children[at], parts);
  }
  return draft.InternIn(values);
}

}  // namespace anfer::analysis
