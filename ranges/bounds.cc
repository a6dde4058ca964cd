#include "ranges/bounds.h"

#include <utility>

namespace anfer::ranges {

// The finalizer of SplitMix64.
ValueNumber Mix(ValueNumber seed, uint64_t part) {
  uint64_t x = (seed + 1) * 0x9e3779b97f4a7c15 + part;
  x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9;
  x = (x ^ x >> 27) * 0x94d049bb133111eb;
  return x ^ x >> 31;
}

ValueNumber Mix(ValueNumber seed, std::string_view part) {
  return Mix(seed, std::hash<std::string_view>()(part));
}

bool operator==(const Bounds& a, const Bounds& b) {
  if (a.number != b.number || (a.weight == nullptr) != (b.weight == nullptr)) return false;
  // A constant's number says which it is, so no weight is read.
  return a.weight != nullptr ||
         (a.own_boxes == b.own_boxes && a.has_own_nan == b.has_own_nan && a.ball == b.ball &&
          a.row_sum == b.row_sum && a.relation == b.relation &&
          (a.cause && b.cause ? *a.cause == *b.cause : a.cause == b.cause));
}

Bounds Join(const Bounds& a, const Bounds& b) {
  if (a == b) return a;
  Bounds both(Join(a.boxes(), b.boxes()), a.may_be_nan() || b.may_be_nan());
  if (a.number == b.number) both.number = a.number;
  if (a.ball == b.ball) both.ball = a.ball;
  if (a.row_sum && b.row_sum) both.row_sum = Join(*a.row_sum, *b.row_sum);
  if (a.relation == b.relation) both.relation = a.relation;
  if (a.cause && b.cause && *a.cause == *b.cause) both.cause = a.cause;
  return both;
}

Bounds BoundsOfConstant(DType dtype, Extents shape, std::function<SharedBytes()> read,
                        ValueNumber number, const Settings& settings) {
  Bounds bounds;
  bounds.number = number;
  if (Weight::CanRead(dtype)) {
    bounds.weight =
        std::make_shared<const Weight>(dtype, std::move(shape), std::move(read),
                                       Format::Of(dtype, settings.narrowed_to), settings.workers);
  }
  return bounds;
}

Bounds BoundsOfTensor(Tensor tensor, const Settings& settings) {
  ValueNumber number = Mix(static_cast<uint64_t>(tensor.dtype), tensor.bytes);
  for (const int64_t size : tensor.shape) number = Mix(number, size);
  const auto bytes = std::make_shared<const std::string>(std::move(tensor.bytes));
  return BoundsOfConstant(
      tensor.dtype, std::move(tensor.shape),
      [bytes] {
        return SharedBytes{*bytes, bytes};
      },
      number, settings);
}

const Bounds& Internal::BoundsOf(const RangeDomain::Fact& fact) {
  static const Bounds top;
  return fact.bounds_ ? *fact.bounds_ : top;
}

RangeDomain::Fact Internal::FactOf(Bounds bounds) {
  RangeDomain::Fact fact;
  fact.bounds_ = std::make_shared<const Bounds>(std::move(bounds));
  return fact;
}

}  // namespace anfer::ranges
