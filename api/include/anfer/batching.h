#pragma once

// Where the batch goes: proving rows independent, unfreezing a model, and vmap. Part of the
// anfer::compile library. docs/batching.md says what each promises.

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "anfer/simplify.h"

namespace anfer {

// Something that is said of one node.
struct NodeNote {
  std::string node;
  std::string op;
  std::string message;
};

struct Batchability {
  struct Port {
    std::string name;
    std::optional<size_t> axis;  // Nothing if it is the same for all rows.
  };

  // Whether each row of each output is proved to be what that row of the inputs gives alone.
  bool independent() const { return causes.empty(); }

  std::string batch;  // The name of its size.
  std::vector<Port> inputs;
  std::vector<Port> outputs;  // Only those whose rows are apart.
  // The first nodes at which rows mix, or at which the proof ends.
  std::vector<NodeNote> causes;
  // Of inputs that may have rows, and of indices. There are none without Options::may_assume.
  std::vector<NodeNote> assumptions;
};

// `batch` names a size of the inputs; by default it is the one on axis 0 of the first. Throws Error
// if there is no such size, or if the program provably fails.
ANFER_API Batchability BatchabilityOf(const Engine& engine, const Program& program,
                                      const Options& options = {}, const std::string& batch = {});
// As `anfer batchable` prints it, with and without --json.
ANFER_API std::string ToJson(const Batchability& verdict);
ANFER_API std::string ToSummary(const Batchability& verdict);

// Where one value has the batch.
struct RowsOfValue {
  enum class Kind : int {
    kShared,      // It is the same for all rows.
    kApart,       // Its rows lie along `axis`, and each follows from that row of the inputs.
    kPositional,  // It mixes no rows, but depends on their number or on a row's place.
    kMixed,       // Nothing is proved.
  };

  Kind kind = Kind::kMixed;
  size_t axis = 0;
};

struct RowReport {
  Batchability verdict;
  std::map<uint32_t, RowsOfValue> values;  // By NodeView::id. They hold in all contexts.
};

// As BatchabilityOf, for a program that is analysed already, and with the facts of every value. Of
// the options it reads `may_assume`, and what Result::Refined reads.
ANFER_API RowReport RowsOf(const Result& result, const Options& options = {},
                           const std::string& batch = {});

struct UnfreezeOptions {
  struct FreeAxis {
    // Reads "INPUT:AXIS=NAME". Throws Error.
    ANFER_API static FreeAxis Parse(const std::string& text);

    std::string input;
    int64_t axis = 0;  // A negative one counts from the end.
    std::string name;
  };

  std::string batch = "batch";           // The name that its size gets.
  std::vector<std::string> shared = {};  // Inputs that serve all rows, and keep their shapes.
  // Other sizes to free. One that has the batch's name says where that input has the batch.
  std::vector<FreeAxis> free = {};
};

struct Unfrozen {
  Simplified model;
  std::vector<Value> inputs;
  std::vector<Value> outputs;
  uint64_t nodes_before = 0;
  uint64_t nodes_after = 0;
  std::vector<NodeNote> looped;     // What runs once for each row.
  std::vector<NodeNote> recovered;  // The constants that became formulas. Each is a guess.
  std::vector<Condition> requirements;
};

// A model for any batch that gives, for each row, what `model` gives. Throws Error, with the node
// that stands in the way, where that cannot be had.
ANFER_API Unfrozen Unfreeze(const Engine& engine, const Program& model, const Options& options = {},
                            const UnfreezeOptions& settings = {});
ANFER_API std::string ToJson(const Unfrozen& unfrozen);
ANFER_API std::string ToSummary(const Unfrozen& unfrozen);

// Gives rules to the operators with which a front end marks code that is mapped over rows:
//
//   scope = vmap::Scope(count)        count is an integer above 0
//   row   = vmap::Row(x, scope)       stands for each of the `count` rows on axis 0 of x
//   ys    = vmap::Stack(y, scope)     lays the rows' y along a new axis 0
//
// The three must stand in one graph. They have no kernels.
ANFER_API void AddVmapRules(Rules& rules);
// The program with one scope replaced by code for all rows at once, or nothing if it has none. The
// result must be analysed and specialized again before the next. Its operators are of operator set
// 21. Throws the error "not-batched" for a program with effects, and where the scope would be no
// quicker than a loop.
ANFER_API std::optional<Program> Vmapped(const TypedProgram& program);

}  // namespace anfer
