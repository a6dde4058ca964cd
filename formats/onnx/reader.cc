#include "formats/onnx/reader.h"

#include <absl/cleanup/cleanup.h>
#include <fmt/format.h>
#include <protozero/exception.hpp>

#include <algorithm>
#include <optional>
#include <utility>

#include "formats/io/mapping.h"
#include "formats/onnx/attributes.h"
#include "formats/onnx/foreign_files.h"
#include "formats/onnx/functions.h"
#include "formats/onnx/hash_index.h"
#include "formats/onnx/keys.h"
#include "formats/onnx/messages.h"
#include "formats/onnx/node_batches.h"
#include "formats/onnx/node_order.h"
#include "formats/onnx/types.h"
#include "ir/builder.h"
#include "ir/hash_tables.h"
#include "platform/thread_pool.h"

namespace anfer::formats::onnx {
namespace {

using ir::Builtin;
using ir::GraphId;
using ir::NodeId;
using GraphKind = GraphLayout::Kind;
using Role = GraphLayout::Role;

// From this IR version on, a model must import its operator sets.
constexpr int64_t kMandatoryOpsets = 3;

// Nearly all files are sorted, and are read in one pass. This abandons that pass.
struct NeedsSorting : std::exception {};

// What a node does, in the IR's terms.
struct Operation {
  NodeId callee;         // For a Constant node, the constant.
  uint32_t results = 1;  // Other than one make a tuple.
  bool is_constant = false;
  const FunctionMessage* function = nullptr;
};

// The operations that have been translated, by their encoding and the number of their outputs.
class OperationCache {
 public:
  explicit OperationCache(size_t nodes) : index_(std::min(nodes, kUsualCount)) {
    entries_.reserve(std::min(nodes, kUsualCount));
  }

  const Operation* Find(const NodeBatch::Node& node) const {
    const uint32_t found = index_.Find(node.operation_hash, [&](uint32_t at) {
      return entries_[at].outputs == node.outputs && entries_[at].bytes == node.operation;
    });
    return found != HashIndex::kAbsent ? &entries_[found].operation : nullptr;
  }

  void Add(const NodeBatch::Node& node, const Operation& operation) {
    entries_.push_back({node.operation, node.outputs, operation});
    index_.Add(node.operation_hash, entries_.size() - 1, [](uint32_t) { return false; });
  }

 private:
  static constexpr size_t kUsualCount = 128;

  struct Entry {
    std::string_view bytes;
    uint32_t outputs;
    Operation operation;
  };
  HashIndex index_;
  std::vector<Entry> entries_;
};

using Versions = ir::HashMap<std::string_view, int, ir::BytesHash>;

Versions VersionsOf(std::span<const OpsetImport> opsets) {
  Versions versions;
  for (const OpsetImport& opset : opsets) versions[opset.domain] = std::max(opset.version, 1);
  return versions;
}

// What the model's graph or one instance of a function shares with its subgraphs.
struct Environment {
  Versions versions;  // Those that a function imports itself.
  const Attributes& bound;
  OperationCache operations;
};

size_t CountNodes(const GraphMessage& graph) {
  return graph.nodes.size() + graph.initializers.size() + graph.inputs.size();
}

void CheckNodeCount(size_t count, const ir::Limits& limits) {
  if (count <= limits.nodes) return;
  Refuse("limit", {},
         ir::PastLimit(fmt::format("the model has more than {} nodes", limits.nodes), "nodes"));
}

struct ModelReader {
  ModelReader(const ModelMessage& message, Model& model, Tensors& tensors, bool sorts)
      : message(message),
        model(model),
        tensors(tensors),
        functions(message.functions, model.limits),
        sorts(sorts) {}

  ir::TypeId TypeOf(std::string_view bytes) {
    const auto [entry, added] = types.try_emplace(bytes);
    if (added) entry->second = model.module.AddType(DecodeType(bytes));
    return entry->second;
  }

  void Count(size_t more) { CheckNodeCount(nodes += more, model.limits); }

  const ModelMessage& message;
  Model& model;
  Tensors& tensors;
  Functions functions;
  const bool sorts;
  Versions versions = VersionsOf(message.opsets);
  size_t nodes = 0;
  NodePrefetcher* prefetcher = nullptr;  // Of the main graph's nodes.
  ir::HashMap<std::string_view, ir::TypeId, ir::BytesHash> types;
};

// Translates one GraphProto, or one instance of a function, into the empty graph `graph`.
class GraphReader {
 public:
  GraphReader(ModelReader& shared, Environment& environment, const GraphMessage& message,
              GraphId graph, GraphKind kind, const GraphReader* outer = nullptr)
      : shared_(shared),
        environment_(environment),
        message_(message),
        module_(shared.model.module),
        builder_(module_, graph),
        outer_(outer),
        depth_(outer == nullptr ? 0 : outer->depth_ + 1),
        layout_{kind, message.bytes, {}, {}, message.landmarks},
        scope_(CountNodes(message)) {
    CheckGraphDepth(depth_, shared.model.limits.nesting);
  }

  // `owner` is the higher-order operator whose body this is, if any.
  void Read(Builtin owner = Builtin::kOperator) {
    const size_t place = shared_.model.layouts.size();
    shared_.model.layouts.emplace_back();
    shared_.Count(CountNodes(message_));
    layout_.values.reserve(message_.nodes.size() + message_.nodes.size() / 8);
    layout_.descriptions.reserve(message_.inputs.size() + message_.outputs.size() +
                                 message_.value_infos.size());
    given_.reserve(message_.initializers.size() + message_.inputs.size());
    module_[graph()].body.reserve(message_.nodes.size());
    ReadInitializers();
    ReadInputs(owner);
    if (shared_.sorts) {
      ReadNodes(SortNodes(message_.nodes, shared_.model.limits.nesting));
    } else {
      ReadNodes(message_.nodes);
    }
    ReadValueInfos();
    ReadOutputs(owner);
    shared_.model.layouts[place] = std::move(layout_);
  }

 private:
  using NamedValue = GraphLayout::NamedValue;

  // An entry of `scope_` is a position in `layout_.values`, or with this bit in `given_`.
  static constexpr uint32_t kGiven = 1U << 31;

  GraphId graph() const { return builder_.graph(); }

  const NamedValue& EntryAt(uint32_t entry) const {
    return entry < kGiven ? layout_.values[entry] : given_[entry - kGiven];
  }

  auto IsNamed(const Hashed& name) const {
    return [this, text = name.view()](uint32_t entry) { return EntryAt(entry).name == text; };
  }

  uint32_t FindOwn(const Hashed& name) const { return scope_.Find(name.hash, IsNamed(name)); }

  NodeId Find(const Hashed& name) const {
    for (const GraphReader* reader = this; reader != nullptr; reader = reader->outer_) {
      const uint32_t entry = reader->FindOwn(name);
      if (entry != HashIndex::kAbsent) return reader->EntryAt(entry).node;
    }
    return {};
  }

  [[noreturn]] void RefuseUndefined(std::string_view name, std::string_view role) const {
    if (!shared_.sorts) throw NeedsSorting();
    Refuse("undefined-name", {}, fmt::format("{} '{}' is not defined", role, name));
  }

  NodeId Input(const Hashed& name) const {
    if (NodeBatch::IsLastOutput(name)) return layout_.values.back().node;
    const NodeId node = Find(name);
    if (!node.valid()) RefuseUndefined(name.view(), "the input");
    return node;
  }

  [[noreturn]] static void RefuseDuplicate(std::string_view name) {
    Refuse("duplicate-name", {}, fmt::format("the value '{}' is defined twice", name));
  }

  void DefineGiven(const Hashed& name, NodeId node) {
    given_.push_back({name.view(), node});
    if (!scope_.Add(name.hash, kGiven + given_.size() - 1, IsNamed(name))) {
      RefuseDuplicate(name.view());
    }
  }

  void DefineOutput(const Hashed& name, NodeId node) {
    // An earlier node may have meant this value, and been given the outer one.
    if (outer_ != nullptr && !shared_.sorts && outer_->Find(name).valid()) throw NeedsSorting();
    if (!scope_.Add(name.hash, layout_.values.size(), IsNamed(name))) RefuseDuplicate(name.view());
    NamedValue& value = layout_.values.emplace_back();
    value.name = name.view();
    value.node = node;
  }

  NodeId AddTensor(const ir::TensorLiteral& literal, std::string_view name) {
    return module_.AddConstant(
        {.kind = ir::Constant::Kind::kTensor, .bits = module_.AddTensor(literal).index}, name);
  }

  void ReadInitializers() {
    // Looking up a name that lies among the weights would bring their pages back.
    const bool copies_names = std::ssize(message_.bytes) > io::Trail::kStride;
    const auto define = [&](const NamedTensor& tensor) {
      const std::string_view name = copies_names ? module_.Save(tensor.name) : tensor.name;
      DefineGiven(Hashed(name), AddTensor(tensor.literal, name));
    };
    io::Trail trail(message_.bytes);
    for (const std::string_view bytes : message_.initializers) {
      trail.Reach(bytes.data());
      define(shared_.tensors.Read(bytes, module_));
    }
    for (const std::string_view bytes : message_.sparse_initializers) {
      define(shared_.tensors.ReadSparse(bytes, module_));
    }
  }

  void ReadInputs(Builtin owner) {
    for (const ValueInfoMessage& input : message_.inputs) {
      const Hashed name(input.name);
      const uint32_t entry = FindOwn(name);
      NodeId initializer;
      if (entry != HashIndex::kAbsent && module_.AsConstant(EntryAt(entry).node) != nullptr) {
        if (shared_.message.ir_version < kFreeInitializers) continue;
        initializer = EntryAt(entry).node;
      }
      NodeId node = module_.AddParameter(graph(), input.name);
      const size_t position = module_[graph()].parameters.size() - 1;
      if (layout_.kind == GraphKind::kMain) {
        module_[graph()].parameters.back() = {node, shared_.TypeOf(input.type), initializer};
      }
      if (owner == Builtin::kLoop && position < 2) {
        // Runtimes give the counter and the condition the rank that the body declares, 0 or 1.
        if (module_[shared_.TypeOf(input.type)].dims.size() == 1) node = AsVector(node);
      } else if (layout_.kind != GraphKind::kFunction) {
        layout_.descriptions.push_back({input.bytes, input.type, node, Role::kInput});
      }
      if (initializer.valid()) {
        given_[entry - kGiven].node = node;
      } else {
        DefineGiven(name, node);
      }
    }
  }

  NodeId AsVector(NodeId parameter) {
    constexpr int64_t kOneElement[] = {1};
    constexpr int kFirstWithShapeOperand = 5;
    const NodeId reshape = builder_.Function(
        {.name = "Reshape", .version = std::max(VersionOf(""), kFirstWithShapeOperand)});
    const NodeId vector = builder_.Call(reshape, {parameter, builder_.Ints(kOneElement)});
    std::swap(module_[vector].name, module_[parameter].name);
    return vector;
  }

  void ReadNodes(std::span<const std::string_view> nodes) {
    NodePrefetcher* prefetcher = layout_.kind == GraphKind::kMain ? shared_.prefetcher : nullptr;
    NodeBatch own;
    for (size_t first = 0; first < nodes.size(); first += NodeBatch::kNodes) {
      const NodeBatch* batch =
          prefetcher != nullptr ? prefetcher->Take(first / NodeBatch::kNodes) : nullptr;
      if (batch == nullptr) {
        own.Parse(nodes.subspan(first, std::min(NodeBatch::kNodes, nodes.size() - first)));
      }
      ReadBatch(batch != nullptr ? *batch : own);
    }
  }

  void ReadBatch(const NodeBatch& batch) {
    inputs_ = {batch.inputs.data(), 0};
    outputs_ = {batch.outputs.data(), 0};
    try {
      for (const NodeBatch::Node& node : batch.nodes) {
        node_ = &node;
        inputs_ = {inputs_.data() + inputs_.size(), node.inputs};
        outputs_ = {outputs_.data() + outputs_.size(), node.outputs};
        if (node.outputs > 1) shared_.Count(node.outputs - 1);
        const bool is_cacheable = node.operation.size() <= kMaxHashedOperationBytes &&
                                  (node.outputs < 2 || !outputs_.back().empty());
        if (const Operation* known = is_cacheable ? environment_.operations.Find(node) : nullptr) {
          Apply(*known);
        } else {
          ReadNewOperation(is_cacheable);
        }
      }
    } catch (const ir::InputError& error) {
      if (!error.diagnostic().place.node.empty()) throw;
      Refuse(error.diagnostic().code, node_->label, error.diagnostic().message);
    }
  }

  void ReadNewOperation(bool is_cacheable) {
    // An omitted output at the end is no output, and rules count the others.
    uint32_t outputs = outputs_.size();
    while (outputs > 1 && outputs_[outputs - 1].empty()) --outputs;
    const OperationMessage message(node_->operation);
    if (message.op_type.empty()) Refuse("bad-node", {}, "the node names no operator");
    Attributes attributes =
        ReadAttributes(message.attributes, environment_.bound, shared_.tensors, module_);
    if (message.domain.empty()) {
      if (message.op_type == "If") return ReadIf(attributes);
      for (const Builtin builtin : {Builtin::kLoop, Builtin::kScan, Builtin::kSequenceMap}) {
        if (message.op_type == ir::NameOf(builtin)) {
          return ReadHigherOrder(builtin, std::move(attributes));
        }
      }
      // The number of its outputs decides their sizes.
      if (message.op_type == "Split") outputs = outputs_.size();
    }
    const Operation operation = Translate(message, std::move(attributes), outputs);
    if (is_cacheable) environment_.operations.Add(*node_, operation);
    Apply(operation);
  }

  Operation Translate(const OperationMessage& message, Attributes attributes, uint32_t outputs) {
    const FunctionMessage* function = shared_.functions.Find(message);
    if (function != nullptr && attributes.graphs.empty()) {
      const GraphId callee =
          shared_.functions.Instantiate(*function, std::move(attributes), shared_.tensors, module_);
      return {.callee = builder_.Function(callee),
              .results = static_cast<uint32_t>(function->body.outputs.size()),
              .function = function};
    }
    const int version = VersionOf(message.domain);
    if (message.domain.empty() && message.op_type == "Constant") {
      const std::string_view name = outputs_.empty() ? "" : outputs_[0].view();
      return {.callee = AddTensor(ConstantValue(attributes, module_), name), .is_constant = true};
    }
    for (ir::Attribute& attribute : attributes.values) LoadTensor(attribute);
    outputs = std::max(outputs, 1U);
    return {builder_.Function({std::string(message.domain), std::string(message.op_type), version,
                               static_cast<int>(outputs), std::move(attributes.values)}),
            outputs};
  }

  // Rules and kernels read a primitive's tensors without the module.
  void LoadTensor(ir::Attribute& attribute) {
    auto* tensor = std::get_if<ir::TensorLiteral>(&attribute.value);
    if (tensor == nullptr || !tensor->deferred) return;
    tensor->bytes = module_.Save(shared_.tensors.Load(*tensor));
    tensor->deferred = false;
  }

  int VersionOf(std::string_view domain) const {
    for (const Versions* versions : {&environment_.versions, &shared_.versions}) {
      if (const auto found = versions->find(domain); found != versions->end()) return found->second;
    }
    if (domain.empty() && shared_.message.ir_version >= kMandatoryOpsets) {
      Refuse("bad-opset", {}, "the model imports no ai.onnx operator set; it may be cut short");
    }
    return 1;
  }

  void AppendOperands() {
    for (const Hashed& name : inputs_) {
      operands_.push_back(name.empty() ? builder_.None() : Input(name));
    }
  }

  void Apply(const Operation& operation) {
    if (operation.is_constant) {
      if (!inputs_.empty()) Refuse("arity", {}, "a Constant takes no inputs");
      return DefineOutputs(operation.callee, 1, {});
    }
    operands_.clear();
    AppendOperands();
    if (operation.function != nullptr) {
      const GraphMessage& body = operation.function->body;
      if (operands_.size() > body.inputs.size()) {
        Refuse("arity", {},
               fmt::format("function '{}' takes {} inputs, not {}", body.name, body.inputs.size(),
                           operands_.size()));
      }
      shared_.Count(body.inputs.size() - operands_.size());
      operands_.resize(body.inputs.size(), builder_.None());
    }
    Call(operation.callee, operation.results, Here());
  }

  ir::LocationId Here() { return module_.AddLocation({.node = node_->label}); }

  void Call(NodeId callee, uint32_t results, ir::LocationId location) {
    const std::string_view name = results == 1 && !outputs_.empty() ? outputs_[0].view() : "";
    DefineOutputs(module_.AddApply(graph(), callee, operands_, name, location), results, location);
  }

  void DefineOutputs(NodeId result, uint32_t results, ir::LocationId location) {
    if (results == 1 && outputs_.size() == 1 && !outputs_[0].empty()) {
      return DefineOutput(outputs_[0], result);
    }
    DefineEachOutput(result, results, location);
  }

  void DefineEachOutput(NodeId result, uint32_t results, ir::LocationId location) {
    for (uint32_t i = 0; i < outputs_.size(); ++i) {
      const Hashed& name = outputs_[i];
      if (name.empty()) continue;
      if (i >= results) {
        Refuse("arity", {},
               fmt::format("the node has {} outputs, but its operation gives {}", outputs_.size(),
                           results));
      }
      if (results == 1) {
        DefineOutput(name, result);
        continue;
      }
      if (!get_item_.valid()) get_item_ = builder_.Function(Builtin::kGetItem);
      const NodeId operands[] = {result, builder_.Int(i)};
      DefineOutput(name, module_.AddApply(graph(), get_item_, operands, name.view(), location));
    }
  }

  struct Subgraph {
    NodeId constant;
    uint32_t inputs;
    uint32_t outputs;
  };

  Subgraph ReadSubgraph(const Attributes& attributes, std::string_view name, Builtin owner,
                        ir::LocationId location) {
    const std::string_view bytes = attributes.FindGraph(name);
    if (bytes.data() == nullptr) {
      Refuse("bad-attribute", {},
             fmt::format("the node needs a graph as its attribute '{}'", name));
    }
    const GraphMessage message = GraphMessage::Parse(bytes, shared_.model.limits.nodes);
    CheckNodeCount(CountNodes(message), shared_.model.limits);
    const GraphId nested =
        module_.AddGraph(message.name.empty() ? name : message.name, graph(), location);
    GraphReader(shared_, environment_, message, nested, GraphKind::kSubgraph, this).Read(owner);
    return {builder_.Function(nested), static_cast<uint32_t>(module_[nested].parameters.size()),
            static_cast<uint32_t>(message.outputs.size())};
  }

  void ReadIf(const Attributes& attributes) {
    if (inputs_.size() != 1) Refuse("arity", {}, "If takes one input");
    const ir::LocationId location = Here();
    const NodeId condition = Input(inputs_[0]);
    const Subgraph yes = ReadSubgraph(attributes, "then_branch", Builtin::kOperator, location);
    const Subgraph no = ReadSubgraph(attributes, "else_branch", Builtin::kOperator, location);
    if (yes.inputs + no.inputs != 0) Refuse("arity", {}, "the branches of If take no inputs");
    if (yes.outputs != no.outputs) {
      Refuse("arity", {},
             fmt::format("the branches of If give {} and {} outputs", yes.outputs, no.outputs));
    }
    const NodeId choice[] = {condition, yes.constant, no.constant};
    const NodeId branch =
        module_.AddApply(graph(), builder_.Function(Builtin::kSwitch), choice, {}, location);
    operands_.clear();
    Call(branch, yes.outputs, location);
  }

  void ReadHigherOrder(Builtin builtin, Attributes attributes) {
    const ir::LocationId location = Here();
    const Subgraph body = ReadSubgraph(attributes, "body", builtin, location);
    const uint32_t conditions = builtin == Builtin::kLoop ? 1 : 0;
    if (body.outputs <= conditions) Refuse("arity", {}, "the body gives no results");
    const uint32_t results = body.outputs - conditions;
    operands_ = {body.constant};
    AppendOperands();
    // The trip count and the condition may both be left off the end.
    if (builtin == Builtin::kLoop && operands_.size() < 3) operands_.resize(3, builder_.None());
    Call(builder_.Function({"", std::string(ir::NameOf(builtin)), VersionOf(""),
                            static_cast<int>(results), std::move(attributes.values)}),
         results, location);
  }

  // Records what the file says of a value, and returns the value.
  NodeId Describe(const ValueInfoMessage& info, Role role) {
    const Hashed name(info.name);
    const uint32_t own = FindOwn(name);
    const NodeId node = own != HashIndex::kAbsent ? EntryAt(own).node : Find(name);
    if (!node.valid() || info.bytes.empty()) return node;
    layout_.descriptions.push_back({info.bytes, info.type, node, role});
    if (own >= kGiven) return node;
    layout_.values[own].described = true;
    if (!info.type.empty() && module_[node].kind == ir::NodeKind::kApply) {
      module_.SetHint(node, shared_.TypeOf(info.type));
    }
    return node;
  }

  void ReadValueInfos() {
    for (const ValueInfoMessage& info : message_.value_infos) Describe(info, Role::kValueInfo);
  }

  void ReadOutputs(Builtin owner) {
    operands_.clear();
    for (const ValueInfoMessage& output : message_.outputs) {
      const NodeId node = Describe(output, Role::kOutput);
      if (!node.valid()) RefuseUndefined(output.name, "the graph's output");
      operands_.push_back(node);
      if (layout_.kind == GraphKind::kMain) module_[graph()].result_names.push_back(output.name);
    }
    const bool single = operands_.size() == 1 && !ir::IsHigherOrder(owner);
    builder_.At(module_[graph()].location);
    builder_.Return(single ? operands_[0] : builder_.Apply(Builtin::kTuple, operands_));
  }

  ModelReader& shared_;
  Environment& environment_;
  const GraphMessage& message_;
  ir::Module& module_;
  ir::Builder builder_;
  const GraphReader* const outer_;
  const int depth_;
  GraphLayout layout_;
  std::vector<NamedValue> given_;  // The initializers and the inputs.
  HashIndex scope_;
  // The node that is being read.
  const NodeBatch::Node* node_ = nullptr;
  std::span<const Hashed> inputs_;
  std::span<const Hashed> outputs_;
  std::vector<NodeId> operands_;
  NodeId get_item_;
};

Model Translate(const io::Buffer& buffer, const ModelMessage& message, const std::string& name,
                const std::string& path, const ir::Limits& limits, bool sorts,
                NodePrefetcher* prefetcher = nullptr) {
  const GraphMessage main = GraphMessage::Parse(message.graph, limits.nodes);

  Model model{.bytes = buffer.bytes, .limits = limits};
  CheckNodeCount(CountNodes(main), limits);
  ir::Module& module = model.module;
  const auto tensors = std::make_shared<Tensors>(name, path);
  module.KeepAlive(buffer.owner);
  module.SetLoader(tensors);
  module.AddSource({name, {}});
  module.Reserve(main.nodes.size() * 9 / 8 + main.initializers.size() + main.inputs.size() + 64);
  module.SetEntry(module.AddGraph("main"));

  ModelReader shared(message, model, *tensors, sorts);
  shared.prefetcher = prefetcher;
  const Attributes unbound;
  Environment top{{}, unbound, OperationCache(main.nodes.size())};
  GraphReader(shared, top, main, module.entry(), GraphKind::kMain).Read();
  while (const Functions::Instance* instance = shared.functions.NextQueued()) {
    Environment environment{VersionsOf(instance->function->opsets), instance->bound,
                            OperationCache(instance->function->body.nodes.size())};
    GraphReader(shared, environment, instance->function->body, instance->graph,
                GraphKind::kFunction)
        .Read();
  }
  model.has_external_data = tensors->saw_external();
  return model;
}

}  // namespace

Model ReadModel(const io::Buffer& buffer, const std::string& name, const std::string& path,
                const ir::Limits& limits, platform::ThreadPool* threads) {
  try {
    const ModelMessage message(buffer.bytes);
    if (message.graph.data() == nullptr) throw ExplainUnreadable(buffer.bytes, name);
    try {
      if (threads == nullptr || threads->IsSerial() || !NodePrefetcher::Pays(message.graph)) {
        return Translate(buffer, message, name, path, limits, /*sorts=*/false);
      }
      NodePrefetcher prefetcher(message.graph);
      std::optional<Model> model;
      threads->RunTasks([&](platform::ThreadPool::Spawn spawn) {
        spawn([&] { prefetcher.Run(); });
        const absl::Cleanup stop = [&] { prefetcher.Stop(); };
        model = Translate(buffer, message, name, path, limits, /*sorts=*/false, &prefetcher);
      });
      return *std::move(model);
    } catch (const NeedsSorting&) {
      return Translate(buffer, message, name, path, limits, /*sorts=*/true);
    }
  } catch (const protozero::exception&) {
    throw ExplainUnreadable(buffer.bytes, name);
  } catch (const ir::InputError& error) {
    ir::Diagnostic diagnostic = error.diagnostic();
    if (diagnostic.place.file.empty()) diagnostic.place.file = name;
    throw ir::InputError(std::move(diagnostic));
  }
}

}  // namespace anfer::formats::onnx
