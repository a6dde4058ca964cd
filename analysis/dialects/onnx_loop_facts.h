#pragma once

#include <cstdint>

#include "analysis/engine/evaluator.h"

namespace anfer::analysis {

// The facts of the values that a loop makes by itself. Domains see each as the result of the ONNX
// operator that would compute it. In an analysis without facts, every value is given back as it is.
class LoopFacts {
 public:
  explicit LoopFacts(Evaluator& evaluator)
      : evaluator_(evaluator), values_(evaluator.domain().values) {}

  // Notes a value that helps to decide the number of trips.
  void AddControl(ValueId value);
  // An output of the loop, as those values have chosen it.
  ValueId Controlled(ValueId output) const;

  ValueId Constant(ValueId literal) const;
  // The number of a trip is an element of Range(0, limit, 1).
  ValueId Index(ValueId index, ValueId limit) const;
  // The length of a scanned axis is read by Shape.
  ValueId Length(ValueId tensor, int64_t axis) const;
  // A slice of a scanned tensor is a Gather from it.
  ValueId Slice(ValueId tensor, int64_t axis, ValueId slice) const;
  // The collected items are stacked by ConcatFromSequence.
  ValueId Stack(ValueId item, int64_t axis, ValueId stack) const;
  ValueId List(ValueId item, SizeId length) const;

 private:
  ValueId Integer(int64_t number) const;
  ValueId Apply(ir::OpId op, std::vector<ir::Attribute> attributes,
                std::initializer_list<ValueId> operands, ValueId result) const;

  Evaluator& evaluator_;
  ValueTable& values_;
  ValueList controls_;
};

}  // namespace anfer::analysis
