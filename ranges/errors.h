#pragma once

#include <string>

#include "anfer/error.h"
#include "anfer/files.h"

namespace anfer::ranges {

inline Diagnostic DiagnosticOf(bool is_error, const std::string& code, const std::string& message,
                               const std::string& file) {
  const std::string place = file.empty() ? "" : file + ": ";
  return {.is_error = is_error,
          .code = code,
          .message = message,
          .file = file,
          .rendered = Printable(place + (is_error ? "error: " : "warning: ") + message + " [" +
                                code + "]")};
}

[[noreturn]] inline void Refuse(const std::string& code, const std::string& message,
                                const std::string& file = {}) {
  throw Error(DiagnosticOf(/*is_error=*/true, code, message, file));
}

}  // namespace anfer::ranges
