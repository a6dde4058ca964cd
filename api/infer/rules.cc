#include "api/infer/rules.h"

#include <fmt/format.h>

#include <new>

#include "analysis/domain/renaming.h"
#include "analysis/rules/message.h"
#include "api/convert.h"
#include "api/infer/operand_text.h"

namespace anfer {

void RuleCall::RequireEqual(const Size& a, const Size& b) {
  if (a.known() && b.known() && a != b) Require(fmt::format("({}) == ({})", a.text(), b.text()));
}

namespace detail {
namespace {

class Call final : public RuleCall {
 public:
  Call(const ir::Primitive& primitive, std::span<const analysis::ValueId> operands,
       const analysis::RuleEnvironment& environment)
      : op_(ToPublic(primitive)),
        values_(environment.values),
        text_(environment.values, environment.algebra, OperandText::Author::kRule),
        fresh_{environment.values.sizes(), analysis::Symbol::kPendingSite} {
    for (const analysis::ValueId operand : operands) inputs_.push_back(text_.Show(operand));
    while (!inputs_.empty() && !inputs_.back().type) inputs_.pop_back();
  }

  const Operator& op() const override { return op_; }
  const std::vector<Operand>& inputs() const override { return inputs_; }

  void Require(const std::string& condition) override {
    const analysis::ConditionId id = text_.ReadCondition(condition);
    if (id == analysis::kNever) {
      std::string types;
      for (const Operand& input : inputs_) {
        types += (types.empty() ? "" : ", ") + (input.type ? input.type->ToString() : "none");
      }
      throw std::runtime_error(fmt::format("needs {}, but its inputs are {}", condition, types));
    }
    if (id.valid() && id != analysis::kAlways) outcome_.requirements.push_back(id);
  }

  Size Fresh(const std::string& name, const Size& at_most) override {
    if (!analysis::IsPlainName(name)) {
      throw std::runtime_error(fmt::format("'{}' cannot name a size", name));
    }
    return text_.Show(fresh_.Make({.at_most = text_.Read(at_most), .name = name}));
  }

  analysis::RuleOutcome Finish(const std::vector<Operand>& outputs) && {
    if (std::ssize(outputs) < op_.outputs) {
      throw std::runtime_error(fmt::format("the rule gives {} outputs, and the node has {}",
                                           outputs.size(), op_.outputs));
    }
    analysis::ValueList results;
    for (int i = 0; i < op_.outputs; ++i) {
      results.push_back(outputs[i].type ? text_.Read(outputs[i]) : analysis::kUnknown);
    }
    outcome_.result = results.size() == 1 ? results[0] : values_.Tuple(results);
    return std::move(outcome_);
  }

 private:
  Operator op_;
  analysis::ValueTable& values_;
  OperandText text_;
  analysis::FreshSizes fresh_;
  std::vector<Operand> inputs_;
  analysis::RuleOutcome outcome_;
};

analysis::RuleOutcome Apply(const Rule& rule, const ir::Primitive& primitive,
                            std::span<const analysis::ValueId> operands,
                            const analysis::RuleEnvironment& environment) {
  std::string message = "the rule threw an exception";
  try {
    Call call(primitive, operands, environment);
    const std::vector<Operand> outputs = rule(call);
    return std::move(call).Finish(outputs);
  } catch (const std::bad_alloc&) {
    throw;
  } catch (const Error& error) {
    message = error.diagnostic().message;
  } catch (const std::exception& error) {
    message = error.what();
  } catch (...) {
    // The default message says all that is known.
  }
  return analysis::RuleOutcome{
      .result = analysis::kFailed,
      .problem = analysis::RuleProblem{"custom-rule", analysis::WithoutGaps(std::move(message))}};
}

}  // namespace

analysis::CustomRule FindCustomRule(const Rules& rules, const ir::Primitive& primitive) {
  if (const Rule* rule = rules.Find(primitive.QualifiedName()))
    return std::bind_front(Apply, *rule);
  const analysis::Composite composite = FindComposite(rules, primitive);
  if (!composite) return nullptr;
  return [composite](const ir::Primitive& applied, std::span<const analysis::ValueId> operands,
                     const analysis::RuleEnvironment& environment) {
    return composite.CodeFor(applied, operands, {environment.values, environment.algebra}).outcome;
  };
}

analysis::CustomTraits FindCustomTraits(const Rules& rules, const ir::Primitive& primitive) {
  const std::string name = primitive.QualifiedName();
  if (rules.Find(name) == nullptr || analysis::FindRule(primitive) != nullptr) return {};
  const OperatorTraits traits = rules.TraitsOf(name);
  return {.is_pure = traits.is_pure, .is_removable = traits.is_pure && !traits.may_fail};
}

}  // namespace detail
}  // namespace anfer
