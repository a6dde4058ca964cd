#pragma once

// What the analysis knows of the dialects in ir/dialects/linked.h.

#include "ir/op_table.h"

namespace anfer::analysis {

struct HigherOrderRule;
struct OpRule;

const ir::OpTable<OpRule>& LinkedRules();
// Every higher-order operator has one, at every version.
const ir::OpTable<HigherOrderRule>& LinkedHigherOrderRules();

}  // namespace anfer::analysis
