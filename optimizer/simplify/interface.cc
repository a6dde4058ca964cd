#include "optimizer/simplify/interface.h"

#include <fmt/format.h>

#include <algorithm>

#include "analysis/domain/value_table.h"
#include "analysis/symbolic/size_table.h"
#include "ir/builder.h"
#include "ir/hash_tables.h"
#include "ir/scopes.h"
#include "ir/suggestion.h"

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

ir::HashMap<std::string_view, NodeId> ValuesByName(const ir::Module& module) {
  ir::HashMap<std::string_view, NodeId> values;
  // An input comes before the default that shares its name.
  for (const ir::Parameter& parameter : module[module.entry()].parameters)
    values.try_emplace(module[parameter.node].name, parameter.node);
  for (NodeId node{0}; node.index < module.node_count(); ++node.index) {
    const bool is_visible = module[node].owner == module.entry() || !module[node].owner.valid();
    if (is_visible && !module[node].name.empty()) values.try_emplace(module[node].name, node);
  }
  return values;
}

ir::Type TypeOf(const analysis::Inference& inference, NodeId node) {
  const analysis::AbstractValue& value = inference.values()[inference.ValueOf(node)];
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

template <typename Map>
std::string NearestKey(std::string_view wrong, const Map& known) {
  std::vector<std::string> names;
  for (const auto& entry : known) names.emplace_back(entry.first);
  return ir::DidYouMean(wrong, names);
}

}  // namespace

void FixInputs(ir::Module& module, const std::map<std::string, ir::TensorLiteral>& values) {
  ir::HashMap<std::string_view, ir::Parameter> inputs;
  for (const ir::Parameter& each : module[module.entry()].parameters)
    inputs.try_emplace(module[each.node].name, each);
  ir::SideTable<NodeId, NodeId> replacements;
  for (const auto& [name, value] : values) {
    const auto input = inputs.find(name);
    if (input == inputs.end())
      Refuse(module, fmt::format("there is no input '{}'{}", name, NearestKey(name, inputs)));
    const ir::Type& type = module[input->second.type];
    const auto fits = [](const ir::Dim& dim, int64_t size) {
      return dim.kind != ir::Dim::Kind::kNumber || dim.number == size;
    };
    if (type.dtype != value.dtype ||
        (type.has_rank && !std::equal(type.dims.begin(), type.dims.end(), value.dims.begin(),
                                      value.dims.end(), fits))) {
      Refuse(module,
             fmt::format("the value for '{}' does not have that input's dtype and shape", name));
    }
    replacements[input->second.node] = module.AddConstant(
        {.kind = ir::Constant::Kind::kTensor, .bits = module.AddTensor(value).index});
  }
  if (!values.empty()) ReplaceUses(module, replacements);
}

std::vector<std::string> FreezeDefaults(ir::Module& module,
                                        const std::vector<std::string>& spared) {
  const ir::HashSet<std::string_view> is_spared(spared.begin(), spared.end());
  std::vector<std::string> names;
  ir::SideTable<NodeId, NodeId> replacements;
  for (const ir::Parameter& parameter : module[module.entry()].parameters) {
    if (!parameter.default_value.valid() || is_spared.contains(module[parameter.node].name))
      continue;
    replacements[parameter.node] = parameter.default_value;
    names.emplace_back(module[parameter.node].name);
  }
  ReplaceUses(module, replacements);
  return names;
}

void MakeDefaults(ir::Module& module,
                  const std::vector<std::pair<std::string_view, NodeId>>& constants) {
  ir::SideTable<NodeId, NodeId> replacements;
  for (const auto& [name, constant] : constants) {
    const ir::TensorLiteral& tensor = module[module.AsConstant(constant)->tensor()];
    ir::Type type{ir::Type::Kind::kTensor, tensor.dtype, true};
    for (const int64_t size : tensor.dims) type.dims.push_back({ir::Dim::Kind::kNumber, size});
    replacements[constant] = module.AddParameter(module.entry(), name, module.AddType(type));
    module[module.entry()].parameters.back().default_value = constant;
  }
  ReplaceUses(module, replacements);
}

ir::Module Extract(const analysis::Inference& inference, const std::vector<std::string>& inputs,
                   const std::vector<std::string>& outputs) {
  ir::Module module = inference.module().Clone();
  const ir::HashMap<std::string_view, NodeId> values = ValuesByName(module);
  const auto value_named = [&](const std::string& name) {
    const auto found = values.find(name);
    if (found == values.end())
      Refuse(module,
             fmt::format("the main graph has no value '{}'{}", name, NearestKey(name, values)));
    return found->second;
  };
  ir::Builder entry(module, module.entry());
  if (!outputs.empty()) {
    std::vector<NodeId> results;
    module[module.entry()].result_names.clear();
    for (const std::string& name : outputs) {
      results.push_back(value_named(name));
      module[module.entry()].result_names.push_back(module.Save(name));
    }
    entry.Return(results.size() == 1 ? results[0] : entry.Apply(ir::Builtin::kTuple, results));
  }
  ir::SideTable<NodeId, NodeId> replacements;
  for (const std::string& name : inputs) {
    const NodeId node = value_named(name);
    if (module[node].kind == ir::NodeKind::kParameter || replacements.Get(node).valid()) continue;
    replacements[node] = entry.Parameter(name, TypeOf(inference, node));
  }
  ReplaceUses(module, replacements);
  return module;
}

std::vector<bool> NeededNodes(const ir::Module& module) {
  std::vector<bool> is_needed(module.node_count(), false);
  std::vector<NodeId> pending;
  const auto need = [&](NodeId node) {
    if (!is_needed[node.index]) pending.push_back(node);
    is_needed[node.index] = true;
  };
  for (need(module[module.entry()].result); !pending.empty();) {
    const NodeId node = pending.back();
    pending.pop_back();
    for (const NodeId input : module[node].inputs) need(input);
    if (module.AsGraph(node).valid()) ir::ForEachUse(module, module.AsGraph(node), need);
  }
  return is_needed;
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
