#include "test/fuzz/exercise.h"

#include <cstdlib>
#include <iostream>
#include <utility>

namespace anfer::fuzz {

void Expect(bool holds, std::string_view promise, std::string_view evidence) {
  if (holds) return;
  std::cerr << "broken promise: " << promise << '\n' << evidence << '\n';
  std::abort();
}

std::optional<std::string> Exercise(const Program& program, Options options) {
  // The default takes seconds to reach, and minutes under the sanitizers.
  options.max_contexts = 2000;
  const std::optional<Result> result =
      UnlessRefused([&] { return Engine({.threads = 1}).Infer(program, options); });
  if (!result) return std::nullopt;
  Expect(!result->ToJson().empty() && !result->ToDot().empty(), "every result can be reported");
  result->ToSummary();
  UnlessRefused([&] { return result->Operations(); });
  if (!result->outputs().empty()) {
    UnlessRefused([&] { return result->Explain(result->outputs()[0].name); });
  }
  if (!result->ok()) return std::nullopt;
  return UnlessRefused([&] { return result->Annotated(); });
}

}  // namespace anfer::fuzz
