#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "anfer/sizes.h"

namespace anfer {

namespace detail {
struct SizeSpace;
}

// A size as a handle on a formula in canonical form, so that working with it parses no text.
// Immutable, thread-safe and cheap to copy.
//
// Sizes that come from one result, or from one Sizes, can be combined with each other and with
// numbers. Any other mixture may throw Error. What is made of an unknown size is unknown, and so is
// a formula that overflows or passes Limits::formula.
class ANFER_API SymbolicSize {
 public:
  enum class Kind : int {
    kUnknown,
    kNumber,
    kName,
    kSum,
    kProduct,  // A number among its operands comes first.
    kFloorDiv,
    kMod,        // Never by a number: x % 4 is x - 4*(x // 4).
    kMin,        // It serves for the maximum too, which is a + b - min(a, b).
    kBroadcast,  // Whichever of its operands is not 1.
  };

  SymbolicSize() = default;
  SymbolicSize(int64_t number) : number_(number) {}

  Kind kind() const;
  const std::optional<int64_t>& number() const { return number_; }
  std::vector<SymbolicSize> operands() const;
  // As text; a name stays a name, whatever characters it holds.
  Size ToSize() const;

  // Bounds that hold under the known facts; nothing where none is known.
  std::optional<int64_t> lowest() const;
  std::optional<int64_t> highest() const;
  // Nothing means that neither answer is proved.
  std::optional<bool> IsEqual(const SymbolicSize& other) const;
  std::optional<bool> IsAtMost(const SymbolicSize& other) const;
  // Nothing if a name that it uses has no value, or it is undefined there.
  std::optional<int64_t> Evaluate(const Sizes::Values& values) const;

  SymbolicSize Min(const SymbolicSize& other) const { return Combine('<', other); }
  SymbolicSize Max(const SymbolicSize& other) const { return Combine('>', other); }
  friend SymbolicSize operator+(const SymbolicSize& a, const SymbolicSize& b) {
    return a.Combine('+', b);
  }
  friend SymbolicSize operator-(const SymbolicSize& a, const SymbolicSize& b) {
    return a.Combine('-', b);
  }
  friend SymbolicSize operator*(const SymbolicSize& a, const SymbolicSize& b) {
    return a.Combine('*', b);
  }
  // These two round down, as in Python.
  friend SymbolicSize operator/(const SymbolicSize& a, const SymbolicSize& b) {
    return a.Combine('/', b);
  }
  friend SymbolicSize operator%(const SymbolicSize& a, const SymbolicSize& b) {
    return a.Combine('%', b);
  }

  // Whether they are the same formula, or both unknown. IsEqual compares what they mean.
  ANFER_API friend bool operator==(const SymbolicSize& a, const SymbolicSize& b);
  size_t Hash() const { return number_ ? static_cast<size_t>(*number_) : id_; }

 private:
  friend detail::SizeSpace;

  SymbolicSize Combine(char operation, const SymbolicSize& other) const;

  std::optional<int64_t> number_;
  std::shared_ptr<const detail::SizeSpace> space_;  // Null for a number and for an unknown size.
  uint32_t id_ = 0;
};

}  // namespace anfer
