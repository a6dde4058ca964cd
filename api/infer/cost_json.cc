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

// The members that a case has too, each after `separator`.
std::string MembersOf(const Cost& cost, std::string_view separator) {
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
  std::string text = fmt::format(
      R"({0}"total":{1},{0}"weight_bytes":{2},{0}"operators":{{{3}{0}}},{0}"uncounted":[{4}])",
      separator, JsonOf(cost.total), cost.weight_bytes, operators, uncounted);
  if (cost.decoder) {
    text += fmt::format(
        R"(,{}"decoder":{{"cache_bytes_per_token":{},"multiply_adds_per_token":{}}})", separator,
        JsonOf(cost.decoder->cache_bytes_per_token), JsonOf(cost.decoder->multiply_adds_per_token));
  }
  return text;
}

std::string ReportWith(const Cost& cost, std::string_view last_members) {
  std::string cases;
  for (const auto& [condition, part] : cost.cases) {
    cases += fmt::format("{}\n  {{\"condition\":{},{}}}", cases.empty() ? "" : ",",
                         JsonString(condition), MembersOf(part, "\n   "));
  }
  if (!cases.empty()) cases = fmt::format(",\n  \"cases\":[{}]", cases);
  return fmt::format("{{\n  \"version\":1,{}{}{}\n}}\n", MembersOf(cost, "\n  "), cases,
                     last_members);
}

}  // namespace

std::string ToJson(const Cost& cost) { return ReportWith(cost, ""); }

std::string ToJson(const Cost& cost, const Fit& fit) {
  return ReportWith(cost, fmt::format(",\n  \"fit\":{{\"name\":{},\"value\":{},\"bytes\":{}}}",
                                      JsonString(fit.name), fit.value, fit.bytes));
}

}  // namespace anfer
