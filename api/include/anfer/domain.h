#pragma once

// Analyses of your own. docs/domains.md shows how to write one.

#include <any>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <typeinfo>
#include <utility>
#include <vector>

#include "anfer/axis_map.h"
#include "anfer/engine.h"

namespace anfer {

// Bytes, and what keeps them alive if the program does not.
struct SharedBytes {
  std::string_view bytes;
  std::shared_ptr<const void> owner;
};

// A tensor that the program holds. It may be kept in a fact, but is valid only while the analysis's
// Result lives.
struct StoredTensor {
  uint32_t id = 0;  // Different for each tensor of the program.
  // Gives what ConstantView::bytes does. External data are mapped, not copied. Throws Error.
  std::function<SharedBytes()> read;
};

// A constant of the program. It is valid only during the call that it is given to.
class ANFER_API ConstantView {
 public:
  virtual ~ConstantView() = default;
  // It has no type if the constant is no number or tensor, such as a string or a function.
  virtual const Operand& value() const = 0;
  // A tensor's or number's elements, laid out as in Tensor::bytes, or a string's text. Weights are
  // read only by this call, and copied only if the file holds them in another layout.
  virtual std::string_view bytes() const = 0;
  // For reading it later. Nothing for a number, a string, or a constant of a decomposition.
  virtual std::optional<StoredTensor> stored() const { return std::nullopt; }

  // The only element, if that is an integer or a boolean.
  std::optional<int64_t> integer() const {
    return value().elements.size() == 1 ? value().elements[0].number() : std::nullopt;
  }
  // The only element, if that is a float.
  std::optional<double> real() const {
    return value().reals.size() == 1 ? std::optional(value().reals[0]) : std::nullopt;
  }
};

// The sizes of an operand or an output as handles.
struct SymbolicOperand {
  std::optional<std::vector<SymbolicSize>> shape;  // Nothing unless it is a tensor of known rank.
  std::vector<SymbolicSize> elements;              // As in Operand.
  // One for each axis. Within an application, equal keys above 0 mean equal sizes, even unknown
  // ones.
  std::vector<uint32_t> keys = {};
};

namespace detail {

// What Application shows, without the type of the facts.
class ANFER_API AnyApplication {
 public:
  virtual ~AnyApplication() = default;
  virtual const Operator& op() const = 0;
  virtual size_t size() const = 0;
  virtual const std::vector<Operand>& inputs() const = 0;
  virtual const std::vector<Operand>& outputs() const = 0;
  virtual const std::any& Fact(size_t operand) const = 0;
  virtual const std::any& Fact(size_t operand, const std::type_info& domain, size_t nth) const = 0;
  virtual void Return(const std::any& fact) = 0;
  virtual void Return(size_t output, std::any fact) = 0;
  virtual void Report(bool is_error, std::string code, std::string message) = 0;
  virtual std::optional<AxisMap> axis_map() const { return std::nullopt; }
  virtual bool is_pure() const { return false; }
  virtual SymbolicOperand SizesOf(bool /*is_output*/, size_t /*at*/) const { return {}; }
};

}  // namespace detail

// One application of an operator, as the transfer function of the domain D sees it. It is valid
// only during that call.
template <typename D>
class Application {
 public:
  using Fact = typename D::Fact;

  explicit Application(detail::AnyApplication& call) : call_(&call) {}

  const Operator& op() const { return call_->op(); }
  // The number of operands, with those that are left out.
  size_t size() const { return call_->size(); }
  // An operand's fact. Of a tuple or a list, the join over all that it holds.
  const Fact& operator[](size_t operand) const {
    return std::any_cast<const Fact&>(call_->Fact(operand));
  }
  // An operand's fact in another domain of this analysis: the `nth` of those of that type.
  template <typename Other>
  const typename Other::Fact& FactOf(size_t operand, size_t nth = 0) const {
    if constexpr (std::is_same_v<Other, Shapes>) {
      return inputs().at(operand);
    } else {
      return std::any_cast<const typename Other::Fact&>(call_->Fact(operand, typeid(Other), nth));
    }
  }
  // Types, shapes and known elements. A size that is no formula of the inputs' sizes is unknown.
  const std::vector<Operand>& inputs() const { return call_->inputs(); }
  const std::vector<Operand>& outputs() const { return call_->outputs(); }

  // The same as handles. These, and the sizes of the axis map, may be kept in facts, but are valid
  // only while the analysis's Result lives.
  SymbolicOperand SizesOfInput(size_t operand) const { return call_->SizesOf(false, operand); }
  SymbolicOperand SizesOfOutput(size_t output) const { return call_->SizesOf(true, output); }
  // Nothing if the operator has none, or if a rank or an axis that it needs is not known.
  std::optional<AxisMap> axis_map() const { return call_->axis_map(); }
  // Whether the outputs are stated to follow from the operands and attributes alone.
  bool is_pure() const { return call_->is_pure(); }

  // States the fact of all outputs, or of one. An output of which nothing is stated is top.
  void Return(Fact fact) { call_->Return(std::any(std::move(fact))); }
  void Return(size_t output, Fact fact) { call_->Return(output, std::any(std::move(fact))); }

  // These become diagnostics of the result, with the place and the chain of calls. `code` is in
  // kebab case. The analysis goes on, but a result with an error cannot be compiled.
  void Warn(std::string code, std::string message) {
    call_->Report(false, std::move(code), std::move(message));
  }
  void Refuse(std::string code, std::string message) {
    call_->Report(true, std::move(code), std::move(message));
  }

 private:
  detail::AnyApplication* call_;
};

// A lattice of facts about numbers, tensors and strings, with its transfer function. The engine
// takes the facts through containers, closures, branches, loops, calls and recursion.
//
// Every function must be const, thread-safe, monotone, and depend on its arguments alone. What one
// throws ends the analysis, and comes out of Engine::Infer. These members are optional:
//
// - size_t Hash(const Fact&), which is needed unless std::hash or the fact's bytes can serve.
// - Fact OfInput(const Value&) gives the fact of one of the entry's parameters. The default is top.
// - Fact Widen(older, joined) covers `joined`, which covers `older`, and ends every chain.
// - bool Widens() says whether chains can be infinite. By default they can if there is a Widen.
// - Fact Select(selector, chosen) gives the fact of a value that a run-time condition, index or
//   trip count chose. The default is `chosen`.
// - Fact AtCall(argument) is what a callee is told, and must cover the argument. Coarser facts let
//   more calls share a context. The default is the argument's fact.
// - std::optional<bool> Decide(fact) gives the value of a boolean, if the fact proves it.
// - std::string Describe(fact) spells the fact for messages and annotated programs.
template <typename D>
concept AbstractDomain = std::copyable<typename D::Fact> &&
    std::equality_comparable<typename D::Fact> &&
    requires(const D& domain, const typename D::Fact& fact, const ConstantView& constant,
             Application<D>& application) {
  { domain.Top() } -> std::convertible_to<typename D::Fact>;
  { domain.Join(fact, fact) } -> std::convertible_to<typename D::Fact>;
  { domain.OfConstant(constant) } -> std::convertible_to<typename D::Fact>;
  domain.Transfer(application);
};

namespace detail {

// A domain without the type of its facts, and with every optional member.
class ANFER_API AnyDomain {
 public:
  virtual ~AnyDomain() = default;
  virtual const std::type_info& type() const = 0;
  virtual std::any Top() const = 0;
  virtual size_t Hash(const std::any& fact) const = 0;
  virtual bool Equal(const std::any& a, const std::any& b) const = 0;
  virtual std::any Join(const std::any& a, const std::any& b) const = 0;
  virtual bool Widens() const = 0;
  virtual std::any Widen(const std::any& older, const std::any& joined) const = 0;
  virtual std::any Select(const std::any& selector, const std::any& chosen) const = 0;
  virtual std::any AtCall(const std::any& argument) const = 0;
  virtual std::optional<bool> Decide(const std::any& fact) const = 0;
  virtual std::string Describe(const std::any& fact) const = 0;
  virtual std::any OfConstant(const ConstantView& constant) const = 0;
  virtual std::any OfInput(const Value& input) const = 0;
  virtual void Transfer(AnyApplication& call) const = 0;
};

// An optional member is found by its name alone, so that a wrong signature does not compile.
template <AbstractDomain D>
class ErasedDomain final : public AnyDomain {
 public:
  using Fact = typename D::Fact;

  explicit ErasedDomain(D domain) : domain_(std::move(domain)) {}

  const std::type_info& type() const override { return typeid(D); }
  std::any Top() const override { return Fact(domain_.Top()); }
  bool Equal(const std::any& a, const std::any& b) const override { return Of(a) == Of(b); }
  std::any Join(const std::any& a, const std::any& b) const override {
    return Fact(domain_.Join(Of(a), Of(b)));
  }
  std::any OfConstant(const ConstantView& constant) const override {
    return Fact(domain_.OfConstant(constant));
  }
  void Transfer(AnyApplication& call) const override {
    Application<D> application(call);
    domain_.Transfer(application);
  }

  size_t Hash(const std::any& fact) const override {
    if constexpr (requires { &D::Hash; }) {
      return domain_.Hash(Of(fact));
    } else if constexpr (std::is_default_constructible_v<std::hash<Fact>>) {
      return std::hash<Fact>()(Of(fact));
    } else {
      static_assert(std::has_unique_object_representations_v<Fact>,
                    "the domain needs a member `size_t Hash(const Fact&) const`");
      return std::hash<std::string_view>()(
          {reinterpret_cast<const char*>(&Of(fact)), sizeof(Fact)});
    }
  }
  bool Widens() const override {
    if constexpr (requires { &D::Widens; }) return domain_.Widens();
    return requires { &D::Widen; };
  }
  std::any Widen(const std::any& older, const std::any& joined) const override {
    if constexpr (requires { &D::Widen; }) return Fact(domain_.Widen(Of(older), Of(joined)));
    return joined;
  }
  std::any Select(const std::any& selector, const std::any& chosen) const override {
    if constexpr (requires { &D::Select; }) return Fact(domain_.Select(Of(selector), Of(chosen)));
    return chosen;
  }
  std::any AtCall(const std::any& argument) const override {
    if constexpr (requires { &D::AtCall; }) return Fact(domain_.AtCall(Of(argument)));
    return argument;
  }
  std::optional<bool> Decide(const std::any& fact) const override {
    if constexpr (requires { &D::Decide; }) return domain_.Decide(Of(fact));
    return std::nullopt;
  }
  std::string Describe(const std::any& fact) const override {
    if constexpr (requires { &D::Describe; }) return domain_.Describe(Of(fact));
    return {};
  }
  std::any OfInput(const Value& input) const override {
    if constexpr (requires { &D::OfInput; }) return Fact(domain_.OfInput(input));
    return Top();
  }

 private:
  static const Fact& Of(const std::any& fact) { return std::any_cast<const Fact&>(fact); }

  D domain_;
};

}  // namespace detail

template <typename D>
Options Options::With(D domain) const {
  Options options = *this;
  if constexpr (!std::is_same_v<D, Shapes>) {
    options.domains.push_back(std::make_shared<const detail::ErasedDomain<D>>(std::move(domain)));
  }
  return options;
}

}  // namespace anfer
