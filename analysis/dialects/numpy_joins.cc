#include "analysis/dialects/numpy_joins.h"

#include <algorithm>

#include "analysis/dialects/numpy_tags.h"
#include "analysis/domain/value_draft.h"

namespace anfer::analysis {
namespace {

uint32_t LikelyRankTag(const AbstractValue& a, const AbstractValue& b) {
  const auto rank_of = [](const AbstractValue& value) {
    const auto likely = static_cast<int64_t>(value.tag >> kLikelyRankShift);
    return value.has_rank ? std::ssize(value.dims) : likely > 0 ? likely : -1;
  };
  const int64_t lower = std::min(rank_of(a), rank_of(b));
  const int64_t higher = std::max(rank_of(a), rank_of(b));
  const bool is_known = a.has_rank && b.has_rank && lower == higher;
  return !is_known && (lower == 0 || (lower == higher && lower > 0)) ? higher << kLikelyRankShift
                                                                     : 0;
}

uint32_t MarkTagOf(const AbstractValue& string) {
  if (string.tag != 1) return string.tag;
  if (string.text.starts_with(kLayoutMark)) return kSomeLayoutTag;
  return string.text.starts_with(kObjectMark) ? kSomeObjectTag : 0;
}

class LooseJoins final : public JoinPolicy {
 public:
  bool JoinsNone() const override { return true; }

  bool AreOfOneType(const AbstractValue& left, const AbstractValue& right) const override {
    return left.dtype == right.dtype && left.is_scalar == right.is_scalar && left.tag == right.tag;
  }

  // Only a scalar changes its type, to one that it would take in a sum with the other.
  std::optional<std::pair<ValueId, ValueId>> Promote(ValueTable& values, const AbstractValue& left,
                                                     const AbstractValue& right) const override {
    const ir::DType dtype = right.is_scalar ? ir::PromoteWeak(left.dtype, right.dtype)
                                            : ir::PromoteWeak(right.dtype, left.dtype);
    if ((left.dtype != dtype && !left.is_scalar) || (right.dtype != dtype && !right.is_scalar))
      return std::nullopt;
    const bool is_mixed = left.dtype != right.dtype || left.is_scalar != right.is_scalar;
    const auto convert = [&](const AbstractValue& value) {
      ValueDraft draft(value);
      if (is_mixed) draft.ForgetContents();
      draft.head.dtype = dtype;
      draft.head.is_scalar = left.is_scalar && right.is_scalar;
      draft.head.tag = ((left.tag | right.tag) & (kStrongTag | kMixedTag | kBoxedTag)) |
                       (is_mixed ? kMixedTag : 0) | LikelyRankTag(left, right);
      if (!draft.head.is_scalar) draft.head.tag &= ~kStrongTag;
      return draft.InternIn(values);
    };
    return std::pair{convert(left), convert(right)};
  }

  uint32_t TagOfStrings(const AbstractValue& left, const AbstractValue& right) const override {
    return std::max(MarkTagOf(left), MarkTagOf(right));
  }

  // A promoted integer is computed with as a float, so new types get their own contexts first.
  size_t SpareContexts() const override { return 32; }
};

}  // namespace

const JoinPolicy& NumpyJoinPolicy() {
  static constexpr LooseJoins kPolicy;
  return kPolicy;
}

}  // namespace anfer::analysis
