#pragma once

// ONNX's messages, split into their fields. Everything is a view of the file's bytes; a nested
// message stays encoded until someone asks for it.

#include <absl/container/inlined_vector.h>

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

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
  static GraphMessage Parse(std::string_view bytes);

  std::string_view bytes;
  std::string_view name;
  std::vector<std::string_view> nodes;
  std::vector<std::string_view> initializers;
  std::vector<std::string_view> sparse_initializers;
  std::vector<ValueInfoMessage> inputs;
  std::vector<ValueInfoMessage> outputs;
  std::vector<ValueInfoMessage> value_infos;
};

struct FunctionMessage {
  explicit FunctionMessage(std::string_view bytes);

  GraphMessage body;
  std::string_view domain;
  std::string_view overload;
  std::vector<OpsetImport> opsets;
  std::vector<std::string_view> defaults;  // AttributeProtos.
};

// How a node is wired. One object serves for many nodes.
struct NodeMessage {
  void Parse(std::string_view bytes);
  // What messages call the node.
  std::string_view Label() const {
    std::string_view label = name;
    for (size_t at = 0; label.empty() && at < outputs.size(); ++at) label = outputs[at];
    return label;
  }

  std::string_view name;
  absl::InlinedVector<std::string_view, 8> inputs;
  absl::InlinedVector<std::string_view, 4> outputs;
  // The shortest run of fields that holds all of an OperationMessage: equal runs mean the same.
  std::string_view operation;
};

// What a node does.
struct OperationMessage {
  explicit OperationMessage(std::string_view bytes);

  std::string_view domain;
  std::string_view op_type;
  std::string_view overload;
  std::vector<std::string_view> attributes;
};

}  // namespace anfer::formats::onnx
