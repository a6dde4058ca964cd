// Analyses and compiles what the Python front end has written. Composites call back into Python,
// from any of the engine's threads.

#include <nanobind/stl/map.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include "python/binding/bindings.h"
#include "python/binding/code.h"
#include "python/binding/conversions.h"
#include "python/binding/domains.h"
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
  for (const nb::handle adapter : domains) options = options.With(PythonDomain(adapter));
  const nb::gil_scoped_release released;
  return Engine({.threads = threads}).Infer(program, options);
}

Code CompileScript(const Compiler& compiler, const Result& result, const std::string& backend,
                   nb::handle host, const nb::list& readings) {
  // Inlining the adapters of function values lays open more calls for the usual passes.
  const CompileOptions options{
      .backend = backend,
      .passes = {"expand-decompositions", "prepare-recompute", "inline", "tuples", "partials"},
      .keeps_results_fresh = true};
  return {compiler.Compile(result, options), host, readings};
}

}  // namespace

void BindJit(nb::module_& module) {
  module.def("infer_script", InferScript);
  module.def("compile_script", CompileScript);
}

}  // namespace anfer::python
