#pragma once

#include "anfer/simplify.h"
#include "api/state.h"
#include "formats/onnx/writer.h"
#include "optimizer/simplify/simplifier.h"

namespace anfer::detail {

struct SimplifiedState {
  Engine engine;
  std::shared_ptr<const ProgramState> program;
  Options given;
  analysis::Options options;
  ir::Module before;  // With its inputs and outputs changed as was asked.
  bool is_cut = false;
  std::vector<std::string> fixed_inputs;  // Parameters of `before` that have become constants.
  optimizer::Simplified after;
  formats::onnx::WriteOptions writing;
  std::map<std::string, Simplified::Count> operators;
  std::vector<Diagnostic> warnings;
};

}  // namespace anfer::detail
