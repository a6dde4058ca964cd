// The differences that only some calls show.

#include <fmt/format.h>

#include <algorithm>

#include "analysis/engine/analysis.h"
#include "api/infer/deploy/differences.h"
#include "api/state.h"

namespace anfer::detail {
namespace {

using enum Difference::Kind;

const Diagnostic* FirstUnknownOperator(const Result& result) {
  const auto found = std::ranges::find(result.diagnostics(), "unknown-operator", &Diagnostic::code);
  return found == result.diagnostics().end() ? nullptr : &*found;
}

// A branch or loop inside which a run may fail for its sizes. What it requires there is not among
// the result's requirements.
std::optional<std::string> HiddenRequirement(const Result& result) {
  const analysis::Inference& inference = InferenceOf(result);
  const auto may_fail = [](const analysis::Summary& summary) {
    using analysis::Problem;
    using analysis::RawClaim;
    return std::ranges::count(summary.problems, Problem::Kind::kMustFail, &Problem::kind) > 0 ||
           std::ranges::count(summary.claims, RawClaim::Kind::kRequirement, &RawClaim::kind) > 0;
  };
  // Each context, with the first conditional call on a way to it.
  std::vector<std::pair<const analysis::Summary*, ir::NodeId>> ways = {
      {&inference.entry_context(), {}}};
  ir::HashSet<std::pair<const analysis::Summary*, bool>> seen;
  for (size_t next = 0; next < ways.size(); ++next) {
    const auto [summary, guard] = ways[next];
    if (guard.valid() && may_fail(*summary)) return inference.module().PlaceOf(guard).node;
    for (const analysis::CallEdge& call : summary->calls) {
      const ir::NodeId first = !guard.valid() && call.is_conditional ? call.node : guard;
      if (call.callee != nullptr && seen.emplace(call.callee, first.valid()).second)
        ways.emplace_back(call.callee, first);
    }
  }
  return std::nullopt;
}

bool HaveOtherNumbers(const Type& a, const Type& b) {
  if (!FormChange(a, b).empty()) return true;
  // A list may have no items.
  if (a.kind == Type::Kind::kTuple && b.kind == Type::Kind::kTuple)
    return !std::ranges::equal(a.items, b.items, std::not_fn(HaveOtherNumbers));
  const auto may_agree = [](const Size& x, const Size& y) {
    return !x.number() || !y.number() || x == y;
  };
  return a.shape && b.shape && !std::ranges::equal(*a.shape, *b.shape, may_agree);
}

// The calls that take one case of the old model and one of the new.
class CallComparison {
 public:
  CallComparison(Comparison& models, Witnesses& witnesses, const Result& before,
                 std::vector<ConditionId> conditions)
      : models_(models),
        witnesses_(witnesses),
        algebra_(models.sizes.algebra()),
        before_(before),
        accepted_(algebra_, conditions),
        taken_(std::move(conditions)) {}

  void CheckDeclaredSizes() {
    for (const DeclaredSize& size : models_.declared) {
      const ConditionId fits = algebra_.Equal(size.given, size.declared);
      if (accepted_.Prove(fits)) continue;
      if (fits.valid()) relied_on_.push_back(fits);
      const std::string change =
          fmt::format("axis {} of input '{}' was {} and must be {}", size.axis, size.input,
                      models_.sizes.Spell(size.given), models_.sizes.Spell(size.declared));
      // Runtimes hold an input to a declared number, but not all to a name that it shares.
      const Trial* trial = Refute(accepted_, fits, [&](const Trial& each) {
        return size.is_number || (!each.after.ok() && IsOldKnown());
      });
      Report(trial, "input-size", size.input, change, std::to_string(size.axis));
    }
  }

  // Reports the calls that no case of the new model takes.
  void CheckCovered(ConditionId some_case) {
    if (accepted_.Prove(some_case)) return;
    const Trial* trial = Refute(accepted_, some_case, Fails());
    Report(trial, "case", "", "some calls take none of the new model's cases that can succeed");
  }

  void CheckRequirements(const Result& after) {
    for (const Condition& each : after.assumptions()) Check(each, "assumption", "assumes");
    for (const Condition& each : after.requirements()) Check(each, "requirement", "requires");
    const std::optional<std::string> node = HiddenRequirement(after);
    if (!node) return;
    std::vector<ConditionId> others_met = taken_;
    others_met.insert(others_met.end(), relied_on_.begin(), relied_on_.end());
    others_met.insert(others_met.end(), required_.begin(), required_.end());
    const Trial* trial = witnesses_.Find(others_met, Fails());
    Report(
        trial, "inner-requirement", *node,
        trial != nullptr
            ? "the new model fails inside a branch or a loop"
            : fmt::format("what the new model requires inside '{}' is compared only at some sizes",
                          *node));
  }

  void CheckOutputs(const Result& after) {
    std::vector<ConditionId> conditions = taken_;
    conditions.insert(conditions.end(), relied_on_.begin(), relied_on_.end());
    conditions.insert(conditions.end(), required_.begin(), required_.end());
    const Premises both(algebra_, std::move(conditions));
    std::map<std::string, const Type*> types;
    for (const Value& output : after.outputs()) types[output.name] = &output.type;
    for (const auto& [name, was] : before_.outputs()) {
      if (types.contains(name)) CheckOutput(both, name, was, *types[name]);
    }
  }

 private:
  // Otherwise the old model may refuse a call that meets its requirements.
  bool IsOldKnown() const { return FirstUnknownOperator(models_.before) == nullptr; }
  Witnesses::Test Fails() const {
    return [this](const Trial& trial) { return !trial.after.ok() && IsOldKnown(); };
  }

  const Trial* Refute(const Premises& premises, ConditionId claim, const Witnesses::Test& test) {
    return claim.valid() ? witnesses_.Find(premises.With(algebra_.Not(claim)), test) : nullptr;
  }

  void Report(const Trial* trial, const std::string& code, const std::string& subject,
              const std::string& message, const std::string& detail = "") {
    models_.Add({trial != nullptr ? kBreak : kUndecided, code, subject, message,
                 trial != nullptr ? trial->example : Difference::Example()},
                detail);
  }

  void Check(const Condition& condition, const std::string& code, std::string_view verb) {
    const ConditionId claim = models_.translation.ReadCondition(condition.text);
    std::vector<ConditionId> conditions = taken_;
    conditions.insert(conditions.end(), relied_on_.begin(), relied_on_.end());
    // The calls that these leave out have been reported.
    const Premises premises(algebra_, std::move(conditions));
    if (premises.Prove(claim)) return;
    const bool is_required = code == "requirement";
    if (!claim.valid() && !is_required && HadAssumption(condition)) return;
    const Trial* trial = Refute(premises, claim, [&](const Trial& each) {
      return (is_required || !each.after.ok()) && IsOldKnown();
    });
    if (claim.valid()) (is_required ? required_ : relied_on_).push_back(claim);
    const bool is_spelled = claim.valid() && claim != analysis::kNever;
    const std::string text = is_spelled ? models_.sizes.Spell(claim) : condition.text;
    Report(trial, code, condition.node,
           fmt::format("the new model {} {}, at '{}'", verb, text, condition.node), text);
  }

  // One that speaks of a size which depends on the data.
  bool HadAssumption(const Condition& condition) const {
    return std::ranges::any_of(before_.assumptions(), [&](const Condition& earlier) {
      return earlier.text == condition.text && earlier.node == condition.node;
    });
  }

  // Collects what makes two types of one form equal. False if that is not all.
  bool Equate(const Type& was, const Type& is, std::vector<ConditionId>& claims) const {
    const bool has_elements = was.items.empty() && was.kind != Type::Kind::kTuple;
    bool is_whole = was.kind == is.kind && was.kind != Type::Kind::kUnknown &&
                    (!has_elements || (was.dtype == is.dtype && was.dtype != DType::kUnknown));
    if (!is_whole) return false;
    for (size_t at = 0; at < was.items.size(); ++at)
      is_whole = Equate(was.items[at], is.items[at], claims) && is_whole;
    if (!was.shape || !is.shape) return is_whole && !has_elements;
    for (size_t axis = 0; axis < was.shape->size(); ++axis) {
      const ConditionId equal = algebra_.Equal(models_.sizes.reader().Read((*was.shape)[axis]),
                                               models_.translation.Read((*is.shape)[axis]));
      if (equal.valid()) claims.push_back(equal);
      is_whole = is_whole && equal.valid();
    }
    return is_whole;
  }

  Type Translated(Type type) const {
    for (Type& item : type.items) item = Translated(item);
    if (!type.shape) return type;
    for (Size& size : *type.shape) {
      const SizeId read = models_.translation.Read(size);
      if (!read.valid() || size.number()) continue;
      const std::string text = models_.sizes.Spell(read);
      size = algebra_.table().AsSymbol(read) != nullptr ? Size::Named(text) : Size(text);
    }
    return type;
  }

  void CheckOutput(const Premises& both, const std::string& name, const Type& was, const Type& is) {
    const std::string message = fmt::format("output '{}' was {} and is {}", name, was.ToString(),
                                            Translated(is).ToString());
    const Witnesses::Test differs = [&](const Trial& trial) {
      const Type* a = trial.before.Find(name);
      const Type* b = trial.after.Find(name);
      return trial.after.ok() && a != nullptr && b != nullptr && HaveOtherNumbers(*a, *b);
    };
    if (const std::string_view change = FormChange(was, is); !change.empty()) {
      const std::string code = "output-" + std::string(change);
      if (models_.before.cases().empty() && models_.after.cases().empty())
        return models_.Add({kBreak, code, name, message});
      return Report(Refute(both, analysis::kNever, differs), code, name, message);
    }
    std::vector<ConditionId> claims;
    const bool is_whole = Equate(was, is, claims);
    std::erase_if(claims, [&](ConditionId claim) { return both.Prove(claim); });
    if (is_whole && claims.empty()) return;
    // Numbers may decide what the formulas leave open.
    if (!is_whole) claims.push_back(analysis::kNever);
    const Trial* trial = nullptr;
    for (size_t at = 0; at < claims.size() && trial == nullptr; ++at)
      trial = Refute(both, claims[at], differs);
    if (trial != nullptr || is_whole) return Report(trial, "output-shape", name, message);
    const std::string type = was.ToString();
    const bool reads_alike = type == Translated(is).ToString();
    Report(nullptr, "output-shape", name,
           (reads_alike ? fmt::format("output '{}' is {} in both", name, type) : message) +
               ", but the inputs' sizes alone do not give its shape");
  }

  Comparison& models_;
  Witnesses& witnesses_;
  const analysis::Algebra& algebra_;
  const Result& before_;
  const Premises accepted_;
  const std::vector<ConditionId> taken_;
  // What the new model's analysis rests on, and what it requires, beyond the old model's.
  std::vector<ConditionId> relied_on_;
  std::vector<ConditionId> required_;
};

}  // namespace

void CompareCalls(Comparison& models, Witnesses& witnesses) {
  const analysis::Algebra& algebra = models.sizes.algebra();
  if (const Diagnostic* unknown = FirstUnknownOperator(models.after)) {
    models.Add({kUndecided, "unknown-operator", unknown->node,
                fmt::format("what the new model requires at '{}' is not known: {}", unknown->node,
                            unknown->message)});
  }
  // A case whose condition the old model's names cannot spell would hide its calls.
  std::vector<Case> new_cases = CasesOrWhole(models.after);
  std::erase_if(new_cases, [](const Case& each) { return !each.result.ok(); });
  std::vector<ConditionId> choices;
  for (const Case& each : new_cases) {
    choices.push_back(each.condition.empty() ? analysis::kAlways
                                             : models.translation.ReadCondition(each.condition));
  }
  if (!std::ranges::all_of(choices, &ConditionId::valid)) {
    models.Add({kUndecided, "case", "", "the new model's cases depend on inputs that changed"});
    new_cases = {{"", models.after}};
    choices = {analysis::kAlways};
  }
  for (const Case& old_case : CasesOrWhole(models.before)) {
    if (!old_case.result.ok()) continue;
    const Premises accepted(algebra, models.sizes.Accepted(old_case.result));
    CallComparison(models, witnesses, old_case.result, accepted.With(analysis::kAlways))
        .CheckCovered(algebra.Or(choices));
    for (size_t at = 0; at < new_cases.size(); ++at) {
      if (choices[at] != analysis::kAlways && accepted.Prove(algebra.Not(choices[at]))) continue;
      CallComparison calls(models, witnesses, old_case.result, accepted.With(choices[at]));
      calls.CheckDeclaredSizes();
      calls.CheckRequirements(new_cases[at].result);
      calls.CheckOutputs(new_cases[at].result);
    }
  }
}

}  // namespace anfer::detail
