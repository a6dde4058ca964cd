#include "analysis/rules/size.h"

#include <algorithm>

#include "analysis/symbolic/algebra.h"
#include "analysis/symbolic/interval.h"
#include "analysis/symbolic/samples.h"

namespace anfer::analysis {
namespace {

template <typename Handle>
const Algebra* AlgebraOf(Handle a, Handle b) {
  return a.algebra() != nullptr ? a.algebra() : b.algebra();
}

template <typename Fold>
Size Apply(SizeId (Algebra::*operation)(SizeId, SizeId) const, Size a, Size b, const Fold& fold) {
  if (!a.known() || !b.known()) return {};
  if (const Algebra* algebra = AlgebraOf(a, b)) {
    return {*algebra, (algebra->*operation)(a.Id(algebra->table()), b.Id(algebra->table()))};
  }
  const Wide result = fold(Wide{*a.number()}, Wide{*b.number()});
  if (FitsInt64(result)) return static_cast<int64_t>(result);
  return result > 0 ? Size::TooLarge() : Size();
}

// Whether one operand is too large, and the other is at least `neutral` and so keeps it that way.
bool StaysTooLarge(Size a, Size b, int64_t neutral) {
  if (!a.is_too_large() && !b.is_too_large()) return false;
  const Size other = a.is_too_large() ? b : a;
  return other.is_too_large() || other.bounds().lower >= neutral;
}

// No integer in a program passes these, so comparing with them changes nothing.
bool IsLargest(Size a) { return a.Is(INT64_MAX); }
bool IsSmallest(Size a) { return a.Is(INT64_MIN); }

}  // namespace

Size Size::OfStored(const Algebra& algebra, SizeId id) {
  if (const std::optional<int64_t> constant = algebra.table().AsConstant(id)) return *constant;
  Size formula;
  formula.kind_ = reinterpret_cast<uintptr_t>(&algebra);
  formula.payload_ = id.index;
  return formula;
}

bool Size::has_data() const {
  return algebra() != nullptr && algebra()->table().HasData(Id(algebra()->table()));
}

bool Size::has_local() const {
  return algebra() != nullptr && algebra()->table().HasLocal(Id(algebra()->table()));
}

Interval Size::bounds() const {
  if (kind_ == kNumber) return Exactly(payload_);
  return algebra() != nullptr ? algebra()->Bounds(Id(algebra()->table())) : Interval{};
}

SizeId Size::IdOfLargeNumber(SizeTable& table) const { return table.Constant(payload_); }

Size operator+(Size a, Size b) {
  if (StaysTooLarge(a, b, 0)) return Size::TooLarge();
  return Apply(&Algebra::Add, a, b, [](Wide x, Wide y) { return x + y; });
}

Size operator-(Size a, Size b) {
  return Apply(&Algebra::Sub, a, b, [](Wide x, Wide y) { return x - y; });
}

Size operator-(Size a) { return 0 - a; }

Size operator*(Size a, Size b) {
  if (a.Is(0) || b.Is(0)) return 0;
  if (a.Is(1) || b.Is(1)) return a.Is(1) ? b : a;
  if (StaysTooLarge(a, b, 1)) return Size::TooLarge();
  return Apply(&Algebra::Mul, a, b, [](Wide x, Wide y) { return x * y; });
}

Size operator/(Size a, Size b) {
  return b.Is(0) ? Size() : Apply(&Algebra::FloorDiv, a, b, FloorQuotient<Wide>);
}

Size operator%(Size a, Size b) {
  return b.Is(0) ? Size() : Apply(&Algebra::Mod, a, b, FloorRemainder<Wide>);
}

Size CeilDiv(Size a, Size b) { return -(-a / b); }

Size TruncDiv(Size a, Size b) {
  if (b.Is(0)) return {};
  if (a.number() && b.number()) return Apply(nullptr, a, b, [](Wide x, Wide y) { return x / y; });
  if (!SurelyAtMost(0, b)) return SurelyAtMost(b, 0) ? -TruncDiv(a, -b) : Size();
  if (SurelyAtMost(0, a)) return a / b;
  if (SurelyAtMost(a, 0)) return -(-a / b);
  if ((a % b).Is(0)) return a / b;
  return Max(a, 0) / b - Max(-a, 0) / b;
}

Size Min(Size a, Size b) {
  if (IsLargest(a) || IsLargest(b)) return IsLargest(a) ? b : a;
  return Apply(&Algebra::Min, a, b, [](Wide x, Wide y) { return std::min(x, y); });
}

Size Max(Size a, Size b) {
  if (IsSmallest(a) || IsSmallest(b)) return IsSmallest(a) ? b : a;
  return Apply(&Algebra::Max, a, b, [](Wide x, Wide y) { return std::max(x, y); });
}

Size Product(std::span<const Size> sizes) {
  // Shapes that differ only in numbers then ask the algebra the same questions.
  Size number = 1;
  Size formula = 1;
  for (const Size size : sizes) {
    Size& part = size.number() ? number : formula;
    part = part * size;
  }
  return formula * number;
}

Condition::Condition(bool truth) : id_(truth ? kAlways : kNever) {}
bool Condition::holds() const { return id_ == kAlways; }
bool Condition::fails() const { return id_ == kNever; }

Condition operator==(Size a, Size b) {
  if (!a.known() || !b.known()) return {};
  const Algebra* algebra = AlgebraOf(a, b);
  if (algebra == nullptr) return a.SameAs(b);
  return {*algebra, algebra->Equal(a.Id(algebra->table()), b.Id(algebra->table()))};
}

Condition operator<=(Size a, Size b) {
  if (!a.known() || !b.known()) return {};
  const Algebra* algebra = AlgebraOf(a, b);
  if (algebra == nullptr) return a.number() <= b.number();
  return {*algebra, algebra->LessEqual(a.Id(algebra->table()), b.Id(algebra->table()))};
}

Condition operator!=(Size a, Size b) { return !(a == b); }
Condition operator<(Size a, Size b) { return !(b <= a); }
Condition operator>=(Size a, Size b) { return b <= a; }
Condition operator>(Size a, Size b) { return !(a <= b); }

Condition operator!(Condition a) {
  if (a.holds() || a.fails()) return a.fails();
  return a.id().valid() ? Condition(*a.algebra(), a.algebra()->Not(a.id())) : a;
}

Condition operator&&(Condition a, Condition b) {
  if (a.holds() || b.fails()) return b;
  if (b.holds() || a.fails()) return a;
  const Algebra* algebra = AlgebraOf(a, b);
  return algebra != nullptr ? Condition(*algebra, algebra->And(a.id(), b.id())) : Condition();
}

Condition operator||(Condition a, Condition b) {
  if (a.fails() || b.holds()) return b;
  if (b.fails() || a.holds()) return a;
  const Algebra* algebra = AlgebraOf(a, b);
  return algebra != nullptr ? Condition(*algebra, algebra->Or(a.id(), b.id())) : Condition();
}

bool SurelyAtMost(Size a, Size b) {
  const Algebra* algebra = AlgebraOf(a, b);
  if (algebra == nullptr) return (a <= b).holds();
  return algebra->IsLessEqual(a.Id(algebra->table()), b.Id(algebra->table())) == Truth::kYes;
}

bool SurelyDiffer(Size a, Size b) {
  const Algebra* algebra = AlgebraOf(a, b);
  if (algebra == nullptr) return (a == b).fails();
  return algebra->IsEqual(a.Id(algebra->table()), b.Id(algebra->table())) == Truth::kNo;
}

bool Exclusive(Condition a, Condition b) {
  if ((a && b).fails()) return true;
  const Algebra* algebra = AlgebraOf(a, b);
  return algebra != nullptr && !HasWitness(*algebra, {{a.id(), b.id()}}) &&
         algebra->With({{a.id(), b.id()}}).IsContradictory();
}

Condition IsEmpty(std::span<const Size> shape) {
  Condition empty = false;
  for (const Size dim : shape) empty = empty || dim <= 0;
  return empty;
}

Size Indicator(Condition condition) {
  if (condition.holds() || condition.fails()) return condition.holds() ? 1 : 0;
  const Algebra* algebra = condition.algebra();
  return algebra != nullptr ? Size(*algebra, algebra->Indicator(condition.id())) : Size();
}

Size Select(Condition condition, Size then, Size otherwise) {
  if (condition.holds() || then.SameAs(otherwise)) return then;
  if (condition.fails()) return otherwise;
  const Algebra* algebra = condition.algebra();
  if (algebra == nullptr) return {};
  SizeTable& table = algebra->table();
  return {*algebra, algebra->Select(condition.id(), then.Id(table), otherwise.Id(table))};
}

}  // namespace anfer::analysis
