#pragma once

#include <optional>
#include <string>

#include "analysis/result/inference.h"

namespace anfer::analysis {

// A branch that holds at least half of the program, and that the analysis could not decide.
struct MainBranch {
  ir::NodeId selector;
  // When it takes its first side, as a fact about the inputs' sizes and values.
  std::string condition;
};

// For a module that the ONNX reader made. Nothing if there is none, or if its condition depends on
// other data.
std::optional<MainBranch> FindMainBranch(const Inference& inference);

// Whether every run takes the same side.
bool IsDecided(const Inference& inference, ir::NodeId selector);

}  // namespace anfer::analysis
