#include "analysis/result/inference.h"

#include <fmt/format.h>

#include <algorithm>
#include <iterator>
#include <mutex>
#include <optional>
#include <utility>

#include "analysis/domain/describe.h"
#include "analysis/engine/engine.h"
#include "analysis/result/acceptance.h"
#include "analysis/result/claims.h"
#include "analysis/result/diagnostics.h"
#include "analysis/support/lazy.h"

namespace anfer::analysis {
namespace {

std::vector<ir::Diagnostic> Sorted(std::vector<Finding> findings) {
  const auto position = [&](const Finding& finding) {
    const ir::Place& place = finding.diagnostic.place;
    return std::make_tuple(place.line, place.column, finding.node.index + 1);
  };
  std::stable_sort(findings.begin(), findings.end(),
                   [&](const Finding& a, const Finding& b) { return position(a) < position(b); });
  std::vector<ir::Diagnostic> diagnostics;
  diagnostics.reserve(findings.size());
  for (Finding& finding : findings) diagnostics.push_back(std::move(finding.diagnostic));
  return diagnostics;
}

}  // namespace

struct Inference::State {
  // One analysis, ready to be shown.
  struct Shown {
    explicit Shown(std::shared_ptr<Analysis> solved) : view(std::move(solved)), names(view) {}

    RequiredView view;
    SizeNames names;
  };

  explicit State(std::shared_ptr<Analysis> solved)
      : first(std::move(solved)), domain(first.view.analysis().program().domain()) {}

  // Analyses once more with the requirements as facts, if they might decide something.
  void Refine(const Predecessor* earlier = nullptr) {
    if (!first.view.MayGainFromFacts()) return;
    std::vector<ConditionId> facts;
    for (const RawClaim& claim : Simplified(domain.algebra, first.view.requirements())) {
      facts.push_back(claim.condition);
    }
    std::shared_ptr<Analysis> again =
        facts.empty() ? nullptr : first.view.analysis().With(facts, earlier);
    if (again != nullptr && HasResult(again->entry().result)) second.emplace(std::move(again));
  }

  const Shown& shown() const { return second ? *second : first; }

  std::vector<RawClaim> Requirements() const {
    std::vector<RawClaim> all = first.view.requirements();
    if (second) {
      all.insert(all.end(), second->view.requirements().begin(), second->view.requirements().end());
    }
    return Simplified(domain.algebra, all);
  }

  std::vector<RawClaim> Assumptions() const {
    std::vector<RawClaim> all = CollectAssumptions(first.view.analysis(), first.view.entry_view());
    if (second) {
      // The first analysis's fresh sizes are not shown.
      std::erase_if(all, [&](const RawClaim& c) { return domain.sizes().HasLocal(c.condition); });
      const auto more = CollectAssumptions(second->view.analysis(), second->view.entry_view());
      all.insert(all.end(), more.begin(), more.end());
    }
    return Simplified(domain.algebra, all);
  }

  std::vector<Claim> Spelled(const std::vector<RawClaim>& raw) const {
    std::vector<Claim> claims;
    claims.reserve(raw.size());
    for (const RawClaim& claim : raw) {
      claims.push_back(
          {FormatCondition(domain.sizes(), claim.condition, shown().names.naming()), claim.node});
    }
    return claims;
  }

  // Says which requirements the numbers among the options' dims break.
  static std::vector<Finding> ExplainRefusal(Engine& engine, const ir::Module& module,
                                             const Options& options) {
    const Options loose = WithoutFixedSizes(options);
    if (loose.dims.size() == options.dims.size()) return {};
    State open(engine.Analyze(module, loose));
    open.Refine();
    return ExplainRefusedSizes(open.first.view.analysis(), open.Requirements(), options,
                               open.first.names.naming());
  }

  Shown first;
  std::optional<Shown> second;
  const Domain& domain;
  std::vector<ir::Diagnostic> diagnostics;
  Lazy<std::vector<Claim>> requirements;
  Lazy<std::vector<Claim>> assumptions;
  Lazy<std::vector<UnknownSize>> unknowns;
};

Inference::Inference(Engine& engine, const ir::Module& module, const Options& options)
    : state_(std::make_unique<State>(engine.Analyze(module, options))) {
  Finish(engine, nullptr);
}

Inference::Inference(Engine& engine, const ir::Module& module, const Inference& earlier,
                     std::span<const ir::GraphId> changed, const Options& options) {
  const Predecessor first{earlier.analysis(), changed};
  state_ = std::make_unique<State>(engine.Analyze(module, options, &first));
  const Predecessor second{earlier.state_->shown().view.analysis(), changed};
  Finish(engine, &second);
}

void Inference::Finish(Engine& engine, const Predecessor* refined) {
  const State::Shown& first = state_->first;
  std::vector<Finding> findings;
  const auto add = [&](std::vector<Finding> more) {
    std::move(more.begin(), more.end(), std::back_inserter(findings));
  };
  if (analysis().entry().result == kFailed || first.view.algebra().IsContradictory()) {
    add(State::ExplainRefusal(engine, module(), analysis().program().options()));
  }
  add(ExplainProblems(analysis(), first.view.entry_view(), first.names));
  add(CheckFile(analysis(), first.view.entry_view(), first.names));
  state_->Refine(refined);
  add(CheckAcceptedSizes(first.view, first.names.naming()));
  state_->diagnostics = Sorted(std::move(findings));
}

Inference::Inference(Inference&&) noexcept = default;
Inference::~Inference() = default;

const ir::Module& Inference::module() const { return analysis().program().module(); }
const ValueTable& Inference::values() const { return state_->domain.values; }
const Analysis& Inference::analysis() const { return state_->first.view.analysis(); }
Analysis& Inference::analysis() { return state_->first.view.analysis(); }
const Statistics& Inference::statistics() const { return analysis().statistics(); }
const std::vector<ir::Diagnostic>& Inference::diagnostics() const { return state_->diagnostics; }

bool Inference::HasErrors() const {
  return std::any_of(diagnostics().begin(), diagnostics().end(), [](const ir::Diagnostic& each) {
    return each.severity == ir::Severity::kError;
  });
}

ValueId Inference::ValueOf(ir::NodeId node) const { return state_->shown().view.ValueOf(node); }

ValueId Inference::ValueOf(ir::NodeId node, const Summary* context) const {
  const bool is_inner = context != nullptr && context != &entry_context() &&
                        module()[node].kind != ir::NodeKind::kConstant &&
                        module()[node].owner == context->graph;
  return is_inner ? state_->shown().view.ValueOf(node, *context) : ValueOf(node);
}

const Summary& Inference::entry_context() const { return state_->shown().view.analysis().entry(); }

ValueId Inference::CommonValueOf(std::span<const ir::NodeId> nodes) const {
  ValueId common = kBottom;
  for (const ir::NodeId node : nodes)
    common = state_->shown().view.entry_view().Common(common, ValueOf(node));
  return common;
}

std::string Inference::Format(SizeId size, Spelling spelling) const {
  return FormatSize(state_->domain.sizes(), size, state_->shown().names.naming(), spelling);
}

std::string Inference::Format(ValueId value) const {
  return Describe(values(), module(), value, [&](SizeId size) { return Format(size); });
}

const std::vector<Claim>& Inference::requirements() const {
  return state_->requirements.Get([&] { return state_->Spelled(state_->Requirements()); });
}

const std::vector<Claim>& Inference::assumptions() const {
  return state_->assumptions.Get([&] {
    std::vector<Claim> claims = state_->Spelled(state_->Assumptions());
    for (ir::NodeId node{0}; node.index < module().node_count(); ++node.index) {
      if (!analysis().program().TrustedHint(node).valid() || !HasResult(ValueOf(node))) continue;
      claims.push_back({fmt::format("type_of(\"{}\") == \"{}\"", module()[node].name,
                                    Format(Broaden(state_->domain.values, ValueOf(node)))),
                        node});
    }
    return claims;
  });
}

const std::vector<UnknownSize>& Inference::unknowns() const {
  return state_->unknowns.Get([&] {
    SizeTable& sizes = state_->domain.sizes();
    const RequiredView& view = state_->shown().view;
    std::vector<UnknownSize> unknowns;
    for (const SizeId id : state_->shown().names.InShapes()) {
      const Symbol& symbol = *sizes.AsSymbol(id);
      UnknownSize unknown{Format(id), ir::NodeId{symbol.site}};
      if (const Summary* home = view.entry_view().SoleContextOf(module()[unknown.node].owner)) {
        unknown.upper = view.Simplify(view.entry_view().Translate(*home, symbol.at_most));
      }
      if (symbol.bounds.lower != Interval::kNoLower)
        unknown.lower = sizes.Constant(symbol.bounds.lower);
      if (!unknown.upper.valid() && symbol.bounds.upper != Interval::kNoUpper) {
        unknown.upper = sizes.Constant(symbol.bounds.upper);
      }
      unknowns.push_back(std::move(unknown));
    }
    return unknowns;
  });
}

}  // namespace anfer::analysis
