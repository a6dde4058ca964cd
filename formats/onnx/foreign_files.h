#pragma once

#include <string>
#include <string_view>

#include "ir/diagnostic.h"

namespace anfer::formats::onnx {

// Says what a file that is no readable ONNX model seems to be instead.
ir::InputError ExplainUnreadable(std::string_view bytes, const std::string& path);

}  // namespace anfer::formats::onnx
