#include "cli/command.h"

#include <fmt/format.h>

#include <cstdio>

namespace anfer::cli {

Result Session::Infer(const Program& program) const {
  Result result = engine.Infer(program, options);
  PrintDiagnostics(result.diagnostics());
  return result;
}

void Print(std::string_view text) { formats::io::WriteFile("-", text); }

void PrintDiagnostics(const std::vector<Diagnostic>& diagnostics) {
  constexpr size_t kMaxWarnings = 10;
  std::string text;
  size_t warnings = 0;
  for (const Diagnostic& diagnostic : diagnostics) {
    if (diagnostic.is_error || ++warnings <= kMaxWarnings) text += diagnostic.rendered + "\n";
  }
  if (warnings > kMaxWarnings) {
    text += fmt::format("{} more warnings; 'anfer infer --json' lists them all\n",
                        warnings - kMaxWarnings);
  }
  std::fwrite(text.data(), 1, text.size(), stderr);
}

}  // namespace anfer::cli
