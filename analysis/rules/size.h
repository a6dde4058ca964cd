#pragma once

// Handles on formulas and conditions with which a rule reads as mathematics.

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "analysis/symbolic/size_id.h"

namespace anfer::analysis {

class Algebra;
class SizeTable;

// A number, a formula, or an unknown integer. Arithmetic is exact; on overflow it gives unknown.
class Size {
 public:
  Size() = default;
  Size(int64_t value) : number_(value), is_number_(true) {}
  Size(const Algebra& algebra, SizeId id) {
    if (id.valid()) *this = IsSmallSize(id) ? Size(NumberOfSmall(id)) : OfStored(algebra, id);
  }

  // Unknown, because its value is above every int64. No tensor can have such a size.
  static Size TooLarge() {
    Size size;
    size.is_too_large_ = true;
    return size;
  }

  bool is_too_large() const { return is_too_large_; }
  bool known() const { return is_number_ || algebra_ != nullptr; }
  std::optional<int64_t> number() const {
    return is_number_ ? std::optional(number_) : std::nullopt;
  }
  bool Is(int64_t value) const { return is_number_ && number_ == value; }
  // Whether both are known and are one formula.
  bool SameAs(Size other) const {
    return known() && is_number_ == other.is_number_ && number_ == other.number_ &&
           id_ == other.id_;
  }
  bool has_data() const;
  bool has_local() const;
  Interval bounds() const;

  // Null unless this is a formula.
  const Algebra* algebra() const { return algebra_; }
  SizeId Id(SizeTable& table) const { return is_number_ ? IdOfNumber(table) : id_; }

 private:
  static Size OfStored(const Algebra& algebra, SizeId id);
  SizeId IdOfNumber(SizeTable& table) const;

  const Algebra* algebra_ = nullptr;
  int64_t number_ = 0;
  SizeId id_;
  bool is_number_ = false;
  bool is_too_large_ = false;
};

using Shape = std::vector<Size>;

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
