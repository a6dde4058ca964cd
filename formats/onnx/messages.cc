#include "formats/onnx/messages.h"

#include <fmt/format.h>

#include <climits>
#include <utility>

#include "formats/io/mapping.h"
#include "formats/onnx/keys.h"
#include "formats/onnx/read_ahead.h"
#include "ir/diagnostic.h"
#include "ir/limits.h"

namespace anfer::formats::onnx {
namespace {

constexpr size_t kFieldsPerLandmark = 16;
constexpr size_t kUsualNodeBytes = 128;
constexpr size_t kUsualNodes = 1 << 14;

OpsetImport ParseOpset(std::string_view bytes) {
  std::string_view domain;
  int64_t version = 0;
  for (Fields fields(bytes); fields.Next();) {
    switch (fields.key()) {
      case opset_key::kDomain:
        domain = NormalDomain(fields.View());
        break;
      case opset_key::kVersion:
        version = fields.Integer();
        break;
      default:
        fields.Skip();
    }
  }
  if (version < (domain.empty() ? 1 : 0) || version > INT_MAX) {
    Refuse("bad-opset", {},
           fmt::format("operator set '{}' is imported at version {}",
                       domain.empty() ? "ai.onnx" : domain, version));
  }
  return {domain, static_cast<int>(version)};
}

}  // namespace

void Refuse(std::string code, std::string_view node, std::string message) {
  throw ir::InputError(std::move(code), {.node = std::string(node)}, std::move(message));
}

void CheckGraphDepth(uint32_t depth, uint32_t limit) {
  if (depth <= limit) return;
  Refuse("limit", {},
         ir::PastLimit(fmt::format("graphs are nested more than {} deep", limit), "nesting"));
}

ModelMessage::ModelMessage(std::string_view bytes) {
  for (Fields fields(bytes); fields.Next();) {
    switch (fields.key()) {
      case model_key::kIrVersion:
        ir_version = fields.Integer();
        break;
      case model_key::kGraph:
        if (graph.data() != nullptr) {
          Refuse("not-onnx", {}, "the file holds two graphs; were two models concatenated?");
        }
        graph = fields.View();
        break;
      case model_key::kOpsetImport:
        opsets.push_back(ParseOpset(fields.View()));
        break;
      case model_key::kMetadata:
        metadata.push_back(fields.View());
        break;
      case model_key::kFunction:
        functions.push_back(fields.View());
        break;
      default:
        fields.Skip();
    }
  }
}

ValueInfoMessage ValueInfoMessage::Parse(std::string_view bytes) {
  ValueInfoMessage info{.bytes = bytes};
  for (Fields fields(bytes); fields.Next();) {
    switch (fields.key()) {
      case value_info_key::kName:
        info.name = fields.View();
        break;
      case value_info_key::kType:
        info.type = fields.View();
        break;
      default:
        fields.Skip();
    }
  }
  return info;
}

GraphMessage GraphMessage::Parse(std::string_view bytes, size_t most_nodes) {
  GraphMessage graph{.bytes = bytes};
  io::Trail trail(bytes);
  ReadAhead ahead(bytes);
  graph.nodes.reserve(std::min(bytes.size() / kUsualNodeBytes, kUsualNodes));
  size_t count = 0;
  for (Fields fields(bytes); fields.Next();) {
    if (++count % kFieldsPerLandmark == 0) {
      if (graph.nodes.size() + graph.initializers.size() + graph.inputs.size() > most_nodes) break;
      graph.landmarks.push_back(fields.Raw().data());
    }
    switch (fields.key()) {
      case graph_key::kNode: {
        const std::string_view node = fields.View();
        graph.nodes.emplace_back(node.data(), node.size());
        ahead.Reach(node.data());
        break;
      }
      case graph_key::kName:
        graph.name = fields.View();
        break;
      case graph_key::kInitializer:
        graph.initializers.push_back(fields.View());
        trail.Reach(graph.initializers.back().data());
        break;
      case graph_key::kSparseInitializer:
        graph.sparse_initializers.push_back(fields.View());
        break;
      case graph_key::kInput:
        graph.inputs.push_back(ValueInfoMessage::Parse(fields.View()));
        break;
      case graph_key::kOutput:
        graph.outputs.push_back(ValueInfoMessage::Parse(fields.View()));
        break;
      case graph_key::kValueInfo:
        graph.value_infos.push_back(ValueInfoMessage::Parse(fields.View()));
        ahead.Reach(graph.value_infos.back().bytes.data());
        break;
      default:
        fields.Skip();
    }
  }
  return graph;
}

FunctionMessage::FunctionMessage(std::string_view bytes) : body{.bytes = bytes} {
  for (Fields fields(bytes); fields.Next();) {
    switch (fields.key()) {
      case function_key::kName:
        body.name = fields.View();
        break;
      case function_key::kInput:
        body.inputs.push_back({.name = fields.View()});
        break;
      case function_key::kOutput:
        body.outputs.push_back({.name = fields.View()});
        break;
      case function_key::kNode:
        body.nodes.push_back(fields.View());
        break;
      case function_key::kValueInfo:
        body.value_infos.push_back(ValueInfoMessage::Parse(fields.View()));
        break;
      case function_key::kOpsetImport:
        opsets.push_back(ParseOpset(fields.View()));
        break;
      case function_key::kDomain:
        domain = NormalDomain(fields.View());
        break;
      case function_key::kOverload:
        overload = fields.View();
        break;
      case function_key::kDefault:
        defaults.push_back(fields.View());
        break;
      default:
        fields.Skip();
    }
  }
}

void NodeMessage::Parse(std::string_view bytes) {
  inputs.resize(0);
  outputs.resize(0);
  static_cast<NodeHead&>(*this) = SplitNode(
      bytes, [this](std::string_view input) { inputs.push_back(input); },
      [this](std::string_view output) { outputs.push_back(output); });
}

OperationMessage::OperationMessage(std::string_view bytes) {
  for (Fields fields(bytes); fields.Next();) {
    switch (fields.key()) {
      case node_key::kOpType:
        op_type = fields.View();
        break;
      case node_key::kAttribute:
        attributes.push_back(fields.View());
        break;
      case node_key::kDomain:
        domain = NormalDomain(fields.View());
        break;
      case node_key::kOverload:
        overload = fields.View();
        break;
      default:
        fields.Skip();
    }
  }
}

}  // namespace anfer::formats::onnx
