#include "formats/onnx/outside_names.h"

#include <absl/functional/function_ref.h>
#include <protozero/exception.hpp>

#include "formats/onnx/keys.h"
#include "ir/hash_tables.h"

namespace anfer::formats::onnx {
namespace {

// Visits the graph and those that are nested in it.
void ForEachGraphIn(const GraphMessage& graph, uint32_t depth, uint32_t max_nesting,
                    absl::FunctionRef<void(const GraphMessage&)> visit) {
  CheckGraphDepth(depth, max_nesting);
  visit(graph);
  for (const std::string_view node : graph.nodes) {
    ForEachBytes(node, node_key::kAttribute, [&](std::string_view attribute) {
      for (const Key key : {attribute_key::kGraph, attribute_key::kGraphs}) {
        ForEachBytes(attribute, key, [&](std::string_view nested) {
          ForEachGraphIn(GraphMessage::Parse(nested), depth + 1, max_nesting, visit);
        });
      }
    });
  }
}

void AddGradientNames(std::string_view node, std::vector<std::string_view>& names) {
  if (FindBytes(node, node_key::kDomain) != "ai.onnx.preview.training" ||
      FindBytes(node, node_key::kOpType) != "Gradient") {
    return;
  }
  ForEachBytes(node, node_key::kAttribute, [&](std::string_view attribute) {
    for (const Key key : {attribute_key::kString, attribute_key::kStrings})
      ForEachBytes(attribute, key, [&](std::string_view name) { names.push_back(name); });
  });
}

void AddValueNames(const GraphMessage& graph, std::vector<std::string_view>& names) {
  for (const ValueInfoMessage& input : graph.inputs) names.push_back(input.name);
  for (const ValueInfoMessage& output : graph.outputs) names.push_back(output.name);
  for (const std::string_view tensor : graph.initializers)
    names.push_back(FindBytes(tensor, tensor_key::kName));
  for (const std::string_view node : graph.nodes) {
    for (const Key key : {node_key::kInput, node_key::kOutput})
      ForEachBytes(node, key, [&](std::string_view name) { names.push_back(name); });
  }
}

}  // namespace

OutsideNames::OutsideNames(std::string_view model, uint32_t max_nesting) try {
  const ModelMessage message(model);
  ForEachBytes(message.graph, graph_key::kQuantizationAnnotation,
               [&](std::string_view each) { annotations.push_back(NamesInAnnotation(each)); });

  const auto visit_model = [&](const GraphMessage& graph) {
    for (const std::string_view node : graph.nodes) {
      AddGradientNames(node, of_gradients);
      if (FindBytes(node, node_key::kDeviceConfiguration).data() == nullptr) continue;
      ForEachBytes(node, node_key::kDeviceConfiguration, [](std::string_view configuration) {
        // Damage is found here, and not while the model is written.
        ForEachBytes(configuration, device_key::kSharding, [](std::string_view sharding) {
          FindBytes(sharding, device_key::kShardedTensor);
        });
      });
      NodeMessage wiring;
      wiring.Parse(node);
      placed_nodes.push_back(wiring.label);
    }
  };
  ForEachGraphIn(GraphMessage::Parse(message.graph), 0, max_nesting, visit_model);
  ir::HashSet<std::string_view> functions;
  for (const std::string_view bytes : message.functions) {
    const FunctionMessage function(bytes);
    functions.insert(function.body.name);
    ForEachGraphIn(function.body, 0, max_nesting, visit_model);
  }

  const auto visit_training = [&](const GraphMessage& graph) {
    AddValueNames(graph, of_training);
    for (const std::string_view node : graph.nodes) {
      AddGradientNames(node, of_gradients);
      training_calls_functions |= functions.contains(FindBytes(node, node_key::kOpType));
    }
  };
  ForEachBytes(model, model_key::kTrainingInfo, [&](std::string_view training) {
    has_training = true;
    for (const Key key : {training_key::kInitialization, training_key::kAlgorithm})
      ForEachGraphIn(GraphMessage::Parse(FindBytes(training, key)), 0, max_nesting, visit_training);
    for (const Key key : {training_key::kInitializationBinding, training_key::kUpdateBinding}) {
      ForEachBytes(training, key, [&](std::string_view binding) {
        of_training.push_back(FindBytes(binding, entry_key::kKey));
        of_training.push_back(FindBytes(binding, entry_key::kValue));
      });
    }
  });
} catch (const protozero::exception&) {
  // The reader passes over these parts.
  Refuse("damaged", {}, "the encoding of an annotation or of the training information is damaged");
}

std::vector<std::string_view> NamesInAnnotation(std::string_view annotation) {
  std::vector<std::string_view> names = {FindBytes(annotation, annotation_key::kTensorName)};
  ForEachBytes(annotation, annotation_key::kParameter, [&](std::string_view parameter) {
    names.push_back(FindBytes(parameter, entry_key::kValue));
  });
  return names;
}

}  // namespace anfer::formats::onnx
