#include "formats/report/report.h"

#include <fmt/format.h>

#include <algorithm>

#include "analysis/domain/value_table.h"
#include "analysis/engine/analysis.h"
#include "analysis/symbolic/size_table.h"
#include "formats/stated_type.h"
#include "ir/hash_tables.h"

namespace anfer::formats::report {
namespace {

using analysis::ValueId;
using analysis::ValueKind;

std::string LabelOf(const ir::Module& module, ir::NodeId node) {
  if (!node.valid()) return "";
  const ir::Place place = module.PlaceOf(node);
  if (!place.node.empty() || place.line == 0) return place.node;
  return fmt::format("{}:{}", place.line, place.column);
}

class Reporter {
 public:
  explicit Reporter(const analysis::Inference& inference)
      : inference_(inference),
        module_(inference.module()),
        entry_(module_[module_.entry()]),
        types_(inference, analysis::Spelling::kReport) {}

  Report Make(std::span<const NamedNode> values) && {
    for (const ir::Parameter& parameter : entry_.parameters) {
      const ValueId value = inference_.ValueOf(parameter.node);
      report_.inputs.push_back(EntryFor(module_[parameter.node].name, value));
      AddSizeNames(value);
    }
    report_.value_names = inference_.analysis().program().inputs().value_names();
    AddOutputs();
    for (const NamedNode& value : values) {
      report_.values.push_back(EntryFor(value.name, inference_.ValueOf(value.node)));
    }
    report_.requirements = Claims(inference_.requirements());
    report_.assumptions = Claims(inference_.assumptions());
    for (const analysis::UnknownSize& size : inference_.unknowns()) {
      report_.unknowns.push_back(
          {size.name, LabelOf(module_, size.node), ir::Dim(types_.Of(size.lower)),
           ir::Dim(types_.Of(size.upper)),
           size.node.valid() && module_[size.node].owner == module_.entry()});
    }
    report_.first_gap = FirstGap();
    return std::move(report_);
  }

 private:
  Entry EntryFor(std::string_view name, ValueId value) {
    const auto [entry, added] = indexes_.try_emplace(value, report_.types.size());
    if (added) report_.types.push_back(types_.Of(value));
    return {std::string(name), entry->second};
  }

  // Declared types are shallow, so this may recurse.
  void AddSizeNames(ValueId id) {
    const analysis::AbstractValue& value = inference_.values()[id];
    for (const analysis::SizeId dim : value.dims) {
      if (!dim.valid()) continue;
      inference_.values().sizes().ForEachSymbol(dim, [this](analysis::SizeId symbol) {
        if (named_.insert(symbol).second) report_.size_names.push_back(inference_.Format(symbol));
      });
    }
    for (const ValueId child : value.children) AddSizeNames(child);
  }

  void AddOutputs() {
    const std::vector<std::string_view>& names = entry_.result_names;
    const ValueId result = inference_.ValueOf(entry_.result);
    const bool is_tuple = module_.Applies(entry_.result, ir::Builtin::kTuple);
    if (names.empty() && is_tuple && module_[entry_.result].arguments().empty()) return;
    if (names.size() <= 1) {
      const std::string_view own = module_[entry_.result].name;
      const std::string_view name = !names.empty() ? names[0] : own.empty() ? "result" : own;
      report_.outputs.push_back(EntryFor(name, result));
      return;
    }
    const analysis::AbstractValue& tuple = inference_.values()[result];
    for (size_t i = 0; i < names.size(); ++i) {
      // Going by the nodes keeps the other outputs when one of them fails.
      ValueId value = analysis::kUnknown;
      if (is_tuple && i < module_[entry_.result].arguments().size()) {
        value = inference_.ValueOf(module_[entry_.result].arguments()[i]);
      } else if (tuple.kind == ValueKind::kTuple && i < tuple.children.size()) {
        value = tuple.children[i];
      }
      report_.outputs.push_back(EntryFor(names[i], value));
    }
  }

  std::vector<Claim> Claims(const std::vector<analysis::Claim>& claims) const {
    std::vector<Claim> result;
    for (const analysis::Claim& claim : claims) {
      result.push_back({claim.condition, LabelOf(module_, claim.node)});
    }
    return result;
  }

  // What is missing from a value, or nothing.
  std::string_view Missing(ir::NodeId node) const {
    const analysis::AbstractValue& value = inference_.values()[inference_.ValueOf(node)];
    if (value.kind == ValueKind::kUnknown) return "type";
    if (value.kind != ValueKind::kTensor) return "";
    if (value.dtype == ir::DType::kUnknown) return "element type";
    return value.has_rank ? "" : "rank";
  }

  std::string FirstGap() const {
    for (const ir::Parameter& parameter : entry_.parameters) {
      if (const std::string_view missing = Missing(parameter.node); !missing.empty()) {
        return fmt::format("input '{}' declares no {}; give one with --input",
                           module_[parameter.node].name, missing);
      }
    }
    for (ir::NodeId node : entry_.body) {
      const std::string_view missing = Missing(node);
      if (missing.empty() || module_[node].name.empty()) continue;
      const std::string_view name = module_[node].name;
      if (module_.Applies(node, ir::Builtin::kGetItem)) node = module_[node].arguments()[0];
      const ir::Primitive* primitive = module_.AppliedPrimitive(node);
      return fmt::format("the {} of '{}', from {} at '{}'", missing, name,
                         primitive != nullptr ? primitive->QualifiedName() : "a call or branch",
                         LabelOf(module_, node));
    }
    return "";
  }

  const analysis::Inference& inference_;
  const ir::Module& module_;
  const ir::Graph& entry_;
  StatedTypes types_;
  ir::HashMap<ValueId, uint32_t> indexes_;
  ir::HashSet<analysis::SizeId> named_;
  Report report_;
};

}  // namespace

std::vector<NamedNode> NamedValues(const ir::Module& module) {
  const std::vector<ir::NodeId>& body = module[module.entry()].body;
  ir::HashSet<std::string_view> seen;
  std::vector<NamedNode> values;
  for (auto node = body.rbegin(); node != body.rend(); ++node) {
    const std::string_view name = module[*node].name;
    if (!name.empty() && seen.insert(name).second) values.push_back({name, *node});
  }
  std::reverse(values.begin(), values.end());
  return values;
}

std::string FrozenBatch(const analysis::Inference& inference) {
  const ir::Module& module = inference.module();
  const ir::Graph& entry = module[module.entry()];
  const auto input =
      std::find_if(entry.parameters.begin(), entry.parameters.end(),
                   [](const ir::Parameter& each) { return !each.default_value.valid(); });
  if (input == entry.parameters.end() || !input->type.valid()) return "";
  const std::vector<ir::Dim>& dims = module[input->type].dims;
  if (dims.size() < 2 || dims[0].kind != ir::Dim::Kind::kNumber) return "";
  const analysis::ValueTable& values = inference.values();
  const auto has_it = [&](ValueId id) {
    return !values[id].dims.empty() && values[id].dims[0].valid() &&
           values.sizes().AsConstant(values[id].dims[0]) == dims[0].number;
  };
  const ValueId result = inference.ValueOf(entry.result);
  const std::span<const ValueId> outputs =
      values[result].kind == ValueKind::kTuple ? values[result].children : std::span(&result, 1);
  if (!has_it(inference.ValueOf(input->node)) ||
      std::none_of(outputs.begin(), outputs.end(), has_it))
    return "";
  return fmt::format(
      "axis 0 of '{}' is fixed at {}: if that is the batch, 'anfer unfreeze' frees it",
      module[input->node].name, dims[0].number);
}

Report MakeReport(const analysis::Inference& inference, std::span<const NamedNode> values) {
  return Reporter(inference).Make(values);
}

}  // namespace anfer::formats::report
