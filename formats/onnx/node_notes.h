#pragma once

// What a NodeProto says that the IR does not hold, for the node that is written in its place.

#include <span>
#include <string>
#include <string_view>

#include "ir/hash_tables.h"

namespace anfer::formats::onnx {

// The fields that would not come back from the IR as they were: an overload, the attributes of the
// rarer types, and those of an If beside its branches.
struct VerbatimFields {
  std::string bytes;
  ir::HashSet<std::string_view> attributes;  // Their names.
};
VerbatimFields VerbatimFieldsOf(std::string_view node);

// Appends the node's device configurations, in which its operands and outputs have their new names.
void PutDeviceConfigurations(std::string& out, std::string_view node,
                             std::span<const std::string_view> inputs,
                             std::span<const std::string_view> outputs);

}  // namespace anfer::formats::onnx
