#pragma once

#include <string>

#include "anfer/view.h"

namespace anfer::view {

// All that the page knows, as JSON. page/model.js reads it.
std::string PageData(const Result& result, const ViewOptions& options);

}  // namespace anfer::view
