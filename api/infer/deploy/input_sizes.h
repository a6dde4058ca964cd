#pragma once

// What a caller chooses: the inputs' sizes, and the inputs that are one integer and may pick a
// case.

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "anfer/result.h"
#include "api/infer/deploy/size_search.h"
#include "formats/report/vocabulary.h"

namespace anfer::detail {

// Reads one model's formulas. What uses a name that is not bound gives the invalid id.
class ANFER_API FormulaReader {
 public:
  explicit FormulaReader(analysis::Algebra algebra) : algebra_(std::move(algebra)) {}

  // The first binding of a name stays.
  void Bind(const std::string& name, SizeId size) { names_.try_emplace(name, size); }
  SizeId Find(std::string_view name) const;
  SizeId Read(const Size& size) const;
  ConditionId ReadCondition(const std::string& text) const;

 private:
  analysis::Algebra algebra_;
  ir::HashMap<std::string, SizeId> names_;
};

class ANFER_API InputSizes {
 public:
  explicit InputSizes(const Result& result);
  InputSizes(const InputSizes&) = delete;
  InputSizes& operator=(const InputSizes&) = delete;

  // It knows no facts.
  const analysis::Algebra& algebra() const { return algebra_; }
  const FormulaReader& reader() const { return reader_; }
  const std::vector<SizeId>& sizes() const { return sizes_; }
  const std::vector<SizeId>& values() const { return values_; }
  std::string Spell(SizeId size) const { return vocabulary_.Spell(size); }
  std::string Spell(ConditionId condition) const { return vocabulary_.Spell(condition); }

  // The facts, requirements and assumptions of the result, or of one of its cases, as far as they
  // speak of the caller's choices alone.
  std::vector<ConditionId> Accepted(const Result& result) const;
  // What a size's name reads as, such as "past + sequence", or the invalid id.
  SizeId FormulaInName(SizeId size) const;
  // One for each size, and for each value that the conditions mention.
  std::vector<Wish> Wishes(std::span<const ConditionId> conditions, int64_t least,
                           int64_t target) const;
  // Nothing unless it is a tensor whose sizes all have values there.
  std::optional<std::vector<int64_t>> ShapeAt(const Type& type, const Point& point) const;

 private:
  formats::report::Vocabulary vocabulary_;
  analysis::Algebra algebra_{vocabulary_.table()};
  FormulaReader reader_{algebra_};
  std::vector<SizeId> sizes_;
  std::vector<SizeId> values_;
};

// The result's cases, or else the result as one case without a condition.
ANFER_API std::vector<Case> CasesOrWhole(const Result& result);
// The inputs that a caller may leave out, since they have defaults.
ANFER_API ir::HashSet<std::string> DefaultedInputs(const Result& result);

}  // namespace anfer::detail
