// Operators that work along axes: reductions, scans, softmax and selection of the greatest.

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <vector>

#include "vm/kernels/ops.h"
#include "vm/kernels/sorting.h"

namespace anfer::vm::kernels {
namespace {

// A tensor in its wide type with some axes moved to the end, where they form contiguous rows.
class Rows {
 public:
  Rows(const Tensor& x, const Dims& axes) : dims_(x.dims()), axes_(axes) {
    for (int64_t axis = 0; axis < x.rank(); ++axis) {
      if (std::find(axes.begin(), axes.end(), axis) == axes.end()) order_.push_back(axis);
    }
    const int64_t kept = std::ssize(order_);
    order_ = Joined(order_, axes);
    wide_ = Transpose(Widened(x), order_);
    count_ = Product(wide_.dims(), 0, kept);
    length_ = Product(wide_.dims(), kept, x.rank());
  }

  DType dtype() const { return wide_.dtype(); }
  int64_t length() const { return length_; }

  // Passes each row, and room for `width` results, to `fill`. The results stand where the axes did:
  // there is one such axis, or the width is 1.
  template <typename T, typename Out, typename Fill>
  Tensor Map(DType dtype, int64_t width, Fill fill) const {
    Tensor result = Tensor::Uninitialized(dtype, {count_, width});
    for (int64_t row = 0; row < count_ && width > 0; ++row) {
      fill(std::span(wide_.data<T>() + row * length_, length_),
           result.mutable_data<Out>() + row * width);
    }
    return Restore(result, width);
  }

 private:
  Tensor Restore(const Tensor& result, int64_t width) const {
    Dims dims = dims_;
    for (const int64_t axis : axes_) dims[axis] = width;
    if (width == 1) return result.Reshaped(dims);
    Dims moved;
    Dims inverse(order_.size());
    for (const int64_t axis : order_) {
      inverse[axis] = std::ssize(moved);
      moved.push_back(dims[axis]);
    }
    return Transpose(result.Reshaped(moved), inverse);
  }

  Dims dims_;
  Dims axes_;
  Dims order_;
  Tensor wide_;
  int64_t count_;
  int64_t length_;
};

template <typename T>
using Accumulator = std::conditional_t<std::is_floating_point_v<T>, double, T>;

enum class Fold : uint8_t { kSum, kMean, kProduct, kMin, kMax };

template <typename T>
T FoldRow(Fold fold, std::span<const T> row, DType dtype) {
  using Limits = std::numeric_limits<T>;
  Accumulator<T> total = fold == Fold::kProduct ? 1 : 0;
  if (fold == Fold::kMin || fold == Fold::kMax) {
    if constexpr (Limits::has_infinity) {
      total = fold == Fold::kMin ? Limits::infinity() : -Limits::infinity();
    } else if (fold == Fold::kMin) {
      total = dtype == DType::kUInt64 ? Limits::max() : ir::LimitsOf(dtype).highest;
    } else {
      total = ir::LimitsOf(dtype).lowest;
    }
  }
  for (const Accumulator<T> value : row) {
    total = fold <= Fold::kMean      ? Plus(total, value)
            : fold == Fold::kProduct ? Times(total, value)
            : fold == Fold::kMin     ? Least(total, value)
                                     : Greatest(total, value);
  }
  if (fold != Fold::kMean || (row.empty() && std::is_integral_v<T>)) return total;
  return total / static_cast<Accumulator<T>>(row.size());
}

Tensor Reduce(const Tensor& x, const Dims& axes, Fold fold) {
  if (x.dtype() == DType::kFloat64 && std::ssize(axes) == x.rank()) {
    Tensor result = Tensor::Uninitialized(x.dtype(), Dims(x.rank(), 1));
    *result.mutable_data<double>() =
        FoldRow(fold, std::span(x.data<double>(), x.count()), x.dtype());
    return result;
  }
  const Rows rows(x, axes);
  return Cast(WithWide(rows.dtype(),
                       [&]<typename T>(T) {
                         return rows.Map<T, T>(rows.dtype(), 1,
                                               [&](std::span<const T> row, T* out) {
                                                 *out = FoldRow(fold, row, x.dtype());
                                               });
                       }),
              x.dtype());
}

// Applies a function of rows of doubles.
Tensor MapRealRows(const Tensor& x, const Dims& axes, bool reduces,
                   absl::FunctionRef<void(std::span<const double>, double*)> fill) {
  const Rows rows(Cast(x, DType::kFloat64), axes);
  return Cast(rows.Map<double, double>(DType::kFloat64, reduces ? 1 : rows.length(), fill),
              x.dtype());
}

// The logarithm of the sum of exponentials is `shift + rest`, which may not be exact in a double.
struct LogSum {
  explicit LogSum(std::span<const double> row) : shift(FoldRow(Fold::kMax, row, DType::kFloat64)) {
    if (!std::isfinite(shift)) shift = 0;
    for (const double value : row) rest += std::exp(value - shift);
    rest = std::log(rest);
  }
  double shift;
  double rest = 0;
};

Tensor ReduceProd(const Tensor& x, const Dims& axes) { return Reduce(x, axes, Fold::kProduct); }
Tensor ReduceSumSquare(const Tensor& x, const Dims& axes) { return ReduceSum(Mul(x, x), axes); }
Tensor ReduceL2(const Tensor& x, const Dims& axes) {
  return Cast(Sqrt(ReduceSumSquare(Widened(x), axes)), x.dtype());
}
Tensor ReduceL1(const Tensor& x, const Dims& axes) {
  const Tensor zero = ScalarLike(x, 0);
  return ReduceSum(Where(Less(x, zero), Sub(zero, x), x), axes);
}
Tensor ReduceLogSum(const Tensor& x, const Dims& axes) {
  return MapRealRows(x, axes, true, [](std::span<const double> row, double* out) {
    *out = std::log(FoldRow(Fold::kSum, row, DType::kFloat64));
  });
}
Tensor ReduceLogSumExp(const Tensor& x, const Dims& axes) {
  return MapRealRows(x, axes, true, [](std::span<const double> row, double* out) {
    const LogSum sum(row);
    *out = sum.shift + sum.rest;
  });
}

Tensor DropAxesUnlessKept(const Call& call, const Tensor& reduced, const Dims& axes) {
  if (call.Flag("keepdims", true)) return reduced;
  Dims dims;
  for (int64_t axis = 0; axis < reduced.rank(); ++axis) {
    if (std::find(axes.begin(), axes.end(), axis) == axes.end())
      dims.push_back(reduced.dims()[axis]);
  }
  return reduced.Reshaped(dims);
}

using Reducer = Tensor (*)(const Tensor&, const Dims&);

void RunReduction(const Call& call, Reducer reduce) {
  Dims axes = call.Ints("axes", 1).value_or(Dims());
  if (axes.empty() && !call.Flag("noop_with_empty_axes")) axes = AxisRange(0, call[0].rank());
  for (int64_t& axis : axes) axis = Axis(axis, call[0].rank());
  std::sort(axes.begin(), axes.end());
  axes.erase(std::unique(axes.begin(), axes.end()), axes.end());
  call.Give(DropAxesUnlessKept(call, reduce(call[0], axes), axes));
}

template <Reducer kReduce>
void Reduction(const Call& call) {
  RunReduction(call, kReduce);
}

template <Reducer kReduce>
void GlobalPool(const Call& call) {
  call.Give(kReduce(call[0], AxisRange(2, call.Ranked(0, 2).rank())));
}

// The indices of the first `count` elements in order of size, or of reversed size. NaN comes first
// among the greatest and, if `nan_wins`, among the least too. Ties go to the lower index.
Tensor Rank(const Tensor& x, int64_t axis, int64_t count, bool greatest, bool nan_wins) {
  const Rows rows(x, {axis});
  if (count < 0 || count > rows.length())
    Fail("cannot pick {} of {} elements", count, rows.length());
  std::vector<uint64_t> keys(x.count() == 0 ? 0 : rows.length());
  const uint64_t flip = greatest ? UINT64_MAX : 0;
  const uint64_t key_of_nan = greatest || nan_wins ? 0 : UINT64_MAX;
  KeySorter sorter;
  return WithWide(rows.dtype(), [&]<typename T>(T) {
    return rows.Map<T, int64_t>(DType::kInt64, count, [&](std::span<const T> row, int64_t* out) {
      for (size_t at = 0; at < row.size(); ++at)
        keys[at] = std::isnan(row[at]) ? key_of_nan : SortKey(row[at]) ^ flip;
      sorter.Least(keys, std::span(out, count));
    });
  });
}

Tensor Reversed(const Tensor& x, int64_t axis) {
  Dims strides = StridesOf(x.dims());
  const int64_t last = (x.dims()[axis] - 1) * strides[axis];
  strides[axis] = -strides[axis];
  return Strided(x, x.dims(), strides, last);
}

template <bool kGreatest>
void ArgExtreme(const Call& call) {
  const int64_t axis = Axis(call.Int("axis", 0), call[0].rank());
  const bool last = call.Flag("select_last_index");
  Tensor index = Rank(last ? Reversed(call[0], axis) : call[0], axis, 1, kGreatest, true);
  if (last) index = Sub(Tensor::OfInteger(call[0].dims()[axis] - 1), index);
  call.Give(DropAxesUnlessKept(call, index, {axis}));
}

void TopK(const Call& call) {
  const int64_t axis = Axis(call.Int("axis", -1), call[0].rank());
  const int64_t count = call.Has(1) ? IntegerOf(call[1]) : call.Int("k");
  const Tensor indices = Rank(call[0], axis, count, call.Flag("largest", true), false);
  call.Give(GatherElements(call[0], indices, axis));
  call.Give(indices, 1);
}

template <bool kMultiplies>
void Cumulative(const Call& call) {
  const int64_t axis = Axis(IntegerOf(call[1]), call[0].rank());
  const bool exclusive = call.Flag("exclusive");
  const bool reverse = call.Flag("reverse");
  const Rows rows(call[0], {axis});
  call.Give(Cast(WithWide(rows.dtype(),
                          [&]<typename T>(T) {
                            return rows.Map<T, T>(
                                rows.dtype(), rows.length(), [&](std::span<const T> row, T* out) {
                                  T total = kMultiplies ? 1 : 0;
                                  for (size_t step = 0; step < row.size(); ++step) {
                                    const size_t i = reverse ? row.size() - 1 - step : step;
                                    const T next =
                                        kMultiplies ? Times(total, row[i]) : Plus(total, row[i]);
                                    out[i] = exclusive ? total : next;
                                    total = next;
                                  }
                                });
                          }),
                 call[0].dtype()));
}

Tensor LogSoftmax(const Tensor& x, int64_t axis) {
  return MapRealRows(x, {axis}, false, [](std::span<const double> row, double* out) {
    const LogSum sum(row);
    for (const double value : row) *out++ = value - sum.shift - sum.rest;
  });
}

Tensor Hardmax(const Tensor& x, int64_t axis) {
  return MapRealRows(x, {axis}, false, [](std::span<const double> row, double* out) {
    std::fill_n(out, row.size(), 0);
    out[std::max_element(row.begin(), row.end()) - row.begin()] = 1;
  });
}

// Before version 13 these work on all axes from `axis` on, as one.
template <Tensor (*kFunction)(const Tensor&, int64_t)>
void AlongAxis(const Call& call) {
  const Tensor& x = call[0];
  if (call.version() >= 13) return call.Give(kFunction(x, Axis(call.Int("axis", -1), x.rank())));
  const int64_t axis = Axis(call.Int("axis", 1), x.rank());
  const Tensor matrix = x.Reshaped({Product(x.dims(), 0, axis), Product(x.dims(), axis, x.rank())});
  call.Give(kFunction(matrix, 1).Reshaped(x.dims()));
}

void LpNormalization(const Call& call) {
  const Tensor& x = call[0];
  const Dims axes = {Axis(call.Int("axis", -1), x.rank())};
  const Tensor norm = call.Int("p", 2) == 1 ? ReduceL1(x, axes) : ReduceL2(x, axes);
  call.Give(Div(x, Where(Cast(norm, DType::kBool), norm, ScalarLike(x, 1))));
}

constexpr KernelRow kReductionKernels[] = {
    {op::kArgMax, ArgExtreme<true>},
    {op::kArgMin, ArgExtreme<false>},
    {op::kCumProd, Cumulative<true>},
    {op::kCumSum, Cumulative<false>},
    {op::kGlobalAveragePool, GlobalPool<ReduceMean>},
    {op::kGlobalMaxPool, GlobalPool<ReduceMax>},
    {op::kHardmax, AlongAxis<Hardmax>},
    {op::kLogSoftmax, AlongAxis<LogSoftmax>},
    {op::kLpNormalization, LpNormalization},
    {op::kReduceL1, Reduction<ReduceL1>},
    {op::kReduceL2, Reduction<ReduceL2>},
    {{op::kReduceLogSum, 1, 28}, Reduction<ReduceLogSum>},
    {{op::kReduceLogSumExp, 1, 28}, Reduction<ReduceLogSumExp>},
    {op::kReduceMax, Reduction<ReduceMax>},
    {op::kReduceMean, Reduction<ReduceMean>},
    {op::kReduceMin, Reduction<ReduceMin>},
    {op::kReduceProd, Reduction<ReduceProd>},
    {op::kReduceSum, Reduction<ReduceSum>},
    {op::kReduceSumSquare, Reduction<ReduceSumSquare>},
    {op::kSoftmax, AlongAxis<Softmax>},
    {op::kTopK, TopK},
};

}  // namespace

Tensor ReduceSum(const Tensor& x, const Dims& axes) { return Reduce(x, axes, Fold::kSum); }
Tensor ReduceMean(const Tensor& x, const Dims& axes) { return Reduce(x, axes, Fold::kMean); }
Tensor ReduceMin(const Tensor& x, const Dims& axes) { return Reduce(x, axes, Fold::kMin); }
Tensor ReduceMax(const Tensor& x, const Dims& axes) { return Reduce(x, axes, Fold::kMax); }

Tensor Softmax(const Tensor& x, int64_t axis) {
  return MapRealRows(x, {axis}, false, [](std::span<const double> row, double* out) {
    const double shift = FoldRow(Fold::kMax, row, DType::kFloat64);
    double total = 0;
    for (size_t i = 0; i < row.size(); ++i) total += out[i] = std::exp(row[i] - shift);
    for (size_t i = 0; i < row.size(); ++i) out[i] /= total;
  });
}

KernelTable ReductionKernels() { return kReductionKernels; }

}  // namespace anfer::vm::kernels
