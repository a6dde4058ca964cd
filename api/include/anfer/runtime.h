#pragma once

// Calling compiled code by position, without copying tensors.

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "anfer/compile.h"
#include "anfer/type_view.h"

namespace anfer {

namespace detail {
struct EntryPointState;
struct SharedDatumAccess;
}  // namespace detail

// A tensor whose elements may lie anywhere. They are aligned, and strides count elements.
struct StridedTensor {
  DType dtype = DType::kUnknown;
  const void* first = nullptr;
  std::span<const int64_t> shape;
  std::vector<int64_t> strides;  // None for row-major order without gaps.
  // Whether anfer's operator Write may change the elements, for all that share them.
  bool is_writable = false;
};

// From now on, matrix products and factorizations call the BLAS and LAPACK that this shared library
// has or depends on. It is loaded when it is first needed. Without one, anfer's own kernels serve.
// This holds for the whole process, and the first library that loads stays.
ANFER_API void UseBlas(const std::string& library);

// An argument or a result as the VM holds it. Copies share their contents, and a change to one
// never shows in another, unless the operator Write makes it. Reading it as a kind that it is not
// throws Error.
class ANFER_API SharedDatum {
 public:
  // An optional or a reference counts as what it holds.
  enum class Kind : int {
    kNone,
    kBool,
    kInteger,
    kReal,
    kString,
    kTensor,
    kTuple,
    kList,
    kFunction,
  };

  SharedDatum() noexcept;
  // Copies the elements.
  explicit SharedDatum(const Datum& datum);
  SharedDatum(const SharedDatum& other) noexcept;
  SharedDatum(SharedDatum&& other) noexcept;
  SharedDatum& operator=(SharedDatum other) noexcept;
  ~SharedDatum();

  static SharedDatum Bool(bool value);
  static SharedDatum Int(int64_t value);
  static SharedDatum Float(double value);
  // Copies the elements only if they are not aligned. Code never writes to them, but its results
  // may lie in them. So they must outlive those results too, unless `owner` keeps them alive.
  static SharedDatum Borrow(const TensorView& tensor, std::shared_ptr<const void> owner = {});
  // Likewise, but never a copy, and code may write to the elements if they are writable.
  static SharedDatum BorrowStrided(const StridedTensor& tensor,
                                   std::shared_ptr<const void> owner = {});
  static SharedDatum Tuple(std::vector<SharedDatum> items);
  static SharedDatum List(std::vector<SharedDatum> items);

  Kind kind() const;
  int64_t integer() const;  // Of a boolean too.
  double real() const;
  // These three last until this object changes or ends.
  std::string_view text() const;
  // Throws for a strided tensor, which only comes of BorrowStrided, of views and of generated code.
  TensorView tensor() const;
  StridedTensor strided() const;
  // Of a tuple or a list.
  size_t size() const;
  // Leaves `none` in the item's place, so that this object no longer shares it.
  SharedDatum TakeItem(size_t index);
  // A tensor's elements, to keep and to write. They are copied first if they are shared,
  // borrowed or strided. Do not write to them after this object has been copied.
  std::span<std::byte> OwnBytes();
  Datum ToDatum() const;

 private:
  friend detail::SharedDatumAccess;

  alignas(int64_t) std::byte storage_[2 * sizeof(int64_t)];
};

// The entry of compiled code. Unlike an Executable, it keeps neither the analysis nor its options
// alive. Thread-safe and cheap to copy.
class ANFER_API EntryPoint {
 public:
  explicit EntryPoint(const Executable& executable);

  // Moves from the arguments. Parameters after them take their defaults. Throws Error for arguments
  // that do not fit, and for a run that fails.
  SharedDatum Call(std::span<SharedDatum> arguments, const RunOptions& options = {}) const;
  // Likewise, for a caller that has already chosen the code by its arguments' types. Each parameter
  // needs an argument. The behaviour is undefined unless each has exactly the kind, dtype and rank
  // that were analysed, and sizes that fit those types.
  SharedDatum CallUnchecked(std::span<SharedDatum> arguments, const RunOptions& options = {}) const;

  // As it was analysed, with its tags.
  TypeView result_type() const;

 private:
  std::shared_ptr<const detail::EntryPointState> state_;
};

}  // namespace anfer
