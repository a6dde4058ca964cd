#pragma once

// The values of formulas at the sample points; samples.h says what they are for.

#include <array>
#include <cstdint>
#include <span>

#include "analysis/symbolic/size_table.h"

namespace anfer::analysis {

// A set of sample points, one bit each.
using SamplePoints = uint32_t;
inline constexpr int kSampleCount = 12;
inline constexpr SamplePoints kAllSamples = (1U << kSampleCount) - 1;

struct Samples {
  std::array<int64_t, kSampleCount> values;
  SamplePoints defined = kAllSamples;
  bool are_small = false;  // Known to fit in 32 bits.
};

// From those of its parts, which the table holds.
Samples SamplesOfMonomial(const SizeTable& table, const SizeNode& node);
Samples SamplesOfSum(const SizeTable& table, int64_t constant, std::span<const Term> terms);
Samples SamplesOf(const SizeTable& table, SizeId size);

}  // namespace anfer::analysis
