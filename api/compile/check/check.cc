// Compares a simplified model with its original on sample inputs.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "api/compile/check/agreement.h"
#include "api/compile/check/runners.h"
#include "api/compile/check/sampler.h"
#include "api/convert.h"

namespace anfer {
namespace {

using detail::Runners;
using detail::SimplifiedState;
using Inputs = CheckOptions::Inputs;

// A verdict and an interruption end the check. Any other failure is an obstacle to one attempt.
std::string ObstacleIn(const std::runtime_error& failure) {
  const auto* error = dynamic_cast<const Error*>(&failure);
  if (error == nullptr) return failure.what();
  if (error->diagnostic().code == "check-failed" || detail::IsInterruption(*error)) throw *error;
  return error->diagnostic().message;
}

std::string ShapesOf(const Inputs& inputs) {
  constexpr size_t kMostShown = 4;
  std::vector<std::string> parts;
  for (const auto& [name, datum] : inputs)
    parts.push_back(fmt::format("{}[{}]", name, fmt::join(datum.tensor.shape, ", ")));
  if (parts.size() > kMostShown) {
    parts.resize(kMostShown);
    parts.emplace_back("...");
  }
  return parts.empty() ? "no inputs" : fmt::to_string(fmt::join(parts, ", "));
}

// Of the model with its inputs and outputs as the simplifier found them.
Result AnalyseOriginal(const SimplifiedState& state) {
  const formats::onnx::Model& model = state.program->model;
  auto program = std::make_shared<detail::ProgramState>(detail::ProgramState{
      {state.before.Clone(), model.bytes, model.layouts, model.has_external_data, model.limits},
      state.program->name});
  if (state.is_cut) program->model.layouts.clear();
  Options options = state.given;
  options.trust_defaults = false;
  return state.engine.Infer(detail::Access::Wrap<Program>(std::move(program)), options);
}

class Checker {
 public:
  Checker(const SimplifiedState& state, const std::vector<Inputs>& given)
      : original_(AnalyseOriginal(state)), sampler_(original_, state.fixed_inputs), given_(given) {
    for (const Inputs& inputs : given) sampler_.Validate(inputs);
    cases_ = detail::CasesOrWhole(original_);
    std::erase_if(cases_, [](const Case& each) { return !each.result.ok(); });
  }

  // Nothing if the original cannot be run this way.
  std::optional<CheckReport> Check(const std::function<Runners()>& prepare) {
    try {
      const Runners runners = detail::Guarded(prepare);
      CheckReport report = given_.empty() ? CheckDrawn(runners) : CheckGiven(runners);
      if (report.samples == 0) return std::nullopt;
      if (runners.made_up.empty()) return report;
      report.unchecked.push_back(
          fmt::format("operators without a kernel, whose results were made up for both models: {}",
                      fmt::join(runners.made_up, ", ")));
      return report;
    } catch (const std::runtime_error& failure) {
      obstacle_ = ObstacleIn(failure);
      return std::nullopt;
    }
  }

  const std::string& obstacle() const { return obstacle_; }

 private:
  CheckReport CheckDrawn(const Runners& runners) {
    constexpr int kWantedSamples = 2;
    CheckReport report;
    for (const Case& each : cases_) {
      int samples = 0;
      for (size_t at = 0; at < detail::Sampler::kAttempts && samples < kWantedSamples; ++at)
        samples += Compare(runners, each.result, {}, at) ? 1 : 0;
      if (samples == 0)
        report.unchecked.push_back(fmt::format("the case {}: {}", each.condition, obstacle_));
      report.samples += samples;
    }
    return report;
  }

  // Every one must run.
  CheckReport CheckGiven(const Runners& runners) {
    for (const Inputs& inputs : given_) {
      bool ran = false;
      for (size_t at = 0; at < detail::Sampler::kAttempts * cases_.size() && !ran; ++at)
        ran = Compare(runners, cases_[at % cases_.size()].result, inputs, at / cases_.size());
      if (!ran) return {};
    }
    return {.samples = static_cast<int>(given_.size())};
  }

  // Whether the original ran. Throws if the simplified model then does anything else.
  bool Compare(const Runners& runners, const Result& side, const Inputs& given, size_t attempt) {
    Inputs inputs;
    std::vector<Datum> want;
    try {
      inputs = sampler_.Draw(side, given, attempt);
      want = detail::Guarded([&] { return runners.before(inputs); });
    } catch (const std::runtime_error& failure) {
      std::string obstacle = ObstacleIn(failure);
      if (attempt == 0) obstacle_ = std::move(obstacle);
      return false;
    }
    const auto refuse = [&](const std::string& what) {
      detail::Fail("check-failed", fmt::format("on a sample with {}, {}", ShapesOf(inputs), what));
    };
    std::vector<Datum> got;
    try {
      got = detail::Guarded([&] { return runners.after(inputs); });
    } catch (const std::runtime_error& failure) {
      const auto* error = dynamic_cast<const Error*>(&failure);
      if (error != nullptr && error->diagnostic().code == "cannot-check") throw;
      refuse("only the simplified model fails: " + ObstacleIn(failure));
    }
    const std::vector<Value>& outputs = original_.outputs();
    if (want.size() != outputs.size() || got.size() != outputs.size())
      refuse("the outputs differ in number");
    for (size_t at = 0; at < outputs.size(); ++at) {
      if (const std::optional<std::string> how = detail::Disagreement(want[at], got[at]))
        refuse(fmt::format("the outputs differ: in '{}', {}", outputs[at].name, *how));
    }
    return true;
  }

  const Result original_;
  const detail::Sampler sampler_;
  const std::vector<Inputs>& given_;
  std::vector<Case> cases_;
  std::string obstacle_;
};

}  // namespace

CheckReport Simplified::Check(const CheckOptions& options) const {
  Checker checker(*state_, options.samples);
  const auto natively = [&](bool makes_up) {
    return checker.Check([&] { return detail::NativeRunners(*state_, makes_up); });
  };
  if (std::optional<CheckReport> report = natively(/*makes_up=*/false)) return std::move(*report);
  std::string in_runtime;
  if (options.runtime) {
    if (std::optional<CheckReport> report = checker.Check(
            [&] { return detail::RuntimeRunners(*state_, Bytes(), options.runtime); })) {
      report->used_runtime = true;
      return std::move(*report);
    }
    in_runtime = checker.obstacle();
  }
  if (std::optional<CheckReport> report = natively(/*makes_up=*/true)) {
    if (options.runtime) report->unchecked.push_back("the runtime's results: " + in_runtime);
    return std::move(*report);
  }
  detail::Fail(
      "cannot-check",
      fmt::format(
          "the models could not be compared on {}: {}{}",
          options.samples.empty() ? "any drawn sample (--sample gives your own)" : "a given sample",
          checker.obstacle(), options.runtime ? "; and in the runtime: " + in_runtime : ""));
}

int Simplified::Check() const { return Check({}).samples; }

}  // namespace anfer
