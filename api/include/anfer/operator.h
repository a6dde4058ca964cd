#pragma once

#include <cstdint>
#include <cstring>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "anfer/export.h"
#include "anfer/type.h"

namespace anfer {

// A tensor with its elements, in row-major order and laid out as in ONNX's raw_data.
struct ANFER_API Tensor {
  // A one-dimensional int64 tensor.
  static Tensor Ints(const std::vector<int64_t>& values);

  DType dtype = DType::kUnknown;
  std::vector<int64_t> shape;
  std::string bytes;
};

// The same, in memory that something else owns.
struct TensorView {
  DType dtype = DType::kUnknown;
  std::span<const int64_t> shape;
  std::string_view bytes;
};

using Attribute = std::variant<int64_t, float, std::string, Tensor, Type, std::vector<int64_t>,
                               std::vector<float>, std::vector<std::string>>;

// An operation with its static parameters.
struct Operator {
  // The attribute, if it is there and of this type.
  template <typename T>
  const T* Find(std::string_view attribute) const {
    const auto found = attributes.find(attribute);
    return found == attributes.end() ? nullptr : std::get_if<T>(&found->second);
  }

  std::string name;  // "Conv" in ONNX's own domain, and otherwise "com.microsoft::FastGelu".
  std::map<std::string, Attribute, std::less<>> attributes = {};
  int outputs = 1;
  int version = 0;  // Of the domain's operator set; 0 for the newest.
};

// What is known of an operator's input or output.
struct Operand {
  Operand() = default;  // An input that is left out.
  Operand(Type type) : type(std::move(type)) {}
  // A one-dimensional int64 tensor, such as a shape.
  static Operand Ints(std::vector<Size> elements) {
    Operand operand(Type::Tensor(DType::kInt64, {static_cast<int64_t>(elements.size())}));
    operand.elements = std::move(elements);
    return operand;
  }

  // Of the spelling, and with floats bit for bit.
  friend bool operator==(const Operand& a, const Operand& b) {
    return a.type == b.type && a.elements == b.elements && a.reals.size() == b.reals.size() &&
           (a.reals.empty() ||
            std::memcmp(a.reals.data(), b.reals.data(), a.reals.size() * sizeof(double)) == 0);
  }

  std::optional<Type> type;
  // All elements of a small integer or boolean tensor, or none.
  std::vector<Size> elements;
  // Likewise of a small float tensor.
  std::vector<double> reals;
};

// One application of a custom operator, as its rule sees it.
class ANFER_API RuleCall {
 public:
  virtual ~RuleCall() = default;
  virtual const Operator& op() const = 0;
  virtual const std::vector<Operand>& inputs() const = 0;

  // Records a condition that no successful run violates. One that cannot hold is an error.
  virtual void Require(const std::string& condition) = 0;
  // A new size that depends on the data. `name` is an identifier, from which its name is made.
  virtual Size Fresh(const std::string& name, const Size& at_most = {}) = 0;

  void RequireEqual(const Size& a, const Size& b);
};

// Gives an operator's outputs. It must depend on the call alone and be thread-safe. What it throws
// becomes a diagnostic at the node. Formulas may use only names that the call has shown it.
using Rule = std::function<std::vector<Operand>(RuleCall&)>;

// What the passes may take for granted of a custom operator.
struct OperatorTraits {
  // Its results follow from its operands and attributes, and it does nothing else. Equal
  // applications are merged.
  bool is_pure = false;
  // Whether a run can fail on operands that its rule accepts, with all its requirements met. A pure
  // operator that cannot is removed where its results are unused.
  bool may_fail = true;
};

// Gives a custom operator's axis map in the notation of anfer/axis_map.h, or no text if it has none
// for these operands. It must depend on its arguments alone and be thread-safe.
using AxisNotation = std::function<std::string(const Operator&, const std::vector<Operand>&)>;

class DecompositionCall;  // In anfer/decomposition.h.

// A value in the code of one decomposition.
enum class LocalValue : uint32_t {};

// Writes an operator as code of other operators, and gives its result; of several outputs, their
// tuple. It must depend on the call alone and be thread-safe. It may be asked again with vaguer or
// more exact types, and all its answers must compute the same. An Error that it throws becomes a
// diagnostic at the node, and any other exception reaches the caller of anfer.
using UserDecomposition = std::function<LocalValue(DecompositionCall&)>;

struct DecompositionOptions {
  // If false, a size that is no formula of the inputs' named sizes is not followed through the
  // operator. More applications then share their code, which suits a program that is only compiled.
  bool keeps_sizes = true;
};

// Rules for operators that anfer does not know, by Operator::name.
class ANFER_API Rules {
 public:
  struct Decomposed {
    UserDecomposition decomposition;
    DecompositionOptions options;
  };

  void Add(std::string name, Rule rule) { rules_[std::move(name)] = std::move(rule); }
  // Adds a rule for each line like "my.Attention: (T[b,s,h], T[b,t,h]) -> T[b,s,h]".
  // docs/custom-operators.md gives the grammar. `source` stands in messages.
  void AddSignatures(std::string_view text, const std::string& source = "signature");
  // They hold wherever the rule or signature of this name is used.
  void SetTraits(std::string name, OperatorTraits traits) { traits_[std::move(name)] = traits; }
  // States the axis map of an operator that has a rule or a signature here, as "...d,d->...d ~d".
  // Text that is no such map throws Error.
  void SetAxisMap(std::string name, const std::string& notation);
  void SetAxisMap(std::string name, AxisNotation notation);
  // Gives an operator the types, facts, cost, kernels and gradient of its code. The name "my::*"
  // stands for all other operators of a domain. An operator that has a rule is not decomposed.
  void AddDecomposition(std::string name, UserDecomposition decomposition,
                        const DecompositionOptions& options = {});

  bool empty() const { return rules_.empty() && decompositions_.empty(); }
  const Rule* Find(std::string_view name) const {
    const auto found = rules_.find(name);
    return found == rules_.end() ? nullptr : &found->second;
  }
  const Decomposed* FindDecomposition(std::string_view name) const;
  const AxisNotation* FindAxisMap(std::string_view name) const;
  OperatorTraits TraitsOf(std::string_view name) const {
    const auto found = traits_.find(name);
    return found == traits_.end() ? OperatorTraits() : found->second;
  }

 private:
  std::map<std::string, Rule, std::less<>> rules_;
  std::map<std::string, OperatorTraits, std::less<>> traits_;
  std::map<std::string, Decomposed, std::less<>> decompositions_;
  std::map<std::string, AxisNotation, std::less<>> axis_maps_;
};

}  // namespace anfer
