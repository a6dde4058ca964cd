#include "specialize/plan.h"

#include <algorithm>
#include <stdexcept>

#include "analysis/engine/keys.h"
#include "ir/hash_tables.h"
#include "specialize/families.h"
#include "specialize/node_facts.h"

namespace anfer::specialize {
namespace {

using analysis::AbstractValue;
using analysis::CallEdge;
using analysis::Summary;
using analysis::ValueKind;
using ir::NodeId;

// A broadened context may pass functions around in new ways, without end. Dispatch always works.
constexpr int kBroadeningRounds = 3;

// Forgetting a constant can bring an ill-typed branch into the analysis.
bool IsFreeOfErrors(const Summary& start) {
  ir::HashSet<const Summary*> seen = {&start};
  for (std::vector<const Summary*> pending = {&start}; !pending.empty();) {
    const Summary& summary = *pending.back();
    pending.pop_back();
    for (const analysis::Problem& problem : summary.problems) {
      if (problem.kind == analysis::Problem::Kind::kError) return false;
    }
    for (const CallEdge& call : summary.calls) {
      if (call.callee != nullptr && seen.insert(call.callee).second) pending.push_back(call.callee);
    }
  }
  return true;
}

}  // namespace

Plan::Plan(analysis::Analysis& analysis, const TypedModule& output)
    : analysis_(analysis),
      module_(analysis.program().module()),
      domain_(analysis.program().domain()),
      output_(output) {
  AddCopy(analysis.entry());
  SurveyNewCopies();
  for (int round = 0; round < kBroadeningRounds; ++round) {
    SolveBroadKeys();
    SurveyNewCopies();
  }
  ChooseHeads();
}

Plan::Tag Plan::TagOf(ValueId callable) const {
  const AbstractValue& value = domain_[callable];
  return {value.kind, value.tag, value.children.size(), value.skeleton};
}

const Plan::Uses* Plan::FindUses(ValueId callable) const {
  const AbstractValue& value = domain_[callable];
  if (value.kind == ValueKind::kClosure) {
    const uint32_t first = first_tags_.Get({value.tag});
    if (first == 0) return nullptr;
    if (TagOf(uses_[first - 1].example) == TagOf(callable)) return &uses_[first - 1];
  }
  const auto found = tags_.find(TagOf(callable));
  return found == tags_.end() ? nullptr : &uses_[found->second];
}

Plan::Uses& Plan::UsesOf(ValueId callable) {
  if (const Uses* known = FindUses(callable)) return uses_[known - uses_.data()];
  const AbstractValue& value = domain_[callable];
  if (value.kind == ValueKind::kClosure && first_tags_.Get({value.tag}) == 0) {
    first_tags_[{value.tag}] = uses_.size() + 1;
  } else {
    tags_.try_emplace(TagOf(callable), uses_.size());
  }
  return uses_.emplace_back(Uses{callable});
}

uint32_t Plan::CopyOf(const Summary* summary) const {
  const uint32_t first = first_copies_.Get(summary->graph) - 1;
  return codes_[first].summary == summary ? first : copies_.at(summary);
}

uint32_t Plan::TargetOf(const Code& caller, NodeId call, ValueId callable) const {
  const std::pair sought(module_[call].slot, TagOf(callable));
  const auto end = targets_.begin() + caller.end_of_targets;
  const auto found = std::partition_point(targets_.begin() + caller.first_target, end,
                                          [&](const Target& each) { return each.call < sought; });
  if (found == end || found->call != sought) throw std::logic_error("a call has no target");
  return found->code;
}

uint32_t Plan::HeadOf(ValueId callable) const {
  const Uses* uses = FindUses(callable);
  return uses == nullptr ? kDead : uses->head;
}

bool Plan::IsPolymorphic(ValueId callable) const {
  const uint32_t head = HeadOf(callable);
  return head != kDead && codes_[head].kind == Code::Kind::kTag;
}

std::string_view Plan::NameOf(ValueId callable) const {
  const AbstractValue& value = domain_[callable];
  if (value.kind == ValueKind::kClosure) return module_[ir::GraphId{value.tag}].name;
  return module_[ir::PrimitiveId{value.tag}].name;
}

uint32_t Plan::AddGlue(Code::Kind kind, Code::Glue glue, const Summary* summary) {
  codes_.push_back({kind, summary, std::make_unique<const Code::Glue>(std::move(glue))});
  return codes_.size() - 1;
}

// A copy is registered before its body is surveyed, so recursive calls find it.
uint32_t Plan::AddCopy(const Summary& summary) {
  uint32_t& first = first_copies_[summary.graph];
  if (first == 0) {
    first = codes_.size() + 1;
  } else if (codes_[first - 1].summary == &summary) {
    return first - 1;
  } else if (const auto [entry, is_new] = copies_.try_emplace(&summary, codes_.size()); !is_new) {
    return entry->second;
  }
  codes_.push_back({Code::Kind::kCopy, &summary});
  return codes_.size() - 1;
}

void Plan::SurveyNewCopies() {
  for (; surveyed_ < codes_.size(); ++surveyed_) {
    if (codes_[surveyed_].kind != Code::Kind::kCopy) continue;
    const Summary& summary = *codes_[surveyed_].summary;
    const uint32_t first = targets_.size();
    for (const NodeId node : module_[summary.graph].body) {
      const bool has_result = HasResult(summary.values[module_[node].slot]);
      if (has_result && module_.Applies(node, ir::Builtin::kOperator)) continue;
      if (!has_result && CallsAt(module_, summary, node).empty()) break;
      if (CalledBy(module_, node).valid()) SurveyCall(summary, node);
      if (!has_result) break;
      // A run-time function that is made into another needs a tag, to say which that will be.
      const NodeId base = RetaggedBy(analysis_, summary, node).base;
      if (!base.valid()) continue;
      const AbstractValue& set = domain_[analysis_.ValueOf(summary, base)];
      if (IsKnownWithoutValue(module_, domain_, base, set)) continue;
      for (const ValueId callable : set.children) UsesOf(callable).needs_tag = true;
    }
    std::sort(targets_.begin() + first, targets_.end(),
              [](const Target& a, const Target& b) { return a.call < b.call; });
    codes_[surveyed_].first_target = first;
    codes_[surveyed_].end_of_targets = targets_.size();
  }
}

void Plan::SurveyCall(const Summary& summary, NodeId call) {
  const CalleeShape shape = ShapeOf(analysis_, summary, CalledBy(module_, call));
  called_.clear();
  for (const CalleeShape::Leaf& leaf : shape.leaves) {
    const AbstractValue& set = domain_[analysis_.ValueOf(summary, leaf.base)];
    if (set.kind != ValueKind::kFunction) continue;
    for (const ValueId callable : set.children) {
      const ValueId bound = WithBound(analysis_, summary, callable, leaf);
      const auto [entry, is_new] = called_.try_emplace(TagOf(bound));
      if (is_new) {
        entry->second = AddTarget(summary, call, bound);
        targets_.push_back({{module_[call].slot, entry->first}, entry->second});
      }
      const uint32_t target = entry->second;
      if (!IsKnownWithoutValue(module_, domain_, leaf.base, set))
        UsesOf(callable).targets.push_back(target);
    }
  }
}

uint32_t Plan::AddTarget(const Summary& summary, NodeId call, ValueId callable) {
  const Tag tag = TagOf(callable);
  const std::span<const CallEdge> edges = CallsAt(module_, summary, call);
  const auto edge = std::find_if(edges.begin(), edges.end(),
                                 [&](const CallEdge& each) { return TagOf(each.callable) == tag; });
  const bool has_edge = edge != edges.end();
  const bool is_loop = module_.AppliedPrimitive(call) != nullptr;
  if (has_edge && edge->callee != nullptr && is_loop) return AddCopy(*edge->callee);

  const AbstractValue& function = domain_[has_edge ? edge->callable : callable];
  analysis::ValueList given(function.children.begin(), function.children.end());
  if (!is_loop) {
    for (const NodeId node : module_[call].arguments())
      given.push_back(analysis_.ValueOf(summary, node));
  }
  Code::Kind kind = Code::Kind::kFailure;
  Code::Glue glue{.name = NameOf(callable), .location = module_[call].location};
  if (has_edge && edge->callee != nullptr) {
    const ir::GraphId graph = edge->callee->graph;
    const size_t captures = analysis_.program().scopes().Captures(graph).size();
    const analysis::ArgumentBinding binding =
        BindArguments(domain_.values, module_, graph, std::span(given).subspan(captures));
    const uint32_t copy = AddCopy(*edge->callee);
    if (captures + binding.sources.size() == given.size() &&
        std::is_sorted(binding.sources.begin(), binding.sources.end())) {
      return copy;
    }
    kind = Code::Kind::kAdapter;
    glue.sources.assign(binding.sources.begin(), binding.sources.end());
  } else if (has_edge && HasResult(edge->result)) {
    kind = Code::Kind::kWrapper;
    glue.primitive = ir::PrimitiveId{function.tag};
  } else {
    glue.failure = FailureAt(analysis_, summary, call);
  }
  for (ValueId& value : given) {
    value = output_.Portable(value);
    glue.parameters.push_back(output_.Erased(value));
  }
  if (kind == Code::Kind::kFailure) return AddGlue(kind, std::move(glue));

  glue.result = output_.Portable(output_.Erased(edge->result));
  const ValueId signature = domain_.values.Compound(function.kind, given, function.tag);
  const auto [entry, is_new] =
      glue_.try_emplace({edge->callee, signature, glue.result}, codes_.size());
  if (is_new) AddGlue(kind, std::move(glue), edge->callee);
  return entry->second;
}

// The one key that the keys of all its targets broaden to, if there is one.
ValueId Plan::CommonBroadKey(const Uses& uses) const {
  ValueId common;
  for (const uint32_t target : uses.targets) {
    if (codes_[target].kind != Code::Kind::kCopy) return {};
    const ValueId exact = codes_[target].summary->key;
    // A shared copy would lose the facts that rewrites are to use.
    if (domain_.values.WithoutFacts(exact) != exact) return {};
    const ValueId key = CanonicalKey(domain_, Broaden(domain_.values, exact)).key;
    if (common.valid() && common != key) return {};
    common = key;
  }
  return common;
}

void Plan::SolveBroadKeys() {
  for (Uses& uses : uses_) {
    std::sort(uses.targets.begin(), uses.targets.end());
    uses.targets.erase(std::unique(uses.targets.begin(), uses.targets.end()), uses.targets.end());
    if (uses.needs_tag || uses.targets.size() < 2) continue;
    const ValueId key = CommonBroadKey(uses);
    if (!key.valid() || broad_copies_.contains(key)) continue;
    const Summary& broad = analysis_.Solve(key);
    broad_copies_[key] = IsFreeOfErrors(broad) ? AddCopy(broad) : kDead;
  }
}

void Plan::ChooseHeads() {
  for (Uses& uses : uses_) {
    if (!uses.needs_tag) {
      const bool is_single =
          std::all_of(uses.targets.begin(), uses.targets.end(),
                      [&](uint32_t target) { return target == uses.targets[0]; });
      const auto broad = is_single ? broad_copies_.end() : broad_copies_.find(CommonBroadKey(uses));
      if (is_single) uses.head = uses.targets[0];
      if (broad != broad_copies_.end()) uses.head = broad->second;
    }
    if (uses.head == kDead) uses.head = AddGlue(Code::Kind::kTag, {.name = NameOf(uses.example)});
  }
}

}  // namespace anfer::specialize
