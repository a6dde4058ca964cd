#include "cli/command.h"

#include <fmt/format.h>

#include <cstdio>

namespace anfer::cli {
namespace {

void RequireApart(const std::string& output, const std::vector<std::string>& needed,
                  std::string_view reason) {
  for (const std::string& file : needed) {
    if (IsSameFile(output, file))
      throw Error(About(output, /*is_error=*/true, "cannot-write",
                        fmt::format("{}; choose another output", reason)));
  }
}

}  // namespace

Program Session::Load(const std::string& path, const Output& output) const {
  Program program = engine.Load(path);
  const auto protect_inputs = [&](const Output& each) {
    if (each.path.empty()) return;
    RequireApart(each.path, flag_files, "a flag reads this file");
    if (each.may_replace_input) return;  // The library's own saving protects the weights.
    RequireApart(each.path, {path == "-" ? "/dev/stdin" : path}, "this file is the input");
    RequireApart(each.path, program.ExternalFiles(), "the model keeps its weights in this file");
  };
  protect_inputs(output);
  protect_inputs({dot});
  if (!output.path.empty())
    RequireApart(dot, {output.path, output.path + ".data"}, "both -o and --dot need this file");
  return program;
}

Result Session::Infer(const Program& program) const {
  Result result = engine.Infer(program, options);
  PrintDiagnostics(result.diagnostics());
  return result;
}

Diagnostic About(const std::string& file, bool is_error, const std::string& code,
                 const std::string& message) {
  return Rendered({.is_error = is_error, .code = code, .message = message, .file = file});
}

void Print(std::string_view text) { WriteFile("-", text); }

void PrintBeside(const std::string& output, const std::string& report) {
  if (output != "-") return Print(report);
  std::fputs(report.c_str(), stderr);
}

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

void PrintRuleUses(const std::map<std::string, uint64_t>& uses) {
  fmt::print(stderr, "{:<28}{:>8}\n", "rule", "uses");
  for (const auto& [rule, count] : uses) fmt::print(stderr, "{:<28}{:>8}\n", rule, count);
}

}  // namespace anfer::cli
