#pragma once

#include <initializer_list>
#include <span>
#include <string_view>
#include <vector>

#include "ir/module.h"

namespace anfer::ir {

// Shorthand for writing into one graph of a module. Copies the text and data that it is given.
class Builder {
 public:
  Builder(Module& module, GraphId graph) : module_(&module), graph_(graph) {}
  // Starts a new graph.
  Builder(Module& module, std::string_view name, GraphId parent = {});

  GraphId graph() const { return graph_; }
  // Nodes added from now on get this location.
  void At(LocationId location) { location_ = location; }

  NodeId Parameter(std::string_view name);
  NodeId Parameter(std::string_view name, Type type);
  void Return(NodeId value) { (*module_)[graph_].result = value; }

  NodeId None();
  NodeId Bool(bool value);
  NodeId Int(int64_t value);
  NodeId Float(double value);
  NodeId String(std::string_view text);
  NodeId Tensor(DType dtype, std::span<const int64_t> dims, std::string_view bytes);
  // A one-dimensional int64 tensor.
  NodeId Ints(std::span<const int64_t> values);
  NodeId Token(Effects kind);
  NodeId Function(GraphId graph);
  NodeId Function(Primitive primitive);
  NodeId Function(Builtin builtin);

  NodeId Call(NodeId callee, std::span<const NodeId> arguments);
  NodeId Call(NodeId callee, std::initializer_list<NodeId> arguments) {
    return Call(callee, std::span(arguments.begin(), arguments.size()));
  }
  NodeId Apply(Builtin builtin, std::span<const NodeId> arguments) {
    return Call(Function(builtin), arguments);
  }
  NodeId Apply(Builtin builtin, std::initializer_list<NodeId> arguments) {
    return Call(Function(builtin), arguments);
  }
  // Applies an operator of the newest operator set.
  NodeId Op(OpId id, std::initializer_list<NodeId> arguments,
            std::vector<Attribute> attributes = {}, int outputs = 1);

 private:
  Module* module_;
  GraphId graph_;
  LocationId location_;
};

}  // namespace anfer::ir
