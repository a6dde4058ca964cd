#pragma once

// What NumPy programs keep in AbstractValue::tag.

#include <cstdint>

namespace anfer::analysis {

// Bits of a tensor's `tag`:
// A scalar that NumPy made, and that is not weakly typed there.
inline constexpr uint32_t kStrongTag = 1;
// On some paths it is a scalar of a narrower type, and must be cast before it is used.
inline constexpr uint32_t kMixedTag = 2;
// An array of rank 0 in NumPy, which can be changed in place as no number can.
inline constexpr uint32_t kBoxedTag = 4;
// A loose join of a number and an array has no rank. Its tag notes the array's from this bit on, so
// that code which needs one can check for it.
inline constexpr int kLikelyRankShift = 8;

// Python's objects are marked by strings that start with these characters. A loose join
// forgets which string it is, but its `tag` still says that it may be no text.
inline constexpr char kLayoutMark = '\0';  // The first item of a tuple that is a record.
inline constexpr char kObjectMark = '\1';  // A dtype, a class or the like.
inline constexpr uint32_t kSomeObjectTag = 2;
inline constexpr uint32_t kSomeLayoutTag = 3;

}  // namespace anfer::analysis
