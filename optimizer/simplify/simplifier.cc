#include "optimizer/simplify/simplifier.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <tuple>
#include <utility>

#include "analysis/engine/analysis.h"
#include "ir/scopes.h"
#include "optimizer/passes/passes.h"
#include "optimizer/simplify/inlining.h"
#include "optimizer/simplify/interface.h"
#include "optimizer/simplify/rules.h"
#include "specialize/copier.h"
#include "specialize/families.h"
#include "specialize/prune.h"

namespace anfer::optimizer {
namespace {

using ir::NodeId;

constexpr std::array<std::string_view, 9> kPasses = {
    "fold", "branches", "sizes", "idle", "layout", "arithmetic", "weights", "fusions", "cse"};

// A chain in which each link waits for a new analysis would otherwise take a round for each.
constexpr int kMaxRounds = 32;

// What a round must lower: the nodes that a run executes, then their operands, then the constants.
using Cost = std::tuple<uint64_t, uint64_t, uint64_t>;

Cost CostOf(const ir::Module& module) {
  Cost cost;
  for (NodeId id{0}; id.index < module.node_count(); ++id.index) {
    const ir::Constant* constant = module.AsConstant(id);
    if (constant != nullptr && constant->kind == ir::Constant::Kind::kTensor) ++std::get<2>(cost);
    const ir::Primitive* primitive = module.AppliedPrimitive(id);
    if (module[id].kind != ir::NodeKind::kApply ||
        (primitive != nullptr && primitive->builtin != ir::Builtin::kOperator &&
         !ir::IsHigherOrder(primitive->builtin))) {
      continue;
    }
    ++std::get<0>(cost);
    for (const NodeId operand : module[id].arguments())
      std::get<1>(cost) += module.AsConstant(operand) != nullptr ? 1 : 2;
  }
  return cost;
}

// No node counts as a check: this is where failing runs are allowed to succeed.
TypedModule Typed(const analysis::Inference& inference) {
  const analysis::Program& source = inference.analysis().program();
  const ir::Module& module = inference.module();
  TypedModule program(module.Clone(), source.generation(), source.domain().algebra);
  for (NodeId node{0}; node.index < module.node_count(); ++node.index) {
    program.SetFacts(node, {program.Erased(inference.ValueOf(node)), false});
  }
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

void OnlyWhereFloatsMayRound(const Editor& editor, std::span<Rule> rules) {
  for (Rule& rule : rules) {
    rule.when = [&editor, when = std::move(rule.when)](const Match& match) {
      return editor.MayRound() && (!when || when(match));
    };
  }
}

class Simplifier {
 public:
  Simplifier(const ConstantFolder& folder, const SimplifyOptions& options, const ir::Module& module)
      : options_(options),
        opsets_(AllOpsets(options.opsets, module)),
        opset_(opsets_.at("")),
        folding_(folder, module, options.max_growth) {
    for (const std::string& name : options.skipped) {
      if (std::find(kPasses.begin(), kPasses.end(), name) != kPasses.end()) continue;
      std::string known;
      for (const std::string_view pass : kPasses)
        known.append(known.empty() ? "" : ", ").append(pass);
      throw ir::InputError("unknown-pass", {},
                           fmt::format("there is no pass '{}'; the passes are {}", name, known));
    }
  }

  // Removes what is dead, and inlines functions if that is asked for.
  ir::Module Prepared(const analysis::Inference& inference) const {
    TypedModule program = Typed(inference);
    if (options_.is_cut) {
      ir::Module& module = program.module();
      const std::vector<bool> is_needed = NeededNodes(module);
      std::erase_if(module[module.entry()].body, [&](NodeId id) { return !is_needed[id.index]; });
      program = Compacted(program);
    }
    if (options_.inlines_functions)
      InlineFunctions(program, FencesOf(program), opset_, options_.limits);
    return Cleaned(std::move(program), false);
  }

  ir::Module Round(const analysis::Inference& inference) {
    TypedModule program = Typed(inference);
    const analysis::Algebra algebra = ReliedOn(inference);
    const Fences fences = FencesOf(program);
    Editor editor(program, opset_, algebra, fences);
    std::vector<Rule> rules;
    const auto add_rounding = [&](void (*add)(Editor&, std::vector<Rule>&)) {
      const size_t first = rules.size();
      add(editor, rules);
      OnlyWhereFloatsMayRound(editor, std::span(rules).subspan(first));
    };
    if (Runs("idle")) AddIdentityRules(editor, rules);
    if (Runs("fusions")) add_rounding(AddFusionRules);
    if (Runs("layout")) AddLayoutRules(editor, rules);
    if (Runs("weights") && Runs("fold")) add_rounding(AddWeightRules);
    if (Runs("weights") && Runs("fold")) AddLayerOperandRules(editor, rules);
    if (Runs("arithmetic")) AddArithmeticRules(editor, rules);
    SizeSharing sizes(editor);
    const bool folds = Runs("fold");
    const bool decides = Runs("branches");
    const bool shares = Runs("sizes");
    editor.RunRules(rules, [&](NodeId root) -> NodeId {
      if (const NodeId branch = decides ? FoldBranch(editor) : NodeId{}; branch.valid())
        return branch;
      NodeId replacement = folds ? folding_.Visit(editor) : NodeId{};
      if (!replacement.valid() && shares) replacement = sizes.Visit();
      if (!replacement.valid() || !specialize::CalledBy(program.module(), root).valid())
        return replacement;
      // The graph that the root runs may hold a node with a fence.
      editor.Bypass(replacement);
      return {};
    });
    return Cleaned(std::move(program), Runs("cse"));
  }

 private:
  bool Runs(std::string_view pass) const {
    return std::find(options_.skipped.begin(), options_.skipped.end(), pass) ==
           options_.skipped.end();
  }

  Fences FencesOf(const TypedModule& program) const {
    return {program.module(), opsets_, options_.held};
  }

  // Makes checks of the nodes with fences, so that they stay though they be dead, and keeps them
  // from being merged. So too the results that could not get their second name back.
  void Protect(TypedModule& program) const {
    const ir::Module& module = program.module();
    const Fences fences = FencesOf(program);
    for (ir::GraphId graph{0}; graph.index < module.graph_count(); ++graph.index) {
      for (const NodeId node : module[graph].body) {
        if (fences.Holds(node))
          program.SetFacts(node, {program.ValueOf(node), true, {.is_duplicate = true}});
      }
      for (const NodeId result : UncopyableResults(program, graph, opset_)) {
        KeepUnmerged(program, result);
        if (module.Applies(result, ir::Builtin::kGetItem))
          KeepUnmerged(program, module[result].arguments()[0]);
      }
    }
  }

  ir::Module Cleaned(TypedModule program, bool merges) const {
    ReadTupleItems(program);
    program = Compacted(program);
    Protect(program);
    if (merges) MergeCommonSubexpressions(program);
    specialize::RemoveDeadNodes(program);
    return std::move(Compacted(program).module());
  }

  const SimplifyOptions& options_;
  const Opsets opsets_;
  const int opset_;  // Of ai.onnx.
  Folding folding_;
};

}  // namespace

Simplified Simplify(analysis::Engine& engine, ir::Module module, const analysis::Options& facts,
                    const ConstantFolder& folder, const SimplifyOptions& options) {
  Simplifier simplifier(folder, options, module);
  Simplified best;
  const auto instantiate = [&](ir::Module next) {
    auto owned = std::make_unique<const ir::Module>(std::move(next));
    best.inference = std::make_unique<const analysis::Inference>(engine, *owned, facts);
    best.module = std::move(owned);
    for (const ir::Diagnostic& diagnostic : best.inference->diagnostics()) {
      if (diagnostic.severity == ir::Severity::kError) throw ir::InputError(diagnostic);
    }
  };
  instantiate(std::move(module));
  best.warnings = best.inference->diagnostics();
  for (const analysis::Claim& claim : best.inference->assumptions())
    best.assumptions.push_back(claim.condition);
  instantiate(simplifier.Prepared(*best.inference));
  // The round that gains nothing is dropped, so simplifying the result again changes nothing.
  for (int round = 0; round < kMaxRounds && !options.keeps_graph; ++round) {
    ir::Module next = simplifier.Round(*best.inference);
    if (!(CostOf(next) < CostOf(*best.module))) break;
    instantiate(std::move(next));
  }
  return best;
}

}  // namespace anfer::optimizer
