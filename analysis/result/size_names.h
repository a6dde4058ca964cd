#pragma once

#include <string>
#include <vector>

#include "analysis/result/required_view.h"
#include "analysis/symbolic/format.h"
#include "ir/hash_tables.h"
#include "platform/once.h"

namespace anfer::analysis {

// Readable and unique names for the fresh sizes of a view, given out in the program's order when
// the first is asked for. Thread-safe.
class SizeNames {
 public:
  explicit SizeNames(const RequiredView& view);

  const Naming& naming() const { return naming_; }
  // Whether the symbol is an input's or one of the view's.
  bool HasName(SizeId symbol) const;
  // The fresh sizes on which some shape depends.
  const std::vector<SizeId>& InShapes() const { return Named().in_shapes; }

 private:
  struct Table {
    ir::HashMap<SizeId, std::string> names;
    ir::HashSet<std::string> taken;
    ir::HashMap<std::string, uint32_t> counts;
    std::vector<SizeId> in_shapes;
  };

  const Table& Named() const;
  void NameAll(bool shapes_only) const;
  void NameShapesOf(ValueId value, const Summary& summary) const;
  bool Name(SizeId symbol) const;
  std::string StemOf(const Symbol& symbol) const;

  const Analysis& analysis_;
  const EntryView& view_;
  const RequiredView& required_;
  Naming naming_;
  mutable platform::Once once_;
  mutable Table table_;
};

}  // namespace anfer::analysis
