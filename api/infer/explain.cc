#include <fmt/format.h>

#include "analysis/result/provenance.h"
#include "anfer/result.h"
#include "api/convert.h"
#include "api/state.h"
#include "ir/suggestion.h"

namespace anfer {
namespace {

// By the value's name, in the entry before any other graph; or else by the name of its node.
ir::NodeId FindValue(const detail::ProgramState& program, std::string_view name) {
  const ir::Module& module = program.module();
  for (const auto& layout : program.model.layouts) {
    for (const auto& value : layout.values) {
      if (value.name == name) return value.node;
    }
  }
  if (!program.is_onnx() && name.starts_with('%')) name.remove_prefix(1);
  ir::NodeId found;
  for (ir::NodeId id{0}; id.index < module.node_count() && !name.empty(); ++id.index) {
    const ir::Node& node = module[id];
    if (node.name == name && node.owner == module.entry()) return id;
    const bool is_named =
        node.name == name || (node.location.valid() && module[node.location].node == name);
    if (is_named && !found.valid()) found = id;
  }
  return found;
}

}  // namespace

std::string Result::Explain(std::string_view value) const {
  const ir::NodeId node = FindValue(*state_->program, value);
  if (!node.valid()) {
    std::vector<std::string> names;
    for (const std::vector<Value>* group : {&inputs(), &values(), &outputs()}) {
      for (const Value& each : *group) names.push_back(each.name);
    }
    detail::Fail("no-such-value",
                 fmt::format("{} has no value or node named '{}'{}", state_->program->name, value,
                             ir::DidYouMean(value, names)));
  }
  return analysis::Explain(state_->inference, node);
}

}  // namespace anfer
