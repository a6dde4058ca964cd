#pragma once

#include <string>

#include "anfer/error.h"
#include "anfer/files.h"

namespace anfer::ranges {

[[noreturn]] inline void Refuse(const std::string& code, const std::string& message,
                                const std::string& file = {}) {
  const std::string place = file.empty() ? "" : file + ": ";
  throw Error({.code = code,
               .message = message,
               .file = file,
               .rendered = Printable(place + "error: " + message + " [" + code + "]")});
}

}  // namespace anfer::ranges
