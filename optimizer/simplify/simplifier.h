#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "analysis/engine/engine.h"
#include "analysis/result/inference.h"
#include "ir/limits.h"
#include "optimizer/constant_folder.h"
#include "optimizer/rule.h"
#include "optimizer/rule_driver.h"

namespace anfer::optimizer {

struct SimplifyOptions {
  Opsets opsets;  // New nodes are written for these.
  bool inlines_functions = false;
  // How many bytes a folded constant may have beyond those that it replaces.
  int64_t max_growth = int64_t{64} << 10;
  std::vector<std::string> skipped;  // Names of passes, rule sets and rules.
  HeldNodes held;                    // Nodes that something outside the graph names.
  // Runs no pass, for a model whose operators read the graph around them.
  bool keeps_graph = false;
  // Only the part that the outputs need is wanted, whatever the other nodes do.
  bool is_cut = false;
  ir::Limits limits;
  std::vector<Rule> range_rules;  // The set "ranges", which is tried after the others.
  std::vector<Rule> user_rules;   // They must not apply to the nodes that they make.
};

struct Simplified {
  std::unique_ptr<const ir::Module> module;
  std::unique_ptr<const analysis::Inference> inference;  // Of `module`.
  // Those of the input, on which the rewrites may rely.
  std::vector<std::string> assumptions;
  std::vector<ir::Diagnostic> warnings;
  RuleUses uses;  // In the rounds that were kept.
};

// Analyses and rewrites a model, as the ONNX reader gives it, for as long as it shrinks. Its
// parameters all stay. Throws ir::InputError for a model with errors, for an unknown pass and past
// a limit.
Simplified Simplify(analysis::Engine& engine, ir::Module module, const analysis::Options& facts,
                    const ConstantFolder& folder, const SimplifyOptions& options);

}  // namespace anfer::optimizer
