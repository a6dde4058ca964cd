#pragma once

// ONNX's messages, split into their fields. Everything is a view of the file's bytes; a nested
// message stays encoded until someone asks for it.

#include <absl/container/inlined_vector.h>

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "formats/onnx/keys.h"

namespace anfer::formats::onnx {

// Throws ir::InputError at `node`, which may be empty. ReadModel adds the file's name.
[[noreturn]] void Refuse(std::string code, std::string_view node, std::string message);
// Deeper graphs are refused, so code that walks them may recurse.
void CheckGraphDepth(uint32_t depth, uint32_t limit);

// "" for both spellings of the default domain.
inline std::string_view NormalDomain(std::string_view domain) {
  return domain == "ai.onnx" ? std::string_view() : domain;
}

struct OpsetImport {
  std::string_view domain;
  int version = 0;
};

struct ModelMessage {
  explicit ModelMessage(std::string_view bytes);

  int64_t ir_version = 0;
  std::string_view graph;  // Its data() is null if there is none.
  std::vector<OpsetImport> opsets;
  std::vector<std::string_view> functions;
  std::vector<std::string_view> metadata;
};

struct ValueInfoMessage {
  static ValueInfoMessage Parse(std::string_view bytes);

  std::string_view bytes;  // Empty for the inputs and outputs of a function, which are bare names.
  std::string_view name;
  std::string_view type;
};

// A GraphProto, or the like parts of a FunctionProto.
struct GraphMessage {
  // It stops soon after `most_nodes`, for a caller that refuses a graph with more.
  static GraphMessage Parse(std::string_view bytes, size_t most_nodes = SIZE_MAX);

  std::string_view bytes;
  std::string_view name;
  std::vector<std::string_view> nodes;
  std::vector<std::string_view> initializers;
  std::vector<std::string_view> sparse_initializers;
  std::vector<ValueInfoMessage> inputs;
  std::vector<ValueInfoMessage> outputs;
  std::vector<ValueInfoMessage> value_infos;
  std::vector<const char*> landmarks;  // Where some of a GraphProto's fields start, in order.
};

struct FunctionMessage {
  explicit FunctionMessage(std::string_view bytes);

  GraphMessage body;
  std::string_view domain;
  std::string_view overload;
  std::vector<OpsetImport> opsets;
  std::vector<std::string_view> defaults;  // AttributeProtos.
};

// All of a node but its inputs and outputs.
struct NodeHead {
  // What messages call the node: its name, or else that of its first output.
  std::string_view label;
  std::string_view name;
  // The shortest run of fields that holds all of an OperationMessage: equal runs mean the same.
  std::string_view operation;
};

template <typename Input, typename Output>
NodeHead SplitNode(std::string_view bytes, Input add_input, Output add_output) {
  std::string_view name;
  std::string_view first_output;
  const char* operation_start = nullptr;
  const char* operation_end = nullptr;
  Fields fields(bytes);
  const auto take_output = [&] {
    const std::string_view output = fields.View();
    if (first_output.empty()) first_output = output;
    add_output(output);
  };
  const auto take_operation = [&] {
    fields.View();
    if (operation_start == nullptr) operation_start = fields.Raw().data();
    operation_end = fields.position();
  };
  // Writers put the fields in this order, and the processor predicts each of these loops.
  while (fields.NextIs(node_key::kInput)) add_input(fields.View());
  while (fields.NextIs(node_key::kOutput)) take_output();
  if (fields.NextIs(node_key::kName)) name = fields.View();
  if (fields.NextIs(node_key::kOpType)) take_operation();
  while (fields.Next()) {
    const Key key = fields.key();
    if (key == node_key::kAttribute || key == node_key::kDomain || key == node_key::kOpType ||
        key == node_key::kOverload) {
      take_operation();
    } else if (key == node_key::kInput) {
      add_input(fields.View());
    } else if (key == node_key::kOutput) {
      take_output();
    } else if (key == node_key::kName) {
      name = fields.View();
    } else {
      fields.Skip();
    }
  }
  return {name.empty() ? first_output : name, name, {operation_start, operation_end}};
}

// How a node is wired. One object serves for many nodes.
struct NodeMessage : NodeHead {
  void Parse(std::string_view bytes);

  absl::InlinedVector<std::string_view, 8> inputs;
  absl::InlinedVector<std::string_view, 4> outputs;
};

// What a node does.
struct OperationMessage {
  explicit OperationMessage(std::string_view bytes);

  std::string_view domain;
  std::string_view op_type;
  std::string_view overload;
  absl::InlinedVector<std::string_view, 8> attributes;
};

}  // namespace anfer::formats::onnx
