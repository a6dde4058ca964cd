// Analysing and specializing f(x) = g(g(x)), nested: there are 2^levels call paths, and the time
// should be linear in the levels.

#include <benchmark/benchmark.h>

#include <string>

#include "analysis/engine/engine.h"
#include "analysis/result/inference.h"
#include "formats/text/parser.h"
#include "specialize/specializer.h"

namespace anfer {
namespace {

void DoubledCalls(benchmark::State& state, const std::string& innermost) {
  const auto name = [](int64_t level) { return "@f" + std::to_string(level); };
  std::string text = "graph @main(%x: f32[n]) { return " + name(state.range(0)) + "(%x) }\n" +
                     "graph @f0(%x) { " + innermost + " }\n";
  for (int64_t level = 0; level < state.range(0); ++level) {
    text += "graph " + name(level + 1) + "(%x) { return " + name(level) + "(" + name(level) +
            "(%x)) }\n";
  }
  const ir::Module module = formats::text::Parse(text, "levels");
  for ([[maybe_unused]] auto iteration : state) {
    analysis::Engine engine(1);
    analysis::Inference inference(engine, module);
    if (inference.HasErrors()) return state.SkipWithError("the workload has errors");
    state.counters["graphs"] = specialize::Specialize(inference.analysis()).module().graph_count();
  }
}

BENCHMARK_CAPTURE(DoubledCalls, Relu, "return Relu(%x)")
    ->Arg(20)
    ->Arg(40)
    ->Unit(benchmark::kMillisecond);
BENCHMARK_CAPTURE(DoubledCalls, Pad, "return Pad(%x, i64[2]{0, 1})")
    ->Arg(20)
    ->Arg(40)
    ->Unit(benchmark::kMillisecond);
BENCHMARK_CAPTURE(DoubledCalls, NonZero, "return Cast(Squeeze(NonZero(%x), i64[1]{0})) {to = f32}")
    ->Arg(20)
    ->Arg(40)
    ->Unit(benchmark::kMillisecond);

}  // namespace
}  // namespace anfer
