#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "formats/io/system.h"
#include "ir/limits.h"
#include "ir/module.h"
#include "platform/thread_pool.h"

namespace anfer::formats::onnx {

// Which nodes of the IR stand for the values of one GraphProto or FunctionProto. A function that is
// instantiated twice has two layouts, alike but for their nodes.
struct GraphLayout {
  enum class Kind : uint8_t { kMain, kSubgraph, kFunction };
  enum class Role : uint8_t { kInput, kOutput, kValueInfo };

  // A named output of a NodeProto.
  struct NamedValue {
    std::string_view name;
    ir::NodeId node;
    bool described = false;  // It is among the `descriptions`.
  };
  // A ValueInfoProto.
  struct Description {
    std::string_view message;
    std::string_view type;  // Its data() is null if there is none.
    ir::NodeId node;
    Role role;
  };

  Kind kind;
  std::string_view message;
  std::vector<NamedValue> values;
  std::vector<Description> descriptions;
  std::vector<const char*> landmarks;  // Where some of the message's fields start, in order.
};

struct Model {
  ir::Module module;
  std::string_view bytes;            // Kept alive by the module, if the buffer had an owner.
  std::vector<GraphLayout> layouts;  // The main graph's comes first.
  bool has_external_data = false;
  ir::Limits limits;
};

// Translates a serialized ModelProto; docs/onnx.md says how. The module views the buffer. `name`
// stands in messages, and external data are looked for beside `path` unless that is empty.
// The model is the same with and without `threads`. Throws ir::InputError.
Model ReadModel(const io::Buffer& buffer, const std::string& name, const std::string& path = {},
                const ir::Limits& limits = {}, platform::ThreadPool* threads = nullptr);

}  // namespace anfer::formats::onnx
