// Any bytes as the axis map of a custom operator: parsed, and followed by the domain of rows.

#include "anfer/batching.h"
#include "test/fuzz/exercise.h"

using namespace anfer::fuzz;  // NOLINT(google-build-using-namespace)

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  static const anfer::Program program = anfer::Program::FromText(R"(
    graph @main(%x: f32[b, s, 8], %w: f32[8], %m: f32[b, 8]) {
      return (my::A(%x, %w), my::A(%m, %w), my::B(%m), my::C(%x) -> 2)
    })");
  UnlessRefused([&] {
    anfer::Options options;
    options.rules.AddSignatures(
        "my.A: (T[..., d], T[d]) -> T[..., d]\nmy.B: (T[n, d]) -> T[n, 2, d // 2]\n"
        "my.C: (T[n, s, d]) -> (T[n*s, d], T[n])");
    if (size == 0) return std::string();
    options.rules.SetAxisMap(std::string("my::") + "ABC"[data[0] % 3],
                             std::string(AsText(data + 1, size - 1)));
    return ToJson(BatchabilityOf(anfer::Engine({.threads = 1}), program, options));
  });
  return 0;
}
