#pragma once

#include <map>
#include <string>
#include <vector>

#include "analysis/result/inference.h"
#include "formats/onnx/reader.h"
#include "formats/onnx/tensor_writer.h"

namespace anfer::formats::onnx {

struct WriteOptions {
  std::vector<std::string> dropped_inputs;   // Parameters that nothing reads.
  std::vector<std::string> unlisted_inputs;  // Parameters that are written as initializers alone.
  // Values of the main graph that keep their names, each as the view that its node has.
  std::vector<std::string_view> kept_names;
  std::vector<std::string_view> reserved_names;  // No new value gets one of these.
  bool annotates = true;  // If not, only the results of unlisted operators get a value_info.
  bool drops_training = false;
  bool keeps_functions = false;    // The original definitions stay too, for the training graphs.
  std::vector<std::string> facts;  // For the metadata.
  DataPlacement placement;
};

struct WrittenModel {
  Rope model;
  Rope data;  // For the placement's file.
};

// Encodes the analysed module, a rewritten form of `original`'s, with its values' types. Whatever
// the IR does not hold comes from the original: metadata, doc strings and unknown fields. The
// result views both modules. Throws ir::InputError.
WrittenModel WriteModel(const Model& original, const analysis::Inference& inference,
                        const WriteOptions& options);

// The version of each operator set that the model imports. Throws ir::InputError if it could not be
// written back.
std::map<std::string, int, std::less<>> WritableOpsets(const Model& model);

}  // namespace anfer::formats::onnx
