#pragma once

#include <memory>
#include <span>
#include <string>

#include "specialize/typed_module.h"
#include "vm/operation.h"

namespace anfer::vm {

// A segment as a back end has prepared it. Thread-safe.
class CompiledSegment {
 public:
  virtual ~CompiledSegment() = default;
  // May move from the inputs. Throws KernelError, or RunError with a node of the segment's entry.
  virtual void Run(std::span<RuntimeValue> inputs, std::span<RuntimeValue> outputs,
                   RunContext& context) const = 0;
};

// Runs straight-line pieces of a program, while the VM runs the control flow between them.
class Backend {
 public:
  virtual ~Backend() = default;

  // Whether the application, of a primitive or of a fused graph, may stand in a segment. Any other
  // is a cut, which the VM executes.
  virtual bool Supports(const specialize::TypedModule& program, ir::NodeId apply) const = 0;
  // A segment ends where this changes.
  virtual std::string TargetOf(const specialize::TypedModule& /*program*/,
                               ir::NodeId /*apply*/) const {
    return "";
  }
  // The segment's entry takes the inputs and returns a tuple of the outputs.
  virtual std::shared_ptr<const CompiledSegment> Convert(
      std::shared_ptr<const specialize::TypedModule> segment, const std::string& target) const = 0;
};

// Kernels in this process. It leaves arithmetic on scalars to the VM, which is quicker at it.
std::shared_ptr<const Backend> MakeNativeBackend();
// The interpreter.
std::shared_ptr<const Backend> MakeReferenceBackend();

}  // namespace anfer::vm
