#include "python/binding/memo_key.h"

#include <array>
#include <cstring>

namespace anfer::python {
namespace {

// Each value is a tag and a word, which for a text or a container is the length of what follows.
// The room is fixed, which also ends the walk of a list that holds itself.
class KeyWriter {
 public:
  bool Write(PyObject* value) {
    if (PyUnicode_CheckExact(value)) return WriteText(value);
    if (PyLong_CheckExact(value)) {
      int overflow = 0;
      const int64_t number = PyLong_AsLongLongAndOverflow(value, &overflow);
      return overflow == 0 && WriteHead('i', number);
    }
    if (value == Py_None) return WriteHead('n', 0);
    if (PyTuple_CheckExact(value)) return WriteItems('t', value, PyTuple_Size, PyTuple_GetItem);
    if (PyList_CheckExact(value)) return WriteItems('l', value, PyList_Size, PyList_GetItem);
    if (PyFloat_CheckExact(value)) return WriteHead('f', PyFloat_AsDouble(value));
    if (PyDict_CheckExact(value)) return WriteEntries(value);
    // A named tuple, such as a Type.
    return PyTuple_Check(value) && WriteItems('T', value, PyTuple_Size, PyTuple_GetItem);
  }

  nanobind::bytes Bytes() const { return nanobind::bytes(room_.data(), used_); }

 private:
  bool WriteBytes(const void* bytes, size_t count) {
    if (count > room_.size() - used_) return false;
    std::memcpy(room_.data() + used_, bytes, count);
    used_ += count;
    return true;
  }

  bool WriteHead(char tag, auto word) {
    return WriteBytes(&tag, 1) && WriteBytes(&word, sizeof word);
  }

  bool WriteText(PyObject* text) {
    Py_ssize_t size = 0;
    const char* bytes = PyUnicode_AsUTF8AndSize(text, &size);
    if (bytes == nullptr) throw nanobind::python_error();
    return WriteHead('s', static_cast<uint16_t>(size)) && WriteBytes(bytes, size);
  }

  bool WriteItems(char tag, PyObject* items, auto size_of, auto item_at) {
    const Py_ssize_t count = size_of(items);
    if (!WriteHead(tag, static_cast<uint16_t>(count))) return false;
    for (Py_ssize_t at = 0; at < count; ++at) {
      if (!Write(item_at(items, at))) return false;
    }
    return true;
  }

  bool WriteEntries(PyObject* dict) {
    if (!WriteHead('d', static_cast<uint16_t>(PyDict_Size(dict)))) return false;
    PyObject* key = nullptr;
    PyObject* value = nullptr;
    for (Py_ssize_t at = 0; PyDict_Next(dict, &at, &key, &value) != 0;) {
      if (!Write(key) || !Write(value)) return false;
    }
    return true;
  }

  // Any length that fits here fits 16 bits.
  std::array<char, 1024> room_;
  size_t used_ = 0;
};

}  // namespace

nanobind::object MemoKey(nanobind::handle value) {
  KeyWriter writer;
  if (!writer.Write(value.ptr())) return nanobind::none();
  return writer.Bytes();
}

}  // namespace anfer::python
