#include "analysis/result/entry_view.h"

#include <deque>

#include "analysis/domain/join.h"

namespace anfer::analysis {

EntryView::EntryView(const Analysis& analysis)
    : analysis_(analysis), domain_(analysis.program().domain()), summaries_(analysis.Reachable()) {
  decltype(by_graph_)::Entries contexts;
  contexts.reserve(summaries_.size());
  for (const Summary* summary : summaries_) contexts.emplace_back(summary->graph, summary);
  by_graph_ = {analysis.program().module().graph_count(), contexts};
  instances_.reserve(summaries_.size());
  for (const Summary* summary : summaries_) {
    instances_.try_emplace(summary);
    for (const CallEdge& call : summary->calls) {
      if (call.callee != nullptr) ++instances_[call.callee].callers;
    }
  }
  Propagate();
}

// Starts from what the first caller says and only ever forgets, so it ends on cycles too.
void EntryView::Propagate() {
  Instance& entry = instances_.at(summaries_[0]);
  entry.is_reached = true;
  entry.is_sole = by_graph_[summaries_[0]->graph].size() == 1 && entry.callers == 0;
  for (std::deque<const Summary*> pending = {summaries_[0]}; !pending.empty();
       pending.pop_front()) {
    const Instance& caller = instances_.at(pending.front());
    for (const CallEdge& call : pending.front()->calls) {
      if (call.callee == nullptr) continue;
      Instance& callee = instances_.at(call.callee);
      SizeList parameters;
      for (size_t at = 0; at < call.actuals.size(); ++at) {
        const SizeId size = domain_.algebra.Substitute(
            call.actuals[at], [&](SizeId symbol) { return TranslateSymbol(caller, symbol); });
        const bool agrees = !callee.is_reached || callee.parameters[at] == size;
        parameters.push_back(agrees ? size : SizeId{});
      }
      if (callee.is_reached && parameters == callee.parameters) continue;
      callee.parameters = std::move(parameters);
      callee.is_sole =
          caller.is_sole && callee.callers == 1 && by_graph_[call.callee->graph].size() == 1;
      callee.is_reached = true;
      pending.push_back(call.callee);
    }
  }
}

const Summary* EntryView::SoleContextOf(ir::GraphId graph) const {
  if (graph == summaries_[0]->graph) return summaries_[0];
  const std::span<const Summary* const> contexts = by_graph_[graph];
  return !contexts.empty() && instances_.at(contexts[0]).is_sole ? contexts[0] : nullptr;
}

SizeId EntryView::TranslateSymbol(const Instance& instance, SizeId id) const {
  const Symbol& symbol = *domain_.sizes().AsSymbol(id);
  if (symbol.kind == Symbol::Kind::kParameter) return instance.parameters[symbol.index];
  return symbol.kind == Symbol::Kind::kInput || instance.is_sole ? id : SizeId{};
}

SizeId EntryView::Translate(const Summary& summary, SizeId size) const {
  if (&summary == summaries_[0] || !domain_.sizes().HasLocal(size)) return size;
  const Instance& instance = instances_.at(&summary);
  return domain_.algebra.Substitute(size, [&](SizeId id) { return TranslateSymbol(instance, id); });
}

ConditionId EntryView::Translate(const Summary& summary, ConditionId condition) const {
  if (!domain_.sizes().HasLocal(condition)) return condition;
  return domain_.algebra.Substitute(condition, [&](SizeId id) { return Translate(summary, id); });
}

ValueId EntryView::Translate(const Summary& summary, ValueId value) const {
  if (&summary == summaries_[0]) return value;
  return Substitute(domain_, value, [&](SizeId id) { return Translate(summary, id); });
}

ValueId EntryView::ValueOf(ir::NodeId id) const {
  const ir::Node& node = analysis_.program().module()[id];
  if (node.owner == summaries_[0]->graph) return summaries_[0]->values[node.slot];
  if (node.kind == ir::NodeKind::kConstant) return analysis_.program().ValueOfConstant(id);
  ValueId common = kBottom;
  for (const Summary* summary : by_graph_[node.owner]) {
    common = Common(common, Translate(*summary, summary->values[node.slot]));
  }
  return common;
}

ValueId EntryView::Common(ValueId a, ValueId b) const {
  FreshSizes fresh{domain_.sizes(), Symbol::kPendingSite};
  const ValueId joined = Joiner(domain_, fresh)(a, b);
  if (!joined.valid()) return kUnknown;
  if (fresh.next == 0) return joined;
  return Substitute(domain_, joined, [&](SizeId id) {
    return fresh.Owns(*domain_.sizes().AsSymbol(id)) ? SizeId{} : id;
  });
}

}  // namespace anfer::analysis
