#include "analysis/result/cases.h"

#include <fmt/format.h>

#include "analysis/domain/value_table.h"
#include "analysis/engine/analysis.h"

namespace anfer::analysis {
namespace {

using ir::GraphId;
using ir::NodeId;

// Writes a boolean of the program as a condition. An empty text means that it cannot.
class ConditionWriter {
 public:
  explicit ConditionWriter(const Inference& inference)
      : inference_(inference), module_(inference.module()) {}

  std::string Condition(NodeId node) {
    constexpr int kMaxParts = 32;
    if (++parts_ > kMaxParts) return "";
    node = Source(node);
    const ir::Primitive* primitive = module_.AppliedPrimitive(node);
    const ir::OpId id = primitive != nullptr && primitive->is_listed ? primitive->id : op::kUnknown;
    const auto operand = [&](size_t at) { return module_[node].arguments()[at]; };
    if (id == op::kNot) return Joined("not (", Condition(operand(0)), ")");
    if (id == op::kAnd || id == op::kOr) {
      const std::string left =
          Joined("(", Condition(operand(0)), id == op::kAnd ? ") and " : ") or ");
      return Joined(left, Joined("(", Condition(operand(1)), ")"), " ");
    }
    if (const std::string_view sign = SignOf(id); !sign.empty())
      return Joined(Number(operand(0)), sign, Number(operand(1)));
    return Joined(Number(id == op::kCast ? operand(0) : node), " != ", "0");
  }

 private:
  static std::string Joined(std::string_view a, std::string_view b, std::string_view c) {
    return a.empty() || b.empty() || c.empty() ? "" : fmt::format("{}{}{}", a, b, c);
  }

  static std::string_view SignOf(ir::OpId id) {
    switch (id) {
      case op::kEqual:
        return " == ";
      case op::kLess:
        return " < ";
      case op::kLessOrEqual:
        return " <= ";
      case op::kGreater:
        return " > ";
      case op::kGreaterOrEqual:
        return " >= ";
      default:
        return "";
    }
  }

  const AbstractValue& ValueOf(NodeId node) const {
    return inference_.values()[inference_.ValueOf(node)];
  }

  // Looks through the operators that pass one element on as it is.
  NodeId Source(NodeId node) const {
    while (const ir::Primitive* primitive = module_.AppliedPrimitive(node)) {
      const ir::OpId id = primitive->id;
      const bool passes = id == op::kIdentity || id == op::kReshape || id == op::kSqueeze ||
                          id == op::kUnsqueeze || id == op::kGather ||
                          (id == op::kCast && ValueOf(node).dtype == ir::DType::kInt64);
      if (!passes || !primitive->is_listed || !HasResult(inference_.ValueOf(node))) break;
      const NodeId operand = module_[node].arguments()[0];
      if (inference_.values().StaticCount(ValueOf(operand)) != 1) break;
      node = operand;
    }
    return node;
  }

  std::string Number(NodeId node) const {
    if (!HasResult(inference_.ValueOf(node))) return "";
    const std::span<const SizeId> elements = ValueOf(node).elements;
    if (elements.size() == 1 && elements[0].valid() &&
        !inference_.values().sizes().HasLocal(elements[0])) {
      return "(" + inference_.Format(elements[0]) + ")";
    }
    const ir::Node& input = module_[Source(node)];
    const Inputs& inputs = inference_.analysis().program().inputs();
    const bool has_a_name =
        input.kind == ir::NodeKind::kParameter && input.owner == module_.entry() &&
        IsOneInteger(inputs.TypeOf(input.slot)) && !inputs.SizeNamed(input.name).valid();
    return has_a_name ? fmt::format("({})", input.name) : "";
  }

  const Inference& inference_;
  const ir::Module& module_;
  int parts_ = 0;
};

// The operators in the graphs that these nodes lead to, but for the graphs already seen.
size_t NodesBeneath(const ir::Module& module, std::span<const NodeId> mentions,
                    ir::HashSet<GraphId>& seen) {
  std::vector<GraphId> graphs;
  const auto note = [&](std::span<const NodeId> inputs) {
    for (const NodeId input : inputs) {
      const GraphId graph = module.AsGraph(input);
      if (graph.valid() && seen.insert(graph).second) graphs.push_back(graph);
    }
  };
  note(mentions);
  size_t count = 0;
  for (size_t next = 0; next < graphs.size(); ++next) {
    for (const NodeId node : module[graphs[next]].body) {
      count += module.Applies(node, ir::Builtin::kOperator) ? 1 : 0;
      note(module[node].inputs);
    }
  }
  return count;
}

// The selector in the graph whose branches hold at least half of its operators.
NodeId LargeSelector(const ir::Module& module, GraphId graph) {
  ir::HashSet<GraphId> seen;
  size_t total = 0;
  std::vector<NodeId> selectors;
  for (const NodeId node : module[graph].body) {
    if (module.Applies(node, ir::Builtin::kSwitch)) {
      selectors.push_back(node);
    } else {
      total += module.Applies(node, ir::Builtin::kOperator) ? 1 : 0;
      total += NodesBeneath(module, module[node].inputs, seen);
    }
  }
  size_t most = 0;
  NodeId largest;
  for (const NodeId selector : selectors) {
    const size_t inside = NodesBeneath(module, module[selector].inputs, seen);
    total += inside;
    if (inside > most) std::tie(most, largest) = std::pair(inside, selector);
  }
  return 2 * most >= total ? largest : NodeId{};
}

}  // namespace

bool IsDecided(const Inference& inference, NodeId selector) {
  const AbstractValue& choice = inference.values()[inference.ValueOf(selector)];
  return choice.kind != ValueKind::kFunction || choice.children.size() == 1;
}

std::optional<MainBranch> FindMainBranch(const Inference& inference) {
  const ir::Module& module = inference.module();
  if (module.graph_count() == 1) return std::nullopt;
  NodeId selector = LargeSelector(module, module.entry());
  while (selector.valid() && IsDecided(inference, selector)) {
    const AbstractValue& choice = inference.values()[inference.ValueOf(selector)];
    if (choice.kind != ValueKind::kFunction) return std::nullopt;
    selector = LargeSelector(module, GraphId{inference.values()[choice.children[0]].tag});
  }
  if (!selector.valid()) return std::nullopt;
  std::string condition = ConditionWriter(inference).Condition(module[selector].arguments()[0]);
  if (condition.empty()) return std::nullopt;
  return MainBranch{selector, std::move(condition)};
}

}  // namespace anfer::analysis
