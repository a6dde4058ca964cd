// A formula, and on a second line a condition: parsed, simplified, evaluated, and given to an
// analysis as a size and as a fact.

#include "test/fuzz/exercise.h"

using namespace anfer::fuzz;  // NOLINT(google-build-using-namespace)

namespace {

using anfer::Size;
using anfer::Sizes;

constexpr char kProgram[] = R"(
graph @main(%x: f32[d, 4], %y: f32[a, b], %z: f32[c, "a + 1"]) {
  %pooled = MaxPool(Unsqueeze(%x, i64[1]{0})) {kernel_shape = [2], strides = [2]}
  %cut = Slice(Concat(%x, %x) {axis = 0}, i64[1]{1}, Shape(%y) {end = 1})
  %sum = Add(Reshape(%x, i64[2]{-1, 8}), %z)
  return (%pooled, %cut, %sum)
})";

// Simplifying under a fact keeps the value wherever the fact holds.
void CheckValues(const Size& size, const std::vector<std::string>& facts) {
  const Sizes plain({"a", "b", "c", "a + 1"});
  const Sizes informed(plain.names(), facts);
  const Size simple = informed.Simplify(size);
  constexpr int64_t kSamples[][4] = {{0, 0, 0, 0}, {1, 1, 1, 1},  {2, 0, 7, 1},  {5, 12, 1, 3},
                                     {8, 8, 3, 0}, {1, 64, 2, 9}, {33, 4, 96, 2}};
  for (const auto& sample : kSamples) {
    const Sizes::Values values = {
        {"a", sample[0]}, {"b", sample[1]}, {"c", sample[2]}, {"a + 1", sample[3]}};
    if (!facts.empty() && !plain.Holds(facts[0], values).value_or(false)) continue;
    const std::optional<int64_t> before = plain.Evaluate(size, values);
    const std::optional<int64_t> after = plain.Evaluate(simple, values);
    Expect(!before || !after || before == after, "simplifying keeps a formula's value",
           simple.text());
  }
}

}  // namespace

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  static const anfer::Program program = anfer::Program::FromText(kProgram);
  const std::string_view text = AsText(data, size);
  const size_t end = text.find('\n');
  const Size formula(std::string(text.substr(0, end)));
  std::vector<std::string> facts;
  if (end != std::string_view::npos) facts.emplace_back(text.substr(end + 1));
  const auto checked = UnlessRefused([&] {
    CheckValues(formula, facts);
    return true;
  });
  if (checked) Exercise(program, {.dims = {{"d", formula}}, .facts = facts});
  return 0;
}
