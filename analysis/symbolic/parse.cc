#include "analysis/symbolic/parse.h"

#include <absl/strings/ascii.h>
#include <fmt/format.h>

#include <charconv>
#include <utility>

#include "analysis/symbolic/algebra.h"
#include "analysis/symbolic/size_table.h"
#include "ir/diagnostic.h"

namespace anfer::analysis {
namespace {

constexpr int kMaxDepth = 100;

// A formula or a condition: which of them parentheses hold shows only inside.
struct Operand {
  SizeId size;
  ConditionId condition;
  size_t start = 0;
};

bool IsWordCharacter(char c) {
  return c == '_' || absl::ascii_isdigit(c) || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') ||
         static_cast<uint8_t>(c) >= 0x80;
}

// Recursive descent with Python's precedence. Throws FormulaError.
class Parser {
 public:
  Parser(const Algebra& algebra, std::string_view text, NameResolver resolve)
      : algebra_(algebra), text_(text), resolve_(resolve) {}

  Operand Whole() {
    const Operand result = Disjunction();
    SkipSpace();
    if (at_ == text_.size()) return result;
    if (text_[at_] == '/') Fail(at_, "sizes are integers: divide with '//'");
    if (text_[at_] == '=') Fail(at_, "compare with '=='");
    Fail(at_, fmt::format("unexpected '{}'", ir::Printable(text_.substr(at_, 1))));
  }

  static SizeId AsSize(const Operand& operand) {
    if (!operand.size.valid()) Fail(operand.start, "expected a size, not a condition");
    return operand.size;
  }

  static ConditionId AsCondition(const Operand& operand) {
    if (!operand.condition.valid()) Fail(operand.start, "expected a comparison, such as 'n <= 8'");
    return operand.condition;
  }

 private:
  [[noreturn]] static void Fail(size_t at, std::string message) {
    throw FormulaError{static_cast<uint32_t>(at + 1), std::move(message)};
  }

  Operand Of(SizeId size, size_t start) const {
    if (size.valid()) return {.size = size, .start = start};
    Fail(start, ir::PastLimit(
                    fmt::format("this formula is undefined, overflows, or has more than {} parts",
                                algebra_.table().limits().formula),
                    "formula"));
  }

  static Operand Of(ConditionId condition, size_t start) {
    if (!condition.valid()) Fail(start, ir::PastLimit("this condition is too large", "formula"));
    return {.condition = condition, .start = start};
  }

  void SkipSpace() {
    while (at_ < text_.size() && (text_[at_] == ' ' || text_[at_] == '\t')) ++at_;
  }

  bool Take(std::string_view token) {
    SkipSpace();
    if (!text_.substr(at_).starts_with(token)) return false;
    const size_t end = at_ + token.size();
    if (IsWordCharacter(token[0]) && end < text_.size() && IsWordCharacter(text_[end])) {
      return false;
    }
    at_ = end;
    return true;
  }

  void Expect(std::string_view token) {
    if (!Take(token)) Fail(at_, fmt::format("expected '{}'", token));
  }

  Operand Nested(Operand (Parser::*parse)()) {
    if (++depth_ > kMaxDepth) Fail(at_, fmt::format("formulas nest at most {} deep", kMaxDepth));
    const Operand result = (this->*parse)();
    --depth_;
    return result;
  }

  Operand Disjunction() {
    Operand left = Conjunction();
    while (Take("or")) {
      const ConditionId first = AsCondition(left);
      left = Of(algebra_.Or(first, AsCondition(Conjunction())), left.start);
    }
    return left;
  }

  Operand Conjunction() {
    Operand left = Negation();
    while (Take("and")) {
      const ConditionId first = AsCondition(left);
      left = Of(algebra_.And(first, AsCondition(Negation())), left.start);
    }
    return left;
  }

  Operand Negation() {
    if (!Take("not")) return Comparison();
    const Operand inner = Nested(&Parser::Negation);
    return Of(algebra_.Not(AsCondition(inner)), inner.start);
  }

  std::string_view TakeRelation() {
    for (const std::string_view relation : {"==", "!=", "<=", ">=", "<", ">"}) {
      if (Take(relation)) return relation;
    }
    return {};
  }

  ConditionId Relate(SizeId a, std::string_view relation, SizeId b) const {
    if (relation == "==") return algebra_.Equal(a, b);
    if (relation == "!=") return algebra_.NotEqual(a, b);
    if (relation[0] == '>') std::swap(a, b);
    return relation.size() == 2 ? algebra_.LessEqual(a, b) : algebra_.Less(a, b);
  }

  Operand Comparison() {
    const Operand first = Sum();
    std::string_view relation = TakeRelation();
    if (relation.empty()) return first;
    ConditionId chain = kAlways;
    for (SizeId left = AsSize(first); !relation.empty(); relation = TakeRelation()) {
      const SizeId right = AsSize(Sum());
      chain = algebra_.And(chain, Relate(left, relation, right));
      left = right;
    }
    return Of(chain, first.start);
  }

  using Operation = SizeId (Algebra::*)(SizeId, SizeId) const;

  Operand Apply(const Operand& left, Operation operation, Operand (Parser::*parse_right)()) {
    const SizeId first = AsSize(left);
    return Of((algebra_.*operation)(first, AsSize((this->*parse_right)())), left.start);
  }

  Operand Sum() {
    for (Operand left = Product();;) {
      if (Take("+")) {
        left = Apply(left, &Algebra::Add, &Parser::Product);
      } else if (Take("-")) {
        left = Apply(left, &Algebra::Sub, &Parser::Product);
      } else {
        return left;
      }
    }
  }

  Operand Product() {
    for (Operand left = Signed();;) {
      if (Take("*")) {
        left = Apply(left, &Algebra::Mul, &Parser::Signed);
      } else if (Take("//")) {
        left = Apply(left, &Algebra::FloorDiv, &Parser::Signed);
      } else if (Take("%")) {
        left = Apply(left, &Algebra::Mod, &Parser::Signed);
      } else {
        return left;
      }
    }
  }

  Operand Signed() {
    SkipSpace();
    const size_t start = at_;
    if (Take("+")) return Of(AsSize(Nested(&Parser::Signed)), start);
    if (!Take("-")) return Primary();
    if (at_ < text_.size() && absl::ascii_isdigit(text_[at_])) return Number(start);
    return Of(algebra_.Neg(AsSize(Nested(&Parser::Signed))), start);
  }

  Operand Number(size_t start) {
    int64_t value = 0;
    const auto [end, error] = std::from_chars(&text_[start], text_.data() + text_.size(), value);
    if (error != std::errc()) Fail(start, "this number does not fit in 64 bits");
    at_ = end - text_.data();
    return Of(algebra_.Constant(value), start);
  }

  // A name may hold parentheses of its own, so each closing one may end it.
  Operand Parenthesised(size_t start) {
    constexpr size_t kLongestName = 1024;
    const std::string_view ahead = text_.substr(at_, kLongestName);
    for (size_t end = ahead.find(')'); end != ahead.npos; end = ahead.find(')', end + 1)) {
      const SizeId named = end == 0 ? SizeId{} : resolve_(ahead.substr(0, end));
      if (!named.valid()) continue;
      at_ += end + 1;
      return Of(named, start);
    }
    Operand inner = Nested(&Parser::Disjunction);
    Expect(")");
    inner.start = start;
    return inner;
  }

  Operand Call(std::string_view name, size_t start) {
    Operation operation = &Algebra::Broadcast;
    if (name == "min") {
      operation = &Algebra::Min;
    } else if (name == "max") {
      operation = &Algebra::Max;
    } else if (name != "broadcast") {
      Fail(start, fmt::format("unknown function '{}'; there are min, max and broadcast",
                              ir::Printable(name)));
    }
    Operand result = Of(AsSize(Nested(&Parser::Sum)), start);
    Expect(",");
    do {
      result = Of((algebra_.*operation)(result.size, AsSize(Nested(&Parser::Sum))), start);
    } while (Take(","));
    Expect(")");
    return result;
  }

  Operand Primary() {
    const size_t start = at_;
    if (Take("(")) return Parenthesised(start);
    if (Take("True")) return Of(kAlways, start);
    if (Take("False")) return Of(kNever, start);
    if (at_ < text_.size() && absl::ascii_isdigit(text_[at_])) return Number(start);
    while (at_ < text_.size() && IsWordCharacter(text_[at_])) ++at_;
    const std::string_view name = text_.substr(start, at_ - start);
    if (name.empty()) Fail(start, "expected a name or a number");
    if (Take("(")) return Call(name, start);
    const SizeId named = resolve_(name);
    if (!named.valid()) Fail(start, fmt::format("no size is named '{}'", ir::Printable(name)));
    return Of(named, start);
  }

  const Algebra& algebra_;
  std::string_view text_;
  NameResolver resolve_;
  size_t at_ = 0;
  int depth_ = 0;
};

}  // namespace

Parsed<SizeId> ParseSize(const Algebra& algebra, std::string_view text, NameResolver resolve) {
  if (const SizeId named = text.empty() ? SizeId{} : resolve(text); named.valid()) return {named};
  try {
    return {Parser::AsSize(Parser(algebra, text, resolve).Whole())};
  } catch (const FormulaError& error) {
    return {.error = error};
  }
}

Parsed<ConditionId> ParseCondition(const Algebra& algebra, std::string_view text,
                                   NameResolver resolve) {
  try {
    return {Parser::AsCondition(Parser(algebra, text, resolve).Whole())};
  } catch (const FormulaError& error) {
    return {.error = error};
  }
}

}  // namespace anfer::analysis
