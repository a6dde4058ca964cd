#pragma once

// anfer's own rules, by set. docs/passes.md lists them.

#include <memory>
#include <vector>

#include "optimizer/rule.h"

namespace anfer::optimizer {

// In the order in which they are tried.
const std::vector<std::shared_ptr<const RuleSet>>& BuiltinRuleSets();

// Calls of partials become plain calls.
std::vector<Rule> PartialRules();
// What the branches of a selector bind moves to the call.
std::vector<Rule> SelectorPartialRules();
// The items of visible tuples and lists are read directly.
std::vector<Rule> TupleRules();

// An If whose condition is known becomes the nodes of its branch.
std::vector<Rule> BranchRules();
// Known values, and operators on constants, become constants.
std::vector<Rule> FoldingRules();
// Each distinct size is computed once in a graph.
std::vector<Rule> SizeRules();
// Operators that provably give back an operand, and decided choices.
std::vector<Rule> IdentityRules();
// Spelled-out norms and activations, where the model's version has the operator.
std::vector<Rule> FusionRules();
// Constant targets for Reshape, and merged chains of reshapes, transposes, casts and slices.
std::vector<Rule> LayoutRules();
// Batch norms, biases, factors, padding and transposes go into convolutions and matrix products.
std::vector<Rule> WeightRules();
// Cheaper arithmetic, and operands that broadcasting makes needless.
std::vector<Rule> ArithmeticRules();

// The bytes that folding may read and write in all: a multiple of the model's size.
int64_t FoldBudget(const ir::Module& module, int64_t max_growth);
// getitem(tuple(items...), index)  =>  the item, under this name.
Rule ReadTupleItem(std::string name);

// The parameters of a rule's functions.
using E = Editor&;
using M = const Match&;

}  // namespace anfer::optimizer
