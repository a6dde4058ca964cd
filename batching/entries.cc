// Lets NonZero list the entries of all rows together, as a mixture of experts does in a dynamic
// export. The nodes that follow stay as they are, until a scatter leads back to the rows.
//
// That is right for one row by construction. For more it is a guess, which the caller must prove.

#include <algorithm>
#include <utility>

#include "batching/nodes.h"
#include "batching/vectorizer.h"

namespace anfer::batching {

std::optional<Batched> Vectorizer::VisitEntries(const NodeView& node, bool varies) {
  const std::string name = OperatorNameOf(node);
  const std::vector<NodeView> sources = SourcesOf(node);
  const auto has_entries = [&](const NodeView& each) { return entries_.contains(each.id()); };
  if (!(name == "NonZero" && varies) && std::none_of(sources.begin(), sources.end(), has_entries))
    return std::nullopt;
  const auto refuse = [&] { throw ErrorAt(&node, "not-batched", "it cannot take entries"); };
  if (!node.op() || !node.callees().empty() || IsOneOf(name, {"switch", "tuple"})) refuse();

  Batched result = Batched::Of(Batched::Kind::kShared, node);
  std::vector<Node> operands;
  for (const NodeView& operand : node.operands()) {
    Batched value = ValueOf(operand);
    const bool is_target = operands.empty() && name.starts_with("Scatter") && !has_entries(operand);
    if (is_target || !value.is_shared()) {
      const size_t axis = value.has_rows() ? value.layout.axis
                                           : FromStart(IntAttribute(*node.op(), "axis"),
                                                       value.shape.value_or(Shape()).size());
      if (!value.shape || axis >= value.rank()) refuse();
      // With one row, a merged layout is the source's own tensor.
      if (!value.has_rows() || !value.layout.is_merged)
        value = layouts().To(value, Layout::Merged(axis));
    }
    if (is_target) result = value;
    operands.push_back(value.node);
  }
  result.node = out_.Reapply(node, operands);
  if (result.is_shared()) entries_.insert(node.id());
  return result;
}

}  // namespace anfer::batching
