#pragma once

#include <absl/container/inlined_vector.h>

#include <functional>
#include <utility>
#include <vector>

#include "specialize/id_map.h"
#include "specialize/typed_module.h"

namespace anfer::specialize {

// Copies nodes and graphs with their facts. Into another module, every graph that is mentioned is
// copied too. Within one module only the graphs nested in what is copied are, and other nodes and
// graphs stay shared.
class Copier {
 public:
  using Resolve = std::function<ir::NodeId(ir::NodeId)>;

  // `to` is `from` or shares its primitives and tensors. Each use is put through `resolve` first.
  Copier(const TypedModule& from, TypedModule& to, Resolve resolve = {})
      : from_(from), to_(to), resolve_(std::move(resolve)) {}

  // For a `to` that shares nothing: copies primitives and loads tensors, and drops places and
  // types.
  void ImportConstants() { imports_ = true; }
  // Makes the nodes of one graph cheaper to copy. It comes before any is bound.
  void Expect(ir::GraphId original);
  void Bind(ir::NodeId original, ir::NodeId copy);
  // Graphs nested in `original` will be nested in `copy`.
  void BindScope(ir::GraphId original, ir::GraphId copy);
  // What stands for a node in the copy.
  ir::NodeId Map(ir::NodeId use);
  // A copy that the caller will place in the graph's body.
  ir::NodeId CopyApply(ir::NodeId apply, ir::GraphId graph);
  // Fills a new, empty graph when Finish is called. Mentions of `original` are not redirected.
  void CopyGraph(ir::GraphId original, ir::GraphId copy);
  // The copy that mentions of the graph lead to.
  ir::GraphId MapGraph(ir::GraphId original);
  void Finish();

 private:
  ir::NodeId MapConstant(ir::NodeId original);
  ir::GraphId ScopeFor(ir::GraphId original) const;
  ir::LocationId Kept(ir::LocationId place) const { return imports_ ? ir::LocationId{} : place; }
  void Fill(ir::GraphId original, ir::GraphId copy);

  const TypedModule& from_;
  TypedModule& to_;
  Resolve resolve_;
  bool imports_ = false;
  ir::GraphId expected_;
  ir::GraphId expected_scope_;
  absl::InlinedVector<ir::NodeId, 24> expected_nodes_;  // By slot.
  IdMap<ir::NodeId> nodes_{from_.module().node_count()};
  IdMap<ir::GraphId> graphs_{from_.module().graph_count()};
  IdMap<ir::GraphId> scopes_{from_.module().graph_count()};
  // In order of first mention, so a graph is filled after those that enclose it.
  std::vector<std::pair<ir::GraphId, ir::GraphId>> unfilled_;
};

}  // namespace anfer::specialize
