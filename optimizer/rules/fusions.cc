#include <cmath>
#include <numbers>

#include "optimizer/rules/rule_sets.h"

namespace anfer::optimizer {
namespace {

using ir::DType;
using ir::NodeId;

constexpr int kFirstWithHardSwish = 14;
constexpr int kFirstWithLayerNorm = 17;
constexpr int kFirstWithGelu = 20;
constexpr int kFirstWithRmsNorm = 23;

// Whether it is one number, which an exporter may have rounded.
bool IsAbout(const Editor& editor, NodeId node, double number) {
  constexpr double kTolerance = 1e-6;
  return editor.TensorOf(node) != nullptr &&
         std::fabs(editor.FillOf(node).value_or(NAN) - number) <= kTolerance * std::fabs(number);
}

// For an exponent, which gives NaN on a negative base unless it is whole.
bool IsExactly(const Editor& editor, NodeId node, double number) {
  return editor.TensorOf(node) != nullptr && editor.FillOf(node) == number;
}

// Whether the ReduceMean keeps the last axis as 1, and no other.
bool AveragesLastAxis(const Editor& editor, NodeId mean) {
  const std::optional<Ints> axes = editor.ListOf(mean, "axes", 1);
  return axes && axes->size() == 1 && ((*axes)[0] == -1 || (*axes)[0] + 1 == editor.RankOf(mean)) &&
         editor.Attribute<int64_t>(mean, "keepdims", 1) == 1;
}

// The norm with a scale of ones, which the rules for Mul and Add then fill in.
NodeId Norm(Editor& editor, ir::OpId id, NodeId x, NodeId epsilon) {
  const std::optional<Dims> shape = editor.ShapeOf(x);
  const std::optional<int64_t> width =
      shape && !shape->empty() ? editor.NumberOf(shape->back()) : std::nullopt;
  const std::optional<double> number =
      editor.TensorOf(epsilon) != nullptr ? editor.FillOf(epsilon) : std::nullopt;
  constexpr int64_t kMaxWidth = 1 << 16;
  if (!width || *width < 1 || *width > kMaxWidth || !number ||
      editor.TypeOf(x).dtype != DType::kFloat32 || !editor.AreAlike(x, editor.root())) {
    return {};
  }
  return editor.Op(id, {x, editor.Filled(DType::kFloat32, {*width}, 1)},
                   {{"epsilon", static_cast<float>(*number)}});
}

void AddNormRules(std::vector<Rule>& rules) {
  using enum Licence;
  const Pattern x = One(0);
  const Pattern mean = One(1);
  const Pattern spread = One(2);
  const Pattern centred = One(3);
  const Pattern two = One(4);
  const Pattern epsilon = One(5);
  const Pattern axes = Many(6);
  const auto root_of_mean = [=](const Pattern& squares) {
    return Op(op::kSqrt, Op(op::kAdd, Op(op::kReduceMean, squares, axes).As(spread), epsilon));
  };
  const auto is_mean_square = [=](E editor, M m) {
    return AveragesLastAxis(editor, m[spread]) && (!m[two].valid() || IsExactly(editor, m[two], 2));
  };
  for (const Pattern& squares : {Op(op::kPow, centred, two), Op(op::kMul, centred, centred)}) {
    rules.push_back(
        {"fuse-layer-norm", kRounding,
         Op(op::kDiv, Op(op::kSub, x, Op(op::kReduceMean, x, axes).As(mean)).As(centred),
            root_of_mean(squares)),
         [=](E editor, M m) { return Norm(editor, op::kLayerNormalization, m[x], m[epsilon]); },
         [=](E editor, M m) {
           return is_mean_square(editor, m) && AveragesLastAxis(editor, m[mean]);
         },
         kFirstWithLayerNorm});
    rules.push_back(
        {"fuse-rms-norm", kRounding, Op(op::kDiv, centred, root_of_mean(squares)),
         [=](E editor, M m) { return Norm(editor, op::kRMSNormalization, m[centred], m[epsilon]); },
         is_mean_square, kFirstWithRmsNorm});
  }

  const Pattern norm = One(1);
  const Pattern scale = One(2);
  const Pattern more = One(3);
  const auto fits = [=](E editor, M m) {
    return editor.IsSingleUse(m[norm]) && editor.TensorOf(m[more]) != nullptr &&
           editor.AreAlike(m[more], m[scale]) && editor.RankOf(m[more]) == 1 &&
           editor.TypeOf(m[x]).dtype == DType::kFloat32;
  };
  for (const ir::OpId id : {op::kLayerNormalization, op::kRMSNormalization}) {
    rules.push_back({"fuse-norm-scale", kRounding, Op(op::kMul, Op(id, x, scale).As(norm), more),
                     [=](E editor, M m) {
                       return editor.Redo(m[norm], {m[x], m[more]});
                     },
                     [=](E editor, M m) { return fits(editor, m) && editor.FillOf(m[scale]) == 1; },
                     kFirstWithLayerNorm});
  }
  rules.push_back({"fuse-norm-bias", kRounding,
                   Op(op::kAdd, Op(op::kLayerNormalization, x, scale).As(norm), more),
                   [=](E editor, M m) {
                     return editor.Redo(m[norm], {m[x], m[scale], m[more]});
                   },
                   fits, kFirstWithLayerNorm});
}

void AddGeluRules(std::vector<Rule>& rules) {
  using enum Licence;
  const Pattern x = One(0);
  const Pattern half = One(1);
  const Pattern one = One(2);
  const Pattern factor = One(3);
  const Pattern cubic = One(4);
  const Pattern three = One(5);
  const auto add = [&](const Pattern& curve, const char* approximation,
                       const Rule::Condition& has_numbers) {
    const Pattern gate = Op(op::kAdd, curve, one);
    for (const Pattern& whole :
         {Op(op::kMul, Op(op::kMul, x, gate), half), Op(op::kMul, gate, Op(op::kMul, x, half)),
          Op(op::kMul, x, Op(op::kMul, gate, half))}) {
      rules.push_back(
          {"fuse-gelu", kRounding, whole,
           [=](E editor, M m) {
             return editor.Op(op::kGelu, {m[x]}, {{"approximate", std::string(approximation)}});
           },
           [=](E editor, M m) {
             return IsAbout(editor, m[half], 0.5) && IsAbout(editor, m[one], 1) &&
                    has_numbers(editor, m) && editor.TypeOf(m[x]).dtype == DType::kFloat32 &&
                    editor.AreAlike(m[x], editor.root());
           },
           kFirstWithGelu});
    }
  };
  constexpr double kCubic = 0.044715;
  add(Op(op::kErf, Op(op::kDiv, x, factor)), "none",
      [=](E editor, M m) { return IsAbout(editor, m[factor], std::numbers::sqrt2); });
  add(Op(op::kErf, Op(op::kMul, x, factor)), "none",
      [=](E editor, M m) { return IsAbout(editor, m[factor], 1 / std::numbers::sqrt2); });
  add(Op(op::kTanh,
         Op(op::kMul, Op(op::kAdd, x, Op(op::kMul, Op(op::kPow, x, three), cubic)), factor)),
      "tanh", [=](E editor, M m) {
        return IsExactly(editor, m[three], 3) && IsAbout(editor, m[cubic], kCubic) &&
               IsAbout(editor, m[factor], std::sqrt(2 / std::numbers::pi));
      });
}

Rule HardSwishRule() {
  const Pattern x = One(0);
  const Pattern gate = One(1);
  const auto has_numbers = [=](E editor, M m) {
    constexpr float kTolerance = 1e-6F;
    return std::fabs(editor.Attribute(m[gate], "alpha", 0.0F) - 1.0F / 6) < kTolerance &&
           editor.Attribute(m[gate], "beta", 0.5F) == 0.5F &&
           editor.TypeOf(m[x]).dtype == DType::kFloat32;
  };
  return {"fuse-hard-swish",
          Licence::kRounding,
          Op(op::kMul, x, Op(op::kHardSigmoid, x).As(gate)),
          [=](E editor, M m) { return editor.Op(op::kHardSwish, {m[x]}); },
          has_numbers,
          kFirstWithHardSwish};
}

}  // namespace

std::vector<Rule> FusionRules() {
  std::vector<Rule> rules;
  AddNormRules(rules);
  AddGeluRules(rules);
  rules.push_back(HardSwishRule());
  return rules;
}

}  // namespace anfer::optimizer
