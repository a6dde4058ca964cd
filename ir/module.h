#pragma once

#include <cstdint>
#include <deque>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "ir/arena.h"
#include "ir/diagnostic.h"
#include "ir/id.h"
#include "ir/primitive.h"
#include "ir/tensor_literal.h"
#include "ir/type.h"

namespace anfer::ir {

struct Source {
  std::string path;
  std::string_view text;  // Empty for binary formats.
};

// A span of a source's text, or else the name of an ONNX node.
struct Location {
  SourceId source;
  uint32_t line = 0;  // From 1; 0 if there is no text.
  uint32_t offset = 0;
  uint32_t length = 0;
  std::string_view node;
};

struct Constant {
  enum class Kind : uint8_t {
    kNone,
    kScalar,     // `dtype` is bool, int64 or float64; `bits` holds the value.
    kString,     // `text`
    kTensor,     // `bits` is a TensorId.
    kGraph,      // `bits` is a GraphId. Captures are read where the constant is used.
    kPrimitive,  // `bits` is a PrimitiveId.
    kToken,      // `bits` is one kind of Effects: the start of its chain.
    kDead,       // Stands for a function value that is never called.
  };
  Kind kind = Kind::kNone;
  DType dtype = DType::kUnknown;
  int64_t bits = 0;
  std::string_view text;

  TensorId tensor() const { return {static_cast<uint32_t>(bits)}; }
  GraphId graph() const { return {static_cast<uint32_t>(bits)}; }
  PrimitiveId primitive() const { return {static_cast<uint32_t>(bits)}; }
};

enum class NodeKind : uint8_t { kParameter, kConstant, kApply };

struct Node {
  NodeKind kind;
  GraphId owner;  // Constants have none: any graph may use them.
  // Dense among the owner's nodes, or for a constant among the module's constants.
  uint32_t slot = 0;
  LocationId location;
  std::string_view name;     // The author's name for the value; may be empty or repeated.
  std::span<NodeId> inputs;  // Of an application: the callee, then the arguments.

  NodeId callee() const { return inputs[0]; }
  std::span<const NodeId> arguments() const { return inputs.subspan(1); }
};

struct Parameter {
  NodeId node;
  TypeId type;           // Declared; what an entry is analysed with.
  NodeId default_value;  // A constant, if the caller may omit the argument.
};

struct Graph {
  std::string_view name;
  GraphId parent;  // The graph that this one is nested in, whose nodes it may capture.
  LocationId location;
  std::vector<Parameter> parameters;
  // Every application, in source order. All of them run, and operands come before their users.
  std::vector<NodeId> body;
  NodeId result;
  // Of an entry: one name for the result, or one for each element of a tuple result.
  std::vector<std::string_view> result_names;
  bool fused = false;  // A back end runs a call to this graph as one operation.
  // A recompute scope whose nodes have not been marked yet.
  bool recomputes = false;
  // A branch or loop of its caller, as the author sees it. Call chains leave it out.
  bool is_block = false;
  uint32_t slot_count = 0;
};

// A whole program: flat stores of graphs and nodes. Const access is thread-safe.
//
// Every string_view and span handed to a module must outlive it: copy it with Save, or point it
// into a buffer given to KeepAlive. References to nodes last until the next node is added.
class Module {
 public:
  Module();
  Module(Module&&) noexcept;
  Module& operator=(Module&&) noexcept;
  ~Module();

  // An empty module that shares this one's sources, tensors, types, locations and primitives, under
  // the same ids. It keeps alive what they point to.
  Module CloneWithoutGraphs() const;
  // A copy to edit, with the same ids.
  Module Clone() const;
  // Drops the graphs and nodes that the entry does not reach, and numbers the others in the order
  // of their first mention. Returns the former id of each node.
  std::vector<NodeId> Compact();

  std::string_view Save(std::string_view text) { return arena_->Copy(text); }
  std::span<const int64_t> Save(std::span<const int64_t> dims) { return arena_->Copy(dims); }
  void KeepAlive(std::shared_ptr<const void> buffer) { buffers_.push_back(std::move(buffer)); }
  void SetLoader(std::shared_ptr<const TensorLoader> loader) { loader_ = std::move(loader); }
  void Reserve(size_t nodes);

  SourceId AddSource(Source source);
  LocationId AddLocation(const Location& location) {
    locations_.emplace_back() = location;
    return {static_cast<uint32_t>(locations_.size() - 1)};
  }
  TypeId AddType(Type type);
  TensorId AddTensor(const TensorLiteral& tensor);
  // Equal primitives get one id. Sorts the attributes and resolves the name.
  PrimitiveId AddPrimitive(Primitive primitive);

  GraphId AddGraph(std::string_view name, GraphId parent = {}, LocationId location = {});
  NodeId AddParameter(GraphId graph, std::string_view name, TypeId type = {},
                      LocationId location = {});
  // Equal constants get one node, except tensors.
  NodeId AddConstant(const Constant& constant, std::string_view name = {});
  // Appends callee(arguments...) to the graph's body.
  NodeId AddApply(GraphId graph, NodeId callee, std::span<const NodeId> arguments,
                  std::string_view name = {}, LocationId location = {});
  // A parameter or application that the caller will place in the graph itself.
  NodeId AddDetached(NodeKind kind, GraphId graph, std::span<const NodeId> inputs,
                     std::string_view name = {}, LocationId location = {});
  void SetInputs(NodeId apply, std::span<const NodeId> inputs);
  // Records the type that the input file claims for a value. Hints are never trusted silently.
  void SetHint(NodeId node, TypeId type) { hints_[node] = type; }
  void SetEntry(GraphId graph) { entry_ = graph; }

  const Node& operator[](NodeId id) const { return nodes_[id.index]; }
  Node& operator[](NodeId id) { return nodes_[id.index]; }
  const Graph& operator[](GraphId id) const { return (*graphs_)[id.index]; }
  Graph& operator[](GraphId id) { return (*graphs_)[id.index]; }
  const Primitive& operator[](PrimitiveId id) const { return *primitives_[id.index]; }
  const TensorLiteral& operator[](TensorId id) const { return tensors_[id.index]; }
  const Type& operator[](TypeId id) const { return types_[id.index]; }
  const Location& operator[](LocationId id) const { return locations_[id.index]; }
  const Source& operator[](SourceId id) const { return sources_[id.index]; }

  GraphId entry() const { return entry_; }
  TypeId HintOf(NodeId node) const { return hints_.Get(node); }
  // Primitive::Fingerprint, which the module has kept.
  std::string_view FingerprintOf(PrimitiveId id) const;
  uint32_t node_count() const { return nodes_.size(); }
  uint32_t graph_count() const { return graphs_->size(); }
  uint32_t constant_count() const { return constants_.size(); }
  uint32_t primitive_count() const { return primitives_.size(); }

  // What a node stands for, if it is a constant (of that kind).
  const Constant* AsConstant(NodeId id) const {
    const Node& node = nodes_[id.index];
    return node.kind == NodeKind::kConstant ? &constants_[node.slot] : nullptr;
  }
  GraphId AsGraph(NodeId id) const {
    const Constant* constant = AsConstant(id);
    if (constant == nullptr || constant->kind != Constant::Kind::kGraph) return {};
    return constant->graph();
  }
  const Primitive* AsPrimitive(NodeId id) const {
    const Constant* constant = AsConstant(id);
    if (constant == nullptr || constant->kind != Constant::Kind::kPrimitive) return nullptr;
    return &(*this)[constant->primitive()];
  }
  // Whether a constant has been made of the graph. If not, nothing calls it.
  bool HasConstantOf(GraphId graph) const;
  // The primitive that `id` applies directly, or null.
  const Primitive* AppliedPrimitive(NodeId id) const {
    const Node& node = (*this)[id];
    return node.kind == NodeKind::kApply ? AsPrimitive(node.callee()) : nullptr;
  }
  bool Applies(NodeId id, Builtin builtin) const {
    const Primitive* primitive = AppliedPrimitive(id);
    return primitive != nullptr && primitive->builtin == builtin;
  }
  bool Applies(NodeId id, OpId op) const {
    const Primitive* primitive = AppliedPrimitive(id);
    return primitive != nullptr && primitive->id == op;
  }

  // `tensor` with its elements in the plain layout, fetched into `storage` if it was deferred.
  TensorLiteral Load(const TensorLiteral& tensor, std::string& storage) const;
  // Those elements, copied only if they lie nowhere in that layout.
  OwnedBytes Share(const TensorLiteral& tensor) const;

  Place PlaceOf(const Location& where) const;
  Place PlaceOf(LocationId location) const;
  Place PlaceOf(NodeId node) const;

 private:
  struct Indexes;

  NodeId AddNode(const Node& node);

  std::shared_ptr<Arena> arena_;
  std::vector<std::shared_ptr<const void>> buffers_;
  std::shared_ptr<const TensorLoader> loader_;
  std::unique_ptr<Indexes> indexes_;
  std::vector<Node> nodes_;
  std::unique_ptr<std::deque<Graph>> graphs_;  // Moving the deque itself would allocate.
  std::vector<Constant> constants_;
  std::vector<std::shared_ptr<const Primitive>> primitives_;
  std::vector<TensorLiteral> tensors_;
  std::vector<Type> types_;
  std::vector<Location> locations_;
  std::vector<Source> sources_;
  SideTable<NodeId, TypeId> hints_;
  GraphId entry_;
};

}  // namespace anfer::ir
