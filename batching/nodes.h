#pragma once

// Questions about walked nodes and their operators.

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "anfer/batching.h"
#include "anfer/walk.h"

namespace anfer::batching {

// Empty for the call of a graph, and for what is no application.
std::string OperatorNameOf(const NodeView& node);
bool IsOneOf(std::string_view name, std::initializer_list<std::string_view> names);
// Whether its result has the first operand's elements in the same order.
bool IsReshape(std::string_view name);
int64_t IntAttribute(const Operator& op, std::string_view name, int64_t otherwise = 0);
// Counts a negative axis from the end.
size_t FromStart(int64_t axis, size_t rank);
// The axes from which and up to which Shape reads.
std::pair<int64_t, int64_t> AxesOfShape(const Operator& op, int64_t rank);
bool IsPresent(const std::vector<NodeView>& operands, size_t at);
// The list that old versions give as an attribute, and new ones as an operand. It is empty if there
// is neither, and nothing if it is not known.
std::optional<std::vector<int64_t>> IntsOf(const NodeView& node, std::string_view attribute,
                                           size_t operand);
// The axes that the entries of Slice's or Resize's operands speak of.
std::optional<std::vector<size_t>> ListedAxes(const NodeView& node, size_t entries);

// The values that an application reads: its callee, its operands, and what graphs among those
// capture. Constants are left out.
std::vector<NodeView> SourcesOf(const NodeView& node);
// The context in which a node runs a graph. Nothing unless there is just one.
std::optional<ContextView> ContextAt(const NodeView& node, const NodeView& graph);

// Loop(body, limit, condition, carried...), whose body takes (trip, condition, carried...) and
// gives (condition, carried..., collected...). Scan(body, carried..., scanned...) has no limit or
// condition.
struct LoopParts {
  ContextView body;
  std::vector<NodeView> operands;  // One for each parameter.
  std::vector<NodeView> parameters;
  std::vector<NodeView> outputs;
  size_t controls;  // The parameters before the carried ones.
  size_t carried;
};
// Nothing unless the node runs its body in one context.
std::optional<LoopParts> PartsOfLoop(const NodeView& node);

// The node of each of an ONNX model's outputs.
std::vector<NodeView> OutputsOf(const ContextView& entry);
// The ZipMap that gives this output, if it makes a list with one map for each row of a matrix.
std::optional<NodeView> ZipMapOf(NodeView output);
// The parameters that have no default.
std::vector<NodeView> InputsOf(const ContextView& entry);

NodeNote NoteOn(const NodeView& node, std::string message);
// Such an Error has no place if `node` is null.
Error ErrorAt(const NodeView* node, const std::string& code, const std::string& message);

}  // namespace anfer::batching
