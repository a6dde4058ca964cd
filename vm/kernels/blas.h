#pragma once

// The BLAS and LAPACK of a shared library, through their Fortran interface.

#include <complex>
#include <cstddef>
#include <cstdint>
#include <string>

namespace anfer::vm::kernels {

// Integers are passed by address. On a little-endian machine, 64 bits so serve libraries of either
// width. The last arguments are the lengths of the flags.
struct Blas {
  static constexpr int64_t kMaxSize = INT32_MAX;
  using Flag = const char*;
  using Size = const int64_t*;

  template <typename T>
  struct Products {
    void (*gemm)(Flag, Flag, Size, Size, Size, const T*, const T*, Size, const T*, Size, const T*,
                 T*, Size, size_t, size_t);
    void (*gemv)(Flag, Size, Size, const T*, const T*, Size, const T*, Size, const T*, T*, Size,
                 size_t);
    void (*syrk)(Flag, Flag, Size, Size, const T*, const T*, Size, const T*, T*, Size, size_t,
                 size_t);
  };
  template <typename T>
  using Solver = void (*)(Size, Size, T*, Size, int64_t*, T*, Size, int64_t*);

  const Products<float>& ProductsOf(float /*like*/) const { return of_floats; }
  const Products<double>& ProductsOf(double /*like*/) const { return of_doubles; }

  Products<float> of_floats;
  Products<double> of_doubles;
  // These are null in a library without LAPACK.
  void (*dpotrf)(Flag, Size, double*, Size, int64_t*, size_t);
  Solver<double> dgesv;
  Solver<std::complex<double>> zgesv;
};

// Names a library for FindBlas to try. Both are thread-safe.
void OfferBlas(const std::string& library);
// That of the first library that has one, or null.
const Blas* FindBlas();

}  // namespace anfer::vm::kernels
