#include "formats/report/summary.h"

#include <fmt/format.h>

#include <algorithm>

#include "analysis/symbolic/format.h"
#include "formats/report/folding.h"
#include "formats/report/vocabulary.h"
#include "ir/hash_tables.h"
#include "ir/spelling.h"

namespace anfer::formats::report {
namespace {

using Kind = ir::Type::Kind;

constexpr size_t kMaxRows = 8;
constexpr size_t kMaxColumn = 44;
constexpr int64_t kSmallSize = 32;  // No overflow guard fails up to here.
constexpr size_t kLongestSize = 60;
constexpr size_t kLongestCondition = 100;

// Reads a report's conditions again, with every size of the inputs within `bounds`.
class Rereader {
 public:
  Rereader(const Report& report, analysis::Interval bounds) {
    for (const std::string& name : report.size_names) names_.Add(name, bounds);
    for (const std::string& name : report.value_names) names_.Add(name, {});
    for (const Unknown& size : report.unknowns) {
      const bool is_size = size.lower.kind == ir::Dim::Kind::kNumber && size.lower.number >= 0;
      names_.Add(size.name, is_size ? analysis::Interval{0, bounds.upper} : analysis::Interval{});
    }
  }

  analysis::ConditionId Read(const std::string& condition) const {
    return names_.ReadCondition(analysis::Algebra(names_.table()), condition).id;
  }
  std::string Spell(analysis::ConditionId condition) const { return names_.Spell(condition); }

 private:
  Vocabulary names_;
};

// Whether the condition only keeps sizes below where an integer or a float runs out of digits.
bool IsOverflowGuard(const Rereader& small_sizes, const std::string& condition) {
  constexpr size_t kDigitsOfTheLowestLimit = 8;  // Of 2**24.
  const auto is_digit = [](char character, char /*any*/) {
    return character >= '0' && character <= '9';
  };
  return std::search_n(condition.begin(), condition.end(), kDigitsOfTheLowestLimit, '0',
                       is_digit) != condition.end() &&
         small_sizes.Read(condition) == analysis::kAlways;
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

class SummaryWriter {
 public:
  explicit SummaryWriter(Detail detail) : shows_all_(detail == Detail::kAll) {}

  std::string Write(const Report& report, std::span<const Case> cases) && {
    Section("inputs", RowsOf(report, report.inputs));
    Section("outputs", RowsOf(report, report.outputs));
    Conditions(report, {});
    Section("sizes that the inputs' shapes do not give", RowsOf(report.unknowns));
    for (const Case& each : cases) WriteCase(each, report);
    if (!report.first_gap.empty()) Section("first unknown", {{report.first_gap, ""}});
    Rows flags;
    for (const auto& [name, formula] : NamesLikeFormulas(report)) {
      if (name.find('\'') == std::string::npos)
        flags.emplace_back(fmt::format("--dim '{}={}'", name, formula), "");
    }
    Section("names that read as formulas are only names, unless bound with", flags);
    if (!report.frozen_batch.empty()) text_ += ir::Printable(report.frozen_batch) + "\n";
    if (left_out_ > 0) {
      text_ +=
          fmt::format("--verbose shows {} more: overflow guards and long formulas\n", left_out_);
    }
    return text_ + Tally(report) + "\n";
  }

 private:
  // Only what the case adds to the whole.
  void WriteCase(const Case& each, const Report& whole) {
    const Report& report = *each.report;
    text_ += fmt::format("if {}\n", ir::Printable(each.condition));
    const size_t length = text_.size();
    indent_ = "  ";
    const auto error =
        std::find_if(report.diagnostics.begin(), report.diagnostics.end(),
                     [](const auto& one) { return one.severity == ir::Severity::kError; });
    if (error != report.diagnostics.end()) {
      Section("fails", {{error->message, error->place.node}});
    } else {
      std::vector<Entry> outputs;
      for (size_t at = 0; at < report.outputs.size(); ++at) {
        if (SpellType(report.types[report.outputs[at].type]) !=
            SpellType(whole.types[whole.outputs[at].type])) {
          outputs.push_back(report.outputs[at]);
        }
      }
      Section("outputs", RowsOf(report, outputs));
      Conditions(report, whole);
    }
    if (text_.size() == length) text_ += "  nothing more\n";
    indent_ = "";
  }

  void Section(std::string_view title, const Rows& rows) {
    if (rows.empty()) return;
    const size_t shown = !shows_all_ && rows.size() > kMaxRows + 1 ? kMaxRows : rows.size();
    size_t width = 0;
    for (size_t i = 0; i < shown; ++i) {
      if (rows[i].first.size() <= kMaxColumn) width = std::max(width, rows[i].first.size());
    }
    text_ += fmt::format("{}{}\n", indent_, title);
    for (size_t i = 0; i < shown; ++i) {
      const std::string first = ir::Printable(rows[i].first);
      text_ += rows[i].second.empty() ? fmt::format("{}  {}\n", indent_, first)
                                      : fmt::format("{}  {:{}}  {}\n", indent_, first, width,
                                                    ir::Printable(rows[i].second));
    }
    if (shown < rows.size())
      text_ += fmt::format("{}  and {} more; see --verbose\n", indent_, rows.size() - shown);
  }

  ir::Dim Shortened(const ir::Dim& dim) {
    if (shows_all_ || dim.kind != ir::Dim::Kind::kFormula || dim.text.size() <= kLongestSize)
      return dim;
    ++left_out_;
    return {.kind = ir::Dim::Kind::kFormula, .text = "..."};
  }

  Rows RowsOf(const Report& report, const std::vector<Entry>& entries) {
    Rows rows;
    ir::HashMap<uint32_t, std::string> spelled;
    for (const Entry& entry : entries) {
      std::string& text = spelled[entry.type];
      if (text.empty()) {
        ir::Type type = report.types[entry.type];
        for (ir::Dim& dim : type.dims) dim = Shortened(dim);
        text = SpellType(type);
      }
      rows.emplace_back(entry.name, text);
    }
    return shows_all_ ? rows : Folded(std::move(rows));
  }

  Rows RowsOf(const std::vector<Unknown>& unknowns) {
    Rows rows;
    for (const Unknown& size : unknowns) {
      std::string bounded = size.name;
      if (size.lower.kind != ir::Dim::Kind::kUnknown)
        bounded = SpellDim(Shortened(size.lower)) + " <= " + bounded;
      if (size.upper.kind != ir::Dim::Kind::kUnknown)
        bounded += " <= " + SpellDim(Shortened(size.upper));
      rows.emplace_back(bounded, size.node);
    }
    return rows;
  }

  void AddCondition(const Rereader& small_sizes, const std::string& condition,
                    const std::string& node, Rows& rows) {
    if (!shows_all_ &&
        (condition.size() > kLongestCondition || IsOverflowGuard(small_sizes, condition))) {
      ++left_out_;
    } else {
      rows.emplace_back(condition, node);
    }
  }

  // Those that `shown` does not have. Requirements lose the cases that only excuse an empty input.
  void Conditions(const Report& report, const Report& shown) {
    ir::HashSet<std::string> known;
    for (const Claim& claim : shown.requirements) known.insert(claim.condition);
    for (const Claim& claim : shown.assumptions) known.insert(claim.condition);
    const Rereader small_sizes(report, {1, kSmallSize});
    const Rereader not_empty(report, {1, analysis::Interval::kNoUpper});
    Rows rows;
    ir::HashSet<std::string> seen;
    bool changed = false;
    for (const Claim& claim : report.requirements) {
      if (known.contains(claim.condition)) continue;
      const analysis::ConditionId condition = not_empty.Read(claim.condition);
      std::string text = claim.condition;
      if (condition.valid() && condition != analysis::kNever) text = not_empty.Spell(condition);
      changed = changed || text != claim.condition;
      if (condition != analysis::kAlways && seen.insert(text).second)
        AddCondition(small_sizes, text, claim.node, rows);
    }
    Section(changed ? "requirements, for non-empty inputs" : "requirements", rows);
    rows.clear();
    for (const Claim& claim : report.assumptions) {
      if (!known.contains(claim.condition))
        AddCondition(small_sizes, claim.condition, claim.node, rows);
    }
    Section("assumptions", rows);
  }

  const bool shows_all_;
  std::string text_;
  std::string_view indent_;
  size_t left_out_ = 0;
};

}  // namespace

std::vector<std::pair<std::string, std::string>> NamesLikeFormulas(const Report& report) {
  Vocabulary plain;
  for (const std::string& name : report.size_names) {
    if (analysis::IsPlainName(name)) plain.Add(name);
  }
  const analysis::Algebra algebra(plain.table());
  std::vector<std::pair<std::string, std::string>> found;
  for (const std::string& name : report.size_names) {
    if (analysis::IsPlainName(name)) continue;
    const analysis::SizeId size = plain.ReadSize(algebra, name).id;
    if (size.valid() && !plain.table().AsConstant(size))
      found.emplace_back(name, plain.Spell(size));
  }
  return found;
}

std::string Summarize(const Report& report, std::span<const Case> cases, Detail detail) {
  return SummaryWriter(detail).Write(report, cases);
}

}  // namespace anfer::formats::report
