#include "batching/row_domain.h"

#include <tuple>

#include "batching/row_transfer.h"

namespace anfer::batching {
namespace {

// Stands for the operator where paths meet. It sorts after every name, so any cause outranks it.
constexpr const char* kNoOperator = "~";

RowFact JoinOfKinds(const RowFact& a, const RowFact& b) {
  if (a.kind > b.kind) return JoinOfKinds(b, a);
  if (b.kind == RowKind::kMixed) {
    return a.kind == RowKind::kMixed && std::tie(a.op, a.reason) < std::tie(b.op, b.reason) ? a : b;
  }
  if (b.kind == RowKind::kSized && !a.is_apart()) return b;
  if (a.kind != b.kind || a.position != b.position || a.stride != b.stride || a.column != b.column)
    return {.op = kNoOperator, .reason = "has the batch in different places on different paths"};
  RowFact joined = a;
  joined.is_repeated = a.is_repeated && b.is_repeated;
  if (a.below != b.below) joined.below = {};
  return joined;
}

}  // namespace

size_t RowDomain::Hash(const RowFact& fact) {
  size_t hash = static_cast<size_t>(fact.kind);
  for (const size_t part : {fact.position.axis, fact.position.outer.Hash(), fact.stride.Hash(),
                            fact.below.Hash(), std::hash<std::string>()(fact.reason)}) {
    hash = hash * 1'000'003 + part;
  }
  return hash;
}

RowFact RowDomain::Join(const RowFact& a, const RowFact& b) {
  RowFact joined = JoinOfKinds(a, b);
  joined.is_filled = a.is_filled && b.is_filled;
  return joined;
}

// A selector with rows is a list's, whose length they all share. As a condition it would fit no
// batch but 1, which the verdict checks.
RowFact RowDomain::Select(const RowFact& selector, const RowFact& chosen) {
  if (selector.kind == RowKind::kShared || selector.kind == RowKind::kRows) return chosen;
  RowFact cause = {.op = kNoOperator, .reason = "lets the whole batch choose what runs"};
  if (selector.kind == RowKind::kMixed) cause = {.op = selector.op, .reason = selector.reason};
  return Join(cause, chosen);
}

RowFact RowDomain::OfConstant(const ConstantView& constant) {
  Shape elements;
  for (const Size& element : constant.value().elements)
    elements.emplace_back(element.number().value_or(-1));
  return {.kind = RowKind::kShared, .below = BoundOf(elements)};
}

RowFact RowDomain::OfInput(const Value& input) const {
  const auto found = inputs.find(input.name);
  return found != inputs.end() ? found->second : Top();
}

void RowDomain::Transfer(Application<RowDomain>& call) const {
  for (size_t output = 0; output < static_cast<size_t>(call.op().outputs); ++output)
    call.Return(output, RowTransfer(*this, call, output).Find());
}

}  // namespace anfer::batching
