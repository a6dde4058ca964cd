// Products of matrices, and other linear algebra.

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <utility>

#include "analysis/rules/op_context.h"
#include "analysis/rules/shared_rules.h"

namespace anfer::analysis {
namespace {

constexpr Failure kNotSquare = {"not-square", "a matrix of {} rows and {} columns is not square"};

void InferMatMul(OpContext& op) { op.Return(MatrixProductShape(op, op.ShapeOf(0), op.ShapeOf(1))); }

void InferQLinearMatMul(OpContext& op) {
  op.Return(MatrixProductShape(op, op.ShapeOf(0), op.ShapeOf(3)));
}

void InferMatMulInteger16(OpContext& op) {
  const ir::DType a = op.In(0).dtype;
  const ir::DType b = op.In(1).dtype;
  if (a == ir::DType::kInt16 || b == ir::DType::kInt16) op.Out().dtype = ir::DType::kInt32;
  if (a == ir::DType::kUInt16 && b == a) op.Out().dtype = ir::DType::kUInt32;
  InferMatMul(op);
}

Shape FusedOperand(OpContext& op, int input, std::string_view suffix) {
  Shape shape = op.ShapeOf(input);
  if (shape.size() < 2) return shape;
  if (op.Flag(fmt::format("transBatch{}", suffix))) {
    std::rotate(shape.begin(), shape.begin() + 1, shape.end() - 1);
  }
  if (op.Flag(fmt::format("trans{}", suffix))) std::swap(shape[shape.size() - 2], shape.back());
  return shape;
}

void InferFusedMatMul(OpContext& op) {
  op.Return(MatrixProductShape(op, FusedOperand(op, 0, "A"), FusedOperand(op, 1, "B")));
}

std::pair<Size, Size> Matrix(OpContext& op, int input, bool is_transposed) {
  const Shape shape = op.ShapeOf(input, 2);
  return {shape[is_transposed ? 1 : 0], shape[is_transposed ? 0 : 1]};
}

// [M, K] x [K, N] -> [M, N], after optional transposes. C, if given, broadcasts to the result.
void ReturnGemm(OpContext& op, int b, int c) {
  // ONNX Runtime takes a vector for a matrix of one row.
  if (op.In(0).has_rank && op.In(0).rank() == 1) {
    op.Return(Unknowns(2));
    return;
  }
  const auto [m, k_a] = Matrix(op, 0, op.Flag("transA"));
  const auto [k_b, n] = Matrix(op, b, op.Flag("transB"));
  op.RequireEqual(k_a, k_b, kInnerDimsDiffer);
  op.RequireBroadcastsTo(c, {m, n});
  op.Return({m, n});
}

void InferGemm(OpContext& op) { ReturnGemm(op, 1, 2); }

void InferQGemm(OpContext& op) {
  op.Out().dtype = op.Has(8) ? op.In(8).dtype : ir::DType::kFloat32;
  ReturnGemm(op, 3, 6);
}

void InferGemmFloat8(OpContext& op) {
  op.Out().dtype = op.DTypeAttribute("dtype", ir::DType::kFloat32);
  ReturnGemm(op, 1, 2);
}

void InferSparseToDenseMatMul(OpContext& op) {
  const auto [m, k_a] = Matrix(op, 0, op.Flag("transA"));
  const auto [k_b, n] = Matrix(op, 1, op.Flag("transB"));
  op.RequireEqual(k_a, k_b, kInnerDimsDiffer);
  op.Return({m, n});
}

// The order of the weights in memory does not show in their shape.
void InferQOrderedMatMul(OpContext& op) {
  op.Return(MatrixProductShape(op, op.ShapeOf(0), op.ShapeOf(2)));
}

void InferDet(OpContext& op) {
  const Shape& x = op.ShapeOfAtLeast(0, 2);
  op.RequireEqual(x[x.size() - 2], x.back(), kNotSquare);
  op.Return(Part(x, 0, op.In(0).rank() - 2));
}

// ONNX Runtime does not check that the matrices are square.
void InferInverse(OpContext& op) { op.Return(op.ShapeOfAtLeast(0, 2)); }

void InferCDist(OpContext& op) {
  const Shape a = op.ShapeOf(0, 2);
  const Shape b = op.ShapeOf(1, 2);
  op.RequireEqual(a[1], b[1]);
  op.Return({a[0], b[0]});
}

class Einsum {
 public:
  explicit Einsum(OpContext& op) : op_(op), equation_(op.String("equation")) {
    std::erase(equation_, ' ');
  }

  Shape Infer() {
    const size_t arrow = equation_.find("->");
    std::string_view terms = std::string_view(equation_).substr(0, arrow);
    if (std::count(terms.begin(), terms.end(), ',') + 1 != op_.input_count()) {
      Refuse("does not have one term for each operand");
    }
    for (int input = 0; input < op_.input_count(); ++input) {
      const std::string_view term = terms.substr(0, terms.find(','));
      terms.remove_prefix(std::min(term.size() + 1, terms.size()));
      ReadOperand(input, term);
    }
    if (arrow != std::string::npos) return Output(std::string_view(equation_).substr(arrow + 2));
    std::string implicit = "...";
    for (const auto& [letter, label] : labels_) {
      if (label.uses == 1) implicit += letter;
    }
    return Output(implicit);
  }

 private:
  struct Label {
    Size size = 1;
    int uses = 0;
  };

  [[noreturn]] void Refuse(std::string_view why) {
    op_.Refuse("einsum", fmt::format("the equation '{}' {}", equation_, why));
  }

  void ReadOperand(int input, std::string_view term) {
    const size_t dots = term.find("...");
    const int letters = static_cast<int>(term.size()) - (dots == term.npos ? 0 : 3);
    const Shape shape =
        dots == term.npos ? op_.ShapeOf(input, letters) : op_.ShapeOfAtLeast(input, letters);
    const int hidden = static_cast<int>(shape.size()) - letters;
    int axis = 0;
    for (size_t at = 0; at < term.size(); ++at) {
      const char letter = term[at];
      if (at == dots) {
        ellipsis_ = op_.Broadcast(ellipsis_, Part(shape, axis, axis + hidden));
        axis += hidden;
        at += 2;
        continue;
      }
      if ((letter < 'a' || letter > 'z') && (letter < 'A' || letter > 'Z')) Refuse("is malformed");
      Label& label = labels_[letter];
      label = {op_.Broadcast(label.size, shape[axis++]), label.uses + 1};
    }
  }

  Shape Output(std::string_view term) {
    Shape shape;
    for (size_t at = 0; at < term.size(); ++at) {
      if (term.substr(at, 3) == "...") {
        shape = Joined(std::move(shape), ellipsis_);
        at += 2;
      } else if (const auto label = labels_.find(term[at]); label != labels_.end()) {
        shape.push_back(label->second.size);
      } else {
        Refuse("has an output label that no operand has");
      }
    }
    return shape;
  }

  OpContext& op_;
  std::string equation_;
  std::map<char, Label> labels_;
  Shape ellipsis_;
};

void InferEinsum(OpContext& op) { op.Return(Einsum(op).Infer()); }

constexpr OpRule kMatrixRules[] = {
    {op::kMatMul, InferMatMul},
    {op::kMatMulInteger, InferMatMul},
    {op::kQLinearMatMul, InferQLinearMatMul},
    {op::kGemm, InferGemm},
    {op::kDet, InferDet},
    {{op::kEinsum, 1, 28}, InferEinsum},
    {op::kMsDynamicQuantizeMatMul, InferMatMul},
    {op::kMsMatMulIntegerToFloat, InferMatMul},
    {op::kMsMatMulInteger16, InferMatMulInteger16},
    {op::kMsFusedMatMul, InferFusedMatMul},
    {op::kMsFusedMatMulActivation, InferFusedMatMul},
    {op::kMsTransposeMatMul, InferFusedMatMul},
    {op::kMsFusedGemm, InferGemm},
    {op::kMsQGemm, InferQGemm},
    {op::kMsInverse, InferInverse},
    {op::kMsCDist, InferCDist},
    {op::kMsGemmFloat8, InferGemmFloat8},
    {op::kMsSparseToDenseMatMul, InferSparseToDenseMatMul},
    {op::kMsQOrderedMatMul, InferQOrderedMatMul},
};

}  // namespace

std::span<const OpRule> MatrixRules() { return kMatrixRules; }

}  // namespace anfer::analysis
