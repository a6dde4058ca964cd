#pragma once

#include <cstdint>
#include <span>
#include <tuple>
#include <vector>

#include "ir/hash_tables.h"
#include "optimizer/rewriter.h"

namespace anfer::optimizer {

// Makes variants of graphs with other parameter lists.
//
// A variant is always a copy, with its nested graphs, and only the rewritten use leads to it: other
// uses and recursive calls keep the original. Where there are none, compacting drops the original.
class Signatures {
 public:
  explicit Signatures(Rewriter& rewriter);

  // Whether the graph takes these many arguments, each by its position.
  bool TakesPlainly(ir::GraphId graph, size_t count) const;
  // A constant for the graph as a function of `arguments`, of which its parameters get `sources`.
  ir::NodeId Variant(ir::GraphId graph, std::span<const uint32_t> sources,
                     std::span<const ir::NodeId> arguments);

 private:
  Rewriter& rewriter_;
  bool has_keywords_;
  ir::HashMap<std::tuple<ir::GraphId, std::vector<uint32_t>, std::vector<analysis::ValueId>>,
              ir::GraphId>
      variants_;
};

// Whether any node applies the builtin.
bool Uses(const ir::Module& module, ir::Builtin builtin);
// Throws ir::InputError unless every call's arguments are its callee's last parameters, in order.
void RequirePlainSignatures(const ir::Module& module, const std::string& refusal);

// The positions of the nodes, with the tokens last and memory before I/O. Empty if two tokens are
// of one kind.
std::vector<uint32_t> TokensLast(const TypedModule& program, std::span<const ir::NodeId> nodes);

}  // namespace anfer::optimizer
