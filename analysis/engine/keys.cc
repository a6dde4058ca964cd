#include "analysis/engine/keys.h"

#include <fmt/format.h>

#include <algorithm>

#include "analysis/domain/fact_table.h"
#include "ir/hash_tables.h"

namespace anfer::analysis {
namespace {

// No node has this id. Its sizes are renamed before anyone sees them.
constexpr uint32_t kScratchSite = Symbol::kPendingSite - 1;

SizeId Parameter(SizeTable& sizes, uint32_t index, Interval bounds, bool is_data) {
  return sizes.OfSymbol(
      {.kind = Symbol::Kind::kParameter, .is_data = is_data, .index = index, .bounds = bounds});
}

class Generalizer {
 public:
  explicit Generalizer(const Domain& domain) : domain_(domain) {}

  SizeList actuals() && { return std::move(actuals_); }

  ValueId operator()(ValueId value) {
    ValueDraft draft(domain_[value]);
    // An integer that equals a dim keeps that tie if the dim comes first, as it does in most calls.
    // Only a tensor whose sizes are numbers can have contents.
    const bool has_contents = !draft.elements.empty() || !draft.reals.empty();
    for (SizeId& dim : draft.dims) dim = has_contents ? dim : OfDim(dim);
    const bool is_scalar = draft.head.is_scalar;
    if (is_scalar && draft.head.dtype != ir::DType::kInt64) draft.ForgetContents();
    for (SizeId& element : draft.elements) {
      // Constant tensors hold axes, pads and the like, without which no shape is known.
      const bool is_constant = domain_.sizes().AsConstant(element).has_value();
      if (is_scalar || !is_constant) element = OfElement(element, draft.head.dtype, is_constant);
    }
    for (Real& real : draft.reals) {
      if (real.kind == Real::Kind::kRatio) real = {};
    }
    draft.head.range = {};
    draft.head.count = {};
    if (const FactsId facts = domain_[value].facts; facts.valid()) {
      draft.head.facts = domain_.values.facts()->Generalize(facts);
    }
    if (draft.head.kind == ValueKind::kTensor) draft.children.clear();
    for (ValueId& child : draft.children) child = (*this)(child);
    return draft.InternIn(domain_.values);
  }

 private:
  SizeId Add(SizeId actual, Interval bounds, bool is_data) {
    actuals_.push_back(actual);
    return Parameter(domain_.sizes(), actuals_.size() - 1, bounds, is_data);
  }

  SizeId Shared(SizeId actual) {
    SizeId& parameter = shared_[actual];
    if (!parameter.valid()) {
      const int64_t lower = std::clamp<int64_t>(domain_.algebra.Bounds(actual).lower, 0, 1);
      parameter = Add(actual, {lower, Interval::kNoUpper}, false);
    }
    return parameter;
  }

  SizeId OfDim(SizeId dim) { return dim.valid() ? Shared(dim) : dim; }

  SizeId OfElement(SizeId element, ir::DType dtype, bool is_constant) {
    if (!element.valid()) return element;
    const bool is_size = !is_constant && !domain_.sizes().HasData(element) &&
                         domain_.algebra.Bounds(element).lower >= 0;
    if (is_size && dtype == ir::DType::kInt64) return Shared(element);
    const ir::IntegerLimits limits = ir::LimitsOf(dtype);
    return Add(element, {limits.lowest, limits.highest}, true);
  }

  const Domain& domain_;
  SizeList actuals_;
  ir::HashMap<SizeId, SizeId> shared_;
};

}  // namespace

CallKey CanonicalKey(const Domain& domain, ValueId call) {
  if (!domain[call].has_local_sizes) return {call, {}};
  const Occurrences locals(domain.values, call, [](const Symbol&) { return true; });
  uint32_t next = 0;
  const ValueId key = locals.Renamed(domain, [&](const Symbol& symbol) {
    return Parameter(domain.sizes(), next++, symbol.bounds, symbol.is_data);
  });
  return {key, locals.symbols()};
}

CallKey GeneralKey(const Domain& domain, ValueId call) {
  Generalizer generalize(domain);
  const ValueId key = generalize(call);
  return {key, std::move(generalize).actuals()};
}

std::optional<CallKey> WidenedKey(const Domain& domain, ValueId earlier, const CallKey& call,
                                  Joiner::Mode mode) {
  FreshSizes fresh{domain.sizes(), kScratchSite};
  Joiner join(domain, fresh, mode);
  const ValueId joined = join(earlier, call.key);
  if (!joined.valid()) return std::nullopt;

  // A symbol that the call's key lacks stands in a part that this call does not use.
  const SizeList own = CanonicalKey(domain, call.key).actuals;
  const auto in_callers_terms = [&](SizeId symbol) {
    const Symbol& record = *domain.sizes().AsSymbol(symbol);
    if (record.kind == Symbol::Kind::kInput) return symbol;
    const bool is_own = record.index < own.size() && own[record.index] == symbol;
    return is_own ? call.actuals[record.index] : SizeId{};
  };
  CallKey widened = CanonicalKey(domain, joined);
  for (SizeId& actual : widened.actuals) {
    const Symbol& symbol = *domain.sizes().AsSymbol(actual);
    actual = domain.algebra.Substitute(
        fresh.Owns(symbol) ? join.pairs()[symbol.index].right : actual, in_callers_terms);
  }
  return widened;
}

ValueId ExportedResult(const Domain& domain, ValueId result) {
  if (!domain[result].has_local_sizes) return result;
  const auto is_fresh = [](const Symbol& symbol) { return symbol.kind == Symbol::Kind::kFresh; };
  FreshSizes pending{domain.sizes(), Symbol::kPendingSite};
  return Occurrences(domain.values, result, is_fresh).Renamed(domain, [&](Symbol symbol) {
    bool has_private_bound = false;
    if (domain.sizes().HasLocal(symbol.at_most)) {
      domain.sizes().ForEachSymbol(symbol.at_most, [&](SizeId used) {
        has_private_bound |= is_fresh(*domain.sizes().AsSymbol(used));
      });
    }
    if (has_private_bound) symbol.at_most = {};
    return pending.Make(symbol);
  });
}

ValueId WidenedResult(const Domain& domain, ValueId earlier, ValueId later) {
  FreshSizes fresh{domain.sizes(), kScratchSite};
  const ValueId joined = Joiner(domain, fresh, Joiner::Mode::kWiden)(earlier, later);
  return joined.valid() ? ExportedResult(domain, joined) : joined;
}

// As in Python, except that arguments by position fill the parameters that no keyword names, so
// that they may follow the keywords that a partial has bound.
ArgumentBinding BindArguments(const ValueTable& values, const ir::Module& module, ir::GraphId id,
                              std::span<const ValueId> arguments) {
  const ir::Graph& graph = module[id];
  const size_t count = graph.parameters.size();
  ArgumentBinding binding;
  binding.sources.assign(count, ArgumentBinding::kDefault);
  const auto name_of = [&](size_t at) { return module[graph.parameters[at].node].name; };
  const auto refuse = [&](const std::string& fault) {
    return ArgumentBinding{{}, fmt::format("@{} {}", graph.name, fault)};
  };

  for (uint32_t source = 0; source < arguments.size(); ++source) {
    const AbstractValue& argument = values[arguments[source]];
    if (argument.kind != ValueKind::kKeyword) continue;
    size_t at = 0;
    while (at < count && name_of(at) != argument.text) ++at;
    if (at == count) return refuse(fmt::format("has no parameter '{}'", argument.text));
    if (std::exchange(binding.sources[at], source) != ArgumentBinding::kDefault) {
      return refuse(fmt::format("is given '{}' twice", argument.text));
    }
  }
  size_t next = 0;
  for (uint32_t source = 0; source < arguments.size(); ++source) {
    if (values[arguments[source]].kind == ValueKind::kKeyword) continue;
    while (next < count && binding.sources[next] != ArgumentBinding::kDefault) ++next;
    if (next == count) {
      return refuse(fmt::format("takes {} argument{}, but is given {}", count,
                                count == 1 ? "" : "s", arguments.size()));
    }
    binding.sources[next] = source;
  }
  for (size_t at = next; at < count; ++at) {
    if (binding.sources[at] == ArgumentBinding::kDefault &&
        !graph.parameters[at].default_value.valid()) {
      return refuse(fmt::format("is not given its argument '{}'", name_of(at)));
    }
  }
  return binding;
}

}  // namespace anfer::analysis
