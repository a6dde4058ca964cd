#include "formats/onnx/graph_writer.h"

#include <algorithm>

#include "analysis/domain/value_table.h"
#include "analysis/rules/takes_value.h"
#include "formats/onnx/keys.h"
#include "formats/onnx/node_notes.h"
#include "formats/onnx/outside_names.h"
#include "formats/onnx/types.h"

namespace anfer::formats::onnx {
namespace {

using ir::Builtin;
using ir::GraphId;
using ir::NodeId;

// The graph that a call or an If runs, or a loop's body; invalid for an operator.
GraphId FirstGraphOf(const ir::Module& module, NodeId id) {
  const ir::Node& node = module[id];
  if (module.Applies(node.callee(), Builtin::kSwitch))
    return module.AsGraph(module[node.callee()].inputs[2]);
  return module.AsGraph(module.AppliedPrimitive(id) == nullptr || node.inputs.size() < 2
                            ? node.callee()
                            : node.inputs[1]);
}

bool IsPlumbing(const ir::Module& module, NodeId node) {
  return module.Applies(node, Builtin::kTuple) || module.Applies(node, Builtin::kGetItem) ||
         module.Applies(node, Builtin::kSwitch);
}

}  // namespace

std::vector<NodeId> GraphWriter::ResultsOf(GraphId id) const {
  const NodeId result = module_[id].result;
  if (!module_.Applies(result, Builtin::kTuple)) return {result};
  return {module_[result].arguments().begin(), module_[result].arguments().end()};
}

// Authors' names come first, so that no generated one displaces them.
void GraphWriter::ReserveNames(GraphId id) {
  const auto reserve = [&](NodeId node) {
    if (!names_.contains(node) && values_.Reserve(module_[node].name))
      names_[node] = module_[node].name;
  };
  for (const ir::Parameter& parameter : module_[id].parameters) reserve(parameter.node);
  for (const NodeId node : module_[id].body) {
    reserve(node);
    for (const NodeId input : module_[node].inputs) {
      const GraphId nested = module_.AsGraph(input);
      if (nested.valid() && module_[nested].parent.valid()) ReserveNames(nested);
    }
  }
}

std::string_view GraphWriter::NameOf(NodeId node) {
  const ir::Constant* constant = module_.AsConstant(node);
  if (constant != nullptr && constant->kind != ir::Constant::Kind::kTensor) return "";
  const auto [entry, is_new] = names_.try_emplace(node);
  if (!is_new) return entry->second;
  if (constant != nullptr) constants_.push_back(node);
  return entry->second = values_.Claim(module_[node].name, constant != nullptr ? "const" : "value");
}

const std::string& GraphWriter::EncodedType(NodeId node) {
  const analysis::ValueId value = shared_.inference.ValueOf(node);
  const auto [entry, is_new] = shared_.encoded_types.try_emplace(value);
  if (is_new) {
    const ir::Type type = shared_.types.Of(value);
    if (CanEncode(type)) entry->second = EncodeType(type);
  }
  return entry->second;
}

// What the file said of a value of a subgraph's interface, or of an unknown operator's output.
std::string GraphWriter::DeclaredType(NodeId node) const {
  if (const ir::TypeId hint = module_.HintOf(node); hint.valid())
    return CanEncode(module_[hint]) ? EncodeType(module_[hint]) : "";
  const Originals::Message input = shared_.originals.Around(module_[node].name);
  return std::string(
      input.kind == Originals::Kind::kInput ? FindBytes(input.bytes, value_info_key::kType) : "");
}

void GraphWriter::PutValueInfo(Rope& out, Key key, std::string_view name, NodeId node) {
  const bool is_inner = key == graph_key::kValueInfo;
  if (is_inner && !annotates_) {
    const NodeId source = module_.Applies(node, Builtin::kGetItem) ? module_[node].inputs[1] : node;
    const ir::Primitive* primitive = module_.AsPrimitive(module_[source].callee());
    if (primitive == nullptr || primitive->is_listed) return;
  }
  std::string type = EncodedType(node);
  if (type.empty() && (!is_inner || shared_.inference.ValueOf(node) == analysis::kUnknown))
    type = DeclaredType(node);
  if (is_inner && (type.empty() || shared_.unstated.contains(node))) return;
  std::string info;
  PutBytes(info, value_info_key::kName, name);
  if (!type.empty()) PutBytes(info, value_info_key::kType, type);
  PutBytes(out.text(), key, info);
}

// An input or output of the model keeps what its author declared, where inference knows no better.
void GraphWriter::PutInterface(Rope& out, Key key, std::string_view name, NodeId node,
                               const Infos& originals) {
  const auto found = originals.find(name);
  if (found == originals.end()) return PutValueInfo(out, key, name, node);
  const ValueInfoMessage* original = found->second;
  const ir::Type type = shared_.types.Of(shared_.inference.ValueOf(node));
  const ir::Type declared = DecodeType(original->type);
  const bool says_less =
      !CanEncode(type) || type.kind != declared.kind || (declared.has_rank && !type.has_rank);
  Rope info;
  CopyOtherFields(original->bytes, {value_info_key::kType}, info);
  const bool is_kept = says_less && (declared.kind != ir::Type::Kind::kAny || !CanEncode(type));
  PutBytes(info.text(), value_info_key::kType,
           is_kept ? std::string(original->type) : EncodeType(type, original->type));
  out.AppendMessage(key, std::move(info));
}

// An operator that nobody listed keeps the attributes that the IR does not hold as they were.
void GraphWriter::PutOperation(Rope& out, NodeId callee, std::string_view original) {
  const ir::Primitive* primitive = module_.AsPrimitive(callee);
  const Callee named = primitive != nullptr ? Callee{primitive->domain, primitive->name}
                                            : shared_.functions.at(module_.AsGraph(callee));
  int& version = opsets_[std::string(named.domain)];
  if (primitive != nullptr) version = std::max(version, primitive->version);
  const bool is_own = primitive != nullptr && FindBytes(original, node_key::kOpType) == named.name;
  const VerbatimFields verbatim = is_own ? VerbatimFieldsOf(original) : VerbatimFields();
  const auto encode = [&](std::string& text) {
    Rope fields;
    PutBytes(fields.text(), node_key::kOpType, named.name);
    for (size_t at = 0; primitive != nullptr && at < primitive->attributes.size(); ++at) {
      if (verbatim.attributes.contains(primitive->attributes[at].name)) continue;
      fields.AppendMessage(node_key::kAttribute,
                           shared_.tensors.Attribute(primitive->attributes[at]));
    }
    if (!named.domain.empty()) PutBytes(fields.text(), node_key::kDomain, named.domain);
    for (const std::string_view piece : fields.Views()) text += piece;
  };
  if (!verbatim.bytes.empty()) {
    encode(out.text());
    out.text() += verbatim.bytes;
    return;
  }
  const auto [entry, is_new] = shared_.operations.try_emplace(callee);
  if (is_new) encode(entry->second);
  out.text() += entry->second;
}

Rope GraphWriter::Node(NodeId id, std::span<const std::string_view> outputs) {
  const ir::Node& node = module_[id];
  const ir::Primitive* primitive = module_.AppliedPrimitive(id);
  const bool is_if = module_.Applies(node.callee(), Builtin::kSwitch);
  const bool is_loop = primitive != nullptr && ir::IsHigherOrder(primitive->builtin);
  const std::span<const NodeId> choice =
      is_if ? module_[node.callee()].arguments() : std::span<const NodeId>();
  Rope out;
  absl::InlinedVector<std::string_view, 8> inputs;
  for (const NodeId input : is_if ? choice.first(1) : node.arguments().subspan(is_loop ? 1 : 0))
    PutBytes(out.text(), node_key::kInput, inputs.emplace_back(NameOf(input)));
  for (const std::string_view output : outputs) PutBytes(out.text(), node_key::kOutput, output);

  // Of the nodes that one was rewritten into, the first takes its name and its notes.
  const std::string_view label = node.location.valid() ? module_[node.location].node : "";
  const std::string_view original = shared_.originals.Around(label).bytes;
  const std::string_view name = FindBytes(original, node_key::kName);
  const std::string_view claimed = name.empty() ? name : nodes_.Claim(name, name);
  if (!claimed.empty()) PutBytes(out.text(), node_key::kName, claimed);
  if (is_if) {
    PutBytes(out.text(), node_key::kOpType, "If");
    out.AppendMessage(node_key::kAttribute, Subgraph("then_branch", module_.AsGraph(choice[1])));
    out.AppendMessage(node_key::kAttribute, Subgraph("else_branch", module_.AsGraph(choice[2])));
    out.text() += VerbatimFieldsOf(original).bytes;
  } else {
    PutOperation(out, node.callee(), original);
    if (is_loop)
      out.AppendMessage(node_key::kAttribute, Subgraph("body", module_.AsGraph(node.inputs[1])));
  }
  PutDeviceConfigurations(out.text(), original, inputs, outputs);
  if (claimed == name) {
    CopyOtherFields(original,
                    {node_key::kInput, node_key::kOutput, node_key::kName, node_key::kOpType,
                     node_key::kAttribute, node_key::kDomain, node_key::kOverload,
                     node_key::kDeviceConfiguration},
                    out);
  }
  return out;
}

// An output that nothing reads stays omitted if it was, since asking for one can change an
// operator.
std::vector<std::string_view> GraphWriter::OutputsOf(NodeId node, const Items& items) {
  const ir::Primitive* primitive = module_.AppliedPrimitive(node);
  const size_t count =
      primitive != nullptr ? primitive->outputs : ResultsOf(FirstGraphOf(module_, node)).size();
  const bool may_have_none = module_[node].name.empty() && primitive != nullptr &&
                             primitive->builtin == Builtin::kOperator && !primitive->is_listed;
  if (count == 1 && !may_have_none) return {NameOf(node)};
  NodeMessage original;
  const ir::LocationId location = module_[node].location;
  original.Parse(shared_.originals.Around(location.valid() ? module_[location].node : "").bytes);
  if (count == 1) {
    // The reader gives an output to an unknown operator that has none. A rewrite's has no name too.
    if (std::ranges::all_of(original.outputs, &std::string_view::empty)) return {};
    return {NameOf(node)};
  }
  std::vector<std::string_view> outputs;
  for (size_t at = 0; at < count; ++at) {
    const auto item = items.find({node, static_cast<int64_t>(at)});
    const std::string_view old = at < original.outputs.size() ? original.outputs[at] : "";
    if (item != items.end()) {
      outputs.push_back(NameOf(item->second));
    } else {
      outputs.push_back(old.empty() && at < original.outputs.size() && primitive != nullptr
                            ? old
                            : values_.Claim(old, "unread"));
    }
  }
  return outputs;
}

// Whether the operator surely cannot give the value at the model's opset.
bool GraphWriter::Lacks(ir::OpId op, NodeId value) const {
  const analysis::Inference& inference = shared_.inference;
  const auto own = opsets_.find("");
  const int opset = own != opsets_.end() && own->second != 0 ? own->second : shared_.opset;
  return analysis::TakesValue(op, opset != 0 ? opset : ir::kNewestOpset, inference.values(),
                              inference.ValueOf(value)) == analysis::Truth::kNo;
}

Rope GraphWriter::ConstantNode(NodeId constant, std::string_view name) {
  Rope out;
  PutBytes(out.text(), node_key::kOutput, name);
  PutBytes(out.text(), node_key::kOpType, "Constant");
  out.AppendMessage(
      node_key::kAttribute,
      shared_.tensors.Attribute({"value", module_[module_.AsConstant(constant)->tensor()]}));
  opsets_.try_emplace("");
  return out;
}

// Gives a constant or another value a name of its own.
void GraphWriter::PutCopy(Rope& out, Key key, NodeId source, std::string_view name) {
  constexpr int64_t kMaxRepeatedElements = 64;
  const ir::Constant* constant = module_.AsConstant(source);
  if (constant != nullptr && constant->kind == ir::Constant::Kind::kTensor) {
    const bool is_small = module_[constant->tensor()].ElementCount() <= kMaxRepeatedElements;
    if (top_ != module_.entry() || (is_small && !Lacks(op::kConstant, source)) ||
        Lacks(op::kIdentity, source))
      return out.AppendMessage(key, ConstantNode(source, name));
  }
  Rope copy;
  PutBytes(copy.text(), node_key::kInput, NameOf(source));
  PutBytes(copy.text(), node_key::kOutput, name);
  PutBytes(copy.text(), node_key::kOpType, "Identity");
  opsets_.try_emplace("");
  out.AppendMessage(key, std::move(copy));
}

std::vector<std::string_view> GraphWriter::PutBody(Rope& out, Key key, GraphId id) {
  const ir::Graph& graph = module_[id];
  Items items;
  for (const NodeId node : graph.body) {
    if (!module_.Applies(node, Builtin::kGetItem)) continue;
    const auto [entry, is_new] = items.try_emplace(
        {module_[node].inputs[1], module_.AsConstant(module_[node].inputs[2])->bits}, node);
    if (!is_new) names_[node] = NameOf(entry->second);
  }
  for (const NodeId node : graph.body) {
    if (IsPlumbing(module_, node)) continue;
    const std::vector<std::string_view> outputs = OutputsOf(node, items);
    out.AppendMessage(key, Node(node, outputs));
  }

  // Each output needs a name of its own, which a node of this graph gives. A value that Identity
  // does not take was never merged with another, and stands as it did in the file.
  const std::vector<NodeId> results = ResultsOf(id);
  std::vector<std::string_view> names;
  ir::HashSet<std::string_view> given;
  for (size_t at = 0; at < results.size(); ++at) {
    const ir::Node& result = module_[results[at]];
    const bool is_constant = result.kind == ir::NodeKind::kConstant;
    const std::string_view own = is_constant ? "" : NameOf(results[at]);
    const bool is_fit =
        (result.kind == ir::NodeKind::kApply && result.owner == id && !given.contains(own)) ||
        (!is_constant && Lacks(op::kIdentity, results[at]));
    const std::string_view name = id == module_.entry() ? graph.result_names[at]
                                  : is_fit              ? own
                                                        : values_.Claim("", "output");
    names.push_back(name);
    if (!given.insert(name).second || name == own) continue;
    if (is_constant && id == module_.entry() && Lacks(op::kIdentity, results[at])) {
      constant_outputs_.emplace_back(results[at], name);
    } else {
      PutCopy(out, key, results[at], name);
    }
  }
  if (key != graph_key::kNode || top_ != module_.entry()) return names;
  for (const NodeId node : graph.body) {
    const auto name = names_.find(node);
    const bool is_first = !module_.Applies(node, Builtin::kGetItem) ||
                          items.at({module_[node].inputs[1],
                                    module_.AsConstant(module_[node].inputs[2])->bits}) == node;
    if (name != names_.end() && is_first && !given.contains(name->second))
      PutValueInfo(out, graph_key::kValueInfo, name->second, node);
  }
  return names;
}

Rope GraphWriter::Subgraph(std::string_view attribute, GraphId id) {
  Rope graph;
  PutBytes(graph.text(), graph_key::kName, module_[id].name);
  for (const ir::Parameter& parameter : module_[id].parameters) {
    PutValueInfo(graph, graph_key::kInput, NameOf(parameter.node), parameter.node);
  }
  const std::vector<std::string_view> outputs = PutBody(graph, graph_key::kNode, id);
  const std::vector<NodeId> results = ResultsOf(id);
  for (size_t at = 0; at < outputs.size(); ++at)
    PutValueInfo(graph, graph_key::kOutput, outputs[at], results[at]);
  Rope out = AttributeHeader(attribute, AttributeType::kGraph);
  out.AppendMessage(attribute_key::kGraph, std::move(graph));
  return out;
}

// Gives out the names that are fixed, and returns the parameters that stay.
std::vector<ir::Parameter> GraphWriter::NameInterface(const WriteOptions& options) {
  const ir::Graph& graph = module_[top_];
  const ir::HashSet<std::string_view> dropped(options.dropped_inputs.begin(),
                                              options.dropped_inputs.end());
  std::vector<ir::Parameter> inputs;
  for (const ir::Parameter& parameter : graph.parameters) {
    const std::string_view name = module_[parameter.node].name;
    names_[parameter.node] = name;
    if (dropped.contains(name)) continue;
    values_.Reserve(name);
    inputs.push_back(parameter);
  }
  // An inlined function may have brought a namesake, which lies elsewhere in the file.
  ir::HashSet<const char*> kept;
  for (const std::string_view name : options.kept_names) kept.insert(name.data());
  for (const NodeId node : graph.body) {
    if (kept.contains(module_[node].name.data()) && values_.Reserve(module_[node].name))
      names_[node] = module_[node].name;
  }
  const std::vector<NodeId> results = ResultsOf(top_);
  for (size_t at = 0; at < results.size(); ++at) {
    const bool is_free = values_.Reserve(graph.result_names[at]);
    if (is_free && module_[results[at]].kind == ir::NodeKind::kApply)
      names_.try_emplace(results[at], graph.result_names[at]);
  }
  for (const std::string_view name : options.reserved_names) values_.Reserve(name);
  return inputs;
}

void GraphWriter::PutInitializer(Rope& out, NodeId constant, std::string_view name) {
  const ir::TensorLiteral& tensor = module_[module_.AsConstant(constant)->tensor()];
  const Originals::Message source = shared_.originals.Around(module_[constant].name);
  if (source.kind == Originals::Kind::kSparseTensor && name == module_[constant].name &&
      !shared_.tensors.MovesPartOf(source.bytes)) {
    return PutBytes(out.text(), graph_key::kSparseInitializer, source.bytes);
  }
  const bool is_initializer = source.kind == Originals::Kind::kTensor;
  out.AppendMessage(graph_key::kInitializer,
                    shared_.tensors.Tensor(tensor, name, is_initializer ? source.bytes : ""));
}

Rope GraphWriter::Main(const GraphMessage& original, const WriteOptions& options) {
  annotates_ = options.annotates;
  const std::vector<ir::Parameter> inputs = NameInterface(options);
  ReserveNames(top_);
  Rope out;
  const std::vector<std::string_view> outputs = PutBody(out, graph_key::kNode, top_);
  for (const NodeId constant : constants_) PutInitializer(out, constant, names_.at(constant));
  for (const auto& [constant, name] : constant_outputs_) PutInitializer(out, constant, name);

  const auto by_name = [](const std::vector<ValueInfoMessage>& list) {
    Infos infos;
    for (const ValueInfoMessage& info : list) infos.try_emplace(info.name, &info);
    return infos;
  };
  const Infos original_inputs = by_name(original.inputs);
  const ir::HashSet<std::string_view> unlisted(options.unlisted_inputs.begin(),
                                               options.unlisted_inputs.end());
  for (const ir::Parameter& input : inputs) {
    const std::string_view name = names_.at(input.node);
    if (input.default_value.valid()) PutInitializer(out, input.default_value, name);
    if (!unlisted.contains(name))
      PutInterface(out, graph_key::kInput, name, input.node, original_inputs);
  }
  const Infos original_outputs = by_name(original.outputs);
  const std::vector<NodeId> results = ResultsOf(top_);
  for (size_t at = 0; at < results.size(); ++at)
    PutInterface(out, graph_key::kOutput, outputs[at], results[at], original_outputs);

  const ir::HashSet<std::string_view> kept(options.kept_names.begin(), options.kept_names.end());
  ForEachBytes(
      original.bytes, graph_key::kQuantizationAnnotation, [&](std::string_view annotation) {
        const std::vector<std::string_view> names = NamesInAnnotation(annotation);
        if (std::all_of(names.begin(), names.end(), [&](auto name) { return kept.contains(name); }))
          PutBytes(out.text(), graph_key::kQuantizationAnnotation, annotation);
      });
  CopyOtherFields(
      original.bytes,
      {graph_key::kNode, graph_key::kInitializer, graph_key::kSparseInitializer, graph_key::kInput,
       graph_key::kOutput, graph_key::kValueInfo, graph_key::kQuantizationAnnotation},
      out);
  return out;
}

Rope GraphWriter::Function() {
  ReserveNames(top_);
  Rope out;
  for (const ir::Parameter& parameter : module_[top_].parameters)
    PutBytes(out.text(), function_key::kInput, NameOf(parameter.node));
  Rope body;
  for (const std::string_view name : PutBody(body, function_key::kNode, top_))
    PutBytes(out.text(), function_key::kOutput, name);
  for (const NodeId constant : constants_)
    out.AppendMessage(function_key::kNode, ConstantNode(constant, names_.at(constant)));
  out.Append(std::move(body));
  return out;
}

}  // namespace anfer::formats::onnx
