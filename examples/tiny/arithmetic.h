#pragma once

// Arithmetic on 64-bit integers that notices overflow.

#include <cstdint>

namespace tiny {

// If the true result does not fit, `value` is the nearest number that does.
struct Outcome {
  int64_t value;
  bool overflows = false;
};

inline Outcome Overflow(bool is_negative) { return {is_negative ? INT64_MIN : INT64_MAX, true}; }

inline Outcome Add(int64_t a, int64_t b) {
  if (b < 0 ? a < INT64_MIN - b : a > INT64_MAX - b) return Overflow(b < 0);
  return {a + b};
}

inline Outcome Subtract(int64_t a, int64_t b) {
  if (b > 0 ? a < INT64_MIN + b : a > INT64_MAX + b) return Overflow(b > 0);
  return {a - b};
}

inline Outcome Multiply(int64_t a, int64_t b) {
  const auto magnitude = [](int64_t x) { return x < 0 ? 0 - static_cast<uint64_t>(x) : x; };
  const bool is_negative = (a < 0) != (b < 0);
  const uint64_t most = magnitude(is_negative ? INT64_MIN : INT64_MAX);
  if (a != 0 && magnitude(b) > most / magnitude(a)) return Overflow(is_negative);
  return {a * b};
}

}  // namespace tiny
