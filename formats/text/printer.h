#pragma once

#include <functional>
#include <string>

#include "ir/module.h"

namespace anfer::formats::text {

// Gives the comment for a parameter or an application, or nothing.
using Annotate = std::function<std::string(ir::NodeId)>;

// The text of a well-formed module, which Parse reads back as the same program. Unnamed and
// repeated names are made unique. Throws ir::InputError if a deferred tensor cannot be loaded.
std::string Print(const ir::Module& module, const Annotate& annotate = {});

}  // namespace anfer::formats::text
