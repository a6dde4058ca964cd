#pragma once

#include <memory>
#include <vector>

#include "analysis/result/entry_view.h"
#include "analysis/support/id_table.h"

namespace anfer::analysis {

// An analysis in the entry's terms, with its sizes simplified by the requirements that every run
// meets. No cache holds these values, and no check may be removed on their account.
class RequiredView {
 public:
  explicit RequiredView(std::shared_ptr<Analysis> analysis);

  Analysis& analysis() const { return *analysis_; }
  const EntryView& entry_view() const { return view_; }
  // As conditions on the inputs' sizes alone, not yet simplified.
  const std::vector<RawClaim>& requirements() const { return requirements_; }
  // Knows the requirements, and how those of the entry's nodes tie its fresh sizes together.
  const Algebra& algebra() const { return algebra_; }

  // The entry's parameters stay as they were declared.
  ValueId ValueOf(ir::NodeId id) const {
    const ir::Node& node = module_[id];
    return node.owner == entry_ ? entry_values_[node.slot] : ValueOutsideEntry(id);
  }
  // In one context of the node's own graph.
  ValueId ValueOf(ir::NodeId node, const Summary& context) const;
  SizeId Simplify(SizeId size) const;
  // Whether a rank, a branch or a size was left open that the requirements might decide.
  bool MayGainFromFacts() const;

 private:
  ValueId ValueOutsideEntry(ir::NodeId node) const;
  ValueId Simplify(ValueId value) const;
  bool IsOpen(ValueId value) const;

  std::shared_ptr<Analysis> analysis_;
  const Domain& domain_;
  const ir::Module& module_;
  ir::GraphId entry_;
  std::vector<ValueId> entry_values_;  // By slot, as they are shown.
  EntryView view_;
  std::vector<RawClaim> requirements_;
  Algebra algebra_;
  bool simplifies_ = false;
  // Of the entry's values and their dims.
  IdTable<ValueId, ValueId> simplified_;
  IdTable<SizeId, SizeId> simplified_dims_;
};

}  // namespace anfer::analysis
