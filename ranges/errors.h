#pragma once

#include <string>

#include "anfer/error.h"
#include "anfer/files.h"

namespace anfer::ranges {

[[noreturn]] inline void Refuse(const std::string& code, const std::string& message) {
  throw Error({.code = code,
               .message = message,
               .rendered = "error: " + Printable(message) + " [" + code + "]"});
}

}  // namespace anfer::ranges
