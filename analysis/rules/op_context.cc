// Running a rule: operands in, requirements and results out.

#include "analysis/rules/op_context.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "absl/algorithm/container.h"
#include "absl/container/inlined_vector.h"
#include "analysis/domain/value_table.h"
#include "analysis/rules/message.h"
#include "analysis/symbolic/algebra.h"
#include "analysis/symbolic/samples.h"
#include "ir/diagnostic.h"

namespace anfer::analysis {
namespace {

// Ends a rule.
struct Stop {};

constexpr Failure kNoBroadcast = {"broadcast", "sizes {} and {} do not broadcast"};
constexpr Failure kNoBroadcastTo = {"broadcast", "size {} does not broadcast to {}"};
constexpr Failure kNegativeSize = {"negative-size", "the result would have a size of {}"};
constexpr Failure kSizeOverflow = {"overflow", "a size of the result does not fit in 64 bits"};
constexpr Failure kContradiction = {"contradiction",
                                    "no sizes meet all of this operator's requirements"};

// No tensor in memory is longer, so arithmetic on a size below this does not wrap.
constexpr int64_t kLargestPlausibleSize = int64_t{1} << 40;

void AddOnce(std::vector<ConditionId>& conditions, ConditionId condition) {
  if (!absl::c_linear_search(conditions, condition)) conditions.push_back(condition);
}

// A choice between cases that can be met, such as that of a broadcast, simplifies no formula.
bool MaySettleSomething(const Algebra& algebra, const std::vector<ConditionId>& requirements) {
  const auto is_choice = [&](ConditionId id) {
    return algebra.table()[id].kind == ConditionNode::Kind::kOr;
  };
  return !requirements.empty() &&
         (!absl::c_all_of(requirements, is_choice) || !HasWitness(algebra, requirements));
}

}  // namespace

OpContext::OpContext(const ir::Primitive& primitive, std::span<const ValueId> operands,
                     const RuleEnvironment& environment)
    : primitive_(primitive),
      operands_(operands),
      environment_(environment),
      algebra_(&environment.algebra),
      outputs_(std::max(primitive.outputs, 0) + 1) {
  std::vector<ConditionId> facts;
  for (const ValueId operand : operands) {
    for (const SizeId dim : values()[operand].dims) {
      if (!dim.valid() || algebra_->table().BoundsOf(dim).lower >= 0) continue;
      const ConditionId fact = algebra_->LessEqual(SmallSize(0), dim);
      if (fact != kAlways) AddOnce(facts, fact);
    }
  }
  if (!facts.empty()) {
    informed_ = std::make_unique<Algebra>(algebra_->With(facts));
    algebra_ = informed_.get();
  }
  inputs_.reserve(operands.size() + 1);
  for (const ValueId operand : operands) inputs_.push_back(Decode(operand));
  inputs_.emplace_back();
}

OpContext::~OpContext() = default;

Tensor OpContext::Decode(ValueId id) const {
  const AbstractValue& value = values()[id];
  if (value.kind != ValueKind::kTensor) return {};
  const auto decode = [&](std::span<const SizeId> ids) {
    Shape sizes;
    sizes.reserve(ids.size());
    for (const SizeId size : ids) sizes.emplace_back(*algebra_, size);
    return sizes;
  };
  const auto extent_of = [&](const ElementRange& range) {
    if (range == ElementRange{}) return Extent{};
    return Extent{{*algebra_, range.lowest},
                  {*algebra_, range.highest},
                  range.lowest_attained,
                  range.highest_attained};
  };
  std::vector<Extent> columns;
  for (const ValueId column : value.children) columns.push_back(extent_of(values()[column].range));
  return {.dtype = value.dtype,
          .has_rank = value.has_rank,
          .is_scalar = value.is_scalar,
          .shape = decode(value.dims),
          .elements = decode(value.elements),
          .reals = {value.reals.begin(), value.reals.end()},
          .extent = extent_of(value.range),
          .columns = std::move(columns),
          .unranked_count = {*algebra_, value.count}};
}

ValueId OpContext::Encode(const Tensor& tensor) const {
  SizeTable& table = algebra_->table();
  absl::InlinedVector<SizeId, 16> ids;
  for (const Size dim : tensor.shape) ids.push_back(dim.Id(table));
  AbstractValue value = {.kind = ValueKind::kTensor,
                         .dtype = tensor.dtype,
                         .has_rank = tensor.has_rank,
                         .is_scalar = tensor.is_scalar};
  if (!tensor.has_rank) value.count = tensor.unranked_count.Id(table);
  const int64_t count = tensor.TrackedCount().value_or(-1);
  if (tensor.is_integral() &&
      (std::ssize(tensor.elements) == count || tensor.extent.is_uniform())) {
    for (int64_t at = 0; at < count; ++at) ids.push_back(tensor.Element(at).Id(table));
  }
  if (tensor.is_integral() && count != 0) {
    value.range = {tensor.extent.lowest.Id(table), tensor.extent.highest.Id(table),
                   tensor.extent.lowest_attained, tensor.extent.highest_attained};
  }
  if (ir::IsFloat(tensor.dtype) && std::ssize(tensor.reals) == count) value.reals = tensor.reals;
  std::vector<ValueId> columns;
  for (const Extent& column : tensor.columns) {
    columns.push_back(Encode({.dtype = tensor.dtype, .extent = column}));
  }
  value.children = columns;
  value.dims = std::span<const SizeId>(ids).first(tensor.shape.size());
  value.elements = std::span<const SizeId>(ids).subspan(tensor.shape.size());
  return values().Intern(value);
}

RuleOutcome OpContext::Run(const std::function<void(OpContext&)>& rule) {
  try {
    for (const Tensor& input : inputs_) CheckRank(input.shape.size());
    rule(*this);
  } catch (const Stop&) {
  }
  try {
    if (!outcome_.problem) outcome_.result = Finish();
  } catch (const Stop&) {
  }
  if (outcome_.problem) return {.result = kFailed, .problem = std::move(outcome_.problem)};
  return std::move(outcome_);
}

// Requires each dim to be a size. One that is a tensor's element becomes a size of its own, equal
// to it, because arithmetic on an element may wrap while that on a size may not.
void OpContext::SettleDims(Tensor& tensor) {
  for (Size& dim : tensor.shape) {
    if (dim.is_too_large()) Fail(kSizeOverflow);
    if (!dim.known() || dim.number() >= 0) continue;
    if (!SurelyAtMost(0, dim)) Require(dim >= 0, kNegativeSize, {dim});
    if (!dim.has_data()) continue;
    const Interval bounds = dim.bounds();
    if (bounds.lower >= 0 && bounds.upper <= kLargestPlausibleSize) continue;
    const Size own = Fresh("size", {}, std::max<int64_t>(bounds.lower, 0));
    Require(own == dim, kSizesDiffer, {own, dim});
    dim = own;
  }
}

ValueId OpContext::Finish() {
  outputs_.pop_back();
  for (Tensor& output : outputs_) SettleDims(output);
  if (MaySettleSomething(*algebra_, outcome_.requirements)) {
    const Algebra required = algebra_->With(outcome_.requirements);
    if (required.IsContradictory()) Fail(kContradiction);
    for (Tensor& output : outputs_) {
      for (Size& dim : output.shape) {
        if (dim.algebra() == nullptr) continue;
        dim = {*algebra_, required.Simplify(dim.Id(algebra_->table()))};
      }
    }
  }
  if (whole_result_.valid()) return whole_result_;
  if (outputs_.size() == 1) return Encode(outputs_[0]);
  std::vector<ValueId> results;
  results.reserve(outputs_.size());
  for (const Tensor& output : outputs_) results.push_back(Encode(output));
  return values().Tuple(results);
}

int64_t OpContext::max_rank() const { return algebra_->table().limits().rank; }

void OpContext::CheckRank(size_t rank) {
  if (std::cmp_less_equal(rank, max_rank())) return;
  Refuse("limit", ir::PastLimit(fmt::format("a tensor has {} axes, more than {}", rank, max_rank()),
                                "rank"));
}

Tensor& OpContext::Out(int output) { return outputs_[std::min(output, output_count())]; }

Tensor& OpContext::Return(int output, Shape shape) {
  CheckRank(shape.size());
  Tensor& result = Out(output);
  result.has_rank = true;
  result.shape = std::move(shape);
  return result;
}

Tensor& OpContext::ReturnLike(int input, int output) {
  Out(output).unranked_count = In(input).unranked_count;
  return In(input).has_rank ? Return(output, In(input).shape) : Out(output);
}

void OpContext::GiveUp() { throw Stop(); }

void OpContext::Fail(const Failure& problem, std::initializer_list<Size> sizes) {
  outcome_.problem = {std::string(problem.code), std::string(problem.message)};
  for (const Size size : sizes) outcome_.problem->sizes.push_back(size.Id(algebra_->table()));
  throw Stop();
}

void OpContext::Refuse(std::string_view code, std::string_view message) {
  Fail({code, WithoutGaps(ir::Printable(message))});
}

void OpContext::Require(Condition condition, const Failure& problem,
                        std::initializer_list<Size> sizes) {
  if (condition.fails()) Fail(problem, sizes);
  if (!condition.holds() && condition.id().valid()) AddOnce(outcome_.requirements, condition.id());
}

bool OpContext::Assume(Condition condition) {
  if (condition.holds()) return true;
  if (condition.fails() || !condition.id().valid() || !environment_.may_assume) return false;
  AddOnce(outcome_.assumptions, condition.id());
  return true;
}

Size OpContext::RequireEqual(Size a, Size b, const Failure& problem) {
  if (!a.known() || !b.known()) return a.known() ? a : b;
  Require(a == b, problem, {a, b});
  if (a.number() || b.number()) return a.number() ? a : b;
  if (a.has_local() != b.has_local()) return a.has_local() ? b : a;
  SizeTable& table = algebra_->table();
  return table.WeightOf(b.Id(table)) < table.WeightOf(a.Id(table)) ? b : a;
}

Size OpContext::RequireMultiple(Size size, Size of) {
  Require(of != 0, kNotDivisible, {size, of});
  Require(size % of == 0, kNotDivisible, {size, of});
  return size / of;
}

Size OpContext::Broadcast(Size a, Size b) {
  if (a.SameAs(b) || b.Is(1)) return a;
  if (a.Is(1)) return b;
  if (!a.known() || !b.known()) {
    const Size known = a.known() ? a : b;
    return SurelyDiffer(known, 1) ? known : Size();
  }
  Require(a == b || a == 1 || b == 1, kNoBroadcast, {a, b});
  SizeTable& table = algebra_->table();
  return {*algebra_, algebra_->Broadcast(a.Id(table), b.Id(table))};
}

Shape OpContext::Broadcast(const Shape& a, const Shape& b) {
  Shape result(std::max(a.size(), b.size()));
  for (size_t back = 1; back <= result.size(); ++back) {
    result[result.size() - back] = Broadcast(back <= a.size() ? a[a.size() - back] : 1,
                                             back <= b.size() ? b[b.size() - back] : 1);
  }
  return result;
}

void OpContext::RequireBroadcastsTo(int input, const Shape& shape) {
  const Shape& own = In(input).shape;
  if (own.size() > shape.size()) {
    Refuse("rank", fmt::format("operand {} has rank {}, and cannot broadcast to rank {}", input + 1,
                               own.size(), shape.size()));
  }
  for (size_t back = 1; back <= own.size(); ++back) {
    const Size from = own[own.size() - back];
    const Size to = shape[shape.size() - back];
    Require(from == to || from == 1, kNoBroadcastTo, {from, to});
  }
}

Size OpContext::Fresh(std::string_view stem, Size at_most, int64_t at_least) {
  const int64_t upper = at_most.bounds().upper;
  if (upper <= at_least) return upper;
  const bool keeps_formula = !at_most.number() && !at_most.has_data();
  SizeTable& table = algebra_->table();
  return {*algebra_, table.OfSymbol({.kind = Symbol::Kind::kFresh,
                                     .site = Symbol::kPendingSite,
                                     .index = fresh_count_++,
                                     .bounds = {at_least, upper},
                                     .at_most = keeps_formula ? at_most.Id(table) : SizeId{},
                                     .name = stem})};
}

}  // namespace anfer::analysis
