#include <fmt/format.h>

#include <algorithm>
#include <string>
#include <utility>

#include "analysis/domain/describe.h"
#include "analysis/engine/recursion.h"
#include "analysis/result/diagnostics.h"
#include "analysis/result/provenance.h"
#include "ir/hash_tables.h"

namespace anfer::analysis {
namespace {

// Of a longer call chain, the middle is left out.
constexpr size_t kCallsAtEachEnd = 6;
constexpr size_t kMaxShownOperands = 8;

class Explainer {
 public:
  Explainer(const Analysis& analysis, const SizeNames& names)
      : analysis_(analysis),
        module_(analysis.program().module()),
        domain_(analysis.program().domain()),
        names_(names) {}

  std::vector<Finding> Run() && {
    routes_.emplace(&analysis_.entry(), Route{});
    order_ = {&analysis_.entry()};
    Explore(true);
    const size_t fatal_count = order_.size();
    Explore(false);

    ir::HashSet<std::pair<ir::NodeId, std::string>> reported;
    std::vector<Finding> findings;
    for (size_t at = 0; at < order_.size(); ++at) {
      for (const Problem& problem : order_[at]->problems) {
        if (!reported.emplace(problem.node, problem.code).second) continue;
        findings.push_back({problem.node, Explain(*order_[at], problem, at < fatal_count)});
      }
    }
    if (analysis_.entry().result == kBottom) findings.push_back(NeverReturns());
    return findings;
  }

 private:
  // The call by which a context is first reached, and its parameters in the entry's terms.
  struct Route {
    const Summary* caller = nullptr;
    const CallEdge* call = nullptr;
    SizeList parameters;
  };

  // A failure is fatal where every run gets to it, or where all of a node's choices fail.
  void Explore(bool fatal_only) {
    for (size_t next = 0; next < order_.size(); ++next) {
      const Summary& caller = *order_[next];
      for (const CallEdge& call : caller.calls) {
        const bool is_fatal =
            !call.is_conditional || caller.values[module_[call.node].slot] == kFailed;
        if (call.callee == nullptr || (fatal_only && !is_fatal) || routes_.contains(call.callee)) {
          continue;
        }
        Route route{&caller, &call, call.actuals};
        for (SizeId& size : route.parameters) size = Translate(caller, size);
        routes_.emplace(call.callee, std::move(route));
        order_.push_back(call.callee);
      }
    }
  }

  SizeId Translate(const Summary& summary, SizeId size) const {
    return domain_.algebra.Substitute(size, [&](SizeId id) {
      const Symbol& symbol = *domain_.sizes().AsSymbol(id);
      if (symbol.kind == Symbol::Kind::kParameter)
        return routes_.at(&summary).parameters[symbol.index];
      return names_.HasName(id) ? id : SizeId{};
    });
  }

  std::string Text(const Summary& summary, SizeId size) const {
    return FormatSize(domain_.sizes(), Translate(summary, size), names_.naming());
  }

  std::string Text(const Summary& summary, ValueId value) const {
    return Describe(domain_.values, module_, value,
                    [&](SizeId size) { return Text(summary, size); });
  }

  ir::Diagnostic Explain(const Summary& summary, const Problem& problem, bool is_fatal) const {
    const bool must_fail = problem.kind == Problem::Kind::kMustFail;
    const bool is_error = problem.kind == Problem::Kind::kError || (must_fail && is_fatal);
    const auto text = [&](auto part) { return Text(summary, part); };
    ir::Diagnostic diagnostic{is_error ? ir::Severity::kError : ir::Severity::kWarning,
                              problem.code, PlaceOf(summary, problem.node),
                              problem.Text(text, text)};
    if (must_fail && !is_fatal) diagnostic.message += "; a run that comes this way fails";

    for (size_t which = 0; which < problem.origins.size(); ++which) {
      const ir::NodeId origin = problem.origins[which];
      if (!origin.valid()) continue;
      diagnostic.notes.push_back(
          {PlaceOfOrigin(summary, problem.node, origin),
           fmt::format("{} comes from here", Text(summary, problem.values[which]))});
    }
    if (must_fail && module_.Applies(problem.node, ir::Builtin::kOperator)) {
      diagnostic.notes.push_back({diagnostic.place, Operands(summary, problem.node)});
      AddOrigins(summary, problem, diagnostic);
    }
    AddCallChain(summary, diagnostic);
    return diagnostic;
  }

  // Says where each clashing size comes from. Two sizes are sought in different operands first.
  void AddOrigins(const Summary& summary, const Problem& problem,
                  ir::Diagnostic& diagnostic) const {
    const std::span<const ir::NodeId> operands = module_[problem.node].arguments();
    size_t start = 0;
    for (const SizeId size : problem.sizes) {
      for (size_t step = 0; step < operands.size() && size.valid(); ++step) {
        const size_t at = (start + step) % operands.size();
        if (!Holds(domain_.values, analysis_.ValueOf(summary, operands[at]), size)) continue;
        start = at + 1;
        const ir::NodeId origin = OriginOfSize(analysis_, summary, operands[at], size);
        const ir::Node& node = module_[origin];
        if (node.name.empty()) break;
        const bool is_constant = node.kind == ir::NodeKind::kConstant;
        diagnostic.notes.push_back(
            {is_constant ? diagnostic.place : module_.PlaceOf(origin),
             fmt::format("{} comes from '{}': {}", Text(summary, size), node.name,
                         Text(summary, analysis_.ValueOf(summary, origin)))});
        break;
      }
    }
  }

  // A constant has no place of its own.
  ir::Place PlaceOf(const Summary& summary, ir::NodeId node) const {
    if (module_[node].kind != ir::NodeKind::kConstant) return module_.PlaceOf(node);
    return module_.PlaceOf(module_[summary.graph].location);
  }

  ir::Place PlaceOfOrigin(const Summary& summary, ir::NodeId node, ir::NodeId origin) const {
    for (const CallEdge& call : CallsAt(module_, summary, node)) {
      if (call.callee != nullptr && module_[call.callee->graph].result == origin) {
        return PlaceOf(*call.callee, origin);
      }
    }
    return module_.PlaceOf(module_[origin].kind == ir::NodeKind::kConstant ? node : origin);
  }

  std::string Operands(const Summary& summary, ir::NodeId node) const {
    const std::span<const ir::NodeId> operands = module_[node].arguments();
    std::string text;
    for (size_t at = 0; at < std::min(operands.size(), kMaxShownOperands); ++at) {
      text += (at > 0 ? ", " : "") + Text(summary, analysis_.ValueOf(summary, operands[at]));
    }
    return fmt::format("in {}({}{})", module_.AppliedPrimitive(node)->QualifiedName(), text,
                       operands.size() > kMaxShownOperands ? ", ..." : "");
  }

  std::string Signature(const Summary& summary) const {
    std::string text;
    for (const ir::Parameter& parameter : module_[summary.graph].parameters) {
      text += fmt::format("{}{}: {}", text.empty() ? "" : ", ", module_[parameter.node].name,
                          Text(summary, analysis_.ValueOf(summary, parameter.node)));
    }
    return fmt::format("{}({})", module_[summary.graph].name, text);
  }

  // A block is part of its caller, and a call that has no place stands where its caller is called.
  void AddCallChain(const Summary& innermost, ir::Diagnostic& diagnostic) const {
    std::vector<std::pair<const Summary*, ir::NodeId>> chain;
    for (const Summary* summary = &innermost; summary != &analysis_.entry();) {
      const Route& route = routes_.at(summary);
      if (!module_[summary->graph].is_block) chain.emplace_back(summary, ir::NodeId{});
      if (!chain.empty() &&
          (!chain.back().second.valid() || !module_[chain.back().second].location.valid())) {
        chain.back().second = route.call->node;
      }
      summary = route.caller;
    }
    for (size_t at = 0; at < chain.size(); ++at) {
      if (at < kCallsAtEachEnd || chain.size() - at <= kCallsAtEachEnd) {
        diagnostic.notes.push_back(
            {module_.PlaceOf(chain[at].second),
             fmt::format("in {}, called here", Signature(*chain[at].first))});
      } else if (at == kCallsAtEachEnd) {
        diagnostic.notes.push_back(
            {{}, fmt::format("and through {} more calls", chain.size() - 2 * kCallsAtEachEnd)});
      }
    }
  }

  // Follows calls without a result until one comes round again.
  Finding NeverReturns() const {
    std::vector<ir::GraphId> path;
    ir::HashMap<const Summary*, size_t> visited;
    const Summary* summary = &analysis_.entry();
    ir::NodeId first_call;
    while (visited.emplace(summary, path.size()).second) {
      path.push_back(summary->graph);
      const auto call =
          std::find_if(summary->calls.begin(), summary->calls.end(), [&](const CallEdge& each) {
            return each.result == kBottom && summary->values[module_[each.node].slot] == kBottom;
          });
      if (call == summary->calls.end()) break;
      if (!first_call.valid()) first_call = call->node;
      summary = call->callee;
    }
    // An unrolled recursion repeats its graphs before it repeats a context.
    std::span<const ir::GraphId> cycle = std::span(path).subspan(visited.at(summary));
    cycle = cycle.first(std::find(cycle.begin() + 1, cycle.end(), cycle[0]) - cycle.begin());
    return {first_call,
            {ir::Severity::kError, "never-returns",
             first_call.valid() ? module_.PlaceOf(first_call) : module_.PlaceOf(ir::LocationId{}),
             fmt::format("the program never returns: nothing leads out of {}",
                         NameCycle(module_, cycle))}};
  }

  const Analysis& analysis_;
  const ir::Module& module_;
  const Domain& domain_;
  const SizeNames& names_;
  std::vector<const Summary*> order_;
  ir::HashMap<const Summary*, Route> routes_;
};

}  // namespace

std::vector<Finding> ExplainProblems(const Analysis& analysis, const EntryView& view,
                                     const SizeNames& names) {
  const bool is_clean =
      analysis.entry().result != kBottom &&
      std::all_of(view.summaries().begin(), view.summaries().end(),
                  [](const Summary* summary) { return summary->problems.empty(); });
  if (is_clean) return {};
  return Explainer(analysis, names).Run();
}

}  // namespace anfer::analysis
