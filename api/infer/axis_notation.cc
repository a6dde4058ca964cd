#include "api/infer/axis_notation.h"

#include <absl/strings/ascii.h>
#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <utility>

#include "api/convert.h"

namespace anfer::detail {
namespace {

constexpr std::string_view kEllipsis = "...";

bool AreLetters(std::string_view text) {
  return std::all_of(text.begin(), text.end(), [](char each) { return absl::ascii_isalpha(each); });
}

}  // namespace

// Gives the letters the sizes of one application.
class ParsedAxisMap::Binding {
 public:
  explicit Binding(const ParsedAxisMap& parsed) : parsed_(parsed) {}

  AxisMap Bind(const Shapes& operands, const Shapes& results) && {
    map_.results = AxesOf(parsed_.results_, results);
    map_.operands = AxesOf(parsed_.operands_, operands);
    for (const auto& [axis, size] : compounds_) Solve(axis, size);
    for (const auto& [label, factor] : factors_) {
      const auto is_in = [label = label](const std::string& list) {
        return label > 0 && list.find(static_cast<char>(label)) != std::string::npos;
      };
      if (is_in(parsed_.reduced_)) {
        map_.factors[factor].role = AxisMap::Role::kReduced;
      } else if (!is_in(parsed_.mixed_) && IsShared(factor)) {
        map_.factors[factor].role = AxisMap::Role::kParallel;
      }
    }
    return std::move(map_);
  }

 private:
  // A label is a letter, or for an axis in the ellipsis -1, -2, ... from the last.
  uint32_t FactorOf(int label) {
    const auto [entry, is_new] = factors_.try_emplace(label, map_.factors.size());
    if (is_new) map_.factors.emplace_back();
    return entry->second;
  }

  AxisMap::Axis Single(int label, const SymbolicSize& size) {
    const uint32_t factor = FactorOf(label);
    SymbolicSize& known = map_.factors[factor].size;
    if (known.kind() == SymbolicSize::Kind::kUnknown) known = size;
    if (size.number() == 1 && known.number() != 1) return {};
    if (size.number() && known.number() && size != known)
      parsed_.Refuse(
          fmt::format("gives one factor the sizes {} and {}", *known.number(), *size.number()));
    return {factor};
  }

  AxisMap::Axes AxesOf(const Term& term, const std::vector<SymbolicSize>& shape) {
    const bool is_open = std::find(term.begin(), term.end(), kEllipsis) != term.end();
    if (is_open ? shape.size() + 1 < term.size() : shape.size() != term.size())
      parsed_.Refuse(fmt::format("does not fit a tensor of rank {}", shape.size()));
    AxisMap::Axes axes;
    for (const std::string& letters : term) {
      if (letters == kEllipsis) {
        for (auto left = std::ssize(shape) + 1 - std::ssize(term); left > 0; --left)
          axes.push_back(Single(static_cast<int>(-left), shape[axes.size()]));
      } else if (letters.size() == 1) {
        axes.push_back(Single(letters[0], shape[axes.size()]));
      } else {
        AxisMap::Axis axis;
        for (const char letter : letters) axis.push_back(FactorOf(letter));
        compounds_.emplace_back(axis, shape[axes.size()]);
        axes.push_back(std::move(axis));
      }
    }
    return axes;
  }

  std::vector<AxisMap::Axes> AxesOf(const std::vector<Term>& terms, const Shapes& shapes) {
    std::vector<AxisMap::Axes> all;
    for (size_t at = 0; at < shapes.size(); ++at) {
      if (shapes[at] && at >= terms.size()) parsed_.Refuse("leaves out an operand or a result");
      all.push_back(shapes[at] ? AxesOf(terms[at], *shapes[at]) : AxisMap::Axes());
    }
    return all;
  }

  // Finds the size of the one factor that stands alone on no axis.
  void Solve(const AxisMap::Axis& axis, const SymbolicSize& size) {
    SymbolicSize product = 1;
    std::vector<uint32_t> open;
    for (const uint32_t factor : axis) {
      if (map_.factors[factor].size.kind() == SymbolicSize::Kind::kUnknown) {
        open.push_back(factor);
      } else {
        product = product * map_.factors[factor].size;
      }
    }
    if (open.size() == 1) map_.factors[open[0]].size = size / product;
    if (open.empty() && product.IsEqual(size) == false)
      parsed_.Refuse("has an axis that is not the product of its factors");
  }

  // Whether some operand and every result have it.
  bool IsShared(uint32_t factor) const {
    const auto has_it = [&](const AxisMap::Axes& axes) {
      return std::any_of(axes.begin(), axes.end(), [&](const AxisMap::Axis& axis) {
        return std::find(axis.begin(), axis.end(), factor) != axis.end();
      });
    };
    return std::any_of(map_.operands.begin(), map_.operands.end(), has_it) &&
           std::all_of(map_.results.begin(), map_.results.end(), has_it);
  }

  const ParsedAxisMap& parsed_;
  AxisMap map_;
  std::map<int, uint32_t> factors_;
  std::vector<std::pair<AxisMap::Axis, SymbolicSize>> compounds_;
};

ParsedAxisMap::ParsedAxisMap(std::string op, std::string text)
    : op_(std::move(op)), text_(std::move(text)) {
  std::string rest = text_;
  std::erase(rest, ' ');
  for (size_t mark = 0; (mark = rest.find_last_of("+~")) != std::string::npos; rest.resize(mark))
    (rest[mark] == '+' ? reduced_ : mixed_) += rest.substr(mark + 1);
  const size_t arrow = rest.find("->");
  if (arrow == std::string::npos) Refuse("has no '->'");
  operands_ = ReadTerms(std::string_view(rest).substr(0, arrow));
  results_ = ReadTerms(std::string_view(rest).substr(arrow + 2));
  for (const char letter : reduced_ + mixed_) {
    if (!absl::ascii_isalpha(letter) || rest.find(letter) == std::string::npos)
      Refuse("gives a role to something that is none of its letters");
  }
  if (rest.find_first_of(reduced_, arrow) != std::string::npos)
    Refuse("reduces a factor that a result has");
}

AxisMap ParsedAxisMap::For(const Shapes& operands, const Shapes& results) const {
  return Binding(*this).Bind(operands, results);
}

void ParsedAxisMap::Refuse(std::string_view problem) const {
  Fail("bad-axis-map", fmt::format("the axis map '{}' of {} {}", text_, op_, problem));
}

std::vector<ParsedAxisMap::Term> ParsedAxisMap::ReadTerms(std::string_view text) const {
  std::vector<Term> terms(1);
  while (!text.empty()) {
    Term& term = terms.back();
    const size_t close = text[0] == '(' ? text.find(')') : std::string_view::npos;
    size_t length = 1;
    if (text[0] == ',') {
      terms.emplace_back();
    } else if (text.starts_with(kEllipsis) &&
               std::find(term.begin(), term.end(), kEllipsis) == term.end()) {
      length = term.emplace_back(kEllipsis).size();
    } else if (close != std::string_view::npos && AreLetters(text.substr(1, close - 1))) {
      length = term.emplace_back(text.substr(1, close - 1)).size() + 2;
    } else if (text[0] == '1' || absl::ascii_isalpha(text[0])) {
      term.emplace_back(text.substr(0, text[0] == '1' ? 0 : 1));
    } else {
      Refuse(fmt::format("cannot be read at '{}'", text));
    }
    text.remove_prefix(length);
  }
  return terms;
}

}  // namespace anfer::detail
