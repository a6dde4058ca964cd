// The only file that includes Eigen, which is slow to compile.

#include "vm/kernels/gemm.h"

#include <Eigen/Core>
#include <algorithm>

namespace anfer::vm::kernels {
namespace {

template <typename T>
void MultiplyWithEigen(const T* a, const T* b, T* out, int64_t m, int64_t k, int64_t n) {
  using Matrix = Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
  Eigen::Map<Matrix>(out, m, n).noalias() =
      Eigen::Map<const Matrix>(a, m, k) * Eigen::Map<const Matrix>(b, k, n);
}

}  // namespace

void Multiply(const float* a, const float* b, float* out, int64_t m, int64_t k, int64_t n) {
  MultiplyWithEigen(a, b, out, m, k, n);
}

void Multiply(const double* a, const double* b, double* out, int64_t m, int64_t k, int64_t n) {
  MultiplyWithEigen(a, b, out, m, k, n);
}

void Multiply(const uint64_t* a, const uint64_t* b, uint64_t* out, int64_t m, int64_t k,
              int64_t n) {
  std::fill_n(out, m * n, 0);
  for (int64_t row = 0; row < m; ++row) {
    for (int64_t inner = 0; inner < k; ++inner) {
      const uint64_t factor = a[row * k + inner];
      for (int64_t column = 0; column < n; ++column)
        out[row * n + column] += factor * b[inner * n + column];
    }
  }
}

}  // namespace anfer::vm::kernels
