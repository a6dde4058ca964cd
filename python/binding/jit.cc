// Analyses and compiles what the Python front end has written. Composites call back into Python,
// from any of the engine's threads.

#include <nanobind/stl/map.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include "anfer/batching.h"
#include "anfer/extend.h"
#include "python/binding/bindings.h"
#include "python/binding/code.h"
#include "python/binding/conversions.h"
#include "python/binding/expansion.h"

namespace anfer::python {
namespace {

// Those of Options: exact_paths, unroll_budget and max_contexts.
using Budgets = std::tuple<uint64_t, uint32_t, uint32_t>;

Result InferScript(const Program& program, const nb::object& expand, bool keeps_sizes,
                   std::vector<std::string> facts, const std::map<std::string, std::string>& dims,
                   Budgets budgets, const nb::list& domains, int threads) {
  Options options{.dims = {dims.begin(), dims.end()},
                  .facts = std::move(facts),
                  .may_assume = false,
                  .joins_loosely = true};
  std::tie(options.exact_paths, options.unroll_budget, options.max_contexts) = budgets;
  options.rules.AddDecomposition("python::*", DecompositionOf(expand), {keeps_sizes});
  AddVmapRules(options.rules);
  for (const nb::handle adapter : domains) options = WithDomain(options, adapter);
  const nb::gil_scoped_release released;
  return Engine({.threads = threads}).Infer(program, options);
}

Executable ExecutableOf(const Compiler& compiler, const Result& result,
                        const std::string& backend) {
  // Inlining the adapters of function values lays open more calls for the usual passes.
  const CompileOptions options{
      .backend = backend,
      .passes = {"expand-decompositions", "prepare-recompute", "inline", "tuples", "partials"},
      .keeps_results_fresh = true};
  return compiler.Compile(result, options);
}

Code CompileScript(const Compiler& compiler, const Result& result, const std::string& backend,
                   nb::handle host, const nb::list& readings) {
  return {ExecutableOf(compiler, result, backend), host, readings};
}

// Each scope is resolved in a program whose calls are direct. Throws Error where one cannot be.
Code CompileVmapped(const Compiler& compiler, Result result, const std::string& backend,
                    nb::handle host, const nb::list& readings) {
  std::vector<std::string> passes = {"specialize", "expand-decompositions"};
  // Each round opens one more layer of function values, as in vmap(grad(f)).
  for (int round = 0; round < 4; ++round)
    passes.insert(passes.end(), {"partials", "selector-partials", "dead-code", "inline", "tuples"});
  passes.emplace_back("dead-code");
  // The types are settled by now, so no constant needs to be followed.
  Options options{.may_assume = false, .unroll_budget = 1, .joins_loosely = true};
  AddVmapRules(options.rules);
  const TypedProgram first = compiler.Optimize(result, passes);
  for (std::optional<Program> batched = Vmapped(first); batched;
       batched = Vmapped(compiler.Optimize(result, passes)))
    result = Engine({.threads = 1}).Infer(*batched, options);
  return {ExecutableOf(compiler, result, backend), host, readings, ContextsOf(first)[0].result()};
}

}  // namespace

void BindJit(nb::module_& module) {
  module.def("infer_script", InferScript);
  module.def("compile_script", CompileScript);
  module.def("compile_vmapped", CompileVmapped);
}

}  // namespace anfer::python
