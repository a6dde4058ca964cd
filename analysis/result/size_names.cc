#include "analysis/result/size_names.h"

#include <fmt/format.h>

#include "ir/hash_tables.h"

namespace anfer::analysis {

SizeNames::SizeNames(const RequiredView& view)
    : analysis_(view.analysis()), view_(view.entry_view()), required_(view) {
  naming_.name_of = [this](SizeId id) {
    const Symbol& symbol = *analysis_.program().domain().sizes().AsSymbol(id);
    if (symbol.kind == Symbol::Kind::kInput) return std::string(symbol.name);
    const auto found = Named().names.find(id);
    if (found != Named().names.end()) return found->second;
    // Private to one of a graph's contexts. Only an assumption can mention it.
    return fmt::format("_{}_{}", symbol.site, symbol.index);
  };
  naming_.is_taken = [this](std::string_view text) {
    return analysis_.program().inputs().SizeNamed(text).valid();
  };
}

bool SizeNames::HasName(SizeId symbol) const {
  return !analysis_.program().domain().sizes().HasLocal(symbol) || Named().names.contains(symbol);
}

const SizeNames::Table& SizeNames::Named() const {
  once_.Run([this] {
    NameAll(true);
    NameAll(false);
  });
  return table_;
}

void SizeNames::NameAll(bool shapes_only) const {
  const Domain& domain = analysis_.program().domain();
  const auto name_symbols = [&](auto formula) {
    domain.sizes().ForEachSymbol(formula, [&](SizeId symbol) { Name(symbol); });
  };
  for (const Summary* summary : view_.summaries()) {
    if (view_.SoleContextOf(summary->graph) != summary) continue;
    ir::HashSet<ValueId> seen;
    for (const ValueId value : summary->values) {
      if (!value.valid() || !domain[value].has_local_sizes || !seen.insert(value).second) continue;
      if (shapes_only) {
        NameShapesOf(value, *summary);
      } else {
        ForEachLocalSize(domain.values, value, name_symbols);
      }
    }
    if (shapes_only) continue;
    for (const CallEdge& call : summary->calls) {
      for (const SizeId actual : call.actuals) name_symbols(actual);
    }
  }
}

void SizeNames::NameShapesOf(ValueId id, const Summary& summary) const {
  const Domain& domain = analysis_.program().domain();
  for (const SizeId dim : domain[id].dims) {
    if (!domain.sizes().HasLocal(dim)) continue;
    domain.sizes().ForEachSymbol(required_.Simplify(view_.Translate(summary, dim)),
                                 [&](SizeId symbol) {
                                   if (Name(symbol)) table_.in_shapes.push_back(symbol);
                                 });
  }
  for (const ValueId child : domain[id].children) NameShapesOf(child, summary);
}

// Whether this call gave the name.
bool SizeNames::Name(SizeId id) const {
  const Symbol& symbol = *analysis_.program().domain().sizes().AsSymbol(id);
  if (symbol.kind != Symbol::Kind::kFresh || table_.names.contains(id)) return false;
  const std::string stem = StemOf(symbol);
  std::string name;
  do {
    const uint32_t count = ++table_.counts[stem];
    name = count == 1 ? stem : fmt::format("{}_{}", stem, count);
  } while (naming_.is_taken(name) || !table_.taken.insert(name).second);
  table_.names.emplace(id, std::move(name));
  return true;
}

// An element of an input is called after that input.
std::string SizeNames::StemOf(const Symbol& symbol) const {
  const ir::Module& module = analysis_.program().module();
  const ir::Node& site = module[ir::NodeId{symbol.site}];
  if (site.kind == ir::NodeKind::kParameter && site.owner == module.entry() &&
      IsPlainName(site.name)) {
    const AbstractValue& input = analysis_.program().domain()[analysis_.entry().values[site.slot]];
    if (!symbol.is_data) return fmt::format("{}_{}", site.name, symbol.name);
    if (input.elements.size() == 1) return std::string(site.name);
    return fmt::format("{}_{}", site.name, symbol.index);
  }
  return std::string(IsPlainName(symbol.name) ? symbol.name : "size");
}

}  // namespace anfer::analysis
