#include "api/infer/deploy/witness.h"

#include <algorithm>

#include "analysis/symbolic/conjunction.h"
#include "api/state.h"

namespace anfer::detail {
namespace {

Result AnalysedAt(const Engine& engine, const Result& general, Options options,
                  const Difference::Example& example, const InputSizes& sizes) {
  const std::map<std::string, std::vector<int64_t>> shapes(example.shapes.begin(),
                                                           example.shapes.end());
  for (const auto& [name, type] : general.inputs()) {
    if (const auto shape = shapes.find(name); shape != shapes.end()) {
      options.inputs[name] = Type::Tensor(type.dtype, {shape->second.begin(), shape->second.end()});
    }
    if (const auto value = example.values.find(name); value != example.values.end()) {
      const analysis::Algebra& algebra = sizes.algebra();
      options.facts.push_back(
          sizes.Spell(algebra.Equal(sizes.reader().Find(name), algebra.Constant(value->second))));
    }
  }
  return engine.Infer(Access::Wrap<Program>(Access::StateOf(general)->program), options);
}

}  // namespace

Options WithoutNames(Options options) {
  options.dims.clear();
  options.inputs.clear();
  options.facts.clear();
  return options;
}

Witnesses::Witnesses(Engine engine, const InputSizes& sizes, Result before, Result after,
                     Options options)
    : engine_(std::move(engine)),
      sizes_(sizes),
      before_(std::move(before)),
      after_(std::move(after)),
      options_(WithoutNames(std::move(options))) {}

const Trial* Witnesses::Find(std::span<const ConditionId> conditions, const Test& test) {
  for (const int64_t least : {1, 0}) {
    for (const int64_t target : {1, 2, 13}) {
      std::vector<int64_t> key{least, target};
      for (const ConditionId condition : conditions) key.push_back(condition.index);
      const auto [search, is_new] = searches_.try_emplace(std::move(key));
      if (is_new) {
        search->second =
            FindSmallPoint(sizes_.algebra(), conditions, sizes_.Wishes(conditions, least, target));
      }
      const std::optional<Point>& point = search->second;
      if (!point) break;
      if (const Trial* trial = Try(*point); trial != nullptr && test(*trial)) return trial;
    }
  }
  return nullptr;
}

const Trial* Witnesses::Near(std::span<const ConditionId> conditions, int64_t target) {
  const std::optional<Point> point =
      FindSmallPoint(sizes_.algebra(), conditions, sizes_.Wishes(conditions, 0, target));
  return point ? Try(*point) : nullptr;
}

const Trial* Witnesses::Try(const Point& point) {
  std::vector<int64_t> key;
  Difference::Example example;
  for (const SizeId size : sizes_.sizes()) key.push_back(point.at(size));
  for (const SizeId value : sizes_.values()) {
    const auto found = point.find(value);
    key.push_back(found == point.end() ? INT64_MIN : found->second);
    if (found != point.end()) example.values[sizes_.Spell(value)] = found->second;
  }
  const auto [entry, is_new] = trials_.try_emplace(std::move(key));
  std::optional<Trial>& trial = entry->second;
  if (!is_new) return trial ? &*trial : nullptr;

  const ir::HashSet<std::string> defaulted = DefaultedInputs(before_);
  const auto is_number = [](const Size& size) { return size.number().has_value(); };
  for (const auto& [name, type] : before_.inputs()) {
    if (type.kind != Type::Kind::kTensor || !type.shape) continue;
    if (defaulted.contains(name) && std::ranges::all_of(*type.shape, is_number)) continue;
    std::optional<std::vector<int64_t>> shape = sizes_.ShapeAt(type, point);
    if (!shape) return nullptr;
    example.shapes.emplace_back(name, std::move(*shape));
  }
  try {
    // With numbers, the analysis also sees what the branches that they choose require.
    const Result before = AnalysedAt(engine_, before_, options_, example, sizes_);
    if (!before.ok()) return nullptr;
    const Result after = AnalysedAt(engine_, after_, options_, example, sizes_);
    return &trial.emplace(Trial{point, std::move(example), before, after});
  } catch (const Error& error) {
    if (IsInterruption(error)) throw;
    return nullptr;
  }
}

std::vector<ConditionId> Premises::With(ConditionId more) const {
  std::vector<ConditionId> all = conditions_;
  all.push_back(more);
  return all;
}

bool Premises::Prove(ConditionId claim) const {
  if (!claim.valid()) return false;
  if (claim == analysis::kAlways || std::ranges::count(conditions_, claim) > 0 ||
      informed_.Decide(informed_.Simplify(claim)) == analysis::Truth::kYes) {
    return true;
  }
  const ConditionId denial = plain_.Not(claim);
  if (!denial.valid()) return false;
  if (informed_.With(denial).IsContradictory()) return true;
  const std::vector<analysis::Conjunct> together = SimplifyConjunction(plain_, With(denial));
  return together.size() == 1 && together[0].condition == analysis::kNever;
}

}  // namespace anfer::detail
