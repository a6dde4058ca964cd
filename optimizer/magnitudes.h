#pragma once

#include <cmath>

namespace anfer::optimizer {

// The span of the absolute values of some numbers. Zeros are noted apart, and NaN counts as
// infinite.
struct Magnitudes {
  // Weights and factors up to this leave 30 decimal orders of a float to the activations.
  static constexpr double kOrdinary = 1e8;

  double least = INFINITY;
  double greatest = 0;
  bool has_zero = false;

  void Add(double number) {
    const double size = std::isnan(number) ? INFINITY : std::fabs(number);
    has_zero |= size == 0;
    if (size != 0 && size < least) least = size;
    if (size > greatest) greatest = size;
  }

  bool IsOrdinary() const { return greatest <= kOrdinary; }
  // Whether these, the factors and all their products are ordinary, and no product underflows.
  bool CanBeScaledBy(const Magnitudes& factors) const {
    constexpr double kLeastNormal = 0x1p-126;
    return IsOrdinary() && factors.IsOrdinary() && greatest * factors.greatest <= kOrdinary &&
           factors.least >= kLeastNormal &&
           (factors.least >= 1 || least * factors.least >= kLeastNormal);
  }
};

}  // namespace anfer::optimizer
