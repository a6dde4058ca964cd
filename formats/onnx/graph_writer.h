#pragma once

#include <map>
#include <string>
#include <vector>

#include "formats/onnx/originals.h"
#include "formats/onnx/unique_names.h"
#include "formats/onnx/writer.h"
#include "formats/stated_type.h"
#include "ir/hash_tables.h"

namespace anfer::formats::onnx {

// Writes one top-level graph of a module, with its subgraphs: the model's main graph or a function.
class GraphWriter {
 public:
  // What a call of a function's graph is written as.
  struct Callee {
    std::string_view domain;
    std::string_view name;
  };
  // What all graphs of one model share.
  struct Shared {
    const analysis::Inference& inference;
    const Originals& originals;
    TensorWriter& tensors;
    StatedTypes types;
    ir::HashSet<ir::NodeId> unstated;
    int opset;  // Of ai.onnx, or 0 if the model does not import it.
    ir::HashMap<ir::GraphId, Callee> functions;
    ir::HashMap<ir::NodeId, std::string> operations;  // Encoded, by callee.
    ir::HashMap<analysis::ValueId, std::string> encoded_types;
  };

  GraphWriter(Shared& shared, ir::GraphId top)
      : shared_(shared), module_(shared.inference.module()), top_(top) {}

  Rope Main(const GraphMessage& original, const WriteOptions& options);
  // The inputs, outputs and nodes of a FunctionProto.
  Rope Function();
  // The operator sets that its nodes need; 0 for a function's domain.
  const std::map<std::string, int>& opsets() const { return opsets_; }

 private:
  // The node that reads each output of a node with several.
  using Items = ir::HashMap<std::pair<ir::NodeId, int64_t>, ir::NodeId>;

  using Infos = ir::HashMap<std::string_view, const ValueInfoMessage*>;

  std::vector<ir::NodeId> ResultsOf(ir::GraphId id) const;
  void ReserveNames(ir::GraphId id);
  std::string_view NameOf(ir::NodeId node);

  const std::string& EncodedType(ir::NodeId node);
  void PutValueInfo(Rope& out, Key key, std::string_view name, ir::NodeId node);
  void PutInterface(Rope& out, Key key, std::string_view name, ir::NodeId node,
                    const Infos& originals);
  std::string DeclaredType(ir::NodeId node) const;
  std::vector<ir::Parameter> NameInterface(const WriteOptions& options);
  void PutInitializer(Rope& out, ir::NodeId constant, std::string_view name);

  // The nodes of a graph under `key`, and the names of its results.
  std::vector<std::string_view> PutBody(Rope& out, Key key, ir::GraphId id);
  Rope Node(ir::NodeId id, std::span<const std::string_view> outputs);
  std::vector<std::string_view> OutputsOf(ir::NodeId node, const Items& items);
  void PutOperation(Rope& out, ir::NodeId callee, std::string_view original);
  bool Lacks(ir::OpId op, ir::NodeId value) const;
  Rope ConstantNode(ir::NodeId constant, std::string_view name);
  void PutCopy(Rope& out, Key key, ir::NodeId source, std::string_view name);
  Rope Subgraph(std::string_view attribute, ir::GraphId id);

  Shared& shared_;
  const ir::Module& module_;
  ir::GraphId top_;
  bool annotates_ = true;
  UniqueNames values_;
  UniqueNames nodes_;
  ir::HashMap<ir::NodeId, std::string_view> names_;
  std::vector<ir::NodeId> constants_;  // In order of first use.
  // Outputs of the model that no node of its opset can give, and that are initializers instead.
  std::vector<std::pair<ir::NodeId, std::string_view>> constant_outputs_;
  std::map<std::string, int> opsets_;
};

}  // namespace anfer::formats::onnx
