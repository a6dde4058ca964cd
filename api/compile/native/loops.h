#pragma once

// Runs the loops of generated code over strided arrays.

#include <atomic>
#include <cstdint>

#include "anfer/native.h"
#include "api/compile/native/holders.h"

namespace anfer::detail::native {

// Thread-safe.
class LinkedLoop {
 public:
  explicit LinkedLoop(NativeLoop loop) : loop_(std::move(loop)) {}
  LinkedLoop(const LinkedLoop&) = delete;
  LinkedLoop& operator=(const LinkedLoop&) = delete;
  ~LinkedLoop();

  const NativeLoop& description() const { return loop_; }
  // Gives false if the kernel does. Adds the number of elements to `work`.
  bool Run(int64_t* words, Holders& holders, int64_t& work) const;

 private:
  // A kernel, with two bits for each array's class of stride.
  struct Variant {
    uint64_t classes;
    NativeLoop::Kernel kernel;
    const Variant* next;
  };

  NativeLoop::Kernel KernelFor(uint64_t classes) const;

  NativeLoop loop_;
  mutable std::atomic<const Variant*> variants_ = nullptr;
};

}  // namespace anfer::detail::native
