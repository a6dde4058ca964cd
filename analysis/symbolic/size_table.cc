#include "analysis/symbolic/size_table.h"

#include <algorithm>
#include <tuple>

#include "analysis/support/hash.h"
#include "analysis/symbolic/interval.h"
#include "analysis/symbolic/sample_values.h"

namespace anfer::analysis {
namespace {

using SizeKind = SizeNode::Kind;

constexpr ConditionNode kAlwaysNode = {.kind = ConditionNode::Kind::kAnd, .hash = 1};
constexpr ConditionNode kNeverNode = {.kind = ConditionNode::Kind::kOr, .hash = 2};

template <typename T>
bool Same(std::span<const T> a, std::span<const T> b) {
  return std::equal(a.begin(), a.end(), b.begin(), b.end());
}

Interval QuotientBounds(Interval dividend, Interval divisor) {
  if (divisor.lower < 0) return {};
  const int64_t least = std::max<int64_t>(divisor.lower, 1);
  const int64_t most = std::max(divisor.upper, least);
  Interval result;
  if (dividend.lower >= 0) {
    result.lower = HasUpper(divisor) ? dividend.lower / most : 0;
  } else if (HasLower(dividend)) {
    result.lower = FloorQuotient(dividend.lower, least);
  }
  if (HasUpper(dividend)) {
    result.upper = FloorQuotient(dividend.upper, dividend.upper < 0 ? most : least);
  }
  return result;
}

Interval RemainderBounds(Interval dividend, Interval divisor) {
  if (divisor.lower < 0) return Hull(divisor, Exactly(0));
  Interval result = {0, HasUpper(divisor) ? std::max<int64_t>(divisor.upper - 1, 0) : INT64_MAX};
  if (dividend.lower >= 0) result.upper = std::min(result.upper, dividend.upper);
  return result;
}

template <typename Visit>
void ForEachPart(const SizeNode& node, const Visit& visit) {
  for (const Term& term : node.terms) visit(term.monomial);
  for (const SizeId operand : node.operands) visit(operand);
}

void DeriveMonomial(const SizeTable& table, SizeNode& node, ir::Arena& arena) {
  node.parts |= node.own_bit();
  const Samples samples = SamplesOfMonomial(table, node);
  node.samples = arena.Copy(std::span(&samples, 1)).data();
}

}  // namespace

Interval BoundsFromParts(const SizeNode& node, absl::FunctionRef<Interval(SizeId)> bounds_of) {
  if (node.kind == SizeKind::kSymbol) return node.symbol->bounds;
  if (node.kind == SizeKind::kSum) {
    Interval sum = Exactly(node.constant);
    for (const Term& term : node.terms) {
      sum = sum + Scaled(bounds_of(term.monomial), term.coefficient);
    }
    return sum;
  }
  Interval result = bounds_of(node.operands[0]);
  for (const SizeId operand : node.operands.subspan(1)) {
    const Interval next = bounds_of(operand);
    switch (node.kind) {
      case SizeKind::kProduct:
        result = result * next;
        break;
      case SizeKind::kFloorDiv:
        result = QuotientBounds(result, next);
        break;
      case SizeKind::kMod:
        result = RemainderBounds(result, next);
        break;
      case SizeKind::kMin:
        result = {std::min(result.lower, next.lower), std::min(result.upper, next.upper)};
        break;
      default:
        result = Hull(result, next);
        result.lower = std::max<int64_t>(result.lower, 0);
    }
  }
  return result;
}

SizeId SizeTable::OfSymbol(const Symbol& symbol) {
  uint64_t hash =
      MixBytes(static_cast<uint64_t>(symbol.kind) * 2 + (symbol.is_data ? 1 : 0), symbol.name);
  hash = Mix(hash, uint64_t{symbol.site} << 32 | symbol.index);
  hash = Mix(Mix(Mix(hash, symbol.bounds.lower), symbol.bounds.upper), HashOf(symbol.at_most));
  const auto matches = [&](const SizeNode& node) {
    return node.symbol != nullptr && *node.symbol == symbol;
  };
  return {sizes_.Intern(hash, matches, [&](ir::Arena& arena) {
    Symbol& copy = arena.Copy(std::span<const Symbol>(&symbol, 1))[0];
    copy.name = arena.Copy(symbol.name);
    SizeNode node{.kind = SizeKind::kSymbol,
                  .symbol = &copy,
                  .has_local = symbol.kind != Symbol::Kind::kInput,
                  .has_data = symbol.is_data,
                  .weight = 1,
                  .hash = hash,
                  .bounds = symbol.bounds};
    if (IsStored(symbol.at_most)) node.parts = (*this)[symbol.at_most].parts;
    DeriveMonomial(*this, node, arena);
    return node;
  })};
}

SizeId SizeTable::Intern(SizeNode node) {
  node.hash = Mix(static_cast<uint64_t>(node.kind), node.constant);
  for (const Term& term : node.terms) node.hash = Mix(node.hash, term.coefficient);
  ForEachPart(node, [&](SizeId part) { node.hash = Mix(node.hash, HashOf(part)); });
  const auto matches = [&](const SizeNode& other) {
    return other.kind == node.kind && other.constant == node.constant &&
           Same(other.terms, node.terms) && Same(other.operands, node.operands);
  };
  return {sizes_.Intern(node.hash, matches, [&](ir::Arena& arena) {
    node.weight = 1;
    node.is_partial = node.kind == SizeKind::kBroadcast || node.kind == SizeKind::kMod ||
                      (node.kind == SizeKind::kFloorDiv && !AsConstant(node.operands[1]));
    node.has_minimum = node.kind == SizeKind::kMin;
    ForEachPart(node, [&](SizeId id) {
      if (!IsStored(id)) {
        ++node.weight;
        return;
      }
      const SizeNode& part = (*this)[id];
      node.weight += part.weight;
      node.has_local |= part.has_local;
      node.has_data |= part.has_data;
      node.is_partial |= part.is_partial;
      node.has_minimum |= part.has_minimum;
      node.parts |= part.parts;
    });
    if (node.kind != SizeKind::kSum) DeriveMonomial(*this, node, arena);
    node.bounds = BoundsFromParts(node, [&](SizeId part) { return BoundsOf(part); });
    node.terms = arena.Copy(node.terms);
    node.operands = arena.Copy(node.operands);
    return node;
  })};
}

ConditionId SizeTable::InternCondition(ConditionNode node) {
  node.hash = Mix(static_cast<uint64_t>(node.kind), HashOf(node.size));
  node.weight = WeightOf(node.size);
  node.has_local = HasLocal(node.size);
  for (const ConditionId id : node.parts) {
    const ConditionNode& part = (*this)[id];
    node.hash = Mix(node.hash, part.hash);
    node.weight += part.weight;
    node.has_local |= part.has_local;
  }
  const auto matches = [&](const ConditionNode& other) {
    return other.kind == node.kind && other.size == node.size && Same(other.parts, node.parts);
  };
  return {conditions_.Intern(node.hash, matches, [&](ir::Arena& arena) {
    node.parts = arena.Copy(node.parts);
    return node;
  })};
}

const ConditionNode& SizeTable::operator[](ConditionId id) const {
  if (id == kAlways) return kAlwaysNode;
  return id == kNever ? kNeverNode : conditions_[id.index];
}

void SizeTable::ForEachSymbol(SizeId id, absl::FunctionRef<void(SizeId)> visit) const {
  if (!IsStored(id)) return;
  const SizeNode& node = (*this)[id];
  if (node.kind == SizeKind::kSymbol) visit(id);
  ForEachPart(node, [&](SizeId part) { ForEachSymbol(part, visit); });
}

void SizeTable::ForEachSymbol(ConditionId id, absl::FunctionRef<void(SizeId)> visit) const {
  if (!id.valid()) return;
  const ConditionNode& node = (*this)[id];
  ForEachSymbol(node.size, visit);
  for (const ConditionId part : node.parts) ForEachSymbol(part, visit);
}

bool SizeTable::Mentions(SizeId whole, SizeId part) const {
  if (whole == part) return true;
  if (WeightOf(whole) <= WeightOf(part)) return false;
  if (IsStored(part) && ((*this)[part].parts & ~(*this)[whole].parts) != 0) return false;
  bool found = false;
  ForEachPart((*this)[whole], [&](SizeId inner) { found = found || Mentions(inner, part); });
  return found;
}

// The ids decide only between formulas whose 64-bit hashes collide.
bool SizeTable::Before(SizeId a, SizeId b) const {
  if (IsStored(a) && IsStored(b)) {
    const SizeNode& left = (*this)[a];
    const SizeNode& right = (*this)[b];
    return std::tie(left.weight, left.hash, a.index) < std::tie(right.weight, right.hash, b.index);
  }
  return std::tuple(WeightOf(a), HashOf(a), a.index) < std::tuple(WeightOf(b), HashOf(b), b.index);
}

bool SizeTable::Before(ConditionId a, ConditionId b) const {
  const ConditionNode& left = (*this)[a];
  const ConditionNode& right = (*this)[b];
  return std::tie(left.weight, left.hash, a.index) < std::tie(right.weight, right.hash, b.index);
}

}  // namespace anfer::analysis
