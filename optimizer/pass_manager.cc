#include "optimizer/pass_manager.h"

#include <absl/algorithm/container.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <chrono>

#include "ir/suggestion.h"
#include "ir/verifier.h"
#include "optimizer/linked.h"
#include "optimizer/passes/passes.h"
#include "optimizer/rules/rule_sets.h"
#include "specialize/node_facts.h"
#include "specialize/prune.h"
#include "specialize/specializer.h"

namespace anfer::optimizer {

PassManager::PassManager()
    : passes_{{"partials"},
              {"selector-partials"},
              {"inline", Inline},
              {"tuples"},
              {kRewritePass},
              {"cse", MergeCommonSubexpressions},
              {"dead-code", specialize::RemoveDeadCode},
              {"closures", ConvertClosures},
              {"lower-loops", LinkedPasses().lower_loops},
              {"grad", LinkedPasses().differentiate},
              {"recompute", Recompute},
              {"tokens", AddStateTokens},
              {"control-dependencies", AddControlDependencies}},
      sets_(BuiltinRuleSets()) {
  for (Pass& pass : passes_) pass.is_builtin = true;
  SliceActivations(false);
}

void PassManager::SliceActivations(bool slices) {
  Register({.name = "prepare-recompute",
            .run = [slices](TypedModule& program) { return PrepareRecompute(program, slices); },
            .is_builtin = true});
}

void PassManager::Register(Pass pass) {
  std::erase_if(passes_, [&](const Pass& known) { return known.name == pass.name; });
  passes_.push_back(std::move(pass));
}

void PassManager::AddRule(Rule rule, const std::string& set, const std::string& pass) {
  auto found = absl::c_find_if(sets_, [&](const auto& known) { return known->name == set; });
  // Other managers may share the set, so it is copied.
  RuleSet longer = found != sets_.end() ? **found : RuleSet{set, pass};
  longer.rules.push_back(std::move(rule));
  if (absl::c_none_of(passes_, [&](const Pass& known) { return known.name == longer.pass; }))
    passes_.push_back({longer.pass});
  if (found == sets_.end()) found = sets_.emplace(found);
  *found = std::make_shared<const RuleSet>(std::move(longer));
}

void PassManager::Skip(std::span<const std::string> names, std::span<const std::string> pipeline) {
  if (names.empty()) return;
  std::vector<std::string> known;
  const auto note = [&](std::string_view name) {
    if (!absl::c_linear_search(known, name)) known.emplace_back(name);
  };
  for (const Pass& pass : passes_) {
    if (!absl::c_linear_search(pipeline, pass.name)) continue;
    note(pass.name);
    for (const auto& set : sets_) {
      if (set->pass != pass.name) continue;
      note(set->name);
      for (const Rule& rule : set->rules) note(rule.name);
    }
  }
  for (const std::string& name : names) {
    if (!absl::c_linear_search(known, name)) {
      throw ir::InputError("unknown-pass", {},
                           fmt::format("there is no pass or rule '{}' to skip{}; the names are {}",
                                       name, ir::DidYouMean(name, known), fmt::join(known, ", ")));
    }
    skipped_.push_back(name);
  }
}

bool PassManager::Skips(std::string_view name) const {
  return absl::c_linear_search(skipped_, name);
}

const Pass& PassManager::Find(const std::string& name) const {
  const auto found = absl::c_find_if(passes_, [&](const Pass& pass) { return pass.name == name; });
  if (found != passes_.end()) return *found;
  std::vector<std::string> known;
  for (const Pass& pass : passes_) known.push_back(pass.name);
  throw ir::InputError(
      "unknown-pass", {},
      fmt::format("there is no pass '{}'{}; the passes are specialize (only as the first), {}",
                  name, ir::DidYouMean(name, known), fmt::join(known, ", ")));
}

std::vector<const Rule*> PassManager::RulesOf(const Pass& pass) const {
  std::vector<const Rule*> rules;
  for (const auto& set : sets_) {
    const auto is_needed = [&](const Rule* rule) { return rule->name == set->needs_rule; };
    if (set->pass != pass.name || Skips(set->name) ||
        (set->needs_model && rewriting_.model == nullptr) ||
        (!set->needs_rule.empty() && absl::c_none_of(rules, is_needed))) {
      continue;
    }
    for (const Rule& rule : set->rules) {
      // The driver finds the nodes that cannot fail.
      if (!Skips(rule.name) && Covers(rewriting_.licence | Licence::kMaySucceed, rule.licence))
        rules.push_back(&rule);
    }
  }
  return rules;
}

void PassManager::Edit(specialize::TypedModule& program, std::span<const std::string> names) const {
  for (const std::string& name : names) Find(name);
  std::vector<const Pass*> idle;  // Those that have no work in the program as it is.
  for (const std::string& name : names) {
    if (Skips(name)) continue;
    const auto start = std::chrono::steady_clock::now();
    const Pass& pass = Find(name);
    if (!pass.is_builtin) program.EnsureCompact();
    if (pass.prepare) pass.prepare(program);
    RuleUses uses;
    const bool has_changed =
        !absl::c_linear_search(idle, &pass) &&
        (pass.run ? pass.run(program) : ApplyRules(program, RulesOf(pass), rewriting_, uses));
    if (has_changed || !pass.is_builtin) {
      idle.clear();
    } else {
      idle.push_back(&pass);
    }
    if (has_changed) compacts_ ? program.Compact() : program.Sweep();
    const std::chrono::duration<double, std::milli> time = std::chrono::steady_clock::now() - start;
    if (verifies_) {
      for (ir::Diagnostic& fault : ir::Verify(program.module())) {
        fault.message = fmt::format("after the pass '{}': {}", name, fault.message);
        throw ir::InputError(std::move(fault));
      }
    }
    if (observer_) observer_({name, has_changed, time.count(), program, uses});
  }
}

void PassManager::Run(specialize::TypedModule& program, std::span<const std::string> names) const {
  Edit(program, names);
  program.EnsureCompact();
}

specialize::TypedModule PassManager::Run(analysis::Analysis& analysis,
                                         std::span<const std::string> names) const {
  const bool specializes = !names.empty() && names[0] == "specialize";
  specialize::TypedModule program =
      specializes ? specialize::Specialize(analysis) : specialize::Annotated(analysis);
  if (!specializes) program.Compact();
  Run(program, names.subspan(specializes ? 1 : 0));
  return program;
}

std::vector<std::string> DefaultPipeline() {
  return {"lower-loops", "partials",  "selector-partials", "dead-code",  "prepare-recompute",
          "inline",      "tuples",    "partials",          "cse",        "dead-code",
          "grad",        "recompute", "closures",          kRewritePass, "cse",
          "dead-code",   "tokens"};
}

}  // namespace anfer::optimizer
