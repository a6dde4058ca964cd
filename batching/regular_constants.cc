// Recovers the tensors that an exporter folded from arange(n), zeros(n) or ones(n).

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <utility>

#include "batching/free_sizes.h"

namespace anfer::batching {
namespace {

template <typename Element>
Ints SmallCounts(const std::string& bytes) {
  Ints counts;
  for (size_t at = 0; at < bytes.size(); at += sizeof(Element)) {
    Element element = {};
    std::memcpy(&element, bytes.data() + at, sizeof element);
    const auto number = static_cast<double>(element);
    if (!(number >= 0 && number < 1 << 24) || number != std::floor(number)) return {};
    counts.push_back(static_cast<int64_t>(number));
  }
  return counts;
}

// Empty unless all elements are whole numbers that a float holds exactly, and none is negative.
Ints CountsIn(const Tensor& tensor) {
  switch (tensor.dtype) {
    case DType::kInt64:
      return SmallCounts<int64_t>(tensor.bytes);
    case DType::kInt32:
      return SmallCounts<int32_t>(tensor.bytes);
    case DType::kBool:
      return SmallCounts<uint8_t>(tensor.bytes);
    case DType::kFloat32:
      return SmallCounts<float>(tensor.bytes);
    default:
      return {};
  }
}

// If the elements stay or count up by 1 along the axis: cuts them to its first index, and gives
// each one's step.
std::optional<Ints> CutProgression(Ints& elements, Ints& shape, size_t axis) {
  int64_t inner = 1;
  for (size_t each = axis + 1; each < shape.size(); ++each) inner *= shape[each];
  Ints firsts;
  Ints steps;
  for (int64_t at = 0; at < std::ssize(elements); ++at) {
    const int64_t index = at / inner % shape[axis];
    const int64_t first = at - index * inner;
    const int64_t step = elements[first + inner] - elements[first];
    if ((step != 0 && step != 1) || elements[at] != elements[first] + index * step)
      return std::nullopt;
    if (index > 0) continue;
    firsts.push_back(elements[at]);
    steps.push_back(step);
  }
  elements = std::move(firsts);
  shape[axis] = 1;
  return steps;
}

}  // namespace

// The axes of a constant operand that seem to follow a freed size. No two follow the same one,
// since a square of ones may be the corner of a band.
std::map<size_t, SizeTerms> SizeFreer::FollowingAxes(const Site& site, size_t operand) const {
  const NodeView& constant = site.views[operand];
  const Ints shape = NumbersOf(constant.shape().value_or(Shape())).value_or(Ints());
  const bool is_float = site.operands[operand].type.type->dtype == DType::kFloat32;
  std::map<size_t, SizeTerms> following;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (SourcesWith(shape[axis]).empty() || shape[axis] < 2) continue;
    std::optional<SizeTerms> wanted = WantedOf(constant, axis, &site.node);
    if (!wanted && !is_float) wanted = OnlySizeWith(shape[axis]);
    if (!wanted || wanted->empty()) continue;
    for (const auto& [other, terms] : following) {
      if (terms == *wanted) return {};
    }
    following[axis] = *wanted;
  }
  return following;
}

void SizeFreer::RecoverRegular(Site& site, size_t operand) {
  const std::map<size_t, SizeTerms> following = FollowingAxes(site, operand);
  const std::optional<Tensor> tensor =
      following.empty() ? std::nullopt : site.views[operand].tensor();
  Ints firsts = tensor ? CountsIn(*tensor) : Ints();
  if (firsts.empty()) return;
  const auto constant = [&](const Ints& elements, const Ints& shape) {
    Tensor made = Tensor::Ints(elements);
    made.shape = shape;
    return out_.builder().Constant(made);
  };
  Freed value{.type = *site.operands[operand].type.type, .axes = site.operands[operand].axes};
  Ints shape = tensor->shape;
  std::vector<EmittedSize> sizes(shape.size(), {1});
  std::optional<Node> counted;
  for (const auto& [axis, terms] : following) {
    const std::optional<Ints> steps = CutProgression(firsts, shape, axis);
    if (!steps || ProductOf(terms).Evaluate(frozen_) != tensor->shape[axis]) return;
    sizes[axis] = Computed(value.axes[axis] = terms);
    (*value.type.type->shape)[axis] = ProductOf(terms).ToSize();
    if (std::count(steps->begin(), steps->end(), 1) == 0) continue;
    // Such steps would have the frozen length of another axis.
    if (following.size() > 1) return;
    Ints column(shape.size(), 1);
    column[axis] = -1;
    const Node count = out_.WithAxes("Squeeze", sizes[axis].node, {0});
    const Node range = out_.Onnx("Range", {out_.Number(0), count, out_.Number(1)});
    counted = out_.Onnx(
        "Mul", {out_.Onnx("Reshape", {range, out_.Vector(column)}), constant(*steps, shape)});
  }
  // A larger start may itself come from the size.
  if (*std::max_element(firsts.begin(), firsts.end()) > kCommonNumber) return;
  const Node first = constant(firsts, shape);
  value.node = counted ? out_.Cast(out_.Onnx("Add", {*counted, first}), tensor->dtype)
                       : out_.Onnx("Expand", {out_.Cast(first, tensor->dtype), out_.Vector(sizes)});
  recovered_.push_back(NoteOn(
      site.node,
      fmt::format("{} {} -> {}", counted ? "counting" : "repeating",
                  site.operands[operand].type.type->ToString(), value.type.type->ToString())));
  site.operands[operand] = Describe(std::move(value), {}, true);
}

}  // namespace anfer::batching
