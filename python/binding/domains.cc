// A domain whose functions are those of a Python object: the adapter of python/anfer/_domains.py.

#include "python/binding/domains.h"

#include <nanobind/stl/optional.h>

#include <memory>
#include <stdexcept>

#include "python/binding/buffers.h"
#include "python/binding/conversions.h"

namespace anfer::python {

struct PythonDomain::State {
  explicit State(nb::handle given) : adapter(nb::borrow(given)) {}

  // One object stands for all that equal it, so that the engine compares facts without the GIL.
  Fact Intern(nb::handle fact) const { return facts.attr("setdefault")(fact, fact).ptr(); }

  template <typename... Facts>
  Fact Call(const char* method, Facts... given) const {
    const nb::gil_scoped_acquire gil;
    return Intern(adapter.attr(method)(nb::handle(given)...));
  }

  nb::object adapter;
  nb::object type_class = adapter.attr("type_class");
  size_t domain_count = nb::cast<size_t>(adapter.attr("domain_count"));
  bool widens = nb::cast<bool>(adapter.attr("widens"));
  nb::dict facts;
};

PythonDomain::PythonDomain(nb::handle adapter) : state_(SharedWithoutGil<State>(adapter)) {}

PythonDomain::Fact PythonDomain::Top() const { return state_->Call("top"); }
PythonDomain::Fact PythonDomain::Join(Fact a, Fact b) const { return state_->Call("join", a, b); }
bool PythonDomain::Widens() const { return state_->widens; }
PythonDomain::Fact PythonDomain::AtCall(Fact argument) const {
  return state_->Call("at_call", argument);
}

PythonDomain::Fact PythonDomain::Widen(Fact older, Fact joined) const {
  return state_->Call("widen", older, joined);
}

PythonDomain::Fact PythonDomain::Select(Fact selector, Fact chosen) const {
  return state_->Call("select", selector, chosen);
}

std::optional<bool> PythonDomain::Decide(Fact fact) const {
  const nb::gil_scoped_acquire gil;
  return nb::cast<std::optional<bool>>(state_->adapter.attr("decide")(nb::handle(fact)));
}

std::string PythonDomain::Describe(Fact fact) const {
  const nb::gil_scoped_acquire gil;
  return StringFrom(state_->adapter.attr("describe")(nb::handle(fact)));
}

PythonDomain::Fact PythonDomain::OfConstant(const ConstantView& constant) const {
  const nb::gil_scoped_acquire gil;
  // Python may keep the function, so it must find out when the constant is gone.
  const auto current = std::make_shared<const ConstantView*>(&constant);
  const nb::object read = nb::cpp_function([weak = std::weak_ptr(current)] {
    const auto alive = weak.lock();
    if (alive == nullptr) throw std::runtime_error("of_constant has already returned");
    const std::string_view bytes = (*alive)->bytes();
    return nb::bytes(bytes.data(), bytes.size());
  });
  return state_->Intern(
      state_->adapter.attr("of_constant")(ToPython(constant.value(), state_->type_class), read));
}

PythonDomain::Fact PythonDomain::OfInput(const Value& input) const {
  const nb::gil_scoped_acquire gil;
  return state_->Intern(state_->adapter.attr("of_input")(
      ToPython(std::string_view(input.name)), ToPython(Operand(input.type), state_->type_class)));
}

void PythonDomain::Transfer(Application<PythonDomain>& op) const {
  const nb::gil_scoped_acquire gil;
  const auto types_of = [&](const std::vector<Operand>& operands) {
    nb::list types;
    for (const Operand& each : operands) types.append(ToPython(each, state_->type_class));
    return types;
  };
  nb::list by_domain;
  for (size_t domain = 0; domain < state_->domain_count; ++domain) {
    nb::list facts;
    for (size_t at = 0; at < op.size(); ++at)
      facts.append(nb::handle(op.FactOf<PythonDomain>(at, domain)));
    by_domain.append(facts);
  }
  const nb::object answer = state_->adapter.attr("transfer")(
      ToPython(std::string_view(op.op().name)), op.op().version,
      AttributesToPython(op.op(), state_->type_class), types_of(op.inputs()),
      types_of(op.outputs()), by_domain, ToPython(op.axis_map()));
  size_t output = 0;
  for (const nb::handle fact : nb::object(answer[0])) op.Return(output++, state_->Intern(fact));
  for (const nb::handle report : nb::object(answer[1])) {
    std::string code = StringFrom(nb::object(report[1]));
    std::string message = StringFrom(nb::object(report[2]));
    if (nb::cast<bool>(report[0])) {
      op.Refuse(std::move(code), std::move(message));
    } else {
      op.Warn(std::move(code), std::move(message));
    }
  }
}

}  // namespace anfer::python
