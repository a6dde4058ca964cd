#pragma once

#include <deque>
#include <span>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "formats/onnx/attributes.h"
#include "formats/onnx/messages.h"
#include "ir/hash_tables.h"
#include "ir/limits.h"

namespace anfer::formats::onnx {

// A model's local functions, and one graph for each distinct binding of a function's attributes.
class Functions {
 public:
  struct Instance {
    const FunctionMessage* function;
    Attributes bound;
    ir::GraphId graph;  // Empty until the reader takes the instance from the queue.
  };

  // Refuses functions that are defined twice or call themselves.
  Functions(std::span<const std::string_view> messages, const ir::Limits& limits);

  const FunctionMessage* Find(const OperationMessage& operation) const;
  // The graph for a call with these attributes. A new one is queued.
  ir::GraphId Instantiate(const FunctionMessage& function, Attributes given, Tensors& tensors,
                          ir::Module& module);
  // The next instance whose graph is yet to be filled, or null.
  const Instance* NextQueued();

 private:
  void AddCallees(std::span<const std::string_view> nodes, int depth,
                  std::vector<size_t>& callees) const;
  void RefuseRecursion() const;

  ir::Limits limits_;
  std::vector<FunctionMessage> functions_;
  ir::HashMap<std::tuple<std::string_view, std::string_view, std::string_view>, size_t> by_name_;
  ir::HashMap<std::pair<const FunctionMessage*, std::string>, ir::GraphId> graphs_;
  std::deque<Instance> instances_;
  size_t taken_ = 0;
  size_t repeated_bytes_ = 0;
  std::vector<bool> instantiated_;
};

}  // namespace anfer::formats::onnx
