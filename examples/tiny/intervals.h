#pragma once

#include <algorithm>
#include <cstdint>
#include <string>

#include "anfer/domain.h"
#include "arithmetic.h"

namespace tiny {

// The bounds of an integer, of a boolean as 0 or 1, or of an array's length.
struct Intervals {
  struct Fact {
    int64_t low = INT64_MIN;
    int64_t high = INT64_MAX;
    bool operator==(const Fact&) const = default;
  };
  static constexpr Fact kEmpty = {INT64_MAX, INT64_MIN};

  static Fact Within(Fact a, int64_t low, int64_t high) {
    const Fact both = {std::max(a.low, low), std::min(a.high, high)};
    return both.low <= both.high ? both : kEmpty;
  }
  // A run fails where it overflows, so what lies outside of 64 bits can be cut off.
  static Fact OverCorners(Outcome (*operation)(int64_t, int64_t), Fact a, Fact b) {
    const auto [low, high] =
        std::minmax({operation(a.low, b.low).value, operation(a.low, b.high).value,
                     operation(a.high, b.low).value, operation(a.high, b.high).value});
    return {low, high};
  }

  static Fact Top() { return {}; }
  static Fact Join(Fact a, Fact b) { return {std::min(a.low, b.low), std::max(a.high, b.high)}; }
  static Fact Widen(Fact older, Fact joined) {
    if (older == kEmpty) return joined;
    return {joined.low < older.low ? INT64_MIN : older.low,
            joined.high > older.high ? INT64_MAX : older.high};
  }
  static Fact OfConstant(const anfer::ConstantView& constant) {
    const std::optional<int64_t> number = constant.integer();
    return number ? Fact{*number, *number} : Top();
  }
  static std::optional<bool> Decide(Fact a) {
    return a.low == a.high ? std::optional(a.low != 0) : std::nullopt;
  }
  static std::string Describe(Fact a) {
    if (a == kEmpty) return "never";
    if (a.low == a.high) return std::to_string(a.low);
    return (a.low == INT64_MIN ? "" : std::to_string(a.low)) + ".." +
           (a.high == INT64_MAX ? "" : std::to_string(a.high));
  }

  static void Transfer(anfer::Application<Intervals>& op) {
    const std::string& name = op.op().name;
    const Fact a = op[0];
    const Fact b = op.size() > 1 ? op[1] : Top();
    if (a == kEmpty || b == kEmpty) return op.Return(kEmpty);
    if (name == "tiny::Plus") op.Return(OverCorners(Add, a, b));
    if (name == "tiny::Minus") op.Return(OverCorners(Subtract, a, b));
    if (name == "tiny::Times") op.Return(OverCorners(Multiply, a, b));
    if (name == "tiny::Less") op.Return({a.high < b.low ? 1 : 0, a.low < b.high ? 1 : 0});
    if (name == "tiny::Below") op.Return(Within(a, INT64_MIN, Subtract(b.high, 1).value));
    if (name == "tiny::Above") op.Return(Within(a, Add(b.low, 1).value, INT64_MAX));
    if (name == "tiny::AtMost") op.Return(Within(a, INT64_MIN, b.high));
    if (name == "tiny::AtLeast") op.Return(Within(a, b.low, INT64_MAX));
    if (name == "tiny::Fill" || name == "tiny::Length" || name == "tiny::Set") {
      op.Return(Within(a, 0, INT64_MAX));
    }
    if (name != "tiny::Check") return;
    const Fact index = Within(b, 0, Subtract(a.high, 1).value);
    op.Return(index);
    if (index != kEmpty) return;
    op.Warn("out-of-range",
            "the index " + Describe(b) + " is outside an array of length " + Describe(a));
  }
};

}  // namespace tiny
