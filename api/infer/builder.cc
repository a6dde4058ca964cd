#include "anfer/builder.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "anfer/module_builder.h"
#include "api/convert.h"
#include "ir/hash_tables.h"

namespace anfer {

struct ProgramBuilder::State {
  explicit State(std::string name) : name(std::move(name)) {}

  ModuleBuilder::Node Use(const std::string& value) const {
    const auto found = values.find(value);
    if (found != values.end()) return found->second;
    detail::Fail("undefined-name", fmt::format("the value '{}' is not defined", value));
  }

  void CheckNew(const std::string& value) const {
    if (value.empty()) detail::Fail("undefined-name", "a value needs a name");
    if (!values.contains(value)) return;
    detail::Fail("duplicate-name", fmt::format("the value '{}' is defined twice", value));
  }

  std::string name;
  ModuleBuilder module;
  ModuleBuilder::Graph graph = module.AddGraph("main");
  ir::HashMap<std::string, ModuleBuilder::Node> values;
};

ProgramBuilder::ProgramBuilder(std::string name)
    : state_(std::make_unique<State>(std::move(name))) {}
ProgramBuilder::ProgramBuilder(ProgramBuilder&&) noexcept = default;
ProgramBuilder& ProgramBuilder::operator=(ProgramBuilder&&) noexcept = default;
ProgramBuilder::~ProgramBuilder() = default;

void ProgramBuilder::Input(const std::string& name, const Type& type) {
  state_->CheckNew(name);
  state_->module.At(ModuleBuilder::Location::kNowhere);
  state_->values.try_emplace(name, state_->module.Parameter(state_->graph, name, type));
}

void ProgramBuilder::Constant(const std::string& name, const Tensor& tensor) {
  state_->CheckNew(name);
  state_->values.try_emplace(name, state_->module.Constant(tensor, name));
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
  ModuleBuilder& module = state_->module;
  std::vector<ModuleBuilder::Node> operands;
  for (const std::string& input : inputs) {
    operands.push_back(input.empty() ? module.None() : state_->Use(input));
  }
  // With a version, an operator that shares a builtin's name is no builtin.
  const Operator applied{op.name, op.attributes, static_cast<int>(outputs.size()),
                         detail::ViewOf(op).version};

  module.At(module.NamedPlace(outputs[0]));
  const ModuleBuilder::Node result = module.Apply(state_->graph, applied, operands);
  for (int64_t i = 0; i < std::ssize(outputs); ++i) {
    if (outputs[i].empty()) continue;
    const ModuleBuilder::Node output =
        outputs.size() == 1 ? result
                            : module.Apply(state_->graph, {"getitem"}, {result, module.Int(i)});
    module.Name(output, outputs[i]);
    state_->values.try_emplace(outputs[i], output);
  }
}

Program ProgramBuilder::Build(const std::vector<std::string>& outputs) {
  std::vector<ModuleBuilder::Node> results;
  for (const std::string& output : outputs) results.push_back(state_->Use(output));
  const std::unique_ptr<State> done = std::exchange(state_, std::make_unique<State>(state_->name));
  ModuleBuilder& module = done->module;
  module.At(ModuleBuilder::Location::kNowhere);
  module.Return(done->graph,
                results.size() == 1 ? results[0] : module.Apply(done->graph, {"tuple"}, results),
                outputs);
  return module.Build(done->graph, done->name);
}

}  // namespace anfer
