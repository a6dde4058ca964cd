#include <fmt/format.h>

#include "anfer/cost.h"
#include "formats/report/json.h"

namespace anfer {
namespace {

using formats::report::JsonString;

std::string JsonOf(const Size& size) {
  return size.number() ? size.text() : JsonString(size.text());
}

std::string JsonOf(const CostRow& row) {
  return fmt::format(R"({{"nodes":{},"parameters":{},"multiply_adds":{},"peak_bytes":{}}})",
                     row.nodes, row.parameters, JsonOf(row.multiply_adds), JsonOf(row.peak_bytes));
}

}  // namespace

std::string ToJson(const Cost& cost) {
  std::string operators;
  for (const CostRow& row : cost.operators) {
    operators += fmt::format("{}\n    {}:{}", operators.empty() ? "" : ",", JsonString(row.name),
                             JsonOf(row));
  }
  std::string uncounted;
  for (const auto& [node, what] : cost.uncounted) {
    uncounted += fmt::format("{}\n    {{\"node\":{},\"what\":{}}}", uncounted.empty() ? "" : ",",
                             JsonString(node), JsonString(what));
  }
  return fmt::format(
      "{{\n  \"version\":1,\n  \"total\":{},\n  \"operators\":{{{}\n  }},\n  "
      "\"uncounted\":[{}]\n}}\n",
      JsonOf(cost.total), operators, uncounted);
}

}  // namespace anfer
