// Axis maps in the public types.

#include "api/infer/axis_map.h"

#include <algorithm>
#include <map>
#include <utility>

#include "analysis/axes/axis_map.h"
#include "analysis/domain/fact_flow.h"
#include "api/convert.h"
#include "api/infer/axis_notation.h"
#include "api/infer/operand_text.h"
#include "api/infer/rules.h"
#include "ir/registry.h"

namespace anfer {

bool AxisMap::IsShapeOperand(size_t operand) const {
  return std::find(shape_operands.begin(), shape_operands.end(), operand) != shape_operands.end();
}

std::string AxisMap::ToString() const {
  constexpr std::string_view kLetters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ?";
  std::map<uint32_t, char> letters;
  std::map<Role, std::string> by_role;
  const auto spell = [&](const std::vector<Axes>& tensors) {
    std::string text;
    for (const Axes& tensor : tensors) {
      if (&tensor != tensors.data()) text += ',';
      for (const Axis& axis : tensor) {
        std::string word;
        for (const uint32_t factor : axis) {
          const auto [entry, is_new] =
              letters.try_emplace(factor, kLetters[std::min(letters.size(), kLetters.size() - 1)]);
          if (is_new) by_role[factors.at(factor).role] += entry->second;
          word += entry->second;
        }
        text += word.size() == 1 ? word : word.empty() ? "1" : "(" + word + ")";
      }
    }
    return text;
  };
  std::string text = spell(operands);
  text += "->" + spell(results);
  if (by_role.contains(Role::kReduced)) text += " +" + by_role[Role::kReduced];
  return by_role.contains(Role::kMixed) ? text + " ~" + by_role[Role::kMixed] : text;
}

void Rules::SetAxisMap(std::string name, const std::string& notation) {
  const detail::ParsedAxisMap checked(name, notation);
  SetAxisMap(std::move(name),
             [notation](const Operator&, const std::vector<Operand>&) { return notation; });
}

void Rules::SetAxisMap(std::string name, AxisNotation notation) {
  if (!notation) detail::Fail("bad-option", "an axis map needs its function");
  axis_maps_[std::move(name)] = std::move(notation);
}

const AxisNotation* Rules::FindAxisMap(std::string_view name) const {
  const auto found = axis_maps_.find(name);
  return found == axis_maps_.end() ? nullptr : &found->second;
}

namespace detail {
namespace {

AxisMap PublicAxisMap(analysis::AxisMap map, const SizeSpace& space) {
  AxisMap shown{{},
                std::move(map.operands),
                std::move(map.results),
                std::move(map.shape_operands),
                map.is_elementwise};
  for (const analysis::AxisMap::Factor& factor : map.factors) {
    shown.factors.push_back({space.Wrap(factor.size), static_cast<AxisMap::Role>(factor.role),
                             factor.broadcasts, factor.is_fixed});
  }
  return shown;
}

std::optional<AxisMap> StatedAxisMap(const AxisNotation& notation, const ir::Primitive& primitive,
                                     std::span<const analysis::ValueId> operands,
                                     analysis::ValueId result, const analysis::Domain& domain,
                                     const SizeSpace& space) {
  const auto shapes_of = [&](std::span<const analysis::ValueId> values) {
    std::optional<ParsedAxisMap::Shapes> shapes(std::in_place);
    for (const analysis::ValueId value : values) {
      shapes->push_back(space.ShapeOf(domain[value]));
      if (!shapes->back() && value != analysis::kNone) return decltype(shapes)();
    }
    return shapes;
  };
  const bool has_several = domain[result].kind == analysis::ValueKind::kTuple;
  const auto inputs = shapes_of(operands);
  const auto outputs = shapes_of(has_several ? domain[result].children : std::span(&result, 1));
  if (!inputs || !outputs) return std::nullopt;
  std::vector<Operand> shown;
  for (const analysis::ValueId operand : operands) shown.push_back(OperandOf(domain, operand));
  const std::string text = notation(ToPublic(primitive), shown);
  if (text.empty()) return std::nullopt;
  return ParsedAxisMap(primitive.QualifiedName(), text).For(*inputs, *outputs);
}

}  // namespace

std::optional<AxisMap> AxisMapOf(const ir::Primitive& primitive,
                                 std::span<const analysis::ValueId> operands,
                                 analysis::ValueId result, const analysis::Domain& domain,
                                 const SizeSpace& space, const Rules& rules) {
  if (primitive.builtin != ir::Builtin::kOperator || !analysis::HasResult(result) ||
      !std::all_of(operands.begin(), operands.end(), analysis::HasResult)) {
    return std::nullopt;
  }
  const analysis::ValueList types = WithoutFacts(domain.values, operands);
  result = domain.values.WithoutFacts(result);
  if (analysis::FindRule(primitive) == nullptr) {
    const AxisNotation* notation = rules.FindAxisMap(primitive.QualifiedName());
    if (notation != nullptr)
      return StatedAxisMap(*notation, primitive, types, result, domain, space);
  }
  std::optional<analysis::AxisMap> map =
      analysis::AxisMapOf(primitive, types, result, {domain.values, domain.algebra, false});
  return map ? std::optional(PublicAxisMap(*std::move(map), space)) : std::nullopt;
}

bool IsStatedPure(const ir::Primitive& primitive, const Rules& rules) {
  return ir::PurityOf(primitive) == ir::Purity::kPure || FindCustomTraits(rules, primitive).is_pure;
}

}  // namespace detail
}  // namespace anfer
