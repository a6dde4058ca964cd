#include "ranges/kernels.h"

#include <bit>
#include <cmath>
#include <cstring>

#include "platform/compiler.h"

namespace anfer::ranges::kernels {
namespace {

template <typename T>
ANFER_ALWAYS_INLINE inline T Load(const char* bytes, size_t at) {
  T value;
  std::memcpy(&value, bytes + at * sizeof(T), sizeof(T));
  return value;
}

void Store(char* out, size_t at, uint32_t bits) {
  const auto half = static_cast<uint16_t>(bits);
  std::memcpy(out + at * sizeof half, &half, sizeof half);
}

template <typename T, size_t kRows>
ANFER_ALWAYS_INLINE inline void AddSomeRows(const char* bytes, size_t first, size_t columns,
                                            Terms<const double> in, Terms<double> out) {
  constexpr size_t kStretch = 64;
  constexpr size_t kCacheLine = 64;
  constexpr size_t kPage = 4096;
  for (size_t start = 0; start < columns; start += kStretch) {
    // The processor does not foresee several short rows at once, and then takes twice as long.
    const auto ahead = reinterpret_cast<uintptr_t>(bytes) +
                       ((first + kRows) * columns + start * kRows) * sizeof(T) + kPage;
    for (size_t line = 0; line < kRows * kStretch * sizeof(T); line += kCacheLine)
      platform::Prefetch(reinterpret_cast<const void*>(ahead + line));
    const size_t end = start + kStretch < columns ? start + kStretch : columns;
    ANFER_SIMD()
    for (size_t column = start; column < end; ++column) {
      double center = 0;
      double radius = 0;
      double square = 0;
      ANFER_UNROLL(4)
      for (size_t row = 0; row < kRows; ++row) {
        const double w = Load<T>(bytes, (first + row) * columns + column);
        center += in.center[first + row] * w;
        radius += in.radius[first + row] * std::fabs(w);
        square += in.square[first + row] * (w * w);
      }
      out.center[column] += center;
      out.radius[column] += radius;
      out.square[column] += square;
    }
  }
}

template <typename T>
ANFER_WIDE_VECTORS void AddAllRows(const char* bytes, size_t rows, size_t columns,
                                   Terms<const double> in, Terms<double> out) {
  constexpr size_t kAtOnce = 4;
  size_t row = 0;
  for (; row + kAtOnce <= rows; row += kAtOnce)
    AddSomeRows<T, kAtOnce>(bytes, row, columns, in, out);
  for (; row < rows; ++row) AddSomeRows<T, 1>(bytes, row, columns, in, out);
}

template <typename T>
ANFER_WIDE_VECTORS void AddAllColumns(const char* bytes, size_t rows, size_t columns,
                                      Terms<const double> in, Terms<double> out) {
  for (size_t row = 0; row < rows; ++row) {
    double center = 0;
    double radius = 0;
    double square = 0;
    ANFER_SIMD(reduction(+ : center, radius, square))
    for (size_t column = 0; column < columns; ++column) {
      const double w = Load<T>(bytes, row * columns + column);
      center += in.center[column] * w;
      radius += in.radius[column] * std::fabs(w);
      square += in.square[column] * (w * w);
    }
    out.center[row] += center;
    out.radius[row] += radius;
    out.square[row] += square;
  }
}

template <typename T>
ANFER_WIDE_VECTORS bool WidenAllColumns(const char* bytes, size_t rows, size_t columns,
                                        T* ANFER_RESTRICT low, T* ANFER_RESTRICT high) {
  int has_nan = 0;
  for (size_t row = 0; row < rows; ++row) {
    for (size_t column = 0; column < columns; ++column) {
      const T w = Load<T>(bytes, row * columns + column);
      const T least = low[column];
      const T most = high[column];
      low[column] = w < least ? w : least;
      high[column] = w > most ? w : most;
      has_nan |= static_cast<int>(std::isnan(w));
    }
  }
  return has_nan != 0;
}

}  // namespace

template <typename T>
void AddRows(const char* bytes, size_t rows, size_t columns, Terms<const double> in,
             Terms<double> out) {
  AddAllRows<T>(bytes, rows, columns, in, out);
}

template <typename T>
void AddColumns(const char* bytes, size_t rows, size_t columns, Terms<const double> in,
                Terms<double> out) {
  AddAllColumns<T>(bytes, rows, columns, in, out);
}

template <typename T>
bool WidenColumns(const char* bytes, size_t rows, size_t columns, T* low, T* high) {
  return WidenAllColumns<T>(bytes, rows, columns, low, high);
}

template void AddRows<float>(const char*, size_t, size_t, Terms<const double>, Terms<double>);
template void AddRows<double>(const char*, size_t, size_t, Terms<const double>, Terms<double>);
template void AddColumns<float>(const char*, size_t, size_t, Terms<const double>, Terms<double>);
template void AddColumns<double>(const char*, size_t, size_t, Terms<const double>, Terms<double>);
template bool WidenColumns<float>(const char*, size_t, size_t, float*, float*);
template bool WidenColumns<double>(const char*, size_t, size_t, double*, double*);

void FromFloat16(const char* bytes, size_t count, float* out) {
  for (size_t at = 0; at < count; ++at) {
    const uint32_t half = Load<uint16_t>(bytes, at);
    const uint32_t magnitude = (half & 0x7fff) << 13;
    // The product moves the exponent, and normalizes a subnormal number.
    const auto finite = std::bit_cast<uint32_t>(std::bit_cast<float>(magnitude) * 0x1p112F);
    const uint32_t special = (half & 0x7c00) == 0x7c00 ? 0x7f800000 : 0;
    out[at] = std::bit_cast<float>(finite | special | (half & 0x8000) << 16);
  }
}

void FromBFloat16(const char* bytes, size_t count, float* out) {
  for (size_t at = 0; at < count; ++at)
    out[at] = std::bit_cast<float>(uint32_t{Load<uint16_t>(bytes, at)} << 16);
}

void ToFloat16(const char* bytes, size_t count, char* out) {
  for (size_t at = 0; at < count; ++at) {
    const auto bits = Load<uint32_t>(bytes, at);
    const uint32_t magnitude = bits & 0x7fffffff;
    // Next to 0.5, floats are as far apart as subnormal halves, so the sum rounds as they do.
    const uint32_t subnormal =
        std::bit_cast<uint32_t>(std::bit_cast<float>(magnitude) + 0.5F) - 0x3f000000;
    const uint32_t normal = (magnitude - 0x38000000 + 0xfff + (magnitude >> 13 & 1)) >> 13;
    const uint32_t half = magnitude > 0x7f800000    ? 0x7e00
                          : magnitude >= 0x47800000 ? 0x7c00
                          : magnitude >= 0x38800000 ? normal
                                                    : subnormal;
    Store(out, at, half | (bits >> 16 & 0x8000));
  }
}

void ToBFloat16(const char* bytes, size_t count, char* out) {
  for (size_t at = 0; at < count; ++at) {
    const auto bits = Load<uint32_t>(bytes, at);
    const bool is_nan = (bits & 0x7fffffff) > 0x7f800000;
    Store(out, at, is_nan ? bits >> 16 | 0x40 : (bits + 0x7fff + (bits >> 16 & 1)) >> 16);
  }
}

}  // namespace anfer::ranges::kernels
