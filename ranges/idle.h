#pragma once

// The nodes that bounds prove idle, for `simplify`.

#include <cstdint>
#include <optional>
#include <unordered_map>

#include "anfer/extend.h"
#include "ranges/step.h"

namespace anfer::ranges {

// Bounds only the values that it is asked about, from a few operators before them. It reads no
// large weight and assumes nothing. Use one for as long as the program's nodes keep their ids.
class IdleNodes {
 public:
  // The operand of a Clip, Relu or Abs that changes no element.
  std::optional<NodeView> DropLimit(RewriteSite& site);
  // The constant that a comparison gives, if it is small.
  std::optional<NodeView> FoldComparison(RewriteSite& site);
  // The operand that a Where always chooses.
  std::optional<NodeView> DropChoice(RewriteSite& site);

 private:
  const Port& PortOf(const NodeView& node, int depth);
  Step StepOf(const NodeView& node, const Operator& op, int depth);

  std::unordered_map<uint32_t, Port> ports_;
};

}  // namespace anfer::ranges
