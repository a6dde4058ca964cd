// Canonical form spells %, max and many quotients in other terms. The printer folds them back.

#include "analysis/symbolic/format.h"

#include <absl/strings/ascii.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cstdlib>
#include <optional>
#include <tuple>
#include <vector>

#include "absl/algorithm/container.h"
#include "analysis/symbolic/interval.h"
#include "analysis/symbolic/polynomial.h"
#include "analysis/symbolic/size_table.h"

namespace anfer::analysis {
namespace {

using SizeKind = SizeNode::Kind;

// How tightly a text binds.
enum class Level : uint8_t { kSum, kQuotient, kProduct, kAtom };

struct Text {
  std::string text;
  Level level = Level::kAtom;
};

// One signed part of a sum.
struct Summand {
  int64_t coefficient;
  Text factor;
};

std::string Magnitude(int64_t value) {
  return fmt::to_string(value < 0 ? 0 - static_cast<uint64_t>(value) : value);
}

// Orders by the names within, with numbers last.
bool ReadsBefore(const Text& a, const Text& b) {
  const auto key = [](std::string_view text) {
    text.remove_prefix(std::min(text.find_first_not_of("(-"), text.size()));
    return std::tuple(absl::c_all_of(text, absl::ascii_isdigit),
                      text.find('(') != std::string_view::npos, text);
  };
  return key(a.text) < key(b.text);
}

class Printer {
 public:
  Printer(const SizeTable& table, const Naming& naming, Spelling spelling)
      : table_(table), naming_(naming), spelling_(spelling) {}

  std::string Whole(SizeId size) const {
    if (!size.valid()) return "?";
    if (table_.AsSymbol(size) != nullptr) return NameOf(size);
    std::string text = Sum({table_, size}).text;
    while (!table_.AsConstant(size) && IsTaken(text)) text += " + 0";
    return text;
  }

  std::string Condition(ConditionId id, bool is_nested) const {
    if (!id.valid()) return "?";
    if (id == kAlways || id == kNever) return id == kAlways ? "True" : "False";
    const ConditionNode& node = table_[id];
    if (node.size.valid()) return Comparison(node);
    std::vector<std::string> parts;
    for (const ConditionId part : node.parts) parts.push_back(Condition(part, true));
    // An empty case comes first: it may guard a division.
    absl::c_sort(parts, [](const std::string& a, const std::string& b) {
      const auto key = [](const std::string& text) {
        const bool is_plain = text.find_first_of("/%(") == std::string::npos;
        return std::tuple(!is_plain, !text.ends_with("== 0"), std::string_view(text));
      };
      return key(a) < key(b);
    });
    const bool is_and = node.kind == ConditionNode::Kind::kAnd;
    const std::string text = fmt::to_string(fmt::join(parts, is_and ? " and " : " or "));
    return is_nested ? "(" + text + ")" : text;
  }

 private:
  std::string NameOf(SizeId symbol) const {
    return naming_.name_of ? naming_.name_of(symbol) : std::string(table_[symbol].symbol->name);
  }

  bool IsTaken(std::string_view text) const { return naming_.is_taken && naming_.is_taken(text); }

  std::string Bound(const Text& part, Level needed) const {
    if (part.level >= needed) return part.text;
    std::string text = part.text;
    while (IsTaken(text)) text += " + 0";
    return "(" + text + ")";
  }

  Text Divided(const Polynomial& dividend, std::string_view operation, const Text& divisor) const {
    const Text above = Sum(dividend);
    const Level needed = above.level == Level::kQuotient ? Level::kAtom : Level::kProduct;
    return {fmt::format("{} {} {}", Bound(above, needed), operation, Bound(divisor, Level::kAtom)),
            Level::kQuotient};
  }

  std::string Arguments(std::span<const Polynomial> operands) const {
    std::vector<Text> texts;
    for (const Polynomial& operand : operands) texts.push_back(Sum(operand));
    absl::c_sort(texts, ReadsBefore);
    std::string list;
    for (const Text& text : texts) list += (list.empty() ? "" : ", ") + text.text;
    return list;
  }

  std::vector<Polynomial> OperandsOf(const SizeNode& node) const {
    std::vector<Polynomial> operands;
    for (const SizeId operand : node.operands) operands.emplace_back(table_, operand);
    return operands;
  }

  Text Monomial(SizeId id) const {
    const SizeNode& node = table_[id];
    switch (node.kind) {
      case SizeKind::kSymbol: {
        const std::string name = NameOf(id);
        return {IsPlainName(name) ? name : "(" + name + ")"};
      }
      case SizeKind::kFloorDiv:
      case SizeKind::kMod:
        return Divided({table_, node.operands[0]}, node.kind == SizeKind::kMod ? "%" : "//",
                       Sum({table_, node.operands[1]}));
      case SizeKind::kMin:
        return {fmt::format("min({})", Arguments(OperandsOf(node)))};
      case SizeKind::kBroadcast: {
        const std::string list = Arguments(OperandsOf(node));
        if (spelling_ == Spelling::kReport) return {fmt::format("broadcast({})", list)};
        return {fmt::format("max({0})*min({0}, 1)", list), Level::kProduct};
      }
      default:
        std::vector<Text> factors;
        for (const SizeId atom : node.operands) factors.push_back(Monomial(atom));
        absl::c_sort(factors, [](const Text& a, const Text& b) {
          return a.level != b.level ? a.level > b.level : ReadsBefore(a, b);
        });
        std::string text;
        for (const Text& factor : factors) {
          text += (text.empty() ? "" : "*") + Bound(factor, Level::kProduct);
        }
        return {text, Level::kProduct};
    }
  }

  // How long a polynomial is to read.
  uint32_t Cost(const Polynomial& p) const {
    if (!p.ok()) return UINT16_MAX;
    uint32_t cost = p.constant() != 0 ? 2 : 0;
    for (const Term& term : p.terms()) cost += 4 * table_.WeightOf(term.monomial);
    return cost;
  }

  // The multiples of `factor` in `rest` that are like the terms of `inner`, divided by it.
  Polynomial LikeTerms(const Polynomial& rest, std::span<const Polynomial> inner,
                       int64_t factor) const {
    Polynomial like(table_);
    for (const Term& term : rest.terms()) {
      const auto has_it = [&](const Polynomial& p) { return p.CoefficientOf(term.monomial) != 0; };
      if (term.coefficient % factor == 0 && absl::c_any_of(inner, has_it)) {
        like.AddTerm({term.coefficient / factor, term.monomial});
      }
    }
    return like;
  }

  // k*x - k*c*(x // c) is k*(x % c), and with the other sign a multiple of (c - 1 - x) % c too.
  std::optional<Summand> FoldRemainder(Term term, Polynomial& rest) const {
    const int64_t divisor = ConstantDivisorOf(table_, term.monomial);
    if (divisor == 0 || term.coefficient % divisor != 0) return std::nullopt;
    const int64_t factor = -term.coefficient / divisor;
    const Polynomial dividend(table_, table_[term.monomial].operands[0]);
    Polynomial left = rest;
    left.Add(dividend, -factor);
    if (!left.ok() || left.terms().size() + dividend.terms().size() != rest.terms().size()) {
      return std::nullopt;
    }
    const Text by = {fmt::to_string(divisor)};
    if (factor < 0 && Wide{left.constant()} == -Wide{factor} * (divisor - 1)) {
      rest = left.SetConstant(0);
      return Summand{-factor, Divided(dividend.Negated().AddConstant(divisor - 1), "%", by)};
    }
    rest = left;
    return Summand{factor, Divided(dividend, "%", by)};
  }

  // x - (x + 3) // 4 is 3*x // 4.
  std::optional<Summand> FoldQuotient(Term term, Polynomial& rest) const {
    const int64_t divisor = ConstantDivisorOf(table_, term.monomial);
    if (divisor == 0) return std::nullopt;
    const int64_t factor = std::abs(term.coefficient);
    Polynomial dividend(table_, table_[term.monomial].operands[0]);
    const Polynomial like = LikeTerms(rest, {&dividend, 1}, factor);
    if (like.IsConstant()) return std::nullopt;
    if (term.coefficient < 0) dividend.Scale(-1).AddConstant(divisor - 1);
    if (!dividend.Add(like, divisor).ok()) return std::nullopt;
    rest.Add(like, -factor);
    return Summand{factor, Divided(dividend, "//", {fmt::to_string(divisor)})};
  }

  // x - min(x, 2) is max(x - 2, 0).
  std::optional<Summand> FoldExtremum(Term term, Polynomial& rest) const {
    if (table_[term.monomial].kind != SizeKind::kMin) return std::nullopt;
    const int64_t factor = std::abs(term.coefficient);
    const std::vector<Polynomial> operands = OperandsOf(table_[term.monomial]);
    uint32_t best_cost = Cost(rest);
    for (const Polynomial& operand : operands) best_cost += Cost(operand);
    std::vector<Polynomial> best;
    Polynomial best_rest = rest;
    Polynomial like = LikeTerms(rest, operands, factor);
    for (const int64_t constant : {int64_t{0}, rest.constant() / factor}) {
      like.SetConstant(constant);
      const Polynomial left = Polynomial(rest).Add(like, -factor);
      std::vector<Polynomial> folded = operands;
      uint32_t cost = Cost(left);
      for (Polynomial& operand : folded) {
        cost += Cost(operand.Scale(term.coefficient / factor).Add(like));
      }
      if (cost >= best_cost) continue;
      std::tie(best_cost, best, best_rest) = std::tie(cost, folded, left);
    }
    if (best.empty()) return std::nullopt;
    rest = best_rest;
    const std::string_view name = term.coefficient > 0 ? "min" : "max";
    return Summand{factor, {fmt::format("{}({})", name, Arguments(best))}};
  }

  // Leaves only the constant in `rest`.
  std::vector<Summand> TakeSummands(Polynomial& rest) const {
    std::vector<Summand> summands;
    while (!rest.IsConstant()) {
      const Term term = rest.terms().back();
      rest.Remove(term.monomial);
      std::optional<Summand> folded = FoldRemainder(term, rest);
      if (!folded) folded = FoldQuotient(term, rest);
      if (!folded) folded = FoldExtremum(term, rest);
      summands.push_back(folded ? *folded : Summand{term.coefficient, Monomial(term.monomial)});
    }
    absl::c_sort(summands, [](const Summand& a, const Summand& b) {
      if ((a.coefficient > 0) != (b.coefficient > 0)) return a.coefficient > 0;
      return ReadsBefore(a.factor, b.factor);
    });
    return summands;
  }

  Text Join(std::span<const Summand> summands, int64_t constant) const {
    if (summands.empty()) return {fmt::to_string(constant), Level::kAtom};
    if (summands.size() == 1 && constant == 0 && summands[0].coefficient == 1) {
      return summands[0].factor;
    }
    std::string text;
    if (constant > 0 && summands[0].coefficient < 0) text = Magnitude(std::exchange(constant, 0));
    const bool is_product = text.empty() && summands.size() == 1 && constant == 0;
    for (const Summand& summand : summands) {
      const bool is_negative = summand.coefficient < 0;
      const bool is_unit = std::abs(summand.coefficient) == 1;
      const bool stands_free = is_unit && !(is_negative && text.empty());
      if (!text.empty()) text += is_negative ? " - " : " + ";
      if (text.empty() && is_negative) text = "-";
      if (!is_unit) text += Magnitude(summand.coefficient) + "*";
      text += Bound(summand.factor, stands_free ? Level::kQuotient : Level::kProduct);
    }
    if (constant != 0) text += (constant < 0 ? " - " : " + ") + Magnitude(constant);
    return {text, is_product ? Level::kProduct : Level::kSum};
  }

  // In the opposite order, if the usual one is an input's name.
  Text Arrange(std::vector<Summand> summands, int64_t constant) const {
    Text text = Join(summands, constant);
    if (summands.size() < 2 || !IsTaken(text.text)) return text;
    absl::c_reverse(summands);
    return Join(summands, constant);
  }

  Text Sum(Polynomial p) const {
    std::vector<Summand> summands = TakeSummands(p);
    return Arrange(std::move(summands), p.constant());
  }

  // What is added stands on one side and what is subtracted on the other.
  std::string Comparison(const ConditionNode& node) const {
    Polynomial rest(table_, node.size);
    std::vector<Summand> added;
    std::vector<Summand> subtracted;
    for (Summand& summand : TakeSummands(rest)) {
      auto& side = summand.coefficient > 0 ? added : subtracted;
      side.push_back({std::abs(summand.coefficient), std::move(summand.factor)});
    }
    if (rest.constant() == INT64_MIN) {
      return Join(added, INT64_MIN).text + Relation(node, false) + Join(subtracted, 0).text;
    }
    const bool swaps = added.empty() || (!subtracted.empty() &&
                                         (node.kind == ConditionNode::Kind::kNonNegative ||
                                          std::tuple(subtracted.size(), subtracted[0].factor.text) <
                                              std::tuple(added.size(), added[0].factor.text)));
    if (swaps) std::swap(added, subtracted);
    return Arrange(added, 0).text + Relation(node, swaps) +
           Arrange(subtracted, swaps ? rest.constant() : -rest.constant()).text;
  }

  std::string Relation(const ConditionNode& node, bool swaps) const {
    if (node.kind == ConditionNode::Kind::kNonZero) return " != ";
    if (node.kind == ConditionNode::Kind::kZero || table_.BoundsOf(node.size).upper == 0) {
      return " == ";
    }
    return swaps ? " <= " : " >= ";
  }

  const SizeTable& table_;
  const Naming& naming_;
  Spelling spelling_;
};

}  // namespace

std::string FormatSize(const SizeTable& table, SizeId size, const Naming& naming,
                       Spelling spelling) {
  return Printer(table, naming, spelling).Whole(size);
}

std::string FormatCondition(const SizeTable& table, ConditionId condition, const Naming& naming) {
  return Printer(table, naming, Spelling::kReport).Condition(condition, false);
}

bool IsPlainName(std::string_view name) {
  const auto is_word = [](char c) {
    return c == '_' || absl::ascii_isdigit(c) || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
  };
  return !name.empty() && !absl::ascii_isdigit(name[0]) && absl::c_all_of(name, is_word) &&
         name != "and" && name != "or" && name != "not" && name != "True" && name != "False";
}

}  // namespace anfer::analysis
