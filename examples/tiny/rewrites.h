#pragma once

#include <optional>
#include <string>
#include <vector>

#include "anfer/extend.h"
#include "intervals.h"

namespace tiny {

inline std::string OperatorOf(const anfer::NodeView& node) {
  return node.op().value_or(anfer::Operator()).name;
}

inline std::optional<anfer::NodeView> DropCheck(anfer::RewriteSite& site) {
  if (OperatorOf(site.node()) != "tiny::Check") return std::nullopt;
  const std::vector<anfer::NodeView> operands = site.node().operands();
  const Intervals::Fact length = operands[0].FactOf<Intervals>();
  const Intervals::Fact index = operands[1].FactOf<Intervals>();
  if (index.low < 0 || index.high >= length.low) return std::nullopt;
  return operands[1];
}

inline std::optional<anfer::NodeView> DropAssumption(anfer::RewriteSite& site) {
  const std::string name = OperatorOf(site.node());
  const bool assumes =
      name == "tiny::Below" || name == "tiny::Above" || name.starts_with("tiny::At");
  return assumes ? std::optional(site.node().operands()[0]) : std::nullopt;
}

// They must run in this order, since the first needs the facts that the second takes away.
inline void AddRewrites(anfer::Compiler& compiler) {
  compiler.AddRewrite("drop-checks", DropCheck);
  compiler.AddRewrite("drop-assumptions", DropAssumption);
}

}  // namespace tiny
