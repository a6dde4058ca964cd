#include "formats/report/dot.h"

#include <fmt/format.h>

#include <bit>

namespace anfer::formats::report {
namespace {

constexpr size_t kMaxLineBytes = 72;
constexpr int64_t kMaxShownElements = 4;

std::string Escaped(std::string_view line) {
  const std::string shown =
      ir::Printable(line.substr(0, kMaxLineBytes)) + (line.size() > kMaxLineBytes ? "..." : "");
  std::string escaped;
  for (const char character : shown) {
    if (character == '"' || character == '\\') escaped += '\\';
    escaped += character == '&' ? "&amp;" : std::string(1, character);
  }
  return escaped;
}

std::string SpellTensor(const ir::TensorLiteral& tensor) {
  const bool shown = !tensor.deferred && tensor.dims.size() <= 1 && ir::IsInteger(tensor.dtype) &&
                     tensor.ElementCount() <= kMaxShownElements;
  std::string items;
  for (int64_t i = 0; i < (shown ? tensor.ElementCount() : std::ssize(tensor.dims)); ++i) {
    items += fmt::format("{}{}", i == 0 ? "" : ",", shown ? tensor.IntegerAt(i) : tensor.dims[i]);
  }
  if (shown) return tensor.dims.empty() ? items : "[" + items + "]";
  return fmt::format("{}[{}]", ir::ShortName(tensor.dtype), items);
}

class Drawing {
 public:
  Drawing(const ir::Module& module, const std::function<std::string(ir::NodeId)>& describe)
      : module_(module), describe_(describe) {}

  std::string Draw(std::span<const NodeGroup> groups) && {
    text_ =
        "digraph anfer {\n  graph [fontname=Helvetica, labeljust=l, ranksep=0.3];\n"
        "  node [fontname=Helvetica, fontsize=11, shape=box, style=\"rounded,filled\", "
        "fillcolor=white];\n";
    std::vector<std::vector<const NodeGroup*>> groups_of(module_.graph_count());
    for (const NodeGroup& group : groups) {
      if (!group.nodes.empty()) groups_of[module_[group.nodes[0]].owner.index].push_back(&group);
    }
    for (uint32_t index = 0; index < module_.graph_count(); ++index) {
      DrawGraph({index}, groups_of[index]);
    }
    return std::move(text_) + edges_ + "}\n";
  }

 private:
  void DrawGraph(ir::GraphId id, std::span<const NodeGroup* const> groups) {
    const ir::Graph& graph = module_[id];
    text_ += fmt::format("  subgraph cluster_g{} {{\n    label=\"@{}\"; color=gray60;\n", id.index,
                         Escaped(graph.name));
    for (const ir::Parameter& parameter : graph.parameters) {
      DrawNode(parameter.node, std::string(module_[parameter.node].name), ", fillcolor=honeydew2");
    }
    for (const NodeGroup* group : groups) {
      text_ += fmt::format(
          "    subgraph cluster_n{} {{\n    label=\"{}\"; style=filled; fillcolor=aliceblue; "
          "color=steelblue;\n",
          group->nodes[0].index, Escaped(group->label));
      for (const ir::NodeId node : group->nodes) DrawApplication(node);
      text_ += "    }\n";
    }
    for (const ir::NodeId node : graph.body) DrawApplication(node);
    if (graph.result.valid()) {
      const bool is_constant = module_.AsConstant(graph.result) != nullptr;
      text_ += fmt::format("    r{} [label=\"return{}\", fillcolor=gray90];\n", id.index,
                           is_constant ? " " + Escaped(Operand(graph.result)) : "");
      if (!is_constant) edges_ += fmt::format("  n{} -> r{};\n", graph.result.index, id.index);
    }
    text_ += "  }\n";
  }

  void DrawApplication(ir::NodeId id) {
    if (std::exchange(drawn_[id], 1) != 0) return;
    const ir::Node& node = module_[id];
    std::string operands;
    for (const ir::NodeId argument : node.arguments()) {
      operands += (operands.empty() ? "" : ", ") + Operand(argument);
    }
    DrawNode(id, fmt::format("{}({})", Operand(node.callee()), operands), "");
    for (const ir::NodeId input : node.inputs) {
      if (module_.AsConstant(input) != nullptr) continue;
      edges_ += fmt::format("  n{} -> n{}{};\n", input.index, id.index,
                            module_[input].owner == node.owner ? "" : " [style=dashed]");
    }
  }

  void DrawNode(ir::NodeId id, const std::string& title, std::string_view style) {
    const std::string detail = describe_ ? describe_(id) : "";
    text_ += fmt::format("    n{} [label=\"{}{}{}\"{}];\n", id.index, Escaped(title),
                         detail.empty() ? "" : "\\n", Escaped(detail), style);
  }

  std::string Operand(ir::NodeId id) const {
    using Kind = ir::Constant::Kind;
    const ir::Constant* constant = module_.AsConstant(id);
    if (constant == nullptr) return "_";
    switch (constant->kind) {
      case Kind::kScalar:
        if (constant->dtype == ir::DType::kBool) return constant->bits != 0 ? "true" : "false";
        if (!ir::IsFloat(constant->dtype)) return std::to_string(constant->bits);
        return fmt::format("{}", std::bit_cast<double>(constant->bits));
      case Kind::kString:
        return fmt::format("\"{}\"", constant->text);
      case Kind::kTensor:
        return SpellTensor(module_[constant->tensor()]);
      case Kind::kGraph:
        return fmt::format("@{}", module_[constant->graph()].name);
      case Kind::kPrimitive:
        return module_[constant->primitive()].QualifiedName();
      case Kind::kToken:
        return "token";
      case Kind::kDead:
        return "dead";
      default:
        return "none";
    }
  }

  const ir::Module& module_;
  const std::function<std::string(ir::NodeId)>& describe_;
  ir::SideTable<ir::NodeId, uint8_t> drawn_;
  std::string text_;
  std::string edges_;
};

}  // namespace

std::string ToDot(const ir::Module& module, const std::function<std::string(ir::NodeId)>& describe,
                  std::span<const NodeGroup> groups) {
  return Drawing(module, describe).Draw(groups);
}

}  // namespace anfer::formats::report
