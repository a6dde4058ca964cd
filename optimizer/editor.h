#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "analysis/domain/value_draft.h"
#include "ir/hash_tables.h"
#include "optimizer/fences.h"
#include "optimizer/magnitudes.h"
#include "optimizer/rewrite_options.h"
#include "optimizer/rewriter.h"

namespace anfer::optimizer {

using analysis::SizeId;
using Dims = std::span<const SizeId>;
using Ints = std::vector<int64_t>;

// The rewriter as rules see it. It reads shapes, attributes and constants, counts uses, and writes
// ONNX's operators, typed by their shape rules.
class Editor : public Rewriter {
 public:
  Editor(TypedModule& program, const RewriteOptions& options);

  // For the driver, before it tries the rules: whether the root may be rewritten at all.
  bool EnterRoot() { return !fences_ || EnterRootOfModel(); }
  // For the driver, with what a rule gave: that node if it may replace the root, and otherwise the
  // invalid id. A replacement is dropped if the operator set lacks a node of it.
  ir::NodeId Settle(ir::NodeId replacement);

  // For a rule that knows the root's value but not what else the root does. If the root runs a
  // graph, only its users get the replacement. Returns what the rule should.
  ir::NodeId KeepingCalls(ir::NodeId replacement);
  // What the rules share for this walk. It is made from the editor on first use.
  template <typename T>
  T& State() {
    static constexpr char kKey = 0;
    std::shared_ptr<void>& state = states_[&kKey];
    if (state == nullptr) state = std::make_shared<T>(*this);
    return *static_cast<T*>(state.get());
  }

  // Null for a program that will run on the VM.
  ModelTarget* model() const { return options_.model; }
  // The version of ONNX's operator set for new nodes: the model's, or else the root's.
  int opset() const;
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

  // The operator of ai.onnx that the node applies, if it has no fence and only types that the
  // rules were written for. Otherwise op::kUnknown.
  ir::OpId OperatorOf(ir::NodeId node) const {
    const std::optional<ir::OpId> known = operators_.Get(node);
    return known ? *known : FindOperatorOf(node);
  }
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
  // Whether the node goes when the root does: it has no other user, and is no check.
  bool IsSingleUse(ir::NodeId node) const;
  // Whether this walk made the node.
  bool IsNew(ir::NodeId node) const { return node.index >= first_new_; }
  bool RootMayFail() const { return program().FactsOf(root()).may_fail; }
  // Whether the root's floats may come out rounded differently.
  bool MayRound() const { return may_round_.Get(root()) != 0; }

  // An invalid operand is omitted.
  ir::NodeId Op(ir::OpId id, std::vector<ir::NodeId> operands,
                std::vector<ir::Attribute> attributes = {}, int outputs = 1);
  // The node's operator with other operands.
  ir::NodeId Redo(ir::NodeId node, std::vector<ir::NodeId> operands);
  // What that would give. Sizes that are new are invalid.
  analysis::ValueId Infer(ir::NodeId node, std::span<const ir::NodeId> operands) const;

  // In a model, equal constants are one node. The tensor's bytes must live as long as the module.
  ir::NodeId Constant(const ir::TensorLiteral& tensor);
  ir::NodeId Canonical(ir::NodeId node);
  ir::NodeId Vector(const Ints& elements);
  // For float32 and float64.
  ir::NodeId Filled(ir::DType dtype, const Ints& dims, double number);

 private:
  ir::NodeId Apply(ir::NodeId callee, std::vector<ir::NodeId> operands);
  analysis::ValueId ResultOf(ir::PrimitiveId callee, std::span<const ir::NodeId> operands) const;
  bool EnterRootOfModel();
  ir::OpId FindOperatorOf(ir::NodeId node) const;
  bool IsRewritable(ir::NodeId node) const;
  bool KeepsResultsFresh(ir::NodeId replacement) const;
  void MoveUses(ir::NodeId replacement);

  const RewriteOptions& options_;
  const analysis::Algebra algebra_;
  const uint32_t first_new_;
  std::optional<Fences> fences_;  // Of a model.
  int model_opset_ = 0;
  ir::HashMap<const void*, std::shared_ptr<void>> states_;
  ir::SideTable<ir::NodeId, int32_t> uses_;
  ir::SideTable<ir::NodeId, uint8_t> may_round_;
  // Nodes whose memory a user may pass on, found only for `keeps_results_fresh`.
  ir::SideTable<ir::NodeId, uint8_t> may_escape_;
  // New nodes that do not fit their signature or were dropped, and those that use one.
  ir::HashSet<ir::NodeId> unfit_;
  ir::SideTable<ir::NodeId, ir::NodeId> canonical_;
  // By a hash of their first bytes, and by one of all bytes for those that start alike.
  ir::HashMap<uint64_t, std::vector<ir::NodeId>> constants_;
  // The operators without attributes that were written, by id and operator set.
  ir::HashMap<std::pair<ir::OpId, int>, ir::NodeId> plain_operators_;
  mutable ir::HashMap<std::pair<ir::PrimitiveId, analysis::ValueList>, analysis::ValueId> results_;
  mutable ir::SideTable<ir::NodeId, std::optional<ir::OpId>> operators_;
  mutable ir::HashMap<ir::NodeId, std::optional<double>> fills_;
  mutable ir::HashMap<ir::NodeId, Magnitudes> magnitudes_;
};

}  // namespace anfer::optimizer
