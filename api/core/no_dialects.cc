// Stands in for each layer's linked.cc. The linker takes a file from an archive only for a symbol
// that is still undefined, so it then never reaches the tensor dialects.

#include "analysis/dialects/linked.h"
#include "analysis/engine/higher_order.h"
#include "analysis/rules/op_rule.h"
#include "ir/dialects/linked.h"
#include "optimizer/linked.h"
#include "vm/linked.h"

// anfer::core asks the linker for this symbol, so that this file is taken first.
extern "C" const char kAnferCore = 0;

namespace anfer {

ir::DialectSet ir::LinkedDialects() { return {}; }

const ir::OpTable<analysis::OpRule>& analysis::LinkedRules() {
  static const ir::OpTable<OpRule> none;
  return none;
}

const ir::OpTable<analysis::HigherOrderRule>& analysis::LinkedHigherOrderRules() {
  static const ir::OpTable<HigherOrderRule> none;
  return none;
}

std::vector<optimizer::RuleSet> optimizer::LinkedRuleSets() { return {}; }

optimizer::DialectPasses optimizer::LinkedPasses() {
  const auto decline = [](TypedModule& /*program*/) { return false; };
  return {decline, decline};
}

std::unique_ptr<vm::Operation> vm::PrepareLinkedOperator(const ir::Primitive& /*primitive*/) {
  return nullptr;
}

}  // namespace anfer
