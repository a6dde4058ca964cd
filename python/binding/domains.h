#pragma once

#include <nanobind/nanobind.h>

#include <memory>
#include <optional>
#include <string>

#include "anfer/domain.h"

namespace anfer::python {

// It takes the GIL for each call. Its facts live as long as it does.
class PythonDomain {
 public:
  using Fact = PyObject*;

  explicit PythonDomain(nanobind::handle adapter);

  Fact Top() const;
  Fact Join(Fact a, Fact b) const;
  bool Widens() const;
  Fact Widen(Fact older, Fact joined) const;
  Fact Select(Fact selector, Fact chosen) const;
  Fact AtCall(Fact argument) const;
  std::optional<bool> Decide(Fact fact) const;
  std::string Describe(Fact fact) const;
  Fact OfConstant(const ConstantView& constant) const;
  Fact OfInput(const Value& input) const;
  void Transfer(Application<PythonDomain>& op) const;

 private:
  struct State;
  std::shared_ptr<const State> state_;
};

}  // namespace anfer::python
