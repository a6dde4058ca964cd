#pragma once

// Changes to a model's inputs and outputs. They throw ir::InputError for a name that does not fit.

#include <string>
#include <vector>

#include "analysis/result/inference.h"
#include "ir/module.h"

namespace anfer::optimizer {

// Makes every use of the input read the tensor, which must fit the input's declared type. The
// input stays, unread. The tensor's bytes must outlive the module.
void FixInput(ir::Module& module, const std::string& name, const ir::TensorLiteral& value);
// Likewise for every input that has a default. Returns their names.
std::vector<std::string> FreezeDefaults(ir::Module& module);

// The part of the analysed model that computes `outputs` from `inputs`, which are values of its
// main graph. With no outputs it keeps the model's. The model's own inputs stay, read or not.
ir::Module Extract(const analysis::Inference& inference, const std::vector<std::string>& inputs,
                   const std::vector<std::string>& outputs);

// The entry's parameters that nothing reads.
std::vector<std::string> UnreadInputs(const ir::Module& module);

}  // namespace anfer::optimizer
