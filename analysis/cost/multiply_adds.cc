#include "analysis/cost/multiply_adds.h"

#include <algorithm>
#include <utility>

#include "analysis/axes/axis_map.h"
#include "analysis/cost/without_products.h"
#include "analysis/domain/fact_flow.h"
#include "analysis/rules/expansion.h"
#include "analysis/rules/op_context.h"
#include "ir/registry.h"

namespace anfer::analysis {
namespace {

// One application, as its cost formula sees it.
struct CostQuery {
  // Negative axes count from the end.
  static Size Dim(const Tensor& tensor, int axis) {
    if (axis < 0) axis += tensor.rank();
    return axis >= 0 && axis < tensor.rank() ? tensor.shape[axis] : Size();
  }
  Size Dim(int input, int axis) const { return Dim(op.In(input), axis); }
  // The product of an operand's sizes from axis `first` on, without the last `dropped`.
  Size Elements(int input, int first = 0, int dropped = 0) const {
    const Tensor& tensor = op.In(input);
    if (!tensor.has_rank || tensor.rank() < first + dropped) return {};
    return Product(Part(tensor.shape, first, tensor.rank() - dropped));
  }

  OpContext& op;
  Tensor output;  // The first.
  std::optional<AxisMap> axes;
};

// One multiply-add for each combination of the factors' indices.
Size Contraction(const CostQuery& node) {
  if (!node.axes) return {};
  Size work = node.output.count();
  for (const AxisMap::Factor& factor : node.axes->factors) {
    if (factor.role == AxisMap::Role::kReduced) work = work * Size(node.op.algebra(), factor.size);
  }
  return work;
}

// With more than two operands, the work depends on the order of the products.
Size EinsumWork(const CostQuery& node) {
  if (node.op.input_count() == 1) return 0;
  return node.op.input_count() == 2 ? Contraction(node) : Size();
}

// For products whose weights are packed or quantized, and so have no axis map.
Size RowsTimesWeights(const CostQuery& node) {
  const bool is_transposed = node.op.Flag("transA") && node.op.In(0).rank() != 1;
  return node.output.count() * node.Dim(0, is_transposed ? -2 : -1);
}

template <int kWeights>
Size ConvWork(const CostQuery& node) {
  return node.output.count() * node.Elements(kWeights, 1);
}

Size ConvTransposeWork(const CostQuery& node) { return node.Elements(0) * node.Elements(1, 1); }

// Every step of every sequence meets each weight of W and R once.
Size RecurrentWork(const CostQuery& node) {
  return node.Elements(0, 0, 1) * (node.Elements(1) + node.Elements(2));
}

// Each key meets every element of Q, and each value every element of the output.
Size AttentionWork(const CostQuery& node) {
  const Size past = node.op.Has(4) ? node.Dim(4, 2) : 0;
  return (node.Dim(1, -2) + past) * (node.Elements(0) + node.output.count());
}

// This one holds the projections to Q, K and V too.
template <int kPast>
Size FusedAttentionWork(const CostQuery& node) {
  const Size past = node.op.Has(kPast) ? node.Dim(kPast, 3) : 0;
  const Size value_width = CostQuery::Dim(node.output, -1);
  const Size key_width = (node.Dim(1, 1) - value_width) / 2;
  return node.Elements(0, 0, 1) *
         (node.Elements(1) + (node.Dim(0, 1) + past) * (key_width + value_width));
}

// The cache may be a buffer that is longer than what it holds, so the stated total counts first.
Size GroupedAttentionWork(const CostQuery& node) {
  constexpr int kPast = 3;
  constexpr int kTotal = 6;
  const Size stated = node.op.Has(kTotal) ? node.op.In(kTotal).Element(0) : Size();
  const Size past = node.op.Has(kPast) ? node.Dim(kPast, 2) : 0;
  const Size keys =
      stated.known() && !stated.has_local() ? stated : past + node.Dim(node.op.Has(1) ? 1 : 0, 1);
  return 2 * node.output.count() * keys;
}

// A query of rank 5 has the keys and values packed in. Keys of rank 4 are split into heads.
Size MultiHeadAttentionWork(const CostQuery& node) {
  constexpr int kPast = 6;
  if (!node.op.In(0).has_rank || (node.op.Has(1) && !node.op.In(1).has_rank)) return {};
  const Size queries = node.op.In(0).rank() == 5 ? node.Elements(0) / 3 : node.Elements(0);
  const Size fresh =
      node.op.Has(1) ? node.Dim(1, node.op.In(1).rank() == 4 ? 2 : 1) : node.Dim(0, 1);
  const Size past = node.op.Has(kPast) ? node.Dim(kPast, 2) : 0;
  return (fresh + past) * (queries + node.output.count());
}

// Each token meets the matrices of `k` experts. Quantized ones have their scales in between.
template <bool kIsQuantized>
Size ExpertsWork(const CostQuery& node) {
  constexpr int kStride = kIsQuantized ? 3 : 2;
  Size weights = 0;
  for (const int input : {2, 2 + kStride, 2 + 2 * kStride}) {
    if (node.op.Has(input)) weights = weights + node.Elements(input, 1);
  }
  const int64_t bits = kIsQuantized ? node.op.Int("expert_weight_bits", 4) : 8;
  if (bits < 1) return {};
  return node.Elements(0, 0, 1) * node.op.Int("k", 1) * (weights * 8 / bits);
}

// Each pair of rows meets in every column.
Size DistancesWork(const CostQuery& node) { return node.output.count() * node.Dim(0, -1); }

struct CostRule {
  ir::OpVersions op;
  Size (*multiply_adds)(const CostQuery&);
};

constexpr CostRule kCostRules[] = {
    {op::kAttention, AttentionWork},
    {op::kCausalConvWithState, ConvWork<1>},
    {op::kConv, ConvWork<1>},
    {op::kConvInteger, ConvWork<1>},
    {op::kConvTranspose, ConvTransposeWork},
    {op::kDeformConv, ConvWork<1>},
    {{op::kEinsum, 1, 28}, EinsumWork},
    {op::kGRU, RecurrentWork},
    {op::kGemm, Contraction},
    {op::kLSTM, RecurrentWork},
    {op::kMatMul, Contraction},
    {op::kMatMulInteger, RowsTimesWeights},
    {op::kQLinearConv, ConvWork<3>},
    {op::kQLinearMatMul, RowsTimesWeights},
    {op::kRNN, RecurrentWork},
    {op::kMsAttention, FusedAttentionWork<4>},
    {op::kMsCDist, DistancesWork},
    {op::kMsCausalConvWithState, ConvWork<1>},
    {op::kMsConvTransposeWithDynamicPads, ConvTransposeWork},
    {op::kMsDynamicQuantizeLSTM, RecurrentWork},
    {op::kMsDynamicQuantizeMatMul, RowsTimesWeights},
    {op::kMsFusedConv, ConvWork<1>},
    {op::kMsFusedGemm, RowsTimesWeights},
    {op::kMsFusedMatMul, Contraction},
    {op::kMsGemmFastGelu, RowsTimesWeights},
    {op::kMsGroupQueryAttention, GroupedAttentionWork},
    {op::kMsMatMulBnb4, RowsTimesWeights},
    {op::kMsMatMulFpQ4, RowsTimesWeights},
    {op::kMsMatMulInteger16, RowsTimesWeights},
    {op::kMsMatMulIntegerToFloat, RowsTimesWeights},
    {op::kMsMatMulNBits, RowsTimesWeights},
    {op::kMsMoE, ExpertsWork<false>},
    {op::kMsMultiHeadAttention, MultiHeadAttentionWork},
    {op::kMsNhwcConv, ConvWork<1>},
    {op::kMsNhwcFusedConv, ConvWork<1>},
    {op::kMsQAttention, FusedAttentionWork<8>},
    {op::kMsQGemm, RowsTimesWeights},
    {op::kMsQLinearConv, ConvWork<3>},
    {op::kMsQMoE, ExpertsWork<true>},
    {op::kMsTransposeMatMul, RowsTimesWeights},
    {op::kNchwcConv, ConvWork<1>},
};

}  // namespace

SizeId MultiplyAdds(const Composite& composite, const ir::Primitive& primitive,
                    std::span<const ValueId> operands, const RuleEnvironment& environment) {
  if (!composite || !std::all_of(operands.begin(), operands.end(), HasResult)) return {};
  Expansion code(WithoutFacts(environment.values, operands), environment);
  try {
    composite.expand(primitive, code);
  } catch (const Expansion::Refusal&) {
    return {};
  }
  SizeId total = SmallSize(0);
  for (const Expansion::Step& step : code.steps()) {
    if (step.kind != Expansion::Step::Kind::kApply || step.is_phantom) continue;
    ValueList values;
    for (const Expansion::Handle operand : step.operands) values.push_back(code.ValueOf(operand));
    total = environment.algebra.Add(total,
                                    MultiplyAdds(step.primitive, values, step.value, environment));
  }
  return total.valid() ? code.WithoutStepSizes(total) : total;
}

SizeId MultiplyAdds(const ir::Primitive& primitive, std::span<const ValueId> operands,
                    ValueId result, const RuleEnvironment& environment) {
  static const ir::OpTable<CostRule> rules = {kCostRules};
  if (primitive.id == op::kUnknown) return {};
  const CostRule* rule = rules.FindForAnyMode(primitive);
  if (rule == nullptr && ir::RowOf(primitive.id).decomposition == nullptr)
    return IsWithoutProducts(primitive) ? SmallSize(0) : SizeId{};
  if (!HasResult(result) || !std::all_of(operands.begin(), operands.end(), HasResult)) return {};
  if (rule == nullptr)
    return MultiplyAdds(CompositeOfRow(primitive), primitive, operands, environment);
  const AbstractValue& whole = environment.values[result];
  const bool has_several = whole.kind == ValueKind::kTuple && !whole.children.empty();
  SizeId work;
  OpContext(primitive, operands, environment).Run([&](OpContext& op) {
    const CostQuery node = {op, op.Decode(has_several ? whole.children[0] : result),
                            AxisMapOf(primitive, operands, result, environment)};
    work = rule->multiply_adds(node).Id(environment.algebra.table());
  });
  return work;
}

}  // namespace anfer::analysis
