#include "ir/verifier.h"

#include <fmt/format.h>

#include <string>
#include <utility>

#include "ir/scopes.h"

namespace anfer::ir {
namespace {

class Verifier {
 public:
  explicit Verifier(const Module& module) : module_(module), position_(module.node_count(), 0) {}

  // Each stage relies on the ones before it.
  std::vector<Diagnostic> Run() && {
    if (module_.entry().index >= module_.graph_count()) {
      Report(Place{}, "the program has no entry graph");
    }
    CheckNesting();
    CheckConstants();
    ForEachGraph(&Verifier::PlaceNodes);
    if (problems_.empty()) ForEachGraph(&Verifier::CheckUses);
    if (problems_.empty()) ForEachGraph(&Verifier::CheckKeywords);
    if (problems_.empty()) CheckCaptures();
    return std::move(problems_);
  }

 private:
  // When a depth-first walk of the nesting tree enters and leaves a graph.
  struct Span {
    uint32_t enter = 0;
    uint32_t leave = 0;
  };

  void Report(Place place, std::string message) {
    problems_.push_back({Severity::kError, "malformed-ir", std::move(place), std::move(message)});
  }
  void Report(GraphId graph, std::string_view problem) {
    Report(module_.PlaceOf(module_[graph].location),
           fmt::format("graph @{} {}", module_[graph].name, problem));
  }

  void ForEachGraph(void (Verifier::*check)(GraphId)) {
    for (GraphId graph{0}; graph.index < module_.graph_count(); ++graph.index) {
      (this->*check)(graph);
    }
  }

  void CheckNesting() {
    std::vector<std::vector<GraphId>> children(module_.graph_count());
    std::vector<GraphId> stack;
    for (GraphId graph{0}; graph.index < module_.graph_count(); ++graph.index) {
      const GraphId parent = module_[graph].parent;
      if (!parent.valid()) stack.push_back(graph);
      if (parent.index < module_.graph_count()) children[parent.index].push_back(graph);
    }
    spans_.resize(module_.graph_count());
    for (uint32_t clock = 1; !stack.empty(); ++clock) {
      const GraphId graph = stack.back();
      if (spans_[graph.index].enter != 0) {
        spans_[graph.index].leave = clock;
        stack.pop_back();
        continue;
      }
      spans_[graph.index].enter = clock;
      stack.insert(stack.end(), children[graph.index].begin(), children[graph.index].end());
    }
    for (GraphId graph{0}; graph.index < module_.graph_count(); ++graph.index) {
      if (spans_[graph.index].enter == 0) Report(graph, "is nested in itself or in no graph");
      if (graph == module_.entry() && module_[graph].parent.valid()) {
        Report(graph, "is the entry, and cannot be nested");
      }
    }
  }

  bool Encloses(GraphId outer, GraphId inner) const {
    return spans_[outer.index].enter <= spans_[inner.index].enter &&
           spans_[inner.index].leave <= spans_[outer.index].leave;
  }

  void CheckConstants() {
    for (NodeId node{0}; node.index < module_.node_count(); ++node.index) {
      const Constant* constant = module_.AsConstant(node);
      if (constant == nullptr) continue;
      const auto index = static_cast<uint64_t>(constant->bits);
      if ((constant->kind == Constant::Kind::kGraph && index >= module_.graph_count()) ||
          (constant->kind == Constant::Kind::kPrimitive && index >= module_.primitive_count())) {
        Report(module_.PlaceOf(node), "a constant names a function that does not exist");
      }
    }
  }

  bool Exists(NodeId node) const { return node.index < module_.node_count(); }

  void PlaceNodes(GraphId id) {
    const Graph& graph = module_[id];
    uint32_t next = 1;
    const auto place = [&](NodeId node, NodeKind kind) {
      if (!Exists(node) || module_[node].kind != kind || module_[node].owner != id) {
        Report(id, "lists a node that is not its own, or is of the wrong kind");
      } else if (std::exchange(position_[node.index], next++) != 0) {
        Report(module_.PlaceOf(node), fmt::format("a node stands twice in @{}", graph.name));
      } else if (kind == NodeKind::kApply && module_[node].inputs.empty()) {
        Report(module_.PlaceOf(node), "an application has no callee");
      }
    };
    for (const Parameter& parameter : graph.parameters) {
      place(parameter.node, NodeKind::kParameter);
      const NodeId fallback = parameter.default_value;
      if (fallback.valid() && (!Exists(fallback) || module_.AsConstant(fallback) == nullptr ||
                               IsNestedGraph(fallback))) {
        Report(id, "has a default that is not a constant, or is a nested graph");
      }
    }
    for (const NodeId node : graph.body) place(node, NodeKind::kApply);
    if (!Exists(graph.result)) Report(id, "has no result");
  }

  bool IsNestedGraph(NodeId node) const {
    const GraphId graph = module_.AsGraph(node);
    return graph.index < module_.graph_count() && module_[graph].parent.valid();
  }

  // What is wrong with using `use` in `graph` at `position`; empty if nothing.
  std::string FaultOfUse(NodeId use, GraphId graph, uint32_t position) const {
    if (!Exists(use)) return "an operand does not exist";
    const Node& node = module_[use];
    if (node.kind == NodeKind::kConstant) {
      if (!IsNestedGraph(use)) return "";
      const Graph& nested = module_[module_.AsGraph(use)];
      if (Encloses(nested.parent, graph)) return "";
      return fmt::format("@{} is used outside @{}, in which it is nested", nested.name,
                         module_[nested.parent].name);
    }
    if (position_[use.index] == 0) return fmt::format("%{} is in no graph's body", node.name);
    if (!Encloses(node.owner, graph)) {
      return fmt::format("%{} belongs to @{}, which does not enclose @{}", node.name,
                         module_[node.owner].name, module_[graph].name);
    }
    if (node.owner == graph && position_[use.index] >= position) {
      return fmt::format("%{} is used before it is defined", node.name);
    }
    return "";
  }

  // Calls check(use, position), which answers as FaultOfUse does.
  template <typename Check>
  void CheckEachUse(GraphId id, const Check& check) {
    const Graph& graph = module_[id];
    for (const NodeId node : graph.body) {
      for (const NodeId input : module_[node].inputs) {
        std::string fault = check(input, position_[node.index]);
        if (!fault.empty()) Report(module_.PlaceOf(node), std::move(fault));
      }
    }
    const std::string fault = check(graph.result, UINT32_MAX);
    if (!fault.empty()) Report(id, "has a bad result: " + fault);
  }

  void CheckUses(GraphId graph) {
    CheckEachUse(graph, [&](NodeId use, uint32_t at) { return FaultOfUse(use, graph, at); });
  }

  // A keyword is part of a call's spelling. As a value it would bind wherever it was passed.
  void CheckKeywords(GraphId id) {
    constexpr const char* kFault =
        "a keyword can only be an argument of a call or partial in its own graph";
    for (const NodeId node : module_[id].body) {
      const std::span<const NodeId> inputs = module_[node].inputs;
      const size_t first = module_.AppliedPrimitive(node) == nullptr  ? 1
                           : module_.Applies(node, Builtin::kPartial) ? 2
                                                                      : inputs.size();
      for (size_t at = 0; at < inputs.size(); ++at) {
        if (!module_.Applies(inputs[at], Builtin::kKeyword)) continue;
        if (at < first || module_[inputs[at]].owner != id) Report(module_.PlaceOf(node), kFault);
      }
    }
    if (module_.Applies(module_[id].result, Builtin::kKeyword))
      Report(module_.PlaceOf(module_[id].result), kFault);
  }

  void CheckCaptures() {
    const Scopes scopes(module_);
    for (GraphId graph{0}; graph.index < module_.graph_count(); ++graph.index) {
      CheckEachUse(graph, [&](NodeId use, uint32_t at) -> std::string {
        const GraphId closure = module_.AsGraph(use);
        if (!closure.valid()) return "";
        for (const NodeId captured : scopes.Captures(closure)) {
          if (module_[captured].owner == graph && position_[captured.index] >= at) {
            return fmt::format("@{} captures %{} before it is defined", module_[closure].name,
                               module_[captured].name);
          }
        }
        return "";
      });
    }
  }

  const Module& module_;
  std::vector<uint32_t> position_;  // In the owner, from 1; 0 for a node that no graph lists.
  std::vector<Span> spans_;
  std::vector<Diagnostic> problems_;
};

}  // namespace

std::vector<Diagnostic> Verify(const Module& module) { return Verifier(module).Run(); }

}  // namespace anfer::ir
