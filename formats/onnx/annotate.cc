#include "formats/onnx/annotate.h"

#include <absl/container/inlined_vector.h>

#include <algorithm>
#include <tuple>
#include <utility>

#include "formats/onnx/keys.h"
#include "formats/onnx/messages.h"
#include "formats/onnx/runtime_faults.h"
#include "formats/onnx/types.h"
#include "formats/stated_type.h"
#include "ir/hash_tables.h"

namespace anfer::formats::onnx {
namespace {

using analysis::ValueId;
using Instances = absl::InlinedVector<const GraphLayout*, 1>;

char* WriteVarint(char* out, uint64_t value) {
  return out + protozero::add_varint_to_buffer(out, value);
}

char* WriteBytes(char* out, Key key, std::string_view bytes) {
  return std::copy(bytes.begin(), bytes.end(), WriteVarint(WriteVarint(out, key), bytes.size()));
}

size_t ValueInfoSize(std::string_view name, std::string_view type) {
  return FieldSize(value_info_key::kName, name.size()) +
         FieldSize(value_info_key::kType, type.size());
}

class Annotator {
 public:
  Annotator(const Model& model, const analysis::Inference& inference,
            const AnnotateOptions& options)
      : model_(model), inference_(inference), types_(inference, analysis::Spelling::kOnnx) {
    for (const ir::NodeId node : ValuesToLeaveUnstated(model.module)) unstated_.insert(node);
    if (!options.keep_defaulted_inputs) return;
    for (const ir::Parameter& parameter : model.module[model.module.entry()].parameters) {
      if (parameter.default_value.valid()) kept_.insert(parameter.node);
    }
  }

  void AnnotateGraph(const Instances& instances) {
    for (size_t i = 0; i < instances[0]->descriptions.size(); ++i) Rewrite(instances, i);
    AppendValueInfos(instances);
  }

  void RecordFacts(std::span<const std::string> facts) {
    std::string text;
    for (const std::string& fact : facts) {
      text += text.empty() ? "" : " and ";
      text += facts.size() == 1 ? fact : "(" + fact + ")";
    }
    std::string entry;
    PutBytes(entry, entry_key::kKey, kFactsKey);
    PutBytes(entry, entry_key::kValue, text);
    for (const std::string_view old : ModelMessage(model_.bytes).metadata) {
      if (FindBytes(old, entry_key::kKey) != kFactsKey) continue;
      edits_.push_back({Edit::Kind::kReplace, old, std::move(entry)});
      return;
    }
    PutBytes(edits_.emplace_back(Edit{Edit::Kind::kAppend, model_.bytes}).bytes,
             model_key::kMetadata, entry);
  }

  Splice Finish() && { return {model_.bytes, std::move(edits_)}; }

 private:
  template <typename NodeOf>
  ValueId CommonValue(const Instances& instances, NodeOf node_of) const {
    if (instances.size() == 1) return inference_.ValueOf(node_of(*instances[0]));
    absl::InlinedVector<ir::NodeId, 8> nodes;
    for (const GraphLayout* instance : instances) nodes.push_back(node_of(*instance));
    return inference_.CommonValueOf(nodes);
  }

  // The TypeProto for a value that had none, or nothing.
  std::string_view NewType(ValueId value) {
    const auto [entry, added] = new_types_.try_emplace(value);
    if (added) {
      const ir::Type type = types_.Of(value);
      if (CanEncode(type)) entry->second = arena_.Copy(EncodeType(type));
    }
    return entry->second;
  }

  std::string_view UpdatedType(ValueId value, std::string_view old, bool is_model_output) {
    const auto [entry, added] = updated_types_.try_emplace({value, old, is_model_output}, old);
    if (!added) return entry->second;
    const ir::Type type = types_.Of(value);
    const ir::Type declared = DecodeType(old);
    // The checker wants a rank for the model's outputs, and this one is its author's promise.
    const bool loses_rank = is_model_output && declared.has_rank && !type.has_rank &&
                            declared.kind == type.kind && declared.dtype == type.dtype;
    if (CanEncode(type) && type != declared && !loses_rank) {
      entry->second = arena_.Copy(EncodeType(type, old));
    }
    return entry->second;
  }

  void Rewrite(const Instances& instances, size_t index) {
    const GraphLayout::Description& description = instances[0]->descriptions[index];
    const bool is_inner = description.role == GraphLayout::Role::kValueInfo;
    if (kept_.contains(description.node) || (is_inner && unstated_.contains(description.node)))
      return;
    const ValueId value = CommonValue(
        instances, [index](const GraphLayout& layout) { return layout.descriptions[index].node; });
    const std::string_view old = FindBytes(description.message, value_info_key::kType);
    const std::string_view type = UpdatedType(value, old,
                                              instances[0]->kind == GraphLayout::Kind::kMain &&
                                                  description.role == GraphLayout::Role::kOutput);
    if (type == old) return;
    if (old.data() != nullptr) {
      edits_.push_back({Edit::Kind::kReplace, old, std::string(type)});
    } else {
      PutBytes(edits_.emplace_back(Edit{Edit::Kind::kAppend, description.message}).bytes,
               value_info_key::kType, type);
    }
  }

  void AppendValueInfos(const Instances& instances) {
    const GraphLayout& graph = *instances[0];
    const Key key = graph.kind == GraphLayout::Kind::kFunction ? function_key::kValueInfo
                                                               : graph_key::kValueInfo;
    std::vector<std::string_view> types(graph.values.size());
    size_t size = 0;
    for (size_t i = 0; i < types.size(); ++i) {
      if (graph.values[i].described ||
          (!unstated_.empty() && unstated_.contains(graph.values[i].node)))
        continue;
      types[i] = NewType(
          CommonValue(instances, [i](const GraphLayout& layout) { return layout.values[i].node; }));
      if (!types[i].empty()) size += FieldSize(key, ValueInfoSize(graph.values[i].name, types[i]));
    }
    if (size == 0) return;
    std::string bytes(size, '\0');
    char* out = bytes.data();
    for (size_t i = 0; i < types.size(); ++i) {
      if (types[i].empty()) continue;
      const std::string_view name = graph.values[i].name;
      out = WriteVarint(WriteVarint(out, key), ValueInfoSize(name, types[i]));
      out = WriteBytes(out, value_info_key::kName, name);
      out = WriteBytes(out, value_info_key::kType, types[i]);
    }
    edits_.push_back({Edit::Kind::kAppend, graph.message, std::move(bytes)});
  }

  const Model& model_;
  const analysis::Inference& inference_;
  StatedTypes types_;
  ir::HashSet<ir::NodeId> kept_;
  ir::HashSet<ir::NodeId> unstated_;
  ir::Arena arena_;
  ir::HashMap<ValueId, std::string_view> new_types_;
  ir::HashMap<std::tuple<ValueId, std::string_view, bool>, std::string_view> updated_types_;
  std::vector<Edit> edits_;
};

}  // namespace

Splice Annotate(const Model& model, const analysis::Inference& inference,
                const AnnotateOptions& options) {
  ir::HashMap<const char*, Instances> graphs;
  for (const GraphLayout& layout : model.layouts) graphs[layout.message.data()].push_back(&layout);
  Annotator annotator(model, inference, options);
  try {
    for (const auto& [message, instances] : graphs) annotator.AnnotateGraph(instances);
    if (!options.facts.empty()) annotator.RecordFacts(options.facts);
    return std::move(annotator).Finish();
  } catch (const protozero::exception&) {
    // The reader passes over the annotations and metadata that inference does not need.
    throw ir::InputError("damaged", model.module.PlaceOf(ir::LocationId{}),
                         "an annotation's encoding is damaged");
  }
}

}  // namespace anfer::formats::onnx
