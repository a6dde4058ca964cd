// Matrix products, and Einsum as a chain of them.

#include <algorithm>
#include <cctype>
#include <string>
#include <vector>

#include "vm/kernels/gemm.h"
#include "vm/kernels/ops.h"

namespace anfer::vm::kernels {
namespace {

Tensor Scaled(const Tensor& x, double factor) {
  if (factor == 1) return x;
  if (ir::IsFloat(x.dtype())) return Mul(x, ScalarLike(x, factor));
  return Cast(Scaled(Cast(x, DType::kFloat64), factor), x.dtype());
}

Tensor TransposedProduct(const Call& call) {
  const auto operand = [&](size_t input, std::string_view flag) {
    return call.Flag(flag) && call[input].rank() > 1 ? SwapAxes(call[input], -1, -2) : call[input];
  };
  return Scaled(MatMul(operand(0, "transA"), operand(1, "transB")), call.Float("alpha", 1));
}

void Gemm(const Call& call) {
  call.Ranked(0, 2, 2);
  call.Ranked(1, 2, 2);
  const Tensor product = TransposedProduct(call);
  const double beta = call.Float("beta", 1);
  call.Give(call.Has(2) && beta != 0 ? Add(product, Expand(Scaled(call[2], beta), product.dims()))
                                     : product);
}

// A tensor with one label for each axis. An ellipsis takes labels below the letters' codes, counted
// from its last axis, so that ellipses of different lengths broadcast.
struct Labelled {
  Tensor tensor;
  std::string labels;

  bool Has(char label) const { return labels.find(label) != std::string::npos; }
  int64_t Extent(char label) const { return tensor.dims()[labels.find(label)]; }
  Dims Extents(std::string_view some) const {
    Dims dims;
    for (const char label : some) dims.push_back(Extent(label));
    return dims;
  }

  // Sums over the labels that `order` lacks, and takes the diagonal of repeated ones.
  Tensor Arranged(const std::string& order) const {
    std::string all = order;
    for (const char label : labels) {
      if (all.find(label) == std::string::npos) all += label;
    }
    const Dims own = StridesOf(tensor.dims());
    Dims strides(all.size());
    for (size_t axis = 0; axis < labels.size(); ++axis) {
      if (tensor.dims()[axis] != Extent(labels[axis]))
        Fail("the sizes of '{}' differ", labels[axis]);
      strides[all.find(labels[axis])] += own[axis];
    }
    Tensor spread = all == labels ? tensor : Strided(tensor, Extents(all), strides);
    if (all == order) return spread;
    return ReduceSum(spread, AxisRange(std::ssize(order), std::ssize(all)))
        .Reshaped(Extents(order));
  }
};

constexpr int64_t kMaxEllipsis = 'A' - 1;

std::string LabelsOf(std::string term, int64_t ellipsis) {
  const size_t dots = term.find("...");
  if (dots != std::string::npos) term.erase(dots, 3);
  if (!std::all_of(term.begin(), term.end(),
                   [](unsigned char c) { return std::isalpha(c) != 0; })) {
    Fail("cannot read the equation");
  }
  for (char label = 1; dots != std::string::npos && label <= std::min(ellipsis, kMaxEllipsis);
       ++label) {
    term.insert(dots, 1, label);
  }
  return term;
}

// The product of two operands, summed over all labels that are not `needed`.
Labelled Contract(const Labelled& a, const Labelled& b, const std::string& needed) {
  std::string batch;
  std::string rows;
  std::string inner;
  std::string columns;
  for (const char label : a.labels + b.labels) {
    const bool kept = needed.find(label) != std::string::npos;
    const bool shared = a.Has(label) && b.Has(label);
    std::string& group = shared ? (kept ? batch : inner) : a.Has(label) ? rows : columns;
    if ((kept || shared) && group.find(label) == std::string::npos) group += label;
  }
  const Dims inner_dims = BroadcastDims(a.Extents(inner), b.Extents(inner));
  const auto matrix = [](const Tensor& x, const Dims& front, const Dims& first,
                         const Dims& second) {
    return Expand(x, Joined(Joined(front, first), second))
        .Reshaped(Joined(
            front, {Product(first, 0, std::ssize(first)), Product(second, 0, std::ssize(second))}));
  };
  const Tensor product = MatMul(
      matrix(a.Arranged(batch + rows + inner), a.Extents(batch), a.Extents(rows), inner_dims),
      matrix(b.Arranged(batch + inner + columns), b.Extents(batch), inner_dims,
             b.Extents(columns)));
  const Dims front = Part(product.dims(), 0, std::ssize(batch));
  return {product.Reshaped(Joined(Joined(front, a.Extents(rows)), b.Extents(columns))),
          batch + rows + columns};
}

void Einsum(const Call& call) {
  std::string equation(call.String("equation"));
  std::erase(equation, ' ');
  const size_t arrow = equation.find("->");
  const std::string left = equation.substr(0, arrow);
  std::vector<Labelled> operands;
  std::string all;
  int64_t ellipsis = 0;
  for (size_t start = 0; start <= left.size();) {
    const std::string term = left.substr(start, left.find(',', start) - start);
    start += term.size() + 1;
    const Tensor& tensor = call[operands.size()];
    const int64_t unnamed = tensor.rank() - std::ssize(LabelsOf(term, 0));
    operands.push_back({tensor, LabelsOf(term, unnamed)});
    if (std::ssize(operands.back().labels) != tensor.rank())
      Fail("'{}' does not fit {}", term, tensor.TypeText());
    all += operands.back().labels;
    ellipsis = std::max(ellipsis, unnamed);
  }
  if (operands.size() != call.input_count()) Fail("the equation has too few operands");

  std::string output =
      LabelsOf(arrow == std::string::npos ? "..." : equation.substr(arrow + 2), ellipsis);
  for (char label = 'A'; arrow == std::string::npos && label <= 'z'; ++label) {
    if (std::count(all.begin(), all.end(), label) == 1) output += label;
  }
  for (const char label : output) {
    if (all.find(label) == std::string::npos || output.find(label) != output.rfind(label)) {
      Fail("the output's label '{}' is unknown or repeated", label);
    }
  }
  Labelled result = operands[0];
  all.erase(0, result.labels.size());
  for (const Labelled& next : std::span(operands).subspan(1)) {
    result = Contract(result, next, output + all.erase(0, next.labels.size()));
  }
  call.Give(result.Arranged(output));
}

constexpr KernelRow kMatrixKernels[] = {
    {{op::kEinsum, 1, 28}, Einsum},
    {op::kGemm, Gemm},
    {op::kMatMul, [](const Call& call) { call.Give(MatMul(call[0], call[1])); }},
    {op::kMsFusedMatMul, [](const Call& call) { call.Give(TransposedProduct(call)); },
     [](const Call& call) { return !call.Flag("transBatchA") && !call.Flag("transBatchB"); }},
};

}  // namespace

Tensor MatMul(const Tensor& a, const Tensor& b) {
  CheckSameType(a, b);
  const int64_t a_batch = std::max<int64_t>(a.rank() - 2, 0);
  const int64_t b_batch = std::max<int64_t>(b.rank() - 2, 0);
  if (a.rank() == 0 || b.rank() == 0 || a.dims().back() != b.dims()[b_batch]) {
    Fail("cannot multiply {} by {}", a.TypeText(), b.TypeText());
  }
  const Dims batch = BroadcastDims(Part(a.dims(), 0, a_batch), Part(b.dims(), 0, b_batch));
  const Dims rows = Part(a.dims(), a_batch, a.rank() - 1);
  const Dims columns = Part(b.dims(), b_batch + 1, b.rank());
  Tensor result = Tensor::Uninitialized(WideType(a.dtype()), Joined(Joined(batch, rows), columns));
  if (result.count() == 0) return Cast(result, a.dtype());

  // With one right matrix, all the left ones are the rows of one product.
  const bool stacks = b_batch == 0;
  const int64_t m = Product(a.dims(), stacks ? 0 : a_batch, a.rank() - 1);
  const int64_t k = a.dims().back();
  const int64_t n = columns.empty() ? 1 : columns[0];
  const Tensor left = Widened(a);
  const Tensor right = Widened(b);
  Walk(stacks ? Dims() : batch, BroadcastStrides(Part(a.dims(), 0, a_batch), batch),
       BroadcastStrides(Part(b.dims(), 0, b_batch), batch), [&](const Stretch& run) {
         WithWide(result.dtype(), [&]<typename Wide>(Wide) {
           using T = std::conditional_t<std::is_integral_v<Wide>, uint64_t, Wide>;
           for (int64_t i = 0; i < run.length; ++i) {
             Multiply(left.data<T>() + (run.start[0] + i * run.step[0]) * m * k,
                      right.data<T>() + (run.start[1] + i * run.step[1]) * k * n,
                      result.mutable_data<T>() + (run.position + i) * m * n, m, k, n);
           }
         });
       });
  return Cast(result, a.dtype());
}

KernelTable MatrixKernels() { return kMatrixKernels; }

}  // namespace anfer::vm::kernels
