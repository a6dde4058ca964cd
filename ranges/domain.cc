// The range domain, as the engine sees it.

#include <bit>

#include "ranges/errors.h"
#include "ranges/hazards.h"

namespace anfer {

using ranges::Bounds;
using ranges::Internal;
using ranges::Interval;

ValueRange RangeDomain::Fact::range() const {
  const Interval hull = Internal::BoundsOf(*this).hull();
  return {hull.low, hull.high};
}

bool RangeDomain::Fact::may_be_nan() const { return Internal::BoundsOf(*this).may_be_nan(); }

bool operator==(const RangeDomain::Fact& a, const RangeDomain::Fact& b) {
  return a.bounds_ == b.bounds_ || Internal::BoundsOf(a) == Internal::BoundsOf(b);
}

const RangeOptions& RangeDomain::options() const { return settings_->options; }

RangeDomain::RangeDomain(RangeOptions options) {
  if (options.threads < 0) ranges::Refuse("bad-option", "the number of threads is negative");
  for (const auto& [name, range] : options.inputs) {
    if (!(range.low <= range.high))
      ranges::Refuse("bad-option", "the range of '" + name + "' holds no number");
  }
  ranges::Workers workers = std::make_shared<platform::ThreadPool>(options.threads);
  settings_ = std::make_shared<const ranges::Settings>(
      ranges::Settings{std::move(options), DType::kUnknown, std::move(workers)});
}

RangeDomain::Fact RangeDomain::Join(const Fact& a, const Fact& b) {
  return Internal::FactOf(ranges::Join(Internal::BoundsOf(a), Internal::BoundsOf(b)));
}

// Bounds that still grow lose their channels, and an end that moves goes on to the next threshold.
RangeDomain::Fact RangeDomain::Widen(const Fact& older, const Fact& joined) {
  if (older == joined) return joined;
  const Interval before = Internal::BoundsOf(older).hull();
  const Interval now = Internal::BoundsOf(joined).hull();
  const auto up = [](double old_end, double end) {
    constexpr double kThresholds[] = {-1, 0, 1, 16, 16384, ranges::kInfinity};
    return end <= old_end ? old_end : *std::ranges::lower_bound(kThresholds, end);
  };
  return Internal::FactOf(
      {Interval{-up(-before.low, -now.low), up(before.high, now.high)}, joined.may_be_nan()});
}

size_t RangeDomain::Hash(const Fact& fact) {
  const Bounds& bounds = Internal::BoundsOf(fact);
  if (bounds.weight) return bounds.number;
  // Adding 0 gives both zeros one sign.
  return ranges::Mix(ranges::Mix(bounds.number, std::bit_cast<uint64_t>(bounds.hull().low + 0.0)),
                     std::bit_cast<uint64_t>(bounds.hull().high + 0.0));
}

std::string RangeDomain::Describe(const Fact& fact) {
  const Interval hull = Internal::BoundsOf(fact).hull();
  return hull == Interval() || hull == ranges::Format::Of(DType::kInt64).all() ? "" : ToText(hull);
}

std::optional<bool> RangeDomain::Decide(const Fact& fact) const {
  const std::optional<double> value = Internal::BoundsOf(fact).single();
  return value && settings_->narrowed_to == DType::kUnknown ? std::optional(*value != 0)
                                                            : std::nullopt;
}

RangeDomain::Fact RangeDomain::OfConstant(const ConstantView& constant) const {
  // Equal constants of this size get one value number, wherever they stand.
  constexpr int64_t kMaxCopiedElements = 64;
  const std::optional<Type>& type = constant.value().type;
  if (!type || (type->kind != Type::Kind::kTensor && type->kind != Type::Kind::kScalar)) return {};
  ranges::Extents shape;
  double count = 1;
  for (const Size& size : type->shape.value_or(std::vector<Size>())) {
    if (!size.number()) return {};
    shape.push_back(*size.number());
    count *= static_cast<double>(shape.back());
  }
  std::optional<StoredTensor> stored = constant.stored();
  if (stored && (count > kMaxCopiedElements || !ranges::Weight::CanRead(type->dtype))) {
    return Internal::FactOf(
        ranges::BoundsOfConstant(type->dtype, std::move(shape), std::move(stored->read),
                                 ranges::Mix(stored->id, "stored"), *settings_));
  }
  Tensor tensor{type->dtype, std::move(shape), std::string(constant.bytes())};
  // A constant whose elements the analysis does not know has no bytes.
  if (static_cast<double>(tensor.bytes.size()) * 8 != count * BitWidth(tensor.dtype)) return {};
  return Internal::FactOf(ranges::BoundsOfTensor(std::move(tensor), *settings_));
}

RangeDomain::Fact RangeDomain::OfInput(const Value& input) const {
  ranges::Port port(Operand(input.type), {}, settings_->narrowed_to);
  Bounds bounds;
  if (const auto given = options().inputs.find(input.name); given != options().inputs.end()) {
    const Interval range = {given->second.low, given->second.high};
    const Interval whole = {std::ceil(range.low),
                            std::max(std::ceil(range.low), std::floor(range.high))};
    const Interval rounded = port.format.Round(range);
    // The limits stand for the numbers that they round to, but an input within them is finite.
    bounds = {port.format.is_integer()                      ? ranges::AroundIntegers(whole)
              : range.is_finite() && port.format.is_float() ? Clamp(rounded, port.format.finite)
                                                            : rounded,
              false};
  } else if (input.type.dtype != DType::kBool) {
    bounds.cause =
        std::make_shared<const std::string>("the input '" + input.name + "' has no range");
  }
  // The items of a container differ, though they share this fact.
  if (port.is_tensor) bounds.number = ranges::Mix(ranges::Mix(0, "input"), input.name);
  port.Set(std::move(bounds));
  return Internal::FactOf(std::move(port.bounds));
}

void RangeDomain::Transfer(Application<RangeDomain>& application) const {
  ranges::Step step{.op = application.op(),
                    .axis_map = [&] { return application.axis_map(); },
                    .is_pure = application.is_pure(),
                    .may_assume = options().may_assume};
  step.inputs.reserve(application.size());
  for (size_t at = 0; at < application.size(); ++at) {
    step.inputs
        .emplace_back(application.inputs()[at], application.SizesOfInput(at),
                      settings_->narrowed_to)
        .Set(Internal::BoundsOf(application[at]));
  }
  for (size_t at = 0; at < application.outputs().size(); ++at)
    step.outputs.emplace_back(application.outputs()[at], application.SizesOfOutput(at),
                              settings_->narrowed_to);
  if (step.outputs.empty()) return;
  ranges::Transfer(step);
  for (ranges::Hazard& hazard : HazardsOf(step))
    application.Warn(std::move(hazard.code), std::move(hazard.message));
  for (const std::string_view assumption : step.assumptions)
    application.Warn(std::string(ranges::kAssumed), std::string(assumption));
  for (size_t at = 0; at < step.outputs.size(); ++at)
    application.Return(at, Internal::FactOf(std::move(step.outputs[at].bounds)));
}

}  // namespace anfer
