#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

namespace anfer::formats::onnx {

// The NodeProtos in an order in which each follows those whose outputs it or its subgraphs use.
// Sorted nodes keep their order. A cycle throws ir::InputError.
std::vector<std::string_view> SortNodes(std::span<const std::string_view> nodes,
                                        uint32_t max_nesting);

}  // namespace anfer::formats::onnx
