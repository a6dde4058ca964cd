#include "optimizer/pass_manager.h"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>

#include "ir/verifier.h"
#include "optimizer/passes/passes.h"
#include "specialize/copier.h"
#include "specialize/node_facts.h"
#include "specialize/prune.h"
#include "specialize/specializer.h"

namespace anfer::optimizer {

PassManager::PassManager()
    : passes_{{"partials", EliminatePartials},
              {"selector-partials", EliminateSelectorPartials},
              {"inline", Inline},
              {"tuples", SimplifyTuples},
              {"cse", MergeCommonSubexpressions},
              {"dead-code", specialize::RemoveDeadCode},
              {"closures", ConvertClosures},
              {"lower-loops", LowerLoops},
              {"grad", Differentiate},
              {"recompute", Recompute},
              {"tokens", AddStateTokens},
              {"control-dependencies", AddControlDependencies}} {
  SliceActivations(false);
}

void PassManager::SliceActivations(bool slices) {
  Register({"prepare-recompute", [slices](specialize::TypedModule& program) {
              return PrepareRecompute(program, slices);
            }});
}

void PassManager::Register(Pass pass) {
  std::erase_if(passes_, [&](const Pass& known) { return known.name == pass.name; });
  passes_.push_back(std::move(pass));
}

const Pass& PassManager::Find(const std::string& name) const {
  const auto found = std::find_if(passes_.begin(), passes_.end(),
                                  [&](const Pass& pass) { return pass.name == name; });
  if (found != passes_.end()) return *found;
  std::string known = "specialize (only as the first)";
  for (const Pass& pass : passes_) known += ", " + pass.name;
  throw ir::InputError("unknown-pass", {},
                       fmt::format("there is no pass '{}'; the passes are {}", name, known));
}

void PassManager::Run(specialize::TypedModule& program, std::span<const std::string> names) const {
  for (const std::string& name : names) Find(name);
  for (const std::string& name : names) {
    const auto start = std::chrono::steady_clock::now();
    const bool has_changed = Find(name).run(program);
    if (has_changed) program = specialize::Compacted(program);
    const std::chrono::duration<double, std::milli> time = std::chrono::steady_clock::now() - start;
    if (verifies_) {
      for (ir::Diagnostic& fault : ir::Verify(program.module())) {
        fault.message = fmt::format("after the pass '{}': {}", name, fault.message);
        throw ir::InputError(std::move(fault));
      }
    }
    if (observer_) observer_({name, has_changed, time.count(), program});
  }
}

specialize::TypedModule PassManager::Run(analysis::Analysis& analysis,
                                         std::span<const std::string> names) const {
  const bool specializes = !names.empty() && names[0] == "specialize";
  specialize::TypedModule program = specializes
                                        ? specialize::Specialize(analysis)
                                        : specialize::Compacted(specialize::Annotated(analysis));
  Run(program, names.subspan(specializes ? 1 : 0));
  return program;
}

std::vector<std::string> DefaultPipeline() {
  return {"lower-loops", "partials",  "selector-partials", "dead-code", "prepare-recompute",
          "inline",      "tuples",    "partials",          "cse",       "dead-code",
          "grad",        "recompute", "closures",          "cse",       "dead-code",
          "tokens"};
}

}  // namespace anfer::optimizer
