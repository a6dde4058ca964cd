// How a rule reads its operands and attributes.

#include <fmt/format.h>

#include <algorithm>

#include "absl/algorithm/container.h"
#include "analysis/rules/op_context.h"
#include "ir/signature.h"

namespace anfer::analysis {
namespace {

constexpr Failure kNotSingle = {"not-single", "expected one element, not {}"};

template <typename T>
const T* Get(const ir::AttributeValue* value) {
  return std::get_if<T>(value);
}

}  // namespace

const Shape& OpContext::ShapeOf(int input) {
  if (!In(input).has_rank) GiveUp();
  return In(input).shape;
}

const Shape& OpContext::ShapeOfAtLeast(int input, int rank) {
  const Shape& shape = ShapeOf(input);
  if (std::ssize(shape) < rank) {
    Refuse("rank", fmt::format("operand {} has rank {}, but needs at least {}", input + 1,
                               shape.size(), rank));
  }
  return shape;
}

Shape OpContext::ShapeOf(int input, int rank) {
  const Tensor& tensor = In(input);
  if (!tensor.has_rank) return Unknowns(rank);
  if (tensor.rank() != rank) {
    Refuse("rank",
           fmt::format("operand {} has rank {}, but needs {}", input + 1, tensor.rank(), rank));
  }
  return tensor.shape;
}

void OpContext::RequireShape(int input, const Shape& shape) {
  const Shape own = ShapeOf(input, static_cast<int>(shape.size()));
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (!own[axis].known() || !shape[axis].known() || own[axis].SameAs(shape[axis])) continue;
    const std::string message =
        fmt::format("axis {} of operand {} has size {{}}, but needs {{}}", axis, input + 1);
    RequireEqual(own[axis], shape[axis], {kSizesDiffer.code, message});
  }
}

std::optional<Shape> OpContext::Vector(int input) {
  const Tensor& tensor = In(input);
  const int64_t length = tensor.count().number().value_or(-1);
  if (length < 0 || length > 2 * max_rank()) return std::nullopt;
  Shape elements;
  elements.reserve(length);
  for (int64_t at = 0; at < length; ++at) elements.push_back(tensor.Element(at));
  return elements;
}

std::optional<Integers> OpContext::Numbers(int input) {
  const std::optional<Shape> elements = Vector(input);
  if (!elements) return std::nullopt;
  Integers numbers;
  for (const Size element : *elements) {
    if (!element.number()) return std::nullopt;
    numbers.push_back(*element.number());
  }
  return numbers;
}

Size OpContext::Single(int input) {
  const Size count = In(input).count();
  Require(count == 1, kNotSingle, {count});
  return In(input).Element(0);
}

int64_t OpContext::Int(std::string_view name, int64_t otherwise) const {
  const auto* value = Get<int64_t>(Attribute(name));
  return value != nullptr ? *value : otherwise;
}

bool OpContext::Flag(std::string_view name, bool otherwise) const {
  const int64_t value = Int(name, otherwise ? 1 : 0);
  // Runtimes disagree on whether any other number is true.
  if (value != 0 && value != 1) GiveUp();
  return value != 0;
}

int64_t OpContext::Positive(std::string_view name, int64_t otherwise) {
  const int64_t value = Int(name, otherwise);
  if (value < 1) Refuse("attribute", fmt::format("attribute '{}' must be at least 1", name));
  return value;
}

float OpContext::Float(std::string_view name, float otherwise) const {
  if (const auto* whole = Get<int64_t>(Attribute(name))) return static_cast<float>(*whole);
  const auto* value = Get<float>(Attribute(name));
  return value != nullptr ? *value : otherwise;
}

std::span<const int64_t> OpContext::Ints(std::string_view name) const {
  const auto* value = Get<std::vector<int64_t>>(Attribute(name));
  return value != nullptr ? *value : std::span<const int64_t>();
}

std::span<const float> OpContext::Floats(std::string_view name) const {
  const auto* value = Get<std::vector<float>>(Attribute(name));
  return value != nullptr ? *value : std::span<const float>();
}

std::string_view OpContext::String(std::string_view name, std::string_view otherwise) const {
  const auto* value = Get<std::string>(Attribute(name));
  return value != nullptr ? *value : otherwise;
}

std::string_view OpContext::Choice(std::string_view name, std::string_view choices) {
  const std::string_view chosen = String(name);
  for (std::string_view rest = choices; !rest.empty();) {
    const std::string_view choice = ir::TakeWord(rest);
    if (chosen.empty() || choice == chosen) return choice;
  }
  Refuse("attribute",
         fmt::format("attribute '{}' is '{}', which is none of: {}", name, chosen, choices));
}

int64_t OpContext::Length(std::string_view name) const {
  if (const auto* strings = Get<std::vector<std::string>>(Attribute(name))) {
    return std::ssize(*strings);
  }
  if (const auto* tensor = Get<ir::TensorLiteral>(Attribute(name))) return tensor->ElementCount();
  return std::ssize(Ints(name)) + std::ssize(Floats(name));
}

ir::DType OpContext::DTypeAttribute(std::string_view name, ir::DType otherwise) {
  std::optional<ir::DType> dtype = ir::DTypeFromCode(Int(name));
  if (std::string text(String(name)); !text.empty()) {
    for (char& c : text) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
    dtype = ir::ParseDType(text);
  }
  if (dtype) return *dtype == ir::DType::kUnknown ? otherwise : *dtype;
  Refuse("attribute", fmt::format("attribute '{}' is no element type", name));
}

int OpContext::Axis(int64_t axis, int rank) {
  if (axis < -rank || axis >= rank) {
    Refuse("axis", fmt::format("axis {} is out of range for rank {}", axis, rank));
  }
  return static_cast<int>(axis < 0 ? axis + rank : axis);
}

AxisList OpContext::Axes(std::span<const int64_t> axes, int rank) {
  AxisList result;
  for (const int64_t given : axes) {
    const int axis = Axis(given, rank);
    if (absl::c_linear_search(result, axis)) Refuse("axis", fmt::format("axis {} repeats", given));
    result.push_back(axis);
  }
  return result;
}

}  // namespace anfer::analysis
