#include "analysis/engine/recursion.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "analysis/domain/join_policy.h"

namespace anfer::analysis {
namespace {

// Contexts of one graph that cannot be joined with each other may exceed the budget by this many.
constexpr size_t kSpareContexts = 256;
// After so many further keys of one graph, the sizes in them are given up.
constexpr size_t kExactWidenings = 128;
// How much deeper and heavier than the root's key a key or a result may get.
constexpr int kMaxExtraDepth = 140;
constexpr uint64_t kMaxExtraWeight = 1 << 16;

// How often a result may rise before its sizes are given up. Each rise costs its weight.
uint32_t ExactRises(const AbstractValue& result) {
  constexpr uint32_t kWeightOfAllRises = 8192;
  return std::clamp<uint32_t>(kWeightOfAllRises / std::max(result.weight, 1U), 8, kExactWidenings);
}

}  // namespace

Recursion::Recursion(const Program& program, Context& root) : program_(program) {
  members_.push_back({&root});
  by_key_[root.key] = 0;
  by_graph_[root.graph] = {0};
}

bool Recursion::IsAncestor(uint32_t ancestor, uint32_t member) const {
  const uint32_t depth = members_[ancestor].depth;
  while (members_[member].depth > depth) {
    const Member& at = members_[member];
    member = members_[at.jump].depth >= depth ? at.jump : at.parent;
  }
  return member == ancestor;
}

bool Recursion::IsOvergrown(ValueId id) const {
  const AbstractValue& value = program_.domain()[id];
  const AbstractValue& root = program_.domain()[members_[0].context->key];
  return value.depth > root.depth + kMaxExtraDepth ||
         value.weight > 4 * uint64_t{root.weight} + kMaxExtraWeight;
}

std::optional<CallKey> Recursion::Resolve(const Context& caller, CallKey call,
                                          bool is_branch) const {
  if (by_key_.contains(call.key)) return call;
  if (IsOvergrown(call.key)) return std::nullopt;
  const Domain& domain = program_.domain();
  const auto found = by_graph_.find(ir::GraphId{domain[call.key].tag});
  if (found == by_graph_.end()) return call;

  const std::vector<uint32_t>& entries = found->second;
  const size_t budget = program_.options().unroll_budget;
  const auto widen = [&](Joiner::Mode mode, const auto& is_eligible) -> std::optional<CallKey> {
    for (auto entry = entries.rbegin(); entry != entries.rend(); ++entry) {
      if (!is_eligible(*entry)) continue;
      ValueId earlier = members_[*entry].context->key;
      if (entries.size() >= budget + kExactWidenings)
        earlier = WithoutSizes(domain.values, earlier);
      std::optional<CallKey> wider = WidenedKey(domain, earlier, call, mode);
      if (wider) return wider;
    }
    return std::nullopt;
  };
  const uint32_t branches = members_[caller.member].branches + (is_branch ? 1 : 0);
  const bool is_spent = entries.size() >= budget;
  std::optional<CallKey> wider = widen(Joiner::Mode::kWidenAlike, [&](uint32_t entry) {
    return is_spent || (members_[entry].branches < branches && IsAncestor(entry, caller.member));
  });
  const size_t spare = domain.join_policy != nullptr ? domain.join_policy->SpareContexts() : 0;
  if (!wider && entries.size() >= budget + spare)
    wider = widen(Joiner::Mode::kWiden, [](uint32_t) { return true; });
  if (wider) return wider;
  if (entries.size() >= budget + kSpareContexts) return std::nullopt;
  return call;
}

ValueId Recursion::Estimate(ValueId key) const {
  const auto found = by_key_.find(key);
  return found == by_key_.end() ? kBottom : members_[found->second].context->result;
}

Problem Recursion::EndlessGrowth(const Context& caller, ir::GraphId callee) const {
  std::vector<ir::GraphId> cycle;
  for (uint32_t at = caller.member;; at = members_[at].parent) {
    cycle.push_back(members_[at].context->graph);
    if (cycle.back() == callee || at == 0) break;
  }
  std::reverse(cycle.begin(), cycle.end());
  if (cycle.front() != callee) cycle.push_back(callee);
  return {.kind = Problem::Kind::kError,
          .code = "endless-growth",
          .message = fmt::format("the recursion {} builds ever larger values",
                                 NameCycle(program_.module(), cycle))};
}

bool Recursion::Deliver(const Context& member, ValueId result, std::vector<MemberCall> calls) {
  members_[member.member].result = result;
  members_[member.member].calls = std::move(calls);
  return running_.fetch_sub(1, std::memory_order_acq_rel) == 1;
}

void Recursion::Schedule(uint32_t member) {
  if (!std::exchange(members_[member].is_due, true)) round_.push_back(member);
}

uint32_t Recursion::Admit(uint32_t caller, const MemberCall& call) {
  const auto [entry, is_new] = by_key_.try_emplace(call.key, members_.size());
  const uint32_t number = entry->second;
  if (!is_new) return number;
  const ir::GraphId graph{program_.domain()[call.key].tag};
  Context& context =
      *owned_.emplace_back(std::make_unique<Context>(call.key, graph, members_[0].context));
  context.member = number;
  const Member& parent = members_[caller];
  const Member& hop = members_[parent.jump];
  const bool can_merge = parent.depth - hop.depth == hop.depth - members_[hop.jump].depth;
  members_.push_back({.context = &context,
                      .parent = caller,
                      .jump = can_merge ? hop.jump : caller,
                      .depth = parent.depth + 1,
                      .branches = parent.branches + (call.is_branch ? 1 : 0)});
  by_graph_[graph].push_back(number);
  Schedule(number);
  return number;
}

// Whether the member's estimate rose.
bool Recursion::Update(Member& member) {
  Context& context = *member.context;
  ValueId wider = WidenedResult(program_.domain(), context.result, member.result);
  if (wider.valid() && wider != context.result &&
      ++member.rises > ExactRises(program_.domain()[wider]))
    wider = WithoutSizes(program_.domain().values, wider);
  const bool was_sound = !member.fault;
  if (was_sound && !wider.valid()) {
    member.fault =
        std::make_unique<Problem>(Problem{.kind = Problem::Kind::kError,
                                          .code = "cannot-join",
                                          .message = "a recursive call cannot give both {} and {}",
                                          .values = {context.result, member.result}});
  } else if (was_sound && IsOvergrown(wider)) {
    // The cycle runs through whichever member asked for this one last.
    const uint32_t caller = member.callers.empty() ? context.member : member.callers.back();
    member.fault =
        std::make_unique<Problem>(EndlessGrowth(*members_[caller].context, context.graph));
  }
  if (!member.fault) return std::exchange(context.result, wider) != wider;
  member.fault->node = program_.module()[context.graph].result;
  context.problems.push_back(*member.fault);
  return false;
}

std::vector<Context*> Recursion::NextRound() {
  const std::vector<uint32_t> evaluated = std::exchange(round_, {});
  for (const uint32_t number : evaluated) members_[number].is_due = false;
  for (const uint32_t caller : evaluated) {
    for (const MemberCall& call : std::exchange(members_[caller].calls, {})) {
      const uint32_t callee = Admit(caller, call);
      if (edges_.emplace(caller, callee).second) members_[callee].callers.push_back(caller);
    }
    for (CallEdge& edge : members_[caller].context->calls) {
      if (edge.key.valid() && edge.callee == nullptr) {
        edge.callee = members_[by_key_.at(edge.key)].context;
      }
    }
  }
  for (const uint32_t number : evaluated) {
    if (!Update(members_[number])) continue;
    for (const uint32_t caller : members_[number].callers) Schedule(caller);
  }
  running_.store(round_.size(), std::memory_order_relaxed);
  std::vector<Context*> due;
  for (const uint32_t number : round_) due.push_back(members_[number].context);
  return due;
}

std::string NameCycle(const ir::Module& module, std::span<const ir::GraphId> cycle) {
  constexpr size_t kMaxNamed = 8;
  std::string text;
  for (const ir::GraphId graph : cycle.first(std::min(cycle.size(), kMaxNamed))) {
    text += fmt::format("@{} -> ", module[graph].name);
  }
  return fmt::format("{}{}@{}", text, cycle.size() > kMaxNamed ? "... -> " : "",
                     module[cycle.front()].name);
}

}  // namespace anfer::analysis
