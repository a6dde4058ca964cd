#include "specialize/emitter.h"

#include <absl/container/inlined_vector.h>

#include <string>
#include <utility>
#include <vector>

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

class Emitter {
 public:
  Emitter(const analysis::Analysis& analysis, const Plan& plan, bool folds, TypedModule& output)
      : analysis_(analysis),
        source_(analysis.program().module()),
        domain_(analysis.program().domain()),
        plan_(plan),
        output_(output),
        target_(output.module()),
        folds_(folds),
        failures_(analysis),
        imported_(source_.constant_count()) {}

  void Run() {
    size_t nodes = 0;
    for (const Code& code : plan_.codes()) {
      nodes += 1 + (code.kind == Code::Kind::kCopy ? code.summary->values.size() : 0);
      AddGraph(code);
    }
    // Constants and the copies' glue take the rest.
    output_.Reserve(nodes + nodes / 2);
    for (graph_ = {0}; graph_.index < plan_.codes().size(); ++graph_.index) {
      code_ = &plan_.codes()[graph_.index];
      location_ = target_[graph_].location;
      const NodeId result = code_->kind == Code::Kind::kCopy ? Copy() : Glue(*code_->glue);
      target_[graph_].result = result;
    }
    KeepInterface(ir::GraphId{0});
  }

 private:
  // Nodes of the output.
  using Operands = absl::InlinedVector<NodeId, 6>;

  void AddGraph(const Code& code) {
    if (code.kind != Code::Kind::kCopy) {
      const std::string_view name = code.glue->name;
      const bool is_tag = code.kind == Code::Kind::kTag;
      target_.AddGraph(is_tag ? target_.Save(std::string(name) + ".tag") : name, {},
                       code.glue->location);
      return;
    }
    const ir::Graph& original = source_[code.summary->graph];
    ir::Graph& copy = target_[target_.AddGraph(original.name, {}, original.location)];
    copy.fused = original.fused;
    copy.recomputes = original.recomputes;
  }

  void KeepInterface(ir::GraphId id) {
    const ir::Graph& original = source_[source_.entry()];
    target_.SetEntry(id);
    target_[id].result_names = original.result_names;
    for (size_t at = 0; at < original.parameters.size(); ++at) {
      const NodeId fallback = original.parameters[at].default_value;
      if (fallback.valid() && !domain_[analysis_.program().ValueOfConstant(fallback)].has_functions)
        target_[id].parameters[at].default_value = Import(fallback);
    }
  }

  const Summary& summary() const { return *code_->summary; }
  ValueId ValueOf(NodeId node) const {
    return source_[node].owner == summary().graph ? summary().values[source_[node].slot]
                                                  : analysis_.ValueOf(summary(), node);
  }
  std::span<const NodeId> CapturesOf(ir::GraphId graph) const {
    return analysis_.program().scopes().Captures(graph);
  }

  NodeId Import(NodeId original) {
    const ir::Node& node = source_[original];
    NodeId& copy = imported_[node.slot];
    if (copy.valid()) return copy;
    const ir::Constant& constant = *source_.AsConstant(original);
    copy = target_.AddConstant(constant, node.name);
    if (constant.kind != ir::Constant::Kind::kTensor) return copy;
    target_[copy].location = node.location;
    output_.SetFacts(copy, {output_.Erased(analysis_.program().ValueOfConstant(original)), false});
    return copy;
  }

  NodeId Literal(ValueId value) {
    NodeId& literal = literals_[value];
    if (literal.valid()) return literal;
    literal = AddLiteral(domain_.values, value, target_);
    output_.SetFacts(literal, output_.FactsOf(literal));
    return literal;
  }

  NodeId Address(uint32_t code) {
    if (code == Plan::kDead) return target_.AddConstant({.kind = ir::Constant::Kind::kDead});
    return target_.AddConstant({.kind = ir::Constant::Kind::kGraph, .bits = code});
  }

  NodeId Emit(NodeId callee, std::span<const NodeId> arguments, NodeFacts facts,
              std::string_view name = {}) {
    const NodeId node = target_.AddApply(graph_, callee, arguments, name, location_);
    output_.SetFacts(node, facts);
    return node;
  }

  NodeId EmitParameter(ValueId value, std::string_view name = {}) {
    const NodeId node = target_.AddParameter(graph_, name, {}, location_);
    output_.SetFacts(node, {value, false});
    return node;
  }

  NodeId EmitFailure(const FailureText& failure) {
    const Operands texts = {Literal(domain_.values.String(failure.message)),
                            Literal(domain_.values.String(failure.code))};
    return Emit(output_.Function(Builtin::kFail), texts, {analysis::kFailed, true});
  }

  NodeId Glue(const Code::Glue& glue) {
    Operands given;
    for (const ValueId value : glue.parameters) given.push_back(EmitParameter(value));
    if (code_->kind == Code::Kind::kTag) return Literal(analysis::kNone);
    if (code_->kind == Code::Kind::kFailure) return EmitFailure(glue.failure);
    if (code_->kind == Code::Kind::kWrapper) {
      const NodeId callee = target_.AddConstant(
          {.kind = ir::Constant::Kind::kPrimitive, .bits = glue.primitive.index});
      return Emit(callee, given, {glue.result, true});
    }
    const size_t captures = CapturesOf(summary().graph).size();
    Operands arguments(given.begin(), given.begin() + captures);
    for (size_t at = 0; at < glue.sources.size(); ++at) {
      const bool is_given = glue.sources[at] != analysis::ArgumentBinding::kDefault;
      arguments.push_back(is_given ? given[captures + glue.sources[at]]
                                   : Use(source_[summary().graph].parameters[at].default_value));
    }
    return Emit(Address(plan_.CopyOf(code_->summary)), arguments, {glue.result, false});
  }

  NodeId Copy() {
    const ir::Graph& graph = source_[summary().graph];
    const std::span<const NodeId> captures = CapturesOf(summary().graph);
    failures_.Enter(summary());
    locals_.assign(graph.slot_count + captures.size(), {});
    previous_ = {};
    target_[graph_].parameters.reserve(captures.size() + graph.parameters.size());
    target_[graph_].body.reserve(graph.body.size());
    const auto define = [&](NodeId& local, NodeId copy, ValueId value) {
      if (!folds_ || !IsLiteral(domain_.values, value)) local = copy;
    };
    const auto add_parameter = [&](NodeId node) {
      location_ = source_[node].location;
      const ValueId value = ValueOf(node);
      define(LocalOf(node), EmitParameter(output_.Erased(value), source_[node].name), value);
    };
    for (const NodeId node : captures) add_parameter(node);
    for (const ir::Parameter& parameter : graph.parameters) add_parameter(parameter.node);
    for (const NodeId id : graph.body) {
      const ir::Node& node = source_[id];
      const ValueId value = summary().values[node.slot];
      location_ = node.location;
      if (!HasResult(value)) return CopyApply(id);
      const bool is_operator = source_.Applies(id, Builtin::kOperator);
      define(locals_[node.slot], is_operator ? CopyOperator(node, value) : CopyApply(id), value);
      previous_ = id;
    }
    return Use(graph.result);
  }

  NodeId& LocalOf(NodeId node) {
    if (source_[node].owner == summary().graph) return locals_[source_[node].slot];
    return locals_[source_[summary().graph].slot_count +
                   analysis_.program().scopes().CaptureIndex(summary().graph, node)];
  }

  NodeId Use(NodeId node) {
    const ir::Constant* constant = source_.AsConstant(node);
    if (constant == nullptr) {
      const NodeId local = LocalOf(node);
      return local.valid() ? local : Literal(ValueOf(node));
    }
    if (constant->kind != ir::Constant::Kind::kGraph &&
        constant->kind != ir::Constant::Kind::kPrimitive) {
      return Import(node);
    }
    const ValueId callable = domain_[ValueOf(node)].children[0];
    return Bind(Known({node, {}}, plan_.HeadOf(callable)));
  }

  // A function and the values to bind to it, as one value.
  NodeId Bind(const Operands& parts) {
    const ir::Constant* constant = target_.AsConstant(parts[0]);
    const bool is_dead = constant != nullptr && constant->kind == ir::Constant::Kind::kDead;
    if (parts.size() == 1 || is_dead) return parts[0];
    return Emit(output_.Function(Builtin::kPartial), parts, {output_.AnyFunction(), false});
  }

  Operands Known(const CalleeShape::Leaf& leaf, uint32_t code) {
    Operands parts = {Address(code)};
    if (code == Plan::kDead) return parts;
    if (const ir::GraphId graph = source_.AsGraph(leaf.base); graph.valid()) {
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
    if (is_function && IsKnownWithoutValue(source_, domain_, leaf.base, set)) {
      return Known(leaf, code(set.children[0]));
    }
    Operands table = {Use(leaf.base)};
    for (const ValueId callable : set.children.first(is_function ? set.children.size() : 0)) {
      if (!plan_.IsPolymorphic(callable) || code(callable) == Plan::kDead) continue;
      table.insert(table.end(), {Address(plan_.HeadOf(callable)), Address(code(callable))});
    }
    Operands parts = {table.size() == 1 ? table[0]
                                        : Emit(output_.Function(Builtin::kDispatch), table,
                                               {output_.AnyFunction(), false})};
    for (const NodeId node : leaf.bound) parts.push_back(Use(node));
    return parts;
  }

  Operands Callee(NodeId call) {
    const CalleeShape shape = ShapeOf(analysis_, summary(), CalledBy(source_, call));
    const auto target = [&](ValueId callable) { return plan_.TargetOf(*code_, call, callable); };
    if (!shape.selector.valid()) return Redirected(shape.leaves[0], target);

    Operands branches;
    for (const CalleeShape::Leaf& leaf : shape.leaves)
      branches.push_back(Bind(Redirected(leaf, target)));
    if (source_.Applies(shape.selector, Builtin::kSwitchLayer)) {
      const analysis::ValueList functions(branches.size(), output_.AnyFunction());
      branches = {Emit(output_.Function(Builtin::kTuple), branches,
                       {domain_.values.Tuple(functions), false})};
    }
    const ir::Node& selector = source_[shape.selector];
    branches.insert(branches.begin(), Use(selector.inputs[1]));
    // Directly before its call, the selector as written has no check to make that this one does
    // not.
    const bool is_adjacent = previous_ == shape.selector;
    if (const NodeId written = LocalOf(shape.selector); is_adjacent && written.valid())
      output_.SetFacts(written, {output_.ValueOf(written), false});
    return {Emit(Import(selector.callee()), branches,
                 {output_.AnyFunction(), is_adjacent && failures_.MayFail(shape.selector)},
                 selector.name)};
  }

  // Most nodes are operators, and need none of what CopyApply looks for.
  NodeId CopyOperator(const ir::Node& node, ValueId value) {
    const std::span<const NodeId> operands = node.arguments();
    if (arguments_.size() < operands.size()) {
      arguments_.resize(operands.size());
      values_.resize(operands.size());
    }
    for (size_t at = 0; at < operands.size(); ++at) {
      const ir::Node& operand = source_[operands[at]];
      const bool is_local = operand.owner == node.owner && locals_[operand.slot].valid();
      arguments_[at] = is_local ? locals_[operand.slot] : Use(operands[at]);
      values_[at] = ValueOf(operands[at]);
    }
    const bool may_fail = failures_.MayFail(node, source_.AsConstant(node.callee())->primitive(),
                                            {values_.data(), operands.size()});
    return Emit(Import(node.callee()), {arguments_.data(), operands.size()},
                {output_.Erased(value), may_fail}, node.name);
  }

  NodeId CopyApply(NodeId id) {
    const ir::Node& node = source_[id];
    const ValueId value = ValueOf(id);
    if (!HasResult(value) && CallsAt(source_, summary(), id).empty()) {
      return EmitFailure(FailureAt(analysis_, summary(), id));
    }
    if (source_.Applies(id, Builtin::kKeyword)) return Use(node.inputs[2]);
    if (const NodeId branch = DecidedBranch(analysis_, summary(), id); branch.valid())
      return Use(branch);
    if (const CalleeShape::Leaf leaf = RetaggedBy(analysis_, summary(), id); leaf.base.valid()) {
      const bool is_partial = source_.Applies(id, Builtin::kPartial);
      analysis::ValueList table;
      for (size_t at = 2; at < node.inputs.size() && !is_partial; ++at) {
        table.push_back(ValueOf(node.inputs[at]));
      }
      return Bind(Redirected(leaf, [&](ValueId callable) {
        return plan_.HeadOf(Dispatched(domain_.values, callable, table));
      }));
    }

    const bool is_call = source_.AppliedPrimitive(id) == nullptr;
    Operands inputs = is_call ? Callee(id) : Operands{Import(node.callee())};
    if (!is_call && CalledBy(source_, id).valid()) inputs.push_back(Bind(Callee(id)));
    for (const NodeId argument : node.inputs.subspan(is_call ? 1 : inputs.size())) {
      inputs.push_back(Use(argument));
    }
    return Emit(inputs[0], std::span(inputs).subspan(1),
                {output_.Erased(value), failures_.MayFail(id)}, node.name);
  }

  const analysis::Analysis& analysis_;
  const ir::Module& source_;
  const analysis::Domain& domain_;
  const Plan& plan_;
  TypedModule& output_;
  ir::Module& target_;
  bool folds_;
  FailureTest failures_;
  std::vector<NodeId> imported_;  // By the slot of the source's constant.
  ir::HashMap<ValueId, NodeId> literals_;

  // Of the graph that is being written.
  const Code* code_ = nullptr;
  ir::GraphId graph_;
  ir::LocationId location_;
  std::vector<NodeId> locals_;  // As Summary::values. Invalid where a literal stands for the node.
  NodeId previous_;             // In the source's body.

  // Of the operator that is being copied.
  std::vector<NodeId> arguments_;
  std::vector<ValueId> values_;
};

}  // namespace

void EmitCodes(const analysis::Analysis& analysis, const Plan& plan, bool folds,
               TypedModule& output) {
  Emitter(analysis, plan, folds, output).Run();
}

}  // namespace anfer::specialize
