#include "analysis/engine/work_limits.h"

#include <fmt/format.h>

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "analysis/engine/frame.h"
#include "analysis/support/hash.h"
#include "ir/hash_tables.h"

namespace anfer::analysis {
namespace {

[[noreturn]] void StopAnalysis(const Program& program, std::string code, std::string message) {
  throw ir::InputError(std::move(code), program.module().PlaceOf(ir::LocationId{}),
                       std::move(message));
}

// Whether the limits would be passed if every call path led to a context of its own.
bool PathsPassLimits(const Program& program) {
  const ir::Module& module = program.module();
  const ir::CallGraph& calls = program.call_graph();
  std::vector<double> paths(module.graph_count(), 0);
  paths[module.entry().index] = 1;
  double nodes = 0;
  double contexts = 0;
  for (auto graph = calls.BottomUp().rbegin(); graph != calls.BottomUp().rend(); ++graph) {
    if (program.HasManyPaths(*graph)) continue;
    nodes += paths[graph->index] * static_cast<double>(module[*graph].body.size());
    contexts += paths[graph->index];
    for (const ir::GraphId callee : program.scopes().Mentions(*graph)) {
      if (calls.ComponentOf(callee) != calls.ComponentOf(*graph))
        paths[callee.index] += paths[graph->index];
    }
  }
  return nodes > program.domain().sizes().limits().nodes ||
         contexts > program.options().max_contexts;
}

// A lower bound on the work of an analysis: the contexts that are asked for before any call has
// returned, and all their nodes. It keeps only a hash of each key. A collision lowers the bound.
class WorkForecast final : public Callees {
 public:
  explicit WorkForecast(const Program& program)
      : program_(program), module_(program.module()), domain_(program.domain()) {}

  void Run(ValueId entry_key) {
    Count(module_.entry(), domain_[entry_key].children);
    while (!pending_.empty()) {
      CheckCancellation(program_);
      Enter();
      for (const ir::NodeId node : module_[summary_.graph].body) {
        const ValueId value = Evaluate(node);
        if (IsFinal(value)) summary_.values[module_[node].slot] = value;
      }
    }
  }

 private:
  // Whether a frame would store the value as it is. All else counts as pending.
  bool IsFinal(ValueId id) const {
    if (id == kPending || !HasResult(id) || id == kUnknown) return false;
    const AbstractValue& value = domain_[id];
    return !value.has_unnamed && value.depth <= kMaxValueDepth && value.weight <= kMaxValueWeight;
  }

  void Enter() {
    summary_.graph = pending_.back();
    pending_.pop_back();
    static_cast<Events&>(summary_) = {};
    const ir::Graph& graph = module_[summary_.graph];
    const size_t captures = program_.scopes().Captures(summary_.graph).size();
    summary_.values.assign(graph.slot_count + captures, kPending);
    for (size_t at = captures + graph.parameters.size(); at-- > 0; given_.pop_back()) {
      const size_t slot = at < captures ? graph.slot_count + at
                                        : module_[graph.parameters[at - captures].node].slot;
      if (IsFinal(given_.back())) summary_.values[slot] = given_.back();
    }
  }

  ValueId Evaluate(ir::NodeId id) {
    const ir::Node& node = module_[id];
    const ir::GraphId callee = module_.AsGraph(node.callee());
    if (callee.valid() && program_.HasManyPaths(callee)) return kPending;
    operands_.clear();
    for (const ir::NodeId argument : node.arguments()) {
      operands_.push_back(ValueIn(program_, summary_, argument));
      if (operands_.back() == kPending) return kPending;
    }
    if (callee.valid() && OperandsAreKeyOf(callee)) {
      Count(callee, operands_);
      return kPending;
    }
    Evaluator evaluator(program_, *this, summary_, statistics_, id);
    if (module_.AppliedPrimitive(id) != nullptr)
      return evaluator.ApplyPrimitive(module_.AsConstant(node.callee())->primitive(), operands_);
    const ValueId function = ValueIn(program_, summary_, node.callee());
    if (function != kPending) evaluator.Call(function, operands_);
    return kPending;
  }

  // Such a key need not be interned, which would take most of the time and memory.
  bool OperandsAreKeyOf(ir::GraphId callee) const {
    const auto is_plain = [&](ValueId id) {
      const AbstractValue& value = domain_[id];
      return !value.has_local_sizes && !value.has_functions && value.kind != ValueKind::kKeyword;
    };
    const ir::CallGraph& calls = program_.call_graph();
    return domain_.values.facts() == nullptr && program_.scopes().Captures(callee).empty() &&
           module_[callee].parameters.size() == operands_.size() &&
           calls.ComponentOf(callee) != calls.ComponentOf(summary_.graph) &&
           std::all_of(operands_.begin(), operands_.end(), is_plain);
  }

  // The members of a recursion are not counted, since they may be widened.
  Answer Request(ir::NodeId /*node*/, ValueId call, bool /*is_branch*/) override {
    const ir::GraphId callee{domain_[call].tag};
    if (!program_.HasManyPaths(callee) && !program_.Reaches(call, summary_.graph))
      Count(callee, domain_[CanonicalKey(domain_, call).key].children);
    return {};
  }

  void Count(ir::GraphId graph, std::span<const ValueId> given) {
    uint64_t hash = Mix(0, graph.index);
    for (const ValueId value : given) hash = Mix(hash, value.index);
    if (!seen_.insert(hash).second) return;
    nodes_ += module_[graph].body.size();
    CheckWork(program_, nodes_, seen_.size());
    if (program_.scopes().Mentions(graph).empty()) return;
    pending_.push_back(graph);
    given_.insert(given_.end(), given.begin(), given.end());
  }

  const Program& program_;
  const ir::Module& module_;
  const Domain& domain_;
  uint64_t nodes_ = 0;
  ir::HashSet<uint64_t> seen_;
  // The contexts whose calls are still to be counted, and their captures and arguments.
  std::vector<ir::GraphId> pending_;
  std::vector<ValueId> given_;
  Summary summary_;
  std::vector<ValueId> operands_;
  Statistics statistics_;
};

}  // namespace

void CheckCancellation(const Program& program) {
  const Options& options = program.options();
  if (options.should_stop && options.should_stop())
    StopAnalysis(program, "cancelled", "the analysis was cancelled");
}

void CheckWork(const Program& program, uint64_t nodes, uint64_t contexts) {
  if (const uint32_t most = program.domain().sizes().limits().nodes; nodes > most) {
    const std::string what =
        fmt::format("the program's contexts have more than {} nodes in all", most);
    StopAnalysis(program, "limit", ir::PastLimit(what, "nodes"));
  }
  if (const uint32_t most = program.options().max_contexts; contexts > most) {
    const std::string what = fmt::format("the program has more than {} contexts", most);
    StopAnalysis(program, "limit", ir::PastLimit(what, "contexts"));
  }
}

void RefuseRunaway(const Program& program, ValueId entry_key) {
  // With trusted hints, a frame may store another value than a rule gives.
  if (program.module().graph_count() == 1 || program.options().trust_hints) return;
  if (PathsPassLimits(program)) WorkForecast(program).Run(entry_key);
}

}  // namespace anfer::analysis
