#include "formats/report/summary.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>
#include <vector>

#include "analysis/symbolic/format.h"
#include "formats/report/vocabulary.h"
#include "ir/hash_tables.h"
#include "ir/spelling.h"

namespace anfer::formats::report {
namespace {

using Kind = ir::Type::Kind;
using Rows = std::vector<std::pair<std::string, std::string>>;

constexpr size_t kMaxRows = 8;
constexpr size_t kMaxColumn = 44;

std::string Section(std::string_view title, const Rows& rows) {
  if (rows.empty()) return "";
  const size_t shown = rows.size() > kMaxRows + 1 ? kMaxRows : rows.size();
  size_t width = 0;
  for (size_t i = 0; i < shown; ++i) {
    if (rows[i].first.size() <= kMaxColumn) width = std::max(width, rows[i].first.size());
  }
  std::string text = fmt::format("{}\n", title);
  for (size_t i = 0; i < shown; ++i) {
    text += rows[i].second.empty() ? fmt::format("  {}\n", ir::Printable(rows[i].first))
                                   : fmt::format("  {:{}}  {}\n", ir::Printable(rows[i].first),
                                                 width, ir::Printable(rows[i].second));
  }
  if (shown < rows.size()) text += fmt::format("  and {} more; see --json\n", rows.size() - shown);
  return text;
}

Rows RowsOf(const Report& report, const std::vector<Entry>& entries) {
  Rows rows;
  for (const Entry& entry : entries) {
    rows.emplace_back(entry.name, SpellType(report.types[entry.type]));
  }
  return rows;
}

Rows RowsOf(const std::vector<Claim>& claims) {
  Rows rows;
  for (const Claim& claim : claims) rows.emplace_back(claim.condition, claim.node);
  return rows;
}

Rows RowsOf(const std::vector<Unknown>& unknowns) {
  Rows rows;
  for (const Unknown& size : unknowns) {
    std::string bounded = size.name;
    if (size.lower.kind != ir::Dim::Kind::kUnknown)
      bounded = SpellDim(size.lower) + " <= " + bounded;
    if (size.upper.kind != ir::Dim::Kind::kUnknown) bounded += " <= " + SpellDim(size.upper);
    rows.emplace_back(bounded, size.node);
  }
  return rows;
}

// The requirements without the cases that only excuse an empty input.
std::string Requirements(const Report& report) {
  Vocabulary names;
  for (const std::string& name : report.size_names) {
    names.Add(name, {1, analysis::Interval::kNoUpper});
  }
  const analysis::Algebra algebra(names.table());
  Rows rows;
  ir::HashSet<std::string> seen;
  bool changed = false;
  for (const Claim& claim : report.requirements) {
    const analysis::ConditionId condition = names.ReadCondition(algebra, claim.condition).id;
    std::string text = claim.condition;
    if (condition.valid() && condition != analysis::kNever) text = names.Spell(condition);
    changed = changed || text != claim.condition;
    if (condition != analysis::kAlways && seen.insert(text).second) {
      rows.emplace_back(text, claim.node);
    }
  }
  return Section(changed ? "requirements, for non-empty inputs" : "requirements", rows);
}

// Exporters name a size "past + sequence", and mean it.
std::string Suggestions(const Report& report) {
  Vocabulary plain;
  for (const std::string& name : report.size_names) {
    if (analysis::IsPlainName(name)) plain.Add(name);
  }
  const analysis::Algebra algebra(plain.table());
  Rows rows;
  for (const std::string& name : report.size_names) {
    if (analysis::IsPlainName(name) || name.find('\'') != std::string::npos) continue;
    const analysis::SizeId size = plain.ReadSize(algebra, name).id;
    if (size.valid() && !plain.table().AsConstant(size)) {
      rows.emplace_back(fmt::format("--dim '{}={}'", name, plain.Spell(size)), "");
    }
  }
  return Section("names that read as formulas are only names, unless bound with", rows);
}

bool IsComplete(const ir::Type& type) {
  if (type.kind == Kind::kAny) return false;
  if (type.kind == Kind::kTensor || type.kind == Kind::kSparseTensor) {
    return type.dtype != ir::DType::kUnknown && type.has_rank &&
           std::none_of(type.dims.begin(), type.dims.end(),
                        [](const ir::Dim& dim) { return dim.kind == ir::Dim::Kind::kUnknown; });
  }
  return std::all_of(type.children.begin(), type.children.end(), IsComplete);
}

std::string Tally(const Report& report) {
  const size_t shaped =
      std::count_if(report.values.begin(), report.values.end(),
                    [&](const Entry& entry) { return IsComplete(report.types[entry.type]); });
  return fmt::format("{} of {} values have a full type and shape", shaped, report.values.size());
}

}  // namespace

std::string Summarize(const Report& report) {
  std::string text = Section("inputs", RowsOf(report, report.inputs)) +
                     Section("outputs", RowsOf(report, report.outputs)) + Requirements(report) +
                     Section("assumptions", RowsOf(report.assumptions)) +
                     Section("sizes that the inputs' shapes do not give", RowsOf(report.unknowns));
  if (!report.first_gap.empty()) text += Section("first unknown", {{report.first_gap, ""}});
  return text + Suggestions(report) + Tally(report) + "\n";
}

}  // namespace anfer::formats::report
