#pragma once

// Rules make the same few queries about the same few formulas again and again, so each thread
// keeps the latest answers. An answer depends on its query alone: forgetting one costs only
// time, and changes no result.

#include <array>
#include <cstdint>
#include <cstring>
#include <type_traits>

#include "analysis/support/hash.h"
#include "analysis/symbolic/fact_set_id.h"

namespace anfer::analysis {

enum class Query : uint8_t {
  kMul,
  kFloorDiv,
  kMod,
  kMin,
  kMax,
  kBroadcast,
  kBounds,
  kIsEqual,
  kIsLessEqual,
  kIsAtLeast,
  kEqual,
  kLessEqual,
  kAnd,
  kOr,
  kSimplifySize,
  kSimplifyCondition,
};

struct RecentAnswer {
  static constexpr size_t kCount = 1 << 12;

  uint64_t subject;
  uint64_t operands;
  std::array<uint64_t, 2> answer;
};

// This thread's RecentAnswer::kCount answers.
RecentAnswer* RecentAnswers();

// What `answer()` gives, or gave when it was last asked.
template <typename Answer>
auto Memoized(FactSetId fact_set, Query query, uint32_t a, uint32_t b, const Answer& answer) {
  using Result = decltype(answer());
  static_assert(std::is_trivially_copyable_v<Result> &&
                sizeof(Result) <= sizeof(RecentAnswer::answer));
  if (fact_set == FactSetId::kUnsettled) return answer();
  const uint64_t subject = static_cast<uint64_t>(fact_set) << 8 | static_cast<uint8_t>(query);
  const uint64_t operands = uint64_t{a} << 32 | b;
  RecentAnswer& slot = RecentAnswers()[(Mix(subject, operands) >> 20) % RecentAnswer::kCount];
  Result result;
  if (slot.subject == subject && slot.operands == operands) {
    std::memcpy(static_cast<void*>(&result), slot.answer.data(), sizeof result);
    return result;
  }
  result = answer();
  slot.subject = subject;
  slot.operands = operands;
  std::memcpy(slot.answer.data(), &result, sizeof result);
  return result;
}

}  // namespace anfer::analysis
