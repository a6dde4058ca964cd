#include "vm/interpreter.h"

#include <algorithm>
#include <optional>
#include <utility>

namespace anfer::vm {

using ir::NodeId;

struct Interpreter::Frame {
  ir::GraphId graph;
  std::vector<RuntimeValue> captures;
  std::vector<RuntimeValue> slots;
  size_t next = 0;
};

Interpreter::Interpreter(std::shared_ptr<const ir::Module> module)
    : module_(std::move(module)),
      scopes_(*module_),
      constants_(module_->constant_count()),
      operations_(module_->primitive_count()) {
  for (NodeId node{0}; node.index < module_->node_count(); ++node.index) {
    const ir::Constant* constant = module_->AsConstant(node);
    if (constant == nullptr) continue;
    constants_[(*module_)[node].slot] = ValueOfConstant(*module_, *constant, module_);
    if (const ir::Primitive* primitive = module_->AsPrimitive(node)) {
      operations_[constant->primitive().index] = PrepareOperation(*primitive);
    }
  }
}

RuntimeValue Interpreter::Read(const Frame& frame, NodeId id) const {
  const ir::Node& node = (*module_)[id];
  if (node.owner == frame.graph) return frame.slots[node.slot];
  if (node.owner.valid()) return frame.captures[scopes_.CaptureIndex(frame.graph, id)];
  const ir::GraphId closure = module_->AsGraph(id);
  if (!closure.valid()) return constants_[node.slot];
  std::vector<RuntimeValue> captured;
  for (const NodeId each : scopes_.Captures(closure)) captured.push_back(Read(frame, each));
  return RuntimeValue::Bind(constants_[node.slot], captured);
}

Interpreter::Frame Interpreter::Enter(const RuntimeValue& function,
                                      std::vector<RuntimeValue> arguments) const {
  const ir::Module& module = *module_;
  Frame frame{ir::GraphId{function.code()}};
  const ir::Graph& graph = module[frame.graph];
  const auto first = arguments.begin() + std::ssize(scopes_.Captures(frame.graph));
  frame.captures.assign(arguments.begin(), first);
  frame.slots.resize(graph.slot_count);

  std::vector<bool> is_given(graph.parameters.size(), false);
  const auto give = [&](const auto& accepts, const RuntimeValue& value) {
    for (size_t at = 0; at < is_given.size(); ++at) {
      const ir::Node& parameter = module[graph.parameters[at].node];
      if (is_given[at] || !accepts(parameter)) continue;
      is_given[at] = true;
      frame.slots[parameter.slot] = value;
      return;
    }
    throw KernelError("@" + std::string(graph.name) + " has no parameter for an argument");
  };
  const auto positional = std::stable_partition(
      first, arguments.end(),
      [](const RuntimeValue& value) { return value.kind() == RuntimeValue::Kind::kKeyword; });
  for (const RuntimeValue& keyword : std::span(first, positional)) {
    give([&](const ir::Node& node) { return node.name == keyword.items()[0].text(); },
         keyword.items()[1]);
  }
  for (const RuntimeValue& value : std::span(positional, arguments.end()))
    give([](const ir::Node&) { return true; }, value);
  for (size_t at = 0; at < is_given.size(); ++at) {
    const ir::Parameter& parameter = graph.parameters[at];
    if (is_given[at]) continue;
    if (!parameter.default_value.valid())
      throw KernelError("@" + std::string(graph.name) + " lacks an argument");
    frame.slots[module[parameter.node].slot] = Read(frame, parameter.default_value);
  }
  return frame;
}

RuntimeValue Interpreter::Run(std::vector<RuntimeValue> arguments, RunContext& context) const {
  const ir::Module& module = *module_;
  std::vector<Frame> frames;
  NodeId id;
  try {
    frames.push_back(Enter(RuntimeValue::Code(module.entry().index), std::move(arguments)));
    for (std::optional<RuntimeValue> result;;) {
      Frame& frame = frames.back();
      const ir::Graph& graph = module[frame.graph];
      if (result) frame.slots[module[graph.body[frame.next++]].slot] = *std::exchange(result, {});
      if (frame.next == graph.body.size()) {
        result = Read(frame, graph.result);
        frames.pop_back();
        if (frames.empty()) return *result;
        continue;
      }
      id = graph.body[frame.next];
      const RuntimeValue callee = Read(frame, module[id].callee());
      if (!callee.is_function() || callee.code() == RuntimeValue::kDeadCode) {
        throw KernelError("cannot call " + ToText(callee, 0));
      }
      std::vector<RuntimeValue> operands(callee.items().begin(), callee.items().end());
      for (const NodeId argument : module[id].arguments())
        operands.push_back(Read(frame, argument));
      if (callee.code() < module.graph_count()) {
        if (frames.size() >= context.max_depth)
          throw KernelError("calls nest too deep", "call-depth");
        frames.push_back(Enter(callee, std::move(operands)));
        continue;
      }
      const ir::PrimitiveId primitive{callee.code() - module.graph_count()};
      if (operations_[primitive.index] == nullptr) {
        throw KernelError("no kernel for " + module[primitive].QualifiedName());
      }
      result = operations_[primitive.index]->Run(operands, context);
    }
  } catch (const KernelError& error) {
    throw RunError(error, id);
  }
}

}  // namespace anfer::vm
