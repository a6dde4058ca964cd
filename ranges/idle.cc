#include "ranges/idle.h"

#include <set>

#include "anfer/type_view.h"
#include "ranges/arithmetic.h"

namespace anfer::ranges {
namespace {

constexpr int kMaxDepth = 12;
constexpr double kMaxElements = 256;

double ElementsOf(const Port& port) {
  double count = port.shape ? 1 : kInfinity;
  for (int axis = -port.rank(); axis < 0; ++axis)
    count *= port.size(axis).number() ? static_cast<double>(*port.size(axis).number()) : kInfinity;
  return count;
}

// Nothing before these is looked at. A product has no bounds without its weights, and any float
// input may hold NaN or an infinity.
bool EndsSearch(const std::string& name) {
  static const std::set<std::string_view> names = {"MatMul", "Gemm",    "Conv",  "ConvTranspose",
                                                   "Einsum", "getitem", "IsNaN", "IsInf"};
  return names.contains(name);
}

// An interval does not tell -0.0 from 0.0, and Abs makes the one of the other.
bool MayHoldNegativeZero(const NodeView& node, const Port& port) {
  if (!port.format.is_float() || !port.bounds.hull().Contains(0)) return false;
  const std::optional<Operator> op = node.op();
  return !op || (op->name != "Abs" && op->name != "Exp");
}

// Spelling out the sizes would take longer than all the rest.
Port BarePort(const NodeView& node) {
  const TypeView type = node.type_view();
  if (type.kind() == TypeView::Kind::kNone) return {};
  const bool is_tensor = type.kind() == TypeView::Kind::kTensor;
  Port port(is_tensor ? Type{Type::Kind::kTensor, type.dtype()} : Type(),
            {node.shape(), node.elements()}, DType::kUnknown);
  port.Set({});
  return port;
}

}  // namespace

const Port& IdleNodes::PortOf(const NodeView& node, int depth) {
  if (const auto found = ports_.find(node.id()); found != ports_.end()) return found->second;
  Port port = BarePort(node);
  if (port.is_tensor && node.kind() == NodeView::Kind::kConstant) {
    try {
      std::optional<Tensor> tensor =
          ElementsOf(port) <= kMaxElements ? node.tensor() : std::nullopt;
      if (tensor) port.Set(BoundsOfTensor(*std::move(tensor)));
    } catch (const Error&) {
      // External data that are missing prove nothing.
    }
  } else if (port.is_tensor && depth < kMaxDepth &&
             (port.elements.empty() || port.dtype == DType::kBool)) {
    if (const std::optional<Operator> op = node.op(); op && !EndsSearch(op->name)) {
      Step step = StepOf(node, *op, depth);
      Transfer(step);
      port = std::move(step.outputs[0]);
    }
  }
  // All operands of one node are of one run of its graph, so the node itself names the value.
  if (port.bounds.number == kNoValueNumber) port.bounds.number = Mix(node.id(), "node");
  return ports_.emplace(node.id(), std::move(port)).first->second;
}

Step IdleNodes::StepOf(const NodeView& node, const Operator& op, int depth) {
  Step step{.op = op,
            .outputs = {BarePort(node)},
            .axis_map = [node] { return node.axis_map(); },
            .is_pure = node.is_pure()};
  for (const NodeView& operand : node.operands()) step.inputs.push_back(PortOf(operand, depth + 1));
  return step;
}

std::optional<NodeView> IdleNodes::DropLimit(RewriteSite& site) {
  const NodeView node = site.node();
  const NodeView operand = node.operands()[0];
  const Port& x = PortOf(operand, 1);
  const Interval hull = x.bounds.hull();
  if (x.format.kind == Format::Kind::kOther || hull == Interval()) return std::nullopt;
  const Operator op = *node.op();
  if (op.name == "Abs" && MayHoldNegativeZero(operand, x)) return std::nullopt;
  if (op.name != "Clip") return hull.low >= 0 ? std::optional(operand) : std::nullopt;
  const Step step = StepOf(node, op, 0);
  const bool has_nan_limit =
      (step.Has(1) && step[1].may_be_nan()) || (step.Has(2) && step[2].may_be_nan());
  const bool is_idle = !has_nan_limit && ClipLimit(step, true).high <= hull.low &&
                       hull.high <= ClipLimit(step, false).low;
  return is_idle ? std::optional(operand) : std::nullopt;
}

std::optional<NodeView> IdleNodes::FoldComparison(RewriteSite& site) {
  const NodeView node = site.node();
  const double count = ElementsOf(BarePort(node));
  if (!(count <= kMaxElements)) return std::nullopt;
  const Port& result = PortOf(node, 0);
  const std::optional<double> truth = result.bounds.single();
  if (!truth || result.dtype != DType::kBool) return std::nullopt;
  Tensor constant{
      DType::kBool, {}, std::string(static_cast<size_t>(count), *truth != 0 ? '\1' : '\0')};
  for (const SymbolicSize& size : *result.shape) constant.shape.push_back(*size.number());
  return site.Constant(Datum::Of(std::move(constant)));
}

std::optional<NodeView> IdleNodes::DropChoice(RewriteSite& site) {
  const NodeView node = site.node();
  const std::vector<NodeView> operands = node.operands();
  const auto shape = node.shape();
  const auto is_known = [](const SymbolicSize& size) {
    return size.kind() != SymbolicSize::Kind::kUnknown;
  };
  if (!shape || !std::ranges::all_of(*shape, is_known) ||
      (operands[1].shape() != shape && operands[2].shape() != shape))
    return std::nullopt;
  const std::optional<double> truth = PortOf(operands[0], 1).bounds.single();
  if (!truth) return std::nullopt;
  const NodeView& chosen = operands[*truth != 0 ? 1 : 2];
  return chosen.shape() == shape ? std::optional(chosen) : std::nullopt;
}

}  // namespace anfer::ranges
