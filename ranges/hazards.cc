#include "ranges/hazards.h"

#include <fmt/format.h>

namespace anfer::ranges {
namespace {

constexpr std::string_view kDivisionByZero = "division-by-zero";
constexpr std::string_view kLogarithm = "log-of-negative";
constexpr std::string_view kRoot = "root-of-negative";
constexpr std::string_view kOverflow = "exp-overflow";
constexpr std::string_view kIndex = "index-outside";
constexpr std::string_view kMask = "infinite-in-half";

class Findings {
 public:
  explicit Findings(const Step& step) : step_(step) {}

  // `subject` and `trouble` make the message. It is certain if one channel always has it.
  void Check(size_t operand, std::string_view code, std::string_view subject,
             const std::string& trouble, const std::function<bool(Interval)>& may,
             const std::function<bool(Interval)>& must) {
    const Bounds& x = step_[operand];
    if (!may(x.hull())) return;
    bool is_possible = false;
    bool is_certain = false;
    for (size_t cell = 0; cell < x.boxes().size(); ++cell) {
      is_possible = is_possible || may(x.boxes()[cell]);
      is_certain = is_certain || (must(x.boxes()[cell]) && !x.may_be_nan());
    }
    if (!is_possible) return;
    const Port& port = step_.port(operand);
    const std::string extent = x.hull() == port.format.all()
                                   ? "can be any " + std::string(NameOf(port.dtype))
                                   : "lies in " + ToText(x.hull());
    found.push_back({std::string(is_certain ? "" : kPossible).append(code),
                     fmt::format("{} {} {}: it {}{}", subject, is_certain ? "is" : "may be",
                                 trouble, extent, Since(x))});
  }

  std::vector<Hazard> found;

 private:
  const Step& step_;
};

void CheckDivisor(Findings& findings, size_t operand) {
  findings.Check(
      operand, kDivisionByZero, "the divisor", "0", [](Interval x) { return x.Contains(0); },
      [](Interval x) { return x == Interval::Point(0); });
}

void CheckRoot(Findings& findings) {
  findings.Check(
      0, kRoot, "the operand of the root", "negative", [](Interval x) { return x.low < 0; },
      [](Interval x) { return x.high < 0; });
}

void CheckIndex(const Step& step, Findings& findings) {
  const std::optional<int> axis = step.Axis(0);
  // Where the table's size varies, the requirements say more than bounds can.
  const std::optional<int64_t> rows = axis ? step.port(0).size(*axis).number() : std::nullopt;
  if (!rows) return;
  const auto size = static_cast<double>(*rows);
  findings.Check(
      1, kIndex, "an index", fmt::format("outside its table of {}", *rows),
      [&](Interval x) { return x.low < -size || x.high >= size; },
      [&](Interval x) { return x.high < -size || x.low >= size; });
}

void CheckMask(const Step& step, const Port& port, Findings& findings) {
  if (!port.format.is_float() || BitWidth(port.dtype) < 32) return;
  const Interval x = port.bounds.hull();
  const double extreme = -x.low > x.high ? x.low : x.high;
  if (!x.is_finite() || Format::Of(DType::kFloat16).finite.Contains(extreme)) return;
  findings.found.push_back(
      {std::string(kMask), fmt::format("the constant {:.4g} of {} becomes infinite in float16",
                                       extreme, step.op.name)});
}

}  // namespace

std::string Since(const Bounds& bounds) { return bounds.cause ? ", since " + *bounds.cause : ""; }

std::vector<Hazard> HazardsOf(const Step& step) {
  const std::string& name = step.op.name;
  Findings findings(step);
  if (name == "Div" || name == "Mod" || name == "anfer::Divide" || name == "anfer::FloorDiv") {
    CheckDivisor(findings, 1);
  } else if (name == "Reciprocal") {
    CheckDivisor(findings, 0);
  } else if (name == "Sqrt") {
    CheckRoot(findings);
  } else if (name == "Pow" && step[1].single()) {
    const double exponent = *step[1].single();
    if (exponent != std::trunc(exponent)) CheckRoot(findings);
    if (exponent < 0) CheckDivisor(findings, 0);
  } else if (name == "Log") {
    findings.Check(
        0, kLogarithm, "the operand of the logarithm", "0 or negative",
        [](Interval x) { return x.low <= 0; }, [](Interval x) { return x.high <= 0; });
  } else if (name == "Exp" && step.format().is_float()) {
    const double limit = std::log(step.format().finite.high);
    findings.Check(
        0, kOverflow, "the exponent",
        fmt::format("above {:.4g}, where {} overflows", limit, NameOf(step.result().dtype)),
        [&](Interval x) { return x.high > limit; }, [&](Interval x) { return x.low > limit; });
  } else if (name == "Gather" || name == "GatherElements" || name == "ScatterElements") {
    CheckIndex(step, findings);
  } else if (name == "ConstantOfShape") {
    CheckMask(step, step.result(), findings);
  } else if (name == "Add" || name == "Sub" || name == "Mul" || name == "Where" ||
             name == "Expand" || name == "Trilu") {
    for (const Port& input : step.inputs) {
      if (input.bounds.weight) CheckMask(step, input, findings);
    }
  }
  return std::move(findings.found);
}

bool IsHazard(std::string_view code) {
  if (code.starts_with(kPossible)) code.remove_prefix(kPossible.size());
  for (const std::string_view each :
       {kDivisionByZero, kLogarithm, kRoot, kOverflow, kIndex, kMask}) {
    if (code == each) return true;
  }
  return false;
}

}  // namespace anfer::ranges
