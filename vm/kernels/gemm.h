#pragma once

#include <cstdint>

namespace anfer::vm::kernels {

// out[m, n] = a[m, k] times b[k, n], all row-major and without gaps. `out` overlaps neither.
void Multiply(const float* a, const float* b, float* out, int64_t m, int64_t k, int64_t n);
void Multiply(const double* a, const double* b, double* out, int64_t m, int64_t k, int64_t n);
// Wraps, and so serves signed integers too.
void Multiply(const uint64_t* a, const uint64_t* b, uint64_t* out, int64_t m, int64_t k, int64_t n);

}  // namespace anfer::vm::kernels
