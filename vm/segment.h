#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "specialize/typed_module.h"

namespace anfer::vm {

// Some applications of one graph as a program of their own.
struct Segment {
  // Its entry has a parameter for each input, a copy of each application in the same order, and
  // returns a tuple of the outputs. Data constants are embedded.
  std::shared_ptr<const specialize::TypedModule> program;
  // The outside values, function values among them, in order of first use.
  std::vector<ir::NodeId> inputs;
  // The nodes whose values are used outside, in order.
  std::vector<ir::NodeId> outputs;
};

// Converts segments of one program. Thread-safe.
class SegmentConverter {
 public:
  explicit SegmentConverter(std::shared_ptr<const specialize::TypedModule> program);

  // An operand that only orders stays if it is inside, and else becomes neither input nor output.
  // With `exposes_all`, every node is an output. Throws ir::InputError unless the nodes are
  // applications of primitives or of fused graphs, and at least one.
  Segment Convert(std::span<const ir::NodeId> nodes, bool exposes_all = false) const;

 private:
  void Check(std::span<const ir::NodeId> nodes) const;

  std::shared_ptr<const specialize::TypedModule> program_;
  std::vector<uint32_t> value_uses_;
};

// Bytes that are equal for two segments only if they compute the same on the same types. Large
// tensors are told apart by address, so the segment must live as long as its fingerprint is used.
std::string Fingerprint(const specialize::TypedModule& segment);

}  // namespace anfer::vm
