#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "ir/dtype.h"

namespace anfer::ir {

// Bit n stands for tensors of dtype n; the bits below, for the other kinds of value.
using TypeSet = uint64_t;
inline constexpr TypeSet kSequenceTypes = TypeSet{1} << 32;
inline constexpr TypeSet kOptionalTypes = TypeSet{1} << 33;
inline constexpr TypeSet kMapTypes = TypeSet{1} << 34;
inline constexpr TypeSet kOtherTypes = TypeSet{1} << 35;
constexpr TypeSet TypeSetOf(DType dtype) { return TypeSet{1} << static_cast<int>(dtype); }

// What one version of an operator accepts, as its schema says.
struct Signature {
  static constexpr size_t kMaxVariables = 8;

  std::string_view domain;
  std::string_view name;
  int since;
  // A word for each: a type variable from 'a' on, then '?' if optional, '*' if it repeats, or '~'
  // if it repeats with types that may differ.
  std::string_view inputs;
  std::string_view outputs;
  std::array<TypeSet, kMaxVariables> types;  // Of each variable.
  // Words "name:t", with '!' if required. The type is i, f or s, in capitals for a list, or x.
  std::string_view attributes;
  // Otherwise only ONNX Runtime defines the operator. Such operators gain operands and attributes
  // without a new version, so what the signature does not list is not refused.
  bool is_standard = true;
};

// Removes and returns the first of the words in `text`.
constexpr std::string_view TakeWord(std::string_view& text) {
  size_t end = 0;
  while (end < text.size() && text[end] != ' ') ++end;
  const std::string_view word(text.data(), end);
  text.remove_prefix(end < text.size() ? end + 1 : end);
  return word;
}

}  // namespace anfer::ir
