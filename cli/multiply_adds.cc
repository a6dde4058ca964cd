#include <map>
#include <string_view>

#include "cli/cost_model.h"

namespace anfer::cli {
namespace {

const Type& At(const std::vector<Operation::Port>& ports, size_t index) {
  static const Type missing;
  return index < ports.size() ? ports[index].type : missing;
}

int64_t RankOf(const Type& type) { return type.shape ? std::ssize(*type.shape) : -1; }

// Negative axes count from the end.
Size Dim(const Type& type, int64_t axis) {
  if (axis < 0) axis += RankOf(type);
  return axis >= 0 && axis < RankOf(type) ? (*type.shape)[axis] : Size();
}

// The product of the sizes from axis `first` on, without the last `dropped`.
Size Product(const Type& type, int64_t first, int64_t dropped = 0) {
  Size product = type.shape ? Size(1) : Size();
  for (int64_t axis = first; axis < RankOf(type) - dropped; ++axis) {
    product = product * Dim(type, axis);
  }
  return product;
}

bool Flag(const Operation& node, std::string_view name) {
  const auto* value = node.op.Find<int64_t>(name);
  return value != nullptr && *value != 0;
}

Size MatMul(const Operation& node) {
  const bool transposed = Flag(node, "transA") && RankOf(At(node.inputs, 0)) != 1;
  if (Flag(node, "transBatchA")) return {};
  return ElementsOf(At(node.outputs, 0)) * Dim(At(node.inputs, 0), transposed ? -2 : -1);
}

template <size_t kWeights>
Size Conv(const Operation& node) {
  return ElementsOf(At(node.outputs, 0)) * Product(At(node.inputs, kWeights), 1);
}

Size ConvTranspose(const Operation& node) {
  return ElementsOf(At(node.inputs, 0)) * Product(At(node.inputs, 1), 1);
}

// Every step of every sequence meets each weight of W and R once.
Size Recurrent(const Operation& node) {
  return Product(At(node.inputs, 0), 0, 1) *
         (ElementsOf(At(node.inputs, 1)) + ElementsOf(At(node.inputs, 2)));
}

// Each key meets every element of Q, and each value every element of the output.
Size Attention(const Operation& node) {
  const Size past = At(node.inputs, 4).shape ? Dim(At(node.inputs, 4), 2) : Size(0);
  return (Dim(At(node.inputs, 1), -2) + past) *
         (ElementsOf(At(node.inputs, 0)) + ElementsOf(At(node.outputs, 0)));
}

// This one holds the projections to Q, K and V too.
Size FusedAttention(const Operation& node) {
  const Type& input = At(node.inputs, 0);
  const Type& weights = At(node.inputs, 1);
  const Size past = At(node.inputs, 4).shape ? Dim(At(node.inputs, 4), 3) : Size(0);
  const Size value_width = Dim(At(node.outputs, 0), -1);
  const Size key_width = (Dim(weights, 1) - value_width) / 2;
  return Product(input, 0, 1) *
         (ElementsOf(weights) + (Dim(input, 1) + past) * (key_width + value_width));
}

// For two operands: the output's elements times the extent of each summed letter.
Size Einsum(const Operation& node) {
  const auto* written = node.op.Find<std::string>("equation");
  if (node.inputs.size() == 1) return 0;
  if (written == nullptr || node.inputs.size() != 2) return {};
  std::string equation = *written;
  std::erase(equation, ' ');
  const size_t arrow = equation.find("->");
  const std::string left = equation.substr(0, arrow);
  const std::string terms[] = {left.substr(0, left.find(',')), left.substr(left.find(',') + 1)};
  std::map<char, Size> summed;
  for (size_t operand = 0; operand < 2; ++operand) {
    const std::string& term = terms[operand];
    for (size_t i = 0; i < term.size(); ++i) {
      const bool is_summed = arrow != std::string::npos
                                 ? equation.find(term[i], arrow) == std::string::npos
                                 : left.find(term[i]) != left.rfind(term[i]);
      if (term[i] == '.' || !is_summed) continue;
      const int64_t axis = static_cast<int64_t>(i) - (term.find('.') < i ? std::ssize(term) : 0);
      Size& extent = summed.try_emplace(term[i], 1).first->second;
      if (extent.number() == 1) extent = Dim(At(node.inputs, operand), axis);
    }
  }
  Size total = ElementsOf(At(node.outputs, 0));
  for (const auto& [letter, extent] : summed) total = total * extent;
  return total;
}

// Fused operators whose work has no formula here.
Size Unknown(const Operation& /*node*/) { return {}; }

constexpr std::pair<std::string_view, Size (*)(const Operation&)> kFormulas[] = {
    {"MatMul", MatMul},
    {"Gemm", MatMul},
    {"MatMulInteger", MatMul},
    {"QLinearMatMul", MatMul},
    {"Conv", Conv<1>},
    {"ConvInteger", Conv<1>},
    {"DeformConv", Conv<1>},
    {"QLinearConv", Conv<3>},
    {"ConvTranspose", ConvTranspose},
    {"RNN", Recurrent},
    {"GRU", Recurrent},
    {"LSTM", Recurrent},
    {"Attention", Attention},
    {"Einsum", Einsum},
    {"com.microsoft::Attention", FusedAttention},
    {"com.microsoft::FusedConv", Conv<1>},
    {"com.microsoft::FusedGemm", MatMul},
    {"com.microsoft::FusedMatMul", MatMul},
    {"com.microsoft::MatMulNBits", MatMul},
    {"com.microsoft::MatMulIntegerToFloat", MatMul},
    {"com.microsoft::DynamicQuantizeMatMul", MatMul},
    {"com.microsoft::QGemm", MatMul},
    {"com.microsoft::QAttention", Unknown},
    {"com.microsoft::MultiHeadAttention", Unknown},
    {"com.microsoft::GroupQueryAttention", Unknown},
    {"com.microsoft::DynamicQuantizeLSTM", Unknown},
    {"com.microsoft::MoE", Unknown},
};

}  // namespace

Size ElementsOf(const Type& type) { return Product(type, 0); }

Size MultiplyAdds(const Operation& operation) {
  for (const auto& [name, formula] : kFormulas) {
    if (name == operation.op.name) return formula(operation);
  }
  return 0;
}

}  // namespace anfer::cli
