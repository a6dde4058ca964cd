#pragma once

#include <map>
#include <string>

#include "analysis/result/inference.h"
#include "api/infer/deploy/input_sizes.h"

namespace anfer::detail {

// For the inputs whose elements go on to index something, a range in which they fit at these sizes.
// It is a guess to draw samples from, and no promise.
std::map<std::string, analysis::Interval> IndexBounds(const analysis::Inference& inference,
                                                      const InputSizes& sizes, const Point& point);

}  // namespace anfer::detail
