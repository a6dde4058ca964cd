#include "formats/onnx/writer.h"

#include <protozero/exception.hpp>

#include <algorithm>
#include <map>

#include "formats/onnx/graph_writer.h"
#include "formats/onnx/keys.h"
#include "formats/onnx/runtime_faults.h"
#include "ir/call_graph.h"

namespace anfer::formats::onnx {
namespace {

int VersionIn(const std::vector<OpsetImport>& opsets, std::string_view domain) {
  const auto found = std::find_if(opsets.rbegin(), opsets.rend(),
                                  [&](const OpsetImport& each) { return each.domain == domain; });
  return found == opsets.rend() ? 0 : found->version;
}

void PutOpset(Rope& out, Key key, std::string_view domain, int version) {
  std::string opset;
  PutBytes(opset, opset_key::kDomain, domain);
  PutInteger(opset, opset_key::kVersion, std::max(version, 1));
  PutBytes(out.text(), key, opset);
}

void PutMetadata(Rope& out, const ModelMessage& model, const std::vector<std::string>& facts) {
  std::string text;
  for (const std::string_view entry : model.metadata) {
    if (facts.empty() || FindBytes(entry, entry_key::kKey) != kFactsKey) {
      PutBytes(out.text(), model_key::kMetadata, entry);
    } else {
      text = FindBytes(entry, entry_key::kValue);
    }
  }
  if (facts.empty()) return;
  // The model relies on the facts that it was simplified with before, too.
  for (const std::string& fact : facts) {
    if (text.find("(" + fact + ")") == std::string::npos)
      text = (text.empty() ? "" : "(" + text + ") and ") + "(" + fact + ")";
  }
  std::string entry;
  PutBytes(entry, entry_key::kKey, kFactsKey);
  PutBytes(entry, entry_key::kValue, text);
  PutBytes(out.text(), model_key::kMetadata, entry);
}

}  // namespace

std::map<std::string, int, std::less<>> WritableOpsets(const Model& model) {
  const ModelMessage message(model.bytes);
  const Originals refuses_unknown_graphs(message, model.limits.nesting);
  std::map<std::string, int, std::less<>> opsets;
  for (const OpsetImport& each : message.opsets)
    opsets[std::string(each.domain)] = std::max(each.version, 1);
  return opsets;
}

WrittenModel WriteModel(const Model& original, const analysis::Inference& inference,
                        const WriteOptions& options) try {
  const ir::Module& module = inference.module();
  const ModelMessage message(original.bytes);
  const Originals originals(message, original.limits.nesting);
  TensorWriter tensors(module, options.placement);
  const std::vector<ir::NodeId> unstated = ValuesToLeaveUnstated(module);
  GraphWriter::Shared shared{inference,
                             originals,
                             tensors,
                             StatedTypes(inference, analysis::Spelling::kOnnx),
                             {unstated.begin(), unstated.end()},
                             VersionIn(message.opsets, "")};

  // A function that is called with different attributes has become several, which need names.
  const std::vector<FunctionMessage> definitions(message.functions.begin(),
                                                 message.functions.end());
  // A graph's name is a view of its function's, which tells namesakes in two domains apart.
  ir::HashMap<const void*, const FunctionMessage*> by_name;
  for (const FunctionMessage& each : definitions) by_name[each.body.name.data()] = &each;
  std::vector<std::pair<ir::GraphId, const FunctionMessage*>> functions;
  UniqueNames names;
  for (const FunctionMessage& each : definitions) {
    if (options.keeps_functions) names.Reserve(each.body.name);
  }
  const ir::CallGraph calls(module, ir::Scopes(module));
  for (const ir::GraphId graph : calls.BottomUp()) {
    if (graph == module.entry() || module[graph].parent.valid()) continue;
    const FunctionMessage* definition = by_name[module[graph].name.data()];
    if (definition == nullptr) Refuse("unsupported", {}, "a graph is no function of the model");
    shared.functions[graph] = {definition->domain,
                               names.Claim(module[graph].name, module[graph].name)};
    functions.emplace_back(graph, definition);
  }

  Rope out;
  PutInteger(out.text(), model_key::kIrVersion, std::max(message.ir_version, kFreeInitializers));
  GraphWriter main(shared, module.entry());
  out.AppendMessage(model_key::kGraph, main.Main(GraphMessage::Parse(message.graph), options));
  CopyOtherFields(original.bytes,
                  {model_key::kIrVersion, model_key::kGraph, model_key::kFunction,
                   model_key::kMetadata, model_key::kTrainingInfo},
                  out);
  for (const Key key : {model_key::kTrainingInfo, model_key::kFunction}) {
    if (key == model_key::kFunction ? !options.keeps_functions : options.drops_training) continue;
    ForEachBytes(original.bytes, key,
                 [&](std::string_view bytes) { PutBytes(out.text(), key, bytes); });
  }
  std::map<std::string, int> needed = main.opsets();
  for (const auto& [graph, definition] : functions) {
    GraphWriter writer(shared, graph);
    Rope function = writer.Function();
    PutBytes(function.text(), function_key::kName, shared.functions[graph].name);
    for (const auto& [domain, version] : writer.opsets()) {
      PutOpset(function, function_key::kOpsetImport, domain,
               version != 0 ? version : VersionIn(message.opsets, domain));
      needed.try_emplace(domain, version);
    }
    CopyOtherFields(
        definition->body.bytes,
        {function_key::kName, function_key::kInput, function_key::kOutput, function_key::kNode,
         function_key::kOpsetImport, function_key::kDefault, function_key::kValueInfo,
         function_key::kOverload, function_key::kAttributeName},
        function);
    out.AppendMessage(model_key::kFunction, std::move(function));
  }
  for (const auto& [domain, version] : needed) {
    if (VersionIn(message.opsets, domain) == 0)
      PutOpset(out, model_key::kOpsetImport, domain, version);
  }
  PutMetadata(out, message, options.facts);
  return {std::move(out), tensors.TakeData()};
} catch (const protozero::exception&) {
  // The reader skips the parts that inference does not need.
  Refuse("damaged", {}, "the encoding of the model's annotations or metadata is damaged");
}

}  // namespace anfer::formats::onnx
