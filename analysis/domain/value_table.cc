#include "analysis/domain/value_table.h"

#include <absl/container/inlined_vector.h>

#include <algorithm>
#include <bit>
#include <utility>

#include "analysis/support/hash.h"
#include "analysis/symbolic/size_table.h"
#include "platform/compiler.h"

namespace anfer::analysis {
namespace {

using ir::DType;

// Longer integer tensors are taken for weights, and not read.
constexpr int64_t kMaxScannedIntegers = 1 << 16;

template <typename T>
bool Same(std::span<const T> a, std::span<const T> b) {
  return std::equal(a.begin(), a.end(), b.begin(), b.end());
}

uint64_t HeaderOf(const AbstractValue& value) {
  return uint64_t{value.tag} << 32 | static_cast<uint64_t>(value.kind) << 16 |
         static_cast<uint64_t>(value.dtype) << 8 | (value.has_rank ? 1U : 0U) |
         (value.is_scalar ? 2U : 0U) | (value.is_sparse ? 4U : 0U);
}

bool Same(const AbstractValue& a, const AbstractValue& b) {
  return HeaderOf(a) == HeaderOf(b) && Same(a.dims, b.dims) && Same(a.elements, b.elements) &&
         Same(a.children, b.children) && a.range == b.range && a.count == b.count &&
         a.facts == b.facts && a.text == b.text &&
         std::equal(a.reals.begin(), a.reals.end(), b.reals.begin(), b.reals.end());
}

uint64_t HashOf(const AbstractValue& value) {
  uint64_t hash = Mix(value.dims.size(), HeaderOf(value));
  for (const SizeId dim : value.dims) hash = Mix(hash, dim.index);
  for (const SizeId element : value.elements) hash = Mix(hash, element.index);
  for (const ValueId child : value.children) hash = Mix(hash, child.index);
  for (const Real& real : value.reals) {
    hash = Mix(hash ^ real.numerator.index, std::bit_cast<uint64_t>(real.constant));
  }
  hash = Mix(hash, uint64_t{value.range.lowest.index} << 32 | value.range.highest.index);
  if (value.count.valid()) hash = Mix(hash, value.count.index);
  if (value.facts.valid()) hash = Mix(hash, value.facts.index);
  return value.text.empty() ? hash : MixBytes(hash, value.text);
}

size_t CountValid(std::span<const SizeId> sizes) {
  return std::count_if(sizes.begin(), sizes.end(), [](SizeId size) { return size.valid(); });
}

bool AllValid(std::span<const SizeId> sizes) { return CountValid(sizes) == sizes.size(); }

void DropWhatSaysNothing(AbstractValue& value) {
  if (!value.elements.empty()) {
    const size_t known = CountValid(value.elements);
    if (known == value.elements.size()) value.range = {};
    if (known == 0) value.elements = {};
  }
  if (!value.reals.empty() &&
      std::all_of(value.reals.begin(), value.reals.end(),
                  [](const Real& real) { return real.kind == Real::Kind::kUnknown; })) {
    value.reals = {};
  }
  if (!value.range.lowest.valid()) value.range.lowest_attained = false;
  if (!value.range.highest.valid()) value.range.highest_attained = false;
}

bool IsIndexType(DType dtype) { return dtype == DType::kInt64 || dtype == DType::kInt32; }

}  // namespace

ValueTable::ValueTable(SizeTable& sizes, std::shared_ptr<FactTable> facts)
    : sizes_(&sizes), facts_(std::move(facts)) {
  for (const ValueKind kind :
       {ValueKind::kBottom, ValueKind::kFailed, ValueKind::kUnknown, ValueKind::kNone}) {
    Intern({.kind = kind});
  }
}

ValueId ValueTable::Intern(AbstractValue value) {
  DropWhatSaysNothing(value);
  if (facts_ != nullptr) value.without_facts = InternWithoutFacts(value);
  const auto matches = [&](const AbstractValue& other) { return Same(value, other); };
  return {table_.Intern(HashOf(value), matches, [&](ir::Arena& arena) {
    AbstractValue stored = value;
    stored.dims = arena.Copy(value.dims);
    stored.elements = arena.Copy(value.elements);
    stored.reals = arena.Copy(value.reals);
    stored.children = arena.Copy(value.children);
    stored.text = arena.Copy(value.text);
    Derive(stored);
    return stored;
  })};
}

// The invalid id if there are no facts to leave out.
ValueId ValueTable::InternWithoutFacts(AbstractValue value) {
  absl::InlinedVector<ValueId, 6> children;
  for (const ValueId child : value.children) children.push_back(WithoutFacts(child));
  if (!value.facts.valid() && Same<ValueId>(children, value.children)) return {};
  value.facts = {};
  value.children = children;
  return Intern(value);
}

void ValueTable::Derive(AbstractValue& value) const {
  bool has_local_sizes = false;
  const auto note = [&](SizeId size) { has_local_sizes |= sizes_->HasLocal(size); };
  value.has_signed_dims = false;
  for (const SizeId dim : value.dims) {
    note(dim);
    value.has_signed_dims |= dim.valid() && sizes_->BoundsOf(dim).lower < 0;
  }
  for (const SizeId element : value.elements) note(element);
  for (const Real& real : value.reals) {
    note(real.numerator);
    note(real.denominator);
  }
  note(value.count);
  note(value.range.lowest);
  note(value.range.highest);
  value.has_local_sizes = has_local_sizes;
  value.has_unnamed =
      !AllValid(value.kind == ValueKind::kOpenList ? value.dims.first(1) : value.dims) ||
      ((value.elements.empty() || !AllValid(value.elements)) && NameableElements(value) > 0);
  const bool is_callable = value.kind == ValueKind::kClosure || value.kind == ValueKind::kPrimitive;
  value.has_functions = is_callable || value.kind == ValueKind::kFunction;
  value.depth = 0;

  const bool is_list = IsList(value);
  const bool has_fixed_parts = is_callable || value.kind == ValueKind::kTuple ||
                               value.kind == ValueKind::kKeyword ||
                               value.kind == ValueKind::kReference;
  value.skeleton = Mix(static_cast<uint64_t>(is_list ? ValueKind::kList : value.kind),
                       value.kind == ValueKind::kTensor ? static_cast<uint64_t>(value.dtype) : 0);
  if (is_callable || value.kind == ValueKind::kToken)
    value.skeleton = Mix(value.skeleton, value.tag);
  if (value.kind == ValueKind::kKeyword) value.skeleton = MixBytes(value.skeleton, value.text);

  uint64_t weight = 1;
  for (const ValueId id : value.children) {
    const AbstractValue& child = (*this)[id];
    value.has_local_sizes |= child.has_local_sizes;
    value.has_unnamed |= child.has_unnamed && !StandsForMany(value.kind);
    value.has_functions |= child.has_functions;
    value.depth = std::max<uint16_t>(value.depth, child.depth + 1);
    weight += child.weight;
    if (has_fixed_parts) value.skeleton = Mix(value.skeleton, child.skeleton);
  }
  value.weight = std::min<uint64_t>(weight, UINT32_MAX);
}

ValueId ValueTable::Tensor(DType dtype, std::span<const SizeId> dims) {
  return Intern({.kind = ValueKind::kTensor, .dtype = dtype, .has_rank = true, .dims = dims});
}

ValueId ValueTable::UnrankedTensor(DType dtype) {
  return Intern({.kind = ValueKind::kTensor, .dtype = dtype});
}

ValueId ValueTable::Scalar(DType dtype, SizeId value) {
  return Intern({.kind = ValueKind::kTensor,
                 .dtype = dtype,
                 .has_rank = true,
                 .is_scalar = true,
                 .elements = {&value, 1}});
}

ValueId ValueTable::FloatScalar(double value) {
  const Real real = Real::Of(value);
  return Intern({.kind = ValueKind::kTensor,
                 .dtype = DType::kFloat64,
                 .has_rank = true,
                 .is_scalar = true,
                 .reals = {&real, 1}});
}

ValueId ValueTable::String(std::string_view text) {
  return Intern({.kind = ValueKind::kString, .tag = 1, .text = text});
}

ValueId ValueTable::OpenList(ValueId item, SizeId length) {
  return Intern({.kind = ValueKind::kOpenList, .dims = {&length, 1}, .children = {&item, 1}});
}

ValueId ValueTable::Compound(ValueKind kind, std::span<const ValueId> children, uint32_t tag) {
  return Intern({.kind = kind, .tag = tag, .children = children});
}

ValueId ValueTable::FromLiteral(const ir::TensorLiteral& literal) {
  absl::InlinedVector<SizeId, 8> dims;
  absl::InlinedVector<SizeId, 8> elements;
  absl::InlinedVector<Real, kMaxTrackedReals> reals;
  ElementRange range;
  for (const int64_t dim : literal.dims) dims.push_back(sizes_->Constant(dim));
  const int64_t count = literal.deferred ? 0 : literal.ElementCount();
  if ((ir::IsInteger(literal.dtype) || literal.dtype == DType::kBool) &&
      count <= kMaxTrackedIntegers) {
    for (int64_t index = 0; index < count; ++index) {
      const int64_t element = literal.IntegerAt(index);
      const bool has_wrapped = literal.dtype == DType::kUInt64 && element < 0;
      elements.push_back(has_wrapped ? SizeId{} : sizes_->Constant(element));
    }
  } else if (IsIndexType(literal.dtype) && count <= kMaxScannedIntegers) {
    Interval seen = {INT64_MAX, INT64_MIN};
    for (int64_t index = 0; index < count; ++index) {
      const int64_t element = literal.IntegerAt(index);
      seen = {std::min(seen.lower, element), std::max(seen.upper, element)};
    }
    range = {sizes_->Constant(seen.lower), sizes_->Constant(seen.upper), true, true};
  } else if (count <= kMaxTrackedReals) {
    for (int64_t index = 0; index < count; ++index) {
      const std::optional<double> element = literal.FloatAt(index);
      reals.push_back(element ? Real::Of(*element) : Real{});
    }
  }
  return Intern({.kind = ValueKind::kTensor,
                 .dtype = literal.dtype,
                 .has_rank = true,
                 .dims = dims,
                 .elements = elements,
                 .reals = reals,
                 .range = range});
}

std::optional<int64_t> ValueTable::StaticCount(const AbstractValue& tensor) const {
  if (!tensor.has_rank) return std::nullopt;
  int64_t count = 1;
  for (const SizeId dim : tensor.dims) {
    const std::optional<int64_t> size = sizes_->AsConstant(dim);
    if (!size || platform::MultiplyOverflows(count, *size, &count)) return std::nullopt;
  }
  return count;
}

size_t ValueTable::NameableElements(const AbstractValue& value) const {
  if (value.kind != ValueKind::kTensor || value.is_sparse || !IsIndexType(value.dtype) ||
      value.dims.size() > 1) {
    return 0;
  }
  const int64_t count = StaticCount(value).value_or(0);
  return count > 0 && count <= kMaxNamedElements ? count : 0;
}

}  // namespace anfer::analysis
