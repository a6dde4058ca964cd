#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "anfer/anfer.h"
#include "anfer/dot.h"
#include "anfer/files.h"
#include "anfer/simplify.h"

namespace anfer::cli {

enum ExitStatus : int { kDone = 0, kInputAtFault = 1, kWrongUsage = 2 };

// Ends the program with kWrongUsage. anfer::Error ends it with kInputAtFault.
struct UsageError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// Where a command declares its arguments. `names` is "IN" for one that is positional, and otherwise
// like "-o,--output". Positional ones are required.
class Flags {
 public:
  virtual ~Flags() = default;
  virtual void Switch(const std::string& names, bool& given, const std::string& help) = 0;
  virtual void Value(const std::string& names, std::string& value, const std::string& placeholder,
                     const std::string& help) = 0;
  // May be repeated.
  virtual void Values(const std::string& names, std::vector<std::string>& values,
                      const std::string& placeholder, const std::string& help) = 0;
};

// Where a command is going to write.
struct Output {
  std::string path;                // Empty for nowhere.
  bool may_replace_input = false;  // It is the input again, rewritten in the same format.
};

// What the flags that every command takes have said.
struct Session {
  // Refuses an output or a drawing that would replace a file that the command needs.
  Program Load(const std::string& path, const Output& output = {}) const;
  // Also prints the diagnostics.
  Result Infer(const Program& program) const;
  // Writes the drawing, if one was asked for.
  template <typename Drawable>
  void Draw(const Drawable& drawable) const {
    if (!dot.empty()) WriteFile(dot, ToDot(drawable, focus));
  }

  Engine engine;
  Options options;
  int threads = 0;                      // 0 for one a core.
  std::string dot;                      // Where to write a drawing, if anywhere.
  std::vector<std::string> flag_files;  // The files that flags have read.
  CheckOptions::Runtime runtime = {};   // Empty unless Python runs the command.
  DotOptions focus = {};
};

class Command {
 public:
  virtual ~Command() = default;
  virtual void Declare(Flags& flags) = 0;
  virtual ExitStatus Run(Session& session) = 0;
  // If so, an Error that Run throws is printed as JSON too.
  virtual bool PrintsJson() const { return false; }
};

// An error, or else a warning, about a file as a whole.
Diagnostic About(const std::string& file, bool is_error, const std::string& code,
                 const std::string& message);

// Results go to standard output. A failed write throws, as a file's would.
void Print(std::string_view text);
// The report of a command that writes `output`. It goes to standard error if that is "-".
void PrintBeside(const std::string& output, const std::string& report);
// Diagnostics go to standard error.
void PrintDiagnostics(const std::vector<Diagnostic>& diagnostics);
// So does the table of --stats.
void PrintRuleUses(const std::map<std::string, uint64_t>& uses);

}  // namespace anfer::cli
