#include "optimizer/passes/signatures.h"

#include <algorithm>
#include <numeric>

#include "ir/builder.h"
#include "optimizer/primitives.h"
#include "specialize/copier.h"

namespace anfer::optimizer {

using ir::GraphId;
using ir::NodeId;

bool Uses(const ir::Module& module, ir::Builtin builtin) {
  if (!Lists(module, builtin)) return false;
  const auto applies = [&](NodeId node) { return module.Applies(node, builtin); };
  for (GraphId graph{0}; graph.index < module.graph_count(); ++graph.index) {
    if (std::any_of(module[graph].body.begin(), module[graph].body.end(), applies)) return true;
  }
  return false;
}

void RequirePlainSignatures(const ir::Module& module, const std::string& refusal) {
  bool is_loose = Uses(module, ir::Builtin::kKeyword);
  for (GraphId graph{0}; graph.index < module.graph_count(); ++graph.index) {
    const auto note_value = [&](NodeId use) { is_loose |= module.AsPrimitive(use) != nullptr; };
    for (const ir::Parameter& parameter : module[graph].parameters) {
      is_loose |= parameter.default_value.valid() && graph != module.entry();
    }
    for (const NodeId node : module[graph].body) {
      for (const NodeId argument : module[node].arguments()) note_value(argument);
    }
    note_value(module[graph].result);
  }
  if (!is_loose) return;
  throw ir::InputError("needs-specializing", module.PlaceOf(ir::LocationId{}),
                       refusal +
                           " a program with keywords, defaults or primitives as values; run the "
                           "pass 'specialize' first");
}

std::vector<uint32_t> TokensLast(const TypedModule& program, std::span<const NodeId> nodes) {
  std::vector<uint32_t> order(nodes.size());
  std::iota(order.begin(), order.end(), 0);
  const auto kind = [&](uint32_t at) { return program.TokenKindOf(nodes[at]); };
  std::stable_sort(order.begin(), order.end(),
                   [&](uint32_t a, uint32_t b) { return kind(a) < kind(b); });
  const auto clash = [&](uint32_t a, uint32_t b) {
    return kind(a) != ir::Effects::kNone && kind(a) == kind(b);
  };
  if (std::adjacent_find(order.begin(), order.end(), clash) != order.end()) order.clear();
  return order;
}

Signatures::Signatures(Rewriter& rewriter)
    : rewriter_(rewriter), has_keywords_(Uses(rewriter.module(), ir::Builtin::kKeyword)) {}

// A variant of the current graph has no parameters yet, and so takes nothing plainly.
bool Signatures::TakesPlainly(GraphId graph, size_t count) const {
  if (!graph.valid() || has_keywords_) return false;
  return rewriter_.module()[graph].result.valid() &&
         rewriter_.module()[graph].parameters.size() == count;
}

NodeId Signatures::Variant(GraphId graph, std::span<const uint32_t> sources,
                           std::span<const NodeId> arguments) {
  TypedModule& program = rewriter_.program();
  ir::Builder build(program.module(), graph);
  bool is_same = sources.size() == arguments.size();
  for (size_t at = 0; at < sources.size(); ++at) is_same &= sources[at] == at;
  if (is_same) return build.Function(graph);

  // Only the ignored parameters are typed by this use; the others keep their own values.
  std::vector<analysis::ValueId> values;
  for (const NodeId argument : arguments)
    values.push_back(program.Portable(program.ValueOf(argument)));
  for (const uint32_t source : sources) values[source] = analysis::kBottom;
  const std::vector<uint32_t> wiring(sources.begin(), sources.end());
  GraphId& known = variants_[{graph, wiring, values}];
  if (known.valid()) return build.Function(known);

  known = program.module().AddGraph({});
  rewriter_.Later([&rewriter = rewriter_, &program, graph, variant = known, wiring, values] {
    specialize::Copier copier(program, program, [&](NodeId use) { return rewriter.Resolve(use); });
    copier.Expect(graph);
    copier.CopyGraph(graph, variant);
    copier.Finish();
    std::vector<ir::Parameter> parameters(values.size());
    for (size_t at = 0; at < wiring.size(); ++at) {
      const NodeId own = program.module()[variant].parameters[at].node;
      NodeId& place = parameters[wiring[at]].node;
      if (place.valid()) rewriter.Forward(own, place);
      if (!place.valid()) place = own;
    }
    for (size_t at = 0; at < values.size(); ++at) {
      if (!parameters[at].node.valid())
        parameters[at].node = program.NewParameter(variant, "_", values[at]);
    }
    program.module()[variant].parameters = std::move(parameters);
  });
  return build.Function(known);
}

}  // namespace anfer::optimizer
