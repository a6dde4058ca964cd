#include "view/facts.h"

#include <algorithm>

#include "anfer/walk.h"

namespace anfer::view {
namespace {

constexpr double kLargestFloat16 = 65504;

// The page does without facts that cannot be had, unless the user's own request is at fault.
template <typename Find>
ShownFacts IfAvailable(const Result& result, const ViewOptions& options, bool is_asked_for,
                       Find find) {
  if (!options.facts) return {"These facts were left out of the page."};
  if (!result.ok()) return {"There are none, since the program has an error."};
  try {
    return find();
  } catch (const Error& error) {
    if (is_asked_for || error.diagnostic().code == "cancelled") throw;
    return {"There are none: " + error.diagnostic().message + "."};
  }
}

ShownFacts::OfValue Spelled(const RowsOfValue& rows) {
  switch (rows.kind) {
    case RowsOfValue::Kind::kShared:
      return {"same for all rows"};
    case RowsOfValue::Kind::kApart:
      return {"rows on axis " + std::to_string(rows.axis)};
    case RowsOfValue::Kind::kPositional:
      return {"follows the batch"};
    default:
      return {"rows may mix", true};
  }
}

}  // namespace

ShownFacts BatchFacts(const Result& result, const ViewOptions& options) {
  return IfAvailable(result, options, !options.batch.empty(), [&] {
    const RowReport report = RowsOf(
        result, {.may_assume = options.ranges.may_assume, .should_stop = options.should_stop},
        options.batch);
    ShownFacts facts{
        "The rows of '" + report.verdict.batch + "' are " +
            (report.verdict.independent() ? "independent." : "not proved independent."),
        report.verdict.causes, report.verdict.assumptions};
    for (const auto& [id, rows] : report.values) facts.values[id] = Spelled(rows);
    return facts;
  });
}

ShownFacts RangeFacts(const Result& result, const ViewOptions& options) {
  return IfAvailable(result, options, !options.ranges.inputs.empty(), [&] {
    const RangeDomain domain(options.ranges);
    const Result bounded = result.Refined(Options{.should_stop = options.should_stop}.With(domain));
    const Ranges ranges = RangesOf(bounded, domain);
    ShownFacts facts{"Bounds on the elements. Those that may not fit float16 are marked."};
    for (const Ranges::Hazard& hazard : ranges.hazards)
      facts.findings.push_back({hazard.diagnostic.node, "", hazard.diagnostic.message});
    for (const std::string& text : ranges.assumptions) facts.assumptions.push_back({"", "", text});
    for (const auto& [id, fact] : FactsInAllContexts<RangeDomain>(bounded)) {
      const ValueRange range = fact.range();
      facts.values[id] = {RangeDomain::Describe(fact),
                          std::max(-range.low, range.high) > kLargestFloat16};
    }
    return facts;
  });
}

}  // namespace anfer::view
