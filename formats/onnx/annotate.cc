#include "formats/onnx/annotate.h"

#include <absl/container/inlined_vector.h>

#include <algorithm>
#include <tuple>
#include <utility>

#include "analysis/domain/value_table.h"
#include "analysis/support/id_table.h"
#include "formats/onnx/keys.h"
#include "formats/onnx/messages.h"
#include "formats/onnx/runtime_faults.h"
#include "formats/onnx/types.h"
#include "formats/stated_type.h"
#include "ir/hash_tables.h"
#include "platform/compiler.h"

namespace anfer::formats::onnx {
namespace {

using analysis::ValueId;
using Instances = absl::InlinedVector<const GraphLayout*, 1>;

// The annotations of a deep model are written in parts of this many, which threads can share.
constexpr size_t kValuesPerPart = 512;
constexpr size_t kUsualTypes = 255;
constexpr size_t kUsualSizes = 31;

size_t ValueInfoSize(std::string_view name, std::string_view type) {
  return FieldSize(value_info_key::kName, name.size()) +
         FieldSize(value_info_key::kType, type.size());
}

class Annotator {
 public:
  Annotator(const Model& model, const analysis::Inference& inference,
            const AnnotateOptions& options)
      : model_(model),
        inference_(inference),
        types_(inference, analysis::Spelling::kOnnx),
        new_types_(std::min<size_t>(model.module.node_count() / 3, kUsualTypes)),
        splice_(model.bytes) {
    for (const ir::NodeId node : ValuesToLeaveUnstated(model.module)) unstated_.insert(node);
    if (!options.keep_defaulted_inputs) return;
    for (const ir::Parameter& parameter : model.module[model.module.entry()].parameters) {
      if (parameter.default_value.valid()) kept_.insert(parameter.node);
    }
  }

  void AnnotateGraph(const Instances& instances) {
    const GraphLayout& graph = *instances[0];
    splice_.AddLandmarks(graph.message, graph.landmarks);
    for (size_t i = 0; i < graph.descriptions.size(); ++i) Rewrite(instances, i);
    for (size_t first = 0; first < graph.values.size(); first += kValuesPerPart) {
      AppendValueInfos(instances, first, std::min(kValuesPerPart, graph.values.size() - first));
    }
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
      return splice_.Replace(old, splice_.arena().Copy(entry));
    }
    splice_.Append(model_.bytes, Field(model_key::kMetadata, entry));
  }

  Splice Finish() && {
    splice_.Finish();
    return std::move(splice_);
  }

 private:
  template <typename NodeOf>
  ValueId CommonValue(const Instances& instances, NodeOf node_of) const {
    if (instances.size() == 1) return inference_.ValueOf(node_of(*instances[0]));
    absl::InlinedVector<ir::NodeId, 8> nodes;
    for (const GraphLayout* instance : instances) nodes.push_back(node_of(*instance));
    return inference_.CommonValueOf(nodes);
  }

  std::string_view Field(Key key, std::string_view payload) {
    const std::span<char> field = splice_.arena().Allocate<char>(FieldSize(key, payload.size()));
    WriteBytes(field.data(), key, payload);
    return {field.data(), field.size()};
  }

  // The field of a TensorShapeProto for one size.
  std::string_view DimField(analysis::SizeId size) {
    const auto encode = [&] {
      const ir::Dim dim = analysis::IsSmallSize(size)
                              ? ir::Dim{ir::Dim::Kind::kNumber, analysis::NumberOfSmall(size)}
                              : types_.Of(size);
      return Field(type_key::kDim, EncodeDim(dim));
    };
    return size.valid() ? dims_.Get(size, encode) : encode();
  }

  // What EncodeType gives for nearly all values, without the detour through an ir::Type.
  std::string_view RankedTensorType(const analysis::AbstractValue& tensor) {
    absl::InlinedVector<std::string_view, 8> dims;
    size_t shape_size = 0;
    for (const analysis::SizeId dim : tensor.dims) {
      shape_size += dims.emplace_back(DimField(dim)).size();
    }
    static_assert(ir::kDTypeCount < 0x80, "a dtype's field takes two bytes");
    const size_t body_size = 2 + FieldSize(type_key::kShape, shape_size);
    const std::span<char> type =
        splice_.arena().Allocate<char>(FieldSize(type_key::kTensor, body_size));
    char* out = WriteVarint(WriteVarint(type.data(), type_key::kTensor), body_size);
    out = WriteVarint(WriteVarint(out, type_key::kDType), static_cast<uint64_t>(tensor.dtype));
    out = WriteVarint(WriteVarint(out, type_key::kShape), shape_size);
    for (const std::string_view dim : dims) out = std::copy(dim.begin(), dim.end(), out);
    return {type.data(), type.size()};
  }

  ANFER_NOINLINE std::string_view Encode(ValueId id) {
    const analysis::AbstractValue& value = inference_.values()[id];
    if (value.kind == analysis::ValueKind::kTensor && value.has_rank && !value.is_sparse &&
        value.dtype != ir::DType::kUnknown) {
      return RankedTensorType(value);
    }
    const ir::Type type = types_.Of(id);
    return CanEncode(type) ? splice_.arena().Copy(EncodeType(type)) : std::string_view();
  }

  // The TypeProto for a value that had none, or nothing.
  std::string_view NewType(ValueId value) {
    return new_types_.Get(value, [&] { return Encode(value); });
  }

  std::string_view UpdatedType(ValueId value, std::string_view old, bool is_model_output) {
    if (NewType(value) == old) return old;
    const auto [entry, added] = updated_types_.try_emplace({value, old, is_model_output}, old);
    if (!added) return entry->second;
    const ir::Type type = types_.Of(value);
    const ir::Type declared = DecodeType(old);
    // The checker wants a rank for the model's outputs, and this one is its author's promise.
    const bool loses_rank = is_model_output && declared.has_rank && !type.has_rank &&
                            declared.kind == type.kind && declared.dtype == type.dtype;
    if (CanEncode(type) && type != declared && !loses_rank) {
      entry->second = splice_.arena().Copy(EncodeType(type, old));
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
    const std::string_view old = description.type;
    const std::string_view type = UpdatedType(value, old,
                                              instances[0]->kind == GraphLayout::Kind::kMain &&
                                                  description.role == GraphLayout::Role::kOutput);
    if (type == old) return;
    if (old.data() != nullptr) {
      splice_.Replace(old, type);
    } else {
      splice_.Append(description.message, Field(value_info_key::kType, type));
    }
  }

  void AppendValueInfos(const Instances& instances, size_t first, size_t count) {
    const GraphLayout& graph = *instances[0];
    const Key key = graph.kind == GraphLayout::Kind::kFunction ? function_key::kValueInfo
                                                               : graph_key::kValueInfo;
    const auto values = std::span(graph.values).subspan(first, count);
    const std::span<std::string_view> types = splice_.arena().Allocate<std::string_view>(count);
    size_t size = 0;
    for (size_t i = 0; i < count; ++i) {
      const auto node_of = [&](const GraphLayout& layout) { return layout.values[first + i].node; };
      const bool is_left_out =
          values[i].described || (!unstated_.empty() && unstated_.contains(values[i].node));
      types[i] = is_left_out ? std::string_view() : NewType(CommonValue(instances, node_of));
      if (!types[i].empty()) size += FieldSize(key, ValueInfoSize(values[i].name, types[i]));
    }
    if (size == 0) return;
    splice_.Append(graph.message, size, [key, values, types](char* out) {
      for (size_t i = 0; i < types.size(); ++i) {
        if (types[i].empty()) continue;
        out = WriteVarint(WriteVarint(out, key), ValueInfoSize(values[i].name, types[i]));
        out = WriteBytes(out, value_info_key::kName, values[i].name);
        out = WriteBytes(out, value_info_key::kType, types[i]);
      }
    });
  }

  const Model& model_;
  const analysis::Inference& inference_;
  StatedTypes types_;
  ir::HashSet<ir::NodeId> kept_;
  ir::HashSet<ir::NodeId> unstated_;
  analysis::IdTable<analysis::SizeId, std::string_view> dims_{kUsualSizes};
  analysis::IdTable<ValueId, std::string_view> new_types_;
  ir::HashMap<std::tuple<ValueId, std::string_view, bool>, std::string_view> updated_types_;
  Splice splice_;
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
