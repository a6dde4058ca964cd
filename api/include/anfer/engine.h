#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "anfer/export.h"
#include "anfer/limits.h"
#include "anfer/operator.h"
#include "anfer/program.h"
#include "anfer/result.h"
#include "anfer/type.h"

namespace anfer {

namespace detail {
class AnyDomain;
struct EngineState;
}  // namespace detail

class Shapes;  // In anfer/shapes.h.

// What the caller adds to a program for one analysis.
struct Options {
  // Binds a size's name to a number or to a formula of other names.
  std::map<std::string, Size> dims;
  // Replaces the declared types of inputs. An unknown dtype keeps the declared one.
  std::map<std::string, Type> inputs;
  // Conditions that are taken as true: "height % 32 == 0".
  std::vector<std::string> facts;
  // If false, a size that needs an assumption is unknown instead.
  bool may_assume = true;
  // Makes an unknown operator an error.
  bool strict = false;
  // Reads an input's default as its value, though a caller could override it.
  bool trust_defaults = false;
  // Takes a type, rank or number that inference cannot find from the program's own annotations.
  bool trust_annotations = false;
  Rules rules;
  // How many contexts a function gets in a recursion that constants decide, before it is widened.
  uint32_t unroll_budget = 64;
  // Past this many pairs of a function and its arguments, the analysis throws the error "limit".
  uint32_t max_contexts = 4'000'000;

  // Past this time, the analysis throws the error "deadline".
  std::optional<std::chrono::steady_clock::time_point> deadline;
  // Asked often, from any thread. Once it says yes, the analysis throws the error "cancelled".
  std::function<bool()> should_stop;

  // A copy of these options that also finds the facts of a domain. It needs anfer/domain.h.
  template <typename D>
  Options With(D domain) const;
  // Those that With has added.
  std::vector<std::shared_ptr<const detail::AnyDomain>> domains = {};

  // Up to this many call paths, each call of a function is analysed with its exact arguments. A
  // program with many calls gets more, unless this is 0.
  uint64_t exact_paths = 1024;
  // Joins values of different types as Python needs it: a scalar joins a number of a wider type or
  // a tensor, and `none` joins anything. The front end must then heed loose_tags in
  // anfer/type_view.h.
  bool joins_loosely = false;
  // Where the inputs' sizes pick a branch, what it requires becomes a requirement of the form
  // "the other branch is taken or ...". Otherwise it stays in the branch.
  bool lifts_branch_requirements = false;
};

// What one operator gives. A size that depends on the data, or on an unknown one, is unknown.
struct OperatorResult {
  std::vector<Operand> outputs;
  std::vector<std::string> requirements;
  std::vector<std::string> assumptions;
};

struct EngineOptions {
  // At most this many threads work for the engine. With 0 it works in the caller's TBB task arena.
  int threads = 0;
  // Caches that have grown past this are dropped, and freed with the last result that uses them.
  size_t cache_bytes = size_t{256} << 20;
  Limits limits = {};
};

// Analyses programs, and keeps its caches between them. Thread-safe; copies share one engine.
class ANFER_API Engine {
 public:
  explicit Engine(const EngineOptions& options = {});

  // As Program's functions of these names, but under the engine's limits and on its threads.
  Program Load(const std::string& path) const;
  Program ViewOnnx(std::string_view bytes, const std::string& name = "model") const;

  Result Infer(const Program& program, const Options& options = {}) const;

  // Replaces or adds the graphs of `text` in the earlier result's program, which must not be an
  // ONNX model, and infers that under the same options. While the engine keeps its caches, only the
  // contexts that can reach one of these graphs are analysed again.
  Result Revise(const Result& earlier, std::string text,
                const std::string& name = "revision") const;

  // Infers one operator without a graph. Any identifier in the operands names a size. Of the
  // options it reads `facts`, `may_assume` and `rules`. Throws if the operator must fail.
  OperatorResult InferOperator(const Operator& op, const std::vector<Operand>& inputs,
                               const Options& options = {}) const;

  // Their memory is freed with the last result that uses them.
  void ClearCaches() const;

 private:
  friend detail::Access;

  std::shared_ptr<detail::EngineState> state_;
};

}  // namespace anfer
