#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "analysis/domain/user_domain.h"
#include "analysis/engine/summary.h"
#include "analysis/rules/composite.h"
#include "ir/module.h"

namespace anfer::analysis {

// Puts the facts of users' domains on values whose types are already known.
class Transfer {
 public:
  // What the domains report goes to `problems`, as problems of `node`. Without it, it is dropped.
  explicit Transfer(const Domain& domain, std::vector<Problem>* problems = nullptr,
                    ir::NodeId node = {})
      : domain_(domain), problems_(problems), node_(node) {}

  ValueId OfConstant(ValueId value, UserDomain::Bytes bytes, TensorSource source = {}) const;
  ValueId OfConstant(const ir::Module& module, const ir::Constant& constant, ValueId value) const;
  // Of a constant whose abstract value says all about it.
  ValueId OfConstant(ValueId value) const;
  ValueId OfInput(std::string_view name, ValueId value) const;
  // `result` is what the operator's rule gave for the operands without their facts.
  ValueId OfOperator(const ir::Primitive& primitive, std::span<const ValueId> operands,
                     ValueId result) const;
  // Likewise of an operator that stands for this code.
  ValueId OfCode(const CompositeCode& code, std::span<const ValueId> operands,
                 ValueId result) const;

 private:
  ValueId OfStep(const Expansion::Step& step, std::span<const ValueId> inputs) const;
  ValueId OfComputation(const ir::Primitive& primitive, std::span<const ValueId> operands,
                        ValueId result) const;
  ValueId Decided(ValueId value) const;

  const Domain& domain_;
  std::vector<Problem>* problems_;
  ir::NodeId node_;
};

}  // namespace anfer::analysis
