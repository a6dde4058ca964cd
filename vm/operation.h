#pragma once

#include <functional>
#include <memory>
#include <span>

#include "ir/id.h"
#include "ir/primitive.h"
#include "vm/value.h"

namespace anfer::vm {

// What the outside world gives one run.
struct RunContext {
  // Gets the operands of each `print`.
  std::function<void(std::span<const RuntimeValue>)> print;
  // Asked now and then. Once it says yes, the run ends with an error.
  std::function<bool()> should_stop;
  // How many calls may be under way at once. Tail calls do not count.
  size_t max_depth = 1'000'000;
  // Gets each value that code with checks compares with the analysis.
  std::function<void(ir::NodeId, const RuntimeValue&)> observe;
  // What generated code has computed since it last asked `should_stop`, in elements.
  int64_t work = 0;
};

// One primitive, ready to be applied to values of any kind. Thread-safe.
class Operation {
 public:
  virtual ~Operation() = default;
  // May move from the operands. Throws KernelError.
  virtual RuntimeValue Run(std::span<RuntimeValue> operands, RunContext& context) const = 0;
};

// Null for an operator without a kernel, and for ONNX's loops. The primitive must outlive it.
std::unique_ptr<Operation> PrepareOperation(const ir::Primitive& primitive);

// The parts of PrepareOperation. Each gives null for a primitive that is not its business.
std::unique_ptr<Operation> PrepareBuiltin(const ir::Primitive& primitive);
std::unique_ptr<Operation> PrepareIntrinsic(const ir::Primitive& primitive);
std::unique_ptr<Operation> PrepareListOperator(const ir::Primitive& primitive);
std::unique_ptr<Operation> PrepareMemoryOperator(const ir::Primitive& primitive);
std::unique_ptr<Operation> PrepareTensorOperator(const ir::Primitive& primitive);

}  // namespace anfer::vm
