#pragma once

// What the rules must leave alone in an ONNX model.

#include <vector>

#include "ir/hash_tables.h"
#include "optimizer/rewrite_options.h"
#include "specialize/typed_module.h"

namespace anfer::optimizer {

// Whether the operator is unchanged between its own operator set and this one.
bool MeansTheSameAt(const ir::Primitive& primitive, int version);

// The fences of a module as it is now. Nodes and graphs that are added later have none of their
// own.
class Fences {
 public:
  Fences(const ir::Module& module, const Opsets& opsets, const HeldNodes& held);

  // Whether the application is neither rewritten, merged nor removed: nobody listed what its
  // operator does, or something outside the graph names it.
  bool Holds(ir::NodeId node) const;
  bool IsNamedOutside(ir::NodeId node) const;
  // Whether the graph is, or lies in, a function whose operators would mean something else at the
  // model's versions. It is not inlined, and nothing in it is rewritten.
  bool IsForeign(ir::GraphId graph) const;
  // Whether the rules may rewrite the graph, and so write into it.
  bool IsOpen(ir::GraphId graph) const;

 private:
  ir::GraphId OutermostOf(ir::GraphId graph) const;

  const ir::Module& module_;
  const HeldNodes& held_;
  int opset_;
  std::vector<bool> is_unlisted_;  // By primitive.
  ir::HashSet<ir::GraphId> foreign_;
};

// The results of the graph that could not be given a second name, since Identity does not take
// their type at this opset.
std::vector<ir::NodeId> UncopyableResults(const specialize::TypedModule& program, ir::GraphId graph,
                                          int opset);
// Whether the graph's nodes can stand for a call of it, without a second name for any such result.
bool InlinesWithoutCopies(const specialize::TypedModule& program, ir::GraphId graph, int opset);

}  // namespace anfer::optimizer
