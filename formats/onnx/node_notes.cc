#include "formats/onnx/node_notes.h"

#include "formats/onnx/attribute_type.h"
#include "formats/onnx/keys.h"
#include "formats/onnx/messages.h"

namespace anfer::formats::onnx {
namespace {

int64_t DeclaredTypeOf(std::string_view attribute) {
  for (Fields fields(attribute); fields.Next();) {
    if (fields.key() == attribute_key::kType) return fields.Integer();
    fields.Skip();
  }
  return kUndefined;
}

}  // namespace

VerbatimFields VerbatimFieldsOf(std::string_view node) {
  const OperationMessage operation(node);
  const bool is_if = operation.domain.empty() && operation.op_type == "If";
  VerbatimFields fields;
  for (const std::string_view attribute : operation.attributes) {
    const std::string_view name = FindBytes(attribute, attribute_key::kName);
    const bool is_lost = is_if ? name != "then_branch" && name != "else_branch"
                               : DeclaredTypeOf(attribute) >= kSparseTensor;
    // A function that is written has no attributes left to refer to.
    if (!is_lost || !FindBytes(attribute, attribute_key::kReference).empty()) continue;
    PutBytes(fields.bytes, node_key::kAttribute, attribute);
    fields.attributes.insert(name);
  }
  if (!operation.overload.empty()) PutBytes(fields.bytes, node_key::kOverload, operation.overload);
  return fields;
}

void PutDeviceConfigurations(std::string& out, std::string_view node,
                             std::span<const std::string_view> inputs,
                             std::span<const std::string_view> outputs) {
  if (FindBytes(node, node_key::kDeviceConfiguration).data() == nullptr) return;
  // Such a node is never rewritten, so each value is where it was.
  NodeMessage wiring;
  wiring.Parse(node);
  ir::HashMap<std::string_view, std::string_view> renamed;
  for (size_t at = 0; at < std::min(inputs.size(), wiring.inputs.size()); ++at)
    renamed[wiring.inputs[at]] = inputs[at];
  for (size_t at = 0; at < std::min(outputs.size(), wiring.outputs.size()); ++at)
    renamed[wiring.outputs[at]] = outputs[at];

  ForEachBytes(node, node_key::kDeviceConfiguration, [&](std::string_view old_configuration) {
    std::string configuration;
    ForEachOtherField(old_configuration, {device_key::kSharding},
                      [&](std::string_view field) { configuration += field; });
    ForEachBytes(old_configuration, device_key::kSharding, [&](std::string_view old_sharding) {
      const std::string_view tensor = FindBytes(old_sharding, device_key::kShardedTensor);
      const auto found = renamed.find(tensor);
      std::string sharding;
      PutBytes(sharding, device_key::kShardedTensor,
               found != renamed.end() ? found->second : tensor);
      ForEachOtherField(old_sharding, {device_key::kShardedTensor},
                        [&](std::string_view field) { sharding += field; });
      PutBytes(configuration, device_key::kSharding, sharding);
    });
    PutBytes(out, node_key::kDeviceConfiguration, configuration);
  });
}

}  // namespace anfer::formats::onnx
