#include "anfer/profile.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <numeric>

#include "analysis/symbolic/periodic_set.h"
#include "anfer/files.h"
#include "api/convert.h"
#include "api/infer/deploy/input_sizes.h"
#include "api/infer/deploy/profile_text.h"
#include "api/infer/deploy/witness.h"
#include "api/state.h"

namespace anfer {
namespace {

using analysis::ConditionId;
using analysis::SizeId;
using detail::HoldsAt;
using detail::Point;
using detail::ValueAt;
using detail::Wish;

constexpr std::string_view kEndNames[] = {"minimum", "optimum", "maximum"};

class Profiler {
 public:
  explicit Profiler(const Result& result) : result_(result), sizes_(result) {
    accepted_ = sizes_.Accepted(result);
    std::vector<ConditionId> cases;
    for (const Case& each : result.cases())
      cases.push_back(algebra_.And(sizes_.Accepted(each.result)));
    if (!cases.empty()) accepted_.push_back(algebra_.Or(cases));
  }

  Profile Run(const std::vector<SizeRange>& ranges) && {
    ChooseInputs();
    for (const SizeRange& range : ranges) AddRange(range);
    AddFollowers();
    Profile::Three<Point> points;
    points[0] = Solve(ranges, 0, {}, {});
    points[2] = Solve(ranges, 2, points[0], {});
    points[1] = Solve(ranges, 1, points[0], points[2]);
    for (const SizeId size : sizes_.sizes()) {
      profile_.sizes.push_back(
          {sizes_.Spell(size), {points[0][size], points[1][size], points[2][size]}});
    }
    for (const Value* input : inputs_) {
      Profile::Input& shown = profile_.inputs.emplace_back(Profile::Input{input->name, {}});
      for (size_t end = 0; end < points.size(); ++end) {
        std::optional<std::vector<int64_t>> shape = sizes_.ShapeAt(input->type, points[end]);
        if (!shape) Refuse(fmt::format("the shape of input '{}' overflows", input->name));
        shown.shapes[end] = std::move(*shape);
      }
    }
    Explain(ranges, points);
    detail::SpellProfile(profile_);
    return std::move(profile_);
  }

 private:
  [[noreturn]] static void Refuse(std::string message) {
    detail::Fail("bad-range", std::move(message));
  }

  // An input that options have made static is still dynamic in the file.
  void ChooseInputs() {
    const auto& program = detail::Access::StateOf(result_)->program;
    std::map<std::string, Type> declared = detail::Access::Wrap<Program>(program).InputTypes();
    const auto is_static = [](const Type& type) {
      return type.shape && std::ranges::all_of(*type.shape, [](const Size& size) {
               return size.number().has_value();
             });
    };
    for (const Value& input : result_.inputs()) {
      if (is_static(input.type) && is_static(declared[input.name])) continue;
      if (input.type.kind != Type::Kind::kTensor || !input.type.shape) {
        Refuse(
            fmt::format("input '{}' is {}; a profile needs a tensor of known rank, which "
                        "--input can state",
                        input.name, input.type.ToString()));
      }
      inputs_.push_back(&input);
      for (const Size& size : *input.type.shape) axes_.push_back(sizes_.reader().Read(size));
    }
  }

  bool HasWish(SizeId size) const { return std::ranges::count(wishes_, size, &Wish::symbol) > 0; }

  void AddRange(const SizeRange& range) {
    const SizeId size = sizes_.reader().Find(range.name);
    if (std::ranges::count(sizes_.sizes(), size) == 0) {
      std::vector<std::string> names;
      for (const SizeId each : sizes_.sizes()) names.push_back(sizes_.Spell(each));
      Refuse(fmt::format("there is no size '{}'{}; the inputs' open sizes are {}", range.name,
                         DidYouMean(range.name, names),
                         names.empty() ? "none" : fmt::to_string(fmt::join(names, ", "))));
    }
    if (HasWish(size)) Refuse(fmt::format("the size '{}' is given two ranges", range.name));
    const int64_t optimum = range.optimum.value_or(range.lowest);
    if (range.lowest < 0 || range.lowest > optimum || optimum > range.highest ||
        range.highest > detail::kLargestSought) {
      Refuse(fmt::format("the range of '{}' must rise, from 0 or more to at most {}", range.name,
                         detail::kLargestSought));
    }
    wishes_.push_back({size, {range.lowest, range.highest}});
  }

  // Whether the comparison gives `size`, or its least value, once the wished sizes are chosen.
  bool Gives(ConditionId comparison, SizeId size) const {
    using Kind = analysis::ConditionNode::Kind;
    const analysis::SizeTable& table = algebra_.table();
    const analysis::ConditionNode& node = table[comparison];
    if (node.kind != Kind::kZero && node.kind != Kind::kNonNegative) return false;
    const SizeId rest = algebra_.Substitute(
        node.size, [&](SizeId each) { return each == size ? analysis::SmallSize(0) : each; });
    const SizeId term = algebra_.Sub(node.size, rest);
    const int64_t factor = ValueAt(algebra_, term, Point{{size, 1}}).value_or(0);
    if (factor == 0 || term != algebra_.Mul(algebra_.Constant(factor), size)) return false;
    return IsChosen(rest) && (node.kind == Kind::kZero || (factor > 0 && !table.AsConstant(rest)));
  }

  bool IsChosen(SizeId formula) const {
    bool is_chosen = formula.valid();
    if (is_chosen)
      algebra_.table().ForEachSymbol(formula, [&](SizeId each) { is_chosen &= HasWish(each); });
    return is_chosen;
  }

  // The condition by which a size follows those that have wishes, or the invalid id.
  ConditionId TieOf(SizeId size, const std::vector<ConditionId>& conjuncts) const {
    if (const SizeId named = sizes_.FormulaInName(size); named.valid())
      return IsChosen(named) ? algebra_.Equal(size, named) : ConditionId{};
    for (const ConditionId conjunct : conjuncts) {
      if (Gives(conjunct, size)) return conjunct;
    }
    // Among alternatives, as where two sizes broadcast, an equation is the one that is meant. That
    // of the most sizes is the general one: total == past + sequence, not total == sequence.
    ConditionId widest;
    size_t most = 1;
    for (const ConditionId conjunct : conjuncts) {
      for (const ConditionId way : algebra_.table()[conjunct].parts) {
        if (algebra_.table()[way].kind != analysis::ConditionNode::Kind::kZero) continue;
        ir::HashSet<SizeId> tied;
        algebra_.table().ForEachSymbol(way, [&](SizeId each) { tied.insert(each); });
        if (tied.size() > most && Gives(way, size))
          std::tie(widest, most) = std::pair(way, tied.size());
      }
    }
    return widest;
  }

  bool Follow(SizeId size, const std::vector<ConditionId>& conjuncts) {
    const ConditionId tie = TieOf(size, conjuncts);
    if (!tie.valid()) return false;
    accepted_.push_back(tie);
    ties_.push_back(tie);
    wishes_.push_back({size, {0, detail::kLargestSought}, 0});
    profile_.notes.push_back(
        sizes_.FormulaInName(size).valid()
            ? fmt::format("'{}' is what its name says", sizes_.Spell(size))
            : fmt::format("{} is the least that meets {}", sizes_.Spell(size), sizes_.Spell(tie)));
    return true;
  }

  // It does not ask for the sizes that would follow the others.
  [[noreturn]] void AskForRanges(std::vector<SizeId> open,
                                 const std::vector<ConditionId>& conjuncts) {
    for (const SizeId size : open) wishes_.push_back({size, {}});
    // A sum should follow its parts, rather than a part the sum.
    for (const bool sums_only : {true, false}) {
      std::erase_if(open, [&](SizeId size) {
        const ConditionId tie = TieOf(size, conjuncts);
        if (!tie.valid()) return false;
        bool is_sum = true;
        algebra_.table().ForEachSymbol(tie, [&](SizeId part) {
          is_sum &= algebra_.With(tie).IsLessEqual(part, size) == analysis::Truth::kYes;
        });
        return (is_sum || !sums_only) &&
               std::erase_if(wishes_, [&](const Wish& wish) { return wish.symbol == size; }) > 0;
      });
    }
    std::vector<std::string> missing;
    for (const SizeId size : open) missing.push_back(sizes_.Spell(size));
    Refuse(fmt::format(
        "no range is given for '{}'; add one like --range '{}=1:8', or fix the size with --dim",
        fmt::join(missing, "', '"), missing.at(0)));
  }

  void AddFollowers() {
    // The cases that only excuse an empty input would hide the ties.
    const std::vector<Wish> not_empty = sizes_.Wishes({}, 1, 1);
    std::vector<ConditionId> conjuncts = WithinRanges(algebra_, accepted_, not_empty);
    for (const Case& each : result_.cases()) {
      for (const ConditionId conjunct :
           WithinRanges(algebra_, sizes_.Accepted(each.result), not_empty)) {
        if (!analysis::SoleSymbol(algebra_.table(), conjunct).valid())
          conjuncts.push_back(conjunct);
      }
    }
    std::vector<SizeId> open = sizes_.sizes();
    while (std::erase_if(
               open, [&](SizeId size) { return HasWish(size) || Follow(size, conjuncts); }) > 0) {
    }
    if (!open.empty()) AskForRanges(open, conjuncts);
    for (const Wish& wish : sizes_.Wishes(accepted_, 0, 0)) {
      if (!HasWish(wish.symbol)) wishes_.push_back(wish);
    }
  }

  // One end of the profile, on no axis below `floor` or above `ceiling` unless that is empty.
  Point Solve(const std::vector<SizeRange>& ranges, size_t end, const Point& floor,
              const Point& ceiling) const {
    constexpr int64_t kSteps = 2'000'000;
    std::vector<Wish> wishes = wishes_;
    for (size_t at = 0; at < ranges.size(); ++at) {
      const SizeId size = wishes[at].symbol;
      const std::optional<int64_t> asked = Asked(ranges[at], end);
      wishes[at].target = asked ? *asked : std::midpoint(floor.at(size), ceiling.at(size));
    }
    std::vector<ConditionId> conditions = accepted_;
    for (const SizeId axis : axes_) {
      const auto at = [&](const Point& point) {
        return algebra_.Constant(ValueAt(algebra_, axis, point).value_or(0));
      };
      conditions.push_back(algebra_.LessEqual(at(floor), axis));
      if (!ceiling.empty()) conditions.push_back(algebra_.LessEqual(axis, at(ceiling)));
    }
    detail::Sought sought = FindPoint(algebra_, conditions, wishes, kSteps);
    if (sought.point) return std::move(*sought.point);
    const std::string_view verdict = sought.gave_up
                                         ? "the search found no sizes in these ranges that"
                                         : "no sizes in these ranges";
    Refuse(fmt::format("{} meet {}", verdict, Obstacle(wishes)));
  }

  static std::optional<int64_t> Asked(const SizeRange& range, size_t end) {
    if (end == 1) return range.optimum;
    return end == 0 ? range.lowest : range.highest;
  }

  // Some of the conditions that no sizes meet together.
  std::string Obstacle(const std::vector<Wish>& wishes) const {
    constexpr int64_t kSteps = 20'000;
    std::vector<ConditionId> needed = accepted_;
    for (size_t at = needed.size(); at-- > 0;) {
      std::vector<ConditionId> fewer = needed;
      fewer.erase(fewer.begin() + static_cast<ptrdiff_t>(at));
      const detail::Sought sought = FindPoint(algebra_, fewer, wishes, kSteps);
      if (!sought.point && !sought.gave_up) needed = std::move(fewer);
    }
    return needed.empty() ? "the inputs' shapes" : "the requirements: " + Listed(needed);
  }

  std::string Listed(const std::vector<ConditionId>& conditions) const {
    std::vector<std::string> texts;
    for (const ConditionId condition : conditions) {
      const std::string text = sizes_.Spell(condition);
      if (std::ranges::count(texts, text) == 0) texts.push_back(text);
    }
    return fmt::to_string(fmt::join(texts, "; "));
  }

  void Explain(const std::vector<SizeRange>& ranges, const Profile::Three<Point>& points) {
    for (size_t at = 0; at < ranges.size(); ++at) {
      for (size_t end = 0; end < points.size(); ++end) {
        const int64_t value = points[end].at(wishes_[at].symbol);
        const int64_t asked = Asked(ranges[at], end).value_or(value);
        if (value == asked) continue;
        profile_.notes.push_back(fmt::format("the {} of {} is {}, not {}, to meet the requirements",
                                             kEndNames[end], ranges[at].name, value, asked));
      }
    }
    std::vector<Wish> box;
    for (const SizeId size : sizes_.sizes()) {
      const auto [lowest, highest] = std::minmax(points[0].at(size), points[2].at(size));
      box.push_back({size, {lowest, highest}});
    }
    std::vector<ConditionId> between = WithinRanges(algebra_, sizes_.Accepted(result_), box);
    const detail::Premises tied(algebra_, ties_);
    std::erase_if(between, [&](ConditionId each) { return tied.Prove(each); });
    if (!between.empty())
      profile_.notes.push_back("shapes in between must meet " + Listed(between));
    for (const Case& each : result_.cases()) {
      const ConditionId taken = algebra_.And(sizes_.Accepted(each.result));
      std::vector<std::string_view> ends;
      for (size_t end = 0; end < points.size(); ++end) {
        if (HoldsAt(algebra_, taken, points[end])) ends.push_back(kEndNames[end]);
      }
      if (ends.empty()) continue;
      profile_.notes.push_back(
          fmt::format("chosen for the case {}: {}", each.condition, fmt::join(ends, ", ")));
    }
    if (std::ranges::count(result_.diagnostics(), "unknown-operator", &Diagnostic::code) > 0)
      profile_.notes.emplace_back("what the unknown operators require is not taken into account");
  }

  const Result& result_;
  const detail::InputSizes sizes_;
  const analysis::Algebra& algebra_ = sizes_.algebra();
  std::vector<ConditionId> accepted_;
  std::vector<ConditionId> ties_;  // Those of them by which a size follows others.
  std::vector<const Value*> inputs_;
  std::vector<SizeId> axes_;
  std::vector<Wish> wishes_;  // First one for each range, in its order.
  Profile profile_;
};

}  // namespace

Profile ProfileOf(const Result& result, const std::vector<SizeRange>& ranges) {
  result.OrThrow();
  return Profiler(result).Run(ranges);
}

}  // namespace anfer
