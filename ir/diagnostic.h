#pragma once

#include <cstdint>
#include <exception>
#include <string>
#include <string_view>
#include <vector>

namespace anfer::ir {

// Where a message points. It owns its text, so it outlives the module.
struct Place {
  std::string file;
  uint32_t line = 0;    // From 1; 0 if the input has no lines.
  uint32_t column = 0;  // From 1, in bytes.
  uint32_t length = 0;
  std::string line_text;
  std::string node;  // The ONNX node's name, or the name of the value.
};

enum class Severity : uint8_t { kWarning, kError };

struct Note {
  Place place;
  std::string message;
};

struct Diagnostic {
  Severity severity = Severity::kError;
  std::string code;  // Stable and in kebab case: "inner-dims".
  Place place;
  std::string message;
  std::vector<Note> notes;
  std::string cause;  // Of a failed run, a finer code: "division-by-zero". May be empty.
};

// The text for a terminal, ending in a newline: the message, the line with a caret, the notes.
std::string Render(const Diagnostic& diagnostic);

// Escapes control characters and invalid UTF-8, so that users' text stays text in a terminal.
std::string Printable(std::string_view text);

// Thrown for input that cannot be read at all.
class InputError : public std::exception {
 public:
  explicit InputError(Diagnostic diagnostic);
  InputError(std::string code, Place place, std::string message);

  const Diagnostic& diagnostic() const { return diagnostic_; }
  const char* what() const noexcept override { return rendered_.c_str(); }

 private:
  Diagnostic diagnostic_;
  std::string rendered_;
};

}  // namespace anfer::ir
