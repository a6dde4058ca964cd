#pragma once

// The fields of onnx.proto that anfer reads or writes, and the values that mean something in them.

#include "formats/onnx/wire.h"

namespace anfer::formats::onnx {

// From this IR version on an initializer need not be an input, and one that is, is its default.
inline constexpr int64_t kFreeInitializers = 4;
// TensorProto.DataLocation.
inline constexpr int64_t kExternalLocation = 1;
// The entry of the model's metadata that holds the user's facts.
inline constexpr std::string_view kFactsKey = "anfer.assume";

namespace model_key {
inline constexpr Key kIrVersion = Varint(1), kGraph = Bytes(7), kOpsetImport = Bytes(8),
                     kMetadata = Bytes(14), kTrainingInfo = Bytes(20), kFunction = Bytes(25);
}

namespace training_key {
inline constexpr Key kInitialization = Bytes(1), kAlgorithm = Bytes(2),
                     kInitializationBinding = Bytes(3), kUpdateBinding = Bytes(4);
}

namespace opset_key {
inline constexpr Key kDomain = Bytes(1), kVersion = Varint(2);
}

// Of StringStringEntryProto.
namespace entry_key {
inline constexpr Key kKey = Bytes(1), kValue = Bytes(2);
}

namespace graph_key {
inline constexpr Key kNode = Bytes(1), kName = Bytes(2), kInitializer = Bytes(5),
                     kInput = Bytes(11), kOutput = Bytes(12), kValueInfo = Bytes(13),
                     kQuantizationAnnotation = Bytes(14), kSparseInitializer = Bytes(15);
}

// Of TensorAnnotation.
namespace annotation_key {
inline constexpr Key kTensorName = Bytes(1), kParameter = Bytes(2);
}

namespace function_key {
inline constexpr Key kName = Bytes(1), kInput = Bytes(4), kOutput = Bytes(5),
                     kAttributeName = Bytes(6), kNode = Bytes(7), kOpsetImport = Bytes(9),
                     kDomain = Bytes(10), kDefault = Bytes(11), kValueInfo = Bytes(12),
                     kOverload = Bytes(13);
}

namespace node_key {
inline constexpr Key kInput = Bytes(1), kOutput = Bytes(2), kName = Bytes(3), kOpType = Bytes(4),
                     kAttribute = Bytes(5), kDomain = Bytes(7), kOverload = Bytes(8),
                     kDeviceConfiguration = Bytes(10);
}

// Of NodeDeviceConfigurationProto, and of the ShardingSpecProtos in it.
namespace device_key {
inline constexpr Key kSharding = Bytes(2), kShardedTensor = Bytes(1);
}

namespace attribute_key {
inline constexpr Key kName = Bytes(1), kFloat = Fixed32(2), kInt = Varint(3), kString = Bytes(4),
                     kTensor = Bytes(5), kGraph = Bytes(6), kFloats = Fixed32(7), kInts = Varint(8),
                     kStrings = Bytes(9), kTensors = Bytes(10), kGraphs = Bytes(11),
                     kTypeProto = Bytes(14), kType = Varint(20), kReference = Bytes(21),
                     kSparseTensor = Bytes(22), kSparseTensors = Bytes(23);
}

namespace value_info_key {
inline constexpr Key kName = Bytes(1), kType = Bytes(2);
}

namespace tensor_key {
inline constexpr Key kDims = Varint(1), kDataType = Varint(2), kFloatData = Fixed32(4),
                     kInt32Data = Varint(5), kStringData = Bytes(6), kInt64Data = Varint(7),
                     kName = Bytes(8), kRawData = Bytes(9), kDoubleData = Fixed64(10),
                     kUInt64Data = Varint(11), kExternalData = Bytes(13),
                     kDataLocation = Varint(14);
}

namespace sparse_key {
inline constexpr Key kValues = Bytes(1), kIndices = Bytes(2), kDims = Varint(3);
}

// Of TypeProto and the messages within it.
namespace type_key {
inline constexpr Key kTensor = Bytes(1), kSequence = Bytes(4), kMap = Bytes(5), kOpaque = Bytes(7),
                     kSparseTensor = Bytes(8), kOptional = Bytes(9);
inline constexpr Key kDType = Varint(1), kShape = Bytes(2), kItem = Bytes(1), kMapValue = Bytes(2);
inline constexpr Key kDim = Bytes(1), kDimValue = Varint(1), kDimParam = Bytes(2);
}  // namespace type_key

}  // namespace anfer::formats::onnx
