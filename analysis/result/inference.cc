#include "analysis/result/inference.h"

#include <fmt/core.h>

#include <algorithm>
#include <mutex>
#include <utility>

#include "analysis/domain/describe.h"
#include "analysis/engine/engine.h"
#include "analysis/result/claims.h"
#include "analysis/result/diagnostics.h"

namespace anfer::analysis {
namespace {

// A value that is worked out on first use, by one thread.
template <typename T>
class Lazy {
 public:
  template <typename Make>
  const T& Get(const Make& make) {
    std::call_once(once_, [&] { value_ = make(); });
    return value_;
  }

 private:
  std::once_flag once_;
  T value_;
};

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
  explicit State(std::shared_ptr<Analysis> solved)
      : analysis(std::move(solved)),
        domain(analysis->program().domain()),
        view(*analysis),
        names(*analysis, view) {}

  std::vector<Claim> Spelled(const std::vector<RawClaim>& raw) const {
    std::vector<Claim> claims;
    claims.reserve(raw.size());
    for (const RawClaim& claim : raw) {
      claims.push_back(
          {FormatCondition(domain.sizes(), claim.condition, names.naming()), claim.node});
    }
    return claims;
  }

  std::shared_ptr<Analysis> analysis;
  const Domain& domain;
  EntryView view;
  SizeNames names;
  std::vector<ir::Diagnostic> diagnostics;
  Lazy<std::vector<Claim>> requirements;
  Lazy<std::vector<Claim>> assumptions;
  Lazy<std::vector<UnknownSize>> unknowns;
};

Inference::Inference(Engine& engine, const ir::Module& module, const Options& options)
    : state_(std::make_unique<State>(engine.Analyze(module, options))) {
  std::vector<Finding> findings = ExplainProblems(analysis(), state_->view, state_->names);
  for (Finding& finding : CheckFile(analysis(), state_->view, state_->names)) {
    findings.push_back(std::move(finding));
  }
  state_->diagnostics = Sorted(std::move(findings));
}

Inference::Inference(Inference&&) noexcept = default;
Inference::~Inference() = default;

const ir::Module& Inference::module() const { return analysis().program().module(); }
const ValueTable& Inference::values() const { return state_->domain.values; }
const Analysis& Inference::analysis() const { return *state_->analysis; }
Analysis& Inference::analysis() { return *state_->analysis; }
const Statistics& Inference::statistics() const { return analysis().statistics(); }
const std::vector<ir::Diagnostic>& Inference::diagnostics() const { return state_->diagnostics; }

bool Inference::HasErrors() const {
  return std::any_of(diagnostics().begin(), diagnostics().end(), [](const ir::Diagnostic& each) {
    return each.severity == ir::Severity::kError;
  });
}

ValueId Inference::ValueOf(ir::NodeId node) const { return state_->view.ValueOf(node); }

ValueId Inference::CommonValueOf(std::span<const ir::NodeId> nodes) const {
  ValueId common = kBottom;
  for (const ir::NodeId node : nodes) common = state_->view.Common(common, ValueOf(node));
  return common;
}

std::string Inference::Format(SizeId size, Spelling spelling) const {
  return FormatSize(state_->domain.sizes(), size, state_->names.naming(), spelling);
}

std::string Inference::Format(ValueId value) const {
  return Describe(values(), module(), value, [&](SizeId size) { return Format(size); });
}

const std::vector<Claim>& Inference::requirements() const {
  return state_->requirements.Get(
      [&] { return state_->Spelled(CollectRequirements(analysis(), state_->view)); });
}

const std::vector<Claim>& Inference::assumptions() const {
  return state_->assumptions.Get([&] {
    std::vector<Claim> claims = state_->Spelled(CollectAssumptions(state_->view));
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
    std::vector<UnknownSize> unknowns;
    for (const SizeId id : state_->names.InShapes()) {
      const Symbol& symbol = *sizes.AsSymbol(id);
      UnknownSize unknown{Format(id), ir::NodeId{symbol.site}};
      if (const Summary* home = state_->view.SoleContextOf(module()[unknown.node].owner)) {
        unknown.upper = state_->view.Translate(*home, symbol.at_most);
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
