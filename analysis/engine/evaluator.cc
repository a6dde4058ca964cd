#include "analysis/engine/evaluator.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "analysis/dialects/linked.h"
#include "analysis/domain/fact_flow.h"
#include "analysis/domain/fact_table.h"
#include "analysis/engine/higher_order.h"

namespace anfer::analysis {
namespace {

// The specializer resolves these where they stand, so they cannot be passed around.
bool MustBeNamedDirectly(ir::Builtin builtin) {
  return ir::IsHigherOrder(builtin) || builtin == ir::Builtin::kPartial ||
         builtin == ir::Builtin::kKeyword || builtin == ir::Builtin::kDispatch;
}

// A condition tells two functions apart only if neither operand can be the other's too.
bool IsOneCallee(const AbstractValue& function) { return function.children.size() == 1; }

ValueId UnknownResults(ValueTable& values, const ir::Primitive& primitive) {
  return primitive.outputs == 1 ? kUnknown : values.Tuple(ValueList(primitive.outputs, kUnknown));
}

}  // namespace

Evaluator::Mark Evaluator::Here() const {
  return {events_.calls.size(), events_.claims.size(), events_.problems.size()};
}

void Evaluator::Rewind(Mark mark) {
  events_.calls.resize(mark.calls);
  events_.claims.resize(mark.claims);
  events_.problems.resize(mark.problems);
}

void Evaluator::MakeConditional(Mark mark) {
  for (CallEdge& call : std::span(events_.calls).subspan(mark.calls)) call.is_conditional = true;
  std::vector<RawClaim>& claims = events_.claims;
  claims.erase(std::remove_if(claims.begin() + static_cast<ptrdiff_t>(mark.claims), claims.end(),
                              [](const RawClaim& claim) {
                                return claim.kind == RawClaim::Kind::kRequirement;
                              }),
               claims.end());
}

ValueId Evaluator::Report(Problem problem) {
  problem.node = node_;
  events_.problems.push_back(std::move(problem));
  return kFailed;
}

ValueId Evaluator::Fail(std::string code, std::string message, std::vector<ValueId> values) {
  return Report(
      {.code = std::move(code), .message = std::move(message), .values = std::move(values)});
}

bool Evaluator::Require(ConditionId condition) {
  if (condition.valid() && condition != kAlways && condition != kNever) {
    events_.claims.push_back({node_, condition, RawClaim::Kind::kRequirement});
  }
  return condition != kNever;
}

bool Evaluator::Assume(ConditionId condition) {
  if (condition == kAlways) return true;
  if (!condition.valid() || condition == kNever || !program_.options().may_assume) return false;
  events_.claims.push_back({node_, condition, RawClaim::Kind::kAssumption});
  return true;
}

ValueId Evaluator::Join(ValueId left, ValueId right, ir::NodeId left_origin,
                        ir::NodeId right_origin) {
  const ValueId joined = Joiner(domain_, fresh_)(left, right);
  if (joined.valid()) return joined;
  return Report({.kind = Problem::Kind::kError,
                 .code = "cannot-join",
                 .message = "one value cannot be both {} and {}",
                 .values = {left, right},
                 .origins = {left_origin, right_origin}});
}

ValueId Evaluator::ApplyPrimitive(ir::PrimitiveId id, std::span<const ValueId> operands) {
  const ir::Primitive& primitive = program_.module()[id];
  if (primitive.builtin == ir::Builtin::kOperator) {
    return has_facts() ? ApplyOperatorWithFacts(id, operands) : ApplyOperator(id, operands);
  }
  return ir::IsHigherOrder(primitive.builtin) ? ApplyHigherOrder(primitive, operands)
                                              : EvaluateBuiltin(*this, primitive.builtin, operands);
}

ValueId Evaluator::ApplyHigherOrder(const ir::Primitive& primitive,
                                    std::span<const ValueId> operands) {
  if (operands.empty()) return Fail("wrong-arguments", primitive.name + " needs a body");
  const ValueId result = LinkedHigherOrderRules().FindForAnyMode(primitive)->evaluate(
      *this, primitive, operands[0], operands.subspan(1));
  // Nothing is stated of the results of an operator of an unknown version.
  return primitive.is_listed || result == kPending || !HasResult(result)
             ? result
             : UnknownResults(domain_.values, primitive);
}

// Rules see no facts, so their memo serves operands that differ in nothing else.
ValueId Evaluator::ApplyOperatorWithFacts(ir::PrimitiveId id, std::span<const ValueId> operands) {
  const ValueId result = ApplyOperator(id, WithoutFacts(domain_.values, operands));
  if (!HasResult(result)) return result;
  if (!program_.OperatorOf(id).composite)
    return transfer().OfOperator(program_.module()[id], operands, result);
  return transfer().OfCode(program_.CodeOf(id, operands), operands, result);
}

ValueId Evaluator::SelectedBy(ValueId selector, ValueId value) const {
  if (!has_facts() || value == kPending) return value;
  return Selected(domain_.values, domain_[selector].facts, value);
}

ValueId Evaluator::ApplyOperator(ir::PrimitiveId id, std::span<const ValueId> operands) {
  const ir::Primitive& primitive = program_.module()[id];
  const Program::Operator& known = program_.OperatorOf(id);
  if (!known.HasRule()) {
    const bool is_extended =
        FindRule(ir::Resolved({primitive.domain, primitive.name, primitive.version})) != nullptr;
    Report({.kind = Problem::Kind::kWarning,
            .code = "unknown-operator",
            .message = fmt::format("no rule for the operator {} at version {}{}",
                                   primitive.QualifiedName(), primitive.version,
                                   is_extended ? " with these attributes" : "")});
    return UnknownResults(domain_.values, primitive);
  }

  const RuleMemo::Key key = program_.MemoKey(known, operands);
  RuleMemo& memo = program_.MemoOf(known);
  const RuleMemo::Entry* entry = memo.Find(key);
  ++statistics_.rule_calls;
  if (entry != nullptr) {
    ++statistics_.rule_hits;
  } else {
    const RuleEnvironment environment{domain_.values, domain_.algebra, key.may_assume};
    entry = &memo.Add(key,
                      known.custom ? known.custom(primitive, operands, environment)
                                   : ApplyRule(*known.rule, primitive, operands, environment),
                      domain_);
  }

  if (entry->remarks == nullptr && !entry->has_pending_sizes) return entry->result;
  const RuleMemo::Remarks remarks =
      entry->remarks != nullptr ? *entry->remarks : RuleMemo::Remarks{};
  if (!remarks.problem_code.empty()) {
    // A limit is anfer's own, and says nothing of what a run does.
    const Problem::Kind failure =
        remarks.problem_code == "limit" ? Problem::Kind::kError : Problem::Kind::kMustFail;
    Report({.kind = entry->result == kFailed ? failure : Problem::Kind::kWarning,
            .code = std::string(remarks.problem_code),
            .message = std::string(remarks.problem_message),
            .sizes = {remarks.problem_sizes.begin(), remarks.problem_sizes.end()}});
  }
  Instantiation instantiate(domain_, fresh_);
  const auto claim = [&](std::span<const ConditionId> conditions, RawClaim::Kind kind) {
    for (const ConditionId condition : conditions) {
      events_.claims.push_back(
          {node_, entry->has_pending_sizes ? instantiate(condition) : condition, kind});
    }
  };
  claim(remarks.requirements, RawClaim::Kind::kRequirement);
  claim(remarks.assumptions, RawClaim::Kind::kAssumption);
  return entry->has_pending_sizes ? instantiate(entry->result) : entry->result;
}

ValueId Evaluator::Call(ValueId function, std::span<const ValueId> arguments, bool is_branch) {
  return SelectedBy(function, CallMembers(function, arguments, is_branch));
}

ValueId Evaluator::CallMembers(ValueId function, std::span<const ValueId> arguments,
                               bool is_branch) {
  if (function == kUnknown) return kUnknown;
  const AbstractValue& set = domain_[function];
  if (set.kind != ValueKind::kFunction) {
    return Fail("not-a-function", "cannot call {}: it is not a function", {function});
  }
  if (set.children.empty()) return Fail("dead-call", "cannot call a dead function");
  const bool is_choice = set.children.size() > 1;

  // Every member is asked for before any is waited for, so that they are analysed side by side.
  const Mark start = Here();
  ValueList results;
  for (const ValueId callable : set.children) {
    results.push_back(domain_[callable].kind == ValueKind::kPrimitive
                          ? CallPrimitive(callable, arguments)
                          : CallGraph(callable, arguments, is_branch || is_choice));
  }
  if (std::find(results.begin(), results.end(), kPending) != results.end()) return kPending;
  if (!is_choice) return results[0];

  MakeConditional(start);
  ValueId joined = kBottom;
  ir::NodeId origin;
  for (size_t at = 0; at < results.size(); ++at) {
    const bool had_result = HasResult(joined);
    joined = Join(joined, results[at], origin, OriginOfResult(set.children[at]));
    if (had_result && joined == kFailed) break;
    if (!had_result) origin = OriginOfResult(set.children[at]);
  }
  return joined;
}

ValueId Evaluator::CallSwitched(ValueId function, std::span<const ValueId> arguments,
                                absl::FunctionRef<ConditionId()> condition, ValueId then,
                                ValueId otherwise) {
  const size_t first_call = events_.calls.size();
  const ValueId joined = Call(function, arguments);
  const bool lifts = program_.options().lifts_branch_requirements;
  if (joined == kPending || (!domain_[joined].has_local_sizes && !lifts) ||
      events_.calls.size() != first_call + 2 || !IsOneCallee(domain_[then]) ||
      !IsOneCallee(domain_[otherwise])) {
    return joined;
  }
  const ConditionId holds = condition();
  if (!holds.valid() || domain_.sizes().HasLocal(holds)) return joined;
  CallEdge* taken = &events_.calls[first_call];
  CallEdge* other = taken + 1;
  if (other->callable == domain_[then].children[0]) std::swap(taken, other);
  // A member of a recursion has no summary yet, and its estimates must be free to widen.
  if (taken->callable != domain_[then].children[0] || taken->callee == nullptr ||
      other->callee == nullptr) {
    return joined;
  }
  if (lifts) {
    other->excuse = holds;
    taken->excuse = domain_.algebra.Not(holds);
  }
  if (!domain_[joined].has_local_sizes) return joined;
  return SelectedBy(function, JoinChosen(domain_, fresh_, holds, taken->result, other->result));
}

ir::NodeId Evaluator::OriginOfResult(ValueId callable) const {
  const AbstractValue& value = domain_[callable];
  if (value.kind != ValueKind::kClosure) return {};
  return program_.module()[ir::GraphId{value.tag}].result;
}

ValueId Evaluator::CallPrimitive(ValueId callable, std::span<const ValueId> arguments) {
  const AbstractValue& value = domain_[callable];
  const ir::Primitive& primitive = program_.module()[ir::PrimitiveId{value.tag}];
  if (MustBeNamedDirectly(primitive.builtin)) {
    return Report({.kind = Problem::Kind::kError,
                   .code = "indirect-builtin",
                   .message = primitive.name + " can only be applied by its name"});
  }
  ValueList operands(value.children.begin(), value.children.end());
  operands.insert(operands.end(), arguments.begin(), arguments.end());
  const ValueId result = ApplyPrimitive(ir::PrimitiveId{value.tag}, operands);
  events_.calls.push_back({.node = node_, .callable = callable, .result = result});
  return result;
}

ValueId Evaluator::CallGraph(ValueId callable, std::span<const ValueId> arguments, bool is_branch) {
  const AbstractValue& closure = domain_[callable];
  const ir::GraphId graph{closure.tag};
  const std::vector<ir::Parameter>& parameters = program_.module()[graph].parameters;
  const size_t captures = program_.scopes().Captures(graph).size();
  ValueList given(closure.children.begin() + captures, closure.children.end());
  given.insert(given.end(), arguments.begin(), arguments.end());
  ArgumentBinding binding = BindArguments(domain_.values, program_.module(), graph, given);
  if (!binding.fault.empty()) return Fail("wrong-arguments", std::move(binding.fault));

  ValueList parts(closure.children.begin(), closure.children.begin() + captures);
  for (size_t at = 0; at < parameters.size(); ++at) {
    if (binding.sources[at] == ArgumentBinding::kDefault) {
      parts.push_back(program_.ValueOfConstant(parameters[at].default_value));
      continue;
    }
    const ValueId argument = given[binding.sources[at]];
    const AbstractValue& value = domain_[argument];
    parts.push_back(value.kind == ValueKind::kKeyword ? value.children[0] : argument);
  }

  if (has_facts() && !program_.module()[graph].is_block) {
    for (ValueId& argument : std::span(parts).subspan(captures)) {
      argument = MapFacts(domain_.values, argument,
                          [&](FactsId facts) { return domain_.values.facts()->AtCall(facts); });
    }
  }
  Callees::Answer answer = callees_.Request(
      node_, domain_.values.Compound(ValueKind::kClosure, parts, graph.index), is_branch);
  if (!answer.called.key.valid() || answer.result == kPending) return answer.result;
  const ValueId result = Instantiation(domain_, fresh_, answer.called.actuals)(answer.result);
  events_.calls.push_back({.node = node_,
                           .callable = callable,
                           .key = answer.called.key,
                           .callee = answer.summary,
                           .result = result,
                           .actuals = std::move(answer.called.actuals)});
  return result;
}

}  // namespace anfer::analysis
