#include "formats/text/printer.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <vector>

#include "formats/text/literals.h"
#include "formats/text/versions.h"
#include "ir/hash_tables.h"
#include "ir/scopes.h"
#include "ir/spelling.h"

namespace anfer::formats::text {
namespace {

using ir::GraphId;
using ir::NodeId;

constexpr int64_t kMaxInlineElements = 16;
// Deeper graphs are not indented further, which keeps the text linear in the program.
constexpr size_t kMaxIndent = 20;

std::string WithSigil(char sigil, std::string_view name) {
  const bool is_bare = std::all_of(name.begin(), name.end(), IsNameCharacter);
  return sigil + (is_bare ? std::string(name) : Quote(name));
}

// Hands out names that are not in use.
class NamePool {
 public:
  std::string Claim(std::string_view wish) {
    std::string name(wish);
    while (name.empty() || !in_use_.insert(name).second) {
      const uint32_t count = ++counts_[wish];
      name = wish.empty() ? std::to_string(count) : fmt::format("{}.{}", wish, count);
    }
    return name;
  }
  void Release(const std::string& name) { in_use_.erase(name); }
  void RestartNumbers() { counts_.clear(); }

 private:
  ir::HashSet<std::string> in_use_;
  ir::HashMap<std::string_view, uint32_t> counts_;
};

bool IsLiteralWord(std::string_view word) {
  for (const std::string_view reserved :
       {"true", "false", "none", "dead", "token.memory", "token.io", "graph", "return"}) {
    if (word == reserved) return true;
  }
  return false;
}

// What Revise leaves of a graph that was nested in a replaced one.
bool IsRetired(const ir::Module& module, GraphId id) {
  const ir::Graph& graph = module[id];
  const ir::Constant* result = module.AsConstant(graph.result);
  return graph.name.empty() && graph.slot_count == 0 && result != nullptr &&
         result->kind == ir::Constant::Kind::kDead;
}

class Printer {
 public:
  Printer(const ir::Module& module, const Annotate& annotate)
      : module_(module),
        annotate_(annotate),
        names_(module.node_count()),
        graph_names_(module.graph_count()),
        nested_(module.graph_count()) {}

  std::string Run() && {
    PlaceNestedGraphs();
    OrderGraphs();
    PrintHeader();
    for (const GraphId graph : order_) {
      if (!module_[graph].parent.valid() && !IsRetired(module_, graph)) PrintTree(graph);
    }
    return std::move(out_);
  }

 private:
  struct Nested {
    uint32_t before;  // The position in the parent's body.
    GraphId graph;
  };

  // A nested graph stands before its first use, and after every value that its text names.
  void PlaceNestedGraphs() {
    std::vector<uint32_t> position(module_.node_count(), 0);
    std::vector<uint32_t> first_use(module_.graph_count(), UINT32_MAX);
    std::vector<uint32_t> earliest(module_.graph_count(), 0);
    for (GraphId id{0}; id.index < module_.graph_count(); ++id.index) {
      uint32_t at = 0;
      for (const NodeId node : module_[id].body) {
        for (const NodeId input : module_[node].inputs) {
          const GraphId used = module_.AsGraph(input);
          if (!used.valid() || module_[used].parent != id) continue;
          first_use[used.index] = std::min(first_use[used.index], at);
        }
        position[node.index] = ++at;
      }
    }
    for (GraphId id{0}; id.index < module_.graph_count(); ++id.index) {
      ir::ForEachUse(module_, id, [&](NodeId use) {
        const GraphId owner = module_[use].owner;
        if (!owner.valid() || owner == id) return;
        GraphId child = id;
        while (module_[child].parent != owner) child = module_[child].parent;
        earliest[child.index] = std::max(earliest[child.index], position[use.index]);
      });
    }
    for (GraphId id{0}; id.index < module_.graph_count(); ++id.index) {
      const GraphId parent = module_[id].parent;
      if (!parent.valid()) continue;
      nested_[parent.index].push_back({std::max(first_use[id.index], earliest[id.index]), id});
    }
  }

  // Text order decides the order of graphs that nothing else orders. Graphs built without text keep
  // the order of their ids.
  void OrderGraphs() {
    const auto written_before = [&](GraphId a, GraphId b) {
      const auto offset = [&](GraphId id) {
        const ir::LocationId location = module_[id].location;
        return location.valid() ? module_[location].offset : 0;
      };
      return offset(a) < offset(b);
    };
    std::vector<GraphId> stack;
    for (GraphId id{0}; id.index < module_.graph_count(); ++id.index) {
      if (!module_[id].parent.valid()) stack.push_back(id);
      std::stable_sort(nested_[id.index].begin(), nested_[id.index].end(),
                       [&](const Nested& a, const Nested& b) {
                         if (a.before != b.before) return a.before < b.before;
                         return written_before(a.graph, b.graph);
                       });
    }
    std::stable_sort(stack.begin(), stack.end(), written_before);
    std::reverse(stack.begin(), stack.end());
    while (!stack.empty()) {
      order_.push_back(stack.back());
      stack.pop_back();
      const std::vector<Nested>& children = nested_[order_.back().index];
      for (auto child = children.rbegin(); child != children.rend(); ++child) {
        stack.push_back(child->graph);
      }
    }
    NamePool pool;
    const auto name = [&](GraphId id) {
      if (!graph_names_[id.index].empty()) return;
      graph_names_[id.index] = WithSigil('@', pool.Claim(module_[id].name));
    };
    name(module_.entry());
    for (const GraphId id : order_) name(id);
  }

  void PrintHeader() {
    std::string constants;
    for (const GraphId graph : order_) {
      ir::ForEachUse(module_, graph, [&](NodeId use) {
        const ir::Primitive* primitive = module_.AsPrimitive(use);
        has_keywords_ |= primitive != nullptr && primitive->builtin == ir::Builtin::kKeyword;
        if (primitive != nullptr && primitive->version != 0) {
          opsets_.Add(primitive->domain, primitive->version);
        }
        const ir::Constant* constant = module_.AsConstant(use);
        if (constant == nullptr || constant->kind != ir::Constant::Kind::kTensor) return;
        const ir::TensorLiteral& tensor = module_[constant->tensor()];
        const bool is_inline = module_[use].name.empty() && !module_.HintOf(use).valid() &&
                               tensor.ElementCount() <= kMaxInlineElements;
        if (is_inline || !names_[use.index].empty()) return;
        constants += fmt::format("const {}{} = {}\n", Define(use, "const"),
                                 TypeAfter(": ", module_.HintOf(use)), Spell(tensor, module_));
      });
    }
    out_ = fmt::format("anf {}\n", kFormatVersion);
    for (const auto& [domain, version] : opsets_.all()) {
      out_ += fmt::format("opset {}{}\n", domain.empty() ? "" : SpellName(domain) + " ", version);
    }
    if (!constants.empty()) out_ += "\n" + constants;
  }

  std::string Define(NodeId node, std::string_view fallback = "") {
    const std::string_view name = module_[node].name;
    names_[node.index] = pool_.Claim(name.empty() ? fallback : name);
    return Operand(node);
  }

  std::string TypeAfter(std::string_view mark, ir::TypeId type) const {
    return type.valid() ? std::string(mark) + Spell(module_[type]) : "";
  }

  std::string Comment(NodeId node) const { return annotate_ ? ir::Printable(annotate_(node)) : ""; }

  void Line(size_t depth, std::string_view text, std::string_view comment = "") {
    out_.append(2 * std::min(depth, kMaxIndent), ' ');
    out_ += text;
    if (!comment.empty()) out_.append("  // ").append(comment);
    out_ += '\n';
  }

  void PrintTree(GraphId top) {
    struct Cursor {
      GraphId graph;
      size_t next_node = 0;
      size_t next_nested = 0;
    };
    pool_.RestartNumbers();
    out_ += '\n';
    PrintSignature(top, 0);
    for (std::vector<Cursor> open = {{top}}; !open.empty();) {
      Cursor& cursor = open.back();
      const ir::Graph& graph = module_[cursor.graph];
      const std::vector<Nested>& nested = nested_[cursor.graph.index];
      const bool at_end = cursor.next_node == graph.body.size();
      if (cursor.next_nested < nested.size() &&
          (at_end || nested[cursor.next_nested].before <= cursor.next_node)) {
        const GraphId child = nested[cursor.next_nested++].graph;
        PrintSignature(child, open.size());
        open.push_back({child});
      } else if (!at_end) {
        PrintApplication(graph.body[cursor.next_node++], open.size());
      } else {
        Line(open.size(), "return " + Operand(graph.result));
        Line(open.size() - 1, "}");
        for (const ir::Parameter& each : graph.parameters) pool_.Release(names_[each.node.index]);
        for (const NodeId node : graph.body) pool_.Release(names_[node.index]);
        open.pop_back();
      }
    }
  }

  void PrintSignature(GraphId id, size_t depth) {
    const ir::Graph& graph = module_[id];
    std::vector<std::string> comments;
    const std::string parameters = Joined(graph.parameters, [&](const ir::Parameter& parameter) {
      const std::string name = Define(parameter.node);
      if (const std::string comment = Comment(parameter.node); !comment.empty()) {
        comments.push_back(name + ": " + comment);
      }
      // Callers use these names, so they survive being made unique.
      const std::string_view own = module_[parameter.node].name;
      const bool keeps_name = (has_keywords_ || id == module_.entry()) && !own.empty() &&
                              own != names_[parameter.node.index];
      return name + (keeps_name ? " named " + SpellName(own) : "") +
             TypeAfter(": ", parameter.type) + TypeAfter(" ~ ", module_.HintOf(parameter.node)) +
             (parameter.default_value.valid() ? " = " + Operand(parameter.default_value) : "");
    });
    const bool needs_mark = id == module_.entry() && graph_names_[id.index] != "@main";
    const std::string results =
        graph.result_names.empty() ? "" : " -> (" + Joined(graph.result_names, SpellName) + ")";
    Line(depth,
         fmt::format(
             "{}graph {}({}){}{} {{", needs_mark ? "entry " : "", graph_names_[id.index],
             parameters, results,
             std::string(graph.fused ? " fused" : "") + (graph.recomputes ? " recompute" : "")),
         Joined(comments, [](const std::string& comment) { return comment; }));
  }

  void PrintApplication(NodeId id, size_t depth) {
    const ir::Node& node = module_[id];
    const std::string arguments =
        "(" + Joined(node.arguments(), [&](NodeId input) { return Operand(input); }) + ")";
    const ir::Primitive* primitive = module_.AsPrimitive(node.callee());
    const std::string call = primitive != nullptr ? SpellPrimitive(*primitive, arguments)
                                                  : Operand(node.callee()) + arguments;
    Line(depth, fmt::format("{}{} = {}", Define(id), TypeAfter(": ", module_.HintOf(id)), call),
         Comment(id));
  }

  std::string SpellPrimitive(const ir::Primitive& primitive, std::string_view arguments) const {
    std::string text = SpellName(primitive.name);
    if (!primitive.domain.empty() || !IsWord(primitive.name) || IsLiteralWord(primitive.name)) {
      text = SpellName(primitive.domain) + "::" + text;
    }
    if (primitive.version != opsets_.DefaultFor(primitive)) {
      text += fmt::format("#{}", primitive.version);
    }
    text += arguments;
    if (!primitive.attributes.empty()) text += " " + Spell(primitive.attributes, module_);
    if (primitive.outputs != 1) text += fmt::format(" -> {}", primitive.outputs);
    return text;
  }

  std::string Operand(NodeId node) const {
    using Kind = ir::Constant::Kind;
    if (!names_[node.index].empty()) return WithSigil('%', names_[node.index]);
    const ir::Constant& constant = *module_.AsConstant(node);
    switch (constant.kind) {
      case Kind::kScalar:
        if (constant.dtype == ir::DType::kBool) return constant.bits != 0 ? "true" : "false";
        if (constant.dtype == ir::DType::kInt64) return std::to_string(constant.bits);
        return ir::SpellFloat(std::bit_cast<double>(constant.bits));
      case Kind::kString:
        return Quote(constant.text);
      case Kind::kTensor:
        return Spell(module_[constant.tensor()], module_);
      case Kind::kGraph:
        return graph_names_[constant.graph().index];
      case Kind::kPrimitive:
        return SpellPrimitive(module_[constant.primitive()], "");
      case Kind::kToken:
        return constant.bits == static_cast<int64_t>(ir::Effects::kIo) ? "token.io"
                                                                       : "token.memory";
      case Kind::kDead:
        return "dead";
      default:
        return "none";
    }
  }

  const ir::Module& module_;
  const Annotate& annotate_;
  Opsets opsets_;
  NamePool pool_;
  std::vector<std::string> names_;
  std::vector<std::string> graph_names_;
  std::vector<std::vector<Nested>> nested_;
  std::vector<GraphId> order_;  // As printed.
  bool has_keywords_ = false;
  std::string out_;
};

}  // namespace

std::string Print(const ir::Module& module, const Annotate& annotate) {
  return Printer(module, annotate).Run();
}

}  // namespace anfer::formats::text
