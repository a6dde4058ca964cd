#pragma once

// What lies behind the public handles. For code in this repository; never installed.

#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "analysis/domain/value_table.h"
#include "analysis/engine/engine.h"
#include "analysis/result/inference.h"
#include "analysis/support/lazy.h"
#include "analysis/symbolic/size_table.h"
#include "anfer/anfer.h"
#include "formats/onnx/reader.h"
#include "formats/report/report.h"
#include "ir/hash_tables.h"

namespace anfer::detail {

using analysis::Lazy;

struct ProgramState {
  const ir::Module& module() const { return model.module; }
  bool is_onnx() const { return !model.layouts.empty(); }
  // What the nodes of the top-level graph compute, under the names that a report shows.
  std::vector<formats::report::NamedNode> NamedValues() const;

  formats::onnx::Model model;  // Of any other program, only the module is set.
  std::string name;
  bool is_file = false;  // Its name is the path of a model, beside which external data lie.
};

struct EngineState {
  // Where operators are inferred one by one.
  struct Scratch {
    explicit Scratch(const ir::Limits& limits) : sizes(limits) {}
    analysis::SizeTable sizes;
    analysis::ValueTable values{sizes};
  };

  EngineState(const EngineOptions& options, const ir::Limits& limits)
      : engine(options.threads, options.cache_bytes, limits),
        cache_bytes(options.cache_bytes),
        limits(limits) {}

  std::shared_ptr<Scratch> CurrentScratch() {
    const std::lock_guard lock(mutex);
    if (!scratch || scratch->sizes.Bytes() + scratch->values.Bytes() > cache_bytes) {
      scratch = std::make_shared<Scratch>(limits);
    }
    return scratch;
  }

  analysis::Engine engine;
  const size_t cache_bytes;
  const ir::Limits limits;
  std::mutex mutex;
  std::shared_ptr<Scratch> scratch;
};

struct ResultState {
  // The report in the public types.
  struct Tables {
    std::vector<Value> inputs;
    std::vector<Value> outputs;
    std::vector<Value> values;
    std::vector<Condition> requirements;
    std::vector<Condition> assumptions;
    std::vector<UnknownSize> unknowns;
    ir::HashMap<std::string_view, const Type*> by_name;
  };

  ResultState(const std::shared_ptr<EngineState>& engine,
              std::shared_ptr<const ProgramState> program, analysis::Options options, bool strict);
  // `program` is the earlier one with these graphs changed.
  ResultState(const std::shared_ptr<EngineState>& engine,
              std::shared_ptr<const ProgramState> program, const ResultState& earlier,
              std::span<const ir::GraphId> changed);

  std::shared_ptr<const ProgramState> program;
  analysis::Options options;
  bool is_strict;
  Rules rules;  // For what they state of custom operators' axes.
  ir::Limits limits;
  // Compiling adds contexts to its analysis, under the mutex.
  mutable analysis::Inference inference;
  mutable std::mutex specializing;
  // Held only while an annotated model may still need its analysis without the facts.
  std::shared_ptr<EngineState> engine;
  std::vector<ir::Diagnostic> findings;
  std::vector<Diagnostic> diagnostics;
  Lazy<formats::report::Report> report;
  Lazy<Tables> tables;
  Lazy<Sizes> sizes;
  Lazy<std::vector<Case>> cases;

 private:
  void KeepFindings();
};

struct Access {
  template <typename Handle>
  static const auto& StateOf(const Handle& handle) {
    return handle.state_;
  }
  template <typename Handle, typename State>
  static Handle Wrap(std::shared_ptr<State> state) {
    return Handle(std::move(state));
  }
};

inline const ir::Module& ModuleOf(const Program& program) {
  return Access::StateOf(program)->module();
}
inline analysis::Engine& EngineOf(const Engine& engine) { return Access::StateOf(engine)->engine; }
inline const analysis::Inference& InferenceOf(const Result& result) {
  return Access::StateOf(result)->inference;
}

// Whether the caller stopped the work. Code that goes on after other errors must pass this one on.
inline bool IsInterruption(const Error& error) {
  return error.diagnostic().code == "cancelled" || error.diagnostic().code == "deadline";
}

// A model that was written from `source`, and finds external data where that does.
ANFER_API Program RewrittenModel(const ProgramState& source, std::string bytes);
// A program that owns a well-formed module.
ANFER_API Program ProgramOf(ir::Module module, std::string name);

}  // namespace anfer::detail
