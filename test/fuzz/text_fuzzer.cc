// Any bytes as a text program: parsed, printed, parsed again, and analysed.

#include "test/fuzz/exercise.h"

using anfer::Program;
using namespace anfer::fuzz;  // NOLINT(google-build-using-namespace)

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const auto parse = [](const std::string& text) {
    return UnlessRefused([&] { return Program::FromText(text); });
  };
  const auto program = parse(std::string(AsText(data, size)));
  if (!program) return 0;
  const std::string printed = program->ToText();
  Expect(parse(printed).has_value(), "a printed program can be read", printed);
  Exercise(*program, {.may_assume = size % 2 == 0});
  return 0;
}
