#include "analysis/result/required_view.h"

#include <algorithm>
#include <utility>

#include "analysis/result/claims.h"
#include "analysis/symbolic/facts.h"
#include "analysis/symbolic/periodic_set.h"

namespace anfer::analysis {
namespace {

// Each fact slows every later one down. Leaving some out only leaves formulas longer.
constexpr size_t kMaxFacts = 128;
// The weight of all the entry's formulas that are simplified. The rest stay as they are.
constexpr int64_t kMaxSimplifiedWeight = 20'000;
// A longer formula has probably grown from a minimum that a requirement decides.
constexpr uint32_t kPlainWeight = 48;
// Layers repeat their shapes, so even a deep model has few distinct values.
constexpr size_t kUsualValues = 255;
constexpr size_t kUsualDims = 31;

}  // namespace

RequiredView::RequiredView(std::shared_ptr<Analysis> analysis)
    : analysis_(std::move(analysis)),
      domain_(analysis_->program().domain()),
      module_(analysis_->program().module()),
      entry_(analysis_->entry().graph),
      entry_values_(analysis_->entry().values),
      view_(*analysis_),
      requirements_(CollectRequirements(*analysis_, view_)),
      algebra_(domain_.algebra) {
  const Summary& entry = analysis_->entry();
  if (!HasResult(entry.result)) return;
  std::vector<ConditionId> facts;
  facts.reserve(requirements_.size());
  for (const RawClaim& claim : requirements_) facts.push_back(claim.condition);
  std::stable_partition(facts.begin(), facts.end(), [&](ConditionId fact) {
    return SoleSymbol(domain_.sizes(), fact).valid();
  });
  for (const RawClaim& claim : entry.claims) {
    if (facts.size() < kMaxFacts && claim.kind == RawClaim::Kind::kRequirement &&
        domain_.sizes().HasLocal(claim.condition) &&
        std::find(facts.begin(), facts.end(), claim.condition) == facts.end()) {
      facts.push_back(claim.condition);
    }
  }
  facts.resize(std::min(facts.size(), kMaxFacts));
  algebra_ = algebra_.With(facts);
  simplifies_ = algebra_.facts() != nullptr && !algebra_.IsContradictory();
  if (!simplifies_) return;
  int64_t weight_left = kMaxSimplifiedWeight;
  const auto simplify_dim = [&](SizeId dim) {
    weight_left -= domain_.sizes().WeightOf(dim);
    return weight_left >= 0 ? Simplify(dim) : dim;
  };
  simplified_ = IdTable<ValueId, ValueId>(std::min(entry_values_.size() / 2, kUsualValues));
  simplified_dims_ = IdTable<SizeId, SizeId>(kUsualDims);
  for (ValueId& value : entry_values_) {
    if (!value.valid()) continue;
    value = simplified_.Get(value, [&] {
      for (const SizeId dim : domain_[value].dims) {
        if (SizeTable::IsStored(dim)) simplified_dims_.Get(dim, [&] { return simplify_dim(dim); });
      }
      return Simplify(value);
    });
  }
  for (const ir::Parameter& parameter : module_[entry_].parameters) {
    const uint32_t slot = module_[parameter.node].slot;
    entry_values_[slot] = entry.values[slot];
  }
}

SizeId RequiredView::Simplify(SizeId size) const {
  if (!simplifies_ || !algebra_.facts()->MayConcern(domain_.sizes(), size)) return size;
  const SizeId* known = simplified_dims_.Find(size);
  return known != nullptr ? *known : algebra_.Simplify(size);
}

ValueId RequiredView::Simplify(ValueId id) const {
  const AbstractValue& value = domain_[id];
  if (value.has_functions) return id;
  SizeList dims;
  for (const SizeId dim : value.dims) dims.push_back(Simplify(dim));
  if (value.children.empty() && std::equal(dims.begin(), dims.end(), value.dims.begin())) return id;
  ValueDraft draft(value);
  draft.dims = std::move(dims);
  for (ValueId& child : draft.children) child = Simplify(child);
  return draft.InternIn(domain_.values);
}

ValueId RequiredView::ValueOutsideEntry(ir::NodeId node) const {
  if (module_[node].kind == ir::NodeKind::kConstant) {
    return analysis_->program().ValueOfConstant(node);
  }
  const ValueId value = view_.ValueOf(node);
  if (!simplifies_) return value;
  const ValueId* known = simplified_.Find(value);
  return known != nullptr ? *known : Simplify(value);
}

ValueId RequiredView::ValueOf(ir::NodeId node, const Summary& context) const {
  const ValueId value = view_.Translate(context, analysis_->ValueOf(context, node));
  return simplifies_ ? Simplify(value) : value;
}

bool RequiredView::IsOpen(ValueId id) const {
  const AbstractValue& value = domain_[id];
  if (value.kind == ValueKind::kFunction) return value.children.size() > 1;
  if (value.kind == ValueKind::kTensor && !value.has_rank) return true;
  const SizeTable& sizes = domain_.sizes();
  return std::any_of(value.dims.begin(), value.dims.end(), [&](SizeId dim) {
    const Symbol* symbol = sizes.AsSymbol(dim);
    const bool is_blank = symbol != nullptr && symbol->kind == Symbol::Kind::kFresh &&
                          !symbol->at_most.valid() && symbol->bounds.upper == Interval::kNoUpper;
    return is_blank || sizes.WeightOf(dim) > kPlainWeight;
  });
}

bool RequiredView::MayGainFromFacts() const {
  if (!simplifies_ || requirements_.empty()) return false;
  if (algebra_.facts()->AreOnlyChoices(domain_.sizes())) return false;
  const auto is_open = [&](ValueId value) { return value.valid() && IsOpen(value); };
  if (simplified_.AnyValue(is_open)) return true;
  return std::any_of(view_.summaries().begin() + 1, view_.summaries().end(),
                     [&](const Summary* summary) {
                       return std::any_of(summary->values.begin(), summary->values.end(), is_open);
                     });
}

}  // namespace anfer::analysis
