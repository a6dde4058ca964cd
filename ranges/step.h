#pragma once

// One application of an operator, and the transfer functions that bound its results.

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "ranges/bounds.h"

namespace anfer::ranges {

// Of a number, a tensor, or what a sequence or an optional holds.
DType DTypeOfElements(const Type& type);

// An operand or a result.
struct Port {
  Port() = default;
  Port(const Operand& operand, SymbolicOperand sizes, DType narrowed_to);

  // Of a negative axis. It is unknown if there is no such axis.
  SymbolicSize size(int axis) const;
  // 0 if it is unknown.
  int rank() const { return shape ? static_cast<int>(shape->size()) : 0; }
  // All elements of a small integer tensor, if they are numbers.
  std::optional<std::vector<int64_t>> numbers() const;
  // Narrows the bounds to what the type and the known elements allow.
  void Set(Bounds given);

  bool is_given = false;
  bool is_tensor = false;  // Or a number, and no container.
  bool is_scalar = false;  // A Python number, which takes the other operand's type.
  DType dtype = DType::kUnknown;
  Format format;
  std::optional<std::vector<SymbolicSize>> shape;
  std::vector<SymbolicSize> elements;
  Bounds bounds;
};

// The values that a size may take.
Interval ValuesOf(const SymbolicSize& size);

struct Step {
  bool Has(size_t operand) const { return operand < inputs.size() && inputs[operand].is_given; }
  // One that is left out has no bounds.
  const Port& port(size_t operand) const;
  const Bounds& operator[](size_t operand) const { return port(operand).bounds; }
  const Port& result() const { return outputs[0]; }
  const Format& format() const { return result().format; }
  bool MayHaveNan() const;
  // Of an elementwise operator: whether the operand is surely not broadcast along the last axis.
  bool KeepsRowsOf(size_t operand) const;

  int64_t Int(std::string_view attribute, int64_t otherwise) const;
  double Float(std::string_view attribute, double otherwise) const;
  std::string_view Text(std::string_view attribute, std::string_view otherwise) const;
  // The attribute `axis` of the first operand, as a negative number.
  std::optional<int> Axis(int64_t otherwise) const;

  // The most terms that a sum of this length has, by a proof or else by assumption.
  double MostTerms(Interval length);

  void Give(Bounds bounds, size_t output = 0) { outputs[output].Set(std::move(bounds)); }

  const Operator& op;
  std::vector<Port> inputs;
  std::vector<Port> outputs;
  std::function<std::optional<AxisMap>()> axis_map;
  bool is_pure = false;
  bool may_assume = false;
  std::set<std::string_view> assumptions = {};  // Those that the results rest on, for people.
};

using TransferTable = std::map<std::string_view, std::function<void(Step&)>>;

void AddArithmetic(TransferTable& table);
void AddFunctions(TransferTable& table);
void AddMovements(TransferTable& table);
void AddNormalizations(TransferTable& table);
void AddProducts(TransferTable& table);
void AddRecurrences(TransferTable& table);
void AddReductions(TransferTable& table);

// Bounds the step's outputs.
void Transfer(Step& step);

}  // namespace anfer::ranges
