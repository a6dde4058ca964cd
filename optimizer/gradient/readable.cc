// The VM runs any backward code, but not all of it has types: the closures of a recursion nest
// without end, and a cotangent may be none on one path only.

#include <algorithm>
#include <set>
#include <string>
#include <utility>

#include "analysis/engine/engine.h"
#include "analysis/result/inference.h"
#include "optimizer/linked.h"
#include "optimizer/passes/passes.h"
#include "optimizer/primitives.h"

namespace anfer::optimizer {
namespace {

std::set<std::string> DiagnosticCodesOf(const ir::Module& module,
                                        const analysis::Options& options) {
  analysis::Engine engine(1);
  const analysis::Inference inference(engine, module, options);
  std::set<std::string> codes;
  for (const ir::Diagnostic& each : inference.diagnostics()) codes.insert(each.code);
  return codes;
}

bool AddsDiagnostics(const ir::Module& before, const ir::Module& after,
                     const analysis::Options& options) {
  try {
    const std::set<std::string> known = DiagnosticCodesOf(before, options);
    const std::set<std::string> found = DiagnosticCodesOf(after, options);
    return !std::includes(known.begin(), known.end(), found.begin(), found.end());
  } catch (const ir::InputError& error) {
    if (error.diagnostic().code != "limit") throw;
    return true;
  }
}

}  // namespace

bool DifferentiateReadably(specialize::TypedModule& program, std::function<bool()> should_stop) {
  const ir::Module& module = program.module();
  if (!Lists(module, op::kGradient)) return false;
  program.EnsureCompact();
  ir::NodeId gradient{0};
  while (gradient.index < module.node_count() && !module.Applies(gradient, op::kGradient))
    ++gradient.index;
  if (gradient.index == module.node_count()) return false;

  specialize::TypedModule trial = program.Clone();
  LinkedPasses().differentiate(trial);
  if (!AddsDiagnostics(module, trial.module(), {.should_stop = std::move(should_stop)})) {
    program = std::move(trial);
    return true;
  }
  program.Warn({ir::Severity::kWarning, "gradient-kept", module.PlaceOf(gradient),
                "the backward code could not be read again, so a run will take the gradients"});
  return false;
}

}  // namespace anfer::optimizer
