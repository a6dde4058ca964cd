#include "analysis/cost/parameters.h"

#include <absl/algorithm/container.h>

#include <algorithm>

#include "ir/op_table.h"
#include "platform/compiler.h"

namespace anfer::analysis {
namespace {

template <int... kOperands>
constexpr uint32_t kAt = ((uint32_t{1} << kOperands) | ... | 0);

struct WeightLayout {
  ir::OpVersions op;
  uint32_t derived;     // A bit for each operand that training did not produce.
  uint32_t packed = 0;  // And for each that holds several numbers in a byte.
  std::string_view bits_attribute;
};

constexpr WeightLayout kWeightLayouts[] = {
    {op::kConvInteger, kAt<2, 3>},
    {{op::kDequantizeLinear, 1, 28}, kAt<1, 2>},
    {op::kMatMulInteger, kAt<2, 3>},
    {op::kQLinearConv, kAt<1, 2, 4, 5, 6, 7>},
    {op::kQLinearMatMul, kAt<1, 2, 4, 5, 6, 7>},
    {{op::kQuantizeLinear, 1, 28}, kAt<1, 2>},
    {op::kResize, kAt<1, 2>},
    {op::kRotaryEmbedding, kAt<1, 2>},
    {op::kUpsample, kAt<1>},
    {op::kMsDequantizeLinear, kAt<1, 2>},
    {op::kMsDynamicQuantizeLSTM, kAt<8, 9, 10, 11>},
    {op::kMsDynamicQuantizeMatMul, kAt<2, 3>},
    {op::kMsGatherBlockQuantized, kAt<2, 3>, kAt<0>, "bits"},
    {op::kMsGroupQueryAttention, kAt<7, 8>},
    {op::kMsMatMulBnb4, kAt<2>, kAt<1>, "bits"},
    {op::kMsMatMulIntegerToFloat, kAt<2, 3, 4, 5>},
    {op::kMsMatMulNBits, kAt<2, 3, 4>, kAt<1>, "bits"},
    {op::kMsQAttention, kAt<3, 4, 6, 7>},
    {op::kMsQGemm, kAt<1, 2, 4, 5, 7, 8>},
    {op::kMsQLinearConv, kAt<1, 2, 4, 5, 6, 7>},
    {op::kMsQMoE, kAt<3, 6, 9, 11, 12, 13>, kAt<2, 5, 8>, "expert_weight_bits"},
    {op::kMsQuantizeLinear, kAt<1, 2>},
    {op::kMsRotaryEmbedding, kAt<2, 3>},
};

}  // namespace

int64_t ParametersIn(const ir::Primitive& primitive, size_t operand, ir::DType dtype,
                     int64_t elements) {
  constexpr size_t kMaskBits = 32;
  constexpr int64_t kByte = 8;
  constexpr int64_t kUsualBits = 4;
  static const ir::OpTable<WeightLayout> layouts = {kWeightLayouts};
  const WeightLayout* layout = layouts.FindForAnyMode(primitive);
  if (layout == nullptr || operand >= kMaskBits) return elements;
  if ((layout->derived >> operand & 1) != 0) return 0;
  if ((layout->packed >> operand & 1) == 0 || dtype != ir::DType::kUInt8) return elements;
  int64_t unpacked = 0;
  if (platform::MultiplyOverflows(elements, kByte, &unpacked)) return elements;
  unpacked /= std::clamp<int64_t>(primitive.Int(layout->bits_attribute, kUsualBits), 1, kByte);
  // The last block of each row may be padded.
  int64_t stated = 0;
  const bool overflows =
      platform::MultiplyOverflows(primitive.Int("K"), primitive.Int("N"), &stated);
  return !overflows && stated > 0 ? std::min(stated, unpacked) : unpacked;
}

bool IsView(const ir::Primitive& primitive) {
  constexpr ir::OpId kViews[] = {op::kFlatten, op::kIdentity, op::kReshape,   op::kSlice,
                                 op::kSplit,   op::kSqueeze,  op::kTranspose, op::kUnsqueeze};
  return absl::c_linear_search(kViews, primitive.id);
}

}  // namespace anfer::analysis
