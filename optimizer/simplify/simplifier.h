#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "analysis/engine/engine.h"
#include "analysis/result/inference.h"
#include "optimizer/simplify/constant_folder.h"

namespace anfer::optimizer {

struct SimplifyOptions {
  int opset = ir::kNewestOpset;  // Of ai.onnx; new nodes are written for it.
  bool inlines_functions = false;
  // How many bytes a folded constant may have beyond those that it replaces.
  int64_t max_growth = int64_t{64} << 10;
  std::vector<std::string> skipped;  // Names of passes.
};

struct Simplified {
  std::unique_ptr<const ir::Module> module;
  std::unique_ptr<const analysis::Inference> inference;  // Of `module`.
  // Those of the input, on which the rewrites may rely.
  std::vector<std::string> assumptions;
  std::vector<ir::Diagnostic> warnings;
};

// Analyses and rewrites a model, as the ONNX reader gives it, for as long as it shrinks. Its
// parameters all stay. Throws ir::InputError for a model with errors and for an unknown pass.
Simplified Simplify(analysis::Engine& engine, ir::Module module, const analysis::Options& facts,
                    const ConstantFolder& folder, const SimplifyOptions& options);

}  // namespace anfer::optimizer
