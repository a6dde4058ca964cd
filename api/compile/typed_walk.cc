#include "api/compile/typed_walk.h"

#include "analysis/engine/transfer.h"

namespace anfer::detail {

uint32_t TypedWalk::Swapped(uint32_t index) const {
  const uint32_t entry = module().entry().index;
  if (index == entry) return 0;
  return index == 0 ? entry : index;
}

analysis::ValueId TypedWalk::ValueOf(uint32_t /*context*/, ir::NodeId node) const {
  const analysis::ValueId value = program_->ValueOf(node);
  const ir::Constant* constant = module().AsConstant(node);
  const analysis::Domain known = domain();
  // Passes make constants without asking the domains.
  if (constant == nullptr || known.values.facts() == nullptr || known[value].facts.valid())
    return value;
  return analysis::Transfer(known).OfConstant(module(), *constant, value);
}

std::vector<uint32_t> TypedWalk::CalleesOf(uint32_t /*context*/, ir::NodeId apply) const {
  const ir::Primitive* primitive = module().AppliedPrimitive(apply);
  const std::span<const ir::NodeId> inputs = module()[apply].inputs;
  const bool has_body =
      primitive != nullptr && ir::IsHigherOrder(primitive->builtin) && inputs.size() > 1;
  const ir::GraphId callee = module().AsGraph(inputs[has_body ? 1 : 0]);
  return callee.valid() ? std::vector{ContextOf(callee)} : std::vector<uint32_t>();
}

}  // namespace anfer::detail
