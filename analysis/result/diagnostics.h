#pragma once

#include <vector>

#include "analysis/result/entry_view.h"
#include "analysis/result/size_names.h"
#include "ir/diagnostic.h"

namespace anfer::analysis {

// A diagnostic and the node that sorts it; none for one about the whole program.
struct Finding {
  ir::NodeId node;
  ir::Diagnostic diagnostic;
};

// The problems of all reachable contexts, each once, with the shortest call chain that leads to it.
std::vector<Finding> ExplainProblems(const Analysis& analysis, const EntryView& view,
                                     const SizeNames& names);

// Warnings about the file rather than the program: hints that inference contradicts, operator sets
// that are too new, and constants that could not be read.
std::vector<Finding> CheckFile(const Analysis& analysis, const EntryView& view,
                               const SizeNames& names);

}  // namespace anfer::analysis
