#include "optimizer/simplify/simplifier.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <tuple>
#include <utility>

#include "analysis/engine/analysis.h"
#include "ir/scopes.h"
#include "optimizer/passes/inline.h"
#include "optimizer/passes/passes.h"
#include "optimizer/simplify/rules.h"
#include "specialize/copier.h"
#include "specialize/prune.h"

namespace anfer::optimizer {
namespace {

using ir::NodeId;

constexpr std::array<std::string_view, 9> kPasses = {
    "fold", "branches", "sizes", "idle", "layout", "arithmetic", "weights", "fusions", "cse"};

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

// The facts, and what the model's own Reshape nodes assume.
analysis::Algebra ReliedOn(const analysis::Inference& inference) {
  std::vector<analysis::ConditionId> conditions;
  for (const analysis::RawClaim& claim : inference.analysis().entry().claims) {
    const bool is_new =
        std::find(conditions.begin(), conditions.end(), claim.condition) == conditions.end();
    if (claim.kind == analysis::RawClaim::Kind::kAssumption && is_new)
      conditions.push_back(claim.condition);
  }
  return inference.analysis().program().domain().algebra.With(conditions);
}

class Simplifier {
 public:
  Simplifier(const ConstantFolder& folder, const SimplifyOptions& options)
      : folder_(folder), options_(options) {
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
    Rewriter rewriter(program);
    rewriter.Run([&](NodeId call) {
      const ir::GraphId function = program.module().AsGraph(program.module()[call].callee());
      return options_.inlines_functions && function.valid() ? InlineCall(rewriter, function)
                                                            : NodeId{};
    });
    return Cleaned(std::move(program), false);
  }

  ir::Module Round(const analysis::Inference& inference) const {
    TypedModule program = Typed(inference);
    const analysis::Algebra algebra = ReliedOn(inference);
    Editor editor(program, options_.opset, algebra);
    std::vector<Rule> rules;
    if (Runs("idle")) AddIdleRules(editor, rules);
    if (Runs("fusions")) AddFusionRules(editor, rules);
    if (Runs("layout")) AddLayoutRules(editor, rules);
    if (Runs("weights") && Runs("fold")) AddWeightRules(editor, rules);
    if (Runs("arithmetic")) AddArithmeticRules(editor, rules);
    SizeSharing sizes(editor);
    const bool folds = Runs("fold");
    const bool decides = Runs("branches");
    const bool shares = Runs("sizes");
    editor.RunRules(rules, [&](NodeId) {
      NodeId replacement = folds ? FoldConstant(editor, folder_, options_.max_growth) : NodeId{};
      if (!replacement.valid() && decides) replacement = FoldBranch(editor);
      return !replacement.valid() && shares ? sizes.Visit() : replacement;
    });
    return Cleaned(std::move(program), Runs("cse"));
  }

 private:
  bool Runs(std::string_view pass) const {
    return std::find(options_.skipped.begin(), options_.skipped.end(), pass) ==
           options_.skipped.end();
  }

  static ir::Module Cleaned(TypedModule program, bool merges) {
    ReadTupleItems(program);
    program = Compacted(program);
    if (merges) MergeCommonSubexpressions(program);
    specialize::RemoveDeadNodes(program);
    return std::move(Compacted(program).module());
  }

  const ConstantFolder& folder_;
  const SimplifyOptions& options_;
};

}  // namespace

Simplified Simplify(analysis::Engine& engine, ir::Module module, const analysis::Options& facts,
                    const ConstantFolder& folder, const SimplifyOptions& options) {
  const Simplifier simplifier(folder, options);
  Simplified best;
  const auto adopt = [&](ir::Module next) {
    auto owned = std::make_unique<const ir::Module>(std::move(next));
    best.inference = std::make_unique<const analysis::Inference>(engine, *owned, facts);
    best.module = std::move(owned);
    for (const ir::Diagnostic& diagnostic : best.inference->diagnostics()) {
      if (diagnostic.severity == ir::Severity::kError) throw ir::InputError(diagnostic);
    }
  };
  adopt(std::move(module));
  best.warnings = best.inference->diagnostics();
  for (const analysis::Claim& claim : best.inference->assumptions())
    best.assumptions.push_back(claim.condition);
  adopt(simplifier.Prepared(*best.inference));
  // The round that gains nothing is dropped, so simplifying the result again changes nothing.
  for (ir::Module next = simplifier.Round(*best.inference); CostOf(next) < CostOf(*best.module);
       next = simplifier.Round(*best.inference)) {
    adopt(std::move(next));
  }
  return best;
}

}  // namespace anfer::optimizer
