// Operators whose weights are packed into bytes, so that attributes or scales give their sizes.

#include <utility>

#include "analysis/rules/op_context.h"
#include "analysis/rules/shared_rules.h"

namespace anfer::analysis {
namespace {

constexpr Failure kPackedCount = {"packed-weights", "an operand has {} elements, but needs {}"};

Shape PackedProduct(OpContext& op, Size rows, Size columns) {
  return MatrixProductShape(op, op.ShapeOf(0), {rows, columns});
}

void InferPackedMatMul(OpContext& op) {
  Size rows = op.Positive("K");
  Size columns = op.Positive("N");
  if (!op.Flag("transB", true)) std::swap(rows, columns);
  op.Return(PackedProduct(op, rows, columns));
}

// Each column of weights is cut into blocks, which have one scale and one zero point each.
void InferMatMulNBits(OpContext& op) {
  const Size columns = op.Positive("N");
  const Size block = op.Positive("block_size");
  const Size bits = op.Positive("bits", 4);
  const Size blocks = CeilDiv(op.Positive("K"), block);
  op.RequireShape(5, {columns});
  // Empty weights stand for a product of zeros, and then no scale is read.
  const Size bytes = op.In(1).count();
  const auto require_count = [&](int input, Size needed) {
    const Size count = op.In(input).count();
    op.Require(bytes == 0 || count == needed, kPackedCount, {count, needed});
  };
  if (op.Int("weight_prepacked") == 0) require_count(1, columns * blocks * (block * bits / 8));
  require_count(2, columns * blocks);
  if (const ir::DType points = op.In(3).dtype; points != ir::DType::kUnknown) {
    require_count(3, columns * (points == ir::DType::kUInt8 ? CeilDiv(blocks * bits, 8) : blocks));
  }
  InferPackedMatMul(op);
}

// A normalization, and then two products that gate each other.
void InferMatMulNBitsMlp(OpContext& op) {
  op.ReturnLike(0, 1);
  InferPackedMatMul(op);
}

void InferMatMulNBitsQkv(OpContext& op) {
  op.ReturnLike(0, 3);
  op.Return(PackedProduct(op, op.Positive("K"), op.Positive("Nq")));
  for (const int output : {1, 2}) {
    op.Return(output, PackedProduct(op, op.Positive("K"), op.Positive("Nkv")));
  }
}

// The third operand holds the shape of the weights.
void InferMatMulFpQ4(OpContext& op) {
  op.RequireShape(2, {2});
  op.Return(PackedProduct(op, op.In(2).Element(0), op.In(2).Element(1)));
}

// The weights are transposed, with one or two to a byte.
void InferMatMulBlockQuantized(OpContext& op) {
  const Shape weights = op.ShapeOf(1, 2);
  const Size per_byte = op.id() == op::kMsMatMulBlockQuantizedFp4Weight ? 2 : 1;
  op.Return(PackedProduct(op, weights[1] * per_byte, weights[0]));
}

void InferGatherPacked(OpContext& op) {
  op.Out().dtype = op.DTypeAttribute("output_dtype", ir::DType::kBFloat16);
  op.ShapeOf(0, 2);
  op.Return(Joined(op.ShapeOf(1), {op.Positive("K")}));
}

constexpr OpRule kPackedWeightRules[] = {
    {op::kMsMatMulBnb4, InferPackedMatMul},
    {op::kMsMatMulPacked, InferPackedMatMul},
    {op::kMsMatMulNBits, InferMatMulNBits},
    {op::kMsMatMulNBitsMlp, InferMatMulNBitsMlp},
    {op::kMsMatMulNBitsQkv, InferMatMulNBitsQkv},
    {op::kMsMatMulNBitsQLoRA, InferPackedMatMul},
    {op::kMsMatMulFpQ4, InferMatMulFpQ4},
    {op::kMsMatMulBlockQuantizedFp4Weight, InferMatMulBlockQuantized},
    {op::kMsMatMulBlockQuantizedFp8Weight, InferMatMulBlockQuantized},
    {op::kMsGatherPacked, InferGatherPacked},
};

}  // namespace

std::span<const OpRule> PackedWeightRules() { return kPackedWeightRules; }

}  // namespace anfer::analysis
