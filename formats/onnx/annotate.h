#pragma once

#include <span>
#include <string>

#include "analysis/result/inference.h"
#include "formats/onnx/reader.h"
#include "formats/onnx/splice.h"

namespace anfer::formats::onnx {

struct AnnotateOptions {
  // Conditions that the user assumed, for the model's metadata. The inference must not rest on
  // them.
  std::span<const std::string> facts;
  // Leaves alone the inputs that have a default, for an inference that took them as constants.
  bool keep_defaulted_inputs = false;
};

// The model's bytes with what `inference` knows of each value, in every graph and function. An
// annotation is left as it was where nothing is known. The result views the model.
Splice Annotate(const Model& model, const analysis::Inference& inference,
                const AnnotateOptions& options = {});

}  // namespace anfer::formats::onnx
