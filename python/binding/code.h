#pragma once

#include <nanobind/nanobind.h>

#include <optional>
#include <span>

#include "anfer/runtime.h"
#include "anfer/walk.h"
#include "python/binding/exchange.h"

namespace anfer::python {

// A Python function, compiled for one signature.
class Code {
 public:
  // Each reading is a function, and the object that it gave when the program was translated.
  // A transformed program has lost its tags, and gives those of `result`.
  Code(const Executable& executable, nanobind::handle host, nanobind::list readings,
       std::optional<NodeView> result = {})
      : entry_(executable),
        program_(executable.program()),
        host_(host),
        readings_(std::move(readings)),
        result_(std::move(result)) {}
  Code(Code&&) = default;

  const TypedProgram& program() const { return program_; }
  bool IsCurrent() const;
  // The arguments have the types that were analysed.
  nanobind::object Run(const Exchange& exchange, std::span<SharedDatum> arguments,
                       int64_t* peak_bytes = nullptr) const;
  // For Python's cycle collector, since a function's globals hold its code.
  int Traverse(visitproc visit, void* arg) const;

 private:
  EntryPoint entry_;
  TypedProgram program_;
  Host host_;
  nanobind::list readings_;
  std::optional<NodeView> result_;
};

}  // namespace anfer::python
