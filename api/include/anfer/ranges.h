#pragma once

// Bounds on every value, and conversion to half precision. Part of the anfer::compile library.
// docs/ranges.md says what each promises.

#include <cstddef>
#include <cstdint>
#include <limits>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "anfer/compile.h"
#include "anfer/domain.h"
#include "anfer/simplify.h"

namespace anfer {

namespace ranges {
struct Bounds;
struct HalfState;
struct Internal;
struct Settings;
}  // namespace ranges

// Holds every element that is not NaN. An infinite end is no bound.
struct ValueRange {
  friend bool operator==(const ValueRange&, const ValueRange&) = default;

  double low = -std::numeric_limits<double>::infinity();
  double high = std::numeric_limits<double>::infinity();
};

// By the inputs' names. An input that has a range holds no NaN.
using InputRanges = std::map<std::string, ValueRange>;

struct RangeOptions {
  InputRanges inputs = {};
  // If false, a bound that needs an assumption is wider instead.
  bool may_assume = true;
  // At most this many read weights. With 0 they are those of the caller's TBB task arena.
  int threads = 1;
};

// Bounds on the numbers that a runtime computes, its rounding included. Give it to Options::With.
class ANFER_API RangeDomain {
 public:
  // It may refer to the program's weights, so it is valid only while the analysis's Result lives.
  class ANFER_API Fact {
   public:
    ValueRange range() const;
    bool may_be_nan() const;

    ANFER_API friend bool operator==(const Fact& a, const Fact& b);

   private:
    friend ranges::Internal;
    std::shared_ptr<const ranges::Bounds> bounds_;  // Null for top.
  };

  // Throws Error for a range that holds no number.
  explicit RangeDomain(RangeOptions options = {});

  const RangeOptions& options() const;

  static Fact Top() { return {}; }
  static Fact Join(const Fact& a, const Fact& b);
  static Fact Widen(const Fact& older, const Fact& joined);
  static size_t Hash(const Fact& fact);
  static std::string Describe(const Fact& fact);
  std::optional<bool> Decide(const Fact& fact) const;
  Fact OfConstant(const ConstantView& constant) const;
  Fact OfInput(const Value& input) const;
  void Transfer(Application<RangeDomain>& application) const;

 private:
  friend ranges::Internal;

  std::shared_ptr<const ranges::Settings> settings_;
};

struct Ranges {
  struct Entry {
    std::string name;
    DType dtype = DType::kUnknown;
    ValueRange range;
    bool may_be_nan = true;
  };
  struct Hazard {
    Diagnostic diagnostic;
    bool is_certain = false;  // It happens in every run in which the node has an element.
  };

  // The numeric ones of Result::inputs, Result::outputs and Result::values. The items of an output
  // that is a tuple are NAME.0, NAME.1, ...
  std::vector<Entry> inputs;
  std::vector<Entry> outputs;
  std::vector<Entry> values;
  std::vector<Hazard> hazards;           // The certain ones first.
  std::vector<Diagnostic> diagnostics;   // The analysis's others.
  std::vector<std::string> assumptions;  // For people.
};

// Of a result that was inferred with this domain. Throws Error if the program provably fails, or if
// a range does not fit an input.
ANFER_API Ranges RangesOf(const Result& result, const RangeDomain& domain);
// As `anfer ranges` prints them. Unless it is `verbose`, the summary fits one screen.
ANFER_API std::string ToJson(const Ranges& ranges);
ANFER_API std::string ToSummary(const Ranges& ranges, bool verbose = false);

struct HalfOptions {
  DType to = DType::kFloat16;  // Or kBFloat16.
  InputRanges inputs = {};
  // Real inputs. Where there is no proof, a value counts as fitting if `margin` times the largest
  // that it took on these does.
  std::vector<std::map<std::string, Datum>> samples = {};
  double margin = 8;
  // Runs the samples if the native kernels cannot. It shows only the values of the main graph.
  CheckOptions::Runtime runtime = {};
};

struct HalfReport {
  struct Count {
    uint64_t proved = 0;
    uint64_t sampled = 0;
    uint64_t kept = 0;
  };
  // A node that stays in float32.
  struct Kept {
    std::string node;
    std::string op;
    std::string code;  // Stable and in kebab case: "may-overflow".
    std::string message;
  };

  DType to = DType::kFloat16;
  Count nodes;     // Those that give float32 in the original.
  Count products;  // The matrix products and convolutions among them.
  uint64_t casts = 0;
  std::vector<Kept> kept;
  std::vector<std::string> sampled;      // The nodes that are converted without a proof.
  std::vector<std::string> assumptions;  // For people.
  std::vector<Diagnostic> warnings;
};

// A model that computes in half precision where that is safe. Its inputs and outputs keep their
// types. Immutable and cheap to copy.
class ANFER_API HalfModel {
 public:
  // Throws Error for a model with errors, and for options or samples that do not fit it.
  HalfModel(const Engine& engine, const Program& model, const Options& options = {},
            const HalfOptions& settings = {});

  const HalfReport& report() const;
  // External data that are not converted stay where they are.
  Program ToProgram() const;
  std::string Bytes() const;
  // As Simplified::Save. If the model has external data, all large weights go to a file beside it.
  void Save(const std::string& path) const;

 private:
  std::shared_ptr<const ranges::HalfState> state_;
};

ANFER_API std::string ToJson(const HalfReport& report);
ANFER_API std::string ToSummary(const HalfReport& report, bool verbose = false);

}  // namespace anfer
