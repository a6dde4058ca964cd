#pragma once

#include <absl/functional/function_ref.h>

#include <cstdint>
#include <initializer_list>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "analysis/rules/op_rule.h"
#include "analysis/rules/rule.h"
#include "analysis/rules/size.h"
#include "analysis/rules/tensor.h"
#include "analysis/symbolic/algebra.h"

namespace anfer::analysis {

// A way to fail. Each "{}" in the message stands for a size.
struct Failure {
  std::string_view code;
  std::string_view message;
};

inline constexpr Failure kSizesDiffer = {"size-mismatch", "sizes {} and {} must be equal"};
inline constexpr Failure kNotDivisible = {"not-divisible", "size {} is not a multiple of {}"};

// One application of an operator, as its rule sees it.
//
// Outputs start as tensors of unknown rank, with the dtypes that the signature implies. A rule ends
// early, keeping what it has returned so far, when it asks for something that is not known, such
// as the shape of an operand of unknown rank. It also ends when a requirement is refuted.
class OpContext {
 public:
  OpContext(const ir::Primitive& primitive, std::span<const ValueId> operands,
            const RuleEnvironment& environment);
  OpContext(const OpContext&) = delete;
  ~OpContext();

  RuleOutcome Run(absl::FunctionRef<void(OpContext&)> rule);
  // Holds the operands, outputs and attributes against the signature, and sets the dtypes.
  void Check();

  ir::OpId id() const { return primitive_.id; }
  int version() const { return primitive_.version; }
  const Algebra& algebra() const { return *algebra_; }
  ValueTable& values() const { return environment_.values; }
  // Rules refuse a higher rank, so that a number in a file cannot exhaust memory.
  int64_t max_rank() const;

  // Operands. One that is omitted, or is no tensor, reads as a tensor of which nothing is known.
  int input_count() const { return static_cast<int>(operands_.size()); }
  bool Has(int input) const { return input < input_count() && operands_[input] != kNone; }
  ValueId ValueOf(int input) const { return input < input_count() ? operands_[input] : kNone; }
  const Tensor& In(int input) const { return input < input_count() ? inputs_[input] : kMissing; }
  const Shape& ShapeOf(int input);
  const Shape& ShapeOfAtLeast(int input, int rank);
  // Requires this rank. An operand of unknown rank, or an omitted one, gives unknown sizes.
  Shape ShapeOf(int input, int rank);
  // Requires this shape of an operand that is present. Unknown sizes match any.
  void RequireShape(int input, const Shape& shape);
  // The elements of an integer vector, if its length is known.
  std::optional<Shape> Vector(int input);
  // The same, if all are numbers.
  std::optional<Integers> Numbers(int input);
  // The element of an operand that holds one integer.
  Size Single(int input);

  // Attributes.
  bool HasAttribute(std::string_view name) const { return primitive_.Find(name) != nullptr; }
  const ir::AttributeValue* Attribute(std::string_view name) const { return primitive_.Find(name); }
  int64_t Int(std::string_view name, int64_t otherwise = 0) const;
  bool Flag(std::string_view name, bool otherwise = false) const;
  // Refuses an attribute below 1, or a missing one that has no default.
  int64_t Positive(std::string_view name, int64_t otherwise = 0);
  float Float(std::string_view name, float otherwise) const;
  std::span<const int64_t> Ints(std::string_view name) const;
  std::span<const float> Floats(std::string_view name) const;
  std::string_view String(std::string_view name, std::string_view otherwise = {}) const;
  // Refuses any but the space-separated `choices`, of which the first is the default.
  std::string_view Choice(std::string_view name, std::string_view choices);
  // The length of a list or a tensor; 0 if it is missing.
  int64_t Length(std::string_view name) const;
  ir::DType DTypeAttribute(std::string_view name, ir::DType otherwise);

  // Counts a negative axis from the end, and refuses one outside [-rank, rank).
  int Axis(int64_t axis, int rank);
  // Also refuses a repeated one.
  AxisList Axes(std::span<const int64_t> axes, int rank);

  // Proved, refuted or recorded.
  void Require(Condition condition, const Failure& problem, std::initializer_list<Size> sizes = {});
  // For sizes that take work, and that only the message needs.
  void Require(Condition condition, const Failure& problem, absl::FunctionRef<Shape()> sizes);
  // Returns the better known of the two.
  Size RequireEqual(Size a, Size b, const Failure& problem = kSizesDiffer);
  // Returns the quotient.
  Size RequireMultiple(Size size, Size of);
  Size Broadcast(Size a, Size b);
  Shape Broadcast(const Shape& a, const Shape& b);
  // Requires that an operand, if present, broadcasts to `shape` without changing it.
  void RequireBroadcastsTo(int input, const Shape& shape);
  // Whether the rule may rely on the condition, which is then listed unless it is proved.
  bool Assume(Condition condition);
  [[noreturn]] void Fail(const Failure& problem, std::initializer_list<Size> sizes = {});
  // With a message that is plain text.
  [[noreturn]] void Refuse(std::string_view code, std::string_view message);
  [[noreturn]] static void GiveUp();

  // A size that depends on the data.
  Size Fresh(std::string_view stem, Size at_most = {}, int64_t at_least = 0);

  // Results. Those beyond output_count() are dropped.
  int output_count() const { return primitive_.outputs; }
  Tensor& Out(int output = 0);
  Tensor& Return(Shape shape) { return Return(0, std::move(shape)); }
  Tensor& Return(int output, Shape shape);
  // With the shape of an operand, whether or not that is known.
  Tensor& ReturnLike(int input, int output = 0);
  void ReturnValue(ValueId value) { whole_result_ = value; }

  Tensor Decode(ValueId value) const;
  ValueId Encode(const Tensor& tensor) const;

 private:
  // Unlike a Tensor, it is not filled with zeros before it is constructed.
  struct Slot : Tensor {
    Slot() {}
  };

  static const Tensor kMissing;

  [[noreturn]] void FailWith(const Failure& problem, std::span<const Size> sizes);
  void Decode(const AbstractValue& value, Tensor& tensor) const;
  void CheckAttributes(const ir::Signature& signature);
  void CheckRank(size_t rank);
  void SettleDims(Tensor& tensor);
  bool MayRequirementsSimplify() const;
  ValueId Finish();

  const ir::Primitive& primitive_;
  std::span<const ValueId> operands_;
  const RuleEnvironment& environment_;
  const Algebra* algebra_;
  std::optional<Algebra> informed_;  // Also knows that the operands' dims are sizes.
  absl::InlinedVector<Slot, 5> inputs_;
  absl::InlinedVector<Slot, 1> outputs_;
  std::unique_ptr<Tensor> dropped_;  // Takes what a rule says of outputs that the node lacks.
  ValueId whole_result_;
  RuleOutcome outcome_;
  uint32_t fresh_count_ = 0;
};

// So many unknown sizes.
inline Shape Unknowns(size_t rank) { return Shape(rank); }

}  // namespace anfer::analysis
