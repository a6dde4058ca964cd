#pragma once

#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "ir/hash_tables.h"
#include "optimizer/pattern.h"
#include "optimizer/simplify/fences.h"
#include "optimizer/simplify/magnitudes.h"

namespace anfer::optimizer {

using analysis::SizeId;
using Dims = std::span<const SizeId>;
using Ints = std::vector<int64_t>;

// A rewriter for ONNX models: it reads shapes, attributes and constants, and writes operators at
// the model's version, typed by their rules.
class Editor : public Rewriter {
 public:
  // `algebra` knows what may be relied on beyond the program's facts.
  Editor(TypedModule& program, int opset, const analysis::Algebra& algebra, const Fences& fences);

  // Applies the rules wherever the fences allow; each must match an operator at its root. `other`
  // sees every such node first. A replacement is dropped if the opset lacks a node of it.
  bool RunRules(std::span<const Rule> rules, Visitor other);
  // Gives the root's users another value, and keeps the root for whatever else it may do.
  void Bypass(ir::NodeId replacement);

  int opset() const { return opset_; }
  const analysis::Algebra& algebra() const { return algebra_; }
  analysis::ValueTable& values() const { return program().domain().values; }

  const analysis::AbstractValue& TypeOf(ir::NodeId node) const { return program().TypeOf(node); }
  // Of a tensor whose rank is known. Some sizes may be invalid.
  std::optional<Dims> ShapeOf(ir::NodeId node) const;
  // -1 if it is not known.
  int RankOf(ir::NodeId node) const;
  bool AreEqual(Dims a, Dims b) const;
  // Whether two tensors provably have one dtype and one shape.
  bool AreAlike(ir::NodeId a, ir::NodeId b) const;
  std::optional<int64_t> NumberOf(SizeId size) const { return algebra_.table().AsConstant(size); }

  // The operator of ai.onnx that the node applies, if it has no fence and only dtypes that the
  // rules were written for. Otherwise nothing.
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
  // A constant with its elements, which may be put into `storage`. Nothing if they cannot be read.
  std::optional<ir::TensorLiteral> Load(ir::NodeId node, std::string& storage) const;
  // Of a constant of floats. Infinite for any other node.
  Magnitudes MagnitudesOf(ir::NodeId node) const;
  // The elements of a small integer tensor that is known in full.
  std::optional<Ints> IntsOf(ir::NodeId node) const;
  // The one number that all elements of a constant, or of a ConstantOfShape, are.
  std::optional<double> FillOf(ir::NodeId node) const;
  // Whether the root is the node's only user, so that it goes when the root does.
  bool IsSingleUse(ir::NodeId node) const { return uses_.Get(node) <= 1; }
  // Whether the root's floats may come out rounded differently.
  bool MayRound() const { return may_round_.Get(root()) != 0; }

  // An invalid operand is omitted.
  ir::NodeId Op(std::string_view name, std::vector<ir::NodeId> operands,
                std::vector<ir::Attribute> attributes = {}, int outputs = 1);
  // The node's operator with other operands.
  ir::NodeId Redo(ir::NodeId node, std::vector<ir::NodeId> operands);
  // What that would give. Sizes that are new are invalid.
  analysis::ValueId Infer(const ir::Primitive& primitive,
                          std::span<const ir::NodeId> operands) const;

  // Equal constants are one node. The tensor's bytes must live as long as the module.
  ir::NodeId Constant(const ir::TensorLiteral& tensor);
  ir::NodeId Canonical(ir::NodeId node);
  ir::NodeId Vector(const Ints& elements);
  // For float32 and float64.
  ir::NodeId Filled(ir::DType dtype, const Ints& dims, double number);

 private:
  ir::NodeId Apply(ir::NodeId callee, std::vector<ir::NodeId> operands);
  ir::NodeId Replacement(std::span<const Rule* const> rules, Visitor other);
  ir::NodeId ItemOfTuple() const;
  bool IsRewritable(ir::NodeId node) const;
  void Account(ir::NodeId replacement);

  int opset_;
  const analysis::Algebra& algebra_;
  const Fences& fences_;
  const std::function<bool(ir::NodeId)> is_open_;
  ir::SideTable<ir::NodeId, int32_t> uses_;
  ir::SideTable<ir::NodeId, uint8_t> may_round_;
  // New nodes that do not fit their signature, or that use one that does not.
  ir::HashSet<ir::NodeId> unfit_;
  ir::SideTable<ir::NodeId, ir::NodeId> canonical_;
  // By a hash of their first bytes, and by one of all bytes for those that start alike.
  ir::HashMap<uint64_t, std::vector<ir::NodeId>> constants_;
  mutable ir::SideTable<ir::NodeId, std::optional<bool>> is_rewritable_;
  mutable ir::HashMap<ir::NodeId, std::optional<double>> fills_;
  mutable ir::HashMap<ir::NodeId, Magnitudes> magnitudes_;
};

}  // namespace anfer::optimizer
