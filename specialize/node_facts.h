#pragma once

#include "analysis/engine/analysis.h"
#include "specialize/typed_module.h"

namespace anfer::specialize {

// Whether the application can fail in this context, apart from what its callees do. In doubt it
// can: a pass that took it for safe might remove a check.
bool MayFail(const analysis::Analysis& analysis, const analysis::Summary& summary,
             ir::NodeId apply);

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
