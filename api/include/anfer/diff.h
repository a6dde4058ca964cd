#pragma once

// Whether one model can replace another, for callers who know only its inputs and outputs.

#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "anfer/engine.h"
#include "anfer/export.h"

namespace anfer {

struct Difference {
  enum class Kind : int {
    kBreak,      // A call that the old model takes fails, or gets another type or shape.
    kUndecided,  // There is neither a proof that it is harmless nor a witness that it is not.
    kChange,     // It is not held against the new model.
  };
  // A call that shows a break. It meets the old model's requirements and assumptions.
  struct Example {
    std::vector<std::pair<std::string, std::vector<int64_t>>> shapes;  // By input.
    std::map<std::string, int64_t> values;  // Of the inputs that choose a case.
  };

  Kind kind = Kind::kChange;
  std::string code;     // Stable and in kebab case: "input-removed".
  std::string subject;  // An input, output, node, size, domain or figure; may be empty.
  std::string message;  // For people. Its formulas use the old model's names.
  Example example;      // Empty where every call shows the difference.
};

struct ANFER_API Diff {
  // One total of anfer::Cost. The new one is unknown if the old model's names cannot spell it.
  struct Figure {
    std::string name;
    Size before;
    Size after;
  };

  size_t Count(Difference::Kind kind) const;

  std::vector<Difference> differences;  // In order of kind.
  std::vector<Figure> cost;             // Empty if either model's is too large to hold.
};

// The options' dims, inputs and facts narrow the calls that count, and so use the old model's
// names. The outputs' elements are not compared. Throws Error if either model provably fails.
ANFER_API Diff DiffOf(const Engine& engine, const Program& old_model, const Program& new_model,
                      const Options& options = {});
// As `anfer diff` prints it, with and without --json.
ANFER_API std::string ToJson(const Diff& diff);
ANFER_API std::string ToSummary(const Diff& diff);

}  // namespace anfer
