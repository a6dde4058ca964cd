#include "formats/onnx/reader.h"

#include <fmt/format.h>
#include <protozero/exception.hpp>

#include <algorithm>
#include <utility>

#include "analysis/support/hash_bytes.h"
#include "formats/io/mapping.h"
#include "formats/onnx/attributes.h"
#include "formats/onnx/foreign_files.h"
#include "formats/onnx/functions.h"
#include "formats/onnx/keys.h"
#include "formats/onnx/messages.h"
#include "formats/onnx/node_order.h"
#include "formats/onnx/read_ahead.h"
#include "formats/onnx/types.h"
#include "ir/builder.h"
#include "ir/hash_tables.h"

namespace anfer::formats::onnx {
namespace {

using ir::Builtin;
using ir::GraphId;
using ir::NodeId;
using GraphKind = GraphLayout::Kind;
using Role = GraphLayout::Role;

// Longer operations hold weights, which are not worth hashing.
constexpr size_t kMaxCachedOperationBytes = 512;
// From this IR version on, a model must import its operator sets.
constexpr int64_t kMandatoryOpsets = 3;

// Nearly all files are sorted, and are read in one pass. This abandons that pass.
struct NeedsSorting : std::exception {};

// A node's operation as it is encoded, and the number of its outputs.
using OperationKey = std::pair<std::string_view, uint32_t>;

// Hashing names is a tenth of all the work on a deep model, if the standard library does it.
struct BytesHash {
  size_t operator()(std::string_view bytes) const { return analysis::HashBytes(bytes); }
  size_t operator()(const OperationKey& key) const { return (*this)(key.first) + key.second; }
};

// What a node does, in the IR's terms.
struct Operation {
  NodeId callee;         // For a Constant node, the constant.
  uint32_t results = 1;  // Other than one make a tuple.
  bool is_constant = false;
  const FunctionMessage* function = nullptr;
};

using Versions = ir::HashMap<std::string_view, int>;

Versions VersionsOf(std::span<const OpsetImport> opsets) {
  Versions versions;
  for (const OpsetImport& opset : opsets) versions[opset.domain] = std::max(opset.version, 1);
  return versions;
}

// What the model's graph or one instance of a function shares with its subgraphs.
struct Environment {
  Versions versions;  // Those that a function imports itself.
  const Attributes& bound;
  ir::HashMap<OperationKey, Operation, BytesHash> operations;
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
  ir::HashMap<std::string_view, ir::TypeId, BytesHash> types;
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
        layout_{kind, message.bytes} {
    CheckGraphDepth(depth_, shared.model.limits.nesting);
  }

  // `owner` is the higher-order operator whose body this is, if any.
  void Read(Builtin owner = Builtin::kOperator) {
    const size_t place = shared_.model.layouts.size();
    shared_.model.layouts.emplace_back();
    shared_.Count(CountNodes(message_));
    scope_.reserve(message_.nodes.size() + message_.initializers.size() + message_.inputs.size());
    layout_.values.reserve(message_.nodes.size());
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
  struct Binding {
    static constexpr uint32_t kNoValue = UINT32_MAX;
    NodeId node;
    uint32_t value = kNoValue;  // Among the layout's.
  };

  GraphId graph() const { return builder_.graph(); }

  NodeId Find(std::string_view name) const {
    // Half of all operands are the value before.
    if (!layout_.values.empty() && layout_.values.back().name == name) {
      return layout_.values.back().node;
    }
    for (const GraphReader* reader = this; reader != nullptr; reader = reader->outer_) {
      const auto found = reader->scope_.find(name);
      if (found != reader->scope_.end()) return found->second.node;
    }
    return {};
  }

  NodeId Use(std::string_view name, std::string_view role) const {
    const NodeId node = Find(name);
    if (node.valid()) return node;
    if (!shared_.sorts) throw NeedsSorting();
    Refuse("undefined-name", {}, fmt::format("{} '{}' is not defined", role, name));
  }

  void Define(std::string_view name, Binding binding) {
    if (!scope_.try_emplace(name, binding).second) {
      Refuse("duplicate-name", {}, fmt::format("the value '{}' is defined twice", name));
    }
  }

  void DefineOutput(std::string_view name, NodeId node) {
    // An earlier node may have meant this value, and been given the outer one.
    if (outer_ != nullptr && !shared_.sorts && outer_->Find(name).valid()) throw NeedsSorting();
    Define(name, {node, static_cast<uint32_t>(layout_.values.size())});
    layout_.values.push_back({name, node});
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
      Define(name, {AddTensor(tensor.literal, name)});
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
      NodeId initializer;
      if (const auto found = scope_.find(input.name);
          found != scope_.end() && module_.AsConstant(found->second.node) != nullptr) {
        if (shared_.message.ir_version < kFreeInitializers) continue;
        initializer = found->second.node;
        scope_.erase(found);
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
        layout_.descriptions.push_back({input.bytes, node, Role::kInput});
      }
      Define(input.name, {node});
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
    ReadAhead ahead(message_.bytes);
    try {
      for (const std::string_view bytes : nodes) {
        ahead.Reach(bytes.data());
        node_.Parse(bytes);
        if (node_.outputs.size() > 1) shared_.Count(node_.outputs.size() - 1);
        ReadNode();
      }
    } catch (const ir::InputError& error) {
      if (!error.diagnostic().place.node.empty()) throw;
      Refuse(error.diagnostic().code, node_.Label(), error.diagnostic().message);
    }
  }

  void ReadNode() {
    // An omitted output at the end is no output, and rules count the others.
    uint32_t outputs = node_.outputs.size();
    while (outputs > 1 && node_.outputs[outputs - 1].empty()) --outputs;
    const bool cacheable =
        node_.operation.size() <= kMaxCachedOperationBytes && outputs == node_.outputs.size();
    if (cacheable) {
      const auto found = environment_.operations.find(std::pair(node_.operation, outputs));
      if (found != environment_.operations.end()) return Apply(found->second);
    }
    const OperationMessage message(node_.operation);
    if (message.op_type.empty()) Refuse("bad-node", {}, "the node names no operator");
    Attributes attributes =
        ReadAttributes(message.attributes, environment_.bound, shared_.tensors, module_);
    if (message.domain.empty()) {
      if (message.op_type == "If") return ReadIf(attributes);
      const Builtin builtin = ir::FindBuiltin(message.op_type).value_or(Builtin::kOperator);
      if (ir::IsHigherOrder(builtin)) return ReadHigherOrder(builtin, std::move(attributes));
      // The number of its outputs decides their sizes.
      if (message.op_type == "Split") outputs = node_.outputs.size();
    }
    const Operation operation = Translate(message, std::move(attributes), outputs);
    if (cacheable) environment_.operations.try_emplace({node_.operation, outputs}, operation);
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
      const std::string_view name = node_.outputs.empty() ? "" : node_.outputs[0];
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
    for (const std::string_view name : node_.inputs) {
      operands_.push_back(name.empty() ? builder_.None() : Use(name, "the input"));
    }
  }

  void Apply(const Operation& operation) {
    if (operation.is_constant) {
      if (!node_.inputs.empty()) Refuse("arity", {}, "a Constant takes no inputs");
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

  ir::LocationId Here() { return module_.AddLocation({.node = node_.Label()}); }

  void Call(NodeId callee, uint32_t results, ir::LocationId location) {
    const std::string_view name = results == 1 && !node_.outputs.empty() ? node_.outputs[0] : "";
    DefineOutputs(module_.AddApply(graph(), callee, operands_, name, location), results, location);
  }

  void DefineOutputs(NodeId result, uint32_t results, ir::LocationId location) {
    for (uint32_t i = 0; i < node_.outputs.size(); ++i) {
      const std::string_view name = node_.outputs[i];
      if (name.empty()) continue;
      if (i >= results) {
        Refuse("arity", {},
               fmt::format("the node has {} outputs, but its operation gives {}",
                           node_.outputs.size(), results));
      }
      if (results == 1) {
        DefineOutput(name, result);
        continue;
      }
      if (!get_item_.valid()) get_item_ = builder_.Function(Builtin::kGetItem);
      const NodeId operands[] = {result, builder_.Int(i)};
      DefineOutput(name, module_.AddApply(graph(), get_item_, operands, name, location));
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
    const GraphMessage message = GraphMessage::Parse(bytes);
    const GraphId nested =
        module_.AddGraph(message.name.empty() ? name : message.name, graph(), location);
    GraphReader(shared_, environment_, message, nested, GraphKind::kSubgraph, this).Read(owner);
    return {builder_.Function(nested), static_cast<uint32_t>(module_[nested].parameters.size()),
            static_cast<uint32_t>(message.outputs.size())};
  }

  void ReadIf(const Attributes& attributes) {
    if (node_.inputs.size() != 1) Refuse("arity", {}, "If takes one input");
    const ir::LocationId location = Here();
    const NodeId condition = Use(node_.inputs[0], "the input");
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
    const auto own = scope_.find(info.name);
    const NodeId node = own != scope_.end() ? own->second.node : Find(info.name);
    if (!node.valid() || info.bytes.empty()) return node;
    layout_.descriptions.push_back({info.bytes, node, role});
    if (own == scope_.end() || own->second.value == Binding::kNoValue) return node;
    layout_.values[own->second.value].described = true;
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
      operands_.push_back(node.valid() ? node : Use(output.name, "the graph's output"));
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
  ir::HashMap<std::string_view, Binding, BytesHash> scope_;
  NodeMessage node_;
  std::vector<NodeId> operands_;
  NodeId get_item_;
};

Model Translate(const io::Buffer& buffer, const std::string& name, const std::string& path,
                const ir::Limits& limits, bool sorts) {
  const ModelMessage message(buffer.bytes);
  if (message.graph.data() == nullptr) throw ExplainUnreadable(buffer.bytes, name);
  const GraphMessage main = GraphMessage::Parse(message.graph);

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
  const Attributes unbound;
  Environment top{{}, unbound};
  GraphReader(shared, top, main, module.entry(), GraphKind::kMain).Read();
  while (const Functions::Instance* instance = shared.functions.NextQueued()) {
    Environment environment{VersionsOf(instance->function->opsets), instance->bound};
    GraphReader(shared, environment, instance->function->body, instance->graph,
                GraphKind::kFunction)
        .Read();
  }
  model.has_external_data = tensors->saw_external();
  return model;
}

}  // namespace

Model ReadModel(const io::Buffer& buffer, const std::string& name, const std::string& path,
                const ir::Limits& limits) {
  try {
    try {
      return Translate(buffer, name, path, limits, /*sorts=*/false);
    } catch (const NeedsSorting&) {
      return Translate(buffer, name, path, limits, /*sorts=*/true);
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
