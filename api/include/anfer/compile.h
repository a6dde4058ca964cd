#pragma once

// Specializing, rewriting and running programs: the anfer::compile library.

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "anfer/anfer.h"

namespace anfer {

namespace detail {
struct CompilerState;
struct ExecutableState;
struct TypedProgramState;
}  // namespace detail

// These are in anfer/extend.h.
class KernelCall;
class NodeView;
class RewriteSite;
class SharedDatum;  // In anfer/runtime.h.
struct NativeCode;  // In anfer/native.h.

// An argument or a result of a run.
struct ANFER_API Datum {
  enum class Kind : int { kNone, kBool, kInteger, kReal, kString, kTensor, kTuple, kList };

  static Datum Of(int64_t integer) { return {.kind = Kind::kInteger, .integer = integer}; }
  static Datum Of(Tensor tensor) { return {.kind = Kind::kTensor, .tensor = std::move(tensor)}; }
  // A constant of the text format, such as "2.5" or "f32[2]{1, 2}", or a tuple of them.
  static Datum Parse(const std::string& text);
  static Datum LoadNpy(const std::string& path);
  // Long tensors are cut short.
  std::string ToString() const;

  Kind kind = Kind::kNone;
  int64_t integer = 0;  // Of a boolean too.
  double real = 0;
  std::string text = {};
  Tensor tensor = {};
  std::vector<Datum> items = {};
};

struct NamedDatum {
  std::string name;
  Datum datum;
};

// Writes numbers and tensors for numpy.load. The items of a tuple or list become NAME.0, NAME.1,
// ...
ANFER_API void SaveNpz(const std::string& path, const std::vector<NamedDatum>& data);

// Reads the arrays that numpy.savez or numpy.savez_compressed wrote, by name.
ANFER_API std::map<std::string, Datum> LoadNpz(const std::string& path);

// A program with a type on every node.
class ANFER_API TypedProgram {
 public:
  // In the text format, with the types as comments.
  std::string ToText() const;
  std::string ToDot() const;
  // What the passes had to say.
  std::vector<Diagnostic> warnings() const;
  // How often each rule applied in the passes so far, by its name.
  const std::map<std::string, uint64_t>& rule_uses() const;

 private:
  friend detail::Access;
  explicit TypedProgram(std::shared_ptr<const detail::TypedProgramState> state)
      : state_(std::move(state)) {}

  std::shared_ptr<const detail::TypedProgramState> state_;
};

struct RunOptions {
  // Gets one line, without its end, for each `print`.
  std::function<void(const std::string&)> print;
  // Asked now and then. Once it says yes, the run throws.
  std::function<bool()> should_stop;
  // How many calls may be under way at once. Tail calls do not count.
  size_t max_depth = 1'000'000;
  // Gets the values that nodes take, if the code was compiled with `check`.
  std::function<void(const NodeView&, const Datum&)> observe = {};
  // Gets the operands of each `print`, which then makes no line.
  std::function<void(std::vector<SharedDatum>)> print_values = {};
  // The run fails if the tensors that it allocates, or copies from a Datum, would take more bytes
  // at once.
  int64_t max_bytes = INT64_MAX;
  // If set, a run that succeeds stores there the most that they took.
  int64_t* peak_bytes = nullptr;
};

// Compiled code, for all arguments of the types that were analysed. Thread-safe.
class ANFER_API Executable {
 public:
  // A parameter that has a default may be left out. A number serves for a tensor of rank 0. Throws
  // for arguments that do not fit, and for a run that fails.
  std::vector<NamedDatum> Run(const std::map<std::string, Datum>& arguments,
                              const RunOptions& options = {}) const;
  // With each segment in a box.
  std::string ToDot() const;
  // What the code was generated from, after all passes.
  TypedProgram program() const;

 private:
  friend detail::Access;
  explicit Executable(std::shared_ptr<const detail::ExecutableState> state)
      : state_(std::move(state)) {}

  std::shared_ptr<const detail::ExecutableState> state_;
};

// Straight-line code over tensors. Values are numbered: first the inputs, then the constants, then
// the steps' results.
struct Segment {
  static constexpr int kOmitted = -1;
  struct Step {
    Operator op;
    std::vector<int> operands;
    Type type;
  };

  std::vector<Type> inputs;
  std::vector<Tensor> constants;
  std::vector<Step> steps;
  std::vector<int> outputs;
};

// Runs the operators that it supports, while the VM runs the rest. It is offered those that take
// tensors and give one. All three functions must be thread-safe; a run's exception fails the run.
struct Backend {
  using Function = std::function<std::vector<Tensor>(const std::vector<Tensor>& inputs)>;

  std::function<bool(const Operator&, const std::vector<Type>& operands)> supports;
  std::function<Function(const Segment&)> convert;
};

// A back end that makes machine code for parts of a program, whole loops and calls included. It
// gets the program after all passes, and the VM runs what it leaves.
using CodeGenerator = std::function<NativeCode(const TypedProgram&)>;

// May give an operator that computes the same from the same operands, to stand in a node's place.
using Substitution =
    std::function<std::optional<Operator>(const Operator&, const std::vector<Type>& operands)>;

// Computes a custom operator's output, or the tuple of its outputs, of the types that its rule
// states. It must be thread-safe. What it throws fails the run, with the node's place.
using UserKernel = std::function<Datum(const KernelCall&)>;

// May give a value to stand in the place of the site's node, which then no longer runs. The two
// must be equal in every run, and the node must have no effect that is still needed.
using UserRewrite = std::function<std::optional<NodeView>(RewriteSite&)>;

// Reads the whole program, and gives the rewrite that is then offered each application, or an empty
// one. The program and its views last only for the call, but the rewrite finds the same node ids.
using UserPass = std::function<UserRewrite(const TypedProgram&)>;

// How a program is to be spread over devices. anfer runs on one, and only marks values for others.
enum class ParallelMode : int { kStandalone, kData, kSemiAutomatic, kAutomatic };

struct PassOptions {
  bool verify = false;  // Checks the program's structure after each pass.
  // The program that it is given lasts only for the call.
  std::function<void(std::string_view pass, bool changed, double milliseconds, const TypedProgram&)>
      after_each;
  ParallelMode parallel_mode = ParallelMode::kStandalone;
  // Passes, rule sets and rules that do not run.
  std::vector<std::string> skip = {};
};

struct CompileOptions {
  std::string backend = "native";
  // Makes every run compare every value with what the analysis stated. Nothing is optimized.
  bool check = false;
  // Run after the specializer and before the usual ones.
  std::vector<std::string> passes;
  // For a caller that shares memory with the code: no pass turns a result that has memory of its
  // own into a view of an argument.
  bool keeps_results_fresh = false;
};

// Keeps passes, back ends and converted segments. Once they are added, it is thread-safe.
//
// Each call takes a result that is ok(). Code relies on the result's assumptions: infer without
// `may_assume` for code that is right on every input. The result's Options::should_stop and rules
// may be called again.
class ANFER_API Compiler {
 public:
  Compiler();

  void AddBackend(const std::string& name, Backend backend);
  void AddCodeGenerator(const std::string& name, CodeGenerator generator);
  void AddPass(const std::string& name, Substitution substitution);
  // Makes a rule, and a pass of the same name that offers it every application once, operands
  // before their users.
  void AddRewrite(const std::string& name, UserRewrite rewrite);
  // Likewise, for a rewrite that depends on more than it can see from one node.
  void AddProgramPass(const std::string& name, UserPass pass);
  // For an operator that anfer does not know, by Operator::name.
  void AddKernel(const std::string& name, UserKernel kernel);

  // One graph for each context, with constants folded in.
  TypedProgram Specialize(const Result& result) const { return Optimize(result, {"specialize"}); }
  // Runs the passes in order. "specialize" may be the first.
  TypedProgram Optimize(const Result& result, const std::vector<std::string>& passes,
                        const PassOptions& options = {}) const;
  // Throws, before anything runs, if an operator has no kernel.
  Executable Compile(const Result& result, const CompileOptions& options = {}) const;

  // "specialize", and the passes that Compile runs after it.
  static std::vector<std::string> UsualPasses();

 private:
  friend detail::Access;

  std::shared_ptr<detail::CompilerState> state_;
};

}  // namespace anfer
