#include "analysis/dialects/onnx_loops.h"
#include "analysis/engine/higher_order.h"

namespace anfer::analysis {

const HigherOrderRule& HigherOrderRuleOf(const ir::Primitive& primitive) {
  static const ir::OpTable<HigherOrderRule> rules = {OnnxLoopRules()};
  return *rules.FindForAnyMode(primitive);
}

}  // namespace anfer::analysis
