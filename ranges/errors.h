#pragma once

#include <string>

#include "anfer/error.h"
#include "anfer/files.h"

namespace anfer::ranges {

[[noreturn]] inline void Refuse(const std::string& code, const std::string& message,
                                const std::string& file = {}) {
  throw Error(Rendered({.code = code, .message = message, .file = file}));
}

}  // namespace anfer::ranges
