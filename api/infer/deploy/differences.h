#pragma once

// The parts of a diff.

#include <map>
#include <string>
#include <utility>
#include <vector>

#include "anfer/diff.h"
#include "api/infer/deploy/witness.h"

namespace anfer::detail {

// That one of the new model's inputs has the size which it declares.
struct DeclaredSize {
  std::string input;
  size_t axis = 0;
  SizeId given;     // By the old model.
  SizeId declared;  // Invalid if the old model's names cannot spell it.
  bool is_number = false;
};

// Two models, with the new one's sizes read as formulas of the old one's.
struct Comparison {
  Comparison(Result old_result, Result new_result)
      : before(std::move(old_result)), after(std::move(new_result)) {}

  // A difference that several cases show is kept once, as a break if one shows that.
  void Add(Difference difference, const std::string& detail = "");

  Result before;
  Result after;
  InputSizes sizes{before};
  FormulaReader translation{sizes.algebra()};
  std::vector<DeclaredSize> declared;
  Diff diff;

 private:
  std::map<std::string, size_t> positions_;
};

// Compares names, kinds, dtypes and ranks. Sets `translation` and `declared`.
void CompareInputs(Comparison& models);
// Compares the names of the outputs, the operator sets and the cost.
void CompareOutputNames(Comparison& models);
void CompareOpsets(Comparison& models);
void CompareCost(Comparison& models, Witnesses& witnesses);
// Compares, case by case, which sizes are accepted and what the outputs then are.
void CompareCalls(Comparison& models, Witnesses& witnesses);

// How two types are known to differ, whatever their sizes: "kind", "dtype", "rank" or nothing.
std::string_view FormChange(const Type& before, const Type& after);

}  // namespace anfer::detail
