#include "formats/onnx/node_batches.h"

#include <protozero/exception.hpp>

#include <array>

#include "formats/onnx/keys.h"
#include "formats/onnx/messages.h"
#include "formats/onnx/read_ahead.h"
#include "platform/compiler.h"

namespace anfer::formats::onnx {
namespace {

constexpr size_t kNodesForSecondThread = 1500;
// No exporter writes a node in fewer bytes.
constexpr size_t kLeastNodeBytes = 16;

}  // namespace

ANFER_FLATTEN void NodeBatch::Parse(std::span<const std::string_view> messages) {
  nodes.resize(messages.size());
  inputs.clear();
  outputs.clear();
  inputs.reserve(3 * messages.size());
  outputs.reserve(messages.size() + messages.size() / 4);
  std::string_view last_output;
  Node* node = nodes.data();
  for (const std::string_view message : messages) {
    uint32_t input_count = 0;
    uint32_t output_count = 0;
    const std::string_view previous = last_output;
    const auto add_input = [&](std::string_view name) {
      ++input_count;
      if (name == previous && !name.empty()) {
        inputs.emplace_back(name, 0).data = nullptr;
      } else {
        inputs.emplace_back(name);
      }
    };
    const auto add_output = [&](std::string_view name) {
      ++output_count;
      if (!name.empty()) last_output = name;
      outputs.emplace_back(name);
    };
    const NodeHead head = SplitNode(message, add_input, add_output);
    const bool is_short = head.operation.size() <= kMaxHashedOperationBytes;
    *node++ = {head.label, head.operation, is_short ? Hashed(head.operation).hash : 0, input_count,
               output_count};
  }
}

struct NodePrefetcher::Link {
  size_t number = SIZE_MAX;
  NodeBatch batch;
  std::atomic<Link*> next = nullptr;  // Owned.
};

bool NodePrefetcher::Pays(std::string_view graph) {
  if (graph.size() < kNodesForSecondThread * kLeastNodeBytes) return false;
  ReadAhead ahead(graph);
  Fields fields(graph);
  for (size_t count = 0; count < kNodesForSecondThread; ++count) {
    if (!fields.Next() || fields.key() != graph_key::kNode) return false;
    ahead.Reach(fields.View().data());
  }
  return true;
}

NodePrefetcher::NodePrefetcher(std::string_view graph)
    : graph_(graph), first_(std::make_unique<Link>()), last_(first_.get()), taken_(last_) {}

NodePrefetcher::~NodePrefetcher() {
  while (first_ != nullptr) first_.reset(first_->next.load());
}

std::unique_ptr<NodePrefetcher::Link> NodePrefetcher::FreeLink() {
  if (first_.get() == taken_.load(std::memory_order_acquire)) return std::make_unique<Link>();
  return std::exchange(first_, std::unique_ptr<Link>(first_->next.exchange(nullptr)));
}

void NodePrefetcher::Run() {
  ReadAhead ahead(graph_);
  Fields fields(graph_);
  std::array<std::string_view, NodeBatch::kNodes> messages;
  try {
    for (size_t number = 0; wanted_.load(std::memory_order_relaxed) != SIZE_MAX; ++number) {
      for (std::string_view& message : messages) {
        if (!fields.Next() || fields.key() != graph_key::kNode) return;
        message = fields.View();
        ahead.Reach(message.data());
      }
      if (number < wanted_.load(std::memory_order_relaxed)) continue;
      std::unique_ptr<Link> link = FreeLink();
      link->number = number;
      link->batch.Parse(messages);
      Link* added = link.release();
      std::exchange(last_, added)->next.store(added, std::memory_order_release);
    }
  } catch (const protozero::exception&) {
    // The reader reports it when it gets there.
  }
}

const NodeBatch* NodePrefetcher::Take(size_t number) {
  Link* taken = taken_.load(std::memory_order_relaxed);
  while (taken->number != number) {
    Link* next = taken->next.load(std::memory_order_acquire);
    if (next == nullptr || next->number > number) {
      // Run cannot finish the next batch before the reader gets there either.
      if (next == nullptr) wanted_.store(number + 2, std::memory_order_relaxed);
      return nullptr;
    }
    taken = next;
    taken_.store(taken, std::memory_order_release);
  }
  // These bytes are in the other core's cache. Asked for all at once, they arrive together.
  const NodeBatch& batch = taken->batch;
  for (const NodeBatch::Node& node : batch.nodes) platform::Prefetch(node.operation.data());
  for (const auto* names : {&batch.inputs, &batch.outputs}) {
    for (const Hashed& name : *names) platform::Prefetch(name.data);
  }
  return &batch;
}

}  // namespace anfer::formats::onnx
