#pragma once

// All that anfer uses of a compiler beyond standard C++. Each extension has a standard stand-in,
// which ANFER_STANDARD_ONLY selects on any compiler, so that it can be tested.

#include <cstdint>

#if defined(__GNUC__) && defined(__SIZEOF_INT128__) && !defined(_MSC_VER) && \
    !defined(ANFER_STANDARD_ONLY)
#define ANFER_GNU_EXTENSIONS 1
#else
#define ANFER_GNU_EXTENSIONS 0
#include <absl/numeric/int128.h>
#endif

#if ANFER_GNU_EXTENSIONS
#define ANFER_ALWAYS_INLINE [[gnu::always_inline]]
#define ANFER_NOINLINE [[gnu::noinline]]
#define ANFER_FLATTEN [[gnu::flatten]]  // Inlines all that the function calls.
#define ANFER_RESTRICT __restrict
#define ANFER_PRAGMA(text) _Pragma(#text)
#elif defined(_MSC_VER)
#define ANFER_ALWAYS_INLINE [[msvc::forceinline]]
#define ANFER_NOINLINE __declspec(noinline)
#define ANFER_FLATTEN
#define ANFER_RESTRICT __restrict
#define ANFER_PRAGMA(text)
#else
#define ANFER_ALWAYS_INLINE
#define ANFER_NOINLINE
#define ANFER_FLATTEN
#define ANFER_RESTRICT
#define ANFER_PRAGMA(text)
#endif

// These stand before a loop. The second needs -fopenmp-simd.
#define ANFER_UNROLL(times) ANFER_PRAGMA(GCC unroll times)
#define ANFER_SIMD(...) ANFER_PRAGMA(omp simd __VA_ARGS__)

// The loader picks the widest vectors that the processor has. Sanitizers start too late for that.
#if ANFER_GNU_EXTENSIONS && defined(__x86_64__) && defined(__GLIBC__) && !defined(__clang__) && \
    !defined(__SANITIZE_THREAD__)
#define ANFER_WIDE_VECTORS [[gnu::target_clones("arch=x86-64-v3", "default")]]
#else
#define ANFER_WIDE_VECTORS
#endif

namespace anfer::platform {

// The functions named "...Overflows" store the wrapped result, and return whether it differs from
// the true one.

#if ANFER_GNU_EXTENSIONS

using Int128 = __int128_t;
using Uint128 = __uint128_t;

ANFER_ALWAYS_INLINE inline bool AddOverflows(int64_t a, int64_t b, int64_t* result) {
  return __builtin_add_overflow(a, b, result);
}
ANFER_ALWAYS_INLINE inline bool SubtractOverflows(int64_t a, int64_t b, int64_t* result) {
  return __builtin_sub_overflow(a, b, result);
}
ANFER_ALWAYS_INLINE inline bool MultiplyOverflows(int64_t a, int64_t b, int64_t* result) {
  return __builtin_mul_overflow(a, b, result);
}
ANFER_ALWAYS_INLINE inline bool AddOverflows(Int128 a, Int128 b, Int128* result) {
  return __builtin_add_overflow(a, b, result);
}
ANFER_ALWAYS_INLINE inline void Prefetch(const void* address) { __builtin_prefetch(address); }

#else

using Int128 = absl::int128;
using Uint128 = absl::uint128;

inline bool NarrowingOverflows(Int128 exact, int64_t* result) {
  *result = static_cast<int64_t>(exact);
  return *result != exact;
}
inline bool AddOverflows(int64_t a, int64_t b, int64_t* result) {
  return NarrowingOverflows(Int128{a} + b, result);
}
inline bool SubtractOverflows(int64_t a, int64_t b, int64_t* result) {
  return NarrowingOverflows(Int128{a} - b, result);
}
inline bool MultiplyOverflows(int64_t a, int64_t b, int64_t* result) {
  return NarrowingOverflows(Int128{a} * b, result);
}
inline bool AddOverflows(Int128 a, Int128 b, Int128* result) {
  *result = static_cast<Int128>(static_cast<Uint128>(a) + static_cast<Uint128>(b));
  return (*result < a) != (b < 0);
}
inline void Prefetch(const void* /*address*/) {}

#endif

// The two halves of the 128-bit product, joined by exclusive or. It is the step of a hash.
ANFER_ALWAYS_INLINE inline uint64_t FoldedProduct(uint64_t a, uint64_t b) {
  const Uint128 product = static_cast<Uint128>(a) * b;
  return static_cast<uint64_t>(product) ^ static_cast<uint64_t>(product >> 64);
}

}  // namespace anfer::platform
