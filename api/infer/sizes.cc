#include "anfer/sizes.h"

#include "api/convert.h"
#include "api/infer/size_space.h"
#include "formats/report/vocabulary.h"

namespace anfer {

using analysis::Algebra;
using analysis::ConditionId;
using analysis::SizeId;
using analysis::Truth;
using detail::Checked;

struct Sizes::State {
  SizeId Read(const Algebra& algebra, const Size& size) const {
    if (size.number()) return algebra.Constant(*size.number());
    return size.known() ? Checked(names.ReadSize(algebra, size.text()), size.text()) : SizeId{};
  }
  ConditionId Read(const Algebra& algebra, const std::string& condition) const {
    return Checked(names.ReadCondition(algebra, condition), condition);
  }
  auto Valuation(const Values& values) const {
    return [this, &values](SizeId symbol) -> std::optional<int64_t> {
      const auto found = values.find(names.table().AsSymbol(symbol)->name);
      return found == values.end() ? std::nullopt : std::optional(found->second);
    };
  }

  formats::report::Knowledge given;
  formats::report::Vocabulary names;
  // Evaluation uses no facts, so that it can tell where they fail.
  Algebra plain{names.table()};
  Algebra informed = plain;
};

Sizes::Sizes(const std::vector<std::string>& names, const std::vector<std::string>& facts,
             const std::vector<std::string>& integers) {
  auto state = std::make_shared<State>();
  state->given = {names, integers, facts};
  for (const std::string& name : names) state->names.Add(name);
  for (const std::string& name : integers) state->names.Add(name, {});
  std::vector<ConditionId> conditions;
  for (const std::string& fact : facts) {
    const ConditionId condition = state->Read(state->plain, fact);
    if (condition.valid()) conditions.push_back(condition);
  }
  state->informed = state->plain.With(conditions);
  state_ = std::move(state);
}

const std::vector<std::string>& Sizes::names() const { return state_->given.names; }
const std::vector<std::string>& Sizes::facts() const { return state_->given.facts; }
const std::vector<std::string>& Sizes::integers() const { return state_->given.integers; }

bool Sizes::ProvablyEqual(const Size& a, const Size& b) const {
  const Algebra& algebra = state_->informed;
  const SizeId left = algebra.Simplify(state_->Read(algebra, a));
  const SizeId right = algebra.Simplify(state_->Read(algebra, b));
  return left.valid() && algebra.IsEqual(left, right) == Truth::kYes;
}

bool Sizes::ProvablyDivides(const Size& divisor, const Size& size) const {
  const Algebra& algebra = state_->informed;
  const SizeId part = algebra.Simplify(state_->Read(algebra, divisor));
  const SizeId whole = algebra.Simplify(state_->Read(algebra, size));
  // Multiplying back covers a divisor of 0, where the quotient alone is not defined.
  const SizeId restored = algebra.Mul(algebra.FloorDiv(whole, part), part);
  if (restored.valid() && restored == whole) return true;
  return algebra.IsEqual(part, analysis::SmallSize(0)) == Truth::kNo &&
         algebra.IsEqual(algebra.Mod(whole, part), analysis::SmallSize(0)) == Truth::kYes;
}

bool Sizes::Provably(const std::string& condition) const {
  const Algebra& algebra = state_->informed;
  return algebra.Decide(algebra.Simplify(state_->Read(algebra, condition))) == Truth::kYes;
}

SymbolicSize Sizes::Read(const Size& size) const {
  const Algebra& algebra = state_->informed;
  return std::make_shared<const detail::SizeSpace>(algebra, state_)
      ->Wrap(algebra.Simplify(state_->Read(algebra, size)));
}

Size Sizes::Simplify(const Size& size) const {
  const SizeId simple = state_->informed.Simplify(state_->Read(state_->informed, size));
  if (!simple.valid()) return {};
  const std::optional<int64_t> number = state_->names.table().AsConstant(simple);
  return number ? Size(*number) : Size(state_->names.Spell(simple));
}

std::optional<int64_t> Sizes::Evaluate(const Size& size, const Values& values) const {
  return state_->plain.Evaluate(state_->Read(state_->plain, size), state_->Valuation(values));
}

std::optional<bool> Sizes::Holds(const std::string& condition, const Values& values) const {
  const Truth truth =
      state_->plain.Evaluate(state_->Read(state_->plain, condition), state_->Valuation(values));
  return truth == Truth::kUnknown ? std::nullopt : std::optional(truth == Truth::kYes);
}

}  // namespace anfer
