#include "formats/report/dot.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "ir/hash_tables.h"
#include "ir/suggestion.h"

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

// Which nodes are drawn.
class Selection {
 public:
  Selection(const ir::Module& module, Focus focus)
      : module_(module), is_whole_(focus.name.empty()) {
    if (is_whole_) return;
    const std::vector<ir::NodeId> centers = NodesNamed(focus.name);
    centers_.insert(centers.begin(), centers.end());
    for (uint32_t graph = 0; graph < module.graph_count(); ++graph) {
      for (const ir::NodeId node : module[ir::GraphId{graph}].body) {
        for (const ir::NodeId input : module[node].inputs) users_[input].push_back(node);
      }
    }
    Spread(centers, focus.depth, /*is_forwards=*/false);
    Spread(centers, focus.depth, /*is_forwards=*/true);
  }

  bool Has(ir::NodeId node) const { return is_whole_ || shown_.contains(node); }

  // The center is marked, and so is a node that has neighbours outside of the drawing.
  std::string_view StyleOf(ir::NodeId node) const {
    if (is_whole_) return "";
    if (centers_.contains(node)) return ", penwidth=2.5, fillcolor=lightgoldenrod1";
    const auto is_cut = [&](ir::NodeId other) {
      return !Has(other) && module_.AsConstant(other) == nullptr;
    };
    return std::ranges::any_of(module_[node].inputs, is_cut) ||
                   std::ranges::any_of(UsersOf(node), is_cut)
               ? ", style=\"rounded,filled,dashed\""
               : "";
  }

 private:
  std::vector<ir::NodeId> NodesNamed(std::string_view wanted) const {
    std::vector<ir::NodeId> found;
    std::vector<std::string> names;
    const auto offer = [&](std::string_view name, ir::NodeId id) {
      if (name.empty()) return;
      if (name == wanted || (wanted.starts_with('%') && name == wanted.substr(1)))
        found.push_back(id);
      names.emplace_back(name);
    };
    for (ir::NodeId id{0}; id.index < module_.node_count(); ++id.index) {
      offer(module_[id].name, id);
      if (module_[id].location.valid()) offer(module_[module_[id].location].node, id);
    }
    const ir::Graph& entry = module_[module_.entry()];
    const std::span<const ir::NodeId> outputs = module_.Applies(entry.result, ir::Builtin::kTuple)
                                                    ? module_[entry.result].arguments()
                                                    : std::span(&entry.result, 1);
    for (size_t at = 0; at < outputs.size() && outputs.size() == entry.result_names.size(); ++at)
      offer(entry.result_names[at], outputs[at]);
    if (!found.empty()) return found;
    throw ir::InputError("no-such-value", {},
                         fmt::format("there is no value or node named '{}'{}", wanted,
                                     ir::DidYouMean(wanted, names)));
  }

  std::span<const ir::NodeId> UsersOf(ir::NodeId node) const {
    const auto found = users_.find(node);
    return found == users_.end() ? std::span<const ir::NodeId>() : found->second;
  }

  void Spread(std::vector<ir::NodeId> front, uint32_t depth, bool is_forwards) {
    ir::HashSet<ir::NodeId> seen = centers_;
    for (; depth > 0 && !front.empty(); --depth) {
      for (const ir::NodeId node : std::exchange(front, {})) {
        for (const ir::NodeId next : is_forwards ? UsersOf(node) : module_[node].inputs) {
          if (seen.insert(next).second) front.push_back(next);
        }
      }
    }
    shown_.insert(seen.begin(), seen.end());
  }

  const ir::Module& module_;
  const bool is_whole_;
  ir::HashMap<ir::NodeId, std::vector<ir::NodeId>> users_;
  ir::HashSet<ir::NodeId> centers_;
  ir::HashSet<ir::NodeId> shown_;
};

class Drawing {
 public:
  Drawing(const ir::Module& module, const std::function<std::string(ir::NodeId)>& describe,
          Focus focus)
      : module_(module), describe_(describe), selection_(module, focus) {}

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
    const auto is_shown = [&](ir::NodeId node) { return selection_.Has(node); };
    const bool shows_result = graph.result.valid() && is_shown(graph.result);
    if (!shows_result && std::ranges::none_of(graph.body, is_shown) &&
        std::ranges::none_of(graph.parameters, is_shown, &ir::Parameter::node)) {
      return;
    }
    text_ += fmt::format("  subgraph cluster_g{} {{\n    label=\"@{}\"; color=gray60;\n", id.index,
                         Escaped(graph.name));
    for (const ir::Parameter& parameter : graph.parameters) {
      if (is_shown(parameter.node))
        DrawNode(parameter.node, Escaped(module_[parameter.node].name), ", fillcolor=honeydew2");
    }
    for (const NodeGroup* group : groups) {
      if (std::ranges::none_of(group->nodes, is_shown)) continue;
      text_ += fmt::format(
          "    subgraph cluster_n{} {{\n    label=\"{}\"; style=filled; fillcolor=aliceblue; "
          "color=steelblue;\n",
          group->nodes[0].index, Escaped(group->label));
      for (const ir::NodeId node : group->nodes) DrawApplication(node);
      text_ += "    }\n";
    }
    for (const ir::NodeId node : graph.body) DrawApplication(node);
    if (shows_result) {
      const bool is_constant = module_.AsConstant(graph.result) != nullptr;
      text_ += fmt::format("    r{} [label=\"return{}\", fillcolor=gray90];\n", id.index,
                           is_constant ? " " + Escaped(Operand(graph.result)) : "");
      if (!is_constant) edges_ += fmt::format("  n{} -> r{};\n", graph.result.index, id.index);
    }
    text_ += "  }\n";
  }

  void DrawApplication(ir::NodeId id) {
    if (!selection_.Has(id) || std::exchange(drawn_[id], 1) != 0) return;
    const ir::Node& node = module_[id];
    std::string operands;
    for (const ir::NodeId argument : node.arguments()) {
      operands += (operands.empty() ? "" : ", ") + Operand(argument);
    }
    const std::string name = module_.PlaceOf(id).node;
    DrawNode(id,
             (name.empty() ? "" : Escaped(name) + "\\n") +
                 Escaped(fmt::format("{}({})", Operand(node.callee()), operands)),
             "");
    for (const ir::NodeId input : node.inputs) {
      if (module_.AsConstant(input) != nullptr || !selection_.Has(input)) continue;
      edges_ += fmt::format("  n{} -> n{}{};\n", input.index, id.index,
                            module_[input].owner == node.owner ? "" : " [style=dashed]");
    }
  }

  // The title is escaped already.
  void DrawNode(ir::NodeId id, const std::string& title, std::string_view style) {
    const std::string detail = describe_ ? describe_(id) : "";
    text_ +=
        fmt::format("    n{} [label=\"{}{}{}\"{}{}];\n", id.index, title,
                    detail.empty() ? "" : "\\n", Escaped(detail), style, selection_.StyleOf(id));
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
  const Selection selection_;
  ir::SideTable<ir::NodeId, uint8_t> drawn_;
  std::string text_;
  std::string edges_;
};

}  // namespace

std::string ToDot(const ir::Module& module, const std::function<std::string(ir::NodeId)>& describe,
                  Focus focus, std::span<const NodeGroup> groups) {
  return Drawing(module, describe, focus).Draw(groups);
}

}  // namespace anfer::formats::report
