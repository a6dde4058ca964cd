#include "vm/tensor.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <utility>

#include "platform/compiler.h"
#include "platform/per_thread.h"
#include "vm/blocks.h"
#include "vm/strides.h"

namespace anfer::vm {
namespace {

// Of the sizes other than 0, so that no stride or count of bits overflows even in an empty tensor.
constexpr int64_t kMaxElements = int64_t{1} << 55;

std::shared_ptr<MemoryMeter>& CurrentMeter() {
  return platform::PerThread<std::shared_ptr<MemoryMeter>>();
}

}  // namespace

MemoryMeter::Scope::Scope(std::shared_ptr<MemoryMeter> meter)
    : outer_(std::exchange(CurrentMeter(), std::move(meter))) {}

MemoryMeter::Scope::~Scope() { CurrentMeter() = std::move(outer_); }

void MemoryMeter::Add(int64_t bytes) {
  const int64_t now = live_ += bytes;
  if (now > limit_) {
    live_ -= bytes;
    throw KernelError(fmt::format("tensors would take more than the limit of {} bytes", limit_));
  }
  for (int64_t peak = peak_; peak < now && !peak_.compare_exchange_weak(peak, now);) {
  }
}

Tensor::Tensor(ir::DType dtype, Dims dims) : dtype_(dtype), dims_(std::move(dims)), count_(1) {
  if (ir::BitWidth(dtype) == 0) {
    throw KernelError(fmt::format("tensors of type {} cannot be computed", ir::LongName(dtype)));
  }
  int64_t extent = 1;
  for (const int64_t dim : dims_) {
    if (dim < 0) throw KernelError(fmt::format("{} has a negative size", TypeText()));
    if (platform::MultiplyOverflows(extent, std::max<int64_t>(dim, 1), &extent) ||
        extent > kMaxElements) {
      throw KernelError(fmt::format("{} is too large", TypeText()));
    }
    count_ *= dim;
  }
}

Tensor Tensor::Uninitialized(ir::DType dtype, Dims dims) {
  struct Storage {
    ~Storage() {
      if (meter != nullptr) meter->live_ -= size;
    }
    Block many;
    std::shared_ptr<MemoryMeter> meter;
    int64_t size = 0;
    alignas(16) std::byte few[64];
  };
  Tensor tensor(dtype, std::move(dims));
  auto storage = std::make_shared<Storage>();
  storage->size = static_cast<int64_t>(tensor.byte_size());
  if (CurrentMeter() != nullptr) CurrentMeter()->Add(storage->size);
  storage->meter = CurrentMeter();
  tensor.data_ = storage->few;
  if (storage->size > std::ssize(storage->few)) {
    tensor.data_ = storage->many.Allocate(storage->size);
    if (tensor.data_ == nullptr)
      throw KernelError(fmt::format("no memory for {}", tensor.TypeText()));
  }
  tensor.owner_ = std::move(storage);
  return tensor;
}

Tensor Tensor::Zeros(ir::DType dtype, Dims dims) {
  Tensor tensor = Uninitialized(dtype, std::move(dims));
  std::memset(tensor.data_, 0, tensor.byte_size());
  return tensor;
}

Tensor Tensor::Copy(const ir::TensorLiteral& literal) {
  Tensor tensor = Uninitialized(literal.dtype, {literal.dims.begin(), literal.dims.end()});
  if (literal.deferred || literal.bytes.size() != tensor.byte_size()) {
    throw KernelError(
        fmt::format("{} bytes do not make {}", literal.bytes.size(), tensor.TypeText()));
  }
  std::copy(literal.bytes.begin(), literal.bytes.end(), tensor.mutable_data<char>());
  return tensor;
}

Tensor Tensor::Borrow(const ir::TensorLiteral& literal, std::shared_ptr<const void> owner) {
  Tensor tensor(literal.dtype, {literal.dims.begin(), literal.dims.end()});
  const size_t alignment = std::clamp(ir::BitWidth(literal.dtype) / 8, 1, 8);
  if (literal.deferred || literal.bytes.empty() || literal.bytes.size() != tensor.byte_size() ||
      reinterpret_cast<uintptr_t>(literal.bytes.data()) % alignment != 0) {
    return Copy(literal);
  }
  tensor.data_ = const_cast<char*>(literal.bytes.data());
  tensor.owner_ = std::move(owner);
  tensor.is_borrowed_ = true;
  return tensor;
}

Tensor Tensor::Borrow(ir::DType dtype, const void* first, Dims dims, const Dims& strides,
                      std::shared_ptr<const void> owner) {
  Tensor memory;
  memory.owner_ = std::move(owner);
  memory.is_borrowed_ = true;
  return memory.StridedView(dtype, first, std::move(dims), strides);
}

Tensor Tensor::OfInteger(int64_t value, ir::DType dtype) {
  Tensor tensor = Uninitialized(ir::DType::kInt64, {});
  *tensor.mutable_data<int64_t>() = value;
  return Cast(tensor, dtype);
}

Tensor Tensor::OfReal(double value, ir::DType dtype) {
  Tensor tensor = Uninitialized(ir::DType::kFloat64, {});
  *tensor.mutable_data<double>() = value;
  if (dtype == tensor.dtype_) return tensor;
  return Cast(tensor, dtype);
}

Tensor Tensor::OfIntegers(std::span<const int64_t> values) {
  Tensor tensor = Uninitialized(ir::DType::kInt64, {std::ssize(values)});
  std::copy(values.begin(), values.end(), tensor.mutable_data<int64_t>());
  return tensor;
}

Tensor Tensor::Reshaped(Dims dims) const {
  Tensor tensor = View(0, std::move(dims));
  if (tensor.count_ != count_) {
    throw KernelError(fmt::format("cannot reshape {} to {}", TypeText(), tensor.TypeText()));
  }
  return tensor;
}

Tensor Tensor::View(int64_t offset, Dims dims) const {
  Tensor tensor(dtype_, std::move(dims));
  tensor.data_ = static_cast<std::byte*>(data_) + offset;
  tensor.owner_ = owner_;
  tensor.is_borrowed_ = is_borrowed_;
  tensor.is_writable_ = is_writable_;
  return tensor;
}

Tensor Tensor::StridedView(ir::DType dtype, const void* first, Dims dims,
                           const Dims& strides) const {
  Tensor tensor(dtype, std::move(dims));
  tensor.data_ = const_cast<void*>(first);
  tensor.owner_ = owner_;
  tensor.is_borrowed_ = is_borrowed_;
  tensor.is_writable_ = is_writable_;
  int64_t dense = 1;
  for (int64_t axis = tensor.rank(); axis-- > 0 && tensor.count_ > 0; dense *= tensor.dims_[axis]) {
    if (tensor.dims_[axis] == 1 || strides[axis] == dense) continue;
    tensor.strides_.assign(strides.begin(), strides.end());
    break;
  }
  return tensor;
}

Dims Tensor::strides() const {
  Dims strides(dims_.size());
  int64_t dense = 1;
  for (size_t axis = dims_.size(); axis-- > 0; dense *= dims_[axis]) {
    if (dims_[axis] != 1) strides[axis] = is_dense() ? dense : strides_[axis];
  }
  return strides;
}

Tensor Tensor::Dense() const {
  return is_dense() ? *this : DenseCopy(dtype(), data(), dims_, strides());
}

std::pair<uintptr_t, uintptr_t> Tensor::Extent() const {
  const auto first = reinterpret_cast<uintptr_t>(data_);
  if (is_dense()) return {first, first + byte_size()};
  const int64_t width = ir::BitWidth(dtype_) / 8;
  std::pair<uintptr_t, uintptr_t> extent(first, first + width);
  for (size_t axis = 0; axis < dims_.size(); ++axis)
    (strides_[axis] < 0 ? extent.first : extent.second) +=
        (dims_[axis] - 1) * strides_[axis] * width;
  return extent;
}

std::string Tensor::TypeText() const {
  std::string sizes;
  for (const int64_t dim : dims_) sizes += fmt::format("{}{}", sizes.empty() ? "" : ", ", dim);
  return fmt::format("{}[{}]", ir::ShortName(dtype_), sizes);
}

}  // namespace anfer::vm
