#include "formats/onnx/external_data.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <filesystem>
#include <set>

#include "formats/io/paths.h"
#include "formats/io/system.h"
#include "formats/onnx/keys.h"
#include "formats/onnx/messages.h"

namespace anfer::formats::onnx {
namespace {

namespace fs = std::filesystem;

uint64_t ParseNumber(std::string_view key, std::string_view text) {
  uint64_t number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || end != text.data() + text.size()) {
    Refuse("external-data", {}, fmt::format("external data has the {} '{}'", key, text));
  }
  return number;
}

bool IsWithin(const fs::path& file, const fs::path& folder) {
  return !folder.empty() &&
         std::mismatch(folder.begin(), folder.end(), file.begin(), file.end()).first ==
             folder.end();
}

[[noreturn]] void RefuseFile(std::string_view path, std::string_view cause) {
  Refuse("external-data", {}, fmt::format("the external data '{}' {}", path, cause));
}

fs::path Resolve(const fs::path& model, std::string_view path) {
  const fs::path relative = io::PathOf(path);
  if (path.empty() || path.find('\0') != std::string_view::npos) RefuseFile(path, "is no path");
  if (relative.has_root_path()) RefuseFile(path, "has an absolute path");
  if (*relative.lexically_normal().begin() == "..") RefuseFile(path, "leaves the model's folder");
  if (model.empty()) RefuseFile(path, "cannot be found, since the model came without a path");
  const fs::path folder = io::FolderOf(model);
  std::error_code error;
  fs::path file = platform::RealPath(folder / relative, error);
  if (error) RefuseFile(path, "cannot be read: " + error.message());
  if (!IsWithin(file, platform::RealPath(folder, error)) &&
      !IsWithin(file, platform::RealPath(model, error).parent_path())) {
    RefuseFile(path, "leaves the model's folder");
  }
  if (platform::IsDevice(file) || fs::is_directory(file, error))
    RefuseFile(path, "is not a regular file");
  return file;
}

// The messages through which a model can reach a tensor.
enum class Holder : uint8_t {
  kModel,
  kTraining,
  kFunction,
  kGraph,
  kNode,
  kAttribute,
  kSparseTensor,
  kTensor
};

struct Nesting {
  Holder outer;
  Key key;
  Holder inner;
};

constexpr Nesting kNestings[] = {
    {Holder::kNode, node_key::kAttribute, Holder::kAttribute},
    {Holder::kGraph, graph_key::kNode, Holder::kNode},
    {Holder::kGraph, graph_key::kInitializer, Holder::kTensor},
    {Holder::kGraph, graph_key::kSparseInitializer, Holder::kSparseTensor},
    {Holder::kAttribute, attribute_key::kTensor, Holder::kTensor},
    {Holder::kAttribute, attribute_key::kTensors, Holder::kTensor},
    {Holder::kAttribute, attribute_key::kGraph, Holder::kGraph},
    {Holder::kAttribute, attribute_key::kGraphs, Holder::kGraph},
    {Holder::kAttribute, attribute_key::kSparseTensor, Holder::kSparseTensor},
    {Holder::kAttribute, attribute_key::kSparseTensors, Holder::kSparseTensor},
    {Holder::kSparseTensor, sparse_key::kValues, Holder::kTensor},
    {Holder::kSparseTensor, sparse_key::kIndices, Holder::kTensor},
    {Holder::kModel, model_key::kGraph, Holder::kGraph},
    {Holder::kModel, model_key::kFunction, Holder::kFunction},
    {Holder::kModel, model_key::kTrainingInfo, Holder::kTraining},
    {Holder::kFunction, function_key::kNode, Holder::kNode},
    {Holder::kFunction, function_key::kDefault, Holder::kAttribute},
    {Holder::kTraining, training_key::kInitialization, Holder::kGraph},
    {Holder::kTraining, training_key::kAlgorithm, Holder::kGraph},
};

// Searching a short message is quicker than taking it apart. A long one may hold mapped weights.
bool MayNameAFile(std::string_view message) {
  constexpr size_t kLongestSearched = 4096;
  return message.size() > kLongestSearched || message.find("location") != std::string_view::npos;
}

std::set<std::string_view> LocationsIn(std::string_view model) {
  std::set<std::string_view> locations;
  std::vector<std::pair<Holder, std::string_view>> pending = {{Holder::kModel, model}};
  while (!pending.empty()) {
    const auto [holder, message] = pending.back();
    pending.pop_back();
    try {
      for (Fields fields(message); fields.Next();) {
        if (!fields.HoldsBytes()) {
          fields.Skip();
          continue;
        }
        const Key key = fields.key();
        const std::string_view field = fields.View();
        if (!MayNameAFile(field)) continue;
        if (holder == Holder::kTensor && key == tensor_key::kExternalData &&
            FindBytes(field, entry_key::kKey) == "location") {
          locations.insert(FindBytes(field, entry_key::kValue));
        }
        for (const Nesting& nesting : kNestings) {
          if (nesting.outer == holder && nesting.key == key)
            pending.emplace_back(nesting.inner, field);
        }
      }
    } catch (const protozero::exception&) {
      // Damage in a part that the reader had no need of hides nothing that a runtime could load.
      continue;
    }
  }
  return locations;
}

}  // namespace

std::vector<std::string> ExternalFiles(std::string_view model, const std::string& model_path) {
  std::vector<std::string> files;
  for (const std::string_view location : LocationsIn(model))
    files.push_back(io::TextOf(io::FolderOf(io::PathOf(model_path)) / io::PathOf(location)));
  return files;
}

ExternalLocation ExternalLocation::Of(std::string_view tensor) {
  ExternalLocation location;
  ForEachBytes(tensor, tensor_key::kExternalData, [&](std::string_view entry) {
    const std::string_view key = FindBytes(entry, entry_key::kKey);
    const std::string_view value = FindBytes(entry, entry_key::kValue);
    if (key == "location") location.path = value;
    if (key == "offset") location.offset = ParseNumber(key, value);
    if (key == "length") location.length = ParseNumber(key, value);
  });
  return location;
}

io::Buffer MapExternal(const std::string& model_path, const ExternalLocation& location,
                       std::optional<uint64_t> expected) {
  if (expected && location.length.value_or(*expected) != *expected) {
    RefuseFile(location.path,
               fmt::format("gives {} bytes to a tensor of {}", *location.length, *expected));
  }
  const io::Buffer file = io::ReadFile(io::TextOf(Resolve(io::PathOf(model_path), location.path)));
  const uint64_t rest = file.bytes.size() - std::min<uint64_t>(location.offset, file.bytes.size());
  const uint64_t size = expected.value_or(location.length.value_or(rest));
  if (location.offset > file.bytes.size() || size > file.bytes.size() - location.offset) {
    RefuseFile(location.path, fmt::format("has {} bytes, too few for {} at offset {}",
                                          file.bytes.size(), size, location.offset));
  }
  return {file.bytes.substr(location.offset, size), file.owner};
}

std::optional<io::Buffer> MapIfExternal(const std::string& model_path,
                                        const ir::TensorLiteral& deferred) {
  const int width = ir::BitWidth(deferred.dtype);
  if (model_path.empty() || width == 0) return std::nullopt;
  try {
    if (FindBytes(deferred.bytes, sparse_key::kIndices).data() != nullptr) return std::nullopt;
    bool is_external = false;
    for (Fields fields(deferred.bytes); fields.Next();) {
      if (fields.key() == tensor_key::kDataLocation) {
        is_external = fields.Integer() == kExternalLocation;
      } else {
        fields.Skip();
      }
    }
    if (!is_external) return std::nullopt;
    return MapExternal(model_path, ExternalLocation::Of(deferred.bytes),
                       (static_cast<uint64_t>(deferred.ElementCount()) * width + 7) / 8);
  } catch (const protozero::exception&) {
    return std::nullopt;
  } catch (const ir::InputError&) {
    // The tensor's loader says the same, with the place.
    return std::nullopt;
  }
}

}  // namespace anfer::formats::onnx
