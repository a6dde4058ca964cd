#include "analysis/engine/frame.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "analysis/domain/fact_table.h"
#include "analysis/domain/flags.h"
#include "analysis/engine/scheduler.h"
#include "platform/compiler.h"

namespace anfer::analysis {
namespace {

constexpr uint32_t kContextsBeforeYield = 64;
constexpr int kMaxConditionParts = 32;
// Its first yields come early, so that the scheduler soon sees what the nodes cost.
constexpr size_t kLeastNodesBeforeYield = 1 << 8;
constexpr size_t kMostNodesBeforeYield = 1 << 14;

template <typename Event>
void SortBySlot(const ir::Module& module, std::vector<Event>& events) {
  const auto before = [&](const Event& a, const Event& b) {
    return module[a.node].slot < module[b.node].slot;
  };
  if (!std::is_sorted(events.begin(), events.end(), before)) {
    std::stable_sort(events.begin(), events.end(), before);
  }
}

}  // namespace

ValueId ValueIn(const Program& program, const Summary& summary, ir::NodeId id) {
  const ir::Module& module = program.module();
  const ir::Node& node = module[id];
  if (node.owner == summary.graph) return summary.values[node.slot];
  if (node.kind != ir::NodeKind::kConstant) {
    const size_t capture = program.scopes().CaptureIndex(summary.graph, id);
    return summary.values[module[summary.graph].slot_count + capture];
  }
  const ir::GraphId graph = module.AsGraph(id);
  if (!graph.valid() || program.scopes().Captures(graph).empty())
    return program.ValueOfConstant(id);
  ValueList captured;
  for (const ir::NodeId each : program.scopes().Captures(graph)) {
    captured.push_back(ValueIn(program, summary, each));
    if (captured.back() == kPending || !HasResult(captured.back())) return captured.back();
  }
  ValueTable& values = program.domain().values;
  const ValueId closure = values.Compound(ValueKind::kClosure, captured, graph.index);
  return values.Intern({.kind = ValueKind::kFunction,
                        .facts = values.facts() == nullptr ? FactsId{} : values.facts()->fixed(),
                        .children = {&closure, 1}});
}

Frame::Frame(const Program& program, ContextCache& cache, Context& context)
    : program_(program),
      module_(program.module()),
      cache_(cache),
      context_(context),
      takes_plain_results_(program.domain().values.facts() == nullptr &&
                           !program.options().trust_hints) {
  const ir::Graph& graph = module_[context.graph];
  const std::span<const ir::NodeId> captures = program.scopes().Captures(context.graph);
  const std::span<const ValueId> given = program.domain()[context.key].children;
  static_cast<Events&>(context) = {};
  context.values.assign(graph.slot_count + captures.size(), kPending);
  for (size_t at = 0; at < given.size(); ++at) {
    const bool is_capture = at < captures.size();
    const ir::NodeId node = is_capture ? captures[at] : graph.parameters[at - captures.size()].node;
    FreshSizes fresh{program.domain().sizes(), node.index};
    context.values[is_capture ? graph.slot_count + at : module_[node].slot] =
        NameUnknowns(program.domain(), given[at], fresh);
  }
}

inline ValueId Frame::ValueOf(ir::NodeId id) const {
  const ir::Node& node = module_[id];
  if (node.owner == context_.graph) return context_.values[node.slot];
  const ir::Constant* constant = module_.AsConstant(id);
  if (constant != nullptr && constant->kind != ir::Constant::Kind::kGraph) {
    return program_.ValueOfConstant(id);
  }
  return ValueIn(program_, context_, id);
}

Frame::State Frame::Advance(Worker& worker) {
  const std::vector<ir::NodeId>& body = module_[context_.graph].body;
  const size_t pause = next_ + std::clamp(next_, kLeastNodesBeforeYield, kMostNodesBeforeYield);
  worker_ = &worker;
  new_contexts_ = 0;
  while (true) {
    if (!std::exchange(is_held_, true)) {
      holds_.store(1, std::memory_order_relaxed);
      woken_.assign(stalled_.rbegin(), stalled_.rend());
      stalled_.clear();
    }
    while (!woken_.empty() || next_ < body.size()) {
      if (new_contexts_ >= kContextsBeforeYield || next_ >= pause) return State::kYielded;
      if (woken_.empty()) {
        Visit(body[next_++]);
      } else {
        const ir::NodeId node = woken_.back();
        woken_.pop_back();
        Visit(node);
      }
    }
    if (stalled_.empty()) break;
    is_held_ = false;
    if (!CalleeFinished()) return State::kParked;
  }
  SortBySlot(module_, context_.calls);
  SortBySlot(module_, context_.claims);
  SortBySlot(module_, context_.problems);
  return State::kFinished;
}

inline void Frame::Visit(ir::NodeId node) {
  if (!waits_.empty() && Defer(node)) return;
  const ValueId value = Evaluate(node);
  if (value == kPending) {
    waits_.resize(module_[context_.graph].slot_count);
    stalled_.push_back(node);
    return;
  }
  const uint32_t slot = module_[node].slot;
  context_.values[slot] = value;
  ++worker_->statistics.nodes;
  if (!HasResult(value) && lowest_ != kFailed) lowest_ = value;
  if (waits_.empty()) return;
  for (ir::NodeId waiter = waits_[slot].first_waiter; waiter.valid();
       waiter = waits_[module_[waiter].slot].next) {
    woken_.push_back(waiter);
  }
}

inline ir::NodeId Frame::PendingPartOf(ir::NodeId input) const {
  const auto is_pending = [&](ir::NodeId id) {
    return module_[id].owner == context_.graph && context_.values[module_[id].slot] == kPending;
  };
  if (is_pending(input)) return input;
  const ir::GraphId closure = module_.AsGraph(input);
  if (!closure.valid()) return {};
  const std::span<const ir::NodeId> captures = program_.scopes().Captures(closure);
  const auto found = std::find_if(captures.begin(), captures.end(), is_pending);
  return found == captures.end() ? ir::NodeId{} : *found;
}

// Makes the node wait for its first input that has no value yet, if there is one.
bool Frame::Defer(ir::NodeId id) {
  const ir::Node& node = module_[id];
  Wait& wait = waits_[node.slot];
  for (; wait.ready_inputs < node.inputs.size(); ++wait.ready_inputs) {
    const ir::NodeId pending = PendingPartOf(node.inputs[wait.ready_inputs]);
    if (!pending.valid()) continue;
    wait.next = std::exchange(waits_[module_[pending].slot].first_waiter, id);
    return true;
  }
  return false;
}

inline ValueId Frame::Evaluate(ir::NodeId id) {
  const ir::Node& node = module_[id];
  const ir::Constant* constant = module_.AsConstant(node.callee());
  const bool is_direct = constant != nullptr && constant->kind == ir::Constant::Kind::kPrimitive;
  const std::span<const ir::NodeId> inputs = node.inputs.subspan(is_direct ? 1 : 0);
  if (worker_->operands.size() < inputs.size()) worker_->operands.resize(inputs.size());
  const std::span<ValueId> operands(worker_->operands.data(), inputs.size());
  ValueId missing = kNone;
  for (size_t at = 0; at < inputs.size(); ++at) {
    operands[at] = ValueOf(inputs[at]);
    if (!HasResult(operands[at]) && missing != kFailed) missing = operands[at];
  }
  if (missing != kNone) return missing;

  if (is_direct && takes_plain_results_) {
    const Program::Operator& known = program_.OperatorOf(constant->primitive());
    const RuleMemo::Entry* entry =
        known.rule != nullptr ? program_.memo().Find(program_.MemoKey(known, operands)) : nullptr;
    if (entry != nullptr && entry->is_plain) {
      ++worker_->statistics.rule_calls;
      ++worker_->statistics.rule_hits;
      return entry->result;
    }
    rule_misses_ += known.rule != nullptr && entry == nullptr ? 1 : 0;
  }
  return EvaluateInFull(id, is_direct ? constant->primitive() : ir::PrimitiveId{}, operands);
}

// The primitive is invalid unless the node names it directly. Otherwise the callee's value is the
// first operand.
ANFER_NOINLINE ValueId Frame::EvaluateInFull(ir::NodeId id, ir::PrimitiveId primitive,
                                             std::span<const ValueId> operands) {
  Evaluator evaluator(program_, *this, context_, worker_->statistics, id);
  const Evaluator::Mark start = evaluator.Here();
  const size_t member_calls = member_calls_.size();
  const ValueId value = primitive.valid() ? evaluator.ApplyPrimitive(primitive, operands)
                                          : EvaluateCall(module_[id].callee(), operands, evaluator);
  if (value != kPending) return Complete(id, value, evaluator);
  evaluator.Rewind(start);
  member_calls_.resize(member_calls);
  return kPending;
}

ValueId Frame::EvaluateCall(ir::NodeId callee, std::span<const ValueId> operands,
                            Evaluator& evaluator) const {
  const ValueId function = operands[0];
  const std::span<const ValueId> arguments = operands.subspan(1);
  if (module_[callee].owner != context_.graph || !module_.Applies(callee, ir::Builtin::kSwitch)) {
    return evaluator.Call(function, arguments);
  }
  const std::span<const ir::NodeId> choice = module_[callee].arguments();
  const auto condition = [&] {
    int budget = kMaxConditionParts;
    return ConditionOf(choice[0], budget);
  };
  return evaluator.CallSwitched(function, arguments, condition, ValueOf(choice[1]),
                                ValueOf(choice[2]));
}

ConditionId Frame::ConditionOf(ir::NodeId flag, int& budget) const {
  const ir::Primitive* primitive = module_.AppliedPrimitive(flag);
  if (primitive == nullptr || !primitive->is_listed || module_[flag].owner != context_.graph ||
      --budget < 0)
    return ConditionOfFlag(program_.domain(), ValueOf(flag));
  const std::span<const ir::NodeId> operands = module_[flag].arguments();
  ValueList values;
  for (const ir::NodeId operand : operands) values.push_back(ValueOf(operand));
  return ConditionOfResult(program_.domain(), primitive->id, values, ValueOf(flag),
                           [&](size_t at) { return ConditionOf(operands[at], budget); });
}

ValueId Frame::Complete(ir::NodeId node, ValueId value, Evaluator& evaluator) const {
  const Domain& domain = program_.domain();
  if (value == kUnknown) {
    const ir::TypeId hint = program_.TrustedHint(node);
    if (hint.valid()) value = program_.inputs().ValueOfType(module_[hint], domain);
  }
  if (program_.options().trust_hints && module_.HintOf(node).valid()) {
    value = program_.inputs().Completed(value, module_[module_.HintOf(node)],
                                        context_.graph == module_.entry(), domain);
  }
  const AbstractValue& record = domain[value];
  if (record.depth > kMaxValueDepth || record.weight > kMaxValueWeight) {
    return evaluator.Report(
        {.kind = Problem::Kind::kError,
         .code = "limit",
         .message =
             fmt::format("tuples and closures nest at most {} deep and hold at most {} values",
                         kMaxValueDepth, kMaxValueWeight)});
  }
  return record.has_unnamed ? NameUnknowns(domain, value, evaluator.fresh()) : value;
}

Callees::Answer Frame::Request(ir::NodeId node, ValueId call, bool is_branch) {
  if (program_.Reaches(call, context_.root->graph)) return RequestMember(node, call, is_branch);
  const Domain& domain = program_.domain();
  const ir::GraphId graph{domain[call].tag};
  CallKey key =
      program_.HasManyPaths(graph) ? GeneralKey(domain, call) : CanonicalKey(domain, call);
  const auto [callee, is_new] = cache_.FindOrAdd(key.key, graph);
  if (is_new) {
    worker_->ready.push_back(callee);
    ++worker_->statistics.contexts;
    ++new_contexts_;
    --worker_->statistics.context_hits;  // This call comes back for the result, which is no hit.
    worker_->scheduler->StepIfSmall(*worker_);
  }
  if (!callee->is_done.load(std::memory_order_acquire)) {
    const std::lock_guard lock(callee->mutex);
    if (!callee->is_done.load(std::memory_order_relaxed)) {
      callee->waiters.push_back(&context_);
      holds_.fetch_add(1, std::memory_order_relaxed);
      return {};
    }
  }
  ++worker_->statistics.context_hits;
  return {std::move(key), callee, callee->result};
}

Callees::Answer Frame::RequestMember(ir::NodeId node, ValueId call, bool is_branch) {
  // Until there is a recursion, the root's frame is the only one that can get here.
  std::unique_ptr<Recursion>& recursion = context_.root->recursion;
  if (recursion == nullptr) recursion = std::make_unique<Recursion>(program_, *context_.root);
  std::optional<CallKey> key =
      recursion->Resolve(context_, CanonicalKey(program_.domain(), call), is_branch);
  if (!key) {
    const ir::GraphId callee{program_.domain()[call].tag};
    context_.problems.push_back(recursion->EndlessGrowth(context_, callee));
    context_.problems.back().node = node;
    return {.result = kFailed};
  }
  member_calls_.push_back({node, key->key, is_branch});
  const ValueId estimate = recursion->Estimate(key->key);
  return {std::move(*key), nullptr, estimate};
}

ValueId Frame::Result() const {
  if (lowest_ != kNone) return lowest_;
  return ExportedResult(program_.domain(), ValueOf(module_[context_.graph].result));
}

std::vector<MemberCall> Frame::TakeMemberCalls() {
  SortBySlot(module_, member_calls_);
  return std::move(member_calls_);
}

}  // namespace anfer::analysis
