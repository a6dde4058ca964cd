#include "api/infer/operand_text.h"

#include <fmt/format.h>

#include <algorithm>

#include "analysis/domain/value_draft.h"
#include "analysis/symbolic/parse.h"
#include "api/convert.h"
#include "formats/stated_type.h"

namespace anfer::detail {

using analysis::SizeId;
using analysis::ValueId;
using analysis::ValueKind;

analysis::Naming OperandText::Naming() {
  return {
      .name_of = [this](SizeId symbol) { return NameOf(symbol); },
      .is_taken = [this](std::string_view text) { return symbols_.contains(std::string(text)); }};
}

std::string OperandText::NameOf(SizeId id) {
  const analysis::Symbol& symbol = *values_.sizes().AsSymbol(id);
  if (symbol.kind == analysis::Symbol::Kind::kInput) {
    return symbols_.try_emplace(std::string(symbol.name), id).first->first;
  }
  const auto [entry, added] = local_names_.try_emplace(id);
  if (added) {
    entry->second = fmt::format("_anfer{}", local_names_.size());
    symbols_[entry->second] = id;
  }
  return entry->second;
}

Size OperandText::Show(SizeId size) {
  const analysis::SizeTable& table = values_.sizes();
  if (const std::optional<int64_t> number = table.AsConstant(size)) return *number;
  if (!size.valid() || (author_ == Author::kHost && table.HasLocal(size))) return {};
  // A host's plain name is found again without being remembered, and no formula reads like it.
  if (const analysis::Symbol* symbol = table.AsSymbol(size);
      author_ == Author::kHost && symbol != nullptr && analysis::IsPlainName(symbol->name)) {
    return std::string(symbol->name);
  }
  return table.AsSymbol(size) != nullptr ? NameOf(size) : FormatSize(table, size, Naming());
}

std::string OperandText::Show(analysis::ConditionId condition) {
  if (!condition.valid() || (author_ == Author::kHost && values_.sizes().HasLocal(condition))) {
    return "";
  }
  return FormatCondition(values_.sizes(), condition, Naming());
}

Type OperandText::TypeOf(ValueId id) {
  const analysis::AbstractValue& value = values_[id];
  if (value.kind == ValueKind::kTensor && value.has_rank && !value.is_scalar && !value.is_sparse) {
    std::vector<Size> shape;
    shape.reserve(value.dims.size());
    for (const SizeId dim : value.dims) shape.push_back(Show(dim));
    return Type::Tensor(static_cast<DType>(value.dtype), std::move(shape));
  }
  return ToPublic(formats::TypeOf(values_, id, [this](SizeId size) {
    const Size shown = Show(size);
    if (shown.number()) return ir::Dim{ir::Dim::Kind::kNumber, *shown.number()};
    return ir::Dim{shown.known() ? ir::Dim::Kind::kFormula : ir::Dim::Kind::kUnknown, 0,
                   shown.text()};
  }));
}

Operand OperandText::Show(ValueId id) {
  if (id == analysis::kNone) return {};
  const analysis::AbstractValue& value = values_[id];
  Operand operand(TypeOf(id));
  if (value.kind != ValueKind::kTensor) return operand;
  for (const SizeId element : value.elements) operand.elements.push_back(Show(element));
  if (std::all_of(value.reals.begin(), value.reals.end(), [](const analysis::Real& real) {
        return real.kind == analysis::Real::Kind::kConstant;
      })) {
    for (const analysis::Real& real : value.reals) operand.reals.push_back(real.constant);
  }
  return operand;
}

SizeId OperandText::Resolve(std::string_view name) {
  if (author_ == Author::kHost && analysis::IsPlainName(name)) {
    return values_.sizes().OfSymbol({.name = name});
  }
  const auto found = symbols_.find(std::string(name));
  return found == symbols_.end() ? SizeId{} : found->second;
}

SizeId OperandText::Read(const Size& size) {
  if (size.number()) return algebra_.Constant(*size.number());
  if (!size.known() || size.text() == "?") return {};
  if (const SizeId symbol = Resolve(size.text()); symbol.valid()) return symbol;
  const auto opaque = [&] {
    return symbols_[size.text()] = values_.sizes().OfSymbol({.name = size.text()});
  };
  if (size.is_name() && author_ == Author::kHost) return opaque();
  const auto parsed =
      ParseSize(algebra_, size.text(), [this](std::string_view name) { return Resolve(name); });
  if (parsed.error && author_ == Author::kHost) return opaque();
  return Checked(parsed, size.text());
}

analysis::ConditionId OperandText::ReadCondition(const std::string& condition) {
  return Checked(
      ParseCondition(algebra_, condition, [this](std::string_view name) { return Resolve(name); }),
      condition);
}

SizeId OperandText::ReadDim(const Size& size, bool stands_for_many) {
  SizeId dim = Read(size);
  if (values_.sizes().AsConstant(dim).value_or(0) < 0) {
    if (author_ == Author::kRule)
      Fail("bad-type", fmt::format("the size {} is negative", size.text()));
    dim = {};
  }
  if (dim.valid() || author_ == Author::kRule || stands_for_many) return dim;
  // Rules expect every size to have a name, as the engine would have given it.
  return values_.sizes().OfSymbol(
      {.kind = analysis::Symbol::Kind::kParameter, .index = unknowns_++});
}

ValueId OperandText::Read(const Type& type, int depth, bool stands_for_many) {
  using Kind = Type::Kind;
  CheckItems(type, depth);
  analysis::ValueDraft draft({.kind = ValueKind::kTensor});
  switch (type.kind) {
    case Kind::kScalar:
      return values_.Scalar(ToInternal(type.dtype));
    case Kind::kTensor:
    case Kind::kSparseTensor:
      draft.head.dtype = ToInternal(type.dtype);
      draft.head.is_sparse = type.kind == Kind::kSparseTensor;
      draft.head.has_rank = type.shape.has_value();
      for (size_t axis = 0; type.shape && axis < type.shape->size(); ++axis) {
        draft.dims.push_back(ReadDim((*type.shape)[axis], stands_for_many));
      }
      break;
    case Kind::kSequence:
      return values_.OpenList(Read(type.items[0], depth + 1, true), ReadDim({}, stands_for_many));
    case Kind::kMap:
      draft.head = {.kind = ValueKind::kMap, .dtype = ToInternal(type.dtype)};
      draft.children = {Read(type.items[0], depth + 1, true)};
      break;
    case Kind::kTuple:
    case Kind::kOptional:
      draft.head.kind = type.kind == Kind::kTuple ? ValueKind::kTuple : ValueKind::kOptional;
      for (const Type& item : type.items) {
        draft.children.push_back(Read(item, depth + 1, stands_for_many));
      }
      break;
    default:
      return analysis::kUnknown;
  }
  return draft.InternIn(values_);
}

ValueId OperandText::Read(const Operand& operand) {
  if (!operand.type) return analysis::kNone;
  const ValueId plain = Read(*operand.type, 1, false);
  const int64_t given = std::ssize(operand.elements) + std::ssize(operand.reals);
  if (given == 0) return plain;
  analysis::ValueDraft draft(values_[plain]);
  const ir::DType dtype = draft.head.dtype;
  const bool fits = operand.reals.empty() ? ir::IsInteger(dtype) || dtype == ir::DType::kBool
                                          : ir::IsFloat(dtype) && operand.elements.empty();
  if (draft.head.kind != ValueKind::kTensor || !fits ||
      values_.StaticCount(values_[plain]) != given) {
    Fail("bad-type",
         fmt::format("{} elements do not fit the type {}", given, operand.type->ToString()));
  }
  if (given <= analysis::kMaxTrackedIntegers) {
    for (const Size& element : operand.elements) draft.elements.push_back(Read(element));
  }
  if (given <= analysis::kMaxTrackedReals) {
    for (const double real : operand.reals) {
      draft.reals.push_back(
          analysis::Real::Of(dtype == ir::DType::kFloat32 ? static_cast<float>(real) : real));
    }
  }
  return draft.InternIn(values_);
}

}  // namespace anfer::detail
