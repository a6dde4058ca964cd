// Takes the facts of users' domains through the code that a composite stands for.

#include "analysis/domain/fact_flow.h"
#include "analysis/engine/transfer.h"
#include "specialize/composites.h"

namespace anfer::specialize {

ValueId Composites::Transfer(const ir::Primitive& primitive, std::span<const ValueId> operands,
                             ValueId result, const analysis::RuleEnvironment& environment,
                             const analysis::Transfer& transfer) {
  using Kind = Expansion::Step::Kind;
  if (primitive.domain != domain_) return {};
  analysis::ValueTable& values = environment.values;
  analysis::ValueList types;
  for (const ValueId operand : operands) types.push_back(values.WithoutFacts(operand));
  const Code& code = CodeFor(primitive, types, environment);

  std::vector<ValueId> found;
  const auto value_of = [&](const Expansion::Step& step) {
    analysis::ValueList inputs;
    for (const Expansion::Handle operand : step.operands) inputs.push_back(found[operand]);
    if (step.is_phantom) return step.value;
    switch (step.kind) {
      case Kind::kOperand:
        return operands[found.size()];
      case Kind::kLiteral:
        return transfer.OfConstant(step.value);
      case Kind::kTensor:
        return transfer.OfConstant(step.value, [&]() -> std::string_view { return step.bytes; });
      case Kind::kAlias:
        return Inherited(values, step.value, inputs);
      default:
        break;
    }
    if (step.primitive.builtin == ir::Builtin::kTuple) return values.Tuple(inputs);
    if (step.primitive.builtin == ir::Builtin::kOperator) {
      return transfer.OfOperator(step.primitive, inputs, step.value);
    }
    // The only other builtin in an expansion takes a tuple's item at a constant position.
    const int64_t at = values.sizes().AsConstant(values[inputs[1]].elements[0]).value_or(0);
    return values[inputs[0]].children[at];
  };
  for (const Expansion::Step& step : code.steps) found.push_back(value_of(step));
  return Inherited(values, result, {&found[code.result], 1});
}

}  // namespace anfer::specialize
