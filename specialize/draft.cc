#include "specialize/draft.h"

#include <utility>

#include "analysis/domain/constants.h"
#include "analysis/domain/dispatch.h"
#include "analysis/engine/keys.h"
#include "specialize/families.h"
#include "specialize/node_facts.h"

namespace anfer::specialize {
namespace {

using analysis::AbstractValue;
using analysis::Summary;
using ir::Builtin;
using ir::NodeId;
using Operand = Draft::Operand;
using Operands = Draft::Operands;
using Kind = Operand::Kind;

Operand BuiltinOperand(Builtin builtin) { return {Kind::kBuiltin, static_cast<uint32_t>(builtin)}; }

class Drafter {
 public:
  Drafter(const analysis::Analysis& analysis, const Plan& plan, const TypedModule& output,
          const Code& code, bool folds)
      : analysis_(analysis),
        module_(analysis.program().module()),
        domain_(analysis.program().domain()),
        plan_(plan),
        output_(output),
        code_(code),
        location_(code.location),
        folds_(folds) {}

  Draft Run() && {
    draft_.result = code_.kind == Code::Kind::kCopy ? Copy() : Glue();
    return std::move(draft_);
  }

 private:
  const Summary& summary() const { return *code_.summary; }
  ValueId ValueOf(NodeId node) const { return analysis_.ValueOf(summary(), node); }
  std::span<const NodeId> CapturesOf(ir::GraphId graph) const {
    return analysis_.program().scopes().Captures(graph);
  }

  Operand Emit(Operands inputs, NodeFacts facts, std::string_view name = {}) {
    draft_.steps.push_back({std::move(inputs), facts, name, location_});
    return {Kind::kStep, static_cast<uint32_t>(draft_.steps.size() - 1)};
  }

  Operand EmitFailure(const FailureText& failure) {
    return Emit({BuiltinOperand(Builtin::kFail),
                 {Kind::kLiteral, domain_.values.String(failure.message).index},
                 {Kind::kLiteral, domain_.values.String(failure.code).index}},
                {analysis::kFailed, true});
  }

  Operand Glue() {
    Operands given;
    for (const ValueId value : code_.parameters) given.push_back(Emit({}, {value, false}));
    if (code_.kind == Code::Kind::kTag) return {};
    if (code_.kind == Code::Kind::kFailure) return EmitFailure(code_.failure);
    if (code_.kind == Code::Kind::kWrapper) {
      given.insert(given.begin(), {Kind::kPrimitive, code_.primitive.index});
      return Emit(given, {code_.result, true});
    }
    const size_t captures = CapturesOf(summary().graph).size();
    Operands inputs = {{Kind::kCode, plan_.CopyOf(code_.summary)}};
    inputs.insert(inputs.end(), given.begin(), given.begin() + captures);
    for (size_t at = 0; at < code_.sources.size(); ++at) {
      const bool is_given = code_.sources[at] != analysis::ArgumentBinding::kDefault;
      inputs.push_back(is_given ? given[captures + code_.sources[at]]
                                : Use(module_[summary().graph].parameters[at].default_value));
    }
    return Emit(inputs, {code_.result, false});
  }

  Operand Copy() {
    const ir::Graph& graph = module_[summary().graph];
    const std::span<const NodeId> captures = CapturesOf(summary().graph);
    locals_.resize(graph.slot_count + captures.size());
    const auto add_parameter = [&](NodeId node) {
      location_ = module_[node].location;
      LocalOf(node) = Emit({}, {output_.Erased(ValueOf(node)), false}, module_[node].name);
    };
    for (const NodeId node : captures) add_parameter(node);
    for (const ir::Parameter& parameter : graph.parameters) add_parameter(parameter.node);
    for (const NodeId node : graph.body) {
      location_ = module_[node].location;
      const Operand copy = CopyApply(node);
      if (!HasResult(ValueOf(node))) return copy;
      LocalOf(node) = copy;
      previous_ = node;
    }
    return Use(graph.result);
  }

  Operand& LocalOf(NodeId node) {
    if (module_[node].owner == summary().graph) return locals_[module_[node].slot];
    return locals_[module_[summary().graph].slot_count +
                   analysis_.program().scopes().CaptureIndex(summary().graph, node)];
  }

  Operand Use(NodeId node) {
    const ir::Constant* constant = module_.AsConstant(node);
    if (constant == nullptr) {
      const ValueId value = ValueOf(node);
      return folds_ && IsLiteral(domain_.values, value) ? Operand{Kind::kLiteral, value.index}
                                                        : LocalOf(node);
    }
    if (constant->kind != ir::Constant::Kind::kGraph &&
        constant->kind != ir::Constant::Kind::kPrimitive) {
      return {Kind::kConstant, node.index};
    }
    const ValueId callable = domain_[ValueOf(node)].children[0];
    return Bind(Known({node, {}}, plan_.HeadOf(callable)));
  }

  // A function and the values to bind to it, as one value.
  Operand Bind(Operands parts) {
    const bool is_dead = parts[0].kind == Kind::kCode && parts[0].index == Plan::kDead;
    if (parts.size() == 1 || is_dead) return parts[0];
    parts.insert(parts.begin(), BuiltinOperand(Builtin::kPartial));
    return Emit(std::move(parts), {output_.AnyFunction(), false});
  }

  Operands Known(const CalleeShape::Leaf& leaf, uint32_t code) {
    Operands parts = {{Kind::kCode, code}};
    if (code == Plan::kDead) return parts;
    if (const ir::GraphId graph = module_.AsGraph(leaf.base); graph.valid()) {
      for (const NodeId captured : CapturesOf(graph)) parts.push_back(Use(captured));
    }
    for (const NodeId node : leaf.bound) parts.push_back(Use(node));
    return parts;
  }

  // The leaf's function, made to run `code_of(callable)` for each callable, and its bound values.
  template <typename CodeOf>
  Operands Redirected(const CalleeShape::Leaf& leaf, const CodeOf& code_of) {
    const AbstractValue& set = domain_[ValueOf(leaf.base)];
    const bool is_function = set.kind == analysis::ValueKind::kFunction;
    const auto code = [&](ValueId callable) {
      return code_of(WithBound(analysis_, summary(), callable, leaf));
    };
    if (is_function && IsKnownWithoutValue(module_, domain_, leaf.base, set)) {
      return Known(leaf, code(set.children[0]));
    }
    Operands table = {BuiltinOperand(Builtin::kDispatch), Use(leaf.base)};
    for (const ValueId callable : set.children.first(is_function ? set.children.size() : 0)) {
      if (!plan_.IsPolymorphic(callable) || code(callable) == Plan::kDead) continue;
      table.insert(table.end(),
                   {{Kind::kCode, plan_.HeadOf(callable)}, {Kind::kCode, code(callable)}});
    }
    Operands parts = {table.size() == 2 ? table[1] : Emit(table, {output_.AnyFunction(), false})};
    for (const NodeId node : leaf.bound) parts.push_back(Use(node));
    return parts;
  }

  Operands Callee(NodeId call) {
    const CalleeShape shape = ShapeOf(analysis_, summary(), CalledBy(module_, call));
    const auto target = [&](ValueId callable) { return plan_.TargetOf(code_, call, callable); };
    if (!shape.selector.valid()) return Redirected(shape.leaves[0], target);

    Operands branches;
    for (const CalleeShape::Leaf& leaf : shape.leaves)
      branches.push_back(Bind(Redirected(leaf, target)));
    if (module_.Applies(shape.selector, Builtin::kSwitchLayer)) {
      const analysis::ValueList functions(branches.size(), output_.AnyFunction());
      branches.insert(branches.begin(), BuiltinOperand(Builtin::kTuple));
      branches = {Emit(branches, {domain_.values.Tuple(functions), false})};
    }
    const ir::Node& selector = module_[shape.selector];
    branches.insert(branches.begin(),
                    {{Kind::kConstant, selector.callee().index}, Use(selector.inputs[1])});
    // Directly before its call, the selector as written has no check to make that this one does
    // not.
    const bool is_adjacent = previous_ == shape.selector;
    if (is_adjacent) draft_.steps[LocalOf(shape.selector).index].facts.may_fail = false;
    return {
        Emit(branches,
             {output_.AnyFunction(), is_adjacent && MayFail(analysis_, summary(), shape.selector)},
             selector.name)};
  }

  Operand CopyApply(NodeId id) {
    const ir::Node& node = module_[id];
    const ValueId value = ValueOf(id);
    if (!HasResult(value) && CallsAt(module_, summary(), id).empty()) {
      return EmitFailure(FailureAt(analysis_, summary(), id));
    }
    if (module_.Applies(id, Builtin::kKeyword)) return Use(node.inputs[2]);
    if (const NodeId branch = DecidedBranch(analysis_, summary(), id); branch.valid())
      return Use(branch);
    if (const CalleeShape::Leaf leaf = RetaggedBy(analysis_, summary(), id); leaf.base.valid()) {
      const bool is_partial = module_.Applies(id, Builtin::kPartial);
      analysis::ValueList table;
      for (size_t at = 2; at < node.inputs.size() && !is_partial; ++at) {
        table.push_back(ValueOf(node.inputs[at]));
      }
      return Bind(Redirected(leaf, [&](ValueId callable) {
        return plan_.HeadOf(Dispatched(domain_.values, callable, table));
      }));
    }

    const bool is_call = module_.AppliedPrimitive(id) == nullptr;
    Operands inputs = is_call ? Callee(id) : Operands{{Kind::kConstant, node.callee().index}};
    if (!is_call && CalledBy(module_, id).valid()) inputs.push_back(Bind(Callee(id)));
    for (const NodeId argument : node.inputs.subspan(is_call ? 1 : inputs.size())) {
      inputs.push_back(Use(argument));
    }
    return Emit(std::move(inputs), {output_.Erased(value), MayFail(analysis_, summary(), id)},
                node.name);
  }

  const analysis::Analysis& analysis_;
  const ir::Module& module_;
  const analysis::Domain& domain_;
  const Plan& plan_;
  const TypedModule& output_;
  const Code& code_;
  ir::LocationId location_;
  bool folds_;
  std::vector<Operand> locals_;  // As Summary::values.
  NodeId previous_;              // In the body.
  Draft draft_;
};

}  // namespace

Draft DraftOf(const analysis::Analysis& analysis, const Plan& plan, const TypedModule& output,
              const Code& code, bool folds) {
  return Drafter(analysis, plan, output, code, folds).Run();
}

}  // namespace anfer::specialize
