#pragma once

#include <cstdint>

namespace anfer {

// What a program may ask for. Past a limit comes the error "limit". A Program applies the first two
// as it is read, and an Engine the others.
struct Limits {
  // Of ONNX's graphs and of text expressions. Each level takes up to 2 KB of the caller's stack.
  uint32_t nesting = 64;
  // Counting each output, and each instance of a function.
  uint32_t nodes = 10'000'000;
  uint32_t rank = 1024;
  // Names and operations in one formula. A computed size that would need more gets a name instead.
  uint32_t formula = 400;
};

}  // namespace anfer
