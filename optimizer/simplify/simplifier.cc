#include "optimizer/simplify/simplifier.h"

#include <tuple>
#include <utility>

#include "analysis/engine/analysis.h"
#include "ir/scopes.h"
#include "optimizer/fences.h"
#include "optimizer/pass_manager.h"
#include "optimizer/rules/rule_sets.h"
#include "optimizer/simplify/inlining.h"
#include "optimizer/simplify/interface.h"
#include "specialize/prune.h"

namespace anfer::optimizer {
namespace {

using ir::NodeId;
using Names = std::vector<std::string>;

// A chain in which each link waits for a new analysis would otherwise take a round for each.
constexpr int kMaxRounds = 32;
constexpr const char* kUserPass = "user";

// What a round must lower: the nodes that a run executes, then their operands, then the constants.
using Cost = std::tuple<uint64_t, uint64_t, uint64_t>;

Cost CostOf(const ir::Module& module) {
  Cost cost;
  std::vector<bool> is_counted(module.constant_count(), false);
  for (ir::GraphId graph{0}; graph.index < module.graph_count(); ++graph.index) {
    ir::ForEachUse(module, graph, [&](NodeId use) {
      const ir::Constant* constant = module.AsConstant(use);
      if (constant == nullptr || constant->kind != ir::Constant::Kind::kTensor) return;
      if (!is_counted[module[use].slot]) ++std::get<2>(cost);
      is_counted[module[use].slot] = true;
    });
    for (const NodeId id : module[graph].body) {
      const ir::Primitive* primitive = module.AppliedPrimitive(id);
      if (primitive != nullptr && primitive->builtin != ir::Builtin::kOperator &&
          !ir::IsHigherOrder(primitive->builtin)) {
        continue;
      }
      ++std::get<0>(cost);
      for (const NodeId operand : module[id].arguments())
        std::get<1>(cost) += module.AsConstant(operand) != nullptr ? 1 : 2;
    }
  }
  return cost;
}

// Takes over the module that was analysed. No node counts as a check, so unused ones go.
TypedModule Typed(const analysis::Inference& inference, ir::Module& module) {
  std::vector<analysis::ValueId> values(module.node_count());
  for (NodeId node{0}; node.index < values.size(); ++node.index)
    values[node.index] = inference.ValueOf(node);
  const analysis::Program& source = inference.analysis().program();
  TypedModule program(std::move(module), source.generation(), source.domain().algebra);
  for (NodeId node{0}; node.index < values.size(); ++node.index)
    program.SetFacts(node, {program.Erased(values[node.index]), false});
  return program;
}

void KeepUnmerged(TypedModule& program, NodeId node) {
  NodeFacts facts = program.FactsOf(node);
  facts.marks.is_duplicate = true;
  program.SetFacts(node, facts);
}

// The facts, and what the model's own Reshape nodes assume.
analysis::Algebra ReliedOn(const analysis::Inference& inference) {
  std::vector<analysis::ConditionId> conditions;
  ir::HashSet<analysis::ConditionId> seen;
  for (const analysis::RawClaim& claim : inference.analysis().entry().claims) {
    if (claim.kind == analysis::RawClaim::Kind::kAssumption && seen.insert(claim.condition).second)
      conditions.push_back(claim.condition);
  }
  return inference.analysis().program().domain().algebra.With(conditions);
}

// With the versions of the domains that only functions import.
Opsets AllOpsets(Opsets opsets, const ir::Module& module) {
  for (ir::PrimitiveId id{0}; id.index < module.primitive_count(); ++id.index) {
    if (module[id].version != 0) opsets.try_emplace(module[id].domain, module[id].version);
  }
  opsets.try_emplace("", 1);
  return opsets;
}

// Makes checks of the nodes with fences, so that they stay though they be dead, and keeps them from
// being merged. So too the results that could not get their second name back.
void Protect(TypedModule& program, const Fences& fences, int opset) {
  const ir::Module& module = program.module();
  for (ir::GraphId graph{0}; graph.index < module.graph_count(); ++graph.index) {
    for (const NodeId node : module[graph].body) {
      if (fences.Holds(node))
        program.SetFacts(node, {program.ValueOf(node), true, {.is_duplicate = true}});
    }
    for (const NodeId result : UncopyableResults(program, graph, opset)) {
      KeepUnmerged(program, result);
      if (module.Applies(result, ir::Builtin::kGetItem))
        KeepUnmerged(program, module[result].arguments()[0]);
    }
  }
}

// Removes the main graph's nodes that its outputs do not need.
bool Cut(TypedModule& program) {
  ir::Module& module = program.module();
  const std::vector<bool> is_needed = NeededNodes(module);
  return std::erase_if(module[module.entry()].body,
                       [&](NodeId id) { return !is_needed[id.index]; }) > 0;
}

// The pipelines of `simplify`.
class Simplifier {
 public:
  Simplifier(const ConstantFolder& folder, const SimplifyOptions& options, const ir::Module& module)
      : options_(options),
        model_{AllOpsets(options.opsets, module), options.held, folder, options.max_growth,
               FoldBudget(module, options.max_growth)} {
    for (const Rule& rule : options.range_rules) rewriting_.AddRule(rule, "ranges", kRewritePass);
    for (const Rule& rule : options.user_rules) rewriting_.AddRule(rule, kUserPass, kUserPass);
    rewriting_.Skip(options.skipped, Names{kRewritePass, kUserPass, "cse"});

    const int opset = model_.opsets.at("");
    const auto add = [&](const char* name, std::function<bool(TypedModule&)> run) {
      cleaning_.Register({.name = name, .run = std::move(run), .is_builtin = true});
    };
    add("cut", Cut);
    add("inline-functions", [this, opset](TypedModule& program) {
      return InlineFunctions(program, FencesOf(program), opset, options_.limits);
    });
    add("protect", [this, opset](TypedModule& program) {
      Protect(program, FencesOf(program), opset);
      return false;
    });
    add("dead-nodes", specialize::RemoveDeadNodes);
    // In ONNX, a graph's result must stay a tuple of its items.
    cleaning_.Skip(Names{"reuse-tuple"}, Names{"tuples"});
  }
  Simplifier(const Simplifier&) = delete;

  // Removes what is dead, and inlines functions if that is asked for.
  void Prepare(TypedModule& program) const {
    program.Sweep();
    if (options_.is_cut) cleaning_.Edit(program, Names{"cut"});
    if (options_.inlines_functions) cleaning_.Edit(program, Names{"inline-functions"});
    Clean(program, false);
  }

  // Does not compact the program, so that it can be undone.
  void Round(TypedModule& program, const analysis::Algebra& relied_on, const std::string& pass,
             RuleUses& uses) {
    model_.algebra = relied_on;
    rewriting_.AfterEach([&uses](const PassReport& report) {
      for (const auto& [rule, count] : report.uses) uses[rule] += count;
    });
    rewriting_.SetRewriteOptions({.licence = Licence::kAny,
                                  .model = &model_,
                                  .offers_unknown_operators = pass == kUserPass});
    rewriting_.Edit(program, Names{pass});
    Clean(program, !rewriting_.Skips("cse"));
  }

 private:
  Fences FencesOf(const TypedModule& program) const {
    return {program.module(), model_.opsets, model_.held};
  }

  void Clean(TypedModule& program, bool merges) const {
    Names passes = {"tuples", "protect", "cse", "dead-nodes"};
    if (!merges) std::erase(passes, "cse");
    cleaning_.Edit(program, passes);
  }

  const SimplifyOptions& options_;
  ModelTarget model_;
  PassManager rewriting_;
  PassManager cleaning_;  // Its passes make the result a model again, wherever the fences are.
};

}  // namespace

Simplified Simplify(analysis::Engine& engine, ir::Module module, const analysis::Options& facts,
                    const ConstantFolder& folder, const SimplifyOptions& options) {
  Simplifier simplifier(folder, options, module);
  auto owned = std::make_unique<ir::Module>(std::move(module));
  ir::Module& model = *owned;
  Simplified best{std::move(owned)};
  const auto analyse = [&] {
    best.inference = std::make_unique<const analysis::Inference>(engine, model, facts);
    for (const ir::Diagnostic& diagnostic : best.inference->diagnostics()) {
      if (diagnostic.severity == ir::Severity::kError) throw ir::InputError(diagnostic);
    }
  };
  const auto give_back = [&](TypedModule& program) {
    model = std::move(program.module());
    analyse();
  };
  analyse();
  best.warnings = best.inference->diagnostics();
  for (const analysis::Claim& claim : best.inference->assumptions())
    best.assumptions.push_back(claim.condition);
  TypedModule prepared = Typed(*best.inference, model);
  simplifier.Prepare(prepared);
  prepared.Compact();
  give_back(prepared);
  if (options.keeps_graph) return best;

  // A round that gains nothing is undone, so simplifying the result again changes nothing.
  const auto try_round = [&](const std::string& pass, bool must_shrink) {
    const Cost before = CostOf(model);
    const analysis::Algebra relied_on = ReliedOn(*best.inference);
    TypedModule program = Typed(*best.inference, model);
    RuleUses uses = best.uses;
    program.OpenJournal();
    simplifier.Round(program, relied_on, pass, uses);
    const bool is_kept = (pass != kUserPass || uses != best.uses) &&
                         (!must_shrink || CostOf(program.module()) < before);
    if (is_kept) {
      program.Compact();
      best.uses = std::move(uses);
    } else {
      program.Undo();
    }
    give_back(program);
    return is_kept;
  };
  const auto shrink = [&] {
    for (int round = 0; round < kMaxRounds && try_round(kRewritePass, true); ++round) {
    }
  };
  shrink();
  // A user's rules may well enlarge the model, so only their later rounds must shrink it.
  for (int round = 0; round < kMaxRounds && !options.user_rules.empty(); ++round) {
    if (!try_round(kUserPass, round > 0)) break;
    shrink();
  }
  return best;
}

}  // namespace anfer::optimizer
