#pragma once

// Simplifying ONNX models. Part of the anfer::compile library.

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "anfer/compile.h"

namespace anfer {

namespace detail {
struct SimplifiedState;
}

struct SimplifyOptions {
  // Inputs that are fixed to a value, and are then inputs no more. A number takes the input's dtype
  // and rank.
  std::map<std::string, Datum> values;
  // Makes constants of the initializers that are listed as inputs.
  bool freeze_defaults = false;
  bool inline_functions = false;
  bool drop_unread_inputs = false;
  // Values of the main graph that become inputs, and those that replace the outputs. Either drops
  // the inputs that are then unread.
  std::vector<std::string> from;
  std::vector<std::string> to;
  // Fails unless every size in the result is a number.
  bool require_static = false;
  // What does not run: rules, by their names or by those of their sets (fold, branches, sizes,
  // idle, layout, arithmetic, weights, fusions, ranges), and the pass cse.
  std::vector<std::string> skip;
  // How many bytes a folded constant may have beyond those that it replaces.
  int64_t max_growth = int64_t{64} << 10;

  struct Rewrite {
    std::string name;
    UserRewrite apply;  // It needs anfer/extend.h.
    // Whether it gives the same bits. If not, it is not offered floats that go on to become sizes,
    // indices or conditions.
    bool is_exact = false;
  };
  // Yours. They run once anfer's own rules are done, and again for as long as the model shrinks.
  std::vector<Rewrite> rewrites = {};
  // If false, the types of inner values are written only for operators that anfer does not list.
  bool annotates = true;
};

struct CheckOptions {
  using Inputs = std::map<std::string, Datum>;
  // Gives a model's outputs in order. It skips the inputs that the model lacks. A tensor of strings
  // holds each as its length, in 32 bits, and then its bytes.
  using Session = std::function<std::vector<Datum>(const Inputs&)>;
  // Loads an ONNX model whose external data lie in `folder`. A random operator must draw the same
  // numbers in every run of every session. Both throw std::runtime_error where they cannot go on.
  using Runtime = std::function<Session(const std::string& model, const std::string& folder)>;

  // These replace the drawn samples. An input that one leaves out is still drawn.
  std::vector<Inputs> samples = {};
  // Runs both models if the native kernels cannot.
  Runtime runtime = {};
};

struct CheckReport {
  int samples = 0;
  bool used_runtime = false;
  std::vector<std::string> unchecked;  // For people: what the agreement does not cover.
};

// A simpler model with the same outputs, up to the rounding of floats, in every run that succeeded
// before and meets the assumptions. A run that failed may now succeed. Immutable and cheap to copy.
class ANFER_API Simplified {
 public:
  // Throws Error for a model with errors, and for options that do not fit it.
  Simplified(const Engine& engine, const Program& model, const Options& options = {},
             const SimplifyOptions& settings = {});

  // External data stay where they are, named relative to the input's folder.
  std::string Bytes() const;
  // The same as a program, which finds external data where the input does.
  Program ToProgram() const;
  // The file appears whole or not at all, and may be the one that was loaded. In another folder
  // than the input's, and above 2 GiB, weights go to a data file beside it.
  void Save(const std::string& path) const;

  struct Count {
    uint64_t before = 0;
    uint64_t after = 0;
  };
  // Nodes by operator, a function's once for each call.
  const std::map<std::string, Count>& operators() const;
  // How often each rule applied, by its name.
  const std::map<std::string, uint64_t>& rule_uses() const;
  // Conditions on the inputs that the rewrites may have relied on.
  const std::vector<std::string>& assumptions() const;
  const std::vector<Diagnostic>& warnings() const;

  // Runs both models on inputs that meet the requirements and the bounds of indices. An operator
  // that nothing can run gets made-up results, which both models share. Throws Error if outputs
  // differ, or if no sample could be run.
  CheckReport Check(const CheckOptions& options) const;
  // The same with the native kernels alone. Returns the number of samples.
  int Check() const;

 private:
  std::shared_ptr<const detail::SimplifiedState> state_;
};

}  // namespace anfer
