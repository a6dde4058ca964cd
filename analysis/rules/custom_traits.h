#pragma once

namespace anfer::analysis {

// What a user states of an operator that has a custom rule, in place of a row's traits.
struct CustomTraits {
  bool is_pure = false;
  // It is pure, and no run fails at it if its rule's requirements hold.
  bool is_removable = false;
};

}  // namespace anfer::analysis
