#include "formats/report/vocabulary.h"

#include "analysis/symbolic/format.h"

namespace anfer::formats::report {
namespace {

analysis::Naming NamingOf(const Vocabulary& vocabulary) {
  return {.is_taken = [&](std::string_view text) { return vocabulary.Find(text).valid(); }};
}

std::string Operand(const ir::Dim& dim) {
  if (dim.kind == ir::Dim::Kind::kNumber) return std::to_string(dim.number);
  const bool is_odd_name = dim.kind == ir::Dim::Kind::kName && !analysis::IsPlainName(dim.text);
  return is_odd_name ? "(" + dim.text + ")" : dim.text;
}

}  // namespace

analysis::SizeId Vocabulary::Add(std::string_view name, analysis::Interval bounds) {
  const auto [entry, added] = symbols_.try_emplace(std::string(name));
  if (added) entry->second = table_.OfSymbol({.bounds = bounds, .name = name});
  return entry->second;
}

analysis::SizeId Vocabulary::Find(std::string_view name) const {
  const auto found = symbols_.find(std::string(name));
  return found == symbols_.end() ? analysis::SizeId{} : found->second;
}

analysis::Parsed<analysis::SizeId> Vocabulary::ReadSize(const analysis::Algebra& algebra,
                                                        std::string_view text) const {
  return analysis::ParseSize(algebra, text, [this](std::string_view name) { return Find(name); });
}

analysis::Parsed<analysis::ConditionId> Vocabulary::ReadCondition(const analysis::Algebra& algebra,
                                                                  std::string_view text) const {
  return analysis::ParseCondition(algebra, text,
                                  [this](std::string_view name) { return Find(name); });
}

std::string Vocabulary::Spell(analysis::SizeId size) const {
  return analysis::FormatSize(table_, size, NamingOf(*this));
}

std::string Vocabulary::Spell(analysis::ConditionId condition) const {
  return analysis::FormatCondition(table_, condition, NamingOf(*this));
}

Knowledge KnowledgeOf(const Report& report, std::span<const std::string> given) {
  Knowledge known{.names = report.size_names,
                  .integers = report.value_names,
                  .facts = {given.begin(), given.end()}};
  for (const Claim& claim : report.requirements) known.facts.push_back(claim.condition);
  for (const Unknown& size : report.unknowns) {
    const bool is_size = size.lower.kind == ir::Dim::Kind::kNumber && size.lower.number >= 0;
    (is_size ? known.names : known.integers).push_back(size.name);
    if (!size.top_level) continue;
    const std::string name = Operand({ir::Dim::Kind::kName, 0, size.name});
    if (size.lower.kind != ir::Dim::Kind::kUnknown && !(is_size && size.lower.number == 0)) {
      known.facts.push_back(Operand(size.lower) + " <= " + name);
    }
    if (size.upper.kind != ir::Dim::Kind::kUnknown) {
      known.facts.push_back(name + " <= " + Operand(size.upper));
    }
  }
  Vocabulary vocabulary;
  for (const std::string& name : known.names) vocabulary.Add(name);
  for (const std::string& name : known.integers) vocabulary.Add(name, {});
  const analysis::Algebra algebra(vocabulary.table());
  std::erase_if(known.facts, [&](const std::string& fact) {
    return !vocabulary.ReadCondition(algebra, fact).id.valid();
  });
  return known;
}

}  // namespace anfer::formats::report
