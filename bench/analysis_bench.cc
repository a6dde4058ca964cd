// Throughput of the analysis. Every iteration starts from empty caches.

#include <benchmark/benchmark.h>

#include <string>
#include <vector>

#include "analysis/engine/engine.h"
#include "analysis/engine/parallelism.h"
#include "analysis/result/inference.h"
#include "formats/text/parser.h"
#include "ir/builder.h"

namespace anfer {
namespace {

using ir::NodeId;
using Ints = std::vector<int64_t>;

// A transformer-like block of ten nodes, whose reshapes are computed from its input's shape.
NodeId AddBlock(ir::Builder& graph, NodeId x, NodeId heads) {
  const NodeId shape = graph.Op("Shape", {x});
  const NodeId front = graph.Op("Shape", {x}, {{"end", int64_t{2}}});
  const NodeId target = graph.Op("Concat", {front, heads}, {{"axis", int64_t{0}}});
  const NodeId split = graph.Op("Reshape", {x, target});
  const NodeId keys = graph.Op("Transpose", {split}, {{"perm", Ints{0, 1, 3, 2}}});
  const NodeId weights = graph.Op("Softmax", {graph.Op("MatMul", {split, keys})});
  return graph.Op("Add", {x, graph.Op("Reshape", {graph.Op("MatMul", {weights, split}), shape})});
}

NodeId AddInput(ir::Module& module, ir::Builder& graph) {
  module.SetEntry(graph.graph());
  return graph.Parameter("x", formats::text::ParseType("f32[batch, sequence, 64]"));
}

// Lengthens the sequence, so that what follows meets shapes that no cache has seen.
NodeId Lengthen(ir::Builder& graph, NodeId x, int64_t by) {
  return graph.Op("Pad", {x, graph.Ints(Ints{0, 0, 0, 0, by, 0})});
}

void Measure(benchmark::State& state, const ir::Module& module, int threads) {
  analysis::Statistics counts;
  for (auto iteration : state) {
    static_cast<void>(iteration);
    analysis::Engine engine(threads);
    const analysis::Inference inference(engine, module);
    if (!inference.diagnostics().empty()) state.SkipWithError("the workload has diagnostics");
    counts = inference.statistics();
  }
  analysis::Engine engine(1);
  const auto [work, span] = analysis::MeasureParallelism(*engine.Analyze(module));
  state.counters["work/span"] = static_cast<double>(work) / static_cast<double>(span);
  constexpr auto kRate = benchmark::Counter::kIsIterationInvariantRate;
  state.counters["nodes"] = {static_cast<double>(counts.nodes), kRate};
  state.counters["contexts"] = {static_cast<double>(counts.contexts), kRate};
}

// Arguments: nodes, and whether every block has shapes of its own.
void DeepFlatGraph(benchmark::State& state) {
  ir::Module module;
  ir::Builder main(module, "main");
  NodeId x = AddInput(module, main);
  const NodeId heads = main.Ints(Ints{4, 16});
  while (std::ssize(module[main.graph()].body) < state.range(0)) {
    x = AddBlock(main, state.range(1) != 0 ? Lengthen(main, x, 1) : x, heads);
  }
  main.Return(x);
  Measure(state, module, 1);
}
BENCHMARK(DeepFlatGraph)
    ->ArgNames({"nodes", "distinct"})
    ->ArgsProduct({{1'000, 10'000, 100'000}, {0, 1}})
    ->Unit(benchmark::kMillisecond);

// Arguments: calls of one function, each at another shape, and threads.
void IndependentCalls(benchmark::State& state) {
  ir::Module module;
  ir::Builder layer(module, "layer");
  NodeId y = layer.Parameter("y");
  const NodeId heads = layer.Ints(Ints{4, 16});
  for (int block = 0; block < 4; ++block) y = AddBlock(layer, y, heads);
  layer.Return(y);

  ir::Builder main(module, "main");
  const NodeId x = AddInput(module, main);
  std::vector<NodeId> results;
  for (int64_t call = 0; call < state.range(0); ++call) {
    results.push_back(main.Call(main.Function(layer.graph()), {Lengthen(main, x, call)}));
  }
  main.Return(main.Apply(ir::Builtin::kTuple, results));
  Measure(state, module, static_cast<int>(state.range(1)));
}
BENCHMARK(IndependentCalls)
    ->ArgNames({"calls", "threads"})
    ->ArgsProduct({{1'000, 10'000}, {1, 2}})
    ->UseRealTime()
    ->Unit(benchmark::kMillisecond);

}  // namespace
}  // namespace anfer
