#include <algorithm>
#include <utility>

#include "vm/backend.h"
#include "vm/interpreter.h"

namespace anfer::vm {
namespace {

using specialize::TypedModule;

class InterpretedSegment final : public CompiledSegment {
 public:
  explicit InterpretedSegment(const std::shared_ptr<const TypedModule>& segment)
      : interpreter_({segment, &segment->module()}) {}

  void Run(std::span<RuntimeValue> inputs, std::span<RuntimeValue> outputs,
           RunContext& context) const override {
    const RuntimeValue results = interpreter_.Run({inputs.begin(), inputs.end()}, context);
    std::copy(results.items().begin(), results.items().end(), outputs.begin());
  }

 private:
  Interpreter interpreter_;
};

class ReferenceBackend final : public Backend {
 public:
  bool Supports(const TypedModule& program, ir::NodeId apply) const override {
    const ir::Primitive* primitive = program.module().AppliedPrimitive(apply);
    return primitive == nullptr || PrepareOperation(*primitive) != nullptr;
  }

  std::shared_ptr<const CompiledSegment> Convert(std::shared_ptr<const TypedModule> segment,
                                                 const std::string& /*target*/) const override {
    return std::make_shared<InterpretedSegment>(segment);
  }
};

}  // namespace

std::shared_ptr<const Backend> MakeReferenceBackend() {
  return std::make_shared<ReferenceBackend>();
}

}  // namespace anfer::vm
