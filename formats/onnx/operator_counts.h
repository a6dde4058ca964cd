#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "ir/module.h"

namespace anfer::formats::onnx {

// How often each operator stands in the module, a function's once for each call.
std::map<std::string, uint64_t> CountOperators(const ir::Module& module);

}  // namespace anfer::formats::onnx
