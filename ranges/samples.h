#pragma once

// The numbers that a model's values take on real inputs.

#include <map>
#include <optional>
#include <string>
#include <utility>

#include "anfer/ranges.h"
#include "anfer/walk.h"
#include "ranges/interval.h"

namespace anfer::ranges {

class Observations {
 public:
  Observations() = default;
  // Runs the model on each sample. Throws Error if one does not fit, or if the model cannot run.
  Observations(const Engine& engine, const Program& model, Options options,
               const HalfOptions& settings);

  // Nothing if no run gave the value an element. With a NaN, it is everything.
  std::optional<Interval> Of(const NodeView& value) const;

 private:
  // The program that runs is a copy, so a value goes by its node's name and its own.
  using Key = std::pair<std::string, std::string>;
  static Key KeyOf(const NodeView& value);

  void Note(const Key& key, const Datum& datum);

  std::map<Key, Interval> seen_;
};

}  // namespace anfer::ranges
