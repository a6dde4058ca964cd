#include "batching/size_terms.h"

#include <utility>

#include "batching/position.h"

namespace anfer::batching {
namespace {

SizeTerm NumberTerm(int64_t number) { return {number, number}; }

SizeTerm Divided(const SizeTerm& term, int64_t by) {
  return term.whole.number() ? NumberTerm(term.value / by)
                             : SizeTerm{term.whole, term.value / by, term.divisor * by};
}

// The last term first, with neighbouring numbers multiplied and none that is 1.
SizeTerms AsStack(const SizeTerms& terms) {
  SizeTerms stack;
  for (auto term = terms.rbegin(); term != terms.rend(); ++term) {
    if (term->whole.number() && !stack.empty() && stack.back().whole.number()) {
      stack.back() = NumberTerm(stack.back().value * term->value);
    } else if (term->whole != 1) {
      stack.push_back(*term);
    }
  }
  return stack;
}

// Of a freed size that `axis` ends inside: whether that axis follows the size, rather than a later.
std::optional<bool> IsFollowedBy(const SizeTerm& term, int64_t part,
                                 const std::vector<FrozenAxis>& axes, size_t axis) {
  if (axes[axis].is_computed) return true;
  for (int64_t left = term.value / part; left > 1 && ++axis < axes.size();
       left /= axes[axis].value) {
    if (axes[axis].is_computed) return false;
  }
  const SymbolicSize size = ProductOf({term});
  const bool rest_is_number = Quotient(size, term.value / part).has_value();
  return rest_is_number != Quotient(size, part).has_value() ? std::optional(rest_is_number)
                                                            : std::nullopt;
}

}  // namespace

SymbolicSize ProductOf(const SizeTerms& terms) {
  SymbolicSize product = 1;
  for (const SizeTerm& term : terms)
    product = Times(product, term.divisor == 1 ? term.whole : term.whole / term.divisor);
  return product;
}

std::optional<std::vector<SizeTerms>> CutInto(const SizeTerms& terms,
                                              const std::vector<FrozenAxis>& axes) {
  SizeTerms stack = AsStack(terms);
  std::vector<SizeTerms> cut(axes.size());
  for (size_t axis = 0; axis < axes.size(); ++axis) {
    // A freed size that is 1 at the edge of an axis could lie on either side, unless that is
    // computed.
    const auto takes_unit = [&] {
      return axes[axis].is_computed && !stack.empty() && stack.back().value == 1;
    };
    for (int64_t left = axes[axis].value; left > 1 || takes_unit();) {
      if (stack.empty() || (stack.back().value == 1 && cut[axis].empty() && !takes_unit()))
        return std::nullopt;
      SizeTerm& next = stack.back();
      if (left % next.value == 0) {
        left /= next.value;
        cut[axis].push_back(next);
        stack.pop_back();
        continue;
      }
      if (next.value % left != 0) return std::nullopt;
      const std::optional<bool> follows =
          next.whole.number() ? false : IsFollowedBy(next, left, axes, axis);
      if (!follows) return std::nullopt;
      const int64_t rest = next.value / left;
      cut[axis].push_back(*follows ? Divided(next, rest) : NumberTerm(left));
      next = *follows ? NumberTerm(rest) : Divided(next, left);
      left = 1;
    }
  }
  return stack.empty() ? std::optional(std::move(cut)) : std::nullopt;
}

}  // namespace anfer::batching
