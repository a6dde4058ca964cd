#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "anfer/error.h"
#include "anfer/export.h"
#include "anfer/operator.h"
#include "anfer/sizes.h"
#include "anfer/type.h"

namespace anfer {

namespace detail {
struct Access;
struct ResultState;
}  // namespace detail

struct Value {
  std::string name;
  Type type;
};

// A condition on sizes, and the node that it comes from.
struct Condition {
  std::string text;
  std::string node;
};

// A size that no formula of the inputs' sizes gives.
struct UnknownSize {
  std::string name;
  std::string node;
  Size lower;
  Size upper;
};

// One node of a program, with the types around it.
struct Operation {
  enum class Kind : int {
    kOperator,
    kCall,
    kBranch,
    kLoop,
  };
  struct Port : Value {
    uint32_t id = 0;         // Equal for all ports of one value.
    bool is_weight = false;  // A constant tensor, or an input that has one as its default.
    bool is_result = false;  // The scope that computes it returns it.
  };

  Kind kind = Kind::kOperator;
  Operator op;
  std::string node;
  // The function, branch or loop body that holds it. The types there are those of all its runs.
  std::string function;  // Empty at the top level.
  uint32_t scope = 0;    // 0 at the top level.
  // The scopes of which it runs one, all later than its own. None for a recursion.
  std::vector<uint32_t> bodies;
  // How often it runs that scope. Of a loop that its condition may end, the most.
  Size trips = 1;
  // Its operands, and then the values that its bodies take from around it.
  std::vector<Port> inputs;
  std::vector<Port> outputs;
};

struct Statistics {
  uint64_t contexts = 0;      // Distinct pairs of a graph and its arguments.
  uint64_t context_hits = 0;  // Calls answered by a context that another call had asked for.
  uint64_t nodes = 0;         // Applications evaluated.
  uint64_t rule_calls = 0;    // Applications of operators.
  uint64_t rule_hits = 0;     // Those of them answered from the cache.
  // In applications: those of all contexts, and the longest chain that no thread can shorten.
  uint64_t work = 0;
  uint64_t span = 0;
};

struct Case;
struct Options;  // In anfer/engine.h.

// What inference found. Every stated fact holds in every successful run that meets the assumptions.
// Immutable, thread-safe and cheap to copy; it keeps its program alive and may outlive its engine.
class ANFER_API Result {
 public:
  // Whether no diagnostic is an error. What does not depend on an error is still inferred.
  bool ok() const;
  const std::vector<Diagnostic>& diagnostics() const;
  // Throws the first error, if there is one. Otherwise it gives this result.
  Result OrThrow() const;

  const std::vector<Value>& inputs() const;
  const std::vector<Value>& outputs() const;
  // What the nodes of the top-level graph compute, in an order in which they can run.
  const std::vector<Value>& values() const;
  // Of an input, value or output; null if there is none of that name.
  const Type* Find(std::string_view name) const;

  // Scope by scope, each in an order in which it can run.
  std::vector<Operation> Operations() const;

  // No successful run violates these.
  const std::vector<Condition>& requirements() const;
  // These exclude runs that no author intends.
  const std::vector<Condition>& assumptions() const;
  const std::vector<UnknownSize>& unknowns() const;
  // For an ONNX model that lies mostly inside an If: each way through it that the inputs' sizes, or
  // the inputs that are one integer or boolean, can choose. Otherwise empty. The first call
  // analyses the model again for each case, without the options' deadline and should_stop.
  const std::vector<Case>& cases() const;
  // Knows this result's names, its requirements and the facts that were given.
  const Sizes& sizes() const;
  Statistics statistics() const;
  // Analyses the program again as before, but with the `facts` of these options added, and with
  // their domains, deadline and should_stop. Their other members are not read.
  Result Refined(const Options& options) const;

  // With `one_line` it also names the file, for streams of reports.
  std::string ToJson(bool one_line = false) const;
  // One screen for people.
  std::string ToSummary() const;
  // The same with nothing folded, shortened or left out.
  std::string ToVerboseSummary() const;
  std::string ToDot() const;
  // For people: the nodes that made each of a value's sizes what it is, or the first at which it
  // became unknown. Throws Error if nothing has that name.
  std::string Explain(std::string_view value) const;

  // The program with its types written in: a model's own bytes with annotations added, or text with
  // comments.
  std::string Annotated() const;
  // The same without a copy, in the memory that `allocate` returns for the size it is given.
  void Annotated(const std::function<char*(size_t)>& allocate) const;
  // The file appears whole or not at all, and may be the one that was loaded.
  void SaveAnnotated(const std::string& path) const;

 private:
  friend detail::Access;
  explicit Result(std::shared_ptr<const detail::ResultState> state) : state_(std::move(state)) {}

  std::shared_ptr<const detail::ResultState> state_;
};

struct Case {
  std::string condition;  // It may be given as one of Options::facts.
  Result result;          // With that fact.
};

}  // namespace anfer
