#include "optimizer/simplify/interface.h"

#include <fmt/format.h>

#include <algorithm>

#include "analysis/domain/value_table.h"
#include "analysis/symbolic/size_table.h"
#include "ir/builder.h"
#include "ir/scopes.h"

namespace anfer::optimizer {
namespace {

using ir::GraphId;
using ir::NodeId;

[[noreturn]] void Refuse(const ir::Module& module, std::string message) {
  throw ir::InputError("bad-option", module.PlaceOf(ir::LocationId{}), std::move(message));
}

void ReplaceUses(ir::Module& module, const ir::SideTable<NodeId, NodeId>& replacements) {
  const auto replace = [&](NodeId& use) {
    if (replacements.Get(use).valid()) use = replacements.Get(use);
  };
  for (GraphId graph{0}; graph.index < module.graph_count(); ++graph.index) {
    for (const NodeId node : module[graph].body) {
      for (NodeId& input : module[node].inputs) replace(input);
    }
    replace(module[graph].result);
  }
}

NodeId ValueNamed(const ir::Module& module, const std::string& name) {
  for (NodeId node{0}; node.index < module.node_count(); ++node.index) {
    const bool is_visible = module[node].owner == module.entry() || !module[node].owner.valid();
    if (is_visible && module[node].name == name) return node;
  }
  Refuse(module, fmt::format("the main graph has no value '{}'", name));
}

ir::Type TypeOf(const analysis::Inference& inference, NodeId node) {
  const analysis::Value& value = inference.values()[inference.ValueOf(node)];
  if (value.kind != analysis::ValueKind::kTensor || value.dtype == ir::DType::kUnknown) {
    Refuse(inference.module(),
           fmt::format("'{}' cannot be an input: it is not known to be a tensor of one dtype",
                       inference.module()[node].name));
  }
  ir::Type type{ir::Type::Kind::kTensor, value.dtype, value.has_rank};
  for (const analysis::SizeId size : value.dims) {
    const std::optional<int64_t> number = inference.values().sizes().AsConstant(size);
    type.dims.push_back(number ? ir::Dim{ir::Dim::Kind::kNumber, *number}
                               : ir::Dim{ir::Dim::Kind::kName, 0,
                                         inference.Format(size, analysis::Spelling::kOnnx)});
  }
  return type;
}

}  // namespace

void FixInput(ir::Module& module, const std::string& name, const ir::TensorLiteral& value) {
  const std::vector<ir::Parameter>& parameters = module[module.entry()].parameters;
  const auto input =
      std::find_if(parameters.begin(), parameters.end(),
                   [&](const ir::Parameter& each) { return module[each.node].name == name; });
  if (input == parameters.end()) Refuse(module, fmt::format("there is no input '{}'", name));
  const ir::Type& type = module[input->type];
  const auto fits = [](const ir::Dim& dim, int64_t size) {
    return dim.kind != ir::Dim::Kind::kNumber || dim.number == size;
  };
  if (type.dtype != value.dtype ||
      (type.has_rank && !std::equal(type.dims.begin(), type.dims.end(), value.dims.begin(),
                                    value.dims.end(), fits))) {
    Refuse(module,
           fmt::format("the value for '{}' does not have that input's dtype and shape", name));
  }
  ir::SideTable<NodeId, NodeId> replacements;
  replacements[input->node] = module.AddConstant(
      {.kind = ir::Constant::Kind::kTensor, .bits = module.AddTensor(value).index});
  ReplaceUses(module, replacements);
}

std::vector<std::string> FreezeDefaults(ir::Module& module) {
  std::vector<std::string> names;
  ir::SideTable<NodeId, NodeId> replacements;
  for (const ir::Parameter& parameter : module[module.entry()].parameters) {
    if (!parameter.default_value.valid()) continue;
    replacements[parameter.node] = parameter.default_value;
    names.emplace_back(module[parameter.node].name);
  }
  ReplaceUses(module, replacements);
  return names;
}

ir::Module Extract(const analysis::Inference& inference, const std::vector<std::string>& inputs,
                   const std::vector<std::string>& outputs) {
  ir::Module module = inference.module().Clone();
  ir::Builder entry(module, module.entry());
  if (!outputs.empty()) {
    std::vector<NodeId> results;
    module[module.entry()].result_names.clear();
    for (const std::string& name : outputs) {
      results.push_back(ValueNamed(module, name));
      module[module.entry()].result_names.push_back(module.Save(name));
    }
    entry.Return(results.size() == 1 ? results[0] : entry.Apply(ir::Builtin::kTuple, results));
  }
  ir::SideTable<NodeId, NodeId> replacements;
  for (const std::string& name : inputs) {
    const NodeId node = ValueNamed(inference.module(), name);
    if (module[node].kind == ir::NodeKind::kParameter || replacements.Get(node).valid()) continue;
    replacements[node] = entry.Parameter(name, TypeOf(inference, node));
  }
  ReplaceUses(module, replacements);
  return module;
}

std::vector<std::string> UnreadInputs(const ir::Module& module) {
  std::vector<bool> is_read(module.node_count(), false);
  for (GraphId graph{0}; graph.index < module.graph_count(); ++graph.index) {
    ir::ForEachUse(module, graph, [&](NodeId use) { is_read[use.index] = true; });
  }
  std::vector<std::string> names;
  for (const ir::Parameter& parameter : module[module.entry()].parameters) {
    if (!is_read[parameter.node.index]) names.emplace_back(module[parameter.node].name);
  }
  return names;
}

}  // namespace anfer::optimizer
