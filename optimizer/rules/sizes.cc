#include <algorithm>

#include "analysis/rules/takes_value.h"
#include "optimizer/rules/rule_sets.h"

namespace anfer::optimizer {
namespace {

using analysis::SizeNode;
using ir::NodeId;

constexpr int kImpossible = 1000;
// A formula is written anew only if that is surely no longer than the model's own code for it.
constexpr int kMaxFormulaNodes = 2;
constexpr size_t kMaxSourcesPerSize = 64;
constexpr int kFirstWithShapeSlices = 15;

bool IsKnownInFull(const analysis::AbstractValue& value) {
  return value.kind == analysis::ValueKind::kTensor && !value.elements.empty() &&
         std::all_of(value.elements.begin(), value.elements.end(),
                     [](SizeId each) { return each.valid(); });
}

// A size as one operator on two others.
struct Step {
  ir::OpId id;
  SizeId left;
  SizeId right;
};

std::optional<Step> LastStepOf(const analysis::Algebra& algebra, SizeId size) {
  const SizeNode& node = algebra.table()[size];
  if (node.kind == SizeNode::Kind::kSum) {
    const analysis::Term term = node.terms.back();
    const SizeId last = node.constant != 0
                            ? algebra.Constant(node.constant)
                            : algebra.Mul(algebra.Constant(term.coefficient), term.monomial);
    if (last == size) return Step{op::kMul, term.monomial, algebra.Constant(term.coefficient)};
    const bool is_negative = node.constant == 0 && term.coefficient < 0;
    return Step{is_negative ? op::kSub : op::kAdd, algebra.Sub(size, last),
                is_negative ? algebra.Neg(last) : last};
  }
  if (node.operands.size() != 2) return std::nullopt;
  if (node.kind == SizeNode::Kind::kProduct)
    return Step{op::kMul, node.operands[0], node.operands[1]};
  // ONNX's Div rounds towards zero.
  const bool is_plain =
      algebra.Bounds(node.operands[0]).lower >= 0 && algebra.Bounds(node.operands[1]).lower >= 1;
  if (node.kind == SizeNode::Kind::kFloorDiv && is_plain)
    return Step{op::kDiv, node.operands[0], node.operands[1]};
  return std::nullopt;
}

// Computes each distinct size, and each vector of sizes, once in a graph, from the shape of the
// earliest tensor that has it.
class SizeSharing {
 public:
  explicit SizeSharing(Editor& editor) : editor_(editor) {}

  // A replacement for the root, or the invalid id.
  NodeId Visit();

 private:
  struct Axis {
    NodeId tensor;
    int64_t index;
  };

  void Offer(NodeId node);
  NodeId Remember(NodeId node);
  NodeId Known(Dims elements, bool is_vector) const;
  NodeId FromShape(Dims elements);
  // How many new nodes Piece needs for a size; more than any caller accepts if it cannot.
  int CostOf(SizeId size) const;
  NodeId Piece(SizeId size);
  NodeId Vector(Dims elements);

  Editor& editor_;
  ir::GraphId graph_;
  ir::HashMap<analysis::ValueId, NodeId> values_;
  ir::HashMap<SizeId, std::vector<Axis>> axes_;
  ir::HashMap<analysis::ValueId, NodeId> shapes_;
  ir::HashSet<analysis::ValueId> offered_;
};

// A tensor that is only built from sizes is no source for them: it would have to stay for that
// alone.
void SizeSharing::Offer(NodeId node) {
  const std::optional<Dims> shape = editor_.ShapeOf(node);
  const ir::OpId id = editor_.OperatorOf(node);
  if (!shape || editor_.module()[node].kind == ir::NodeKind::kConstant ||
      id == op::kConstantOfShape || id == op::kExpand || id == op::kRange ||
      !offered_.insert(editor_.program().ValueOf(node)).second ||
      analysis::TakesValue(op::kShape, editor_.opset(), editor_.values(),
                           editor_.program().ValueOf(node)) != analysis::Truth::kYes ||
      !shapes_.try_emplace(editor_.values().Tensor(ir::DType::kUnknown, *shape), node).second) {
    return;
  }
  for (int64_t axis = 0; axis < std::ssize(*shape); ++axis) {
    const SizeId size = (*shape)[axis];
    if (!size.valid() || axes_[size].size() == kMaxSourcesPerSize) continue;
    axes_[size].push_back({node, axis});
  }
}

NodeId SizeSharing::Remember(NodeId node) {
  if (IsKnownInFull(editor_.TypeOf(node)))
    values_.try_emplace(editor_.program().ValueOf(node), node);
  return node;
}

NodeId SizeSharing::Known(Dims elements, bool is_vector) const {
  const SizeId length = analysis::SmallSize(std::ssize(elements));
  const auto found =
      values_.find(editor_.values().Intern({.kind = analysis::ValueKind::kTensor,
                                            .dtype = ir::DType::kInt64,
                                            .has_rank = true,
                                            .dims = {&length, is_vector ? size_t{1} : 0},
                                            .elements = elements}));
  return found == values_.end() ? NodeId{} : editor_.Resolve(found->second);
}

// The sizes as consecutive axes of one tensor, if there is one.
NodeId SizeSharing::FromShape(Dims elements) {
  const auto varying = std::find_if(elements.begin(), elements.end(),
                                    [&](SizeId each) { return !editor_.NumberOf(each); });
  const auto sources = varying == elements.end() ? axes_.end() : axes_.find(*varying);
  if (sources == axes_.end()) return {};
  for (const Axis& source : sources->second) {
    const NodeId tensor = editor_.Resolve(source.tensor);
    const Dims shape = editor_.ShapeOf(tensor).value_or(Dims());
    const int64_t start = source.index - (varying - elements.begin());
    const int64_t end = start + std::ssize(elements);
    if (start < 0 || end > std::ssize(shape) ||
        !editor_.AreEqual(shape.subspan(start, elements.size()), elements))
      continue;
    if (elements.size() == shape.size()) return Remember(editor_.Op(op::kShape, {tensor}));
    if (editor_.opset() >= kFirstWithShapeSlices) {
      return Remember(editor_.Op(op::kShape, {tensor}, {{"start", start}, {"end", end}}));
    }
    const NodeId whole = Known(shape, true).valid() ? Known(shape, true)
                                                    : Remember(editor_.Op(op::kShape, {tensor}));
    Ints positions;
    for (int64_t at = start; at < end; ++at) positions.push_back(at);
    return Remember(editor_.Op(op::kGather, {whole, editor_.Vector(positions)}));
  }
  return {};
}

// Reading a size from a shape counts as free, since the rest of the graph shares it.
int SizeSharing::CostOf(SizeId size) const {
  constexpr int kFirstWithIntegerArithmetic = 7;
  if (!size.valid()) return kImpossible;
  if (editor_.NumberOf(size) || axes_.contains(size) || Known({&size, 1}, true).valid()) return 0;
  const analysis::SizeTable& sizes = editor_.algebra().table();
  constexpr uint32_t kMaxWeight = 12;
  if (sizes.WeightOf(size) > kMaxWeight || sizes.HasData(size) ||
      editor_.opset() < kFirstWithIntegerArithmetic) {
    return kImpossible;
  }
  const std::optional<Step> step = LastStepOf(editor_.algebra(), size);
  const auto is_smaller = [&](SizeId part) { return part.valid() && sizes.Before(part, size); };
  if (!step || !is_smaller(step->left) || !is_smaller(step->right)) return kImpossible;
  return 1 + CostOf(step->left) + CostOf(step->right);
}

NodeId SizeSharing::Piece(SizeId size) {
  if (const std::optional<int64_t> number = editor_.NumberOf(size))
    return editor_.Vector({*number});
  if (const NodeId known = Known({&size, 1}, true); known.valid()) return known;
  if (const NodeId read = FromShape({&size, 1}); read.valid()) return read;
  const Step step = LastStepOf(editor_.algebra(), size).value();
  return Remember(editor_.Op(step.id, {Piece(step.left), Piece(step.right)}));
}

NodeId SizeSharing::Vector(Dims elements) {
  if (const NodeId read = FromShape(elements); read.valid()) return read;
  // A Concat that is there already stays if one of its sizes needs the model's own code.
  if (std::any_of(elements.begin(), elements.end(),
                  [&](SizeId each) { return CostOf(each) > kMaxFormulaNodes; }))
    return {};
  std::vector<NodeId> pieces;
  Ints numbers;
  for (const SizeId element : elements) {
    if (const std::optional<int64_t> number = editor_.NumberOf(element)) {
      numbers.push_back(*number);
      continue;
    }
    if (!numbers.empty()) pieces.push_back(editor_.Vector(std::exchange(numbers, {})));
    pieces.push_back(Piece(element));
  }
  if (!numbers.empty()) pieces.push_back(editor_.Vector(numbers));
  if (pieces.size() == 1) return pieces[0];
  return Remember(editor_.Op(op::kConcat, pieces, {{"axis", int64_t{0}}}));
}

NodeId SizeSharing::Visit() {
  const ir::Module& module = editor_.module();
  const NodeId root = editor_.root();
  if (std::exchange(graph_, editor_.graph()) != graph_) {
    values_.clear();
    axes_.clear();
    shapes_.clear();
    offered_.clear();
    for (const ir::Parameter& parameter : module[graph_].parameters)
      Offer(Remember(parameter.node));
  }
  // Whatever the root uses, even of an enclosing graph, is defined by now.
  for (const NodeId operand : module[root].arguments()) {
    if (module[operand].kind != ir::NodeKind::kConstant) Offer(Remember(operand));
  }
  const analysis::AbstractValue& value = editor_.TypeOf(root);
  if (!IsKnownInFull(value)) return {};
  const auto known = values_.find(editor_.program().ValueOf(root));
  if (known != values_.end())
    return editor_.Resolve(known->second) == root ? NodeId{} : editor_.Resolve(known->second);

  // The nodes written here are visited next, and must be taken as they are.
  NodeId replacement;
  if (editor_.IsNew(root)) {
    Remember(root);
  } else if (value.dtype == ir::DType::kInt64 && value.dims.size() == 1) {
    replacement = Vector(value.elements);
  } else if (value.dtype == ir::DType::kInt64 && value.dims.empty() &&
             axes_.contains(value.elements[0])) {
    replacement = editor_.Op(op::kSqueeze, {Piece(value.elements[0])});
  }
  values_[editor_.program().ValueOf(root)] = replacement.valid() ? replacement : root;
  return replacement;
}

}  // namespace

std::vector<Rule> SizeRules() {
  return {{"share-size", Licence::kMaySucceed, One(0),
           [](E editor, M) { return editor.KeepingCalls(editor.State<SizeSharing>().Visit()); }}};
}

}  // namespace anfer::optimizer
