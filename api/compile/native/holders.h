#pragma once

// The VM's values as generated code sees them: words, and holders that keep memory alive.

#include <cstdint>
#include <forward_list>
#include <span>
#include <vector>

#include "anfer/native.h"
#include "vm/value.h"

namespace anfer::detail::native {

struct Holder {
  int64_t references = 0;  // First, since generated code counts through the holder's address.
  vm::Tensor tensor;
  vm::RuntimeValue opaque;
  int64_t capacity = 0;  // Of memory that can serve again, or else 0.
  Holder* next_free = nullptr;
};

// A layout with its constants, made once.
struct LinkedLayout {
  NativeLayout::Kind kind;
  ir::DType dtype;
  int64_t number;
  vm::RuntimeValue constant;
  std::vector<LinkedLayout> items;
  size_t words = 0;
};

inline int64_t WordOf(const void* address) { return reinterpret_cast<intptr_t>(address); }
template <typename T = std::byte>
T* AddressIn(int64_t word) {
  return reinterpret_cast<T*>(word);  // NOLINT(performance-no-int-to-ptr)
}

// Those of one run, which all end with it.
class Holders {
 public:
  // Small buffers are kept when they are released, so the trips of a loop allocate nothing.
  Holder& Allocate(int64_t bytes);
  // Drops one reference.
  void Release(Holder& holder);

  // Both advance past the words, and throw vm::KernelError.
  vm::RuntimeValue Pack(const LinkedLayout& layout, const int64_t*& words);
  void Unpack(const LinkedLayout& layout, vm::RuntimeValue value, int64_t*& words);

 private:
  Holder& Add();
  vm::RuntimeValue PackVector(std::span<const int64_t> elements);
  vm::RuntimeValue PackArray(const LinkedLayout& layout, const int64_t* words);
  void UnpackArray(const LinkedLayout& layout, const vm::RuntimeValue& value, int64_t* words);

  // The first few need no allocation. They never move, since the vector never grows past them.
  static constexpr size_t kFewHolders = 24;
  absl::InlinedVector<Holder, kFewHolders> few_;
  std::forward_list<Holder> others_;
  // The latest shapes that were packed. A loop gives the VM the same ones on every trip.
  absl::InlinedVector<vm::RuntimeValue, 8> vectors_;
  Holder* free_ = nullptr;
  absl::InlinedVector<Holder*, 16> spare_;  // With their buffers.
};

}  // namespace anfer::detail::native
