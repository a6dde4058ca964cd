#pragma once

#include <memory>
#include <span>
#include <string_view>
#include <utility>

#include "analysis/domain/renaming.h"
#include "analysis/rules/rule.h"
#include "analysis/support/intern_table.h"

namespace anfer::analysis {

// The outcomes of rules, keyed by operator, operands and facts. Thread-safe.
class RuleMemo {
 public:
  struct Key {
    uint32_t operation;  // From NumberOf.
    ConditionId facts;   // All of them, as one condition.
    bool may_assume;
    std::span<const ValueId> operands;
  };

  // What few outcomes have.
  struct Remarks {
    std::span<const ConditionId> requirements;
    std::span<const ConditionId> assumptions;
    std::string_view problem_code;  // Empty if there is no problem.
    std::string_view problem_message;
    std::span<const SizeId> problem_sizes;
  };

  // A RuleOutcome in flat storage, with every unknown of the result named.
  struct Entry {
    Key key;
    ValueId result;
    bool has_pending_sizes;
    bool is_plain;           // The result is a tensor, and a node has nothing to do but to take it.
    const Remarks* remarks;  // Null if there are none.
  };

  // A number for a primitive's fingerprint, which holds for all modules.
  uint32_t NumberOf(std::string_view fingerprint);

  const Entry* Find(const Key& key) const;
  const Entry& Add(const Key& key, const RuleOutcome& outcome, const Domain& domain);

  size_t Bytes() const { return fingerprints_.Bytes() + entries_.Bytes(); }
  uint64_t NanosecondsWaited() const { return entries_.NanosecondsWaited(); }

 private:
  InternTable<std::string_view> fingerprints_;
  InternTable<Entry> entries_;
};

// What programs share: the interners and the memo. Results keep theirs alive.
struct Generation {
  explicit Generation(const ir::Limits& limits = {}, std::shared_ptr<FactTable> facts = nullptr)
      : sizes(limits), values(sizes, std::move(facts)) {}

  SizeTable sizes;
  ValueTable values;
  RuleMemo memo;

  size_t Bytes() const { return sizes.Bytes() + values.Bytes() + memo.Bytes(); }
  uint64_t NanosecondsWaited() const {
    return sizes.NanosecondsWaited() + values.NanosecondsWaited() + memo.NanosecondsWaited();
  }
};

}  // namespace anfer::analysis
