#include "formats/onnx/functions.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "formats/onnx/keys.h"

namespace anfer::formats::onnx {
namespace {

// Functions that pass attributes on can have exponentially many instances. Text that is translated
// more than once counts as a node for every so many bytes.
constexpr size_t kRepeatedBytesPerNode = 4;

}  // namespace

Functions::Functions(std::span<const std::string_view> messages, const ir::Limits& limits)
    : limits_(limits), instantiated_(messages.size()) {
  for (const std::string_view message : messages) {
    const FunctionMessage& function = functions_.emplace_back(message);
    if (!by_name_
             .try_emplace({function.domain, function.body.name, function.overload},
                          functions_.size() - 1)
             .second) {
      Refuse(
          "duplicate-name", {},
          fmt::format("function '{}::{}' is defined twice", function.domain, function.body.name));
    }
  }
  RefuseRecursion();
}

const FunctionMessage* Functions::Find(const OperationMessage& operation) const {
  if (by_name_.empty()) return nullptr;
  const auto found = by_name_.find({operation.domain, operation.op_type, operation.overload});
  return found == by_name_.end() ? nullptr : &functions_[found->second];
}

ir::GraphId Functions::Instantiate(const FunctionMessage& function, Attributes given,
                                   Tensors& tensors, ir::Module& module) {
  Attributes defaults = ReadAttributes(function.defaults, {}, tensors, module);
  for (ir::Attribute& attribute : defaults.values) {
    if (given.Find(attribute.name) == nullptr) given.values.push_back(std::move(attribute));
  }
  std::sort(given.values.begin(), given.values.end(),
            [](const ir::Attribute& a, const ir::Attribute& b) { return a.name < b.name; });
  std::string binding = ir::Primitive{.attributes = given.values}.Fingerprint();
  const size_t cost = function.body.bytes.size() + binding.size();
  const auto [entry, added] = graphs_.try_emplace({&function, std::move(binding)});
  if (!added) return entry->second;

  const size_t index = &function - functions_.data();
  if (instantiated_[index] && (repeated_bytes_ += cost) > kRepeatedBytesPerNode * limits_.nodes) {
    Refuse("limit", {},
           ir::PastLimit(
               fmt::format("functions are called with so many different attributes that their "
                           "instances pass {} bytes",
                           kRepeatedBytesPerNode * limits_.nodes),
               "nodes"));
  }
  instantiated_[index] = true;
  entry->second = module.AddGraph(function.body.name);
  instances_.push_back({&function, std::move(given), entry->second});
  return entry->second;
}

const Functions::Instance* Functions::NextQueued() {
  return taken_ < instances_.size() ? &instances_[taken_++] : nullptr;
}

void Functions::AddCallees(std::span<const std::string_view> nodes, int depth,
                           std::vector<size_t>& callees) const {
  CheckGraphDepth(depth, limits_.nesting);
  for (const std::string_view node : nodes) {
    const OperationMessage operation(node);
    if (const FunctionMessage* callee = Find(operation)) {
      callees.push_back(callee - functions_.data());
    }
    for (const std::string_view attribute : operation.attributes) {
      const std::string_view graph = FindBytes(attribute, attribute_key::kGraph);
      if (!graph.empty()) AddCallees(GraphMessage::Parse(graph).nodes, depth + 1, callees);
    }
  }
}

void Functions::RefuseRecursion() const {
  std::vector<std::vector<size_t>> callees(functions_.size());
  for (size_t i = 0; i < functions_.size(); ++i) {
    AddCallees(functions_[i].body.nodes, 0, callees[i]);
  }
  std::vector<bool> on_stack(functions_.size());
  for (size_t root = 0; root < functions_.size(); ++root) {
    for (std::vector<size_t> stack = {root}; !stack.empty();) {
      std::vector<size_t>& left = callees[stack.back()];
      on_stack[stack.back()] = !left.empty();
      if (left.empty()) {
        stack.pop_back();
        continue;
      }
      stack.push_back(left.back());
      left.pop_back();
      if (on_stack[stack.back()]) {
        const FunctionMessage& function = functions_[stack.back()];
        Refuse("recursive-function", {},
               fmt::format("function '{}::{}' calls itself, which ONNX does not allow",
                           function.domain, function.body.name));
      }
    }
  }
}

}  // namespace anfer::formats::onnx
