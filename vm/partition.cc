#include "vm/partition.h"

#include <algorithm>

namespace anfer::vm {
namespace {

using ir::Builtin;
using ir::NodeId;
using specialize::TypedModule;

bool IsPlumbing(const ir::Module& module, NodeId node) {
  return module.Applies(node, Builtin::kTuple) || module.Applies(node, Builtin::kGetItem) ||
         module.Applies(node, Builtin::kDepend) || module.Applies(node, Builtin::kUpdateState);
}

bool IsCut(const TypedModule& program, NodeId id, const Backend& backend) {
  const ir::Module& module = program.module();
  const std::span<const NodeId> operands = ValueOperands(module, id);
  const auto holds_function = [&](NodeId node) { return program.TypeOf(node).has_functions; };
  if (holds_function(id) || std::any_of(operands.begin(), operands.end(), holds_function))
    return true;
  const ir::Primitive* primitive = module.AppliedPrimitive(id);
  if (primitive == nullptr) {
    const ir::GraphId callee = module.AsGraph(module[id].callee());
    return !callee.valid() || !module[callee].fused || !backend.Supports(program, id);
  }
  switch (primitive->builtin) {
    case Builtin::kSwitch:
    case Builtin::kSwitchLayer:
    case Builtin::kPartial:
    case Builtin::kDispatch:
    case Builtin::kOrder:
      return true;
    default:
      // What it hides may change between runs, so no back end may keep a copy.
      return module.Applies(id, op::kOpaque) || !backend.Supports(program, id);
  }
}

}  // namespace

std::span<const NodeId> ValueOperands(const ir::Module& module, NodeId apply) {
  const std::span<const NodeId> operands = module[apply].arguments();
  if (module.Applies(apply, Builtin::kOrder)) return {};
  const bool only_orders =
      module.Applies(apply, Builtin::kDepend) || module.Applies(apply, Builtin::kUpdateState);
  return only_orders && !operands.empty() ? operands.first(1) : operands;
}

std::vector<Part> Partition(const TypedModule& program, ir::GraphId graph, const Backend& backend,
                            bool isolates) {
  return Partition(program, program.module()[graph].body, backend, isolates);
}

std::vector<Part> Partition(const TypedModule& program, std::span<const NodeId> body,
                            const Backend& backend, bool isolates) {
  const ir::Module& module = program.module();
  std::vector<Part> parts;
  size_t start = 0;
  std::string target;
  bool has_work = false;
  const auto close_run = [&](size_t end) {
    if (has_work) parts.push_back({body.subspan(start, end - start), true, target});
    for (; !has_work && start < end; ++start) parts.push_back({body.subspan(start, 1)});
    start = end;
    has_work = false;
  };
  for (size_t at = 0; at < body.size(); ++at) {
    if (IsCut(program, body[at], backend)) {
      close_run(at);
      close_run(at + 1);
      continue;
    }
    if (isolates) close_run(at);
    if (IsPlumbing(module, body[at])) continue;
    std::string device = backend.TargetOf(program, body[at]);
    if (has_work && device != target) close_run(at);
    target = std::move(device);
    has_work = true;
  }
  close_run(body.size());
  return parts;
}

}  // namespace anfer::vm
