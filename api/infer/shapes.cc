#include "anfer/shapes.h"

#include <algorithm>
#include <functional>

#include "analysis/domain/join.h"
#include "api/infer/operand_text.h"
#include "api/state.h"

namespace anfer {
namespace {

// A list in which no element is known says no more than none, and equal facts must compare equal.
Operand Canonical(Operand fact) {
  if (std::none_of(fact.elements.begin(), fact.elements.end(), std::mem_fn(&Size::known))) {
    fact.elements.clear();
  }
  return fact;
}

}  // namespace

Operand Shapes::Join(const Operand& a, const Operand& b) const {
  if (a == b) return a;
  const auto tables = detail::Access::StateOf(engine_)->CurrentScratch();
  const analysis::Algebra algebra(tables->sizes);
  detail::OperandText text(tables->values, algebra, detail::OperandText::Author::kHost);
  analysis::FreshSizes fresh{tables->sizes, analysis::Symbol::kPendingSite};
  const analysis::Domain domain{tables->values, algebra};
  const analysis::ValueId joined = analysis::Joiner(domain, fresh)(text.Read(a), text.Read(b));
  return joined.valid() ? Canonical(text.Show(joined)) : Top();
}

size_t Shapes::Hash(const Operand& fact) { return std::hash<std::string>()(Describe(fact)); }

std::string Shapes::Describe(const Operand& fact) {
  std::string text = fact.type ? fact.type->ToString() : "none";
  for (const Size& element : fact.elements) {
    text += &element == fact.elements.data() ? "{" : ", ";
    text += element.known() ? element.text() : "?";
  }
  return fact.elements.empty() ? text : text + "}";
}

std::optional<bool> Shapes::Decide(const Operand& fact) {
  if (!fact.type || fact.type->dtype != DType::kBool || fact.elements.size() != 1) return {};
  const std::optional<int64_t> truth = fact.elements[0].number();
  return truth ? std::optional(*truth != 0) : std::nullopt;
}

void Shapes::Transfer(Application<Shapes>& op) const {
  std::vector<Operand> operands;
  for (size_t at = 0; at < op.size(); ++at) operands.push_back(op[at]);
  try {
    OperatorResult result = engine_.InferOperator(op.op(), operands, options_);
    for (size_t at = 0; at < result.outputs.size(); ++at) {
      op.Return(at, Canonical(std::move(result.outputs[at])));
    }
  } catch (const Error& error) {
    op.Refuse(error.diagnostic().code, error.diagnostic().message);
  }
}

}  // namespace anfer
