#pragma once

// Between Python's values and the VM's. Arrays cross without copies.

#include <nanobind/nanobind.h>

#include <forward_list>

#include "anfer/runtime.h"
#include "python/binding/buffers.h"

namespace anfer::python {

// What an exchange needs of Python, from an object with attributes of these names.
struct Host {
  explicit Host(nanobind::handle host);

  nanobind::object ndarray;
  nanobind::list dtypes;    // By ONNX's numbers.
  nanobind::list scalars;   // Their classes.
  nanobind::object record;  // Rebuilds what a marked tuple or string stands for, from its items.
  nanobind::object print;
};

// Serves one run, and must outlive its values. Used with the GIL.
class Exchange {
 public:
  // Of a number or an aligned array.
  SharedDatum Import(nanobind::handle leaf);
  // `type` tells NumPy's scalars from Python's. An array that is shared is copied, unless the
  // program could write to it: then sharing is what the program means.
  nanobind::object Export(const Host& host, SharedDatum value, TypeView type) const;

 private:
  nanobind::object ExportTensor(const Host& host, SharedDatum value) const;

  std::forward_list<ArrayView> arguments_;
};

}  // namespace anfer::python
