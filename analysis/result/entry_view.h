#pragma once

#include <span>
#include <vector>

#include "analysis/engine/analysis.h"
#include "ir/groups.h"
#include "ir/hash_tables.h"

namespace anfer::analysis {

// Translates what summaries say, each in its own terms, into the entry's.
//
// A parameter becomes the size that all callers agree on. A fresh size stays only in a context that
// runs from one place, since elsewhere one name would stand for sizes that may differ.
class EntryView {
 public:
  explicit EntryView(const Analysis& analysis);

  // The entry first, then breadth first.
  const std::vector<const Summary*>& summaries() const { return summaries_; }
  // The one context of the graph whose fresh sizes stay, or null.
  const Summary* SoleContextOf(ir::GraphId graph) const;

  // What cannot be translated becomes unknown.
  SizeId Translate(const Summary& summary, SizeId size) const;
  ConditionId Translate(const Summary& summary, ConditionId condition) const;
  ValueId Translate(const Summary& summary, ValueId value) const;

  // What holds in all contexts; for a node of the entry, in its outermost run.
  ValueId ValueOf(ir::NodeId node) const;
  // What holds of both, with no name for sizes in which they differ.
  ValueId Common(ValueId a, ValueId b) const;

 private:
  struct Instance {
    SizeList parameters;
    uint32_t callers = 0;
    bool is_reached = false;
    bool is_sole = false;
  };

  void Propagate();
  SizeId TranslateSymbol(const Instance& instance, SizeId symbol) const;

  const Analysis& analysis_;
  const Domain& domain_;
  std::vector<const Summary*> summaries_;
  ir::Groups<ir::GraphId, const Summary*> by_graph_;
  ir::HashMap<const Summary*, Instance> instances_;
};

}  // namespace anfer::analysis
