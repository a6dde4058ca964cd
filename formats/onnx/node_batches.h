#pragma once

// The half of reading a node that needs no other node: splitting it into fields, and hashing its
// names. A second thread can do that ahead of the reader.

#include <atomic>
#include <cstdint>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "ir/hash_bytes.h"

namespace anfer::formats::onnx {

// Longer operations hold weights, which are not worth hashing.
inline constexpr size_t kMaxHashedOperationBytes = 512;

// The bytes of one field, with their hash.
struct Hashed {
  Hashed(std::string_view bytes, uint32_t hash)
      : data(bytes.data()), size(static_cast<uint32_t>(bytes.size())), hash(hash) {}
  explicit Hashed(std::string_view bytes) : Hashed(bytes, ir::HashBytes(bytes)) {}

  std::string_view view() const { return {data, size}; }
  bool empty() const { return size == 0; }

  const char* data;
  uint32_t size;
  uint32_t hash;
};

// Some consecutive nodes of a graph.
struct NodeBatch {
  static constexpr size_t kNodes = 64;

  struct Node {
    std::string_view label;
    std::string_view operation;
    uint32_t operation_hash;  // 0 if the operation is too long.
    uint32_t inputs;
    uint32_t outputs;
  };

  // Half of all inputs name the last output before their node. They are marked, and not hashed.
  static bool IsLastOutput(const Hashed& input) { return input.data == nullptr; }

  void Parse(std::span<const std::string_view> messages);

  std::vector<Node> nodes;
  // Those of all the nodes, in order.
  std::vector<Hashed> inputs;
  std::vector<Hashed> outputs;
};

// Parses the nodes at the start of a GraphProto on one thread, for a reader on another. Neither
// ever waits: the reader parses a batch that is not ready, and this side passes over what the
// reader is about to reach.
class NodePrefetcher {
 public:
  // Whether the graph has enough nodes to pay for waking a thread.
  static bool Pays(std::string_view graph);

  explicit NodePrefetcher(std::string_view graph);
  ~NodePrefetcher();

  // Returns at the end of the nodes, at a damaged one, or soon after Stop.
  void Run();
  void Stop() { wanted_.store(SIZE_MAX, std::memory_order_relaxed); }

  // The batch of the nodes from `number` * NodeBatch::kNodes on, or null. Numbers must rise, and a
  // batch is valid until the next call.
  const NodeBatch* Take(size_t number);

 private:
  struct Link;

  std::unique_ptr<Link> FreeLink();

  std::string_view graph_;
  // A list that Run extends, and whose links before `taken_` it uses again. If the reader freed
  // them, the two threads would meet at the allocator's lock.
  std::unique_ptr<Link> first_;
  Link* last_;
  std::atomic<Link*> taken_;
  std::atomic<size_t> wanted_ = 0;  // The first batch that is still worth parsing.
};

}  // namespace anfer::formats::onnx
