#pragma once

// The loops over weights. A row's bytes need not be aligned.

#include <cstddef>
#include <cstdint>

namespace anfer::ranges::kernels {

// Three arrays, with an entry for each input or each output of a product.
template <typename T>
struct Terms {
  T* center;  // Weighted by w.
  T* radius;  // By |w|.
  T* square;  // By w * w.
};

// Both add to `out`. They take `rows` rows of `columns` numbers of type T, which is float or
// double. Here each row belongs to an input, and each column to an output.
template <typename T>
void AddRows(const char* bytes, size_t rows, size_t columns, Terms<const double> in,
             Terms<double> out);
// Here it is the other way round.
template <typename T>
void AddColumns(const char* bytes, size_t rows, size_t columns, Terms<const double> in,
                Terms<double> out);

// Widens each column's ends by the numbers in these rows. Returns whether there is a NaN.
template <typename T>
bool WidenColumns(const char* bytes, size_t rows, size_t columns, T* low, T* high);

void FromFloat16(const char* bytes, size_t count, float* out);
void FromBFloat16(const char* bytes, size_t count, float* out);
// These take float32, and round to the nearest, with ties to even.
void ToFloat16(const char* bytes, size_t count, char* out);
void ToBFloat16(const char* bytes, size_t count, char* out);

}  // namespace anfer::ranges::kernels
