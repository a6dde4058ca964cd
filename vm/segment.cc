#include "vm/segment.h"

#include <fmt/format.h>

#include <unordered_map>
#include <utility>

#include "ir/builder.h"
#include "ir/scopes.h"
#include "specialize/copier.h"
#include "vm/partition.h"

namespace anfer::vm {
namespace {

using ir::Builtin;
using ir::GraphId;
using ir::NodeId;
using specialize::TypedModule;

constexpr size_t kMaxComparedBytes = 4096;

bool IsData(const ir::Constant* constant) {
  return constant != nullptr && constant->kind != ir::Constant::Kind::kGraph &&
         constant->kind != ir::Constant::Kind::kPrimitive;
}

void AppendConstant(const ir::Module& module, const ir::Constant& constant, std::string& bytes) {
  std::string content(constant.text);
  if (constant.kind == ir::Constant::Kind::kPrimitive)
    content = module[constant.primitive()].Fingerprint();
  if (constant.kind == ir::Constant::Kind::kTensor) {
    const ir::TensorLiteral& tensor = module[constant.tensor()];
    content = ir::ShortName(tensor.dtype);
    for (const int64_t dim : tensor.dims) content += fmt::format(",{}", dim);
    content += tensor.bytes.size() > kMaxComparedBytes
                   ? fmt::format("@{}", static_cast<const void*>(tensor.bytes.data()))
                   : ":" + std::string(tensor.bytes);
  }
  bytes += fmt::format("c{},{},{},{}:", static_cast<int>(constant.kind),
                       static_cast<int>(constant.dtype), constant.bits, content.size());
  bytes += content;
}

}  // namespace

SegmentConverter::SegmentConverter(std::shared_ptr<const TypedModule> program)
    : program_(std::move(program)), value_uses_(program_->module().node_count(), 0) {
  const ir::Module& module = program_->module();
  for (GraphId graph{0}; graph.index < module.graph_count(); ++graph.index) {
    ++value_uses_[module[graph].result.index];
    for (const NodeId node : module[graph].body) {
      ++value_uses_[module[node].callee().index];
      for (const NodeId operand : ValueOperands(module, node)) ++value_uses_[operand.index];
    }
  }
}

void SegmentConverter::Check(std::span<const NodeId> nodes) const {
  const ir::Module& module = program_->module();
  if (nodes.empty())
    throw ir::InputError("bad-segment", module.PlaceOf(ir::LocationId{}), "a segment has no node");
  for (const NodeId node : nodes) {
    const auto refuse = [&](std::string message) {
      throw ir::InputError("bad-segment", module.PlaceOf(node), std::move(message));
    };
    if (module[node].kind != ir::NodeKind::kApply) refuse("a segment holds only applications");
    const GraphId callee = module.AsGraph(module[node].callee());
    const bool is_fused = callee.valid() && module[callee].fused && !module[callee].parent.valid();
    if (module.AppliedPrimitive(node) == nullptr && !is_fused)
      refuse("a segment cannot hold an ordinary call");
    const bool needs_value =
        module.Applies(node, Builtin::kDepend) || module.Applies(node, Builtin::kUpdateState);
    if (needs_value && module[node].arguments().empty()) refuse("the node has too few operands");
  }
}

Segment SegmentConverter::Convert(std::span<const NodeId> nodes, bool exposes_all) const {
  Check(nodes);
  const ir::Module& source = program_->module();
  auto standalone = std::make_shared<TypedModule>(ir::Module(), program_->generation(),
                                                  program_->domain().algebra);
  ir::Module& module = standalone->module();
  module.KeepAlive(program_);
  ir::Builder entry(module, "segment");
  module.SetEntry(entry.graph());
  specialize::Copier copier(*program_, *standalone);
  copier.ImportConstants();

  Segment segment{standalone};
  std::unordered_map<uint32_t, NodeId> parameters;
  std::unordered_map<uint32_t, uint32_t> uses_inside;
  std::vector<NodeId> copies;
  for (const NodeId id : nodes) {
    const ir::Node& node = source[id];
    const size_t value_count = ValueOperands(source, id).size();
    std::vector<NodeId> operands;
    for (size_t at = 0; at < node.arguments().size(); ++at) {
      const NodeId operand = node.arguments()[at];
      const auto inside = uses_inside.find(operand.index);
      if (inside != uses_inside.end() && at < value_count) ++inside->second;
      if (inside != uses_inside.end() || (at < value_count && IsData(source.AsConstant(operand)))) {
        operands.push_back(copier.Map(operand));
      } else if (at < value_count) {
        NodeId& parameter = parameters[operand.index];
        if (!parameter.valid()) {
          parameter = entry.Parameter(source[operand].name);
          standalone->SetFacts(parameter, program_->FactsOf(operand));
          segment.inputs.push_back(operand);
        }
        operands.push_back(parameter);
      }
    }
    copies.push_back(
        module.AddApply(entry.graph(), copier.Map(node.callee()), operands, node.name));
    standalone->SetFacts(copies.back(), program_->FactsOf(id));
    copier.Bind(id, copies.back());
    uses_inside[id.index] = 0;
  }

  std::vector<NodeId> results;
  analysis::ValueList values;
  for (size_t at = 0; at < nodes.size(); ++at) {
    if (!exposes_all && uses_inside[nodes[at].index] == value_uses_[nodes[at].index]) continue;
    segment.outputs.push_back(nodes[at]);
    results.push_back(copies[at]);
    values.push_back(program_->ValueOf(nodes[at]));
  }
  const NodeId tuple = entry.Apply(Builtin::kTuple, results);
  standalone->SetFacts(tuple, {program_->domain().values.Tuple(values), false});
  entry.Return(tuple);
  copier.Finish();
  return segment;
}

std::string Fingerprint(const TypedModule& segment) {
  const ir::Module& module = segment.module();
  // Abstract values are named by id, which means something within one generation.
  std::string bytes = fmt::format("{}", static_cast<const void*>(segment.generation().get()));
  for (NodeId id{0}; id.index < module.node_count(); ++id.index) {
    if (const ir::Constant* constant = module.AsConstant(id)) {
      AppendConstant(module, *constant, bytes);
      continue;
    }
    bytes +=
        fmt::format("n{},{}", module[id].owner.index, segment.Portable(segment.ValueOf(id)).index);
    for (const NodeId input : module[id].inputs) bytes += fmt::format(",{}", input.index);
  }
  for (GraphId graph{0}; graph.index < module.graph_count(); ++graph.index) {
    bytes += fmt::format("r{}", module[graph].result.index);
  }
  return bytes;
}

}  // namespace anfer::vm
