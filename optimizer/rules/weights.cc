#include <algorithm>
#include <cmath>

#include "optimizer/rules/rule_sets.h"

namespace anfer::optimizer {
namespace {

using ir::DType;
using ir::NodeId;

constexpr int kFirstSupported = 9;

bool IsWeight(const Editor& editor, NodeId node) {
  return editor.TensorOf(node) != nullptr && editor.TensorOf(node)->dtype == DType::kFloat32;
}

// A convolution or a Gemm that only the root uses, with constant weights that only it uses.
class Linear {
 public:
  Linear(Editor& editor, NodeId node)
      : editor_(editor),
        node_(node),
        weight_(editor.Operand(node, 1)),
        bias_(editor.Operand(node, 2)) {}

  bool IsEditable() const {
    const ir::OpId id = editor_.OperatorOf(node_);
    const bool is_plain =
        id == op::kConv ||
        (id == op::kConvTranspose && editor_.Attribute<int64_t>(node_, "group", 1) == 1) ||
        (id == op::kGemm && editor_.Attribute(node_, "alpha", 1.0F) == 1 &&
         editor_.Attribute(node_, "beta", 1.0F) == 1 &&
         (!bias_.valid() || editor_.RankOf(bias_) == 1));
    return is_plain && editor_.IsSingleUse(node_) && IsWeight(editor_, weight_) &&
           editor_.RankOf(weight_) >= 2 && editor_.IsSingleUse(weight_) &&
           (!bias_.valid() || IsWeight(editor_, bias_)) && editor_.AreAlike(node_, editor_.root());
  }

  // Whether the weights and the bias stay ordinary when they are scaled so.
  bool Bears(const Magnitudes& scale) const {
    return editor_.MagnitudesOf(weight_).CanBeScaledBy(scale) && BiasBears(scale);
  }
  bool BiasBears(const Magnitudes& scale) const {
    return !bias_.valid() || editor_.MagnitudesOf(bias_).CanBeScaledBy(scale);
  }

  // A constant that varies along the result's channels alone, as a vector; invalid for any other.
  NodeId PerChannel(NodeId constant) const {
    const ir::TensorLiteral tensor = *editor_.TensorOf(constant);
    const int64_t axis = std::ssize(tensor.dims) - editor_.RankOf(weight_) + 1;
    const bool is_channels =
        axis >= 0 && axis < std::ssize(tensor.dims) && tensor.dims[axis] == tensor.ElementCount();
    if (tensor.ElementCount() != 1 && !is_channels) return {};
    const NodeId flat = editor_.Op(op::kReshape, {constant, editor_.Vector({-1})});
    return editor_.Op(op::kExpand,
                      {flat, editor_.Vector({editor_.TensorOf(weight_)->dims[ChannelAxis()]})});
  }

  // The node times `scale` plus `shift`, either of which may be absent.
  NodeId Rewritten(NodeId scale, NodeId shift) {
    NodeId weight = weight_;
    NodeId bias = bias_;
    if (scale.valid()) {
      Ints dims(editor_.RankOf(weight_), 1);
      dims[ChannelAxis()] = -1;
      weight =
          editor_.Op(op::kMul, {weight, editor_.Op(op::kReshape, {scale, editor_.Vector(dims)})});
      if (bias.valid()) bias = editor_.Op(op::kMul, {bias, scale});
    }
    if (shift.valid()) bias = bias.valid() ? editor_.Op(op::kAdd, {bias, shift}) : shift;
    return editor_.Redo(node_, {editor_.Operand(node_, 0), weight, bias});
  }

 private:
  size_t ChannelAxis() const {
    const ir::OpId id = editor_.OperatorOf(node_);
    return id == op::kConv ||
                   (id == op::kGemm && editor_.Attribute<int64_t>(node_, "transB", 0) != 0)
               ? 0
               : 1;
  }

  Editor& editor_;
  NodeId node_;
  NodeId weight_;
  NodeId bias_;
};

// Of the factors that a batch norm applies to its channels.
Magnitudes NormFactors(const Editor& editor, NodeId scale, NodeId variance, float epsilon) {
  std::string scale_bytes;
  std::string variance_bytes;
  const std::optional<ir::TensorLiteral> scales = editor.Load(scale, scale_bytes);
  const std::optional<ir::TensorLiteral> variances = editor.Load(variance, variance_bytes);
  if (!scales || !variances || scales->ElementCount() != variances->ElementCount())
    return {.greatest = INFINITY};
  Magnitudes factors;
  for (int64_t at = 0; at < scales->ElementCount(); ++at) {
    factors.Add(scales->FloatAt(at).value_or(NAN) /
                std::sqrt(variances->FloatAt(at).value_or(NAN) + epsilon));
  }
  return factors;
}

NodeId WithoutBatchNorm(Editor& editor, NodeId node, std::span<const NodeId> statistics) {
  constexpr float kDefaultEpsilon = 1e-5F;
  const NodeId root = editor.root();
  Linear linear(editor, node);
  if (!linear.IsEditable() || statistics.size() != 4 ||
      editor.Attribute<int64_t>(root, "training_mode", 0) != 0 ||
      !std::all_of(statistics.begin(), statistics.end(),
                   [&](NodeId each) { return IsWeight(editor, each); })) {
    return {};
  }
  const float small = editor.Attribute(root, "epsilon", kDefaultEpsilon);
  const Magnitudes factors = NormFactors(editor, statistics[0], statistics[3], small);
  if (!linear.Bears(factors) || !editor.MagnitudesOf(statistics[1]).IsOrdinary() ||
      !editor.MagnitudesOf(statistics[2]).CanBeScaledBy(factors) ||
      !(std::fabs(small) <= Magnitudes::kOrdinary)) {
    return {};
  }
  const NodeId epsilon = editor.Filled(DType::kFloat32, {}, small);
  const NodeId scale = editor.Op(
      op::kDiv,
      {statistics[0], editor.Op(op::kSqrt, {editor.Op(op::kAdd, {statistics[3], epsilon})})});
  return linear.Rewritten(
      scale, editor.Op(op::kSub, {statistics[1], editor.Op(op::kMul, {statistics[2], scale})}));
}

NodeId WithoutConstant(Editor& editor, NodeId node, NodeId constant) {
  Linear linear(editor, node);
  if (!linear.IsEditable() || !IsWeight(editor, constant)) return {};
  const bool scales = editor.OperatorOf(editor.root()) == op::kMul;
  const Magnitudes numbers = editor.MagnitudesOf(constant);
  if (scales ? !linear.Bears(numbers) : !numbers.IsOrdinary() || !linear.BiasBears({1, 1}))
    return {};
  const NodeId vector = linear.PerChannel(constant);
  if (!vector.valid()) return {};
  return scales ? linear.Rewritten(vector, {}) : linear.Rewritten({}, vector);
}

// A number or a vector, of which no element is 0 or far from 1.
bool IsFactor(const Editor& editor, NodeId node) {
  if (!IsWeight(editor, node) || editor.RankOf(node) > 1) return false;
  const Magnitudes numbers = editor.MagnitudesOf(node);
  return !numbers.has_zero && numbers.IsOrdinary() && numbers.least >= 1 / Magnitudes::kOrdinary;
}

bool IsOwnMatrix(const Editor& editor, NodeId node) {
  return IsWeight(editor, node) && editor.RankOf(node) == 2 && editor.IsSingleUse(node);
}

// The nodes from `node` back to a product with a constant matrix, if only the root uses them and
// the factor can pass through each: a number through layout and products, a vector only through
// biases.
std::vector<NodeId> PathToWeights(const Editor& editor, NodeId node, bool is_number) {
  constexpr size_t kMaxLength = 8;
  for (std::vector<NodeId> path; path.size() < kMaxLength && editor.IsSingleUse(node);) {
    path.push_back(node);
    const ir::OpId id = editor.OperatorOf(node);
    if (id == op::kMatMul && IsOwnMatrix(editor, editor.Operand(node, 1))) return path;
    if (id == op::kAdd && IsWeight(editor, editor.Operand(node, 0))) {
      node = editor.Operand(node, 1);
    } else if ((id == op::kAdd && IsWeight(editor, editor.Operand(node, 1))) ||
               (is_number && (id == op::kReshape || id == op::kTranspose || id == op::kMatMul))) {
      node = editor.Operand(node, 0);
    } else {
      break;
    }
    if (id == op::kAdd && !editor.AreAlike(node, path.back())) break;
  }
  return {};
}

// (x @ w + b) * c  =>  x @ (w * c) + b * c
NodeId WithoutFactor(Editor& editor, NodeId node, NodeId factor) {
  if (!IsFactor(editor, factor) || !editor.AreAlike(node, editor.root())) return {};
  const std::vector<NodeId> path = PathToWeights(editor, node, editor.RankOf(factor) == 0);
  if (path.empty()) return {};
  Magnitudes factors = editor.MagnitudesOf(factor);
  if (editor.OperatorOf(editor.root()) == op::kDiv)
    factors = {1 / factors.greatest, 1 / factors.least};
  for (const NodeId step : path) {
    for (const NodeId operand : editor.module()[step].arguments()) {
      if (IsWeight(editor, operand) && !editor.MagnitudesOf(operand).CanBeScaledBy(factors))
        return {};
    }
  }
  NodeId scaled;
  for (auto step = path.rbegin(); step != path.rend(); ++step) {
    const std::span<const NodeId> old = editor.module()[*step].arguments();
    std::vector<NodeId> operands(old.begin(), old.end());
    for (size_t at = 0; at < operands.size(); ++at) {
      const bool is_scaled = scaled.valid() ? editor.OperatorOf(*step) == op::kAdd : at == 1;
      if (scaled.valid() && operands[at] == step[-1]) {
        operands[at] = scaled;
      } else if (is_scaled) {
        operands[at] = editor.Redo(editor.root(), {operands[at], factor});
      }
    }
    scaled = editor.Redo(*step, operands);
  }
  return scaled;
}

// Only zeros are what a convolution pads with itself, and it cannot crop.
NodeId WithoutPad(Editor& editor, NodeId pad, std::span<const NodeId> rest) {
  const NodeId root = editor.root();
  const std::optional<Ints> pads = editor.ListOf(pad, "pads", 1);
  const int64_t rank = editor.RankOf(pad);
  const NodeId fill = editor.Operand(pad, 2);
  if (!pads || rank < 3 || std::ssize(*pads) != 2 * rank || editor.Operand(pad, 3).valid() ||
      editor.Attribute<std::string>(pad, "mode", "constant") != "constant" ||
      editor.Attribute(pad, "value", 0.0F) != 0 || (fill.valid() && editor.FillOf(fill) != 0) ||
      editor.Attribute<std::string>(root, "auto_pad", "NOTSET") != "NOTSET") {
    return {};
  }
  Ints merged = editor.Attribute(root, "pads", Ints(2 * (rank - 2), 0));
  if (std::ssize(merged) != 2 * (rank - 2)) return {};
  for (int64_t at = 0; at < 2 * rank; ++at) {
    const bool is_spatial = at % rank >= 2;
    if ((*pads)[at] < 0 || (!is_spatial && (*pads)[at] != 0)) return {};
    if (is_spatial) merged[at / rank * (rank - 2) + at % rank - 2] += (*pads)[at];
  }
  std::vector<NodeId> operands = {editor.Operand(pad, 0)};
  operands.insert(operands.end(), rest.begin(), rest.end());
  return editor.Op(op::kConv, operands, editor.AttributesWith(root, {"pads", merged}));
}

void AddScalingRules(std::vector<Rule>& rules) {
  using enum Licence;
  const Pattern x = One(0);
  const Pattern w = One(1);
  const Pattern c = One(2);
  const Pattern inner = One(3);
  const Pattern rest = Many(4);
  const Pattern more = Many(5);

  const auto without_constant = [=](E editor, M m) {
    return WithoutConstant(editor, m[inner], m[c]);
  };
  for (const ir::OpId id : {op::kConv, op::kConvTranspose, op::kGemm}) {
    rules.insert(
        rules.end(),
        {
            {"absorb-batch-norm", kRounding,
             Op(op::kBatchNormalization, Op(id, more).As(inner), rest),
             [=](E editor, M m) { return WithoutBatchNorm(editor, m[inner], m.All(rest)); }},
            {"absorb-bias", kRounding, Op(op::kAdd, Op(id, more).As(inner), c), without_constant},
            {"absorb-factor", kRounding, Op(op::kMul, Op(id, more).As(inner), c), without_constant},
        });
  }
  const auto is_matrix_product = [=](E editor, M m) {
    return editor.RankOf(m[x]) == 2 && editor.RankOf(m[w]) == 2 &&
           editor.TypeOf(m[x]).dtype == DType::kFloat32 && editor.IsSingleUse(m[inner]) &&
           editor.AreAlike(m[inner], editor.root()) && editor.RankOf(m[c]) >= 1;
  };
  const auto without_factor = [=](E editor, M m) { return WithoutFactor(editor, m[x], m[c]); };
  // (x * c) @ w  =>  x @ (c * w), for a factor of each row.
  const auto scales_rows = [=](E editor, M m) {
    return IsFactor(editor, m[c]) && IsOwnMatrix(editor, m[w]) && editor.AreAlike(m[x], m[inner]) &&
           editor.MagnitudesOf(m[w]).CanBeScaledBy(editor.MagnitudesOf(m[c]));
  };
  const auto with_rows_scaled = [=](E editor, M m) {
    const NodeId column = editor.Op(op::kReshape, {m[c], editor.Vector({-1, 1})});
    return editor.Redo(editor.root(), {m[x], editor.Op(op::kMul, {m[w], column})});
  };
  for (const Pattern& product : {Op(op::kMul, x, c), Op(op::kMul, c, x)}) {
    rules.push_back({"absorb-factor", kRounding, product, without_factor});
    rules.push_back({"absorb-input-factor", kRounding,
                     Op(op::kMatMul, Pattern(product).As(inner), w), with_rows_scaled,
                     scales_rows});
  }
  rules.push_back({"absorb-factor", kRounding, Op(op::kDiv, x, c), without_factor});
  rules.push_back({"make-gemm", kRounding, Op(op::kAdd, Op(op::kMatMul, x, w).As(inner), c),
                   [=](E editor, M m) {
                     return editor.Op(op::kGemm, {m[x], m[w], m[c]});
                   },
                   is_matrix_product});
}

// Padding and transposes that a layer can do itself.
void AddLayerOperandRules(std::vector<Rule>& rules) {
  using enum Licence;
  const Pattern x = One(0);
  const Pattern w = One(1);
  const Pattern inner = One(2);
  const Pattern rest = Many(3);
  const Pattern more = Many(4);

  const auto transposes_matrix = [=](E editor, M m) {
    return editor.Attribute(m[inner], "perm", Ints{1, 0}) == Ints{1, 0};
  };
  const auto flipped = [=](const char* flag) {
    return [=](E editor, M m) {
      std::vector<NodeId> operands = {m[x], m[w]};
      operands.insert(operands.end(), m.All(rest).begin(), m.All(rest).end());
      const int64_t was_set = editor.Attribute<int64_t>(editor.root(), flag, 0) != 0 ? 1 : 0;
      return editor.Op(op::kGemm, operands,
                       editor.AttributesWith(editor.root(), {flag, 1 - was_set}));
    };
  };
  rules.insert(
      rules.end(),
      {
          {"absorb-pad", kMaySucceed, Op(op::kConv, Op(op::kPad, more).As(inner), rest),
           [=](E editor, M m) { return WithoutPad(editor, m[inner], m.All(rest)); }},
          {"absorb-transpose", kExact, Op(op::kGemm, Op(op::kTranspose, x).As(inner), w, rest),
           flipped("transA"), transposes_matrix},
          {"absorb-transpose", kExact, Op(op::kGemm, x, Op(op::kTranspose, w).As(inner), rest),
           flipped("transB"), transposes_matrix},
      });
}

}  // namespace

std::vector<Rule> WeightRules() {
  std::vector<Rule> rules;
  AddScalingRules(rules);
  AddLayerOperandRules(rules);
  for (Rule& rule : rules) rule.since = kFirstSupported;
  return rules;
}

}  // namespace anfer::optimizer
