#pragma once

// Sums along the reduced factors of an axis map.

#include "ranges/step.h"

namespace anfer::ranges {

// The result's axes, and then one for each reduced factor.
class Summation {
 public:
  explicit Summation(AxisMap map);

  // An operand's boxes on these axes.
  Boxes Spread(const Step& step, size_t operand) const;
  // How many terms each sum has.
  Interval length() const { return length_; }
  Boxes Fold(const Boxes& terms, const std::function<Interval(Interval, Interval)>& combine) const {
    return terms.Fold(reduced_, combine);
  }
  // The exact mean of the terms.
  Boxes Mean(const Boxes& terms) const;

 private:
  AxisMap map_;
  AxisMap::Axes axes_;
  size_t reduced_ = 0;
  Interval length_ = {1, 1};
};

// Of a sum as a runtime computes it, in any order. Its terms lie in `hull`, and their exact mean in
// `mean`. With `divides`, it is then divided by its length.
Bounds RoundedSum(Step& step, const Boxes& mean, Interval hull, Interval length, bool divides);

}  // namespace anfer::ranges
