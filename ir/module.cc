#include "ir/module.h"

#include <algorithm>
#include <tuple>
#include <utility>

#include "ir/hash_bytes.h"
#include "ir/hash_tables.h"
#include "platform/compiler.h"

namespace anfer::ir {
namespace {

template <typename IdType, typename Store, typename T>
IdType Append(Store& store, T&& item) {
  store.push_back(std::forward<T>(item));
  return IdType{static_cast<uint32_t>(store.size() - 1)};
}

}  // namespace

struct Module::Indexes {
  HashMap<std::string_view, PrimitiveId, BytesHash> primitives;
  std::vector<std::string_view> fingerprints;  // Of each primitive.
  HashMap<std::tuple<Constant::Kind, DType, int64_t, std::string_view>, NodeId> constants;
  // The constants that are functions, which a large program has many of.
  SideTable<GraphId, NodeId> graph_constants;
  SideTable<PrimitiveId, NodeId> primitive_constants;
  std::vector<std::vector<uint32_t>> line_ends;  // Of each source.
  // Not in the arena, which every later clone would keep alive.
  std::vector<NodeId> cloned_inputs;
};

Module::Module()
    : arena_(std::make_shared<Arena>()),
      indexes_(std::make_unique<Indexes>()),
      graphs_(std::make_unique<std::deque<Graph>>()) {}
Module::Module(Module&&) noexcept = default;
Module& Module::operator=(Module&&) noexcept = default;
Module::~Module() = default;

Module Module::CloneWithoutGraphs() const {
  Module clone;
  clone.buffers_ = buffers_;
  clone.buffers_.push_back(arena_);
  clone.loader_ = loader_;
  clone.indexes_->primitives = indexes_->primitives;
  clone.indexes_->fingerprints = indexes_->fingerprints;
  clone.indexes_->line_ends = indexes_->line_ends;
  clone.primitives_ = primitives_;
  clone.tensors_ = tensors_;
  clone.types_ = types_;
  clone.locations_ = locations_;
  clone.sources_ = sources_;
  return clone;
}

Module Module::Clone() const {
  Module clone = CloneWithoutGraphs();
  clone.indexes_->constants = indexes_->constants;
  clone.indexes_->graph_constants = indexes_->graph_constants;
  clone.indexes_->primitive_constants = indexes_->primitive_constants;
  clone.nodes_ = nodes_;
  *clone.graphs_ = *graphs_;
  clone.constants_ = constants_;
  clone.hints_ = hints_;
  clone.entry_ = entry_;
  size_t count = 0;
  for (const Node& node : nodes_) count += node.inputs.size();
  clone.indexes_->cloned_inputs.resize(count);
  NodeId* next = clone.indexes_->cloned_inputs.data();
  for (Node& node : clone.nodes_) {
    const std::span<NodeId> copy(next, node.inputs.size());
    next = std::copy(node.inputs.begin(), node.inputs.end(), next);
    node.inputs = copy;
  }
  return clone;
}

std::vector<NodeId> Module::Compact() {
  const std::vector<Node> old_nodes = std::exchange(nodes_, {});
  const std::vector<Constant> old_constants = std::exchange(constants_, {});
  const SideTable<NodeId, TypeId> old_hints = std::exchange(hints_, {});
  const auto old_graphs = std::exchange(graphs_, std::make_unique<std::deque<Graph>>());
  indexes_->constants.clear();
  indexes_->graph_constants = {};
  indexes_->primitive_constants = {};
  nodes_.reserve(old_nodes.size());
  std::vector<NodeId> origins;
  origins.reserve(old_nodes.size());
  SideTable<NodeId, NodeId> node_ids(old_nodes.size());
  SideTable<GraphId, GraphId> graph_ids(old_graphs->size());

  const auto reach = [&](GraphId old) {
    GraphId& id = graph_ids[old];
    if (!id.valid()) id = Append<GraphId>(*graphs_, std::move((*old_graphs)[old.index]));
    return id;
  };
  // A use that precedes its definition then names no node, which the verifier reports.
  const auto renumber_use = [&](NodeId& use) {
    const NodeId old = std::exchange(use, node_ids.Get(use));
    if (use.valid() || !old.valid() || old_nodes[old.index].kind != NodeKind::kConstant) return;
    const Node& node = old_nodes[old.index];
    Constant constant = old_constants[node.slot];
    if (constant.kind == Constant::Kind::kGraph) constant.bits = reach(constant.graph()).index;
    use = node_ids[old] = AddConstant(constant, node.name);
    if (constant.kind == Constant::Kind::kTensor) nodes_[use.index].location = node.location;
    if (use.index == origins.size()) origins.push_back(old);
  };
  const auto renumber_definition = [&](NodeId& id, GraphId owner) {
    const NodeId old = std::exchange(id, node_ids.Get(id));
    if (id.valid()) return;
    Node node = old_nodes[old.index];
    for (NodeId& input : node.inputs) renumber_use(input);
    node.owner = owner;
    node.slot = (*this)[owner].slot_count++;
    id = node_ids[old] = AddNode(node);
    origins.push_back(old);
    if (node.kind == NodeKind::kApply && old_hints.Get(old).valid())
      hints_[id] = old_hints.Get(old);
  };

  entry_ = reach(entry_);
  for (GraphId id{0}; id.index < graph_count(); ++id.index) {
    Graph& graph = (*this)[id];
    graph.parent = graph_ids.Get(graph.parent);
    graph.slot_count = 0;
    for (Parameter& parameter : graph.parameters) {
      renumber_definition(parameter.node, id);
      renumber_use(parameter.default_value);
    }
    for (NodeId& node : graph.body) renumber_definition(node, id);
    renumber_use(graph.result);
  }
  return origins;
}

void Module::Reserve(size_t nodes) {
  nodes_.reserve(nodes);
  // The nodes of a clone get the locations that it has already.
  if (locations_.empty()) locations_.reserve(nodes);
  constexpr size_t kUsualPrimitives = 64;
  if (nodes < kUsualPrimitives / 2) return;
  primitives_.reserve(kUsualPrimitives);
  constants_.reserve(4 * kUsualPrimitives);
  tensors_.reserve(2 * kUsualPrimitives);
  indexes_->primitives.reserve(kUsualPrimitives);
  indexes_->fingerprints.reserve(kUsualPrimitives);
}

SourceId Module::AddSource(Source source) {
  std::vector<uint32_t>& ends = indexes_->line_ends.emplace_back();
  for (const char& byte : source.text) {
    if (byte == '\n' || byte == '\r') ends.push_back(&byte - source.text.data());
  }
  ends.push_back(source.text.size());
  return Append<SourceId>(sources_, std::move(source));
}

TypeId Module::AddType(Type type) { return Append<TypeId>(types_, std::move(type)); }
NodeId Module::AddNode(const Node& node) { return Append<NodeId>(nodes_, node); }

TensorId Module::AddTensor(const TensorLiteral& tensor) {
  return Append<TensorId>(tensors_, tensor);
}

PrimitiveId Module::AddPrimitive(Primitive primitive) {
  std::vector<Attribute>& attributes = primitive.attributes;
  const auto by_name = [](const Attribute& a, const Attribute& b) { return a.name < b.name; };
  if (!std::is_sorted(attributes.begin(), attributes.end(), by_name)) {
    std::stable_sort(attributes.begin(), attributes.end(), by_name);
  }
  const std::string fingerprint = primitive.Fingerprint();
  const auto known = indexes_->primitives.find(fingerprint);
  if (known != indexes_->primitives.end()) return known->second;
  indexes_->fingerprints.push_back(Save(fingerprint));
  const auto id = Append<PrimitiveId>(
      primitives_, std::make_shared<const Primitive>(Resolved(std::move(primitive))));
  indexes_->primitives.try_emplace(indexes_->fingerprints.back(), id);
  return id;
}

bool Module::HasConstantOf(GraphId graph) const {
  return indexes_->graph_constants.Get(graph).valid();
}

std::string_view Module::FingerprintOf(PrimitiveId id) const {
  return indexes_->fingerprints[id.index];
}

GraphId Module::AddGraph(std::string_view name, GraphId parent, LocationId location) {
  return Append<GraphId>(*graphs_, Graph{.name = name, .parent = parent, .location = location});
}

NodeId Module::AddParameter(GraphId graph, std::string_view name, TypeId type,
                            LocationId location) {
  const NodeId node = AddDetached(NodeKind::kParameter, graph, {}, name, location);
  (*this)[graph].parameters.push_back({node, type, {}});
  return node;
}

NodeId Module::AddConstant(const Constant& constant, std::string_view name) {
  NodeId unshared;
  NodeId* node = &unshared;
  if (constant.kind == Constant::Kind::kGraph && constant.graph().index < graph_count()) {
    node = &indexes_->graph_constants[constant.graph()];
  } else if (constant.kind == Constant::Kind::kPrimitive &&
             constant.primitive().index < primitive_count()) {
    node = &indexes_->primitive_constants[constant.primitive()];
  } else if (constant.kind != Constant::Kind::kTensor) {
    node = &indexes_->constants[{constant.kind, constant.dtype, constant.bits, constant.text}];
  }
  if (node->valid()) return *node;
  constants_.push_back(constant);
  *node = AddNode({.kind = NodeKind::kConstant, .slot = constant_count() - 1, .name = name});
  return *node;
}

ANFER_FLATTEN NodeId Module::AddApply(GraphId graph, NodeId callee,
                                      std::span<const NodeId> arguments, std::string_view name,
                                      LocationId location) {
  const std::span<NodeId> inputs = arena_->Allocate<NodeId>(arguments.size() + 1);
  inputs[0] = callee;
  for (size_t at = 0; at < arguments.size(); ++at) inputs[at + 1] = arguments[at];
  Graph& owner = (*this)[graph];
  const NodeId id{node_count()};
  // Filled in place, since a copy would wait for the stores that made the original.
  Node& node = nodes_.emplace_back();
  node.kind = NodeKind::kApply;
  node.owner = graph;
  node.slot = owner.slot_count++;
  node.location = location;
  node.name = name;
  node.inputs = inputs;
  owner.body.push_back(id);
  return id;
}

NodeId Module::AddDetached(NodeKind kind, GraphId graph, std::span<const NodeId> inputs,
                           std::string_view name, LocationId location) {
  return AddNode({kind, graph, (*this)[graph].slot_count++, location, name, arena_->Copy(inputs)});
}

void Module::SetInputs(NodeId apply, std::span<const NodeId> inputs) {
  (*this)[apply].inputs = arena_->Copy(inputs);
}

TensorLiteral Module::Load(const TensorLiteral& tensor, std::string& storage) const {
  if (!tensor.deferred) return tensor;
  storage = loader_->Load(tensor);
  return {tensor.dtype, tensor.dims, storage, false};
}

OwnedBytes Module::Share(const TensorLiteral& tensor) const {
  if (!tensor.deferred) return {tensor.bytes, nullptr};
  if (std::optional<OwnedBytes> mapped = loader_->Map(tensor)) return *std::move(mapped);
  const auto storage = std::make_shared<const std::string>(loader_->Load(tensor));
  return {*storage, storage};
}

Place Module::PlaceOf(LocationId location) const {
  return PlaceOf(location.valid() ? (*this)[location] : Location{});
}

Place Module::PlaceOf(const Location& where) const {
  Place place;
  if (!sources_.empty()) place.file = sources_.front().path;
  place.node = where.node;
  if (!where.source.valid()) return place;
  const Source& source = (*this)[where.source];
  place.file = source.path;
  if (where.line == 0 || where.offset > source.text.size()) return place;
  const std::vector<uint32_t>& ends = indexes_->line_ends[where.source.index];
  const auto end = std::lower_bound(ends.begin(), ends.end(), where.offset);
  const size_t start = end == ends.begin() ? 0 : end[-1] + 1;
  place.line = where.line;
  place.column = where.offset - start + 1;
  place.length = where.length;
  // Each place has its own copy, and one line may hold a whole program.
  constexpr size_t kLongestLine = 1024;
  if (place.column < kLongestLine)
    place.line_text = source.text.substr(start, std::min(*end - start, kLongestLine));
  return place;
}

Place Module::PlaceOf(NodeId node) const {
  Place place = PlaceOf((*this)[node].location);
  if (place.node.empty()) place.node = (*this)[node].name;
  return place;
}

}  // namespace anfer::ir
