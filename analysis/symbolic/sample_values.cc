#include "analysis/symbolic/sample_values.h"

#include <algorithm>
#include <optional>

#include "analysis/symbolic/interval.h"
#include "platform/compiler.h"

namespace anfer::analysis {
namespace {

using SizeKind = SizeNode::Kind;

// Larger values count as undefined, so that one more operation cannot overflow.
constexpr int64_t kLargestSample = int64_t{1} << 61;

void Set(Samples& samples, int point, Wide value) {
  const bool fits = value > -kLargestSample && value < kLargestSample;
  samples.values[point] = fits ? static_cast<int64_t>(value) : 0;
  if (!fits) samples.defined &= ~(1U << point);
}

// Empty, tiny and unrelated sizes, and large ones that are multiples of common strides.
Samples OfSymbol(const SizeTable& table, const SizeNode& node) {
  const auto bits = [&](int from, int count) {
    return static_cast<int64_t>(node.hash >> from) & ((int64_t{1} << count) - 1);
  };
  Samples samples = {{0, 1, 2, bits(0, 1), 1 + bits(1, 3), bits(4, 4), 8 + bits(8, 6),
                      1 + 40 * bits(14, 1), 100 + bits(15, 10), 64, 1792 * (1 + bits(25, 3)),
                      26880}};
  const Symbol& symbol = *node.symbol;
  const Samples limit = symbol.at_most.valid() ? SamplesOf(table, symbol.at_most) : samples;
  samples.defined = limit.defined;
  for (int point = 0; point < kSampleCount; ++point) {
    const int64_t wanted = std::min(samples.values[point], limit.values[point]);
    const bool turns = symbol.bounds.lower < 0 && point % 3 == 2;
    const int64_t value =
        std::min(std::max(turns ? -wanted : wanted, symbol.bounds.lower), symbol.bounds.upper);
    Set(samples, point,
        symbol.at_most.valid() && value > limit.values[point] ? kLargestSample : value);
  }
  return samples;
}

Wide CombineSamples(SizeKind kind, int64_t a, int64_t b) {
  switch (kind) {
    case SizeKind::kProduct:
      return Wide{a} * b;
    case SizeKind::kFloorDiv:
      return b == 0 ? kLargestSample : FloorQuotient(a, b);
    case SizeKind::kMod:
      return b == 0 ? kLargestSample : FloorRemainder(a, b);
    case SizeKind::kMin:
      return std::min(a, b);
    default:
      if (a < 0 || b < 0 || (a != b && a != 1 && b != 1)) return kLargestSample;
      return a == 1 ? b : a;
  }
}

// Whether the sum stays below kLargestSample at every point, whatever the order of its terms.
bool IsSmallSum(const SizeTable& table, int64_t constant, std::span<const Term> terms) {
  constexpr int64_t kSmallFactor = 1 << 20;
  const auto is_small = [](int64_t n) { return n > -kSmallFactor && n < kSmallFactor; };
  return is_small(constant) && std::all_of(terms.begin(), terms.end(), [&](Term term) {
           return is_small(term.coefficient) && table[term.monomial].samples->are_small;
         });
}

}  // namespace

Samples SamplesOfMonomial(const SizeTable& table, const SizeNode& node) {
  Samples result =
      node.kind == SizeKind::kSymbol ? OfSymbol(table, node) : SamplesOf(table, node.operands[0]);
  for (size_t at = 1; at < node.operands.size(); ++at) {
    const Samples next = SamplesOf(table, node.operands[at]);
    result.defined &= next.defined;
    for (int point = 0; point < kSampleCount; ++point) {
      Set(result, point, CombineSamples(node.kind, result.values[point], next.values[point]));
    }
  }
  result.are_small = std::all_of(result.values.begin(), result.values.end(), [](int64_t value) {
    return value >= INT32_MIN && value <= INT32_MAX;
  });
  return result;
}

Samples SamplesOfSum(const SizeTable& table, int64_t constant, std::span<const Term> terms) {
  Samples sum;
  if (!terms.empty() && terms.size() < 512 && IsSmallSum(table, constant, terms)) {
    const Samples& first = *table[terms[0].monomial].samples;
    sum.defined = first.defined;
    ANFER_UNROLL(12)
    for (int point = 0; point < kSampleCount; ++point) {
      sum.values[point] = constant + terms[0].coefficient * first.values[point];
    }
    for (const Term& term : terms.subspan(1)) {
      const Samples& part = *table[term.monomial].samples;
      sum.defined &= part.defined;
      ANFER_UNROLL(12)
      for (int point = 0; point < kSampleCount; ++point) {
        sum.values[point] += term.coefficient * part.values[point];
      }
    }
    return sum;
  }
  Set(sum, 0, constant);
  sum.values.fill(sum.values[0]);
  if (sum.defined != kAllSamples) sum.defined = 0;
  for (const Term& term : terms) {
    const Samples& part = *table[term.monomial].samples;
    sum.defined &= part.defined;
    for (int point = 0; point < kSampleCount; ++point) {
      Set(sum, point, sum.values[point] + Wide{term.coefficient} * part.values[point]);
    }
  }
  return sum;
}

Samples SamplesOf(const SizeTable& table, SizeId size) {
  if (!SizeTable::IsStored(size)) {
    return SamplesOfSum(table, table.AsConstant(size).value_or(kLargestSample), {});
  }
  const SizeNode& node = table[size];
  return node.kind == SizeKind::kSum ? SamplesOfSum(table, node.constant, node.terms)
                                     : *node.samples;
}

}  // namespace anfer::analysis
