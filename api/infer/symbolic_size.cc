#include "anfer/symbolic_size.h"

#include "analysis/symbolic/format.h"
#include "api/convert.h"
#include "api/infer/size_space.h"

namespace anfer {
namespace {

std::optional<bool> AnswerOf(analysis::Truth truth) {
  if (truth == analysis::Truth::kUnknown) return std::nullopt;
  return truth == analysis::Truth::kYes;
}

}  // namespace

namespace detail {

SymbolicSize SizeSpace::Wrap(analysis::SizeId id) const {
  if (const std::optional<int64_t> number = algebra.table().AsConstant(id)) return *number;
  SymbolicSize size;
  if (!id.valid() || algebra.table().HasLocal(id)) return size;
  size.space_ = shared_from_this();
  size.id_ = id.index;
  return size;
}

std::vector<SymbolicSize> SizeSpace::WrapAll(std::span<const analysis::SizeId> ids) const {
  std::vector<SymbolicSize> sizes;
  sizes.reserve(ids.size());
  for (const analysis::SizeId id : ids) sizes.push_back(Wrap(id));
  return sizes;
}

std::optional<std::vector<SymbolicSize>> SizeSpace::ShapeOf(
    const analysis::AbstractValue& value) const {
  if (value.kind != analysis::ValueKind::kTensor || !value.has_rank) return std::nullopt;
  return WrapAll(value.dims);
}

analysis::SizeId SizeSpace::Unwrap(const SymbolicSize& size) const {
  if (size.number_) return algebra.Constant(*size.number_);
  return size.space_ == nullptr ? analysis::SizeId{} : analysis::SizeId{size.id_};
}

std::shared_ptr<const SizeSpace> SizeSpace::Of(const SymbolicSize& a, const SymbolicSize& b) {
  if (a.space_ == nullptr && b.space_ == nullptr) {
    const auto table = std::make_shared<analysis::SizeTable>();
    return std::make_shared<const SizeSpace>(analysis::Algebra(*table), table);
  }
  if (a.space_ == nullptr || b.space_ == nullptr) return a.space_ == nullptr ? b.space_ : a.space_;
  if (&a.space_->algebra.table() != &b.space_->algebra.table()) {
    Fail("bad-formula", "these sizes belong to different analyses, and cannot be combined");
  }
  // Results of one engine share a table, and one's facts must not be used for the other's sizes.
  if (a.space_->algebra.fact_set() == b.space_->algebra.fact_set()) return a.space_;
  return std::make_shared<const SizeSpace>(analysis::Algebra(a.space_->algebra.table()),
                                           a.space_->owner);
}

}  // namespace detail

using detail::SizeSpace;

SymbolicSize::Kind SymbolicSize::kind() const {
  using Stored = analysis::SizeNode::Kind;
  if (space_ == nullptr) return number_ ? Kind::kNumber : Kind::kUnknown;
  const analysis::SizeNode& node = space_->algebra.table()[analysis::SizeId{id_}];
  switch (node.kind) {
    case Stored::kSum:
      return node.terms.size() == 1 && node.constant == 0 ? Kind::kProduct : Kind::kSum;
    case Stored::kProduct:
      return Kind::kProduct;
    case Stored::kSymbol:
      return Kind::kName;
    case Stored::kFloorDiv:
      return Kind::kFloorDiv;
    case Stored::kMod:
      return Kind::kMod;
    case Stored::kMin:
      return Kind::kMin;
    default:
      return Kind::kBroadcast;
  }
}

std::vector<SymbolicSize> SymbolicSize::operands() const {
  if (space_ == nullptr) return {};
  const analysis::SizeNode& node = space_->algebra.table()[analysis::SizeId{id_}];
  if (node.kind != analysis::SizeNode::Kind::kSum) return space_->WrapAll(node.operands);
  std::vector<SymbolicSize> parts;
  if (kind() == Kind::kProduct) {
    const SymbolicSize monomial = space_->Wrap(node.terms[0].monomial);
    parts = monomial.kind() == Kind::kProduct ? monomial.operands() : std::vector{monomial};
    parts.insert(parts.begin(), node.terms[0].coefficient);
    return parts;
  }
  for (const analysis::Term term : node.terms) {
    parts.push_back(space_->Wrap(term.monomial) * term.coefficient);
  }
  if (node.constant != 0) parts.emplace_back(node.constant);
  return parts;
}

Size SymbolicSize::ToSize() const {
  if (space_ == nullptr) return number_ ? Size(*number_) : Size();
  const analysis::SizeTable& table = space_->algebra.table();
  const analysis::Symbol* symbol = table.AsSymbol(analysis::SizeId{id_});
  return symbol != nullptr ? Size::Named(std::string(symbol->name))
                           : Size(FormatSize(table, analysis::SizeId{id_}));
}

std::optional<int64_t> SymbolicSize::lowest() const {
  if (space_ == nullptr) return number_;
  const int64_t bound = space_->algebra.Bounds(analysis::SizeId{id_}).lower;
  return bound == analysis::Interval::kNoLower ? std::nullopt : std::optional(bound);
}

std::optional<int64_t> SymbolicSize::highest() const {
  if (space_ == nullptr) return number_;
  const int64_t bound = space_->algebra.Bounds(analysis::SizeId{id_}).upper;
  return bound == analysis::Interval::kNoUpper ? std::nullopt : std::optional(bound);
}

std::optional<bool> SymbolicSize::IsEqual(const SymbolicSize& other) const {
  const auto space = SizeSpace::Of(*this, other);
  return AnswerOf(space->algebra.IsEqual(space->Unwrap(*this), space->Unwrap(other)));
}

std::optional<bool> SymbolicSize::IsAtMost(const SymbolicSize& other) const {
  const auto space = SizeSpace::Of(*this, other);
  return AnswerOf(space->algebra.IsLessEqual(space->Unwrap(*this), space->Unwrap(other)));
}

std::optional<int64_t> SymbolicSize::Evaluate(const Sizes::Values& values) const {
  if (space_ == nullptr) return number_;
  analysis::SizeTable& table = space_->algebra.table();
  return analysis::Algebra(table).Evaluate(analysis::SizeId{id_}, [&](analysis::SizeId symbol) {
    const auto found = values.find(table.AsSymbol(symbol)->name);
    return found == values.end() ? std::nullopt : std::optional(found->second);
  });
}

SymbolicSize SymbolicSize::Combine(char operation, const SymbolicSize& other) const {
  const auto space = SizeSpace::Of(*this, other);
  const analysis::Algebra& algebra = space->algebra;
  const analysis::SizeId a = space->Unwrap(*this);
  const analysis::SizeId b = space->Unwrap(other);
  switch (operation) {
    case '+':
      return space->Wrap(algebra.Add(a, b));
    case '-':
      return space->Wrap(algebra.Sub(a, b));
    case '*':
      return space->Wrap(algebra.Mul(a, b));
    case '/':
      return space->Wrap(algebra.FloorDiv(a, b));
    case '%':
      return space->Wrap(algebra.Mod(a, b));
    case '<':
      return space->Wrap(algebra.Min(a, b));
    default:
      return space->Wrap(algebra.Max(a, b));
  }
}

bool operator==(const SymbolicSize& a, const SymbolicSize& b) {
  if (a.space_ == nullptr || b.space_ == nullptr)
    return a.space_ == b.space_ && a.number_ == b.number_;
  return a.id_ == b.id_ && &a.space_->algebra.table() == &b.space_->algebra.table();
}

}  // namespace anfer
