// The only file that includes Eigen, which is slow to compile.

#include "vm/kernels/gemm.h"

#include <Eigen/Core>
#include <algorithm>
#include <vector>

#include "vm/kernels/blas.h"

namespace anfer::vm::kernels {
namespace {

// Up to this many multiplications, a library takes longer to start than plain loops do to finish.
constexpr int64_t kFewProducts = 64;

// A matrix as the BLAS wants it: its rows, or else its columns, have no gaps and do not overlap.
template <typename T>
class Factor {
 public:
  Factor(StridedMatrix<T> matrix, int64_t rows, int64_t columns, bool must_be_dense)
      : first(matrix.first), leading(columns) {
    const auto lies_along = [](int64_t stride, int64_t length, int64_t across, int64_t count) {
      return (stride == 1 || length == 1) &&
             (count == 1 || (across >= length && across <= Blas::kMaxSize));
    };
    const auto [_, down, right] = matrix;
    if (lies_along(right, columns, down, rows) &&
        (!must_be_dense || rows == 1 || down == columns)) {
      if (rows > 1) leading = down;
    } else if (!must_be_dense && lies_along(down, rows, right, columns)) {
      is_transposed = true;
      leading = columns > 1 ? right : rows;
    } else {
      copy_.resize(rows * columns);
      for (int64_t row = 0; row < rows; ++row) {
        for (int64_t column = 0; column < columns; ++column)
          copy_[row * columns + column] = first[row * down + column * right];
      }
      first = copy_.data();
    }
  }

  const T* first;
  int64_t leading;
  bool is_transposed = false;

 private:
  std::vector<T> copy_;
};

// Copies the lower triangle into the upper, in tiles that stay in the cache.
template <typename T>
void Mirror(T* matrix, int64_t size) {
  constexpr int64_t kTile = 32;
  for (int64_t start = 0; start < size; start += kTile) {
    for (int64_t row = 0; row < std::min(start + kTile, size); ++row) {
      for (int64_t column = std::max(start, row + 1); column < std::min(start + kTile, size);
           ++column)
        matrix[row * size + column] = matrix[column * size + row];
    }
  }
}

// Fortran's matrices are the transposes of these, so it computes the transposed product.
template <typename T>
void MultiplyWithBlas(const Blas::Products<T>& blas, const Factor<T>& a, const Factor<T>& b, T* out,
                      int64_t m, int64_t k, int64_t n) {
  const T one = 1;
  const T zero = 0;
  const int64_t unit = 1;
  const auto flag = [](bool is_transposed) { return is_transposed ? "T" : "N"; };
  // The product of a matrix that is `length` by k in memory, or its transpose, with a vector.
  const auto apply = [&](const Factor<T>& matrix, bool is_by_rows, int64_t length, const T* vector,
                         int64_t step) {
    blas.gemv(flag(is_by_rows), is_by_rows ? &k : &length, is_by_rows ? &length : &k, &one,
              matrix.first, &matrix.leading, vector, &step, &zero, out, &unit, 1);
  };
  if (n == 1) return apply(a, !a.is_transposed, m, b.first, b.is_transposed ? 1 : b.leading);
  if (m == 1) return apply(b, b.is_transposed, n, a.first, a.is_transposed ? a.leading : 1);
  if (a.first == b.first && m == n && a.leading == b.leading &&
      a.is_transposed != b.is_transposed) {
    blas.syrk("U", flag(b.is_transposed), &n, &k, &one, a.first, &a.leading, &zero, out, &n, 1, 1);
    return Mirror(out, n);
  }
  blas.gemm(flag(b.is_transposed), flag(a.is_transposed), &n, &m, &k, &one, b.first, &b.leading,
            a.first, &a.leading, &zero, out, &n, 1, 1);
}

template <typename T>
void MultiplyFloats(StridedMatrix<T> a, StridedMatrix<T> b, T* out, int64_t m, int64_t k,
                    int64_t n) {
  if (m * n <= kFewProducts ? m * n * k <= kFewProducts : k == 0) {
    for (int64_t row = 0; row < m && n > 0; ++row) {
      for (int64_t column = 0; column < n; ++column) {
        T sum = 0;
        for (int64_t at = 0; at < k; ++at) {
          sum += a.first[row * a.row_stride + at * a.column_stride] *
                 b.first[at * b.row_stride + column * b.column_stride];
        }
        *out++ = sum;
      }
    }
    return;
  }
  const Blas* blas = std::max({m, k, n}) <= Blas::kMaxSize ? FindBlas() : nullptr;
  const Factor<T> left(a, m, k, blas == nullptr);
  const Factor<T> right(b, k, n, blas == nullptr);
  if (blas != nullptr) return MultiplyWithBlas(blas->ProductsOf(T()), left, right, out, m, k, n);
  using Matrix = Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
  Eigen::Map<Matrix>(out, m, n).noalias() =
      Eigen::Map<const Matrix>(left.first, m, k) * Eigen::Map<const Matrix>(right.first, k, n);
}

}  // namespace

void Multiply(StridedMatrix<float> a, StridedMatrix<float> b, float* out, int64_t m, int64_t k,
              int64_t n) {
  MultiplyFloats(a, b, out, m, k, n);
}

void Multiply(StridedMatrix<double> a, StridedMatrix<double> b, double* out, int64_t m, int64_t k,
              int64_t n) {
  MultiplyFloats(a, b, out, m, k, n);
}

void Multiply(const float* a, const float* b, float* out, int64_t m, int64_t k, int64_t n) {
  MultiplyFloats<float>({a, k, 1}, {b, n, 1}, out, m, k, n);
}

void Multiply(const double* a, const double* b, double* out, int64_t m, int64_t k, int64_t n) {
  MultiplyFloats<double>({a, k, 1}, {b, n, 1}, out, m, k, n);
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
