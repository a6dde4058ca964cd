// Analyses and compiles what the Python front end has written.

#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include "analysis/dialects/numpy_joins.h"
#include "analysis/engine/analysis.h"
#include "api/compile/compiler_state.h"
#include "api/convert.h"
#include "api/state.h"
#include "python/binding/bindings.h"
#include "python/binding/code.h"
#include "python/binding/conversions.h"
#include "python/binding/domains.h"
#include "python/binding/expansion.h"
#include "vm/compiler.h"

namespace anfer::python {
namespace {

using detail::Access;
using Facts = std::vector<std::string>;
using Dims = std::vector<std::pair<std::string, std::string>>;

// Those of analysis::Options: exact_paths, unroll_budget and max_contexts.
using Budgets = std::tuple<uint64_t, uint32_t, uint32_t>;

// Composites call back into Python, so all of this runs on one thread that holds the GIL.
class ScriptAnalysis {
 public:
  ScriptAnalysis(const Program& program, nb::object expand, bool keeps_sizes, Facts facts,
                 Dims dims, Budgets budgets, const nb::list& domains)
      : expand_(std::move(expand)),
        composites_("python", ExpanderOf(expand_), keeps_sizes),
        result_(detail::Guarded([&] {
          return Access::Wrap<Result>(std::make_shared<const detail::ResultState>(
              Access::StateOf(Engine({.threads = 1})), Access::StateOf(program),
              OptionsFor(program, std::move(facts), std::move(dims), budgets, domains), false));
        })) {}
  ScriptAnalysis(const ScriptAnalysis&) = delete;

  const Result& result() const { return result_; }

  Code Compile(const Compiler& compiler, const std::string& backend, nb::handle host,
               const nb::list& readings) {
    detail::CompilerState& state = *Access::StateOf(compiler);
    analysis::Analysis& analysis = Access::StateOf(result_)->inference.analysis();
    optimizer::PassManager passes = state.passes;
    passes.SetRewriteOptions({.keeps_results_fresh = true});
    passes.Register({"expand", [this](specialize::TypedModule& program) {
                       return composites_.Expand(program);
                     }});
    // Inlining the adapters of function values lays open more calls for the usual passes.
    const std::vector<std::string> first = {"expand", "prepare-recompute", "inline", "tuples",
                                            "partials"};
    return detail::Guarded([&] {
      return Code(vm::Compile(analysis, state.backends, {backend}, passes, first),
                  analysis.entry().result, host, readings);
    });
  }

 private:
  analysis::Options OptionsFor(const Program& program, Facts facts, Dims dims, Budgets budgets,
                               const nb::list& domains) {
    Options given;
    for (const nb::handle adapter : domains) given = given.With(PythonDomain(adapter));
    analysis::Options options = detail::ToInternal(given, detail::ModuleOf(program));
    options.dims = std::move(dims);
    options.facts = std::move(facts);
    options.may_assume = false;
    std::tie(options.exact_paths, options.unroll_budget, options.max_contexts) = budgets;
    options.join_policy = &analysis::NumpyJoinPolicy();
    options.find_custom_rule = [this](const ir::Primitive& primitive) {
      return composites_.RuleFor(primitive);
    };
    options.transfer_composite = std::bind_front(&specialize::Composites::Transfer, &composites_);
    return options;
  }

  nb::object expand_;
  specialize::Composites composites_;
  Result result_;
};

}  // namespace

void BindJit(nb::module_& module) {
  nb::class_<ScriptAnalysis>(module, "ScriptAnalysis")
      .def(nb::init<const Program&, nb::object, bool, Facts, Dims, Budgets, const nb::list&>())
      .def("result", &ScriptAnalysis::result, nb::rv_policy::reference_internal)
      .def("compile", &ScriptAnalysis::Compile);
}

}  // namespace anfer::python
