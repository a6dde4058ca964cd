#pragma once

#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "specialize/typed_module.h"

namespace anfer::analysis {
class Analysis;
}

namespace anfer::optimizer {

struct Pass {
  std::string name;
  // Whether it changed the program.
  std::function<bool(specialize::TypedModule&)> run;
};

struct PassReport {
  std::string_view name;
  bool has_changed;
  double milliseconds;
  const specialize::TypedModule& program;  // As the pass left it.
};

class PassManager {
 public:
  // Knows the passes of passes/passes.h.
  PassManager();

  // Replaces a pass of the same name.
  void Register(Pass pass);
  // Whether preparing a recompute scope marks outputs to be stored sharded across devices.
  void SliceActivations(bool slices);
  // Checks the program's structure after every pass, and blames the pass for a fault.
  void VerifyEach(bool verifies) { verifies_ = verifies; }
  // For timing and printing.
  void AfterEach(std::function<void(const PassReport&)> observer) {
    observer_ = std::move(observer);
  }

  // Throws ir::InputError, before any pass runs, for a name that is not known.
  void Run(specialize::TypedModule& program, std::span<const std::string> names) const;
  // Starts from the analysed program as it was written; or specialized, if the first name is
  // "specialize". The analysis must have found no error.
  specialize::TypedModule Run(analysis::Analysis& analysis,
                              std::span<const std::string> names) const;

 private:
  const Pass& Find(const std::string& name) const;

  std::vector<Pass> passes_;
  bool verifies_ = false;
  std::function<void(const PassReport&)> observer_;
};

// The passes that prepare a specialized program for the VM, in order. The last encodes effects.
std::vector<std::string> DefaultPipeline();

}  // namespace anfer::optimizer
