// Operators that read or write at given indices. Each works out the numbers of the slices
// concerned, and leaves the rest to Take or Put.

#include <algorithm>
#include <cstring>

#include "vm/kernels/masks.h"
#include "vm/kernels/ops.h"

namespace anfer::vm::kernels {
namespace {

// Slices of `length` consecutive elements.
struct Slices {
  Tensor numbers;
  int64_t length;
  Dims dims;  // Of all the slices together.
};

std::span<const int64_t> Elements(const Tensor& integers) {
  return {integers.data<int64_t>(), static_cast<size_t>(integers.count())};
}

Tensor AsIndices(const Tensor& indices) {
  if (!ir::IsInteger(indices.dtype())) Fail("the indices are {}", indices.TypeText());
  return Cast(indices, DType::kInt64);
}

// Copies the slices with these numbers, one after another, and gives the end of the copies.
std::byte* CopySlices(const std::byte* in, std::span<const int64_t> numbers, int64_t bytes,
                      std::byte* out) {
  const auto copy = [&](auto size) {
    for (const int64_t number : numbers)
      std::memcpy(std::exchange(out, out + size), in + number * size, size);
    return out;
  };
  // A size that the compiler knows saves a call for each element.
  if (bytes == 1) return copy(std::integral_constant<int64_t, 1>());
  if (bytes == 4) return copy(std::integral_constant<int64_t, 4>());
  if (bytes == 8) return copy(std::integral_constant<int64_t, 8>());
  return bytes == 0 ? out : copy(bytes);
}

Tensor Take(const Tensor& x, const Slices& slices) {
  Tensor result = Tensor::Uninitialized(x.dtype(), slices.dims);
  CopySlices(x.data(), Elements(slices.numbers), slices.length * WidthOf(x), result.mutable_data());
  return result;
}

Tensor Put(const Tensor& x, const Slices& slices, const Tensor& updates,
           std::string_view reduction) {
  CheckSameType(x, updates);
  if (updates.dims() != slices.dims)
    Fail("the updates {} do not match the indices", updates.TypeText());
  if (reduction == "none") {
    Tensor result = Tensor::Copy(x.literal());
    const int64_t bytes = slices.length * WidthOf(x);
    const std::byte* in = updates.data();
    for (const int64_t number : Elements(slices.numbers)) {
      std::copy_n(std::exchange(in, in + bytes), bytes, result.mutable_data() + number * bytes);
    }
    return result;
  }
  Tensor result = Tensor::Copy(Widened(x).literal());
  const Tensor wide_updates = Widened(updates);
  WithWide(result.dtype(), [&]<typename T>(T) {
    T(*const combine)
    (T, T) = reduction == "add"   ? Plus<T>
             : reduction == "mul" ? Times<T>
             : reduction == "max" ? Greatest<T>
             : reduction == "min" ? Least<T>
                                  : nullptr;
    if (combine == nullptr) Fail("unknown reduction '{}'", reduction);
    const T* in = wide_updates.data<T>();
    T* const first = result.mutable_data<T>();
    for (const int64_t number : Elements(slices.numbers)) {
      for (T& out : std::span(first + number * slices.length, slices.length)) {
        // Sums are by far the most common, and so are spared the call.
        out = combine == Plus<T> ? Plus(out, *in) : combine(out, *in);
        ++in;
      }
    }
  });
  return Cast(result, x.dtype());
}

Slices ElementSlices(const Tensor& x, const Tensor& given, int64_t axis) {
  const Tensor indices = AsIndices(given);
  for (int64_t i = 0; i < std::max(x.rank(), indices.rank()); ++i) {
    if (x.rank() != indices.rank() || (i != axis && indices.dims()[i] > x.dims()[i])) {
      Fail("the indices {} do not fit {}", given.TypeText(), x.TypeText());
    }
  }
  Dims strides = StridesOf(x.dims());
  const int64_t axis_stride = std::exchange(strides[axis], 0);
  Tensor numbers = Tensor::Uninitialized(DType::kInt64, indices.dims());
  Walk(indices.dims(), strides, strides, [&](const Stretch& run) {
    const int64_t* in = indices.data<int64_t>() + run.position;
    int64_t* out = numbers.mutable_data<int64_t>() + run.position;
    const int64_t extent = x.dims()[axis];
    for (int64_t i = 0; i < run.length; ++i)
      out[i] = run.start[0] + i * run.step[0] + Index(in[i], extent) * axis_stride;
  });
  return {numbers, 1, indices.dims()};
}

Slices TupleSlices(const Tensor& x, const Tensor& given, int64_t batch_axes) {
  const Tensor indices = AsIndices(given);
  if (batch_axes < 0 || batch_axes >= indices.rank() ||
      indices.dims().back() > x.rank() - batch_axes ||
      Part(x.dims(), 0, batch_axes) != Part(indices.dims(), 0, batch_axes)) {
    Fail("the indices {} do not fit {}", given.TypeText(), x.TypeText());
  }
  const int64_t end = batch_axes + indices.dims().back();
  Tensor numbers =
      Tensor::Uninitialized(DType::kInt64, Part(indices.dims(), 0, indices.rank() - 1));
  const int64_t per_batch = Product(numbers.dims(), batch_axes, numbers.rank());
  const int64_t* index = indices.data<int64_t>();
  for (int64_t i = 0; i < numbers.count(); ++i) {
    int64_t number = i / per_batch;
    for (int64_t axis = batch_axes; axis < end; ++axis) {
      number = number * x.dims()[axis] + Index(*index++, x.dims()[axis]);
    }
    numbers.mutable_data<int64_t>()[i] = number;
  }
  return {numbers, Product(x.dims(), end, x.rank()),
          Joined(numbers.dims(), Part(x.dims(), end, x.rank()))};
}

// The positions, in the flattened tensor, of the elements that are not zero.
Tensor TruePositions(const Tensor& x) {
  const Tensor mask = Cast(x, DType::kBool);
  const uint8_t* flags = mask.data<uint8_t>();
  Tensor positions = Tensor::Uninitialized(
      DType::kInt64, {mask.count() - std::count(flags, flags + mask.count(), 0)});
  int64_t* out = positions.mutable_data<int64_t>();
  for (int64_t i = 0; i < mask.count(); ++i) {
    if (flags[i] != 0) *out++ = i;
  }
  return positions;
}

int64_t AxisOf(const Call& call) { return Axis(call.Int("axis", 0), call[0].rank()); }

void NonZero(const Call& call) {
  const Tensor positions = TruePositions(call[0]);
  // As in NumPy and ONNX Runtime, a scalar counts as a vector.
  if (call[0].rank() <= 1) return call.Give(positions.Reshaped({1, positions.count()}));
  const Dims& dims = call[0].dims();
  const Dims strides = StridesOf(dims);
  Tensor result = Tensor::Uninitialized(DType::kInt64, {std::ssize(dims), positions.count()});
  int64_t* out = result.mutable_data<int64_t>();
  for (size_t axis = 0; axis < dims.size(); ++axis) {
    for (const int64_t position : Elements(positions))
      *out++ = position / strides[axis] % dims[axis];
  }
  call.Give(result);
}

template <int64_t kWidth>
Tensor Selected(const Tensor& x, const Tensor& mask) {
  const auto* flags = mask.data<uint8_t>();
  Tensor result = Tensor::Uninitialized(x.dtype(), {CountFlags(flags, mask.count())});
  ForEachFlag(flags, mask.count(),
              [in = x.data(), out = result.mutable_data()](int64_t at, auto count) mutable {
                std::memcpy(out, in + at * kWidth, count * kWidth);
                out += count * kWidth;
              });
  return result;
}

void Compress(const Call& call) {
  const Tensor x = call.HasAttribute("axis") ? call[0] : call[0].Reshaped({call[0].count()});
  const int64_t axis = Axis(call.Int("axis", 0), x.rank());
  const Tensor mask = Slice(call.Ranked(1, 1, 1), 0, 0, std::min(call[1].count(), x.dims()[axis]));
  if (x.rank() == 1 && mask.dtype() == DType::kBool) {
    if (ir::BitWidth(x.dtype()) == 64) return call.Give(Selected<8>(x, mask));
    if (ir::BitWidth(x.dtype()) == 32) return call.Give(Selected<4>(x, mask));
  }
  call.Give(Gather(x, TruePositions(mask), axis));
}

void GatherND(const Call& call) {
  call.Give(Take(call[0], TupleSlices(call[0], call[1], call.Int("batch_dims", 0))));
}

void ScatterND(const Call& call) {
  call.Give(
      Put(call[0], TupleSlices(call[0], call[1], 0), call[2], call.String("reduction", "none")));
}

void ScatterElements(const Call& call) {
  call.Give(Put(call[0], ElementSlices(call[0], call[1], AxisOf(call)), call[2],
                call.String("reduction", "none")));
}

constexpr KernelRow kIndexingKernels[] = {
    {{op::kCompress, 1, 28}, Compress},
    {op::kGather, [](const Call& call) { call.Give(Gather(call[0], call[1], AxisOf(call))); }},
    {op::kGatherElements,
     [](const Call& call) { call.Give(GatherElements(call[0], call[1], AxisOf(call))); }},
    {op::kGatherND, GatherND},
    {op::kNonZero, NonZero},
    {op::kScatter, ScatterElements},
    {op::kScatterElements, ScatterElements},
    {op::kScatterND, ScatterND},
};

}  // namespace

Tensor Gather(const Tensor& x, const Tensor& given, int64_t axis) {
  axis = Axis(axis, x.rank());
  const Tensor indices = AsIndices(given);
  const int64_t extent = x.dims()[axis];
  Tensor numbers = Tensor::Uninitialized(DType::kInt64, indices.dims());
  std::ranges::transform(Elements(indices), numbers.mutable_data<int64_t>(),
                         [extent](int64_t index) { return Index(index, extent); });
  const Dims inner = Part(x.dims(), axis + 1, x.rank());
  Tensor result = Tensor::Uninitialized(
      x.dtype(), Joined(Joined(Part(x.dims(), 0, axis), indices.dims()), inner));
  const int64_t bytes = Product(inner, 0, std::ssize(inner)) * WidthOf(x);
  std::byte* out = result.mutable_data();
  for (const std::byte* in = x.data(); out != result.data() + result.byte_size();
       in += extent * bytes) {
    out = CopySlices(in, Elements(numbers), bytes, out);
  }
  return result;
}

Tensor GatherElements(const Tensor& x, const Tensor& indices, int64_t axis) {
  return Take(x, ElementSlices(x, indices, axis));
}

KernelTable IndexingKernels() { return kIndexingKernels; }

}  // namespace anfer::vm::kernels
