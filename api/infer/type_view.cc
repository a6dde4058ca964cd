#include "api/type_view.h"

#include <algorithm>

#include "analysis/dialects/numpy_tags.h"
#include "analysis/symbolic/size_table.h"

namespace anfer {
namespace {

using analysis::AbstractValue;
using analysis::ValueKind;
using detail::TypeViewAccess;

static_assert(loose_tags::kStrong == analysis::kStrongTag &&
              loose_tags::kMixed == analysis::kMixedTag &&
              loose_tags::kBoxed == analysis::kBoxedTag &&
              loose_tags::kLikelyRankShift == analysis::kLikelyRankShift &&
              loose_tags::kLayoutMark == analysis::kLayoutMark &&
              loose_tags::kObjectMark == analysis::kObjectMark &&
              loose_tags::kSomeObject == analysis::kSomeObjectTag &&
              loose_tags::kSomeLayout == analysis::kSomeLayoutTag);

std::vector<Size> NumbersIn(const TypeView& view, std::span<const analysis::SizeId> sizes) {
  std::vector<Size> numbers(sizes.size());
  for (size_t at = 0; at < sizes.size(); ++at) {
    if (!sizes[at].valid()) continue;
    if (const auto number = TypeViewAccess::TableOf(view)->sizes().AsConstant(sizes[at]))
      numbers[at] = *number;
  }
  return numbers;
}

}  // namespace

TypeView::Kind TypeView::kind() const {
  const AbstractValue& value = TypeViewAccess::ValueOf(*this);
  switch (value.kind) {
    case ValueKind::kNone:
      return Kind::kNone;
    case ValueKind::kTensor:
      return value.is_scalar ? Kind::kScalar : Kind::kTensor;
    case ValueKind::kString:
      return Kind::kString;
    case ValueKind::kTuple:
      return Kind::kTuple;
    case ValueKind::kList:
      return Kind::kList;
    case ValueKind::kOpenList:
      return Kind::kOpenList;
    case ValueKind::kOptional:
      return Kind::kOptional;
    case ValueKind::kFunction:
      return Kind::kFunction;
    case ValueKind::kToken:
      return Kind::kToken;
    default:
      return Kind::kUnknown;
  }
}

DType TypeView::dtype() const { return static_cast<DType>(TypeViewAccess::ValueOf(*this).dtype); }

std::optional<std::vector<Size>> TypeView::shape() const {
  const AbstractValue& value = TypeViewAccess::ValueOf(*this);
  if (value.kind != ValueKind::kTensor || !value.has_rank) return std::nullopt;
  return NumbersIn(*this, value.dims);
}

std::vector<Size> TypeView::elements() const {
  const AbstractValue& value = TypeViewAccess::ValueOf(*this);
  return value.kind == ValueKind::kTensor ? NumbersIn(*this, value.elements) : std::vector<Size>();
}

std::vector<double> TypeView::reals() const {
  std::vector<double> reals;
  for (const analysis::Real& real : TypeViewAccess::ValueOf(*this).reals) {
    if (real.kind != analysis::Real::Kind::kConstant) return {};
    reals.push_back(real.constant);
  }
  return reals;
}

std::optional<std::string_view> TypeView::text() const {
  const AbstractValue& value = TypeViewAccess::ValueOf(*this);
  if (value.kind != ValueKind::kString || value.tag != 1) return std::nullopt;
  return value.text;
}

uint32_t TypeView::tag() const {
  const AbstractValue& value = TypeViewAccess::ValueOf(*this);
  const bool has_tag =
      value.kind == ValueKind::kTensor || (value.kind == ValueKind::kString && !text());
  return has_tag ? value.tag : 0;
}

Size TypeView::length() const {
  const AbstractValue& value = TypeViewAccess::ValueOf(*this);
  if (value.kind == ValueKind::kOpenList) return NumbersIn(*this, value.dims)[0];
  if (value.kind != ValueKind::kTuple && value.kind != ValueKind::kList) return {};
  return static_cast<int64_t>(value.children.size());
}

TypeView TypeView::item(size_t index) const {
  const AbstractValue& value = TypeViewAccess::ValueOf(*this);
  const bool holds_one = value.kind == ValueKind::kOpenList || value.kind == ValueKind::kOptional;
  const bool is_listed = value.kind == ValueKind::kTuple || value.kind == ValueKind::kList;
  if (holds_one) index = 0;
  if ((!holds_one && !is_listed) || index >= value.children.size()) return {};
  return TypeViewAccess::ViewOf(*TypeViewAccess::TableOf(*this), value.children[index]);
}

bool TypeView::HoldsFunctionOf(std::span<const ModuleBuilder::Graph> graphs) const {
  const AbstractValue& value = TypeViewAccess::ValueOf(*this);
  if (value.kind == ValueKind::kClosure &&
      std::find(graphs.begin(), graphs.end(), ModuleBuilder::Graph{value.tag}) != graphs.end())
    return true;
  return value.has_functions &&
         std::any_of(value.children.begin(), value.children.end(), [&](analysis::ValueId child) {
           return TypeViewAccess::ViewOf(*TypeViewAccess::TableOf(*this), child)
               .HoldsFunctionOf(graphs);
         });
}

}  // namespace anfer
