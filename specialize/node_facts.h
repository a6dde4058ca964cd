#pragma once

#include <array>
#include <span>
#include <string>
#include <vector>

#include "analysis/engine/analysis.h"
#include "specialize/typed_module.h"

namespace anfer::specialize {

// Tells whether an application can fail in its context, apart from what its callees do. In doubt it
// can: a pass that took it for safe might remove a check.
class FailureTest {
 public:
  explicit FailureTest(const analysis::Analysis& analysis) : analysis_(analysis) {}

  // The context of the questions that follow.
  void Enter(const analysis::Summary& summary);
  bool MayFail(ir::NodeId apply);
  // The same, for an operator that has a result and whose operands' values are at hand.
  bool MayFail(const ir::Node& apply, ir::PrimitiveId callee, std::span<const ValueId> operands);

 private:
  // A model's layers ask the same questions, so the latest answers are kept.
  struct Answer {
    std::array<uint32_t, 6> question{UINT32_MAX};  // The primitive, the result and the operands.
    bool may_fail = false;
  };

  const analysis::Analysis& analysis_;
  const analysis::Summary* summary_ = nullptr;
  std::vector<uint8_t> has_claim_;  // By slot.
  std::array<Answer, 128> answers_;
};

// The operands of `fail`.
struct FailureText {
  std::string message;
  std::string code;
};

// The reason why the node must fail in this context, for a run that gets there.
FailureText FailureAt(const analysis::Analysis& analysis, const analysis::Summary& summary,
                      ir::NodeId apply);

// An empty program for the analysed one's sources and values.
TypedModule EmptyLike(const analysis::Analysis& analysis);

// The program as it was written, each node with what holds in all its contexts. Its entry declares
// the types that it was analysed with, and asserts the user's facts.
TypedModule Annotated(const analysis::Analysis& analysis);

}  // namespace anfer::specialize
