#include "specialize/specializer.h"

#include "analysis/domain/constants.h"
#include "specialize/emitter.h"
#include "specialize/entry_checks.h"
#include "specialize/node_facts.h"
#include "specialize/prune.h"

namespace anfer::specialize {
namespace {

// A last call that has to stay returns its folded result itself, and so is a tail call again.
void RestoreTailCalls(TypedModule& program) {
  ir::Module& module = program.module();
  for (ir::GraphId id{0}; id.index < module.graph_count(); ++id.index) {
    ir::Graph& graph = module[id];
    if (graph.body.empty() || module.AppliedPrimitive(graph.body.back()) != nullptr) continue;
    const ValueId value = program.ValueOf(graph.body.back());
    if (value == program.ValueOf(graph.result) && IsLiteral(program.domain().values, value)) {
      graph.result = graph.body.back();
    }
  }
}

}  // namespace

TypedModule Specialize(analysis::Analysis& analysis, const SpecializeOptions& options) {
  TypedModule program = EmptyLike(analysis);
  EmitCodes(analysis, Plan(analysis, program), options.folds, program);
  DeclareInputs(analysis, program);
  // A graph that calls nothing is compact as it was written.
  bool is_compact = program.module().graph_count() == 1 && analysis.entry().calls.empty();
  if (options.asserts_facts && !analysis.program().inputs().facts().empty()) {
    AssertFacts(analysis, program);
    is_compact = false;
  }
  if (options.folds) {
    if (RemoveDeadCode(program)) is_compact = false;
    RestoreTailCalls(program);
  }
  if (!is_compact) program.Compact();
  return program;
}

}  // namespace anfer::specialize
