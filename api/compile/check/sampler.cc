#include "api/compile/check/sampler.h"

#include <fmt/format.h>

#include <algorithm>

#include "analysis/symbolic/interval.h"
#include "anfer/files.h"
#include "api/compile/check/index_bounds.h"
#include "api/compile/values.h"
#include "api/convert.h"
#include "api/state.h"

namespace anfer::detail {
namespace {

struct Recipe {
  int64_t size;
  bool is_varied;               // Sizes differ from each other, and indices take their whole range.
  analysis::Interval integers;  // For those that index nothing: masks, counts and flags.
};

constexpr Recipe kRecipes[Sampler::kAttempts] = {
    {3, true, {0, 1}},   {8, true, {1, 1}},   {32, true, {0, 1}}, {2, false, {1, 1}},
    {8, false, {1, 1}},  {64, false, {1, 1}}, {1, false, {1, 1}}, {4, false, {0, 0}},
    {96, false, {2, 2}}, {224, false, {1, 1}}};

bool Fits(const Datum& datum, const Type& type) {
  if (type.kind != Type::Kind::kTensor) return true;
  const auto may_be = [](const Size& size, int64_t n) { return size.number().value_or(n) == n; };
  return datum.kind == Datum::Kind::kTensor && datum.tensor.dtype == type.dtype &&
         (!type.shape || std::ranges::equal(*type.shape, datum.tensor.shape, may_be));
}

}  // namespace

Tensor DrawTensor(DType dtype, const std::vector<int64_t>& shape, analysis::Interval integers,
                  std::mt19937_64& random) {
  constexpr int64_t kMostElements = 1 << 26;
  const int64_t count = ir::CheckedElementCount(shape).value_or(INT64_MAX);
  if (count > kMostElements) Fail("cannot-check", "a sample would be too large");
  if (dtype == DType::kString) {
    Tensor words{dtype, shape, {}};
    for (int64_t at = 0; at < count; ++at)
      words.bytes.append("\1\0\0\0", 4).push_back(static_cast<char>('a' + random() % 26));
    return words;
  }
  const ir::DType wanted = ToInternal(dtype);
  const bool is_float = ir::IsFloat(wanted);
  vm::Tensor tensor = vm::Tensor::Uninitialized(is_float ? ir::DType::kFloat32 : ir::DType::kInt64,
                                                {shape.begin(), shape.end()});
  if (is_float) {
    std::uniform_real_distribution<float> draw(-1, 1);
    std::generate_n(tensor.mutable_data<float>(), count, [&] { return draw(random); });
  } else {
    // The greater of two draws makes a mask mostly ones.
    std::uniform_int_distribution<int64_t> draw(integers.lower, integers.upper);
    std::generate_n(tensor.mutable_data<int64_t>(), count,
                    [&] { return std::max(draw(random), draw(random)); });
  }
  return ToPublic(Cast(tensor, wanted));
}

Sampler::Sampler(const Result& result, const std::vector<std::string>& fixed_inputs)
    : sizes_(result), inputs_(result.inputs()), defaulted_(DefaultedInputs(result)) {
  const ir::HashSet<std::string_view> fixed(fixed_inputs.begin(), fixed_inputs.end());
  std::erase_if(inputs_, [&](const Value& input) { return fixed.contains(input.name); });
}

void Sampler::Validate(const CheckOptions::Inputs& given) const {
  for (const auto& [name, datum] : given) {
    const auto input = std::ranges::find(inputs_, name, &Value::name);
    if (input == inputs_.end()) {
      std::vector<std::string> names;
      for (const Value& each : inputs_) names.push_back(each.name);
      Fail("bad-sample",
           fmt::format("the sample's '{}' is no input{}", name, DidYouMean(name, names)));
    }
    if (Fits(datum, input->type)) continue;
    const std::vector<int64_t>& shape = datum.tensor.shape;
    Fail("bad-sample",
         fmt::format("the sample's '{}' is {}, and the input is {}", name,
                     Type::Tensor(datum.tensor.dtype, {shape.begin(), shape.end()}).ToString(),
                     input->type.ToString()));
  }
}

std::vector<ConditionId> Sampler::Matching(const CheckOptions::Inputs& given) const {
  const analysis::Algebra& algebra = sizes_.algebra();
  std::vector<ConditionId> conditions;
  for (const auto& [name, type] : inputs_) {
    const auto found = given.find(name);
    if (found == given.end() || type.kind != Type::Kind::kTensor || !type.shape) continue;
    const Tensor& tensor = found->second.tensor;
    for (size_t axis = 0; axis < tensor.shape.size(); ++axis) {
      conditions.push_back(algebra.Equal(sizes_.reader().Read((*type.shape)[axis]),
                                         algebra.Constant(tensor.shape[axis])));
    }
    const SizeId value = sizes_.reader().Find(name);
    if (std::ranges::count(sizes_.values(), value) > 0)
      conditions.push_back(algebra.Equal(value, algebra.Constant(ViewOf(tensor).IntegerAt(0))));
  }
  return conditions;
}

Point Sampler::ChooseSizes(std::vector<ConditionId> conditions, size_t attempt) const {
  const Recipe& recipe = kRecipes[attempt];
  const analysis::Algebra& algebra = sizes_.algebra();
  std::vector<Wish> wishes = sizes_.Wishes(conditions, 0, recipe.size);
  for (size_t at = 0; recipe.is_varied && at < sizes_.sizes().size(); ++at)
    wishes[at].target += static_cast<int64_t>(at % 4);
  for (const auto& [name, type] : inputs_) {
    if (!type.shape || type.shape->size() < 2) continue;
    const auto batch =
        std::ranges::find(wishes, sizes_.reader().Read(type.shape->front()), &Wish::symbol);
    if (batch != wishes.end()) batch->target = recipe.is_varied ? 2 : 1;
  }
  std::vector<ConditionId> as_named = conditions;
  for (const SizeId size : sizes_.sizes()) {
    if (const SizeId formula = sizes_.FormulaInName(size); formula.valid())
      as_named.push_back(algebra.Equal(size, formula));
  }
  std::optional<Point> point = FindSmallPoint(algebra, as_named, wishes);
  if (!point && as_named != conditions) point = FindSmallPoint(algebra, conditions, wishes);
  if (!point) Fail("cannot-check", "no sizes were found that meet the requirements");
  return std::move(*point);
}

Datum Sampler::DrawValue(const Type& type, const Point& point, analysis::Interval integers,
                         std::mt19937_64& random) const {
  if (type.kind == Type::Kind::kOptional) return DrawValue(type.items[0], point, integers, random);
  if (type.kind == Type::Kind::kSequence) {
    return {.kind = Datum::Kind::kList,
            .items = {DrawValue(type.items[0], point, integers, random),
                      DrawValue(type.items[0], point, integers, random)}};
  }
  if (type.kind != Type::Kind::kTensor)
    Fail("cannot-check", "no sample can be drawn of " + type.ToString());
  std::vector<int64_t> shape;
  for (const Size& size : type.shape.value_or(std::vector<Size>{2}))
    shape.push_back(ValueAt(sizes_.algebra(), sizes_.reader().Read(size), point).value_or(2));
  return Datum::Of(DrawTensor(type.dtype, shape, integers, random));
}

CheckOptions::Inputs Sampler::Draw(const Result& side, CheckOptions::Inputs given,
                                   size_t attempt) const {
  const auto is_settled = [&](const Value& input) {
    const bool is_in_a_fact = std::ranges::count(side.sizes().integers(), input.name) > 0;
    return given.contains(input.name) || (defaulted_.contains(input.name) && !is_in_a_fact);
  };
  if (std::ranges::all_of(inputs_, is_settled)) return given;
  std::vector<ConditionId> conditions = sizes_.Accepted(side);
  std::ranges::copy(Matching(given), std::back_inserter(conditions));
  const Point point = ChooseSizes(std::move(conditions), attempt);
  const std::map<std::string, analysis::Interval> bounds =
      IndexBounds(InferenceOf(side), sizes_, point);
  std::mt19937_64 random(attempt);
  for (const Value& input : inputs_) {
    if (is_settled(input)) continue;
    analysis::Interval integers = kRecipes[attempt].integers;
    if (const auto found = bounds.find(input.name); found != bounds.end()) {
      const auto [lowest, highest] = found->second;
      integers = kRecipes[attempt].is_varied
                     ? found->second
                     : analysis::Exactly(std::clamp(integers.lower, lowest, highest));
    }
    const SizeId value = sizes_.reader().Find(input.name);
    if (std::ranges::count(sizes_.values(), value) > 0 && point.contains(value))
      integers = analysis::Exactly(point.at(value));
    given[input.name] = DrawValue(input.type, point, integers, random);
  }
  return given;
}

}  // namespace anfer::detail
