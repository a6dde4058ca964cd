#pragma once

#include <optional>

#include "anfer/cost.h"

namespace anfer::cost {

// Nothing unless the model has caches: inputs that come back as outputs, longer on one axis.
// `work` is that of one run.
std::optional<Cost::Decoder> DecoderCost(const Result& result, const Size& work);

}  // namespace anfer::cost
