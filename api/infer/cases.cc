#include "api/infer/cases.h"

#include <utility>

#include "analysis/engine/analysis.h"
#include "analysis/result/cases.h"
#include "analysis/symbolic/parse.h"

namespace anfer {
namespace {

// Branches within branches are followed this far, which gives at most eight cases.
constexpr int kMaxCaseDepth = 3;

// The conditions in the spelling of reports. They name only what the result's inputs do.
std::string Canonical(const Result& result, const std::string& condition) {
  const analysis::Program& program = detail::InferenceOf(result).analysis().program();
  const auto named = [&](std::string_view name) { return program.inputs().SizeNamed(name); };
  const analysis::ConditionId id =
      ParseCondition(analysis::Algebra(program.domain().sizes()), condition, named).id;
  const analysis::Naming naming{
      .is_taken = [&](std::string_view name) { return named(name).valid(); }};
  return id.valid() ? FormatCondition(program.domain().sizes(), id, naming) : condition;
}

// Nothing if the result has no main branch, or if a fact about its condition does not decide it.
std::vector<Case> Split(const Result& result, const std::string& so_far, int depth) {
  const detail::ResultState& state = *detail::Access::StateOf(result);
  const std::optional<analysis::MainBranch> branch =
      depth < kMaxCaseDepth ? FindMainBranch(state.inference) : std::nullopt;
  if (!branch) return {};
  std::vector<Case> cases;
  for (const std::string& fact : {branch->condition, "not (" + branch->condition + ")"}) {
    analysis::Options options = state.options;
    options.facts.push_back(fact);
    const std::optional<Result> side = Reanalysed(state, std::move(options));
    if (!side || !IsDecided(detail::InferenceOf(*side), branch->selector)) return {};
    const std::string condition = so_far + "(" + fact + ")";
    std::vector<Case> inner = Split(*side, condition + " and ", depth + 1);
    if (inner.empty()) inner.push_back({Canonical(*side, condition), *side});
    cases.insert(cases.end(), inner.begin(), inner.end());
  }
  return cases;
}

}  // namespace

std::optional<Result> detail::Reanalysed(const ResultState& state, analysis::Options options) {
  try {
    auto again = std::make_shared<ResultState>(
        std::make_shared<EngineState>(EngineOptions{.threads = 1}, state.limits), state.program,
        std::move(options), state.is_strict);
    again->rules = state.rules;
    return Access::Wrap<Result>(std::move(again));
  } catch (const ir::InputError&) {
    return std::nullopt;
  }
}

const std::vector<Case>& Result::cases() const {
  return state_->cases.Get([this] {
    return state_->program->is_onnx() && ok() ? Split(*this, "", 0) : std::vector<Case>();
  });
}

}  // namespace anfer
