#pragma once

// Types for a front end that needs them while it writes a program.

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "anfer/engine.h"
#include "anfer/export.h"
#include "anfer/operator.h"
#include "anfer/type_view.h"

namespace anfer {

// Applies the engine's rules to one operator after another, along one path through a program. What
// an operator requires is a fact for all that follow it.
//
// A copy goes on along a path of its own. All copies share their values and operators, and only one
// thread may use them at a time.
class ANFER_API Typer {
 public:
  // What is known of a value. Sizes that depend on the data have names, so they can be compared.
  enum class Value : uint32_t {};
  enum class Op : uint32_t {};

  struct Failure {
    std::string code;
    std::string message;
    std::vector<Size> sizes;  // Those that the message speaks of.
  };
  struct Outcome {
    Value value{};  // Of several outputs, their tuple.
    // It requires or assumes something new, so the program must keep it even if it is unused.
    bool has_conditions = false;
    std::vector<std::string> assumptions;  // Those on the inputs' sizes.
    std::optional<Failure> failure;        // Set if every run that comes this way fails.
  };

  // Of the options it reads `dims`, `facts`, `may_assume` and `rules`.
  explicit Typer(const Engine& engine, const Options& options = {});

  // Nothing if the operator has neither a rule nor a decomposition.
  std::optional<Op> Declare(const Operator& op);

  // Any identifier in the operand names a size, and each unknown size is a new one.
  Value Input(const Operand& operand);
  Value Bool(bool value);
  Value Int(int64_t value);
  Value Float(double value);
  Value Constant(const TensorView& tensor);

  Outcome Apply(Op op, std::span<const Value> operands);
  // Throws Error unless it is a tuple with such an item.
  Value Item(Value tuple, size_t index) const;
  // The work of an application, as an integer scalar; see anfer/cost.h.
  Value MultiplyAdds(Op op, std::span<const Value> operands, Value result);
  // What a branch on a boolean scalar gives. Throws Error if the sides have no common type.
  Value Join(Value flag, Value then, Value otherwise);

  // Goes on along the path on which a boolean scalar has this truth. False if there is none.
  bool Suppose(Value flag, bool truth);
  // Nothing means that neither answer is proved on this path.
  std::optional<bool> Decide(Value flag) const;
  std::optional<bool> Decide(const std::string& condition) const;
  // The value as the facts of this path let it be written.
  Value Simplified(Value value) const;

  TypeView TypeOf(Value value) const;
  // With formulas. A size that is no formula of the inputs' sizes is unknown.
  Operand Show(Value value) const;
  // Whether it mentions a size that is no formula of the inputs' sizes.
  bool HasFreshSizes(Value value) const;
  // Whether anything is known of a tensor's elements.
  bool HasContents(Value value) const;

 private:
  struct Tables;
  struct Path;

  std::shared_ptr<Tables> tables_;
  std::shared_ptr<const Path> path_;
};

}  // namespace anfer
