#pragma once

#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "ir/hash_tables.h"
#include "optimizer/pattern.h"

namespace anfer::optimizer {

using analysis::SizeId;
using Dims = std::span<const SizeId>;
using Ints = std::vector<int64_t>;

// A rewriter for ONNX models: it reads shapes, attributes and constants, and writes operators at
// the model's version, typed by their rules.
class Editor : public Rewriter {
 public:
  // `algebra` knows what may be relied on beyond the program's facts.
  Editor(TypedModule& program, int opset, const analysis::Algebra& algebra);

  // Applies the rules throughout the program; each must match an operator at its root. `other` sees
  // every node first.
  bool RunRules(std::span<const Rule> rules, Visitor other);

  int opset() const { return opset_; }
  const analysis::Algebra& algebra() const { return algebra_; }
  analysis::ValueTable& values() const { return program().domain().values; }

  const analysis::Value& TypeOf(ir::NodeId node) const { return program().TypeOf(node); }
  // Of a tensor whose rank is known. Some sizes may be invalid.
  std::optional<Dims> ShapeOf(ir::NodeId node) const;
  // -1 if it is not known.
  int RankOf(ir::NodeId node) const;
  bool AreEqual(Dims a, Dims b) const;
  // Whether two tensors provably have one dtype and one shape.
  bool AreAlike(ir::NodeId a, ir::NodeId b) const;
  std::optional<int64_t> NumberOf(SizeId size) const { return algebra_.table().AsConstant(size); }

  // The operator of ai.onnx that the node applies, or nothing.
  std::string_view OperatorOf(ir::NodeId node) const;
  // Invalid if it is omitted.
  ir::NodeId Operand(ir::NodeId node, size_t at) const;
  const ir::Primitive& PrimitiveOf(ir::NodeId node) const {
    return *module().AppliedPrimitive(node);
  }
  template <typename T>
  T Attribute(ir::NodeId node, std::string_view name, T fallback) const {
    const T* value = std::get_if<T>(PrimitiveOf(node).Find(name));
    return value != nullptr ? *value : fallback;
  }
  // The node's attributes, with this one set.
  std::vector<ir::Attribute> AttributesWith(ir::NodeId node, ir::Attribute changed) const;
  // A list that older versions take as an attribute, and newer ones as this operand.
  std::optional<Ints> ListOf(ir::NodeId node, std::string_view attribute, size_t operand) const;

  const ir::TensorLiteral* TensorOf(ir::NodeId node) const;
  // The elements of a small integer tensor that is known in full.
  std::optional<Ints> IntsOf(ir::NodeId node) const;
  // The one number that all elements of a constant, or of a ConstantOfShape, are.
  std::optional<double> FillOf(ir::NodeId node) const;
  // Whether the root is the node's only user, so that it goes when the root does.
  bool IsSingleUse(ir::NodeId node) const { return uses_.Get(node) <= 1; }

  // An invalid operand is omitted.
  ir::NodeId Op(std::string_view name, std::vector<ir::NodeId> operands,
                std::vector<ir::Attribute> attributes = {}, int outputs = 1);
  // The node's operator with other operands.
  ir::NodeId Redo(ir::NodeId node, std::vector<ir::NodeId> operands);
  // What that would give. Sizes that are new are invalid.
  analysis::ValueId Infer(const ir::Primitive& primitive,
                          std::span<const ir::NodeId> operands) const;
  ir::NodeId Item(ir::NodeId tuple, int64_t index);

  // Equal constants are one node. The tensor's bytes must live as long as the module.
  ir::NodeId Constant(const ir::TensorLiteral& tensor);
  ir::NodeId Canonical(ir::NodeId node);
  ir::NodeId Vector(const Ints& elements);
  // For float32 and float64.
  ir::NodeId Filled(ir::DType dtype, const Ints& dims, double number);

 private:
  ir::NodeId Apply(ir::NodeId callee, std::vector<ir::NodeId> operands);
  void Account(ir::NodeId replacement);

  int opset_;
  const analysis::Algebra& algebra_;
  ir::SideTable<ir::NodeId, int32_t> uses_;
  ir::SideTable<ir::NodeId, ir::NodeId> canonical_;
  ir::HashMap<uint64_t, std::vector<ir::NodeId>> constants_;
};

}  // namespace anfer::optimizer
