#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "anfer/domain.h"
#include "platform/once.h"
#include "platform/thread_pool.h"
#include "ranges/boxes.h"

namespace anfer::ranges {

using Workers = std::shared_ptr<platform::ThreadPool>;

// A constant tensor, whose elements are read where they lie, and only when they are needed.
class Weight {
 public:
  // For each input or each output of a product. See kernels::Terms.
  struct Terms {
    explicit Terms(size_t count) : center(count), radius(count), square(count) {}
    std::vector<double> center;
    std::vector<double> radius;
    std::vector<double> square;
  };

  static bool CanRead(DType dtype);
  Weight(DType dtype, Extents shape, std::function<SharedBytes()> read, const Format& format,
         Workers workers, bool is_transposed = false);

  // Of a matrix.
  std::shared_ptr<const Weight> Transposed() const;

  DType dtype() const { return dtype_; }
  Extents shape() const;
  // As they are stored, whether or not it is transposed.
  SharedBytes Read() const { return read_(); }
  // Each element of a small tensor, and otherwise each index of the last axis.
  const Boxes& boxes() const { return Summarized().boxes; }
  bool has_nan() const { return Summarized().has_nan; }

  // The sums along the first axis, or along all others, with a term of `in` for each summand. With
  // several groups of the first axis, `in` has the terms of each group in turn.
  Terms SumFirstAxis(const Terms& in) const { return Sum(in, !is_transposed_, 1); }
  Terms SumOtherAxes(const Terms& in, size_t groups = 1) const {
    return Sum(in, is_transposed_, groups);
  }

 private:
  struct Summary {
    Boxes boxes;
    bool has_nan = false;
  };

  const Summary& Summarized() const;
  Terms Sum(const Terms& in, bool adds_rows, size_t groups) const;

  DType dtype_;
  Extents stored_shape_;
  std::function<SharedBytes()> read_;
  Format format_;
  Workers workers_;
  bool is_transposed_;
  mutable platform::Once once_;
  mutable Summary summary_;
};

// Of the elements in `bytes`, which are of a type that a Weight can read.
Interval HullOf(DType dtype, std::string_view bytes, bool& has_nan);

}  // namespace anfer::ranges
