#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "optimizer/rule_driver.h"
#include "specialize/typed_module.h"

namespace anfer::analysis {
class Analysis;
}

namespace anfer::optimizer {

struct RuleSet;

// The pass that applies the rules on operators, for the VM and for ONNX models alike.
inline constexpr const char* kRewritePass = "rewrite";

struct Pass {
  std::string name;
  // Edits the program in place, and returns whether it changed anything. A pass without this
  // function applies the rule sets that name it.
  std::function<bool(specialize::TypedModule&)> run;
  // If set, it is shown the program before the pass edits it.
  std::function<void(const specialize::TypedModule&)> prepare;
  // Such a pass takes a program with garbage, and is not repeated on one in which it found no work.
  bool is_builtin = false;
};

struct PassReport {
  std::string_view name;
  bool has_changed;
  double milliseconds;
  const specialize::TypedModule&
      program;  // As the pass left it: with garbage, unless each is compacted.
  const RuleUses& uses;
};

// Runs passes by name. Copies are cheap, so a caller adjusts its own.
class PassManager {
 public:
  // Knows the passes of passes/passes.h and the rules of rules/rule_sets.h.
  PassManager();

  // Replaces a pass of the same name.
  void Register(Pass pass);
  // Appends a rule to the set. A new set comes after the others of `pass`, which may be new too.
  void AddRule(Rule rule, const std::string& set, const std::string& pass = kRewritePass);
  // Leaves out passes, rule sets and rules. Throws ir::InputError for a name that is none of those
  // in `pipeline`.
  void Skip(std::span<const std::string> names, std::span<const std::string> pipeline);
  bool Skips(std::string_view name) const;

  void SetRewriteOptions(const RewriteOptions& options) { rewriting_ = options; }
  // Whether preparing a recompute scope marks outputs to be stored sharded across devices.
  void SliceActivations(bool slices);
  // Checks the program's structure after every pass, and blames the pass for a fault.
  void VerifyEach(bool verifies) { verifies_ = verifies; }
  // For an observer that shows the program.
  void CompactEach(bool compacts) { compacts_ = compacts; }
  // For timing, counting and printing.
  void AfterEach(std::function<void(const PassReport&)> observer) {
    observer_ = std::move(observer);
  }

  // Takes and leaves a swept program. Throws ir::InputError, before any pass runs, for a name that
  // is not known.
  void Edit(specialize::TypedModule& program, std::span<const std::string> names) const;
  // The same, and leaves it compact.
  void Run(specialize::TypedModule& program, std::span<const std::string> names) const;
  // Starts from the analysed program as it was written; or specialized, if the first name is
  // "specialize". The analysis must have found no error.
  specialize::TypedModule Run(analysis::Analysis& analysis,
                              std::span<const std::string> names) const;

 private:
  const Pass& Find(const std::string& name) const;
  // Those that the pass applies, given the options and what is skipped.
  std::vector<const Rule*> RulesOf(const Pass& pass) const;

  std::vector<Pass> passes_;
  std::vector<std::shared_ptr<const RuleSet>> sets_;
  std::vector<std::string> skipped_;
  RewriteOptions rewriting_;
  bool verifies_ = false;
  bool compacts_ = false;
  std::function<void(const PassReport&)> observer_;
};

// The passes that prepare a specialized program for the VM, in order. The last encodes effects.
std::vector<std::string> DefaultPipeline();

}  // namespace anfer::optimizer
