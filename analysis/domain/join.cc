#include "analysis/domain/join.h"

#include <algorithm>
#include <bit>
#include <set>
#include <tuple>

#include "analysis/domain/fact_flow.h"
#include "analysis/domain/fact_table.h"
#include "analysis/domain/join_policy.h"

namespace anfer::analysis {
namespace {

using ir::DType;

Real CommonReal(const Real& a, const Real& b) { return a == b ? a : Real{}; }

ElementRange CommonRange(const ElementRange& a, const ElementRange& b) {
  return {a.lowest == b.lowest ? a.lowest : SizeId{}, a.highest == b.highest ? a.highest : SizeId{},
          a.lowest_attained && b.lowest_attained, a.highest_attained && b.highest_attained};
}

SizeId CountOf(const Domain& domain, const AbstractValue& tensor) {
  SizeId count = tensor.has_rank ? SmallSize(1) : tensor.count;
  for (const SizeId dim : tensor.dims) count = domain.algebra.Mul(count, dim);
  return count;
}

SizeId LengthOf(const AbstractValue& list) {
  if (list.kind == ValueKind::kOpenList) return list.dims[0];
  return SmallSize(static_cast<int64_t>(list.children.size()));
}

// Values that together cover the list's items.
std::span<const ValueId> ItemsOf(const AbstractValue& list) {
  if (list.kind == ValueKind::kList) return list.children;
  return list.children.first(LengthOf(list) == SmallSize(0) ? 0 : 1);
}

using SizeSet = std::set<uint32_t>;

// Adds the parts of a formula that are undefined for some values of their own operands.
void AddPartialAtoms(const SizeTable& sizes, SizeId size, SizeSet& atoms) {
  if (!sizes.IsPartial(size)) return;
  const SizeNode& node = sizes[size];
  const bool divides = node.kind == SizeNode::Kind::kFloorDiv || node.kind == SizeNode::Kind::kMod;
  if (node.kind == SizeNode::Kind::kBroadcast || (divides && !sizes.AsConstant(node.operands[1])))
    atoms.insert(size.index);
  for (const SizeId operand : node.operands) AddPartialAtoms(sizes, operand, atoms);
  for (const Term& term : node.terms) AddPartialAtoms(sizes, term.monomial, atoms);
}

void AddPartialAtoms(const SizeTable& sizes, ConditionId condition, SizeSet& atoms) {
  if (condition == kAlways || condition == kNever) return;
  const ConditionNode& node = sizes[condition];
  if (node.parts.empty()) AddPartialAtoms(sizes, node.size, atoms);
  for (const ConditionId part : node.parts) AddPartialAtoms(sizes, part, atoms);
}

// One formula for both sides must be defined on both. What the condition or both sides mention is.
bool AreDefinedOnBothSides(const SizeTable& sizes, ConditionId holds, SizeId left, SizeId right) {
  SizeSet of_left;
  AddPartialAtoms(sizes, holds, of_left);
  SizeSet of_right = of_left;
  AddPartialAtoms(sizes, left, of_left);
  AddPartialAtoms(sizes, right, of_right);
  return of_left == of_right;
}

}  // namespace

ValueId JoinChosen(const Domain& domain, FreshSizes& fresh, ConditionId holds, ValueId then,
                   ValueId otherwise) {
  const SizeTable& sizes = domain.sizes();
  Joiner joiner(domain, fresh);
  const ValueId paired = joiner(then, otherwise);
  if (!paired.valid() || !holds.valid() || sizes.HasLocal(holds)) return paired;
  return Substitute(domain, paired, [&](SizeId symbol) {
    for (const Joiner::Pair& pair : joiner.pairs()) {
      if (pair.joined != symbol || sizes.HasLocal(pair.left) || sizes.HasLocal(pair.right) ||
          !AreDefinedOnBothSides(sizes, holds, pair.left, pair.right)) {
        continue;
      }
      const SizeId chosen = domain.algebra.Select(holds, pair.left, pair.right);
      if (chosen.valid()) return chosen;
    }
    return symbol;
  });
}

ValueId WithoutSizes(ValueTable& values, ValueId id) {
  id = values.WithoutFacts(id);
  const AbstractValue& value = values[id];
  const bool is_tensor = value.kind == ValueKind::kTensor;
  // What a cell may hold is fixed when it is made.
  if ((!is_tensor && value.children.empty()) || value.kind == ValueKind::kReference) return id;
  ValueDraft draft(value);
  if (is_tensor) {
    draft.ForgetContents();
    draft.children.clear();
  }
  draft.dims.assign(value.dims.size(), SizeId{});
  for (ValueId& child : draft.children) child = WithoutSizes(values, child);
  return draft.InternIn(values);
}

bool CallableBefore(const AbstractValue& a, const AbstractValue& b) {
  return std::make_tuple(a.kind, a.tag, a.children.size(), a.skeleton) <
         std::make_tuple(b.kind, b.tag, b.children.size(), b.skeleton);
}

void Joiner::Compare(ValueId left, ValueId right) {
  only_compares_ = true;
  Join(domain_.values.WithoutFacts(left), domain_.values.WithoutFacts(right), false);
}

ValueId Joiner::Made(ValueDraft& draft) const {
  return only_compares_ ? kUnknown : draft.InternIn(domain_.values);
}

ValueId Joiner::Join(ValueId left, ValueId right, bool many) {
  if (left == right || right == kBottom) return left;
  if (!HasResult(left)) return right;
  if (right == kFailed) return left;
  if (left == kUnknown || right == kUnknown) return kUnknown;
  return domain_.values.facts() == nullptr || only_compares_ ? JoinTypes(left, right, many)
                                                             : JoinWithFacts(left, right, many);
}

ValueId Joiner::JoinWithFacts(ValueId left, ValueId right, bool many) {
  ValueTable& values = domain_.values;
  FactTable& table = *values.facts();
  // Values that differ only in their facts lose nothing else.
  const ValueId joined = values.WithoutFacts(left) == values.WithoutFacts(right)
                             ? JoinParts(values[left], values[right], many)
                             : JoinTypes(left, right, many);
  if (!joined.valid()) return joined;
  const auto facts_of = [&](const AbstractValue& side) {
    const bool is_wrapped =
        values[joined].kind == ValueKind::kOptional && side.kind != ValueKind::kOptional;
    return is_wrapped ? table.fixed() : side.facts;
  };
  const FactsId a = facts_of(values[left]);
  const FactsId b = facts_of(values[right]);
  return WithOwnFacts(values, joined, mode_ == Mode::kJoin ? table.Join(a, b) : table.Widen(a, b));
}

ValueId Joiner::JoinTypes(ValueId left, ValueId right, bool many) {
  const AbstractValue& a = domain_[left];
  const AbstractValue& b = domain_[right];
  const JoinPolicy* policy = domain_.join_policy;
  // A recursion rather gives each type a context of its own.
  const bool may_change_types = policy != nullptr && mode_ != Mode::kWidenAlike;
  if (a.kind == ValueKind::kOptional || b.kind == ValueKind::kOptional ||
      (may_change_types && (left == kNone || right == kNone) && policy->JoinsNone())) {
    return JoinOptionals(left, right, many);
  }
  if (IsList(a) && IsList(b)) return JoinLists(a, b, many);
  if (a.kind != b.kind) return {};
  switch (a.kind) {
    case ValueKind::kTensor: {
      if (policy == nullptr || policy->AreOfOneType(a, b)) return JoinTensors(a, b, many);
      const auto promoted = may_change_types ? policy->Promote(domain_.values, a, b) : std::nullopt;
      return promoted ? Join(promoted->first, promoted->second, many) : ValueId{};
    }
    case ValueKind::kString:
      return domain_.values.Intern(
          {.kind = ValueKind::kString, .tag = policy != nullptr ? policy->TagOfStrings(a, b) : 0});
    case ValueKind::kFunction:
      return JoinFunctions(a, b, many);
    default:
      return JoinParts(a, b, many);
  }
}

ValueId Joiner::JoinParts(const AbstractValue& left, const AbstractValue& right, bool many) {
  if (left.children.size() != right.children.size() || left.tag != right.tag ||
      left.text != right.text || (left.kind == ValueKind::kMap && left.dtype != right.dtype)) {
    return {};
  }
  ValueList children;
  for (size_t at = 0; at < left.children.size(); ++at) {
    children.push_back(
        Join(left.children[at], right.children[at], many || StandsForMany(left.kind)));
    if (!children.back().valid()) return {};
  }
  ValueDraft draft(left);
  draft.children = std::move(children);
  return Made(draft);
}

ValueId Joiner::JoinTensors(const AbstractValue& left, const AbstractValue& right, bool many) {
  const bool has_dtypes = left.dtype != DType::kUnknown && right.dtype != DType::kUnknown;
  if ((has_dtypes && left.dtype != right.dtype) || left.is_sparse != right.is_sparse) return {};
  ValueDraft draft(left);
  draft.ForgetContents();
  draft.children.clear();
  if (!has_dtypes) draft.head.dtype = DType::kUnknown;
  draft.head.is_scalar = left.is_scalar && right.is_scalar;
  if (left.has_rank != right.has_rank || left.dims.size() != right.dims.size()) {
    if (mode_ == Mode::kWidenAlike) return {};
    draft.head.has_rank = false;
    draft.dims.clear();
  }
  if (!draft.head.has_rank && CountOf(domain_, left) == CountOf(domain_, right)) {
    draft.head.count = CountOf(domain_, left);
  }
  for (size_t axis = 0; axis < draft.dims.size(); ++axis) {
    draft.dims[axis] = JoinSizes(left.dims[axis], right.dims[axis], DType::kUnknown, many);
  }
  if (!has_dtypes) return Made(draft);

  draft.head.range = CommonRange(left.range, right.range);
  if (std::equal(left.dims.begin(), left.dims.end(), right.dims.begin(), right.dims.end())) {
    const bool stays_unnamed = many || domain_.values.NameableElements(left) == 0;
    for (size_t at = 0; at < std::min(left.elements.size(), right.elements.size()); ++at) {
      draft.elements.push_back(
          JoinSizes(left.elements[at], right.elements[at], left.dtype, stays_unnamed));
    }
    for (size_t at = 0; at < std::min(left.reals.size(), right.reals.size()); ++at) {
      draft.reals.push_back(CommonReal(left.reals[at], right.reals[at]));
    }
  }
  return Made(draft);
}

ValueId Joiner::JoinLists(const AbstractValue& left, const AbstractValue& right, bool many) {
  if (left.kind == ValueKind::kList && right.kind == ValueKind::kList &&
      left.children.size() == right.children.size()) {
    return JoinParts(left, right, many);
  }
  ValueId item = kBottom;
  for (const AbstractValue* list : {&left, &right}) {
    for (const ValueId each : ItemsOf(*list)) {
      item = Join(item, each, true);
      if (!item.valid()) return {};
    }
  }
  // Both are empty, and at least one says what it would hold.
  if (item == kBottom) item = (left.children.empty() ? right : left).children[0];
  return domain_.values.OpenList(item,
                                 JoinSizes(LengthOf(left), LengthOf(right), DType::kUnknown, many));
}

// A plain value may stand where an optional one is expected.
ValueId Joiner::JoinOptionals(ValueId left, ValueId right, bool many) {
  const auto content = [&](ValueId id) {
    if (id == kNone) return kBottom;
    return domain_[id].kind == ValueKind::kOptional ? domain_[id].children[0] : id;
  };
  const auto presence = [&](ValueId id) {
    const AbstractValue& value = domain_[id];
    if (value.kind != ValueKind::kOptional) return SmallSize(id == kNone ? 0 : 1);
    return value.elements.empty() ? SizeId{} : value.elements[0];
  };
  const ValueId joined = Join(content(left), content(right), many);
  if (!joined.valid()) return {};
  const SizeId present = presence(left) == presence(right) ? presence(left) : SizeId{};
  return domain_.values.Intern(
      {.kind = ValueKind::kOptional, .elements = {&present, 1}, .children = {&joined, 1}});
}

ValueId Joiner::JoinFunctions(const AbstractValue& left, const AbstractValue& right, bool many) {
  ValueList members;
  std::span<const ValueId> a = left.children;
  std::span<const ValueId> b = right.children;
  while (!a.empty() || !b.empty()) {
    const bool takes_a = b.empty() || (!a.empty() && !CallableBefore(domain_[b[0]], domain_[a[0]]));
    const bool takes_b = a.empty() || (!b.empty() && !CallableBefore(domain_[a[0]], domain_[b[0]]));
    members.push_back(Join(takes_a ? a[0] : kBottom, takes_b ? b[0] : kBottom, many));
    if (!members.back().valid() || (mode_ == Mode::kWidenAlike && !takes_a)) return {};
    a = a.subspan(takes_a ? 1 : 0);
    b = b.subspan(takes_b ? 1 : 0);
  }
  return only_compares_ ? kUnknown : domain_.values.Compound(ValueKind::kFunction, members);
}

const Joiner::Pair* Joiner::FindPair(SizeId left, SizeId right) {
  constexpr size_t kMostSearched = 8;
  if (pairs_.size() <= kMostSearched) {
    const auto is_it = [&](const Pair& pair) { return pair.left == left && pair.right == right; };
    const Pair* found = std::find_if(pairs_.begin(), pairs_.end(), is_it);
    return found == pairs_.end() ? nullptr : found;
  }
  for (uint32_t at = positions_.size(); at < pairs_.size(); ++at)
    positions_.try_emplace({pairs_[at].left, pairs_[at].right}, at);
  const auto found = positions_.find({left, right});
  return found == positions_.end() ? nullptr : &pairs_[found->second];
}

SizeId Joiner::JoinSizes(SizeId left, SizeId right, DType element_type, bool many) {
  if (left == right) return left;
  if (many || !left.valid() || !right.valid()) return {};
  ++placements_;
  if (const Pair* known = FindPair(left, right)) return known->joined;
  if (only_compares_) return pairs_.emplace_back(Pair{{}, left, right}).joined;

  const Interval old = domain_.algebra.Bounds(left);
  const Interval other = domain_.algebra.Bounds(right);
  Interval bounds = {std::min(old.lower, other.lower), std::max(old.upper, other.upper)};
  const bool widens = mode_ != Mode::kJoin;
  if (widens && !domain_.sizes().AsConstant(left)) {
    if (bounds.lower < old.lower) bounds.lower = bounds.lower >= 0 ? 0 : Interval::kNoLower;
    if (bounds.upper > old.upper) bounds.upper = Interval::kNoUpper;
  }
  const bool is_dim = element_type == DType::kUnknown;
  const ir::IntegerLimits limits =
      is_dim ? ir::IntegerLimits{0, Interval::kNoUpper} : ir::LimitsOf(element_type);
  const SizeId joined = fresh_.Make({
      .is_data =
          !is_dim && (widens || domain_.sizes().HasData(left) || domain_.sizes().HasData(right)),
      .bounds = {std::clamp(bounds.lower, limits.lowest, limits.highest),
                 std::clamp(bounds.upper, limits.lowest, limits.highest)},
      .name = is_dim ? "size" : "value",
  });
  pairs_.push_back({joined, left, right});
  return joined;
}

}  // namespace anfer::analysis
