#include "api/infer/deploy/input_sizes.h"

#include <algorithm>

#include "analysis/symbolic/format.h"
#include "api/convert.h"
#include "api/state.h"

namespace anfer::detail {
namespace {

bool HoldsOneInteger(const Type& type) {
  const ir::DType dtype = ToInternal(type.dtype);
  return type.kind == Type::Kind::kTensor && type.shape &&
         (ir::IsInteger(dtype) || dtype == ir::DType::kBool) &&
         std::ranges::all_of(*type.shape, [](const Size& size) { return size.number() == 1; });
}

}  // namespace

SizeId FormulaReader::Find(std::string_view name) const {
  const auto found = names_.find(std::string(name));
  return found == names_.end() ? SizeId{} : found->second;
}

SizeId FormulaReader::Read(const Size& size) const {
  if (size.number()) return algebra_.Constant(*size.number());
  if (size.is_name() || !size.known()) return Find(size.text());
  return ParseSize(algebra_, size.text(), [&](std::string_view name) { return Find(name); }).id;
}

ConditionId FormulaReader::ReadCondition(const std::string& text) const {
  return ParseCondition(algebra_, text, [&](std::string_view name) { return Find(name); }).id;
}

InputSizes::InputSizes(const Result& result) {
  ir::HashSet<std::string> unknown;
  for (const UnknownSize& size : result.unknowns()) unknown.insert(size.name);
  for (const std::string& name : result.sizes().names()) {
    if (!unknown.contains(name)) reader_.Bind(name, sizes_.emplace_back(vocabulary_.Add(name)));
  }
  for (const auto& [name, type] : result.inputs()) {
    if (!HoldsOneInteger(type) || reader_.Find(name).valid() || unknown.contains(name)) continue;
    const auto [lowest, highest] = ir::LimitsOf(ToInternal(type.dtype));
    reader_.Bind(name, values_.emplace_back(vocabulary_.Add(name, {lowest, highest})));
  }
}

std::vector<ConditionId> InputSizes::Accepted(const Result& result) const {
  std::vector<ConditionId> conditions;
  const auto add = [&](const std::string& text) {
    const ConditionId condition = reader_.ReadCondition(text);
    if (condition.valid()) conditions.push_back(condition);
  };
  for (const std::string& fact : result.sizes().facts()) add(fact);
  for (const Condition& assumption : result.assumptions()) add(assumption.text);
  if (!result.ok()) conditions.push_back(analysis::kNever);
  return conditions;
}

SizeId InputSizes::FormulaInName(SizeId size) const {
  const std::string_view name = algebra_.table().AsSymbol(size)->name;
  if (analysis::IsPlainName(name)) return {};
  const auto others = [&](std::string_view used) {
    return used == name ? SizeId{} : reader_.Find(used);
  };
  const SizeId formula = ParseSize(algebra_, name, others).id;
  return algebra_.table().AsConstant(formula) ? SizeId{} : formula;
}

std::vector<Wish> InputSizes::Wishes(std::span<const ConditionId> conditions, int64_t least,
                                     int64_t target) const {
  std::vector<Wish> wishes;
  for (const SizeId size : sizes_) wishes.push_back({size, {least, kLargestSought}, target});
  ir::HashSet<SizeId> mentioned;
  for (const ConditionId condition : conditions) {
    if (!condition.valid()) continue;
    algebra_.table().ForEachSymbol(condition, [&](SizeId symbol) { mentioned.insert(symbol); });
  }
  for (const SizeId value : values_) {
    if (!mentioned.contains(value)) continue;
    const analysis::Interval limits = algebra_.table().BoundsOf(value);
    wishes.push_back(
        {value,
         {std::max(limits.lower, -kLargestSought), std::min(limits.upper, kLargestSought)},
         1});
  }
  return wishes;
}

std::optional<std::vector<int64_t>> InputSizes::ShapeAt(const Type& type,
                                                        const Point& point) const {
  if (type.kind != Type::Kind::kTensor || !type.shape) return std::nullopt;
  std::vector<int64_t> shape;
  for (const Size& size : *type.shape) {
    shape.push_back(ValueAt(algebra_, reader_.Read(size), point).value_or(-1));
    if (shape.back() < 0) return std::nullopt;
  }
  return shape;
}

std::vector<Case> CasesOrWhole(const Result& result) {
  return result.cases().empty() ? std::vector<Case>{{"", result}} : result.cases();
}

ir::HashSet<std::string> DefaultedInputs(const Result& result) {
  const ir::Module& module = InferenceOf(result).module();
  ir::HashSet<std::string> names;
  for (const ir::Parameter& input : module[module.entry()].parameters) {
    if (input.default_value.valid()) names.emplace(module[input.node].name);
  }
  return names;
}

}  // namespace anfer::detail
