// The differences that need no search.

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "api/infer/deploy/differences.h"
#include "api/state.h"
#include "formats/onnx/messages.h"

namespace anfer::detail {
namespace {

using enum Difference::Kind;

std::vector<std::string> NamesOfValues(const std::vector<Value>& values) {
  std::vector<std::string> names;
  for (const Value& value : values) names.push_back(value.name);
  return names;
}

void CompareOrder(Comparison& models, const std::string& role, std::vector<std::string> before,
                  std::vector<std::string> after) {
  const std::set<std::string> old_names(before.begin(), before.end());
  const std::set<std::string> new_names(after.begin(), after.end());
  std::erase_if(before, [&](const std::string& name) { return !new_names.contains(name); });
  std::erase_if(after, [&](const std::string& name) { return !old_names.contains(name); });
  if (before == after) return;
  models.Add({kChange, role + "-order", "",
              fmt::format("the {}s are in another order; a caller must go by their names", role)});
}

// Pairs the axes of one input. The first axis that has a name of the new model gives it its
// meaning.
void PairAxes(Comparison& models, const std::string& input, const Type& before, const Type& after,
              std::vector<std::pair<DeclaredSize, Size>>& pairs) {
  const bool is_narrower =
      (before.kind == Type::Kind::kUnknown && after.kind != Type::Kind::kUnknown) ||
      (before.dtype == DType::kUnknown && after.dtype != DType::kUnknown);
  if (is_narrower || before.shape.has_value() != after.shape.has_value()) {
    models.Add(
        {kUndecided, "input-type", input,
         fmt::format("input '{}' was {} and is {}", input, before.ToString(), after.ToString())});
  }
  for (size_t at = 0; at < std::min(before.items.size(), after.items.size()); ++at)
    PairAxes(models, input, before.items[at], after.items[at], pairs);
  if (!before.shape || !after.shape || before.shape->size() != after.shape->size()) return;
  for (size_t axis = 0; axis < before.shape->size(); ++axis) {
    const Size& was = (*before.shape)[axis];
    const Size& is = (*after.shape)[axis];
    const SizeId given = models.sizes.reader().Read(was);
    if (!is.known()) continue;
    if (!is.is_name() || models.translation.Find(is.text()).valid()) {
      pairs.push_back({{input, axis, given, {}, is.number().has_value()}, is});
      continue;
    }
    if (given.valid()) models.translation.Bind(is.text(), given);
    if (was.is_name() && was.text() != is.text()) {
      models.Add({kChange, "size-renamed", was.text(),
                  fmt::format("size '{}' is called '{}'", was.text(), is.text())});
    }
  }
}

// The defaults that are a few integers or booleans, and so may decide sizes and branches.
std::map<std::string, std::string> IntegerDefaults(const Result& result) {
  const analysis::Inference& inference = InferenceOf(result);
  const ir::Module& module = inference.module();
  std::map<std::string, std::string> defaults;
  for (const ir::Parameter& input : module[module.entry()].parameters) {
    if (!input.default_value.valid()) continue;
    const analysis::ValueId value = inference.ValueOf(input.default_value);
    if (!inference.values()[value].elements.empty())
      defaults[std::string(module[input.node].name)] = inference.Format(value);
  }
  return defaults;
}

// By domain, with the IR version under the empty name. Nothing for a text program.
std::map<std::string, int64_t> VersionsOfModel(const Result& result) {
  const ProgramState& program = *Access::StateOf(result)->program;
  if (!program.is_onnx()) return {};
  const formats::onnx::ModelMessage message(program.model.bytes);
  std::map<std::string, int64_t> versions{{"", message.ir_version}};
  for (const auto& [domain, version] : message.opsets)
    versions[domain.empty() ? "ai.onnx" : std::string(domain)] = version;
  return versions;
}

}  // namespace

std::string_view FormChange(const Type& before, const Type& after) {
  if (before.kind == Type::Kind::kUnknown || after.kind == Type::Kind::kUnknown) return "";
  if (before.kind != after.kind || before.items.size() != after.items.size()) return "kind";
  if (before.dtype != after.dtype && before.dtype != DType::kUnknown &&
      after.dtype != DType::kUnknown) {
    return "dtype";
  }
  if (before.shape && after.shape && before.shape->size() != after.shape->size()) return "rank";
  for (size_t at = 0; at < before.items.size(); ++at) {
    const std::string_view change = FormChange(before.items[at], after.items[at]);
    if (!change.empty()) return change;
  }
  return "";
}

void CompareInputs(Comparison& models) {
  const ir::HashSet<std::string> had_default = DefaultedInputs(models.before);
  const ir::HashSet<std::string> has_default = DefaultedInputs(models.after);
  const auto refuse = [&](const std::string& code, const std::string& input, std::string message) {
    models.Add({kBreak, "input-" + code, input, std::move(message)});
  };
  const std::map<std::string, std::string> old_numbers = IntegerDefaults(models.before);
  const std::map<std::string, std::string> new_numbers = IntegerDefaults(models.after);
  std::map<std::string, const Type*> unpaired;
  for (const Value& input : models.after.inputs()) unpaired[input.name] = &input.type;
  std::vector<std::pair<DeclaredSize, Size>> pairs;
  for (const auto& [name, before] : models.before.inputs()) {
    const auto paired = unpaired.extract(name);
    if (paired.empty()) {
      refuse("removed", name, fmt::format("input '{}' is gone", name));
      continue;
    }
    // A runtime takes a plain value for an optional one.
    const Type* after = paired.mapped();
    const bool was_optional = before.kind == Type::Kind::kOptional;
    const bool is_optional = after->kind == Type::Kind::kOptional;
    if (is_optional && !was_optional) after = &after->items.at(0);
    if (const std::string_view change = FormChange(before, *after); !change.empty()) {
      refuse(
          std::string(change), name,
          fmt::format("input '{}' was {} and is {}", name, before.ToString(), after->ToString()));
    }
    if (had_default.contains(name) && !has_default.contains(name) && !is_optional)
      refuse("required", name, fmt::format("input '{}' has lost its default", name));
    if (const auto was = old_numbers.find(name), is = new_numbers.find(name);
        was != old_numbers.end() && is != new_numbers.end() && was->second != is->second) {
      models.Add({kUndecided, "input-default", name,
                  fmt::format("the default of input '{}' was {} and is {}", name, was->second,
                              is->second)});
    }
    PairAxes(models, name, before, *after, pairs);
  }
  for (const auto& [name, type] : unpaired) {
    if (has_default.contains(name) || type->kind == Type::Kind::kOptional) {
      models.Add({kChange, "input-added", name,
                  fmt::format("input '{}' is new, and may be left out", name)});
    } else {
      refuse("added", name, fmt::format("input '{}' is new, and has no default", name));
    }
  }
  for (auto& [size, text] : pairs) {
    size.declared = models.translation.Read(text);
    models.declared.push_back(size);
  }
  const std::vector<std::string>& new_sizes = models.after.sizes().names();
  for (const SizeId value : models.sizes.values()) {
    const std::string name = models.sizes.Spell(value);
    if (std::ranges::count(new_sizes, name) == 0) models.translation.Bind(name, value);
  }
  CompareOrder(models, "input", NamesOfValues(models.before.inputs()),
               NamesOfValues(models.after.inputs()));
}

void CompareOutputNames(Comparison& models) {
  const std::vector<std::string> before = NamesOfValues(models.before.outputs());
  const std::vector<std::string> after = NamesOfValues(models.after.outputs());
  std::set<std::string> added(after.begin(), after.end());
  for (const std::string& name : std::set<std::string>(before.begin(), before.end())) {
    if (added.erase(name) == 0)
      models.Add({kBreak, "output-removed", name, fmt::format("output '{}' is gone", name)});
  }
  for (const std::string& name : added)
    models.Add({kChange, "output-added", name, fmt::format("output '{}' is new", name)});
  CompareOrder(models, "output", before, after);
}

void CompareOpsets(Comparison& models) {
  std::map<std::string, std::pair<std::string, std::string>> versions;
  for (const auto& [domain, version] : VersionsOfModel(models.before))
    versions[domain] = {std::to_string(version), "none"};
  for (const auto& [domain, version] : VersionsOfModel(models.after))
    versions.try_emplace(domain, "none", "").first->second.second = std::to_string(version);
  for (const auto& [domain, both] : versions) {
    if (both.first == both.second) continue;
    const std::string what = domain.empty() ? "IR version" : "opset " + domain;
    models.Add({kChange, domain.empty() ? "ir-version" : "opset", domain,
                fmt::format("{}: {} -> {}", what, both.first, both.second)});
  }
}

}  // namespace anfer::detail
