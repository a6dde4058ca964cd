#pragma once

// Proves a claim of all calls that an old model accepts, or finds a call that refutes it.

#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "anfer/diff.h"
#include "api/infer/deploy/input_sizes.h"

namespace anfer::detail {

// Both models, analysed again for one call.
struct Trial {
  Point point;
  Difference::Example example;
  Result before;  // It is ok().
  Result after;
};

class Witnesses {
 public:
  using Test = std::function<bool(const Trial&)>;

  Witnesses(Engine engine, const InputSizes& sizes, Result before, Result after, Options options);

  // A call that meets the conditions and passes the test. It has empty inputs only if it must.
  const Trial* Find(std::span<const ConditionId> conditions, const Test& test);
  // A call that meets the conditions, with sizes near the target.
  const Trial* Near(std::span<const ConditionId> conditions, int64_t target);

 private:
  const Trial* Try(const Point& point);

  Engine engine_;
  const InputSizes& sizes_;
  Result before_;
  Result after_;
  Options options_;
  // Many outputs share one formula, so both the searches and the analyses repeat.
  std::map<std::vector<int64_t>, std::optional<Point>> searches_;
  std::map<std::vector<int64_t>, std::optional<Trial>> trials_;
};

// Conditions that are taken as true.
class Premises {
 public:
  Premises(const analysis::Algebra& plain, std::vector<ConditionId> conditions)
      : plain_(plain), conditions_(std::move(conditions)), informed_(plain.With(conditions_)) {}

  std::vector<ConditionId> With(ConditionId more) const;
  // False means that there is no proof.
  bool Prove(ConditionId claim) const;

 private:
  analysis::Algebra plain_;
  std::vector<ConditionId> conditions_;
  analysis::Algebra informed_;
};

// The options without what names one model's inputs and sizes.
Options WithoutNames(Options options);

}  // namespace anfer::detail
