#include "specialize/specializer.h"

#include <algorithm>
#include <string>

#include "analysis/domain/constants.h"
#include "analysis/engine/thread_pool.h"
#include "ir/builder.h"
#include "ir/hash_tables.h"
#include "specialize/draft.h"
#include "specialize/entry_checks.h"
#include "specialize/node_facts.h"
#include "specialize/prune.h"

namespace anfer::specialize {
namespace {

using ir::NodeId;

// Threads are worth starting for this many graphs.
constexpr size_t kCodesBeforeThreads = 256;
// So few drafts are still in the cache when they are assembled.
constexpr uint32_t kCodesPerBatch = 1024;

// Puts drafts into a module, in the plan's order, so that ids depend on no schedule.
class Assembler {
 public:
  Assembler(const analysis::Program& source, const Plan& plan, TypedModule& output)
      : source_(source), output_(output), module_(output.module()) {
    size_t nodes = 0;
    for (const Code& code : plan.codes()) {
      nodes += 1 + (code.kind == Code::Kind::kCopy ? code.summary->values.size() : 0);
    }
    // Constants and the copies' glue take the rest.
    module_.Reserve(nodes + nodes / 2);
    for (const Code& code : plan.codes()) {
      const bool is_tag = code.kind == Code::Kind::kTag;
      const ir::GraphId graph = module_.AddGraph(
          is_tag ? module_.Save(std::string(code.name) + ".tag") : code.name, {}, code.location);
      if (code.kind != Code::Kind::kCopy) continue;
      module_[graph].fused = source.module()[code.summary->graph].fused;
      module_[graph].recomputes = source.module()[code.summary->graph].recomputes;
    }
  }

  void Add(ir::GraphId graph, const Draft& draft) {
    steps_.clear();
    std::vector<NodeId> inputs;
    for (const Draft::Step& step : draft.steps) {
      inputs.clear();
      for (const Draft::Operand operand : step.inputs) inputs.push_back(NodeOf(operand));
      steps_.push_back(inputs.empty()
                           ? module_.AddParameter(graph, step.name, {}, step.location)
                           : module_.AddApply(graph, inputs[0], std::span(inputs).subspan(1),
                                              step.name, step.location));
      output_.SetFacts(steps_.back(), step.facts);
    }
    module_[graph].result = NodeOf(draft.result);
  }

  void KeepInterface(ir::GraphId id) {
    const ir::Graph& original = source_.module()[source_.module().entry()];
    module_.SetEntry(id);
    module_[id].result_names = original.result_names;
    for (size_t at = 0; at < original.parameters.size(); ++at) {
      const NodeId fallback = original.parameters[at].default_value;
      if (fallback.valid() && !source_.domain()[source_.ValueOfConstant(fallback)].has_functions) {
        module_[id].parameters[at].default_value = Import(fallback);
      }
    }
  }

 private:
  NodeId Import(NodeId original) {
    NodeId& copy = imported_[original];
    if (copy.valid()) return copy;
    const ir::Node& node = source_.module()[original];
    copy = module_.AddConstant(*source_.module().AsConstant(original), node.name);
    module_[copy].location = node.location;
    output_.SetFacts(copy, {output_.Erased(source_.ValueOfConstant(original)), false});
    return copy;
  }

  NodeId NodeOf(Draft::Operand operand) {
    using Kind = Draft::Operand::Kind;
    ir::Builder build(module_, ir::GraphId{});
    switch (operand.kind) {
      case Kind::kStep:
        return steps_[operand.index];
      case Kind::kConstant:
        return Import(NodeId{operand.index});
      case Kind::kCode:
        if (operand.index == Plan::kDead)
          return module_.AddConstant({.kind = ir::Constant::Kind::kDead});
        return build.Function(ir::GraphId{operand.index});
      case Kind::kBuiltin:
        return build.Function(static_cast<ir::Builtin>(operand.index));
      case Kind::kPrimitive:
        return module_.AddConstant({.kind = ir::Constant::Kind::kPrimitive, .bits = operand.index});
      default:
        NodeId& literal = literals_[operand.index];
        if (!literal.valid())
          literal = AddLiteral(output_.domain().values, ValueId{operand.index}, module_);
        return literal;
    }
  }

  const analysis::Program& source_;
  TypedModule& output_;
  ir::Module& module_;
  std::vector<NodeId> steps_;
  ir::SideTable<NodeId, NodeId> imported_;
  ir::HashMap<uint32_t, NodeId> literals_;
};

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
  const Plan plan(analysis, program);
  const std::span<const Code> codes = plan.codes();
  analysis::ThreadPool serial(1);
  const bool is_wide =
      codes.size() >= kCodesBeforeThreads || analysis.program().options().nodes_before_threads == 0;
  Assembler assembler(analysis.program(), plan, program);
  for (uint32_t first = 0; first < codes.size(); first += kCodesPerBatch) {
    std::vector<Draft> drafts(std::min<size_t>(kCodesPerBatch, codes.size() - first));
    (is_wide ? analysis.threads() : serial).ForEach(drafts.size(), [&](size_t at) {
      drafts[at] = DraftOf(analysis, plan, program, codes[first + at], options.folds);
    });
    for (uint32_t at = 0; at < drafts.size(); ++at) assembler.Add({first + at}, drafts[at]);
  }
  assembler.KeepInterface(ir::GraphId{0});
  DeclareInputs(analysis, program);
  if (options.asserts_facts) AssertFacts(analysis, program);
  if (options.folds) {
    RemoveDeadCode(program);
    RestoreTailCalls(program);
  }
  program.Compact();
  return program;
}

}  // namespace anfer::specialize
