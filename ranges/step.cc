#include "ranges/step.h"

#include <bit>
#include <utility>

#include "ranges/relations.h"

namespace anfer::ranges {
namespace {

// Later versions of an operator may mean something else.
constexpr int kNewestCheckedOpset = 28;

template <typename T>
std::string_view BytesOf(const std::vector<T>& items) {
  return {reinterpret_cast<const char*>(items.data()), items.size() * sizeof(T)};
}

ValueNumber MixAttribute(ValueNumber seed, const Attribute& value) {
  if (const auto* one = std::get_if<int64_t>(&value)) return Mix(seed, *one);
  if (const auto* one = std::get_if<float>(&value)) return Mix(seed, std::bit_cast<uint32_t>(*one));
  if (const auto* one = std::get_if<std::string>(&value)) return Mix(seed, *one);
  if (const auto* one = std::get_if<Type>(&value)) return Mix(seed, one->ToString());
  if (const auto* list = std::get_if<std::vector<int64_t>>(&value))
    return Mix(seed, BytesOf(*list));
  if (const auto* list = std::get_if<std::vector<float>>(&value)) return Mix(seed, BytesOf(*list));
  if (const auto* one = std::get_if<Tensor>(&value))
    return Mix(Mix(Mix(seed, one->bytes), BytesOf(one->shape)), static_cast<uint64_t>(one->dtype));
  for (const std::string& text : std::get<std::vector<std::string>>(value)) seed = Mix(seed, text);
  return seed;
}

ValueNumber NumberOf(const Step& step) {
  // The engine shows a loop's trip number as a Range of unknown length, and it differs from trip to
  // trip.
  const bool may_count_trips =
      step.op.name == "Range" && step.result().size(-1).kind() == SymbolicSize::Kind::kUnknown;
  if (!step.is_pure || may_count_trips) return kNoValueNumber;
  // A widening cast keeps its operand's number, so the dtype tells the roundings apart.
  ValueNumber number =
      Mix(Mix(step.op.version, step.op.name), static_cast<uint64_t>(step.result().dtype));
  // A Split without sizes makes as many parts as it has outputs.
  number = Mix(number, step.outputs.size());
  for (const auto& [name, value] : step.op.attributes)
    number = MixAttribute(Mix(number, name), value);
  for (const Port& input : step.inputs) {
    if (input.is_given && (!input.is_tensor || input.bounds.number == kNoValueNumber))
      return kNoValueNumber;
    number = Mix(number, input.is_given ? input.bounds.number : 0);
  }
  return number;
}

const TransferTable& Transfers() {
  static const TransferTable table = [] {
    TransferTable all;
    for (const auto add : {AddArithmetic, AddFunctions, AddMovements, AddNormalizations,
                           AddProducts, AddRecurrences, AddReductions})
      add(all);
    return all;
  }();
  return table;
}

std::shared_ptr<const std::string> CauseOf(const Step& step, bool has_rule) {
  if (!has_rule)
    return std::make_shared<const std::string>("no bound is known for " + step.op.name);
  for (const Port& input : step.inputs) {
    if (input.bounds.cause) return input.bounds.cause;
  }
  return nullptr;
}

}  // namespace

Interval ValuesOf(const SymbolicSize& size) {
  const std::optional<int64_t> low = size.lowest();
  const std::optional<int64_t> high = size.highest();
  return AroundIntegers({low ? static_cast<double>(*low) : -kInfinity,
                         high ? static_cast<double>(*high) : kInfinity});
}

DType DTypeOfElements(const Type& type) {
  if (type.kind == Type::Kind::kSequence || type.kind == Type::Kind::kOptional)
    return DTypeOfElements(type.items[0]);
  return type.kind == Type::Kind::kScalar || type.kind == Type::Kind::kTensor ? type.dtype
                                                                              : DType::kUnknown;
}

Port::Port(const Operand& operand, SymbolicOperand sizes, DType narrowed_to)
    : is_given(operand.type.has_value()),
      shape(std::move(sizes.shape)),
      elements(std::move(sizes.elements)) {
  if (!is_given) return;
  is_scalar = operand.type->kind == Type::Kind::kScalar;
  is_tensor = is_scalar || operand.type->kind == Type::Kind::kTensor;
  dtype = DTypeOfElements(*operand.type);
  format = Format::Of(dtype, narrowed_to);
}

SymbolicSize Port::size(int axis) const {
  return -axis <= rank() ? shape->end()[axis] : SymbolicSize();
}

std::optional<std::vector<int64_t>> Port::numbers() const {
  std::vector<int64_t> all;
  for (const SymbolicSize& element : elements) {
    if (!element.number()) return std::nullopt;
    all.push_back(*element.number());
  }
  return all.empty() ? std::nullopt : std::optional(all);
}

void Port::Set(Bounds given) {
  bounds = std::move(given);
  if (bounds.weight || format.is_float()) return;
  if (!format.is_integer()) {
    if (dtype == DType::kUnknown) return;
    // A cast to a float of 8 bits may make NaN of a number.
    bounds.own_boxes = Interval();
    bounds.has_own_nan = true;
    return;
  }
  Interval limits = elements.empty() ? format.finite : kNoNumber;
  for (const SymbolicSize& element : elements)
    limits = Join(limits, Clamp(ValuesOf(element), format.finite));
  bounds.has_own_nan = false;
  if (Join(limits, bounds.hull()) != limits)
    bounds.own_boxes = bounds.own_boxes.Map([&](Interval cell) { return Clamp(cell, limits); });
}

const Port& Step::port(size_t operand) const {
  static const Port left_out;
  return Has(operand) ? inputs[operand] : left_out;
}

bool Step::MayHaveNan() const {
  return std::ranges::any_of(inputs,
                             [](const Port& in) { return in.is_given && in.bounds.may_be_nan(); });
}

bool Step::KeepsRowsOf(size_t operand) const {
  const SymbolicSize width = port(operand).size(-1);
  return width.kind() != SymbolicSize::Kind::kUnknown && width == result().size(-1) &&
         !op.attributes.contains("axis");
}

int64_t Step::Int(std::string_view attribute, int64_t otherwise) const {
  const auto* given = op.Find<int64_t>(attribute);
  return given != nullptr ? *given : otherwise;
}

double Step::Float(std::string_view attribute, double otherwise) const {
  const auto* given = op.Find<float>(attribute);
  return given != nullptr ? *given : otherwise;
}

std::string_view Step::Text(std::string_view attribute, std::string_view otherwise) const {
  const auto* given = op.Find<std::string>(attribute);
  return given != nullptr ? *given : otherwise;
}

std::optional<int> Step::Axis(int64_t otherwise) const {
  const int64_t axis = Int("axis", otherwise);
  const int rank = port(0).rank();
  if (axis < -rank || axis >= rank) return std::nullopt;
  return static_cast<int>(axis < 0 ? axis : axis - rank);
}

double Step::MostTerms(Interval length) {
  constexpr double kAssumedTerms = 1 << 22;
  // A bound that only says that sizes fit their type is as good as none.
  constexpr double kNoRealBound = INT32_MAX;
  if (length.high < kNoRealBound || length.low > kAssumedTerms || !may_assume)
    return std::max(length.high, 1.0);
  assumptions.insert("a sum whose length has no bound has at most 4194304 terms");
  return kAssumedTerms;
}

void Transfer(Step& step) {
  const auto rule = Transfers().find(step.op.name);
  const bool has_rule =
      rule != Transfers().end() && step.op.version <= kNewestCheckedOpset && step.is_pure;
  const ValueNumber number = NumberOf(step);
  const std::shared_ptr<const std::string> cause = CauseOf(step, has_rule);
  for (Port& output : step.outputs) output.Set({});
  if (has_rule) {
    NarrowOperands(step);
    rule->second(step);
    Relate(step);
  }
  for (size_t at = 0; at < step.outputs.size(); ++at) {
    Bounds& bounds = step.outputs[at].bounds;
    // A rule that gives its operand back keeps that number. A list's items would share theirs.
    if (bounds.number == kNoValueNumber && number != kNoValueNumber && step.outputs[at].is_tensor)
      bounds.number = Mix(number, at);
    if (bounds.weight) continue;
    const Format& format = step.outputs[at].format;
    const bool is_bounded =
        format.is_float() ? bounds.hull().is_finite() : bounds.hull().largest() < INT32_MAX;
    bounds.cause = is_bounded ? nullptr : cause;
  }
}

}  // namespace anfer::ranges
