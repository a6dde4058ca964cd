#include "anfer/builder.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "api/convert.h"
#include "api/state.h"
#include "ir/builder.h"
#include "ir/hash_tables.h"

namespace anfer {

struct ProgramBuilder::State {
  explicit State(std::string name) : name(std::move(name)) {
    module.AddSource({this->name, {}});
    module.SetEntry(graph.graph());
  }

  ir::NodeId Use(const std::string& value) const {
    const auto found = values.find(value);
    if (found != values.end()) return found->second;
    detail::Fail("undefined-name", fmt::format("the value '{}' is not defined", value));
  }

  void CheckNew(const std::string& value) const {
    if (value.empty()) detail::Fail("undefined-name", "a value needs a name");
    if (!values.contains(value)) return;
    detail::Fail("duplicate-name", fmt::format("the value '{}' is defined twice", value));
  }

  void Define(const std::string& value, ir::NodeId node) {
    module[node].name = module.Save(value);
    values[value] = node;
  }

  std::string name;
  ir::Module module;
  ir::Builder graph{module, "main"};
  ir::HashMap<std::string, ir::NodeId> values;
};

ProgramBuilder::ProgramBuilder(std::string name)
    : state_(std::make_unique<State>(std::move(name))) {}
ProgramBuilder::ProgramBuilder(ProgramBuilder&&) noexcept = default;
ProgramBuilder& ProgramBuilder::operator=(ProgramBuilder&&) noexcept = default;
ProgramBuilder::~ProgramBuilder() = default;

void ProgramBuilder::Input(const std::string& name, const Type& type) {
  state_->CheckNew(name);
  state_->graph.At({});
  state_->Define(name, state_->graph.Parameter(name, detail::ToInternal(type)));
}

void ProgramBuilder::Constant(const std::string& name, const Tensor& tensor) {
  state_->CheckNew(name);
  const ir::TensorLiteral view = detail::ViewOf(tensor);
  state_->Define(name, state_->graph.Tensor(view.dtype, view.dims, view.bytes));
}

void ProgramBuilder::Node(const Operator& op, const std::vector<std::string>& inputs,
                          const std::vector<std::string>& outputs) {
  // All checks come first, so that a refused node leaves the builder as it was.
  if (outputs.empty()) detail::Fail("arity", fmt::format("{} needs an output", op.name));
  for (auto output = outputs.begin(); output != outputs.end(); ++output) {
    if (output->empty()) continue;
    state_->CheckNew(*output);
    if (std::find(outputs.begin(), output, *output) != output) {
      detail::Fail("duplicate-name", fmt::format("the value '{}' is defined twice", *output));
    }
  }
  ir::Module& module = state_->module;
  ir::Builder& graph = state_->graph;
  std::vector<ir::NodeId> operands;
  for (const std::string& input : inputs) {
    operands.push_back(input.empty() ? graph.None() : state_->Use(input));
  }
  ir::Primitive primitive = detail::SavedIn(module, op);
  primitive.outputs = static_cast<int>(outputs.size());

  graph.At(module.AddLocation({.node = module.Save(outputs[0])}));
  const ir::NodeId result = graph.Call(graph.Function(std::move(primitive)), operands);
  for (int64_t i = 0; i < std::ssize(outputs); ++i) {
    if (outputs[i].empty()) continue;
    state_->Define(outputs[i], outputs.size() == 1
                                   ? result
                                   : graph.Apply(ir::Builtin::kGetItem, {result, graph.Int(i)}));
  }
}

Program ProgramBuilder::Build(const std::vector<std::string>& outputs) {
  std::vector<ir::NodeId> results;
  for (const std::string& output : outputs) results.push_back(state_->Use(output));
  const std::unique_ptr<State> done = std::exchange(state_, std::make_unique<State>(state_->name));
  for (const std::string& output : outputs) {
    done->module[done->graph.graph()].result_names.push_back(done->module.Save(output));
  }
  done->graph.At({});
  done->graph.Return(results.size() == 1 ? results[0]
                                         : done->graph.Apply(ir::Builtin::kTuple, results));
  return detail::ProgramOf(std::move(done->module), done->name);
}

}  // namespace anfer
