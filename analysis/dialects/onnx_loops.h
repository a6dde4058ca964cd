#pragma once

#include <span>

#include "analysis/engine/higher_order.h"

namespace anfer::analysis {

// ONNX's Loop, Scan and SequenceMap.
std::span<const HigherOrderRule> OnnxLoopRules();

}  // namespace anfer::analysis
