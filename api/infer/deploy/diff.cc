#include "anfer/diff.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "anfer/files.h"
#include "api/infer/deploy/differences.h"
#include "api/state.h"
#include "formats/report/json.h"

namespace anfer {
namespace {

using formats::report::JsonString;

constexpr std::string_view kDifferenceKinds[] = {"break", "undecided", "change"};

std::string_view KindName(const Difference& difference) {
  return kDifferenceKinds[static_cast<int>(difference.kind)];
}

std::string FigureJson(const Size& size) {
  if (!size.known()) return "null";
  return size.number() ? size.text() : JsonString(size.text());
}

std::string ExampleJson(const Difference::Example& example) {
  if (example.shapes.empty()) return "null";
  std::vector<std::string> shapes;
  for (const auto& [name, shape] : example.shapes)
    shapes.push_back(fmt::format("{}:[{}]", JsonString(name), fmt::join(shape, ",")));
  std::vector<std::string> values;
  for (const auto& [name, value] : example.values)
    values.push_back(fmt::format("{}:{}", JsonString(name), value));
  return fmt::format(R"({{"shapes":{{{}}},"values":{{{}}}}})", fmt::join(shapes, ","),
                     fmt::join(values, ","));
}

std::string ExampleText(const Difference::Example& example) {
  constexpr size_t kMostShapes = 6;
  std::vector<std::string> parts;
  for (const auto& [name, value] : example.values)
    parts.push_back(fmt::format("{}={}", name, value));
  for (const auto& [name, shape] : example.shapes) {
    if (!example.values.contains(name))
      parts.push_back(fmt::format("{}[{}]", name, fmt::join(shape, ", ")));
  }
  if (parts.size() > kMostShapes) {
    parts.resize(kMostShapes);
    parts.emplace_back("...");
  }
  return fmt::to_string(fmt::join(parts, ", "));
}

// The options speak in the old model's names. Only an input's value means the same in both.
Result InferNew(const Engine& engine, const Program& model, const Options& options,
                const Result& before) {
  Options shared = detail::WithoutNames(options);
  Result open = engine.Infer(model, shared);
  open.OrThrow();
  for (const auto& [name, type] : open.inputs()) {
    const bool is_a_value = options.dims.contains(name) &&
                            std::ranges::count(before.sizes().integers(), name) > 0 &&
                            std::ranges::count(open.sizes().names(), name) == 0;
    if (!is_a_value || before.Find(name) == nullptr || *before.Find(name) != type) continue;
    if (const Size value = before.sizes().Simplify(Size::Named(name)); value.number())
      shared.dims[name] = value;
  }
  if (shared.dims.empty()) return open;
  // Where the new model fails for that value, the comparison finds an example.
  const Result narrowed = engine.Infer(model, shared);
  return narrowed.ok() ? narrowed : open;
}

}  // namespace

void detail::Comparison::Add(Difference difference, const std::string& detail) {
  const std::string key =
      fmt::format("{}:{}:{}{}", difference.code, detail.size(), detail, difference.subject);
  const auto [entry, is_new] = positions_.try_emplace(key, diff.differences.size());
  if (is_new) {
    diff.differences.push_back(std::move(difference));
  } else if (difference.kind < diff.differences[entry->second].kind) {
    diff.differences[entry->second] = std::move(difference);
  }
}

size_t Diff::Count(Difference::Kind kind) const {
  return std::ranges::count(differences, kind, &Difference::kind);
}

Diff DiffOf(const Engine& engine, const Program& old_model, const Program& new_model,
            const Options& options) {
  const Result before = engine.Infer(old_model, options);
  before.OrThrow();
  const Result after = InferNew(engine, new_model, options, before);
  detail::Comparison models(before, after);
  detail::Witnesses witnesses(engine, models.sizes, before, after, options);
  CompareInputs(models);
  CompareOutputNames(models);
  CompareCalls(models, witnesses);
  CompareOpsets(models);
  CompareCost(models, witnesses);
  std::ranges::stable_sort(models.diff.differences, {}, &Difference::kind);
  return std::move(models.diff);
}

std::string ToJson(const Diff& diff) {
  std::vector<std::string> differences;
  for (const Difference& each : diff.differences) {
    differences.push_back(fmt::format(
        "\n    {{\"kind\":\"{}\",\"code\":{},\"subject\":{},\"message\":{},\"example\":{}}}",
        KindName(each), JsonString(each.code), JsonString(each.subject), JsonString(each.message),
        ExampleJson(each.example)));
  }
  std::vector<std::string> cost;
  for (const auto& [name, before, after] : diff.cost) {
    cost.push_back(fmt::format("\n    {}:{{\"old\":{},\"new\":{}}}", JsonString(name),
                               FigureJson(before), FigureJson(after)));
  }
  return fmt::format(
      "{{\n  \"version\":1,\n  \"breaks\":{},\n  \"undecided\":{},\n  \"differences\":[{}],\n"
      "  \"cost\":{{{}}}\n}}\n",
      diff.Count(Difference::Kind::kBreak), diff.Count(Difference::Kind::kUndecided),
      fmt::join(differences, ","), fmt::join(cost, ","));
}

std::string ToSummary(const Diff& diff) {
  constexpr size_t kMostOfOneCode = 5;
  std::string text;
  std::map<std::pair<Difference::Kind, std::string>, size_t> seen;
  size_t left_out = 0;
  for (const Difference& each : diff.differences) {
    if (++seen[{each.kind, each.code}] > kMostOfOneCode) {
      ++left_out;
      continue;
    }
    text += fmt::format("{:<11}{}\n", KindName(each), Printable(each.message));
    if (!each.example.shapes.empty())
      text += fmt::format("{:<11}for example {}\n", "", Printable(ExampleText(each.example)));
  }
  if (left_out > 0) text += fmt::format("{} more like these; see --json\n", left_out);
  const size_t breaks = diff.Count(Difference::Kind::kBreak);
  const size_t undecided = diff.Count(Difference::Kind::kUndecided);
  text += breaks == 0 ? "no break found" : fmt::format("{} break{}", breaks, breaks > 1 ? "s" : "");
  if (undecided > 0) text += fmt::format(", {} undecided", undecided);
  return text + "; the outputs' elements were not compared\n";
}

}  // namespace anfer
