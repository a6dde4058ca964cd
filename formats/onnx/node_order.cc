#include "formats/onnx/node_order.h"

#include <fmt/format.h>

#include "formats/onnx/keys.h"
#include "formats/onnx/messages.h"
#include "ir/hash_tables.h"

namespace anfer::formats::onnx {
namespace {

using Names = std::vector<std::string_view>;

void AddCaptures(std::string_view graph_bytes, int depth, uint32_t limit, Names& names);

// Adds the names that a node reads from its own graph or an outer one.
void AddUses(const NodeMessage& node, int depth, uint32_t limit, Names& names) {
  names.insert(names.end(), node.inputs.begin(), node.inputs.end());
  for (const std::string_view attribute : OperationMessage(node.operation).attributes) {
    const std::string_view graph = FindBytes(attribute, attribute_key::kGraph);
    if (!graph.empty()) AddCaptures(graph, depth + 1, limit, names);
  }
}

void AddCaptures(std::string_view graph_bytes, int depth, uint32_t limit, Names& names) {
  CheckGraphDepth(depth, limit);
  const GraphMessage graph = GraphMessage::Parse(graph_bytes);
  ir::HashSet<std::string_view> local;
  for (const ValueInfoMessage& input : graph.inputs) local.insert(input.name);
  for (const std::string_view tensor : graph.initializers) {
    local.insert(FindBytes(tensor, tensor_key::kName));
  }
  for (const std::string_view sparse : graph.sparse_initializers) {
    local.insert(FindBytes(FindBytes(sparse, sparse_key::kValues), tensor_key::kName));
  }
  Names used;
  NodeMessage node;
  for (const std::string_view bytes : graph.nodes) {
    node.Parse(bytes);
    local.insert(node.outputs.begin(), node.outputs.end());
    AddUses(node, depth, limit, used);
  }
  for (const ValueInfoMessage& output : graph.outputs) used.push_back(output.name);
  for (const std::string_view name : used) {
    if (local.insert(name).second) names.push_back(name);
  }
}

}  // namespace

std::vector<std::string_view> SortNodes(std::span<const std::string_view> nodes,
                                        uint32_t max_nesting) {
  ir::HashMap<std::string_view, uint32_t> producers;
  Names uses;
  std::vector<size_t> first_use = {0};
  NodeMessage node;
  for (uint32_t index = 0; index < nodes.size(); ++index) {
    node.Parse(nodes[index]);
    for (const std::string_view output : node.outputs) {
      if (!output.empty()) producers.try_emplace(output, index);
    }
    AddUses(node, 0, max_nesting, uses);
    first_use.push_back(uses.size());
  }

  enum State : uint8_t { kNew, kOpen, kPlaced };
  std::vector<State> states(nodes.size(), kNew);
  std::vector<size_t> next_use = first_use;
  std::vector<uint32_t> stack;
  std::vector<std::string_view> sorted;
  for (uint32_t root = 0; root < nodes.size(); ++root) {
    if (states[root] == kNew) stack.push_back(root);
    while (!stack.empty()) {
      const uint32_t top = stack.back();
      states[top] = kOpen;
      if (next_use[top] == first_use[top + 1]) {
        states[top] = kPlaced;
        sorted.push_back(nodes[top]);
        stack.pop_back();
        continue;
      }
      const auto producer = producers.find(uses[next_use[top]++]);
      if (producer == producers.end() || states[producer->second] == kPlaced) continue;
      if (states[producer->second] == kOpen) {
        node.Parse(nodes[top]);
        Refuse("cycle", node.label,
               fmt::format("the node's input '{}' depends on its own output", producer->first));
      }
      stack.push_back(producer->second);
    }
  }
  return sorted;
}

}  // namespace anfer::formats::onnx
