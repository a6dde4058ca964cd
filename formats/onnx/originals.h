#pragma once

#include <string_view>
#include <vector>

#include "formats/onnx/messages.h"

namespace anfer::formats::onnx {

// The messages of a model that was read, found by any view into them. The IR's names are such
// views, so what the IR does not hold of a node or a tensor can be carried into a rewritten model.
class Originals {
 public:
  enum class Kind : uint8_t { kNode, kTensor, kSparseTensor, kInput };
  struct Message {
    std::string_view bytes;
    Kind kind = Kind::kNode;
  };

  // Throws ir::InputError for a graph in an attribute of which the IR knows nothing.
  Originals(const ModelMessage& model, uint32_t max_nesting);

  // The innermost one around the view; without bytes if there is none.
  Message Around(std::string_view part) const;

 private:
  void AddNodes(const std::vector<std::string_view>& nodes, int depth);
  void AddGraph(const GraphMessage& graph, int depth);

  struct Entry {
    Message message;
    size_t outer;  // The entry around it, or itself.
  };
  uint32_t max_nesting_;
  std::vector<Entry> entries_;  // By address.
};

}  // namespace anfer::formats::onnx
