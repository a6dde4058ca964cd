#pragma once

// The parts of a model that refer to the main graph's values by name, other than as operands.

#include <string_view>
#include <vector>

#include "formats/onnx/messages.h"

namespace anfer::formats::onnx {

struct OutsideNames {
  OutsideNames(std::string_view model, uint32_t max_nesting);

  // Of each quantization annotation, as NamesInAnnotation gives them.
  std::vector<std::vector<std::string_view>> annotations;
  // Every name that the training information reads, binds or defines.
  std::vector<std::string_view> of_training;
  // Those that Gradient nodes have in their attributes. Such a node reads the graph as it stands.
  std::vector<std::string_view> of_gradients;
  // The labels of the nodes, in any graph, that are placed on devices.
  std::vector<std::string_view> placed_nodes;
  bool has_training = false;
  bool training_calls_functions = false;
};

// The annotated tensor, and then those of its parameters.
std::vector<std::string_view> NamesInAnnotation(std::string_view annotation);

}  // namespace anfer::formats::onnx
