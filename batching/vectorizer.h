#pragma once

// vmap: turns a program for one row into one for many.
//
// An operator is batched by its axis map, and a branch, loop or call that goes the same way for all
// rows has its graphs batched. Any other node runs in a loop over the rows, together with the nodes
// before it whose results may differ in shape from row to row.

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "anfer/batching.h"
#include "batching/layout.h"

namespace anfer::batching {

// Which parts of a value have rows.
struct RowPattern {
  static RowPattern Of(const Batched& value);
  bool is_shared() const { return !has_rows && items.empty(); }
  // Gives rows to all parts that have them in `other`. False if the two are not built alike.
  bool Cover(const RowPattern& other);
  std::string ToString() const;

  bool has_rows = false;
  std::vector<RowPattern> items = {};  // Of a tuple that is not shared.
};

// What a graph is written for must be chosen before its body is seen. So a pass that finds a choice
// too low raises it, and the program is written again. Choices only rise.
struct Choices {
  std::map<std::string, RowPattern> results;  // Of top-level graphs, by context and arguments.
  std::set<std::string> unbatched;            // Those that must be called for each row.
  std::set<uint32_t> looped;                  // Likewise of branches and loops, by node.
  std::set<uint32_t> with_rows;               // Carried values and variables, by node.
  bool has_changed = false;
};

enum class Target : uint8_t {
  kProgram,
  kModel,
  kModelWithEntries,  // See entries.cc.
};

class Vectorizer {
 public:
  Vectorizer(const ContextView& entry, int opset, Target target, Choices& choices)
      : out_(entry, opset), target_(target), choices_(choices) {}

  Emitter& out() { return out_; }
  const std::vector<NodeNote>& looped() const { return looped_; }
  const Layouts& layouts() const { return *layouts_; }

  void SetCount(Node count) { layouts_.emplace(out_, count); }
  void Bind(const NodeView& node, Batched value) { values_[node.id()] = std::move(value); }
  Batched ValueOf(const NodeView& value);
  // Writes the context's applications into the current graph.
  void WriteBody(const ContextView& context);
  // The rows of a tensor on a new first axis, even if only a run can tell that they fit.
  Node Stacked(const NodeView& value);
  // Writes the top-level graphs that are called. The one that holds `scope` gets that resolved.
  void WritePending(const std::optional<NodeView>& scope = {});
  // The node at which the rows of a deferred value start to differ in shape.
  NodeView CauseOfDeferring(NodeView node) const;

 private:
  // A top-level graph, written for arguments with rows.
  struct Instance {
    std::string key;
    ContextView context;
    Graph graph;
    std::vector<RowPattern> parameters;
  };
  class RowLoop;

  bool is_model() const { return target_ != Target::kProgram; }

  // In vectorizer.cc.
  Batched Visit(const NodeView& node);
  Batched Copied(const NodeView& node);
  std::optional<Batched> VisitOperator(const NodeView& node, const Operator& op);
  std::optional<Batched> VisitMarker(const NodeView& node, std::string_view name, bool varies);
  std::optional<Batched> VisitGradient(const NodeView& node, std::string_view name);
  // The value as one node in which the pattern's parts have their rows in front.
  std::optional<Node> Packed(const Batched& value, const RowPattern& pattern, const Type& type);
  static std::optional<Batched> Unpacked(Node node, const RowPattern& pattern, const Type& type);

  // In control_flow.cc.
  std::optional<Batched> VisitCall(const NodeView& node);
  std::optional<Batched> CallInstances(const NodeView& node,
                                       const std::optional<NodeView>& condition,
                                       const std::vector<ContextView>& targets);
  void WriteInstance(const Instance& instance);
  std::optional<Batched> VisitIf(const NodeView& node, const NodeView& condition,
                                 const std::vector<ContextView>& branches);
  std::optional<Batched> VisitLoop(const NodeView& node, Operator op);
  // Has the node run for each row in the next pass, and ends this one.
  [[noreturn]] void GiveUpOn(const NodeView& node);

  // In entries.cc. Nothing for a node that has nothing to do with entries.
  std::optional<Batched> VisitEntries(const NodeView& node, bool varies);

  // In row_loop.cc.
  Batched ForEachRow(const NodeView& node);
  Batched RunForEachRow(const NodeView& node, const Type& wanted);

  Emitter out_;
  const Target target_;
  Choices& choices_;
  std::optional<Layouts> layouts_;
  std::optional<NodeView> scope_;
  std::map<uint32_t, Batched> values_;  // Of the current top-level graph and those in it.
  std::map<uint32_t, size_t> order_;    // Of the deferred nodes.
  std::map<uint32_t, int> copies_;      // How many loops compute each of those.
  std::set<uint32_t> entries_;          // What is computed from the entries of all rows.
  size_t visited_ = 0;
  size_t repeated_ = 0;  // The copies after the first.
  std::map<std::string, Graph> instances_;
  std::vector<Instance> pending_;
  std::vector<NodeNote> looped_;
};

// Calls `write` with a new vectorizer until no choice changes, and gives `finish`'s result.
template <typename Write, typename Finish>
auto Vectorize(const ContextView& entry, int opset, Target target, Write write, Finish finish) {
  for (Choices choices;;) {
    choices.has_changed = false;
    Vectorizer vectorizer(entry, opset, target, choices);
    try {
      const Graph graph = write(vectorizer);
      if (!choices.has_changed) return finish(vectorizer, graph);
    } catch (const StalePass&) {
      continue;
    }
  }
}

}  // namespace anfer::batching
