#pragma once

// What the files of rows share, and what they give to the registry.

#include <string_view>

#include "ir/registry.h"

namespace anfer::ir::dialects {

using enum Purity;
using enum Fails;
using enum Scalars;
using enum Agreement;

inline constexpr std::string_view kDirections = "forward reverse bidirectional";
inline constexpr std::string_view kActivations =
    "Affine Clip Elu HardSigmoid LeakyRelu Relu ScaledTanh Sigmoid Softplus Softsign Tanh "
    "ThresholdedRelu";

extern const Dialect kBuiltins;
extern const Dialect kAnfer;
extern const Dialect kOnnx;
extern const Dialect kMl;
extern const Dialect kPreview;
extern const Dialect kTraining;
extern const Dialect kMicrosoft;
extern const Dialect kNchwc;

}  // namespace anfer::ir::dialects
