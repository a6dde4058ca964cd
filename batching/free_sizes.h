#pragma once

// Frees sizes other than the batch. It goes through the nodes in order, and infers each anew.
//
// Invariant: every new size is a formula that gives the old one at the frozen sizes.

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "batching/model.h"
#include "batching/size_terms.h"

namespace anfer::batching {

// Numbers up to here stand in every model, so that a freed size equals one by chance.
inline constexpr int64_t kCommonNumber = 4;

class SizeFreer {
 public:
  // With `guesses_more` it also recovers regular tensors, and takes a number that nothing else
  // explains for the one size that has it.
  SizeFreer(const AnalysedModel& model, const std::vector<UnfreezeOptions::FreeAxis>& axes,
            bool guesses_more);

  Program Free(std::vector<NodeNote>& recovered);

 private:
  // A value of the new model.
  struct Freed {
    Node node = {};
    Operand type = {};
    bool is_free = false;               // Its shape or its elements follow a freed size.
    std::vector<SizeTerms> axes = {};   // One for each axis, if all sizes are known.
    std::vector<Operand> outputs = {};  // Of a node that has several.
    bool is_constant = false;           // It is the same in every run, at any size.
  };
  // An application while its constants are recovered.
  struct Site {
    const NodeView& node;
    Operator op;
    std::vector<NodeView> views;
    std::vector<Freed> operands;
    std::vector<SizeTerms> axes = {};  // Of the result, if the recovery has found them.
  };
  // Where a formula was first the size of an axis.
  struct Source {
    SymbolicSize size;
    Node node;
    size_t axis;
    size_t from_end;
  };

  // In free_sizes.cc.
  void ReadInputs(Graph graph);
  Freed ValueOf(const NodeView& value);
  Freed Visit(const NodeView& node);
  Freed Describe(Freed value, const std::vector<Freed>& operands, bool may_be_free);
  SizeTerms TermsOf(const SymbolicSize& size, const std::vector<Freed>& operands) const;
  bool IsFree(const SymbolicSize& size) const;
  bool Pins(const std::string& condition) const;
  void Replace(Site& site, size_t operand, const std::map<size_t, SizeTerms>& elements);
  EmittedSize Computed(const SizeTerms& terms);
  void Prove(const Program& freed) const;
  [[noreturn]] static void Refuse(const NodeView& node, const std::string& problem);

  // In frozen_constants.cc.
  void Recover(Site& site);
  void RecoverReshape(Site& site);
  void RecoverResize(Site& site);
  void RecoverRepeats(Site& site, size_t operand);
  void RecoverSlice(Site& site);
  void CheckWindows(const Site& site) const;
  void CheckIndices(const Site& site) const;
  int64_t CountOfSummands(const NodeView& sum) const;
  void CheckFactor(const Site& site) const;
  void CheckInteger(const Site& site) const;
  void CheckPartners(const Site& site) const;
  std::optional<SizeTerms> WantedOf(const NodeView& node, size_t axis,
                                    const NodeView* only_user = nullptr) const;
  std::optional<SizeTerms> OnlySizeWith(int64_t value) const;
  std::vector<const Source*> SourcesWith(int64_t value) const;
  bool IsFree(const Freed& value, size_t axis) const;

  // In regular_constants.cc.
  std::map<size_t, SizeTerms> FollowingAxes(const Site& site, size_t operand) const;
  void RecoverRegular(Site& site, size_t operand);

  const AnalysedModel& model_;
  Options options_;  // For one operator.
  const bool guesses_more_;
  const std::vector<UnfreezeOptions::FreeAxis>& freed_axes_;
  Emitter out_;
  Sizes::Values frozen_;  // A size that was already dynamic stands in with a large prime.
  std::set<std::string> free_names_;
  std::map<std::string, std::string> stand_ins_;  // The new names of those dynamic sizes.
  std::optional<Sizes> sizes_;
  std::map<uint32_t, Freed> values_;
  std::map<std::string, Source> sources_;    // By formula.
  std::map<std::string, SizeTerms> orders_;  // By formula; empty where two orders have been seen.
  std::set<std::string> checked_;            // Requirements that leave the sizes free.
  std::vector<NodeNote> recovered_;
};

}  // namespace anfer::batching
