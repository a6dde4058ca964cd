#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <utility>

#include "anfer/domain.h"

namespace anfer {

// Types, shapes and known elements, as a domain like any other. Its functions are the engine's own
// join and rules, so the test kits check those.
//
// Every analysis has this domain: FactOf<Shapes> always answers, and Options::With need not add it.
// The fact of a tuple or a list is its whole type. A size that is no formula of the inputs' sizes
// is unknown in a fact, although the engine tells such sizes apart.
class ANFER_API Shapes {
 public:
  using Fact = Operand;

  // Of the options, the transfer function reads what Engine::InferOperator does.
  explicit Shapes(Options options = {}) : options_(std::move(options)) {}

  static Fact Top() { return Type(); }
  // Values of different kinds or dtypes, which are an error in a program, give top.
  Fact Join(const Fact& a, const Fact& b) const;
  static size_t Hash(const Fact& fact);
  static std::string Describe(const Fact& fact);
  static std::optional<bool> Decide(const Fact& fact);
  static Fact OfConstant(const ConstantView& constant) { return constant.value(); }
  static Fact OfInput(const Value& input) { return input.type; }
  void Transfer(Application<Shapes>& op) const;

 private:
  Options options_;
  Engine engine_;
};

}  // namespace anfer
