#pragma once

#include <span>
#include <vector>

#include "analysis/axes/axis_map.h"
#include "analysis/rules/op_context.h"

namespace anfer::analysis {

// Builds the axis map of one application. Whatever is left of an axis after all links becomes a
// mixed factor of its own, so a rule that states too little is vague and never wrong.
class AxisLinker {
 public:
  using Role = AxisMap::Role;

  // An axis while its factors are being found.
  struct OpenAxis {
    Size rest;  // What no factor covers yet.
    bool is_result;
    AxisMap::Axis major;
    AxisMap::Axis minor;  // Last first.
  };
  using Links = std::vector<OpenAxis*>;

  // Gives up unless every operand that is present, and every result, is a tensor of known rank.
  AxisLinker(OpContext& op, ValueId result);

  // Each gives up if there is no such axis. Negative axes count from the end.
  OpenAxis* In(int input, int axis) { return At(inputs_, input, axis); }
  OpenAxis* Out(int axis, int output = 0) { return At(outputs_, output, axis); }
  int result_rank() const { return static_cast<int>(outputs_[0].size()); }

  // Makes one factor of the rest of these axes, which are equal or else broadcast to a result's.
  void Link(Role role, const Links& axes);
  // The same, for axes that all broadcast to `size`.
  void Link(Role role, const Links& axes, Size size);
  // Makes a parallel factor of the major part of these axes, whose rests are multiples of `size`.
  void LinkMajor(const Links& axes, Size size, bool is_fixed);
  // Says that an operand may have 1 in the place of the latest factor.
  void AllowBroadcast() { factors_.back().broadcasts = true; }
  // Makes parallel factors of the first result's axes up to `end`. Each of the inputs
  // is aligned with them as in a broadcast, without its last `dropped` axes.
  void Broadcast(std::span<const int> inputs, int end, int dropped = 0);
  // For a first result that has an operand's elements in the same order.
  void Regroup(int input = 0);
  // Says that an operand, if it is present, only helps to state the results' shapes.
  void OnlyShapes(int input);
  void MarkElementwise() { is_elementwise_ = true; }

  AxisMap Finish() &&;

 private:
  using Tensors = std::vector<std::vector<OpenAxis>>;

  static OpenAxis* At(Tensors& tensors, int tensor, int axis);
  uint32_t AddFactor(Size size, Role role);
  void RegroupFrom(AxisMap::Axis OpenAxis::*end, const Links& from, const Links& to);

  OpContext& op_;
  Tensors inputs_;
  Tensors outputs_;
  std::vector<AxisMap::Factor> factors_;
  std::vector<uint32_t> shape_operands_;
  bool is_elementwise_ = false;
};

}  // namespace anfer::analysis
