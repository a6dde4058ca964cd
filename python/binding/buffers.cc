#include "python/binding/buffers.h"

#include <bit>
#include <string_view>

namespace anfer::python {
namespace {

// By a code of the struct module.
ir::DType DTypeOf(char code, size_t bytes) {
  constexpr ir::DType kSigned[] = {ir::DType::kInt8, ir::DType::kInt16, ir::DType::kInt32,
                                   ir::DType::kInt64};
  constexpr ir::DType kUnsigned[] = {ir::DType::kUInt8, ir::DType::kUInt16, ir::DType::kUInt32,
                                     ir::DType::kUInt64};
  constexpr ir::DType kFloats[] = {ir::DType::kUnknown, ir::DType::kFloat16, ir::DType::kFloat32,
                                   ir::DType::kFloat64};
  const auto is_in = [&](std::string_view codes) {
    return codes.find(code) != std::string_view::npos;
  };
  if (bytes == 0 || bytes > sizeof(int64_t)) return ir::DType::kUnknown;
  const int width = std::countr_zero(bytes);
  if (is_in("bhilq")) return kSigned[width];
  if (is_in("BHILQ")) return kUnsigned[width];
  if (is_in("efd")) return kFloats[width];
  return code == '?' ? ir::DType::kBool : ir::DType::kUnknown;
}

}  // namespace

ArrayView::ArrayView(nanobind::handle array) {
  if (PyObject_GetBuffer(array.ptr(), &buffer_, PyBUF_C_CONTIGUOUS | PyBUF_FORMAT) != 0) {
    throw nanobind::python_error();
  }
  const std::string_view format = buffer_.format;
  if (format.size() == 1 || format.starts_with('='))
    dtype_ = DTypeOf(format.back(), buffer_.itemsize);
  if (dtype_ != ir::DType::kUnknown) return;
  PyBuffer_Release(&buffer_);
  throw nanobind::type_error(
      "an array must hold booleans, integers or floats of native byte order");
}

ir::TensorLiteral ArrayView::literal() const {
  static_assert(sizeof(Py_ssize_t) == sizeof(int64_t));
  return {dtype_,
          {reinterpret_cast<const int64_t*>(buffer_.shape), static_cast<size_t>(buffer_.ndim)},
          {static_cast<const char*>(buffer_.buf), static_cast<size_t>(buffer_.len)}};
}

}  // namespace anfer::python
