// HalfModel and its report.

#include <fmt/format.h>

#include <iterator>

#include "anfer/json.h"
#include "ranges/errors.h"
#include "ranges/half_writer.h"
#include "ranges/report.h"

namespace anfer {
namespace ranges {

struct HalfState {
  template <typename Finish>
  auto Build(Scratch& scratch, Finish finish) const {
    const ContextView entry = ContextsOf(result)[0];
    ModuleBuilder builder(entry);
    return finish(builder, WriteHalf(builder, entry, plan, scratch));
  }

  Engine engine;
  Program model;
  Options options;
  Result result;
  HalfPlan plan;
};

namespace {

void CheckSettings(const Program& model, const HalfOptions& settings) {
  constexpr int kFirstBFloatOpset = 13;
  // The attribute of Cast was a string before.
  constexpr int kFirstOpset = 6;
  if (settings.to != DType::kFloat16 && settings.to != DType::kBFloat16)
    Refuse("bad-option", "half precision is float16 or bfloat16");
  if (!(settings.margin >= 1) || std::isinf(settings.margin))
    Refuse("bad-option", "the margin must be a number from 1 on");
  const std::map<std::string, int> opsets = model.OperatorSets();
  const int first = settings.to == DType::kFloat16 ? kFirstOpset : kFirstBFloatOpset;
  if (opsets.contains("") && opsets.at("") < first)
    Refuse("bad-option", fmt::format("{} needs opset {}, and the model has {}", NameOf(settings.to),
                                     first, opsets.at("")));
}

std::string CountToJson(const HalfReport::Count& count) {
  return JsonObject({{"proved", std::to_string(count.proved)},
                     {"sampled", std::to_string(count.sampled)},
                     {"kept", std::to_string(count.kept)}});
}

std::string KeptLines(const std::vector<HalfReport::Kept>& kept, size_t most) {
  std::map<std::string, std::vector<const HalfReport::Kept*>> by_code;
  for (const HalfReport::Kept& each : kept) by_code[each.code].push_back(&each);
  std::string text;
  for (const auto& [code, group] : by_code) {
    text += fmt::format("{}: {} in float32\n", code, group.size());
    for (size_t at = 0; at < std::min(group.size(), most); ++at)
      text += "  " + Printable(group[at]->node + ": " + group[at]->message) + "\n";
  }
  return text;
}

}  // namespace
}  // namespace ranges

HalfModel::HalfModel(const Engine& engine, const Program& model, const Options& options,
                     const HalfOptions& settings) {
  ranges::CheckSettings(model, settings);
  const RangeDomain domain =
      ranges::Internal::Narrowed(RangeDomain({settings.inputs, options.may_assume}), settings.to);
  // The caller's domains know nothing of the new types.
  Options plain = options;
  plain.domains.clear();
  const Result result = engine.Infer(model, plain.With(domain));
  ranges::RequireFittingRanges(result, domain);
  const ranges::Observations observations(engine, model, plain, settings);
  ranges::HalfPlan plan(engine, result, settings, observations);
  plan.report.assumptions = ranges::AssumptionsOf(result);
  plan.report.warnings = ranges::OtherDiagnostics(result);
  std::ranges::copy(observations.warnings(), std::back_inserter(plan.report.warnings));
  state_ = std::make_shared<const ranges::HalfState>(
      ranges::HalfState{engine, model, plain, result, std::move(plan)});
}

const HalfReport& HalfModel::report() const { return state_->plan.report; }

Program HalfModel::ToProgram() const {
  ranges::Scratch heap;
  return state_->Build(heap, [&](ModuleBuilder& builder, ModuleBuilder::Graph entry) {
    return builder.BuildModel(entry, state_->model, state_->engine, state_->options);
  });
}

std::string HalfModel::Bytes() const {
  ranges::Scratch heap;
  return state_->Build(heap, [&](ModuleBuilder& builder, ModuleBuilder::Graph entry) {
    return builder.EncodeModel(entry, state_->model, state_->engine, state_->options);
  });
}

void HalfModel::Save(const std::string& path) const {
  // A model in one file is under 2 GiB.
  ranges::Scratch scratch =
      state_->model.has_external_data() && path != "-" ? ranges::Scratch(path) : ranges::Scratch();
  state_->Build(scratch, [&](ModuleBuilder& builder, ModuleBuilder::Graph entry) {
    builder.SaveModel(entry, state_->model, state_->engine, state_->options, path);
  });
}

std::string ToJson(const HalfReport& report) {
  std::vector<std::string> kept;
  kept.reserve(report.kept.size());
  for (const HalfReport::Kept& each : report.kept) {
    kept.push_back(JsonObject({{"node", QuotedForJson(each.node)},
                               {"op", QuotedForJson(each.op)},
                               {"code", QuotedForJson(each.code)},
                               {"message", QuotedForJson(each.message)}}));
  }
  return JsonReport()
      .Add("to", QuotedForJson(NameOf(report.to)))
      .Add("nodes", ranges::CountToJson(report.nodes))
      .Add("products", ranges::CountToJson(report.products))
      .Add("casts", std::to_string(report.casts))
      .AddArray("kept", kept)
      .Add("sampled", JsonStrings(report.sampled))
      .Add("assumptions", JsonStrings(report.assumptions))
      .Text();
}

std::string ToSummary(const HalfReport& report, bool verbose) {
  constexpr const char* kRow = "{:<20}{:>8}{:>10}\n";
  const std::string to(NameOf(report.to));
  return fmt::format(kRow, "", "nodes", "products") +
         fmt::format(kRow, to + ", proved", report.nodes.proved, report.products.proved) +
         fmt::format(kRow, to + ", sampled", report.nodes.sampled, report.products.sampled) +
         fmt::format(kRow, "float32", report.nodes.kept, report.products.kept) +
         fmt::format("{:<20}{:>8}\n", "new casts", report.casts) +
         ranges::KeptLines(report.kept, verbose ? SIZE_MAX : 1) +
         ranges::AssumptionLines(report.assumptions, verbose);
}

}  // namespace anfer
