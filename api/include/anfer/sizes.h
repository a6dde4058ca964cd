#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "anfer/export.h"
#include "anfer/type.h"

namespace anfer {

class SymbolicSize;  // In anfer/symbolic_size.h.

// Reasons about formulas over a set of names. Thread-safe and cheap to copy. A formula that cannot
// be read, or that uses another name, throws anfer::Error.
class ANFER_API Sizes {
 public:
  using Values = std::map<std::string, int64_t, std::less<>>;

  // `names` stand for sizes, which are never negative, and `integers` for any integer. `facts` are
  // conditions that hold of them.
  explicit Sizes(const std::vector<std::string>& names, const std::vector<std::string>& facts = {},
                 const std::vector<std::string>& integers = {});

  const std::vector<std::string>& names() const;
  const std::vector<std::string>& facts() const;
  const std::vector<std::string>& integers() const;

  // False means that there is no proof, not that the opposite holds.
  bool ProvablyEqual(const Size& a, const Size& b) const;
  bool ProvablyDivides(const Size& divisor, const Size& size) const;
  // Of a condition such as "n <= 2*n + m".
  bool Provably(const std::string& condition) const;

  // The size as a handle, which is compared under these facts.
  SymbolicSize Read(const Size& size) const;
  // The canonical spelling; unknown if the formula is too large to keep.
  Size Simplify(const Size& size) const;
  // Nothing if the size is unknown, a name that it uses has no value, or it is undefined there.
  std::optional<int64_t> Evaluate(const Size& size, const Values& values) const;
  std::optional<bool> Holds(const std::string& condition, const Values& values) const;

 private:
  struct State;
  std::shared_ptr<const State> state_;
};

}  // namespace anfer
