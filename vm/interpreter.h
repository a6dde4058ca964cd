#pragma once

#include <memory>
#include <vector>

#include "ir/module.h"
#include "ir/scopes.h"
#include "vm/operation.h"

namespace anfer::vm {

// A failure of a run, at a node of the program that was run.
class RunError : public KernelError {
 public:
  RunError(const KernelError& error, ir::NodeId node) : KernelError(error), node_(node) {}
  ir::NodeId node() const { return node_; }

 private:
  ir::NodeId node_;
};

// Runs any well-formed module as it is written, node by node, and needs no analysis. It defines
// what a program means, and is not fast. ONNX's loops must be lowered first. Thread-safe.
class Interpreter {
 public:
  explicit Interpreter(std::shared_ptr<const ir::Module> module);

  // Throws RunError.
  RuntimeValue Run(std::vector<RuntimeValue> arguments, RunContext& context) const;

 private:
  struct Frame;
  Frame Enter(const RuntimeValue& function, std::vector<RuntimeValue> arguments) const;
  RuntimeValue Read(const Frame& frame, ir::NodeId id) const;

  std::shared_ptr<const ir::Module> module_;
  ir::Scopes scopes_;
  std::vector<RuntimeValue> constants_;
  std::vector<std::unique_ptr<Operation>> operations_;
};

}  // namespace anfer::vm
