// Turns each recompute scope's flag into marks on its nodes, and marks its real outputs as kept.

#include <fmt/format.h>

#include <algorithm>
#include <tuple>
#include <vector>

#include "ir/hash_tables.h"
#include "optimizer/nesting.h"
#include "optimizer/passes/passes.h"

namespace anfer::optimizer {
namespace {

using ir::Builtin;
using ir::GraphId;
using ir::NodeId;
using specialize::Marks;
using specialize::TypedModule;

// The constant indices that are still to be applied to a value, the first at the back.
using Path = std::vector<int64_t>;

bool IsPlumbing(const ir::Module& module, NodeId node) {
  const ir::Primitive* primitive = module.AppliedPrimitive(node);
  return primitive != nullptr && primitive->builtin != Builtin::kOperator &&
         !IsHigherOrder(primitive->builtin);
}

void AddMarks(TypedModule& program, NodeId node, Marks marks) {
  specialize::NodeFacts facts = program.FactsOf(node);
  facts.marks = facts.marks | marks;
  program.SetFacts(node, facts);
}

// A graph that a call may run, and the nodes that its parameters get.
struct Target {
  GraphId graph;
  std::vector<NodeId> arguments;
};

std::vector<Target> TargetsOf(const ir::Module& module, NodeId call) {
  std::vector<Target> targets;
  const std::span<const NodeId> given = module[call].arguments();
  std::vector<std::pair<NodeId, std::vector<NodeId>>> pending = {
      {module[call].callee(), {given.begin(), given.end()}}};
  ir::HashSet<std::pair<NodeId, std::vector<NodeId>>> seen;
  while (!pending.empty()) {
    auto [function, arguments] = std::move(pending.back());
    pending.pop_back();
    if (!seen.emplace(function, arguments).second) continue;
    if (module.AsGraph(function).valid()) targets.push_back({module.AsGraph(function), arguments});
    if (!IsPlumbing(module, function)) continue;
    std::span<const NodeId> choices = module[function].arguments();
    if (module.Applies(function, Builtin::kPartial)) {
      arguments.insert(arguments.begin(), choices.begin() + 1, choices.end());
      choices = choices.first(1);
    } else if (module.Applies(function, Builtin::kSwitch) ||
               module.Applies(function, Builtin::kSwitchLayer)) {
      choices = choices.subspan(1);
    } else if (module.Applies(function, Builtin::kGetItem) ||
               module.Applies(function, Builtin::kDepend)) {
      choices = choices.first(1);
    } else if (!module.Applies(function, Builtin::kTuple)) {
      continue;
    }
    for (const NodeId choice : choices) pending.emplace_back(choice, arguments);
  }
  return targets;
}

// Follows a scope's result back to the nodes that compute it.
class OutputFinder {
 public:
  OutputFinder(const ir::Module& module, GraphId scope) : module_(module), scope_(scope) {}

  // Primitives and, for a backward pass that repeats them whole, the calls on the way.
  std::vector<NodeId> Run() && {
    Enter(scope_, {});
    while (!pending_.empty()) {
      const Visit visit = std::move(pending_.back());
      pending_.pop_back();
      Step(std::get<0>(visit), std::get<1>(visit), std::get<2>(visit));
    }
    return std::move(outputs_);
  }

 private:
  using Visit = std::tuple<NodeId, Path, size_t>;
  // A graph whose result is followed along one path.
  struct Entry {
    GraphId graph;
    std::vector<std::pair<std::vector<NodeId>, size_t>> callers;  // Their arguments and entries.
    std::vector<std::pair<size_t, Path>> returned;                // Parameters, by position.
  };

  void Follow(NodeId node, const Path& path, size_t entry) {
    if (std::ssize(path) > analysis::kMaxValueDepth) return;
    if (seen_.emplace(node, path, entry).second) pending_.emplace_back(node, path, entry);
  }

  size_t Enter(GraphId graph, const Path& path) {
    const auto [found, is_new] = entry_of_.try_emplace({graph, path}, entries_.size());
    if (is_new) entries_.push_back({graph});
    Follow(module_[graph].result, path, found->second);
    return found->second;
  }

  void Return(NodeId parameter, const Path& path, size_t current) {
    const GraphId owner = module_[parameter].owner;
    const std::vector<ir::Parameter>& parameters = module_[owner].parameters;
    const size_t position =
        std::find_if(parameters.begin(), parameters.end(),
                     [&](const ir::Parameter& each) { return each.node == parameter; }) -
        parameters.begin();
    // One that a closure captured may belong to any entry of its graph.
    const bool is_own = entries_[current].graph == owner;
    for (size_t at = is_own ? current : 0; at < (is_own ? current + 1 : entries_.size()); ++at) {
      if (entries_[at].graph != owner) continue;
      entries_[at].returned.emplace_back(position, path);
      for (const auto& caller : entries_[at].callers)
        Follow(caller.first[position], path, caller.second);
    }
  }

  void Call(NodeId call, const Path& path, size_t current) {
    const std::vector<Target> targets = TargetsOf(module_, call);
    if (!targets.empty()) outputs_.push_back(call);
    for (const Target& target : targets) {
      const size_t entry = Enter(target.graph, path);
      if (target.arguments.size() != module_[target.graph].parameters.size()) continue;
      entries_[entry].callers.emplace_back(target.arguments, current);
      for (const auto& each : entries_[entry].returned)
        Follow(target.arguments[each.first], each.second, current);
    }
  }

  void Step(NodeId id, Path path, size_t entry) {
    const ir::Node& node = module_[id];
    const bool is_free = node.owner != scope_ && IsWithin(module_, scope_, node.owner);
    if (node.kind == ir::NodeKind::kConstant || is_free) return;
    if (node.kind == ir::NodeKind::kParameter) return Return(id, path, entry);
    if (module_.AppliedPrimitive(id) == nullptr) return Call(id, path, entry);
    std::span<const NodeId> sources = node.arguments();
    if (module_.Applies(id, Builtin::kTuple) || module_.Applies(id, op::kList)) {
      if (!path.empty()) {
        const int64_t at = path.back() < 0 ? path.back() + std::ssize(sources) : path.back();
        if (at >= 0 && at < std::ssize(sources)) sources = sources.subspan(at, 1);
        path.pop_back();
      }
    } else if (module_.Applies(id, Builtin::kGetItem) || module_.Applies(id, op::kAt)) {
      const ir::Constant* index = module_.AsConstant(sources[1]);
      const bool is_constant = index != nullptr && index->dtype == ir::DType::kInt64;
      path.push_back(is_constant ? index->bits : INT64_MAX);
      sources = sources.first(1);
    } else if (module_.Applies(id, Builtin::kDepend)) {
      sources = sources.first(1);
    } else {
      outputs_.push_back(id);
      return;
    }
    for (const NodeId source : sources) Follow(source, path, entry);
  }

  const ir::Module& module_;
  GraphId scope_;
  std::vector<Visit> pending_;
  ir::HashSet<Visit> seen_;
  std::vector<Entry> entries_;
  ir::HashMap<std::pair<GraphId, Path>, size_t> entry_of_;
  std::vector<NodeId> outputs_;
};

void Prepare(TypedModule& program, GraphId scope, bool slices_activations) {
  const ir::Module& module = program.module();
  bool has_outputs = false;
  ir::HashSet<NodeId> outputs;
  std::vector<GraphId> members;
  for (const NodeId output : OutputFinder(module, scope).Run()) {
    const ir::Primitive* primitive = module.AppliedPrimitive(output);
    const bool slices = primitive != nullptr && primitive->Int("_slice_activation") != 0;
    AddMarks(program, output, {.is_kept = true, .is_sliced = slices_activations && slices});
    has_outputs |= primitive != nullptr;
    outputs.insert(output);
    members.push_back(module[output].owner);
  }
  for (GraphId graph{0}; graph.index < module.graph_count(); ++graph.index) {
    if (!IsWithin(module, graph, scope)) continue;
    for (const NodeId node : module[graph].body) AddMarks(program, node, {.is_in_scope = true});
    members.push_back(graph);
  }
  const auto has_work = [&](GraphId graph) {
    return std::any_of(module[graph].body.begin(), module[graph].body.end(), [&](NodeId node) {
      return !outputs.contains(node) && !IsPlumbing(module, node);
    });
  };
  if (!has_outputs || std::any_of(members.begin(), members.end(), has_work)) return;
  program.Warn({ir::Severity::kWarning, "idle-recompute", module.PlaceOf(module[scope].location),
                fmt::format("'{}' computes nothing but its outputs, which are kept; to recompute "
                            "those, give their operators the attribute _recompute = 1",
                            module[scope].name)});
}

}  // namespace

bool PrepareRecompute(TypedModule& program, bool slices_activations) {
  ir::Module& module = program.module();
  GraphId scope{0};
  while (scope.index < module.graph_count() && !module[scope].recomputes) ++scope.index;
  if (scope.index == module.graph_count()) return false;
  program.EnsureCompact();
  for (GraphId graph{0}; graph.index < module.graph_count(); ++graph.index) {
    if (std::exchange(module[graph].recomputes, false)) Prepare(program, graph, slices_activations);
  }
  return true;
}

}  // namespace anfer::optimizer
