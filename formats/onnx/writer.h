#pragma once

#include <string>
#include <vector>

#include "analysis/result/inference.h"
#include "formats/onnx/reader.h"
#include "formats/onnx/tensor_writer.h"

namespace anfer::formats::onnx {

struct WriteOptions {
  std::vector<std::string> dropped_inputs;  // Parameters that nothing reads.
  std::vector<std::string> facts;           // For the metadata.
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

// The version of ai.onnx that the model imports. Throws ir::InputError if it could not be written
// back.
int WritableOpset(const Model& model);

}  // namespace anfer::formats::onnx
