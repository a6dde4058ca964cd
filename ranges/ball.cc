#include "ranges/ball.h"

namespace anfer::ranges {
namespace {

Boxes OnLastAxis(const Boxes& boxes) {
  return boxes.extents().size() <= 1 ? boxes
                                     : Boxes::Along(-1, boxes.Profile(-1, boxes.extent(-1)));
}

}  // namespace

Ball Rounded(const Ball& ball, const Format& format) {
  const double error = 4 * format.unit;
  return {ball.scale.Map([&](Interval x) { return Interval::Point(x.high * (1 + error)); }),
          ball.center.Map([&](Interval x) { return Inflate(x, error, format.least_normal); })};
}

Ball Shifted(const Ball& ball, const Boxes& summand, const Format& format) {
  return Rounded({ball.scale, Boxes::Zip(ball.center, OnLastAxis(summand), std::plus())}, format);
}

// A factor below the largest only shortens z.
Ball Scaled(const Ball& ball, const Boxes& factor, const Format& format) {
  const Boxes row = OnLastAxis(factor);
  const auto stretch = [](Interval scale, Interval by) {
    return scale * Interval::Point(by.largest());
  };
  return Rounded(
      {Boxes::Zip(ball.scale, row, stretch), Boxes::Zip(ball.center, row, std::multiplies())},
      format);
}

}  // namespace anfer::ranges
