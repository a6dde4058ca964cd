#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "anfer/export.h"
#include "anfer/module_builder.h"
#include "anfer/type.h"

namespace anfer {

namespace detail {
struct TypeViewAccess;
}

// What analysis knows of a value, read where it lies. Unlike a Type it has strings, functions, the
// single items of a list, and tags. It is valid for as long as the object that gave it.
//
// Each size in it is a number or unknown. A question that does not fit the kind has an empty
// answer.
class ANFER_API TypeView {
 public:
  enum class Kind : int {
    kUnknown,  // Or of a kind that is not listed here.
    kNone,
    kScalar,
    kTensor,
    kString,
    kTuple,
    kList,      // Whose items are known one by one.
    kOpenList,  // Whose items are known only all together.
    kOptional,
    kFunction,
    kToken,  // It only orders effects.
  };

  TypeView() = default;  // Of an unknown value.

  Kind kind() const;
  DType dtype() const;
  // Nothing unless it is a scalar or a tensor of known rank.
  std::optional<std::vector<Size>> shape() const;
  // All elements of an integer or boolean scalar or small tensor, or none.
  std::vector<Size> elements() const;
  // Likewise of floats.
  std::vector<double> reals() const;
  // Of a constant string.
  std::optional<std::string_view> text() const;
  // Of a scalar, a tensor, or a string that is no constant. See loose_tags.
  uint32_t tag() const;

  // Of a tuple or a list.
  Size length() const;
  // An item of a tuple or a list. Of an open list or an optional, what it holds, for any index.
  TypeView item(size_t index) const;
  // Whether it is or holds, however deeply, a function of one of these graphs. This is not known
  // after specialization, so a decomposition may ask it only in order to refuse.
  bool HoldsFunctionOf(std::span<const ModuleBuilder::Graph> graphs) const;

 private:
  friend detail::TypeViewAccess;

  const void* table_ = nullptr;
  uint32_t id_ = 0;
};

// The tags that Options::joins_loosely reads and writes.
namespace loose_tags {

// Bits of a scalar's or a tensor's tag. A join has those of both sides.
// A scalar that promotes as a tensor does in the source language. A join with a tensor clears it.
inline constexpr uint32_t kStrong = 1;
// Set by a join: on some paths it is a scalar of a narrower type, so cast it before using it.
inline constexpr uint32_t kMixed = 2;
// An array of rank 0 in the source language, and no number.
inline constexpr uint32_t kBoxed = 4;
// A join of a number and a tensor has no rank. Its tag holds the tensor's, from this bit on.
inline constexpr int kLikelyRankShift = 8;

// A string that starts with one of these stands for an object of the source language.
inline constexpr char kLayoutMark = '\0';  // The first item of a tuple that is a record.
inline constexpr char kObjectMark = '\1';  // A dtype, a class or the like.
// The tags of a join of strings, if one of them had such a mark.
inline constexpr uint32_t kSomeObject = 2;
inline constexpr uint32_t kSomeLayout = 3;

}  // namespace loose_tags
}  // namespace anfer
