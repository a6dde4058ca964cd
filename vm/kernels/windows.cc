// Convolution and pooling over any number of axes.
//
// A table gives, for each place in the kernel and each window, the position that it reads.
// Convolution gathers by that table and multiplies matrices; its transpose does the reverse.

#include <algorithm>
#include <vector>

#include "vm/kernels/ops.h"

namespace anfer::vm::kernels {
namespace {

struct WindowAxis {
  int64_t size;     // Of the image.
  int64_t windows;  // How many there are.
  int64_t kernel;
  int64_t stride;
  int64_t dilation;
  int64_t before;
  int64_t after;

  int64_t Span() const { return (kernel - 1) * dilation + 1; }
  // The odd element of SAME_UPPER goes to the end.
  void SpreadPadding(int64_t total, bool upper) {
    before = upper ? total / 2 : total - total / 2;
    after = total - before;
  }
};

class Windows {
 public:
  // Positions that are not in the image.
  static constexpr int64_t kPadding = -1;
  static constexpr int64_t kBeyondPadding = -2;

  static Windows Over(const Call& call, const Dims& kernel) {
    Windows result(call, kernel);
    const std::string_view automatic = call.String("auto_pad");
    for (WindowAxis& axis : result.axes_) {
      if (automatic.starts_with("SAME")) {
        const int64_t last_start =
            (axis.size + axis.stride - 1) / axis.stride * axis.stride - axis.stride;
        axis.SpreadPadding(std::max<int64_t>(last_start + axis.Span() - axis.size, 0),
                           automatic == "SAME_UPPER");
      }
      const int64_t room = axis.size + axis.before + axis.after - axis.Span();
      const int64_t rounding = call.Flag("ceil_mode") ? axis.stride - 1 : 0;
      if (room + rounding < 0)
        Fail("the kernel is larger than the padded input {}", call[0].TypeText());
      axis.windows = (room + rounding) / axis.stride + 1;
      if (rounding > 0 && (axis.windows - 1) * axis.stride >= axis.size + axis.before)
        --axis.windows;
    }
    return result;
  }

  // The input holds the windows, and the image is the output.
  static Windows Transposed(const Call& call, const Dims& kernel) {
    Windows result(call, kernel);
    const std::string_view automatic = call.String("auto_pad");
    const Dims extra = PerAxis(call, "output_padding", kernel.size(), 0);
    const Dims shape = call.Ints("output_shape").value_or(Dims());
    if (!shape.empty() && shape.size() < kernel.size()) Fail("'output_shape' has too few sizes");
    for (size_t i = 0; i < kernel.size(); ++i) {
      WindowAxis& axis = result.axes_[i];
      axis.windows = axis.size;
      const int64_t full = SizeSum((axis.windows - 1) * axis.stride + extra[i], axis.Span());
      axis.size = full - axis.before - axis.after;
      if (shape.empty() && !automatic.starts_with("SAME")) continue;
      axis.size = shape.empty()
                      ? axis.windows * axis.stride
                      : Modest(shape[shape.size() - kernel.size() + i], 0, "an output size");
      axis.SpreadPadding(std::max<int64_t>(full - axis.size, 0), automatic == "SAME_UPPER");
    }
    return result;
  }

  Dims Each(int64_t WindowAxis::*field) const {
    Dims dims;
    for (const WindowAxis& axis : axes_) dims.push_back(axis.*field);
    return dims;
  }
  int64_t Count(int64_t WindowAxis::*field) const {
    return Product(Each(field), 0, std::ssize(axes_));
  }

  // Of shape [places in the kernel, windows].
  Tensor Table() const {
    const Dims dims = Joined(Each(&WindowAxis::kernel), Each(&WindowAxis::windows));
    Tensor table = Tensor::Uninitialized(DType::kInt64,
                                         {Count(&WindowAxis::kernel), Count(&WindowAxis::windows)});
    Dims at(dims.size());
    for (int64_t& entry : std::span(table.mutable_data<int64_t>(), table.count())) {
      entry = 0;
      for (size_t i = 0; i < axes_.size() && entry != kBeyondPadding; ++i) {
        const WindowAxis& axis = axes_[i];
        const int64_t place =
            at[axes_.size() + i] * axis.stride + at[i] * axis.dilation - axis.before;
        const bool inside = entry >= 0 && place >= 0 && place < axis.size;
        entry = inside                           ? entry * axis.size + place
                : place < axis.size + axis.after ? kPadding
                                                 : kBeyondPadding;
      }
      Advance(at, dims);
    }
    return table;
  }

 private:
  Windows(const Call& call, const Dims& kernel) {
    const size_t count = kernel.size();
    const Dims& dims = call.Ranked(0, std::ssize(kernel) + 2, std::ssize(kernel) + 2).dims();
    const Dims strides = PerAxis(call, "strides", count, 1);
    const Dims dilations = PerAxis(call, "dilations", count, 1);
    const Dims pads =
        call.String("auto_pad") == "VALID" ? Dims(2 * count) : PerAxis(call, "pads", 2 * count, 0);
    for (size_t i = 0; i < count; ++i) {
      axes_.push_back({Modest(dims[i + 2], 0, "an image's size"), 0,
                       Modest(kernel[i], 1, "a kernel's size"), strides[i], dilations[i], pads[i],
                       pads[count + i]});
    }
  }

  // `least` is also the default.
  static Dims PerAxis(const Call& call, std::string_view name, size_t count, int64_t least) {
    Dims values = call.Ints(name).value_or(Dims());
    if (values.empty()) values.assign(count, least);
    if (values.size() != count)
      Fail("'{}' has {} values instead of {}", name, values.size(), count);
    for (const int64_t value : values) Modest(value, least, name);
    return values;
  }

  std::vector<WindowAxis> axes_;
};

// For each plane of `x`, the elements at the table's positions; `fill` where there is none.
Tensor GatherWindows(const Tensor& x, const Windows& windows, const Tensor& table,
                     const Tensor& fill) {
  const int64_t planes = x.dims()[0] * x.dims()[1];
  const Tensor flat = x.Reshaped({planes, windows.Count(&WindowAxis::size)});
  // Both negative positions count from the end, into these two columns.
  return Gather(Concat(flat, Expand(fill, {planes, 2}), 1), table, 1);
}

Tensor WithBias(const Call& call, const Tensor& result) {
  if (!call.Has(2)) return result;
  return Add(result, call[2].Reshaped(Joined({result.dims()[1]}, Dims(result.rank() - 2, 1))));
}

int64_t GroupsOf(const Call& call) {
  const int64_t groups = Modest(call.Int("group", 1), 1, "the number of groups");
  if (call.Ranked(1, 3).dims()[0] % groups != 0)
    Fail("the weights {} do not make {} groups", call[1].TypeText(), groups);
  return groups;
}

void Conv(const Call& call) {
  const int64_t groups = GroupsOf(call);
  const Tensor& x = call[0];
  const Dims& weights = call[1].dims();
  const Windows windows = Windows::Over(call, Part(weights, 2, call[1].rank()));
  if (x.dims()[1] != SizeProduct(weights[1], groups)) {
    Fail("the channels of {} do not match the weights {}", x.TypeText(), call[1].TypeText());
  }
  const Tensor table = windows.Table();
  const int64_t depth = weights[1] * table.dims()[0];
  const Tensor filters = call[1].Reshaped({groups, weights[0] / groups, depth});
  const Dims dims = Joined({weights[0]}, windows.Each(&WindowAxis::windows));
  // One image at a time bounds the memory that the windows take.
  std::vector<Tensor> images = {Tensor::Zeros(x.dtype(), Joined({0}, dims))};
  for (int64_t image = 0; image < x.dims()[0]; ++image) {
    const Tensor columns = GatherWindows(Slice(x, 0, image, 1), windows, table, ScalarLike(x, 0));
    images.push_back(MatMul(filters, columns.Reshaped({groups, depth, table.dims()[1]}))
                         .Reshaped(Joined({1}, dims)));
  }
  call.Give(WithBias(call, Concat(images, 0)));
}

void ConvTranspose(const Call& call) {
  const int64_t groups = GroupsOf(call);
  const Tensor& x = call[0];
  const Dims& weights = call[1].dims();
  const Windows windows = Windows::Transposed(call, Part(weights, 2, call[1].rank()));
  if (x.dims()[1] != weights[0]) {
    Fail("the channels of {} do not match the weights {}", x.TypeText(), call[1].TypeText());
  }
  Tensor result = Tensor::Zeros(
      WideType(x.dtype()),
      Joined({x.dims()[0], SizeProduct(weights[1], groups)}, windows.Each(&WindowAxis::size)));
  const Tensor table = windows.Table();
  const Tensor filters =
      call[1].Reshaped({groups, weights[0] / groups, weights[1] * table.dims()[0]});
  const Tensor columns =
      MatMul(SwapAxes(Widened(filters), 1, 2),
             Widened(x).Reshaped({x.dims()[0], groups, weights[0] / groups, table.dims()[1]}));
  const int64_t plane = windows.Count(&WindowAxis::size);
  WithReal(result.dtype(), [&]<typename T>(T) {
    const T* in = columns.data<T>();
    for (int64_t start = 0; start < result.count(); start += plane) {
      for (const int64_t position : std::span(table.data<int64_t>(), table.count())) {
        if (position >= 0) result.mutable_data<T>()[start + position] += *in;
        ++in;
      }
    }
  });
  call.Give(WithBias(call, Cast(result, x.dtype())));
}

Windows PoolWindows(const Call& call) {
  return Windows::Over(call, call.Ints("kernel_shape").value_or(Dims()));
}

Tensor AsImages(const Call& call, const Windows& windows, const Tensor& pooled) {
  return pooled.Reshaped(Joined(Part(call[0].dims(), 0, 2), windows.Each(&WindowAxis::windows)));
}

void MaxPool(const Call& call) {
  const Tensor& x = call[0];
  const Windows windows = PoolWindows(call);
  const Tensor table = windows.Table();
  const Tensor lowest = ReduceMax(Tensor::Zeros(x.dtype(), {0}), {0});
  const Tensor values = GatherWindows(x, windows, table, lowest);
  const Tensor greatest = ReduceMax(values, {1});
  call.Give(AsImages(call, windows, greatest));
  if (call.output_count() < 2) return;

  const Tensor none = Tensor::OfInteger(INT64_MAX);
  Tensor indices = Iota(0, x.count()).Reshaped(x.dims());
  indices = ReduceMin(
      Where(Less(values, greatest), none, GatherWindows(indices, windows, table, none)), {1});
  call.Give(AsImages(call, windows, indices), 1);
}

void AveragePool(const Call& call) {
  const Windows windows = PoolWindows(call);
  const Tensor table = windows.Table();
  const Tensor x = Widened(call[0]);
  const int64_t uncounted =
      call.Flag("count_include_pad") ? Windows::kBeyondPadding : Windows::kPadding;
  const Tensor counts = ReduceSum(Cast(Less(Tensor::OfInteger(uncounted), table), x.dtype()), {0});
  const Tensor sums = ReduceSum(GatherWindows(x, windows, table, ScalarLike(x, 0)), {1});
  call.Give(
      AsImages(call, windows, Cast(Div(sums, Max(counts, ScalarLike(x, 1))), call[0].dtype())));
}

constexpr KernelRow kWindowKernels[] = {
    {op::kAveragePool, AveragePool},
    {op::kConv, Conv},
    {op::kConvTranspose, ConvTranspose},
    {op::kMaxPool, MaxPool,
     [](const Call& call) { return call.output_count() < 2 || !call.Flag("storage_order"); }},
};

}  // namespace

KernelTable WindowKernels() { return kWindowKernels; }

}  // namespace anfer::vm::kernels
