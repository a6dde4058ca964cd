#pragma once

#ifdef __MINGW32__
#include <cxxabi.h>
#endif

namespace anfer::platform {

// The calling thread's own T, which is destroyed when the thread ends. Use it for any T that has a
// destructor: MinGW frees a thread_local variable before it destroys it.
template <typename T>
T& PerThread() {
#ifdef __MINGW32__
  thread_local T* own = nullptr;
  if (own == nullptr) {
    own = new T();
    abi::__cxa_thread_atexit([](void* object) { delete static_cast<T*>(object); }, own, nullptr);
  }
  return *own;
#else
  thread_local T own{};
  return own;
#endif
}

}  // namespace anfer::platform
