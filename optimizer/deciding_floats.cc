#include "optimizer/deciding_floats.h"

#include <algorithm>
#include <array>

namespace anfer::optimizer {
namespace {

using ir::GraphId;
using ir::NodeId;

// How far back from a node the last bit matters.
enum class Stake : uint8_t {
  kNone,
  // Floats are put in order. Only a tie hangs on the last bit, and no model can count on one that
  // comes out of a layer, whose sums each runtime adds in its own order.
  kOrdered,
  // Floats are cut to whole numbers, or tested for equality, where exact values are the usual case.
  kCut,
};

constexpr std::array kCutting = {
    op::kCeil,  op::kEqual, op::kFloor, op::kMod,    op::kMsRange,  op::kNonZero,      op::kOneHot,
    op::kRange, op::kRound, op::kSign,  op::kUnique, op::kMsUnique, op::kMsMurmurHash3};
constexpr std::array kCasting = {op::kCast, op::kCastLike, op::kMlCastMap};
// These give integers, but read no elements, or only approximate them.
constexpr std::array kIndifferent = {op::kDynamicQuantizeLinear,
                                     op::kEyeLike,
                                     op::kIsInf,
                                     op::kIsNaN,
                                     op::kMsQuantizeLinear,
                                     op::kOptionalHasElement,
                                     op::kQuantizeLinear,
                                     op::kSequenceLength,
                                     op::kShape,
                                     op::kSize};
// These give floats, but choose them by thresholds or by rounded places.
constexpr std::array kChoosing = {op::kGridSample,
                                  op::kHardmax,
                                  op::kMaxRoiPool,
                                  op::kMlBinarizer,
                                  op::kMlLabelEncoder,
                                  op::kMlTreeEnsemble,
                                  op::kMlTreeEnsembleRegressor,
                                  op::kMsCropAndResize,
                                  op::kMsGridSample,
                                  op::kMsMoEGroupRouter,
                                  op::kRoiAlign,
                                  op::kShrink,
                                  op::kThresholdedRelu};
constexpr std::array kLayers = {op::kConv, op::kConvTranspose, op::kGemm, op::kMatMul};

bool IsAmong(std::span<const ir::OpId> ids, ir::OpId id) {
  return std::find(ids.begin(), ids.end(), id) != ids.end();
}

bool HoldsOtherThanFloats(const analysis::AbstractValue& value) {
  return value.kind == analysis::ValueKind::kTensor && value.dtype != ir::DType::kUnknown &&
         !ir::IsFloat(value.dtype);
}

class StakeFinder {
 public:
  explicit StakeFinder(const specialize::TypedModule& program)
      : program_(program), module_(program.module()), stakes_(module_.node_count()) {
    for (GraphId graph{0}; graph.index < module_.graph_count(); ++graph.index) {
      for (size_t at = 0; at < module_[graph].parameters.size(); ++at)
        positions_[module_[graph].parameters[at].node] = at;
      for (const NodeId node : module_[graph].body) {
        for (const NodeId input : module_[node].inputs) {
          if (module_.AsGraph(input).valid()) callers_[module_.AsGraph(input)].push_back(node);
        }
        Seed(node);
      }
    }
    while (!pending_.empty()) {
      const NodeId node = pending_.back();
      pending_.pop_back();
      Spread(node);
    }
  }

  bool IsAtStake(NodeId node) const { return stakes_[node.index] != Stake::kNone; }

 private:
  void Raise(NodeId node, Stake stake) {
    if (stakes_[node.index] >= stake) return;
    // A loop may carry floats though it gives only integers.
    const bool is_loop = module_.AppliedPrimitive(node) != nullptr &&
                         ir::IsHigherOrder(module_.AppliedPrimitive(node)->builtin);
    if (!is_loop && HoldsOtherThanFloats(program_.TypeOf(node))) return;
    stakes_[node.index] = stake;
    pending_.push_back(node);
  }

  bool GivesOtherThanFloats(NodeId node) const {
    const analysis::AbstractValue& result = program_.TypeOf(node);
    if (result.kind == analysis::ValueKind::kTensor) return !ir::IsFloat(result.dtype);
    if (result.kind != analysis::ValueKind::kTuple)
      return result.kind == analysis::ValueKind::kUnknown;
    return std::any_of(result.children.begin(), result.children.end(), [&](analysis::ValueId item) {
      return !ir::IsFloat(program_.domain()[item].dtype);
    });
  }

  void Seed(NodeId node) {
    if (!module_.Applies(node, ir::Builtin::kOperator)) return;
    const ir::Primitive& primitive = *module_.AppliedPrimitive(node);
    const ir::OpId id = primitive.id;
    // A new version of one of ONNX's own may well be of a cutting one.
    const bool is_new_version = id == op::kUnknown && primitive.domain.empty();
    std::span<const NodeId> operands = module_[node].arguments();
    Stake stake = Stake::kCut;
    if (id == op::kResize || id == op::kUpsample) {
      operands = operands.subspan(std::min<size_t>(operands.size(), 1));
    } else if (IsAmong(kChoosing, id)) {
      stake = Stake::kOrdered;
    } else if (!is_new_version && !IsAmong(kCutting, id)) {
      if (IsAmong(kIndifferent, id) || !GivesOtherThanFloats(node)) return;
      if (!IsAmong(kCasting, id)) stake = Stake::kOrdered;
    }
    for (const NodeId operand : operands) Raise(operand, stake);
  }

  void Spread(NodeId id) {
    const ir::Node& node = module_[id];
    const Stake stake = stakes_[id.index];
    if (const GraphId graph = module_.AsGraph(id); graph.valid()) {
      Raise(module_[graph].result, stake);
    } else if (node.kind == ir::NodeKind::kParameter) {
      for (const NodeId call : callers_[node.owner]) {
        // A loop's body gets its own results, too.
        const bool is_direct = module_.AsGraph(module_[call].callee()) == node.owner;
        Raise(is_direct ? module_[call].arguments()[positions_.Get(id)] : call, stake);
      }
    } else if (node.kind == ir::NodeKind::kApply) {
      const ir::Primitive* primitive = module_.AppliedPrimitive(id);
      if (stake == Stake::kOrdered && primitive != nullptr && IsAmong(kLayers, primitive->id))
        return;
      for (const NodeId input : node.inputs) Raise(input, stake);
    }
  }

  const specialize::TypedModule& program_;
  const ir::Module& module_;
  std::vector<Stake> stakes_;
  std::vector<NodeId> pending_;
  ir::SideTable<NodeId, uint32_t> positions_;  // Of parameters.
  ir::SideTable<GraphId, std::vector<NodeId>> callers_;
};

}  // namespace

std::vector<bool> FindDecidingFloats(const specialize::TypedModule& program) {
  const StakeFinder finder(program);
  std::vector<bool> deciding;
  for (NodeId node{0}; node.index < program.module().node_count(); ++node.index)
    deciding.push_back(finder.IsAtStake(node));
  return deciding;
}

}  // namespace anfer::optimizer
