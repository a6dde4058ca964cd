#pragma once

#include <nanobind/nanobind.h>

#include <vector>

#include "python/binding/exchange.h"
#include "vm/bytecode.h"

namespace anfer::python {

// A Python function, compiled for one signature.
class Code {
 public:
  // Each reading is a function, and the object that it gave when the program was translated.
  Code(vm::Bytecode code, analysis::ValueId result, nanobind::handle host, nanobind::list readings)
      : code_(std::move(code)), result_(result), host_(host), readings_(std::move(readings)) {}
  Code(Code&&) = default;

  const specialize::TypedModule& program() const { return *code_.program; }
  bool IsCurrent() const;
  // The arguments have the types that were analysed.
  nanobind::object Run(const Exchange& exchange, std::vector<vm::RuntimeValue> arguments) const;
  // For Python's cycle collector, since a function's globals hold its code.
  int Traverse(visitproc visit, void* arg) const;

 private:
  vm::Bytecode code_;
  analysis::ValueId result_;
  Host host_;
  nanobind::list readings_;
};

}  // namespace anfer::python
