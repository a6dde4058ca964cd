#pragma once

#include <cstdint>

namespace anfer::vm::kernels {

// out[m, n] = a[m, k] times b[k, n], all row-major and without gaps. `out` overlaps neither.
void Multiply(const float* a, const float* b, float* out, int64_t m, int64_t k, int64_t n);
void Multiply(const double* a, const double* b, double* out, int64_t m, int64_t k, int64_t n);
// Likewise of matrices with any strides, which count elements.
template <typename T>
struct StridedMatrix {
  const T* first;
  int64_t row_stride;
  int64_t column_stride;
};
void Multiply(StridedMatrix<float> a, StridedMatrix<float> b, float* out, int64_t m, int64_t k,
              int64_t n);
void Multiply(StridedMatrix<double> a, StridedMatrix<double> b, double* out, int64_t m, int64_t k,
              int64_t n);
// Wraps, and so serves signed integers too.
void Multiply(const uint64_t* a, const uint64_t* b, uint64_t* out, int64_t m, int64_t k, int64_t n);

}  // namespace anfer::vm::kernels
