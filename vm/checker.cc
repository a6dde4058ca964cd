#include "vm/checker.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "platform/compiler.h"

namespace anfer::vm {

using analysis::SizeId;
using analysis::ValueId;
using analysis::ValueKind;
using Kind = RuntimeValue::Kind;

void Checker::Enter(size_t depth) {
  locals_.resize(depth + 1);
  locals_[depth].clear();
}

bool Checker::Covers(size_t depth, ValueId abstract, const RuntimeValue& value) {
  depth_ = depth;
  return Covers(abstract, value);
}

Checker::Numbers& Checker::NumbersFor(SizeId symbol) {
  return domain_.sizes().HasLocal(symbol) ? locals_[depth_] : inputs_;
}

std::optional<int64_t> Checker::Evaluate(SizeId size) {
  if (!size.valid()) return std::nullopt;
  return domain_.algebra.Evaluate(size, [&](SizeId symbol) -> std::optional<int64_t> {
    const auto found = NumbersFor(symbol).find(symbol.index);
    return found == NumbersFor(symbol).end() ? std::nullopt : std::optional(found->second);
  });
}

// A formula with one new name, in which it is linear, gives that name its number.
bool Checker::Matches(SizeId size, int64_t number) {
  if (!size.valid()) return true;
  if (const std::optional<int64_t> known = Evaluate(size)) return *known == number;
  const analysis::Algebra& algebra = domain_.algebra;
  SizeId unknown;
  const SizeId rest = algebra.Substitute(size, [&](SizeId symbol) {
    const std::optional<int64_t> known = Evaluate(symbol);
    if (!known) unknown = symbol;
    return known ? algebra.Constant(*known) : symbol;
  });
  if (!rest.valid() || !unknown.valid()) return true;
  const analysis::SizeNode& formula =
      domain_.sizes()[analysis::SizeTable::IsStored(rest) ? rest : unknown];
  const bool is_linear = formula.terms.size() == 1 && formula.terms[0].monomial == unknown;
  if (rest != unknown && !is_linear) return true;
  const platform::Int128 scaled = static_cast<platform::Int128>(number) - formula.constant;
  const int64_t slope = is_linear ? formula.terms[0].coefficient : 1;
  const analysis::Symbol& symbol = *domain_.sizes().AsSymbol(unknown);
  const platform::Int128 solved = scaled / slope;
  if (scaled % slope != 0 || solved < symbol.bounds.lower || solved > symbol.bounds.upper)
    return false;
  NumbersFor(unknown)[unknown.index] = static_cast<int64_t>(solved);
  return solved <= Evaluate(symbol.at_most).value_or(INT64_MAX);
}

bool Checker::CoversRange(const analysis::ElementRange& range, const Tensor& tensor) {
  const std::optional<int64_t> lowest = Evaluate(range.lowest);
  const std::optional<int64_t> highest = Evaluate(range.highest);
  if (tensor.count() == 0 || (!lowest && !highest)) return true;
  int64_t least = INT64_MAX;
  int64_t most = INT64_MIN;
  for (int64_t at = 0; at < tensor.count(); ++at) {
    least = std::min(least, tensor.literal().IntegerAt(at));
    most = std::max(most, tensor.literal().IntegerAt(at));
  }
  return (!lowest || (range.lowest_attained ? least == *lowest : least >= *lowest)) &&
         (!highest || (range.highest_attained ? most == *highest : most <= *highest));
}

bool Checker::CoversTensor(const analysis::AbstractValue& abstract, const Tensor& tensor) {
  if (abstract.dtype != ir::DType::kUnknown && abstract.dtype != tensor.dtype()) return false;
  const auto matches = [&](SizeId size, int64_t number) { return Matches(size, number); };
  if (abstract.has_rank && !std::equal(abstract.dims.begin(), abstract.dims.end(),
                                       tensor.dims().begin(), tensor.dims().end(), matches)) {
    return false;
  }
  const ir::TensorLiteral literal = tensor.literal();
  for (int64_t at = 0; at < std::ssize(abstract.elements); ++at) {
    if (!Matches(abstract.elements[at], literal.IntegerAt(at))) return false;
  }
  for (int64_t at = 0; at < std::ssize(abstract.reals); ++at) {
    const analysis::Real& stated = abstract.reals[at];
    const std::optional<double> real = literal.FloatAt(at);
    if (stated.kind != analysis::Real::Kind::kConstant || !real) continue;
    if (*real != stated.constant && !(std::isnan(*real) && std::isnan(stated.constant)))
      return false;
  }
  return CoversRange(abstract.range, tensor);
}

bool Checker::Covers(ValueId id, const RuntimeValue& value) {
  const analysis::AbstractValue& abstract = domain_[id];
  const std::span<const RuntimeValue> items = value.items();
  const auto covers_items = [&] {
    return std::equal(abstract.children.begin(), abstract.children.end(), items.begin(),
                      items.end(),
                      [&](ValueId child, const RuntimeValue& item) { return Covers(child, item); });
  };
  switch (abstract.kind) {
    case ValueKind::kUnknown:
      return true;
    case ValueKind::kNone:
      return value.kind() == Kind::kNone;
    case ValueKind::kTensor:
      return (value.is_scalar() || (value.kind() == Kind::kTensor && !abstract.is_scalar)) &&
             CoversTensor(abstract, AsTensor(value));
    case ValueKind::kTuple:
      return value.kind() == Kind::kTuple && covers_items();
    case ValueKind::kList:
      return value.kind() == Kind::kList && covers_items();
    case ValueKind::kReference:
      return value.kind() == Kind::kReference && covers_items();
    case ValueKind::kOpenList:
      return value.kind() == Kind::kList && Matches(abstract.dims[0], std::ssize(items)) &&
             std::all_of(items.begin(), items.end(), [&](const RuntimeValue& item) {
               return Covers(abstract.children[0], item);
             });
    case ValueKind::kOptional: {
      const bool is_wrapped = value.kind() == Kind::kOptional;
      const bool is_present = is_wrapped ? !items.empty() : value.kind() != Kind::kNone;
      return (abstract.elements.empty() || Matches(abstract.elements[0], is_present ? 1 : 0)) &&
             (!is_present || Covers(abstract.children[0], is_wrapped ? items[0] : value));
    }
    case ValueKind::kString:
      return value.kind() == Kind::kString && (abstract.tag != 1 || abstract.text == value.text());
    case ValueKind::kToken:
      return value.kind() == Kind::kToken;
    case ValueKind::kFunction:
      return value.is_function();
    default:
      return false;
  }
}

}  // namespace anfer::vm
