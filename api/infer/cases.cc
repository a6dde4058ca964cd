#include "api/infer/cases.h"

#include <utility>

#include "analysis/engine/analysis.h"
#include "analysis/result/cases.h"
#include "analysis/symbolic/parse.h"
#include "api/convert.h"

namespace anfer {
namespace {

// Branches within branches are followed this far, which gives at most eight cases.
constexpr int kMaxCaseDepth = 3;

Result AnalysedAgain(const detail::ResultState& state, analysis::Options options) {
  auto again = std::make_shared<detail::ResultState>(
      std::make_shared<detail::EngineState>(EngineOptions{.threads = 1}, state.limits),
      state.program, std::move(options), state.is_strict);
  again->rules = state.rules;
  return detail::Access::Wrap<Result>(std::move(again));
}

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

Result Result::Refined(const Options& options) const {
  const Options more{.rules = state_->rules,
                     .deadline = options.deadline,
                     .should_stop = options.should_stop,
                     .domains = options.domains};
  return detail::Guarded([&] {
    const analysis::Options added = detail::ToInternal(more, state_->program->module());
    analysis::Options all = state_->options;
    all.facts.insert(all.facts.end(), options.facts.begin(), options.facts.end());
    all.domains = added.domains;
    all.should_stop = added.should_stop;
    return AnalysedAgain(*state_, std::move(all));
  });
}

std::optional<Result> detail::Reanalysed(const ResultState& state, analysis::Options options) {
  try {
    return AnalysedAgain(state, std::move(options));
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
