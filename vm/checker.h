#pragma once

#include <cstdint>
#include <optional>
#include <unordered_map>
#include <vector>

#include "specialize/typed_module.h"
#include "vm/value.h"

namespace anfer::vm {

// Compares run-time values with abstract ones, during one run. A name takes its number from the
// first value that shows it: an input's for the whole run, a local one's for one run of its graph.
class Checker {
 public:
  explicit Checker(const specialize::TypedModule& program) : domain_(program.domain()) {}

  // A graph starts to run at this depth of calls.
  void Enter(size_t depth);
  bool Covers(size_t depth, analysis::ValueId abstract, const RuntimeValue& value);

 private:
  using Numbers = std::unordered_map<uint32_t, int64_t>;

  bool Covers(analysis::ValueId id, const RuntimeValue& value);
  bool CoversTensor(const analysis::AbstractValue& abstract, const Tensor& tensor);
  bool CoversRange(const analysis::ElementRange& range, const Tensor& tensor);
  bool Matches(analysis::SizeId size, int64_t number);
  std::optional<int64_t> Evaluate(analysis::SizeId size);
  Numbers& NumbersFor(analysis::SizeId symbol);

  analysis::Domain domain_;
  Numbers inputs_;
  std::vector<Numbers> locals_;
  size_t depth_ = 0;
};

}  // namespace anfer::vm
