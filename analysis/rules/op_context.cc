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
#include "analysis/symbolic/interval.h"
#include "analysis/symbolic/samples.h"
#include "ir/diagnostic.h"
#include "platform/compiler.h"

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

template <typename Conditions>
void AddOnce(Conditions& conditions, ConditionId condition) {
  if (!absl::c_linear_search(conditions, condition)) conditions.push_back(condition);
}

// Such as `height >= 10`, of a size that nothing bounds from above.
bool IsLowerBound(const Algebra& algebra, const ConditionNode& condition) {
  if (condition.kind != ConditionNode::Kind::kNonNegative) return false;
  const SizeTable& table = algebra.table();
  const SizeNode& sum = table[condition.size];
  if (sum.terms.size() != 1 || sum.terms[0].coefficient < 0) return false;
  const Symbol* symbol = table.AsSymbol(sum.terms[0].monomial);
  return symbol != nullptr && !symbol->at_most.valid() &&
         !HasUpper(algebra.Bounds(sum.terms[0].monomial));
}

}  // namespace

const Tensor OpContext::kMissing;

OpContext::OpContext(const ir::Primitive& primitive, std::span<const ValueId> operands,
                     const RuleEnvironment& environment)
    : primitive_(primitive),
      operands_(operands),
      environment_(environment),
      algebra_(&environment.algebra) {
  absl::InlinedVector<ConditionId, 4> facts;
  for (const ValueId operand : operands) {
    const AbstractValue& value = values()[operand];
    if (!value.has_signed_dims) continue;
    for (const SizeId dim : value.dims) {
      if (!dim.valid() || algebra_->table().BoundsOf(dim).lower >= 0) continue;
      const ConditionId fact = algebra_->LessEqual(SmallSize(0), dim);
      if (fact != kAlways) AddOnce(facts, fact);
    }
  }
  if (!facts.empty()) algebra_ = &informed_.emplace(algebra_->With(facts));
  inputs_.reserve(operands.size());
  for (const ValueId operand : operands) Decode(values()[operand], inputs_.emplace_back());
  for (int output = 0; output < primitive.outputs; ++output) outputs_.emplace_back();
}

OpContext::~OpContext() = default;

Tensor OpContext::Decode(ValueId value) const {
  Tensor tensor;
  Decode(values()[value], tensor);
  return tensor;
}

ANFER_FLATTEN void OpContext::Decode(const AbstractValue& value, Tensor& tensor) const {
  if (value.kind != ValueKind::kTensor) return;
  const auto extent_of = [&](const ElementRange& range) {
    return Extent{{*algebra_, range.lowest},
                  {*algebra_, range.highest},
                  range.lowest_attained,
                  range.highest_attained};
  };
  tensor.dtype = value.dtype;
  tensor.has_rank = value.has_rank;
  tensor.is_scalar = value.is_scalar;
  for (const SizeId dim : value.dims) tensor.shape.emplace_back(*algebra_, dim);
  for (const SizeId element : value.elements) tensor.elements.emplace_back(*algebra_, element);
  for (const Real& real : value.reals) tensor.reals.push_back(real);
  if (value.range != ElementRange{}) tensor.extent = extent_of(value.range);
  for (const ValueId column : value.children) {
    tensor.columns.push_back(extent_of(values()[column].range));
  }
  tensor.unranked_count = {*algebra_, value.count};
}

ValueId OpContext::Encode(const Tensor& tensor) const {
  SizeTable& table = algebra_->table();
  absl::InlinedVector<SizeId, 16> ids;
  for (const Size dim : tensor.shape) ids.push_back(dim.Id(table));
  AbstractValue value = {.kind = ValueKind::kTensor,
                         .dtype = tensor.dtype,
                         .has_rank = tensor.has_rank,
                         .is_scalar = tensor.is_scalar};
  if (!tensor.has_rank) value.count = tensor.count().Id(table);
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

RuleOutcome OpContext::Run(absl::FunctionRef<void(OpContext&)> rule) {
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

// Digesting facts costs more than the rest of a rule, and the usual requirements cannot change a
// formula: a choice between cases, as in a broadcast, never does, and a lower bound decides only
// minima and the like.
bool OpContext::MayRequirementsSimplify() const {
  if (outcome_.requirements.empty()) return false;
  SizeTable& table = algebra_->table();
  const auto is_plain = [&](const Tensor& output) {
    return absl::c_all_of(output.shape, [&](Size dim) { return table.IsPlain(dim.Id(table)); });
  };
  const auto changes_nothing = [&](ConditionId id) {
    return table[id].kind == ConditionNode::Kind::kOr ||
           (IsLowerBound(*algebra_, table[id]) && absl::c_all_of(outputs_, is_plain));
  };
  return !absl::c_all_of(outcome_.requirements, changes_nothing) ||
         !HasWitness(*algebra_, outcome_.requirements);
}

ValueId OpContext::Finish() {
  for (Tensor& output : outputs_) SettleDims(output);
  if (MayRequirementsSimplify()) {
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

Tensor& OpContext::Out(int output) {
  if (output < output_count()) return outputs_[output];
  if (dropped_ == nullptr) dropped_ = std::make_unique<Tensor>();
  return *dropped_;
}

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
  FailWith(problem, sizes);
}

void OpContext::FailWith(const Failure& problem, std::span<const Size> sizes) {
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

void OpContext::Require(Condition condition, const Failure& problem,
                        absl::FunctionRef<Shape()> sizes) {
  if (condition.fails()) FailWith(problem, sizes());
  Require(condition, problem);
}

bool OpContext::Assume(Condition condition) {
  if (condition.holds()) return true;
  if (condition.fails() || !condition.id().valid() || !environment_.may_assume) return false;
  AddOnce(outcome_.assumptions, condition.id());
  return true;
}

Size OpContext::RequireEqual(Size a, Size b, const Failure& problem) {
  if (!a.known() || !b.known()) return a.known() ? a : b;
  if (a.SameAs(b)) return a;
  Require(a == b, problem, {a, b});
  if (a.number() || b.number()) return a.number() ? a : b;
  if (a.has_local() != b.has_local()) return a.has_local() ? b : a;
  SizeTable& table = algebra_->table();
  return table.WeightOf(b.Id(table)) < table.WeightOf(a.Id(table)) ? b : a;
}

Size OpContext::RequireMultiple(Size size, Size of) {
  if (of.Is(1) && size.known()) return size;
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
  Shape result = a.size() >= b.size() ? a : b;
  for (size_t back = 1; back <= std::min(a.size(), b.size()); ++back) {
    result[result.size() - back] = Broadcast(a[a.size() - back], b[b.size() - back]);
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
