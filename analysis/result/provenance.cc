#include "analysis/result/provenance.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <utility>

#include "analysis/result/inference.h"
#include "ir/hash_tables.h"

namespace anfer::analysis {
namespace {

constexpr size_t kMaxSteps = 24;
constexpr size_t kMaxTracedOperands = 6;

// Every formula in a value, the dims first.
SizeList SizesIn(const ValueTable& values, ValueId id) {
  const AbstractValue& value = values[id];
  SizeList sizes(value.dims.begin(), value.dims.end());
  sizes.insert(sizes.end(), value.elements.begin(), value.elements.end());
  for (const Real& real : value.reals) sizes.push_back(real.numerator);
  if (value.has_functions) return sizes;
  for (const ValueId child : value.children.first(std::min<size_t>(value.children.size(), 64))) {
    if (!values[child].children.empty()) continue;
    const SizeList inner = SizesIn(values, child);
    sizes.insert(sizes.end(), inner.begin(), inner.end());
  }
  return sizes;
}

bool IsVague(const ValueTable& values, ValueId id) {
  const AbstractValue& value = values[id];
  if (value.kind == ValueKind::kTuple) {
    return std::any_of(value.children.begin(), value.children.end(), [&](ValueId child) {
      return values[child].children.empty() && IsVague(values, child);
    });
  }
  return id == kUnknown || !HasResult(id) ||
         (value.kind == ValueKind::kTensor && !value.has_rank) ||
         std::any_of(value.dims.begin(), value.dims.end(), [](SizeId dim) { return !dim.valid(); });
}

class Tracer {
 public:
  explicit Tracer(const Inference& inference)
      : inference_(inference), module_(inference.module()), values_(inference.values()) {
    for (const Summary* summary : inference.analysis().Reachable()) {
      for (const CallEdge& call : summary->calls) {
        if (call.callee != nullptr) calls_.emplace_back(call.node, call.callee->graph);
      }
    }
  }

  std::string Run(ir::NodeId node) && {
    const ValueId value = inference_.ValueOf(node);
    text_ = fmt::format("{}: {}\n", NameOf(node), Spelled(value));
    if (IsVague(values_, value)) {
      const ir::NodeId first = Follow(
          node, [&](ir::NodeId source) { return IsVague(values_, inference_.ValueOf(source)); });
      text_ += fmt::format("{} at {}\n",
                           HasResult(value) ? "It first becomes unknown" : "No run gets a value",
                           Describe(first));
    }
    const std::span<const SizeId> dims = values_[value].dims;
    for (size_t axis = 0; axis < dims.size(); ++axis) {
      if (!dims[axis].valid()) continue;
      text_ += fmt::format("\naxis {}:\n", axis);
      Trace(node, dims[axis]);
    }
    return std::move(text_);
  }

 private:
  using Step = std::pair<ir::NodeId, SizeId>;

  std::string Spelled(ValueId value) const { return ir::Printable(inference_.Format(value)); }

  std::string NameOf(ir::NodeId node) const {
    const std::string_view name = module_[node].name;
    return ir::Printable(name.empty() ? module_.PlaceOf(node).node : name);
  }

  // The nodes whose values a node's value is made from, through calls as well.
  std::vector<ir::NodeId> SourcesOf(ir::NodeId id) const {
    const ir::Node& node = module_[id];
    std::vector<ir::NodeId> sources;
    for (const auto& [call, graph] : calls_) {
      if (node.kind == ir::NodeKind::kApply && call == id) sources.push_back(module_[graph].result);
      if (node.kind != ir::NodeKind::kParameter || graph != node.owner) continue;
      const std::span<const ir::NodeId> arguments = module_[call].arguments();
      sources.insert(sources.end(), arguments.begin(), arguments.end());
    }
    if (node.kind == ir::NodeKind::kApply) {
      sources.insert(sources.end(), node.arguments().begin(), node.arguments().end());
    }
    return sources;
  }

  // The earliest node that a chain of nodes with the property leads back to.
  template <typename Has>
  ir::NodeId Follow(ir::NodeId node, const Has& has) const {
    for (ir::HashSet<ir::NodeId> seen = {node};;) {
      const std::vector<ir::NodeId> sources = SourcesOf(node);
      const auto next = std::find_if(sources.begin(), sources.end(), [&](ir::NodeId source) {
        return !seen.contains(source) && has(source);
      });
      if (next == sources.end()) return node;
      seen.insert(node = *next);
    }
  }

  std::string Describe(ir::NodeId id) const {
    const ir::Node& node = module_[id];
    const std::string value = Spelled(inference_.ValueOf(id));
    if (node.kind != ir::NodeKind::kApply) {
      const bool is_input = node.owner == module_.entry();
      const char* role = node.kind == ir::NodeKind::kConstant ? "constant"
                         : is_input                           ? "input"
                                                              : "parameter";
      return fmt::format("{} {}: {}", role, NameOf(id), value);
    }
    std::vector<std::string> operands;
    for (const ir::NodeId operand : node.arguments()) {
      const bool is_last = operands.size() == kMaxTracedOperands;
      operands.push_back(is_last ? "..." : Spelled(inference_.ValueOf(operand)));
      if (is_last) break;
    }
    const ir::Primitive* primitive = module_.AppliedPrimitive(id);
    const ir::Place place = module_.PlaceOf(id);
    return fmt::format("{} = {}({})", place.node.empty() ? NameOf(id) : ir::Printable(place.node),
                       primitive != nullptr ? ir::Printable(primitive->QualifiedName()) : "call",
                       fmt::join(operands, ", "));
  }

  // The formulas among a node's sources from which it may have made the size.
  std::vector<Step> Ingredients(ir::NodeId node, SizeId size) const {
    const SizeTable& sizes = values_.sizes();
    const SizeList kept = SizesIn(values_, inference_.ValueOf(node));
    std::vector<Step> found;
    for (const ir::NodeId source : SourcesOf(node)) {
      for (const SizeId part : SizesIn(values_, inference_.ValueOf(source))) {
        bool is_related = false;
        sizes.ForEachSymbol(part,
                            [&](SizeId symbol) { is_related |= sizes.Mentions(size, symbol); });
        if (is_related) found.emplace_back(source, part);
      }
    }
    // Those that the node passes on unchanged probably belong to another axis.
    std::vector<Step> changed = found;
    std::erase_if(changed, [&](const Step& step) {
      return std::find(kept.begin(), kept.end(), step.second) != kept.end();
    });
    return changed.empty() ? found : changed;
  }

  void Trace(ir::NodeId node, SizeId size) {
    ir::HashSet<Step> seen;
    std::vector<Step> steps = {{node, size}};
    for (size_t at = 0; at < steps.size(); ++at) {
      if (seen.size() == kMaxSteps) {
        text_ += "  ...\n";
        return;
      }
      const SizeId sought = steps[at].second;
      const ir::NodeId origin = Follow(steps[at].first, [&](ir::NodeId source) {
        return Holds(values_, inference_.ValueOf(source), sought);
      });
      const Symbol* symbol = values_.sizes().AsSymbol(sought);
      // A name stands once, however many inputs have it.
      if (!seen.emplace(symbol != nullptr ? ir::NodeId{} : origin, sought).second) continue;
      const bool is_fresh = symbol != nullptr && symbol->kind == Symbol::Kind::kFresh;
      text_ += fmt::format("  {} {} {}\n", ir::Printable(inference_.Format(sought)),
                           is_fresh ? "has no formula in the inputs; it arises at" : "comes from",
                           Describe(origin));
      if (symbol != nullptr) continue;
      for (const Step& step : Ingredients(origin, sought)) steps.push_back(step);
    }
  }

  const Inference& inference_;
  const ir::Module& module_;
  const ValueTable& values_;
  std::vector<std::pair<ir::NodeId, ir::GraphId>> calls_;
  std::string text_;
};

}  // namespace

bool Holds(const ValueTable& values, ValueId value, SizeId size) {
  const SizeList sizes = SizesIn(values, value);
  return std::find(sizes.begin(), sizes.end(), size) != sizes.end();
}

ir::NodeId OriginOfSize(const Analysis& analysis, const Summary& summary, ir::NodeId node,
                        SizeId size) {
  const ir::Module& module = analysis.program().module();
  while (module[node].kind == ir::NodeKind::kApply && module[node].owner == summary.graph) {
    const std::span<const ir::NodeId> operands = module[node].arguments();
    const auto source = std::find_if(operands.begin(), operands.end(), [&](ir::NodeId operand) {
      return Holds(analysis.program().domain().values, analysis.ValueOf(summary, operand), size);
    });
    if (source == operands.end()) break;
    // A constant without a name has no place to point at.
    if (module[*source].kind == ir::NodeKind::kConstant && module[*source].name.empty()) break;
    node = *source;
  }
  return node;
}

std::string Explain(const Inference& inference, ir::NodeId node) {
  return Tracer(inference).Run(node);
}

}  // namespace anfer::analysis
