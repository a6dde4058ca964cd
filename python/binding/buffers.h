#pragma once

#include <nanobind/nanobind.h>

#include <memory>

#include "anfer/operator.h"
#include "anfer/runtime.h"

namespace anfer::python {

// The elements of a NumPy array, where they lie. It must be destroyed with the GIL.
class ArrayView {
 public:
  explicit ArrayView(nanobind::handle array, bool may_be_strided = false);
  ArrayView(const ArrayView&) = delete;
  ArrayView& operator=(const ArrayView&) = delete;
  ~ArrayView() { PyBuffer_Release(&buffer_); }

  // Of a C-contiguous array.
  TensorView tensor() const;
  // Throws unless the elements are aligned.
  StridedTensor strided() const;
  nanobind::handle array() const { return buffer_.obj; }

 private:
  Py_buffer buffer_{};
  DType dtype_ = DType::kUnknown;
};

// Owns something that needs the GIL to be destroyed, for code that does not hold it.
template <typename T, typename Argument>
std::shared_ptr<T> SharedWithoutGil(const Argument& argument) {
  return {new T(argument), [](T* owned) {
            const nanobind::gil_scoped_acquire gil;
            delete owned;
          }};
}

}  // namespace anfer::python
