#include "python/binding/buffers.h"

#include <bit>
#include <string_view>

namespace anfer::python {
namespace {

// By a code of the struct module.
DType DTypeOf(char code, size_t bytes) {
  constexpr DType kSigned[] = {DType::kInt8, DType::kInt16, DType::kInt32, DType::kInt64};
  constexpr DType kUnsigned[] = {DType::kUInt8, DType::kUInt16, DType::kUInt32, DType::kUInt64};
  constexpr DType kFloats[] = {DType::kUnknown, DType::kFloat16, DType::kFloat32, DType::kFloat64};
  const auto is_in = [&](std::string_view codes) {
    return codes.find(code) != std::string_view::npos;
  };
  if (bytes == 0 || bytes > sizeof(int64_t)) return DType::kUnknown;
  const int width = std::countr_zero(bytes);
  if (is_in("bhilq")) return kSigned[width];
  if (is_in("BHILQ")) return kUnsigned[width];
  if (is_in("efd")) return kFloats[width];
  return code == '?' ? DType::kBool : DType::kUnknown;
}

}  // namespace

ArrayView::ArrayView(nanobind::handle array, bool may_be_strided) {
  const int order = may_be_strided ? PyBUF_STRIDES : PyBUF_C_CONTIGUOUS;
  if (PyObject_GetBuffer(array.ptr(), &buffer_, order | PyBUF_FORMAT) != 0) {
    throw nanobind::python_error();
  }
  const std::string_view format = buffer_.format;
  if (format.size() == 1 || format.starts_with('='))
    dtype_ = DTypeOf(format.back(), buffer_.itemsize);
  if (dtype_ != DType::kUnknown) return;
  PyBuffer_Release(&buffer_);
  throw nanobind::type_error(
      "an array must hold booleans, integers or floats of native byte order");
}

TensorView ArrayView::tensor() const {
  static_assert(sizeof(Py_ssize_t) == sizeof(int64_t));
  return {dtype_,
          {reinterpret_cast<const int64_t*>(buffer_.shape), static_cast<size_t>(buffer_.ndim)},
          {static_cast<const char*>(buffer_.buf), static_cast<size_t>(buffer_.len)}};
}

StridedTensor ArrayView::strided() const {
  StridedTensor strided{dtype_, buffer_.buf, tensor().shape, {}, buffer_.readonly == 0};
  auto offsets = reinterpret_cast<uintptr_t>(buffer_.buf);
  for (int axis = 0, count = PyBuffer_IsContiguous(&buffer_, 'C') != 0 ? 0 : buffer_.ndim;
       axis < count; ++axis) {
    const int64_t stride = buffer_.shape[axis] > 1 ? buffer_.strides[axis] : 0;
    offsets |= stride;
    strided.strides.push_back(stride / buffer_.itemsize);
  }
  if ((offsets & (buffer_.itemsize - 1)) != 0)
    throw nanobind::value_error("an array must be aligned");
  return strided;
}

}  // namespace anfer::python
