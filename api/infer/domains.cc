// Shows the engine's values to a user's domain in the public types.

#include "api/infer/domains.h"

#include <fmt/format.h>

#include <utility>

#include "analysis/domain/fact_table.h"
#include "anfer/domain.h"
#include "api/convert.h"
#include "api/infer/axis_map.h"
#include "api/infer/operand_text.h"

namespace anfer::detail {
namespace {

SharedBytes ReadStored(const analysis::TensorSource& source) {
  ir::OwnedBytes shared = source.module->Share((*source.module)[source.id]);
  return {shared.bytes, std::move(shared.owner)};
}

class ShownConstant final : public ConstantView {
 public:
  ShownConstant(Operand value, analysis::UserDomain::Bytes bytes,
                analysis::TensorSource source = {})
      : value_(std::move(value)), bytes_(bytes), source_(source) {}

  const Operand& value() const override { return value_; }
  std::string_view bytes() const override { return bytes_(); }
  std::optional<StoredTensor> stored() const override {
    if (source_.module == nullptr) return std::nullopt;
    return StoredTensor{source_.id.index,
                        [source = source_] { return Guarded([&] { return ReadStored(source); }); }};
  }

 private:
  Operand value_;
  analysis::UserDomain::Bytes bytes_;
  analysis::TensorSource source_;
};

// Most transfer functions read few of these parts, so each is converted when it is first asked for.
class ShownApplication final : public AnyApplication {
 public:
  ShownApplication(const analysis::TransferCall& call, size_t position, const Rules& rules)
      : call_(call),
        rules_(rules),
        table_(*call.domain.values.facts()),
        position_(position),
        results_(call.outputs.size(), table_.Get({}, position)) {}

  std::vector<std::any> TakeResults() { return std::move(results_); }

  const Operator& op() const override {
    if (!op_) op_ = ToPublic(call_.primitive);
    return *op_;
  }
  size_t size() const override { return call_.operands.size(); }
  const std::vector<Operand>& inputs() const override { return Shown(call_.operands, inputs_); }
  const std::vector<Operand>& outputs() const override { return Shown(call_.outputs, outputs_); }

  const std::any& Fact(size_t operand) const override {
    return table_.Get(FactsOf(operand), position_);
  }
  const std::any& Fact(size_t operand, const std::type_info& domain, size_t nth) const override {
    return table_.Get(FactsOf(operand), PositionOfDomain(call_.domain.values, domain, nth));
  }

  void Return(const std::any& fact) override { results_.assign(results_.size(), fact); }
  void Return(size_t output, std::any fact) override {
    if (output >= results_.size()) RefuseIndex("output", output);
    results_[output] = std::move(fact);
  }
  void Report(bool is_error, std::string code, std::string message) override {
    call_.report(is_error ? ir::Severity::kError : ir::Severity::kWarning, std::move(code),
                 std::move(message));
  }

  std::optional<AxisMap> axis_map() const override {
    analysis::ValueTable& values = call_.domain.values;
    return AxisMapOf(call_.primitive, call_.operands,
                     call_.outputs.size() == 1 ? call_.outputs[0] : values.Tuple(call_.outputs),
                     call_.domain, Space(), rules_);
  }
  bool is_pure() const override { return IsStatedPure(call_.primitive, rules_) || axis_map(); }
  SymbolicOperand SizesOf(bool is_output, size_t at) const override {
    const std::span<const analysis::ValueId> values = is_output ? call_.outputs : call_.operands;
    if (at >= values.size()) RefuseIndex(is_output ? "output" : "operand", at);
    const analysis::AbstractValue& value = call_.domain[values[at]];
    if (value.kind != analysis::ValueKind::kTensor) return {};
    SymbolicOperand sizes{Space().ShapeOf(value), Space().WrapAll(value.elements)};
    for (const analysis::SizeId dim : value.dims)
      sizes.keys.push_back(dim.valid() ? dim.index + 1 : 0);
    return sizes;
  }

 private:
  // It has no owner: the tables hold the facts, which may hold its sizes.
  const SizeSpace& Space() const {
    if (space_ == nullptr)
      space_ = std::make_shared<const SizeSpace>(call_.domain.algebra, nullptr);
    return *space_;
  }

  [[noreturn]] void RefuseIndex(std::string_view part, size_t index) const {
    Fail("bad-domain", fmt::format("a transfer function names {} {} of {}, which has none", part,
                                   index, op().name));
  }

  analysis::FactsId FactsOf(size_t operand) const {
    if (operand >= size()) RefuseIndex("operand", operand);
    return call_.operand_facts[operand];
  }

  const std::vector<Operand>& Shown(std::span<const analysis::ValueId> values,
                                    std::vector<Operand>& shown) const {
    while (shown.size() < values.size()) {
      shown.push_back(OperandOf(call_.domain, values[shown.size()]));
    }
    return shown;
  }

  const analysis::TransferCall& call_;
  const Rules& rules_;
  const analysis::FactTable& table_;
  size_t position_;
  std::vector<std::any> results_;
  mutable std::optional<Operator> op_;
  mutable std::vector<Operand> inputs_;
  mutable std::vector<Operand> outputs_;
  mutable std::shared_ptr<const SizeSpace> space_;
};

class AdaptedDomain final : public analysis::UserDomain {
 public:
  AdaptedDomain(std::shared_ptr<const AnyDomain> domain, Rules rules)
      : domain_(std::move(domain)), rules_(std::move(rules)) {}

  const std::type_info& type() const { return domain_->type(); }

  Fact Top() const override { return domain_->Top(); }
  size_t Hash(const Fact& fact) const override { return domain_->Hash(fact); }
  bool Equal(const Fact& a, const Fact& b) const override { return domain_->Equal(a, b); }
  Fact Join(const Fact& a, const Fact& b) const override { return domain_->Join(a, b); }
  Fact Widen(const Fact& older, const Fact& joined) const override {
    return domain_->Widen(older, joined);
  }
  bool HasInfiniteChains() const override { return domain_->Widens(); }
  Fact Select(const Fact& selector, const Fact& chosen) const override {
    return domain_->Select(selector, chosen);
  }
  Fact AtCall(const Fact& argument) const override { return domain_->AtCall(argument); }
  std::optional<bool> Decide(const Fact& fact) const override { return domain_->Decide(fact); }
  std::string Describe(const Fact& fact) const override { return domain_->Describe(fact); }

  Fact OfStructure() const override {
    const auto no_bytes = [] { return std::string_view(); };
    return domain_->OfConstant(ShownConstant({}, no_bytes));
  }
  Fact OfConstant(const analysis::Domain& domain, analysis::ValueId value, Bytes bytes,
                  analysis::TensorSource source) const override {
    const bool is_string = domain[value].kind == analysis::ValueKind::kString;
    return domain_->OfConstant(
        ShownConstant(is_string ? Operand() : OperandOf(domain, value), bytes, source));
  }
  Fact OfInput(const analysis::Domain& domain, std::string_view name,
               analysis::ValueId value) const override {
    return domain_->OfInput({std::string(name), OperandOf(domain, value).type.value_or(Type())});
  }
  std::vector<Fact> Transfer(const analysis::TransferCall& call, size_t position) const override {
    ShownApplication application(call, position, rules_);
    domain_->Transfer(application);
    return application.TakeResults();
  }

 private:
  std::shared_ptr<const AnyDomain> domain_;
  Rules rules_;
};

}  // namespace

std::shared_ptr<const analysis::UserDomain> AdaptDomain(std::shared_ptr<const AnyDomain> domain,
                                                        const Rules& rules) {
  if (domain == nullptr) Fail("bad-option", "a domain is null");
  return std::make_shared<const AdaptedDomain>(std::move(domain), rules);
}

size_t PositionOfDomain(const analysis::ValueTable& values, const std::type_info& type,
                        size_t nth) {
  for (size_t at = 0; values.facts() != nullptr && at < values.facts()->size(); ++at) {
    // Every domain of a public analysis comes from AdaptDomain.
    const auto& domain = static_cast<const AdaptedDomain&>(values.facts()->domain(at));
    if (domain.type() == type && nth-- == 0) return at;
  }
  Fail("unknown-domain", "the analysis has no such domain; add it with Options::With");
}

}  // namespace anfer::detail
