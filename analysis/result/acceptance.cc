#include "analysis/result/acceptance.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>
#include <optional>
#include <string>
#include <utility>

#include "analysis/result/claims.h"
#include "analysis/symbolic/interval.h"
#include "analysis/symbolic/periodic_set.h"
#include "ir/hash_tables.h"

namespace anfer::analysis {
namespace {

using FixedSizes = std::vector<std::pair<SizeId, int64_t>>;

std::optional<int64_t> AsNumber(std::string_view text) {
  int64_t number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return number;
}

bool Mentions(const SizeTable& sizes, ConditionId condition, SizeId symbol) {
  bool found = false;
  sizes.ForEachSymbol(condition, [&](SizeId each) { found = found || each == symbol; });
  return found;
}

ConditionId AtSizes(const Algebra& algebra, ConditionId condition, const FixedSizes& fixed,
                    SizeId except = {}) {
  return algebra.Substitute(condition, [&](SizeId symbol) {
    for (const auto& [each, number] : fixed) {
      if (each == symbol && each != except) return algebra.Constant(number);
    }
    return symbol;
  });
}

// "the nearest accepted values of height are 64 and 96", or nothing.
std::string Nearest(const Algebra& algebra, const std::vector<RawClaim>& requirements,
                    const FixedSizes& fixed, SizeId symbol, int64_t number) {
  const SizeTable& sizes = algebra.table();
  std::vector<ConditionId> own;
  for (const RawClaim& claim : requirements) {
    const ConditionId condition = AtSizes(algebra, claim.condition, fixed, symbol);
    if (SoleSymbol(sizes, condition) == symbol) own.push_back(condition);
  }
  const auto accepted = PeriodicSet::Solve(sizes, algebra.And(own), symbol, {.lower = 1});
  if (!accepted || accepted->Contains(number)) return "";
  std::vector<int64_t> nearest;
  for (const auto& each : {accepted->LastBelow(number), accepted->FirstAbove(number)}) {
    if (each) nearest.push_back(*each);
  }
  if (nearest.empty()) return "";
  return fmt::format("; the nearest accepted {} of {} {} {}",
                     nearest.size() > 1 ? "values" : "value", sizes.AsSymbol(symbol)->name,
                     nearest.size() > 1 ? "are" : "is", fmt::join(nearest, " and "));
}

Finding About(const Analysis& analysis, ir::NodeId node, ir::Severity severity, std::string code,
              std::string message) {
  return {
      node,
      {severity, std::move(code), analysis.program().module().PlaceOf(node), std::move(message)}};
}

}  // namespace

std::vector<Finding> CheckAcceptedSizes(const RequiredView& view, const Naming& naming) {
  const Analysis& analysis = view.analysis();
  const std::vector<RawClaim>& requirements = view.requirements();
  if (requirements.empty() || !HasResult(analysis.entry().result)) return {};
  const Algebra& given = analysis.program().domain().algebra;
  const SizeTable& sizes = given.table();
  if (view.algebra().IsContradictory()) {
    const std::vector<RawClaim> simplified = Simplified(given, requirements);
    const RawClaim& last = simplified.empty() ? requirements.back() : simplified.back();
    return {About(analysis, last.node, ir::Severity::kWarning, "no-accepted-size",
                  "no input sizes meet the requirements of this node and those before it")};
  }

  SizeList symbols;
  ir::HashSet<SizeId> seen;
  std::vector<ConditionId> not_empty;
  for (const RawClaim& claim : requirements) {
    sizes.ForEachSymbol(claim.condition, [&](SizeId symbol) {
      if (!seen.insert(symbol).second) return;
      symbols.push_back(symbol);
      not_empty.push_back(view.algebra().LessEqual(SmallSize(1), symbol));
    });
  }
  const Algebra usual = view.algebra().With(not_empty);
  if (usual.IsContradictory()) return {};
  std::vector<Finding> findings;
  const Algebra filled = given.With(not_empty);
  for (const SizeId symbol : symbols) {
    const Interval bounds = usual.Bounds(symbol);
    if (!IsPoint(bounds) || IsPoint(filled.Bounds(symbol))) continue;
    Algebra so_far = filled;
    ir::NodeId node;
    for (size_t at = 0; at < requirements.size() && !IsPoint(so_far.Bounds(symbol)); ++at) {
      so_far = so_far.With(requirements[at].condition);
      node = requirements[at].node;
    }
    findings.push_back(About(
        analysis, node, ir::Severity::kWarning, "frozen-axis",
        fmt::format(
            "'{}' is declared dynamic, but only {} is accepted: the export may have frozen it",
            FormatSize(sizes, symbol, naming), bounds.lower)));
  }
  return findings;
}

Options WithoutFixedSizes(Options options) {
  std::erase_if(options.dims, [](const auto& dim) { return AsNumber(dim.second).has_value(); });
  return options;
}

std::vector<Finding> ExplainRefusedSizes(const Analysis& open,
                                         const std::vector<RawClaim>& requirements,
                                         const Options& options, const Naming& naming) {
  const Algebra& algebra = open.program().domain().algebra;
  const SizeTable& sizes = algebra.table();
  FixedSizes fixed;
  for (const auto& [name, formula] : options.dims) {
    const SizeId symbol = open.program().inputs().SizeNamed(name);
    const std::optional<int64_t> number = AsNumber(formula);
    if (number && sizes.AsSymbol(symbol) != nullptr) fixed.emplace_back(symbol, *number);
  }
  std::vector<Finding> findings;
  for (const RawClaim& claim : requirements) {
    const ConditionId left = AtSizes(algebra, claim.condition, fixed);
    // What is left may be only the excuse that an open size is 0.
    std::vector<ConditionId> facts = {left};
    sizes.ForEachSymbol(left,
                        [&](SizeId s) { facts.push_back(algebra.LessEqual(SmallSize(1), s)); });
    if (!algebra.With(facts).IsContradictory()) continue;
    std::vector<std::string> culprits;
    std::string advice;
    for (const auto& [symbol, number] : fixed) {
      if (!Mentions(sizes, claim.condition, symbol)) continue;
      culprits.push_back(fmt::format("{}={}", sizes.AsSymbol(symbol)->name, number));
      advice += Nearest(algebra, requirements, fixed, symbol, number);
    }
    if (culprits.empty()) continue;
    findings.push_back(About(open, claim.node,
                             left == kNever ? ir::Severity::kError : ir::Severity::kWarning,
                             "requirement",
                             fmt::format("{} {} the requirement {}{}", fmt::join(culprits, " and "),
                                         culprits.size() > 1 ? "break" : "breaks",
                                         FormatCondition(sizes, claim.condition, naming), advice)));
    findings.back().node = {};  // It goes before the failures that it explains.
  }
  return findings;
}

}  // namespace anfer::analysis
