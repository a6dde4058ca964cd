#pragma once

// Handles on formulas and conditions with which a rule reads as mathematics.

#include <absl/container/inlined_vector.h>

#include <cstdint>
#include <optional>
#include <span>

#include "analysis/symbolic/size_id.h"

namespace anfer::analysis {

class Algebra;
class SizeTable;

// A number, a formula, or an unknown integer. Arithmetic is exact; on overflow it gives unknown.
class Size {
 public:
  Size() = default;
  Size(int64_t value) : kind_(kNumber), payload_(value) {}
  Size(const Algebra& algebra, SizeId id) {
    if (id.valid()) *this = IsSmallSize(id) ? Size(NumberOfSmall(id)) : OfStored(algebra, id);
  }

  // Unknown, because its value is above every int64. No tensor can have such a size.
  static Size TooLarge() {
    Size size;
    size.kind_ = kTooLarge;
    return size;
  }

  bool is_too_large() const { return kind_ == kTooLarge; }
  bool known() const { return kind_ >= kNumber; }
  std::optional<int64_t> number() const {
    return kind_ == kNumber ? std::optional(payload_) : std::nullopt;
  }
  bool Is(int64_t value) const { return kind_ == kNumber && payload_ == value; }
  // Whether both are known and are one formula.
  bool SameAs(Size other) const {
    return payload_ == other.payload_ &&
           (kind_ == kNumber ? other.kind_ == kNumber : kind_ > kNumber && other.kind_ > kNumber);
  }
  bool has_data() const;
  bool has_local() const;
  Interval bounds() const;

  // Null unless this is a formula.
  const Algebra* algebra() const {
    return kind_ > kNumber ? reinterpret_cast<const Algebra*>(kind_) : nullptr;
  }
  SizeId Id(SizeTable& table) const {
    if (kind_ != kNumber)
      return kind_ > kNumber ? SizeId{static_cast<uint32_t>(payload_)} : SizeId{};
    return FitsSmallSize(payload_) ? SmallSize(payload_) : IdOfLargeNumber(table);
  }

 private:
  static constexpr uintptr_t kNotKnown = 0, kTooLarge = 1, kNumber = 2;

  static Size OfStored(const Algebra& algebra, SizeId id);
  SizeId IdOfLargeNumber(SizeTable& table) const;

  // With only two words, a size is passed in registers.
  uintptr_t kind_ = kNotKnown;  // For a formula, the address of its algebra.
  int64_t payload_ = 0;         // The number, or the formula's id.
};

// A rule runs in about the time of ten allocations, so its lists hold the usual ranks in place.
using Shape = absl::InlinedVector<Size, 6>;
using Integers = absl::InlinedVector<int64_t, 6>;
using AxisList = absl::InlinedVector<int, 6>;

Size operator+(Size a, Size b);
Size operator-(Size a, Size b);
Size operator-(Size a);
Size operator*(Size a, Size b);
// As Python's // and %.
Size operator/(Size a, Size b);
Size operator%(Size a, Size b);
Size CeilDiv(Size a, Size b);
// Towards zero, as in C.
Size TruncDiv(Size a, Size b);
Size Min(Size a, Size b);
Size Max(Size a, Size b);
Size Product(std::span<const Size> sizes);

class Condition {
 public:
  // About which nothing is known.
  Condition() = default;
  Condition(bool truth);
  Condition(const Algebra& algebra, ConditionId id) : algebra_(&algebra), id_(id) {}

  // Whether it is proved, or refuted.
  bool holds() const;
  bool fails() const;
  const Algebra* algebra() const { return algebra_; }
  ConditionId id() const { return id_; }

 private:
  const Algebra* algebra_ = nullptr;
  ConditionId id_;
};

Condition operator==(Size a, Size b);
Condition operator!=(Size a, Size b);
Condition operator<=(Size a, Size b);
Condition operator<(Size a, Size b);
Condition operator>=(Size a, Size b);
Condition operator>(Size a, Size b);
Condition operator!(Condition a);
Condition operator&&(Condition a, Condition b);
Condition operator||(Condition a, Condition b);

// Proofs that cost less than building the condition.
bool SurelyAtMost(Size a, Size b);
bool SurelyDiffer(Size a, Size b);
// Whether the two never hold together.
bool Exclusive(Condition a, Condition b);
Condition IsEmpty(std::span<const Size> shape);

Size Indicator(Condition condition);
Size Select(Condition condition, Size then, Size otherwise);

}  // namespace anfer::analysis
