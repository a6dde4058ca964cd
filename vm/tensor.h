#pragma once

#include <absl/container/inlined_vector.h>

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include "ir/tensor_literal.h"

namespace anfer::vm {

using Dims = absl::InlinedVector<int64_t, 5>;

// An operation cannot be done on these operands. The caller knows the place.
class KernelError : public std::runtime_error {
 public:
  explicit KernelError(const std::string& message, std::string cause = {})
      : std::runtime_error(message), cause_(std::move(cause)) {}
  // As ir::Diagnostic::cause.
  const std::string& cause() const { return cause_; }

 private:
  std::string cause_;
};

// Counts the bytes of the tensors that are allocated under it, for as long as each lives.
class MemoryMeter {
 public:
  // While one lives, the tensors that its thread allocates are counted by `meter`.
  class Scope {
   public:
    explicit Scope(std::shared_ptr<MemoryMeter> meter);
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;
    ~Scope();

   private:
    std::shared_ptr<MemoryMeter> outer_;
  };

  // An allocation that would pass `limit` live bytes throws KernelError.
  explicit MemoryMeter(int64_t limit = INT64_MAX) : limit_(limit) {}

  int64_t live() const { return live_; }
  int64_t peak() const { return peak_; }

 private:
  friend class Tensor;
  void Add(int64_t bytes);

  const int64_t limit_;
  std::atomic<int64_t> live_ = 0;
  std::atomic<int64_t> peak_ = 0;
};

// A tensor of aligned elements. Copies share them, and only their maker or `anfer::Write` writes
// them. There are no tensors of strings.
//
// Kernels see only dense tensors, which are in row-major order and laid out as ONNX's raw_data. A
// RuntimeValue may also hold a strided view, of which Dense makes a copy.
class Tensor {
 public:
  // No tensor; see valid().
  Tensor() = default;

  // These throw KernelError for a negative size, and for a tensor too large to count or allocate.
  static Tensor Uninitialized(ir::DType dtype, Dims dims);
  static Tensor Zeros(ir::DType dtype, Dims dims);
  // The literal is not deferred.
  static Tensor Copy(const ir::TensorLiteral& literal);
  // Views the literal's bytes if they are aligned, and otherwise copies them. They must outlive the
  // tensor and all that kernels make from it, or else be kept alive by `owner`.
  static Tensor Borrow(const ir::TensorLiteral& literal, std::shared_ptr<const void> owner = {});
  // Likewise, but never a copy. The elements are aligned.
  static Tensor Borrow(ir::DType dtype, const void* first, Dims dims, const Dims& strides,
                       std::shared_ptr<const void> owner);
  // Of rank 0, with the value cast to `dtype`.
  static Tensor OfInteger(int64_t value, ir::DType dtype = ir::DType::kInt64);
  static Tensor OfReal(double value, ir::DType dtype = ir::DType::kFloat64);
  // A vector of int64.
  static Tensor OfIntegers(std::span<const int64_t> values);

  bool valid() const { return dtype_ != ir::DType::kUnknown; }
  ir::DType dtype() const { return dtype_; }
  const Dims& dims() const { return dims_; }
  int64_t rank() const { return static_cast<int64_t>(dims_.size()); }
  int64_t count() const { return count_; }
  size_t byte_size() const { return (count_ * ir::BitWidth(dtype_) + 7) / 8; }

  template <typename T = std::byte>
  const T* data() const {
    return static_cast<const T*>(data_);
  }
  template <typename T = std::byte>
  T* mutable_data() {
    return static_cast<T*>(data_);
  }
  // Of a dense tensor: a view that lasts as long as this object.
  ir::TensorLiteral literal() const { return {dtype_, dims_, {data<char>(), byte_size()}}; }

  // The same elements. Throws KernelError unless their number stays.
  Tensor Reshaped(Dims dims) const;
  // Shares the elements from a byte on, which must be there.
  Tensor View(int64_t offset, Dims dims) const;
  // Shares other elements of the same memory. Strides count elements.
  Tensor StridedView(ir::DType dtype, const void* first, Dims dims, const Dims& strides) const;

  bool is_dense() const { return strides_.empty(); }
  // An axis of size 1 has the stride 0, so that it broadcasts.
  Dims strides() const;
  Tensor Dense() const;
  // The addresses of the lowest element, and of the end of the highest.
  std::pair<uintptr_t, uintptr_t> Extent() const;

  // Whether its holder may write: no other tensor shares the elements, and they are not borrowed.
  bool is_exclusive() const { return !is_borrowed_ && is_dense() && owner_.use_count() == 1; }
  // Whether `anfer::Write` may change it, for all that share the elements. Its views inherit this.
  bool is_writable() const { return is_writable_; }
  void set_writable(bool is_writable) { is_writable_ = is_writable; }
  // "f32[2, 3]".
  std::string TypeText() const;

 private:
  Tensor(ir::DType dtype, Dims dims);

  ir::DType dtype_ = ir::DType::kUnknown;
  bool is_borrowed_ = false;
  bool is_writable_ = false;
  Dims dims_;
  std::vector<int64_t> strides_;  // None if it is dense.
  int64_t count_ = 0;
  void* data_ = nullptr;
  std::shared_ptr<const void> owner_;
};

// Converts as ONNX's Cast does; the tensor itself if it has that type. Integers wrap. Throws
// KernelError for complex types and for floats narrower than 16 bits.
Tensor Cast(const Tensor& tensor, ir::DType dtype);

}  // namespace anfer::vm
