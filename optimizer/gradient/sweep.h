#pragma once

// The backward sweep over the nodes of one graph.
//
// A cotangent is *dense* if it has the type and shape of its value. Across calls and inside tuples,
// lists and closures it is *lazy*: none stands for zero there, so that no zeros are made for what a
// branch does not use. That of a closure is a tuple for its bound values, last first.

#include <initializer_list>
#include <map>
#include <span>
#include <string_view>
#include <vector>

#include "ir/hash_tables.h"
#include "ir/op_table.h"
#include "specialize/typed_module.h"

namespace anfer::optimizer::gradient {

using ir::NodeId;
using specialize::TypedModule;
using Nodes = std::vector<NodeId>;
using NodeSet = ir::HashSet<NodeId>;

class Sweep {
 public:
  // Backward nodes will belong to `backward`, which is `forward` or is nested in it. Only `active`
  // nodes get cotangents.
  Sweep(TypedModule& program, ir::GraphId forward, ir::GraphId backward, const NodeSet& active)
      : program_(program),
        module_(program.module()),
        forward_(forward),
        backward_(backward),
        active_(active) {}

  TypedModule& program() const { return program_; }
  ir::Module& module() const { return module_; }
  bool IsActive(NodeId node) const { return active_.contains(node); }
  // New nodes get this one's place.
  void At(NodeId node) { location_ = module_[node].location; }

  // Backward nodes.
  NodeId Op(ir::OpId id, const Nodes& operands, std::vector<ir::Attribute> attributes = {},
            int outputs = 1);
  NodeId Apply(NodeId callee, const Nodes& operands);
  NodeId Item(NodeId tuple, int64_t index);
  NodeId None() const;
  NodeId Int(int64_t value) const;
  NodeId Ints(std::span<const int64_t> values) const;
  // A number of the same dtype as `like`.
  NodeId Number(NodeId like, double value) const;

  // Forward nodes, which measure a value at once so that the backward ones need not keep it.
  NodeId Measure(NodeId value, ir::OpId id, std::vector<ir::Attribute> attributes = {});
  NodeId ShapeOf(NodeId value) { return Measure(value, op::kShape); }
  NodeId Before(NodeId user, NodeId callee, const Nodes& operands, specialize::NodeFacts facts);

  // Each adds to a node's cotangent, if the node is active. A dense one is cast as needed.
  void AddDense(NodeId node, NodeId cotangent);
  void AddLazy(NodeId node, NodeId cotangent);
  void AddToItem(NodeId node, int64_t index, NodeId cotangent);
  // These take a node's cotangent away.
  bool HasCotangent(NodeId node) const { return cotangents_.contains(node); }
  NodeId TakeDense(NodeId node);
  NodeId TakeLazy(NodeId node);

  // Puts the new forward nodes into their graph, and gives the backward ones.
  Nodes Finish();

 private:
  struct Cotangent {
    NodeId dense;
    NodeId lazy;
    std::map<int64_t, NodeId> items;
  };

  NodeId Callee(ir::OpId id, std::vector<ir::Attribute> attributes, int outputs) const;
  NodeId NewNode(ir::GraphId graph, NodeId callee, const Nodes& operands);
  analysis::ValueId ValueOf(NodeId callee, const Nodes& operands) const;
  NodeId Accumulated(NodeId sum, NodeId more);

  TypedModule& program_;
  ir::Module& module_;
  ir::GraphId forward_;
  ir::GraphId backward_;
  const NodeSet& active_;
  ir::LocationId location_;
  ir::HashMap<NodeId, Cotangent> cotangents_;
  Nodes body_;
  Nodes front_;
  ir::HashMap<NodeId, Nodes> before_;
  ir::HashMap<NodeId, Nodes> after_;
};

// One application of a primitive, as its derivative sees it.
struct Step {
  NodeId operator[](size_t at) const { return operands.at(at); }
  int64_t Int(std::string_view attribute, int64_t otherwise) const;

  Sweep& sweep;
  const ir::Primitive& primitive;
  NodeId callee;
  NodeId result;
  Nodes operands;
};

struct Derivative {
  ir::OpVersions op;
  // Takes the result's cotangent, and adds to those of the operands.
  void (*pull_back)(const Step&);
};

std::span<const Derivative> ElementwiseDerivatives();
std::span<const Derivative> StructureDerivatives();
std::span<const Derivative> TensorDerivatives();

// Gives the last `operands.size()` bound values or arguments of a function their parts of the
// cotangents of all, and `function` the rest.
void Distribute(Sweep& sweep, NodeId cotangents, NodeId function, std::span<const NodeId> operands);
// Adds the sum over the axes along which `operand` was broadcast.
void AddBroadcast(Sweep& sweep, NodeId operand, NodeId cotangent);

}  // namespace anfer::optimizer::gradient
