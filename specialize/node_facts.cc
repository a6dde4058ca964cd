#include "specialize/node_facts.h"

#include <algorithm>
#include <utility>

#include "analysis/domain/describe.h"
#include "analysis/result/entry_view.h"
#include "analysis/rules/may_fail.h"
#include "analysis/support/hash.h"
#include "analysis/symbolic/format.h"
#include "specialize/entry_checks.h"

namespace anfer::specialize {
namespace {

using analysis::AbstractValue;
using analysis::Summary;
using analysis::ValueKind;
using ir::Builtin;

// `module` has the primitives of `source`, under the same ids.
TypedModule WithTraitsOf(const analysis::Program& source, ir::Module module) {
  TypedModule program(std::move(module), source.generation(), source.domain().algebra);
  for (ir::PrimitiveId id{0}; id.index < source.module().primitive_count(); ++id.index) {
    if (source.OperatorOf(id).traits.is_pure) program.DeclarePure(id);
  }
  return program;
}

}  // namespace

void FailureTest::Enter(const Summary& summary) {
  summary_ = &summary;
  has_claim_.assign(summary.values.size(), 0);
  for (const analysis::RawClaim& claim : summary.claims)
    has_claim_[analysis_.program().module()[claim.node].slot] = 1;
}

bool FailureTest::MayFail(const ir::Node& apply, ir::PrimitiveId callee,
                          std::span<const ValueId> operands) {
  if (has_claim_[apply.slot] != 0) return true;
  const analysis::Program& program = analysis_.program();
  const ValueId result = summary_->values[apply.slot];
  const auto ask = [&] {
    return OperatorMayFail(program.domain(), program.module()[callee], operands, result,
                           program.OperatorOf(callee).traits);
  };
  // No operand is bottom, whose id fills the rest.
  decltype(Answer::question) question = {callee.index, result.index};
  if (2 + operands.size() > question.size()) return ask();
  uint64_t hash = uint64_t{callee.index} << 32 | result.index;
  for (size_t at = 0; at < operands.size(); ++at) {
    question[2 + at] = operands[at].index;
    hash = hash * 31 + operands[at].index;
  }
  Answer& answer = answers_[analysis::Mix(0, hash) % answers_.size()];
  if (answer.question != question) answer = {question, ask()};
  return answer.may_fail;
}

bool FailureTest::MayFail(ir::NodeId id) {
  const analysis::Analysis& analysis = analysis_;
  const Summary& summary = *summary_;
  const ir::Module& module = analysis.program().module();
  const analysis::Domain& domain = analysis.program().domain();
  const ir::Node& node = module[id];
  const ValueId value = summary.values[node.slot];
  const auto type_of = [&](ir::NodeId input) -> const AbstractValue& {
    return domain[analysis.ValueOf(summary, input)];
  };
  if (!HasResult(value) || has_claim_[node.slot] != 0) return true;
  const ir::Primitive* primitive = module.AsPrimitive(node.callee());
  if (primitive == nullptr) {
    const size_t callees = type_of(node.callee()).children.size();
    return callees == 0 || callees != CallsAt(module, summary, id).size();
  }
  const auto is_vague = [&](ir::NodeId input) { return !IsWellKnown(type_of(input)); };
  switch (primitive->builtin) {
    case Builtin::kOperator: {
      analysis::ValueList operands;
      for (const ir::NodeId input : node.arguments())
        operands.push_back(analysis.ValueOf(summary, input));
      return MayFail(node, module.AsConstant(node.callee())->primitive(), operands);
    }
    case Builtin::kGetItem:
      return is_vague(node.inputs[1]) || type_of(node.inputs[2]).elements.empty();
    case Builtin::kSwitchLayer:
      return is_vague(node.inputs[2]) || type_of(node.inputs[1]).elements.empty();
    case Builtin::kSwitch:
    case Builtin::kPartial:
    case Builtin::kLoad:
      return is_vague(node.inputs[1]);
    case Builtin::kAssign:
    case Builtin::kAssert:
      return true;
    default:
      return ir::IsHigherOrder(primitive->builtin);
  }
}

FailureText FailureAt(const analysis::Analysis& analysis, const Summary& summary,
                      ir::NodeId apply) {
  const analysis::Domain& domain = analysis.program().domain();
  const auto problem =
      std::find_if(summary.problems.begin(), summary.problems.end(),
                   [&](const analysis::Problem& each) { return each.node == apply; });
  if (problem == summary.problems.end()) return {"this function cannot be called here", "failure"};
  std::string message = problem->Text(
      [&](analysis::SizeId size) {
        return domain.sizes().HasLocal(size) ? "?" : FormatSize(domain.sizes(), size);
      },
      [&](ValueId value) { return Describe(domain.values, analysis.program().module(), value); });
  return {std::move(message), problem->code};
}

TypedModule EmptyLike(const analysis::Analysis& analysis) {
  return WithTraitsOf(analysis.program(), analysis.program().module().CloneWithoutGraphs());
}

TypedModule Annotated(const analysis::Analysis& analysis) {
  const analysis::Program& source = analysis.program();
  const ir::Module& module = source.module();
  const analysis::EntryView view(analysis);
  TypedModule program = WithTraitsOf(source, module.Clone());
  std::vector<bool> is_noted(module.node_count(), false);
  FailureTest failures(analysis);
  for (const Summary* summary : view.summaries()) {
    failures.Enter(*summary);
    const ir::Graph& graph = module[summary->graph];
    const auto note = [&](ir::NodeId node, bool may_fail) {
      const ValueId value = program.Erased(summary->values[module[node].slot]);
      NodeFacts facts{summary == &analysis.entry() ? value : program.Portable(value), may_fail};
      if (is_noted[node.index]) {
        const NodeFacts known = program.FactsOf(node);
        facts = {view.Common(program.Portable(known.value), facts.value),
                 known.may_fail || may_fail};
      }
      is_noted[node.index] = true;
      program.SetFacts(node, facts);
    };
    for (const ir::Parameter& parameter : graph.parameters) note(parameter.node, false);
    for (const ir::NodeId node : graph.body) note(node, failures.MayFail(node));
  }
  DeclareInputs(analysis, program);
  AssertFacts(analysis, program);
  return program;
}

}  // namespace anfer::specialize
