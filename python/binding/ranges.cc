// Bounds and half precision. Reports cross as JSON and summaries.

#include "anfer/ranges.h"

#include <nanobind/stl/map.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>

#include "python/binding/bindings.h"
#include "python/binding/conversions.h"
#include "python/binding/domains.h"

namespace anfer::python {

void BindRanges(nb::module_& module) {
  nb::class_<RangeDomain>(module, "RangeDomain")
      .def("__init__",
           [](RangeDomain* self, const std::map<std::string, std::pair<double, double>>& given,
              bool may_assume, int threads) {
             InputRanges inputs;
             for (const auto& [name, ends] : given) inputs[name] = {ends.first, ends.second};
             new (self) RangeDomain({std::move(inputs), may_assume, threads});
           })
      .def("reports", [](const RangeDomain& self, const Result& result) {
        const Ranges ranges = [&] {
          const nb::gil_scoped_release released;
          return RangesOf(result, self);
        }();
        nb::list others;
        for (const Diagnostic& each : ranges.diagnostics) others.append(ToPython(each));
        return nb::make_tuple(ToJson(ranges), ToSummary(ranges), others);
      });
}

Options WithDomain(const Options& options, nb::handle domain) {
  return nb::isinstance<RangeDomain>(domain) ? options.With(nb::cast<RangeDomain>(domain))
                                             : options.With(PythonDomain(domain));
}

}  // namespace anfer::python
