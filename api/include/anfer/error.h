#pragma once

#include <stdexcept>
#include <string>
#include <utility>

#include "anfer/export.h"

namespace anfer {

struct Diagnostic {
  bool is_error = true;  // Otherwise a warning.
  std::string code;      // Stable and in kebab case: "unknown-operator".
  std::string message;
  std::string file;
  std::string node;
  int line = 0;  // From 1, in a text program.
  int column = 0;
  // For a terminal: the place, the message and the chain of calls, with no last newline.
  std::string rendered;
  // Of a failed run, a finer code, if there is one: "division-by-zero", "overflow", "index-range",
  // "call-depth", or the code that the program's own check names.
  std::string cause = {};
};

// The diagnostic with `rendered` made from its other members, as the library's own are.
ANFER_API Diagnostic Rendered(Diagnostic diagnostic);

// What every call throws for an input or an argument that it cannot use. Faults that analysis finds
// in a readable program are not thrown; they are the result's diagnostics.
class ANFER_API Error : public std::runtime_error {
 public:
  explicit Error(Diagnostic diagnostic)
      : std::runtime_error(diagnostic.rendered), diagnostic_(std::move(diagnostic)) {}

  const Diagnostic& diagnostic() const { return diagnostic_; }
  // A report like Result::ToJson's that holds this diagnostic alone.
  std::string ToJson(bool one_line = false) const;

 private:
  Diagnostic diagnostic_;
};

}  // namespace anfer
