// Factorizations, by LAPACK if it is there.

#include <algorithm>
#include <cmath>
#include <complex>
#include <numeric>
#include <vector>

#include "vm/kernels/blas.h"
#include "vm/kernels/ops.h"

namespace anfer::vm::kernels {
namespace {

int64_t OrderOf(const Tensor& a, int64_t rank) {
  if (a.dtype() != DType::kFloat64 || a.rank() != rank || a.dims()[0] != a.dims()[1] ||
      (rank == 3 && a.dims()[2] != 2)) {
    Fail("needs a square matrix of float64, not {}", a.TypeText());
  }
  return a.dims()[0];
}

bool FactorInPlace(double* lower, int64_t n) {
  const Blas* blas = FindBlas();
  if (blas != nullptr && blas->dpotrf != nullptr && n > 0) {
    int64_t info = 0;
    blas->dpotrf("U", &n, lower, &n, &info, 1);
    return info == 0;
  }
  for (int64_t i = 0; i < n; ++i) {
    double* row = lower + i * n;
    for (int64_t j = 0; j <= i; ++j) {
      const double rest = row[j] - std::inner_product(row, row + j, lower + j * n, 0.0);
      if (j == i && rest <= 0) return false;
      row[j] = j == i ? std::sqrt(rest) : rest / lower[j * n + j];
    }
  }
  return true;
}

// Elimination with row pivots. Both matrices lie column by column.
template <typename T>
bool SolveInPlace(Blas::Solver<T> lapack, T* a, T* b, int64_t n, int64_t count) {
  if (lapack != nullptr && n > 0 && count > 0 && count <= Blas::kMaxSize) {
    std::vector<int64_t> pivots(n);
    int64_t info = 0;
    lapack(&n, &count, a, &n, pivots.data(), b, &n, &info);
    return info == 0;
  }
  const auto column = [&](int64_t at) { return at < n ? a + at * n : b + (at - n) * n; };
  for (int64_t k = 0; k < n; ++k) {
    T* head = column(k);
    const int64_t pivot =
        std::max_element(head + k, head + n, [](T x, T y) { return std::abs(x) < std::abs(y); }) -
        head;
    if (head[pivot] == T(0)) return false;
    std::swap(head[k], head[pivot]);
    for (int64_t at = k + 1; at < n + count; ++at) {
      T* other = column(at);
      std::swap(other[k], other[pivot]);
      other[k] /= head[k];
      for (int64_t row = k + 1; row < n; ++row) other[row] -= other[k] * head[row];
    }
  }
  for (T* x = b; x != b + count * n; x += n) {
    for (int64_t k = n; k-- > 0;) {
      for (int64_t row = 0; row < k; ++row) x[row] -= x[k] * a[k * n + row];
    }
  }
  return true;
}

// Always a copy.
Tensor Swapped(const Tensor& matrix) {
  const int64_t rows = matrix.dims()[0];
  const int64_t columns = matrix.dims()[1];
  const int64_t width = Product(matrix.dims(), 2, matrix.rank()) * WidthOf(matrix);
  Tensor result = Tensor::Uninitialized(
      matrix.dtype(), Joined({columns, rows}, Part(matrix.dims(), 2, matrix.rank())));
  for (int64_t column = 0; column < columns && rows > 0; ++column) {
    CopyRun(result.mutable_data() + column * rows * width, 1, matrix.data() + column * width,
            columns, rows, width);
  }
  return result;
}

}  // namespace

Tensor Cholesky(const Tensor& a) {
  const int64_t n = OrderOf(a, 2);
  Tensor result = Tensor::Uninitialized(a.dtype(), a.dims());
  auto* lower = result.mutable_data<double>();
  for (int64_t row = 0; row < n; ++row) {
    double* rest = std::copy_n(a.data<double>() + row * n, row + 1, lower + row * n);
    std::fill_n(rest, n - row - 1, 0.0);
  }
  return FactorInPlace(lower, n) ? result : Tensor();
}

Tensor Solve(const Tensor& a, const Tensor& b) {
  using Complex = std::complex<double>;
  const bool is_complex = a.rank() == 3;
  const int64_t n = OrderOf(a, is_complex ? 3 : 2);
  if (b.dtype() != a.dtype() || b.rank() != a.rank() || b.dims()[0] != n ||
      (is_complex && b.dims()[2] != 2)) {
    Fail("cannot solve {} for {}", a.TypeText(), b.TypeText());
  }
  Tensor factors = Swapped(a);
  Tensor x = Swapped(b);
  const Blas blas = FindBlas() != nullptr ? *FindBlas() : Blas{};
  const bool is_solved = is_complex ? SolveInPlace(blas.zgesv, factors.mutable_data<Complex>(),
                                                   x.mutable_data<Complex>(), n, b.dims()[1])
                                    : SolveInPlace(blas.dgesv, factors.mutable_data<double>(),
                                                   x.mutable_data<double>(), n, b.dims()[1]);
  return is_solved ? Swapped(x) : Tensor();
}

}  // namespace anfer::vm::kernels
