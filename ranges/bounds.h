#pragma once

// What the range domain knows of a value.

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "anfer/ranges.h"
#include "ranges/boxes.h"
#include "ranges/weight.h"

namespace anfer::ranges {

// A value number: a hash of the expression that computes a value from the inputs. In one run,
// values with the same number are equal. What a branch, a loop or chance gives has none.
using ValueNumber = uint64_t;
inline constexpr ValueNumber kNoValueNumber = 0;

ValueNumber Mix(ValueNumber seed, uint64_t part);
ValueNumber Mix(ValueNumber seed, std::string_view part);

// Each row along the last axis is scale * z + center, element by element, for some z of norm at
// most 1. The boxes vary along no other axis, and those of the scale are points.
struct Ball {
  friend bool operator==(const Ball&, const Ball&) = default;

  Boxes scale;
  Boxes center = Interval::Point(0);
};

// How a value v relates to another value x. It is how normalizations and softmax are recognised
// when they are spelled out in small operators. S is the sum of x * x along the axes.
struct Relation {
  enum class Kind {
    kNone,
    kSquare,       // v + slack >= factor * x * x
    kSquares,      // v + slack >= factor * S
    kNorm,         // v >= 0, and v * v + slack >= factor * S
    kInverseNorm,  // v >= 0, and v * v * factor * S <= 1
    kMaximum,      // v is the largest x along the axes.
    kSum,          // x >= 0, and v >= factor * (the sum of x along the axes).
    kPeak,         // There is no x. Along the axes, some v is at least `factor`, or NaN.
  };

  friend bool operator==(const Relation&, const Relation&) = default;

  Kind kind = Kind::kNone;
  ValueNumber subject = kNoValueNumber;
  uint64_t axes = 0;  // Bit 0 is the last axis.
  double factor = 1;
  double slack = 0;  // What underflow may have lost.
  double least = 0;  // Of kSum: v is at least this unless x is empty.
};

struct Bounds {
  Bounds() = default;
  Bounds(Boxes boxes, bool may_be_nan) : own_boxes(std::move(boxes)), has_own_nan(may_be_nan) {}

  const Boxes& boxes() const { return weight ? weight->boxes() : own_boxes; }
  Interval hull() const { return boxes().hull(); }
  bool may_be_nan() const { return weight ? weight->has_nan() : has_own_nan; }
  // The number that every element is.
  std::optional<double> single() const {
    return hull().is_point() && !may_be_nan() ? std::optional(hull().low) : std::nullopt;
  }

  Boxes own_boxes;
  bool has_own_nan = true;
  std::shared_ptr<const Weight> weight;  // Of a constant, in place of the two above.
  ValueNumber number = kNoValueNumber;
  std::optional<Ball> ball;
  // No element is negative, and the numbers of each row along the last axis have such a sum.
  std::optional<Interval> row_sum;
  Relation relation;
  // Why there is no bound, as in "the input 'x' has no range".
  std::shared_ptr<const std::string> cause;
};

bool operator==(const Bounds& a, const Bounds& b);
Bounds Join(const Bounds& a, const Bounds& b);

struct Settings {
  RangeOptions options;
  DType narrowed_to = DType::kUnknown;  // Any float32 value may be rounded to this type.
  Workers workers = std::make_shared<platform::ThreadPool>(1);
};

// `number` tells the constant from others.
Bounds BoundsOfConstant(DType dtype, Extents shape, std::function<SharedBytes()> read,
                        ValueNumber number, const Settings& settings);
// Likewise of elements that nothing else keeps.
Bounds BoundsOfTensor(Tensor tensor, const Settings& settings = {});

// What the public classes keep private.
struct Internal {
  static const Bounds& BoundsOf(const RangeDomain::Fact& fact);
  static RangeDomain::Fact FactOf(Bounds bounds);
  // The domain for a model in which any float32 value may become one of this type. It decides no
  // branch, since the converted model keeps them all.
  static RangeDomain Narrowed(RangeDomain domain, DType to) {
    domain.settings_ =
        std::make_shared<const Settings>(Settings{domain.options(), to, domain.settings_->workers});
    return domain;
  }
};

}  // namespace anfer::ranges
