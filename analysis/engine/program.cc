#include "analysis/engine/program.h"

#include <algorithm>
#include <string>

#include "analysis/domain/constants.h"
#include "analysis/engine/transfer.h"
#include "ir/hash_tables.h"

namespace anfer::analysis {
namespace {

using ir::GraphId;

// A program with many calls gets more exact paths, so that one level of wide fan-out stays exact.
constexpr uint64_t kExactPathsPerMention = 4;

// Unlike Algebra::And, this takes any number of facts, and keeps their order, on which it depends
// which of them an Algebra forgets.
ConditionId KeyOfFacts(SizeTable& sizes, std::vector<ConditionId> facts,
                       std::span<const ConditionId> more) {
  facts.insert(facts.end(), more.begin(), more.end());
  if (facts.empty()) return kAlways;
  return sizes.InternCondition({.kind = ConditionNode::Kind::kAnd, .parts = facts});
}

}  // namespace

Program::Program(const ir::Module& module, Options options, std::shared_ptr<Generation> generation,
                 std::span<const ConditionId> more_facts)
    : module_(module),
      options_(std::move(options)),
      generation_(std::move(generation)),
      scopes_(module),
      call_graph_(module, scopes_),
      inputs_(module, options_, generation_->sizes),
      algebra_(Algebra(generation_->sizes, inputs_.facts()).With(more_facts)),
      domain_{generation_->values, algebra_, options_.join_policy},
      facts_(KeyOfFacts(generation_->sizes, inputs_.facts(), more_facts)),
      operators_(module.primitive_count()),
      constants_(module.constant_count()) {
  for (ir::PrimitiveId id{0}; id.index < module.primitive_count(); ++id.index) {
    if (module[id].builtin != ir::Builtin::kOperator) continue;
    const OpRule* rule = FindRule(module[id]);
    if (rule != nullptr) {
      operators_[id.index] = {rule, memo().NumberOf(module.FingerprintOf(id))};
    } else if (options_.find_custom_rule) {
      Operator& known = operators_[id.index];
      known = {nullptr, id.index, options_.TraitsOf(module[id]),
               options_.find_custom_rule(module[id]), options_.CompositeOf(module[id])};
      if (known.composite) {
        known.custom = [this, id](const ir::Primitive&, std::span<const ValueId> operands,
                                  const RuleEnvironment&) { return CodeOf(id, operands).outcome; };
      }
      if (custom_memo_ == nullptr) custom_memo_ = std::make_unique<RuleMemo>();
    }
  }
  CountPaths();
}

const CompositeCode& Program::CodeOf(ir::PrimitiveId id, std::span<const ValueId> operands) const {
  const Composite& composite = OperatorOf(id).composite;
  std::pair key(id, composite.Shown(domain_, operands));
  std::unique_lock lock(mutex_);
  if (const auto found = codes_.find(key); found != codes_.end()) return *found->second;
  lock.unlock();
  auto code =
      std::make_unique<const CompositeCode>(composite.CodeFor(module_[id], key.second, domain_));
  lock.lock();
  return *codes_.try_emplace(std::move(key), std::move(code)).first->second;
}

ValueId Program::EvaluateConstant(ir::NodeId node) const {
  const ir::Constant& constant = *module_.AsConstant(node);
  ValueId value = constant.kind == ir::Constant::Kind::kTensor
                      ? ValueOfTensor(node, module_[constant.tensor()])
                      : FromConstant(domain_.values, module_, constant);
  if (domain_.values.facts() != nullptr)
    value = Transfer(domain_).OfConstant(module_, constant, value);
  constants_[module_[node].slot].store(value.index, std::memory_order_release);
  return value;
}

ValueId Program::ValueOfTensor(ir::NodeId node, const ir::TensorLiteral& tensor) const {
  const bool is_integer = ir::IsInteger(tensor.dtype) || tensor.dtype == ir::DType::kBool;
  const int64_t tracked = is_integer                  ? kMaxTrackedIntegers
                          : ir::IsFloat(tensor.dtype) ? kMaxTrackedReals
                                                      : -1;
  if (tensor.deferred && tensor.ElementCount() <= tracked) {
    try {
      std::string storage;
      return domain_.values.FromLiteral(module_.Load(tensor, storage));
    } catch (const ir::InputError& error) {
      const std::lock_guard lock(mutex_);
      unread_.emplace(node, error.diagnostic());
    }
  }
  return domain_.values.FromLiteral(tensor);
}

std::vector<ir::Diagnostic> Program::UnreadConstants() const {
  const std::lock_guard lock(mutex_);
  std::vector<uint32_t> nodes;
  for (const auto& entry : unread_) nodes.push_back(entry.first.index);
  std::sort(nodes.begin(), nodes.end());
  std::vector<ir::Diagnostic> diagnostics;
  for (const uint32_t node : nodes) diagnostics.push_back(unread_.at(ir::NodeId{node}));
  return diagnostics;
}

ir::TypeId Program::TrustedHint(ir::NodeId node) const {
  const ir::TypeId hint = module_.HintOf(node);
  if (!hint.valid() || !options_.may_assume || module_[hint].kind == ir::Type::Kind::kAny)
    return {};
  if (module_.Applies(node, ir::Builtin::kGetItem) && !module_[node].arguments().empty()) {
    node = module_[node].arguments()[0];
  }
  if (!module_.Applies(node, ir::Builtin::kOperator)) return {};
  const ir::PrimitiveId primitive = module_.AsConstant(module_[node].callee())->primitive();
  return OperatorOf(primitive).HasRule() ? ir::TypeId{} : hint;
}

ValueId Program::EntryKey() const {
  const std::vector<ir::Parameter>& parameters = module_[module_.entry()].parameters;
  std::vector<ValueId> arguments;
  for (size_t at = 0; at < parameters.size(); ++at) {
    const ir::Type& type = inputs_.TypeOf(at);
    const ir::NodeId fallback = parameters[at].default_value;
    const bool is_replaced = std::any_of(
        options_.inputs.begin(), options_.inputs.end(),
        [&](const auto& given) { return given.first == module_[parameters[at].node].name; });
    const ValueId named = inputs_.NamedValueOf(at, domain_);
    if (fallback.valid() && options_.trust_defaults && !is_replaced && !named.valid()) {
      arguments.push_back(ValueOfConstant(fallback));
      continue;
    }
    if (fallback.valid() && type.kind == ir::Type::Kind::kAny &&
        module_.AsConstant(fallback)->kind != ir::Constant::Kind::kTensor) {
      arguments.push_back(Broaden(domain_.values, ValueOfConstant(fallback)));
    } else {
      arguments.push_back(named.valid() ? named : inputs_.ValueOfType(type, domain_));
    }
    if (domain_.values.facts() != nullptr) {
      arguments.back() =
          Transfer(domain_).OfInput(module_[parameters[at].node].name, arguments.back());
    }
  }
  return domain_.values.Compound(ValueKind::kClosure, arguments, module_.entry().index);
}

// A recursion multiplies the paths through it by the number of times that it may be unrolled.
void Program::CountPaths() {
  uint64_t limit = 0;
  for (const GraphId graph : call_graph_.BottomUp()) limit += scopes_.Mentions(graph).size();
  if (options_.exact_paths == 0) limit = 0;
  limit = std::max(options_.exact_paths, limit * kExactPathsPerMention);

  std::vector<uint64_t> paths(call_graph_.component_count(), 0);
  paths[call_graph_.ComponentOf(module_.entry())] = 1;
  const std::span<const GraphId> order = call_graph_.BottomUp();
  for (auto caller = order.rbegin(); caller != order.rend(); ++caller) {
    const uint32_t from = call_graph_.ComponentOf(*caller);
    const uint64_t factor = call_graph_.IsRecursive(*caller) ? options_.unroll_budget + 1ULL : 1;
    for (const GraphId callee : scopes_.Mentions(*caller)) {
      const uint32_t to = call_graph_.ComponentOf(callee);
      if (to == from) continue;
      const bool overflows = paths[from] > (UINT64_MAX - paths[to]) / factor;
      paths[to] = overflows ? UINT64_MAX : paths[to] + paths[from] * factor;
    }
  }
  for (const uint64_t count : paths) has_many_paths_.push_back(count > limit);
}

bool Program::Reaches(ValueId id, GraphId target) const {
  const AbstractValue& value = domain_[id];
  if (!value.has_functions) return false;
  if (value.kind == ValueKind::kClosure && Mentions(GraphId{value.tag}, target)) return true;
  return std::any_of(value.children.begin(), value.children.end(),
                     [&](ValueId child) { return Reaches(child, target); });
}

bool Program::Mentions(GraphId start, GraphId target) const {
  const uint32_t goal = call_graph_.ComponentOf(target);
  if (call_graph_.ComponentOf(start) <= goal) return call_graph_.ComponentOf(start) == goal;
  {
    const std::lock_guard lock(mutex_);
    const auto known = mentions_.find({start, target});
    if (known != mentions_.end()) return known->second;
  }
  bool found = false;
  ir::HashSet<GraphId> seen;
  for (std::vector<GraphId> pending = {start}; !found && !pending.empty();) {
    const GraphId graph = pending.back();
    pending.pop_back();
    for (const GraphId next : scopes_.Mentions(graph)) {
      found |= call_graph_.ComponentOf(next) == goal;
      if (call_graph_.ComponentOf(next) > goal && seen.insert(next).second) pending.push_back(next);
    }
  }
  const std::lock_guard lock(mutex_);
  return mentions_[{start, target}] = found;
}

}  // namespace anfer::analysis
