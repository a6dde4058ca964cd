#pragma once

// The numbers that a model's values take on real inputs.

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "anfer/ranges.h"
#include "anfer/walk.h"
#include "ranges/interval.h"

namespace anfer::ranges {

class Observations {
 public:
  // Runs the model on each sample. Throws Error if one does not fit, or if the model cannot run.
  Observations(const Engine& engine, const Program& model, Options options,
               const HalfOptions& settings);

  // Nothing if no run gave the value an element. With a NaN, it is everything.
  std::optional<Interval> Of(const NodeView& value) const;
  // Of samples that leave the ranges that were given for the inputs.
  const std::vector<Diagnostic>& warnings() const { return warnings_; }

 private:
  using Sample = std::map<std::string, Datum>;
  using Runner = std::function<void(const Sample&)>;
  // The program that runs is a copy, so a value goes by its node's name and its own.
  using Key = std::pair<std::string, std::string>;
  static Key KeyOf(const NodeView& value);

  Runner OnKernels(const Result& result, const Options& options);
  Runner InRuntime(const Engine& engine, const Program& model, const Options& options,
                   const ContextView& entry, const CheckOptions::Runtime& runtime);
  void Note(const Key& key, const Datum& datum);

  std::map<Key, Interval> seen_;
  std::vector<Diagnostic> warnings_;
};

}  // namespace anfer::ranges
