#pragma once

// Changes to a model's inputs and outputs. They throw ir::InputError for a name that does not fit.

#include <map>
#include <string>
#include <vector>

#include "analysis/result/inference.h"
#include "ir/module.h"

namespace anfer::optimizer {

// Makes every use of each input read its tensor, which must fit the input's declared type. The
// inputs stay, unread. The tensors' bytes must outlive the module.
void FixInputs(ir::Module& module, const std::map<std::string, ir::TensorLiteral>& values);
// Likewise for every input that has a default, but for those named. Returns their names.
std::vector<std::string> FreezeDefaults(ir::Module& module, const std::vector<std::string>& spared);
// The reverse: makes each constant the default of a new parameter of that name, which is read
// instead.
void MakeDefaults(ir::Module& module,
                  const std::vector<std::pair<std::string_view, ir::NodeId>>& constants);

// The part of the analysed model that computes `outputs` from `inputs`, which are values of its
// main graph. With no outputs it keeps the model's. The model's own inputs stay, read or not.
ir::Module Extract(const analysis::Inference& inference, const std::vector<std::string>& inputs,
                   const std::vector<std::string>& outputs);

// By node, whether the entry's result needs it.
std::vector<bool> NeededNodes(const ir::Module& module);

// The entry's parameters that nothing reads.
std::vector<std::string> UnreadInputs(const ir::Module& module);

}  // namespace anfer::optimizer
