#include "api/compile/check/index_bounds.h"

#include <algorithm>
#include <vector>

#include "analysis/domain/value_table.h"
#include "analysis/symbolic/interval.h"

namespace anfer::detail {
namespace {

using analysis::Interval;
using ir::NodeId;

// Carries what each operator needs of its indices back to the inputs.
class IndexDemands {
 public:
  IndexDemands(const analysis::Inference& inference, const InputSizes& sizes, const Point& point)
      : inference_(inference), module_(inference.module()), sizes_(sizes), point_(point) {}

  std::map<std::string, Interval> Run() && {
    // A call comes after its function's nodes or before them, so a few sweeps reach through both.
    constexpr int kMostSweeps = 8;
    for (int sweep = 0; sweep < kMostSweeps && std::exchange(changed_, false); ++sweep) {
      for (ir::GraphId graph{module_.graph_count()}; graph.index-- > 0;) {
        const std::vector<NodeId>& body = module_[graph].body;
        std::for_each(body.rbegin(), body.rend(), [&](NodeId node) { Visit(node); });
      }
    }
    std::map<std::string, Interval> bounds;
    for (const ir::Parameter& input : module_[module_.entry()].parameters) {
      if (demands_.contains(input.node))
        bounds[std::string(module_[input.node].name)] = demands_[input.node];
    }
    return bounds;
  }

 private:
  const analysis::AbstractValue& ValueOf(NodeId node) const {
    return inference_.values()[inference_.ValueOf(node)];
  }

  std::optional<int64_t> NumberOf(SizeId size) const {
    analysis::SizeTable& table = inference_.values().sizes();
    return analysis::Algebra(table).Evaluate(size, [&](SizeId symbol) -> std::optional<int64_t> {
      if (table.HasLocal(symbol)) return std::nullopt;
      return ValueAt(sizes_.algebra(), sizes_.reader().Find(table.AsSymbol(symbol)->name), point_);
    });
  }

  std::optional<int64_t> Length(NodeId node, int64_t axis) const {
    const std::span<const SizeId> dims = ValueOf(node).dims;
    if (axis < 0) axis += std::ssize(dims);
    return axis >= 0 && axis < std::ssize(dims) ? NumberOf(dims[axis]) : std::nullopt;
  }

  // Of the elements, if the sizes give it.
  std::optional<Interval> Span(NodeId node) const {
    constexpr int64_t kFar = int64_t{1} << 61;
    const analysis::AbstractValue& value = ValueOf(node);
    std::vector<SizeId> ends(value.elements.begin(), value.elements.end());
    if (ends.empty()) ends = {value.range.lowest, value.range.highest};
    Interval span{kFar, -kFar};
    for (const SizeId end : ends) {
      const std::optional<int64_t> number = NumberOf(end);
      if (!number || *number <= -kFar || *number >= kFar) return std::nullopt;
      span = Hull(span, analysis::Exactly(*number));
    }
    return span;
  }

  // A demand that contradicts an earlier one is dropped.
  void Demand(NodeId node, Interval range) {
    range = Intersection(range, {-kLargestSought, kLargestSought});
    const auto found = demands_.find(node);
    if (found != demands_.end()) range = Intersection(range, found->second);
    if (range.lower > range.upper || (found != demands_.end() && range == found->second)) return;
    demands_[node] = range;
    changed_ = true;
  }

  void Visit(NodeId node) {
    const std::span<const NodeId> operands = module_[node].arguments();
    const auto found = demands_.find(node);
    const std::optional<Interval> demand =
        found == demands_.end() ? std::nullopt : std::optional(found->second);
    if (const ir::GraphId callee = module_.AsGraph(module_[node].callee()); callee.valid()) {
      const ir::Graph& graph = module_[callee];
      if (demand) Demand(graph.result, *demand);
      for (size_t at = 0; at < std::min(operands.size(), graph.parameters.size()); ++at) {
        const NodeId parameter = graph.parameters[at].node;
        if (demands_.contains(parameter)) Demand(operands[at], demands_[parameter]);
      }
    }
    const ir::Primitive* primitive = module_.AppliedPrimitive(node);
    if (primitive == nullptr || operands.empty()) return;
    DemandIndices(*primitive, operands);
    if (demand) PassBack(*primitive, operands, *demand);
  }

  void DemandIndices(const ir::Primitive& primitive, std::span<const NodeId> operands) {
    const auto length = [&](size_t operand, int64_t axis) {
      return operand < operands.size() ? Length(operands[operand], axis) : std::nullopt;
    };
    const auto within = [&](size_t operand, int64_t first, std::optional<int64_t> count) {
      if (operand < operands.size() && count && *count > 0)
        Demand(operands[operand], {first, first + std::min(*count, kLargestSought) - 1});
    };
    switch (primitive.id) {
      case op::kGather:
      case op::kGatherElements:
      case op::kScatter:
      case op::kScatterElements:
        return within(1, 0, length(0, primitive.Int("axis")));
      case op::kMsGatherBlockQuantized:
        return within(1, 0, length(0, primitive.Int("gather_axis")));
      case op::kGatherND:
      case op::kMsGatherND:
      case op::kScatterND:
        for (int64_t at = 0; at < std::min(length(1, -1).value_or(1), int64_t{64}); ++at)
          within(1, 0, length(0, primitive.Int("batch_dims") + at));
        return;
      case op::kNegativeLogLikelihoodLoss:
      case op::kSoftmaxCrossEntropyLoss:
        return within(1, 0, length(0, 1));
      case op::kGRU:
      case op::kLSTM:
      case op::kRNN:
        return within(4, 1, length(0, primitive.Int("layout")));
      case op::kReverseSequence:
        return within(1, 1, length(0, primitive.Int("time_axis")));
      case op::kRoiAlign:
        return within(2, 0, length(0, 0));
      case op::kTopK:
        return within(1, 1, length(0, primitive.Int("axis", -1)));
      case op::kRotaryEmbedding:
        return within(3, 0, length(1, 0));
      case op::kMsEmbedLayerNormalization:
        within(0, 0, length(2, 0));
        within(1, 0, length(4, 0));
        return within(8, 0, length(3, 0));
      case op::kMsGroupQueryAttention: {
        const int64_t total = length(3, 2).value_or(0) + length(0, 1).value_or(1);
        within(5, total - 1, 1);
        return within(6, total, 1);
      }
      default:
        return;
    }
  }

  void PassBack(const ir::Primitive& primitive, std::span<const NodeId> operands, Interval demand) {
    switch (primitive.id) {
      case op::kCast:
      case op::kExpand:
      case op::kFlatten:
      case op::kGather:
      case op::kGatherElements:
      case op::kIdentity:
      case op::kReshape:
      case op::kSlice:
      case op::kSplit:
      case op::kSqueeze:
      case op::kTile:
      case op::kTranspose:
      case op::kUnsqueeze:
      case op::kGetItem:
        return Demand(operands[0], demand);
      case op::kConcat:
      case op::kWhere:
        for (const NodeId operand : operands.subspan(primitive.id == op::kWhere ? 1 : 0))
          Demand(operand, demand);
        return;
      default:
        if (operands.size() == 2) UndoArithmetic(primitive.id, operands[0], operands[1], demand);
    }
  }

  void UndoArithmetic(ir::OpId id, NodeId left, NodeId right, Interval demand) {
    if (id != op::kAdd && id != op::kSub && id != op::kMul) return;
    const bool is_left_known = !Span(right);
    const std::optional<Interval> known = Span(is_left_known ? left : right);
    const NodeId open = is_left_known ? right : left;
    if (!known) return;
    if (id == op::kAdd) {
      Demand(open, {demand.lower - known->lower, demand.upper - known->upper});
    } else if (id == op::kSub && is_left_known) {
      Demand(open, {known->upper - demand.upper, known->lower - demand.lower});
    } else if (id == op::kSub) {
      Demand(open, {demand.lower + known->upper, demand.upper + known->lower});
    } else if (known->lower > 0) {
      Demand(open, {analysis::CeilQuotient(demand.lower, known->lower),
                    analysis::FloorQuotient(demand.upper, known->upper)});
    }
  }

  const analysis::Inference& inference_;
  const ir::Module& module_;
  const InputSizes& sizes_;
  const Point& point_;
  ir::HashMap<NodeId, Interval> demands_;
  bool changed_ = true;
};

}  // namespace

std::map<std::string, Interval> IndexBounds(const analysis::Inference& inference,
                                            const InputSizes& sizes, const Point& point) {
  return IndexDemands(inference, sizes, point).Run();
}

}  // namespace anfer::detail
