#pragma once

// Puts a model and its data on disk without harm to the model that it was made from, which was read
// from `source_path`. Failures throw ir::InputError.

#include <functional>
#include <string>

#include "formats/onnx/writer.h"

namespace anfer::formats::onnx {

// Refuses a `path` that leads to one of the source's data files.
void ProtectExternalData(const Model& source, const std::string& source_path,
                         const std::string& path);

// Refuses a model that no protobuf reader takes.
void RequireLoadableSize(const WrittenModel& written);

// Saves what `write` makes of a placement. At every moment `path` is either the old model with its
// old data or the new one with the new.
void SaveModel(const Model& source, const std::string& source_path, const std::string& path,
               const std::function<WrittenModel(const DataPlacement&)>& write);

}  // namespace anfer::formats::onnx
