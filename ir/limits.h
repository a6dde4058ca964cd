#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace anfer::ir {

// What a program from a stranger may ask for. docs/limits.md lists every limit.
struct Limits {
  uint32_t nesting = 64;        // Of ONNX's graphs and of text expressions. Readers recurse on it.
  uint32_t nodes = 10'000'000;  // Counting each output, and each instance of a function.
  uint32_t rank = 1024;
  uint32_t formula = 400;  // Names and operations in one size's formula.
};

// The message for something that `what` describes, and that --max-`name` would allow.
inline std::string PastLimit(std::string what, std::string_view name) {
  return what.append("; --max-").append(name).append(" raises the limit");
}

}  // namespace anfer::ir
