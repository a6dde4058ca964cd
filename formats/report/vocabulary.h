#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "analysis/symbolic/algebra.h"
#include "analysis/symbolic/parse.h"
#include "analysis/symbolic/size_table.h"
#include "formats/report/report.h"
#include "ir/hash_tables.h"

namespace anfer::formats::report {

// A set of size names, for reading formulas back from text and reasoning about them without the
// analysis that wrote them. Thread-safe once all names are added.
class Vocabulary {
 public:
  // The first bounds given for a name stay.
  analysis::SizeId Add(std::string_view name,
                       analysis::Interval bounds = {0, analysis::Interval::kNoUpper});
  analysis::SizeId Find(std::string_view name) const;

  analysis::SizeTable& table() const { return table_; }
  analysis::Parsed<analysis::SizeId> ReadSize(const analysis::Algebra& algebra,
                                              std::string_view text) const;
  analysis::Parsed<analysis::ConditionId> ReadCondition(const analysis::Algebra& algebra,
                                                        std::string_view text) const;
  std::string Spell(analysis::SizeId size) const;
  std::string Spell(analysis::ConditionId condition) const;

 private:
  mutable analysis::SizeTable table_;
  ir::HashMap<std::string, analysis::SizeId> symbols_;
};

// All that a report knows of its sizes.
struct Knowledge {
  std::vector<std::string> names;     // Never negative.
  std::vector<std::string> integers;  // May be.
  std::vector<std::string> facts;     // Conditions over both.
};

// Those of `given` that use other names are left out.
Knowledge KnowledgeOf(const Report& report, std::span<const std::string> given);

}  // namespace anfer::formats::report
