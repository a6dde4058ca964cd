#include <algorithm>
#include <utility>
#include <vector>

#include "vm/backend.h"
#include "vm/interpreter.h"

namespace anfer::vm {
namespace {

using ir::NodeId;
using specialize::TypedModule;

// One straight-line graph: the segment's entry, or a fused graph that it calls.
class Sequence final : public Operation {
 public:
  Sequence(const std::shared_ptr<const TypedModule>& segment, ir::GraphId id) {
    const ir::Module& module = segment->module();
    const ir::Graph& graph = module[id];
    slot_count_ = graph.slot_count;
    for (const ir::Parameter& parameter : graph.parameters)
      parameters_.push_back(module[parameter.node].slot);

    std::vector<bool> is_needed(slot_count_, false);
    const auto source = [&](NodeId use) -> Source {
      const ir::Node& node = module[use];
      if (const ir::Constant* constant = module.AsConstant(use)) {
        return {.constant = ValueOfConstant(module, *constant, segment)};
      }
      const bool is_last = !is_needed[node.slot];
      is_needed[node.slot] = true;
      return {node.slot, is_last};
    };
    // Backwards, so that the first use met is the last one made.
    result_ = source(graph.result);
    steps_.resize(graph.body.size());
    for (size_t at = graph.body.size(); at-- > 0;) {
      const ir::Node& node = module[graph.body[at]];
      const ir::Primitive* primitive = module.AsPrimitive(node.callee());
      Step& step = steps_[at];
      step = {graph.body[at], is_needed[node.slot] ? node.slot : kNoSlot,
              primitive != nullptr
                  ? PrepareOperation(*primitive)
                  : std::make_unique<Sequence>(segment, module.AsGraph(node.callee()))};
      step.operands.resize(node.arguments().size());
      for (size_t operand = step.operands.size(); operand-- > 0;)
        step.operands[operand] = source(node.arguments()[operand]);
    }
  }

  RuntimeValue Run(std::span<RuntimeValue> arguments, RunContext& context) const override {
    absl::InlinedVector<RuntimeValue, 16> slots(slot_count_);
    absl::InlinedVector<RuntimeValue, 6> operands;
    const auto take = [&](const Source& source) {
      if (source.slot == kNoSlot) return source.constant;
      return source.is_last ? std::move(slots[source.slot]) : slots[source.slot];
    };
    for (size_t at = 0; at < parameters_.size(); ++at)
      slots[parameters_[at]] = std::move(arguments[at]);
    for (const Step& step : steps_) {
      for (const Source& source : step.operands) operands.push_back(take(source));
      try {
        RuntimeValue result = step.operation->Run(operands, context);
        if (step.slot != kNoSlot) slots[step.slot] = std::move(result);
      } catch (const KernelError& error) {
        throw RunError(error, step.node);
      }
      operands.erase(operands.begin(), operands.end());
    }
    return take(result_);
  }

 private:
  static constexpr uint32_t kNoSlot = UINT32_MAX;
  struct Source {
    uint32_t slot = kNoSlot;
    bool is_last = false;  // Then the value is moved, and freed with the step.
    RuntimeValue constant;
  };
  struct Step {
    NodeId node;
    uint32_t slot = kNoSlot;
    std::unique_ptr<Operation> operation;
    std::vector<Source> operands;
  };

  uint32_t slot_count_;
  std::vector<uint32_t> parameters_;
  std::vector<Step> steps_;
  Source result_;
};

class NativeSegment final : public CompiledSegment {
 public:
  explicit NativeSegment(std::shared_ptr<const TypedModule> segment)
      : segment_(std::move(segment)), entry_(segment_, segment_->module().entry()) {}

  void Run(std::span<RuntimeValue> inputs, std::span<RuntimeValue> outputs,
           RunContext& context) const override {
    const RuntimeValue results = entry_.Run(inputs, context);
    std::copy(results.items().begin(), results.items().end(), outputs.begin());
  }

 private:
  std::shared_ptr<const TypedModule> segment_;
  Sequence entry_;
};

class NativeBackend final : public Backend {
 public:
  bool Supports(const TypedModule& program, NodeId apply) const override {
    const ir::Module& module = program.module();
    if (module.AppliedPrimitive(apply) != nullptr) {
      return !(module.Applies(apply, ir::Builtin::kOperator) && program.TypeOf(apply).is_scalar) &&
             HasOperation(module, apply);
    }
    const std::vector<NodeId>& body = module[module.AsGraph(module[apply].callee())].body;
    return std::all_of(body.begin(), body.end(),
                       [&](NodeId node) { return HasOperation(module, node); });
  }

  std::shared_ptr<const CompiledSegment> Convert(std::shared_ptr<const TypedModule> segment,
                                                 const std::string& /*target*/) const override {
    return std::make_shared<NativeSegment>(std::move(segment));
  }

 private:
  static bool HasOperation(const ir::Module& module, NodeId apply) {
    const ir::Primitive* primitive = module.AppliedPrimitive(apply);
    return primitive != nullptr && PrepareOperation(*primitive) != nullptr;
  }
};

}  // namespace

std::shared_ptr<const Backend> MakeNativeBackend() { return std::make_shared<NativeBackend>(); }

}  // namespace anfer::vm
