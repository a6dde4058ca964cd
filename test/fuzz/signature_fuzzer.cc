// Any bytes as a file of signatures: parsed, and applied to operands of several kinds.

#include "test/fuzz/exercise.h"

using namespace anfer::fuzz;  // NOLINT(google-build-using-namespace)

namespace {

constexpr char kProgram[] = R"(
graph @main(%x: f32[b, s, 128], %y: f32[b, t, 128], %n: i64[4], %any: f16[*], %one: f32[]) {
  %a = my::A(%x, %y) {heads = 2}
  %b = my::B(%x) {k = -3, big = 9223372036854775807}
  %c = my::C(NonZero(%x), none, %n) -> 2
  %e = my::D(%any, %one)
  %f = my::A(%a, Relu(%b))
  return (Shape(%f), Concat(getitem(%c, 0), getitem(%c, 1)) {axis = 0}, %e, my::E())
})";

}  // namespace

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  static const anfer::Program program = anfer::Program::FromText(kProgram);
  const auto options = UnlessRefused([&] {
    anfer::Options given;
    given.rules.AddSignatures(AsText(data, size));
    return given;
  });
  if (options) Exercise(program, *options);
  return 0;
}
