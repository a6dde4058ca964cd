// Any bytes as a model: read, analysed, reported, annotated and read again.

#include "test/fuzz/exercise.h"

using anfer::Program;
using namespace anfer::fuzz;  // NOLINT(google-build-using-namespace)

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const auto program = UnlessRefused([&] { return Program::ViewOnnx(AsText(data, size)); });
  if (!program) return 0;
  UnlessRefused([&] { return program->ToText(); });
  if (const auto annotated = Exercise(*program, {.trust_defaults = size % 2 == 0})) {
    Expect(UnlessRefused([&] { return Program::ViewOnnx(*annotated); }).has_value(),
           "an annotated model can be read");
  }
  return 0;
}
