#include "formats/onnx/foreign_files.h"

#include <fmt/format.h>

#include <algorithm>

#include "formats/onnx/keys.h"

namespace anfer::formats::onnx {
namespace {

using namespace std::string_view_literals;

constexpr size_t kSampleBytes = 1024;

struct Signature {
  size_t offset;
  std::string_view magic;
  std::string_view description;
};

constexpr Signature kBinarySignatures[] = {
    {0, "PK\x03\x04", "a zip archive, such as a PyTorch checkpoint; export it to ONNX first"},
    {0, "\x80\x02\x8a", "a PyTorch checkpoint; export it to ONNX first"},
    {0, "\x80\x04\x95", "a Python pickle"},
    {0, "\x80\x05\x95", "a Python pickle"},
    {0, "\x1f\x8b", "compressed with gzip; unpack it first"},
    {0, "GGUF", "a GGUF model"},
    {0, "\x89HDF", "an HDF5 file, such as a Keras model; export it to ONNX first"},
    {0, "\x93NUMPY", "a NumPy array"},
    {4, "ORTM", "in ONNX Runtime's own .ort format; use the model that it was made from"},
    {4, "TFL3", "a TensorFlow Lite model"},
    {5, "\0\0\0{"sv, "a safetensors file, which holds weights and no graph"},
};

bool IsText(std::string_view sample) {
  return std::all_of(sample.begin(), sample.end(), [](char byte) {
    return static_cast<uint8_t>(byte) >= ' ' || byte == '\n' || byte == '\r' || byte == '\t';
  });
}

std::string_view DescribeText(std::string_view text) {
  const auto has = [&](std::string_view part) { return text.find(part) != std::string_view::npos; };
  if (has("version https://git-lfs")) return "a Git LFS pointer; run 'git lfs pull' to fetch it";
  if (has("<html") || has("<HTML") || has("<!DOCTYPE") || has("<!doctype") || has("<?xml")) {
    return "a web page; the download probably failed";
  }
  if (has("\"ir_version\"") || has("\"irVersion\"")) {
    return "ONNX's JSON form; convert it with onnx.save(onnx.load(path), 'model.onnx')";
  }
  if (has("ir_version")) {
    return "ONNX's text form; convert it with onnx.save(onnx.load(path), 'model.onnx')";
  }
  return "text; the name of a text program must end in .anf";
}

// Whether the outermost message is sound up to a field that runs past the end.
bool IsCutShort(std::string_view bytes) {
  try {
    for (Fields fields(bytes); fields.Next();) fields.Skip();
  } catch (const protozero::end_of_buffer_exception&) {
    return true;
  } catch (const protozero::exception&) {
    return false;
  }
  return false;
}

}  // namespace

ir::InputError ExplainUnreadable(std::string_view bytes, const std::string& path) {
  const ir::Place place{.file = path};
  if (bytes.empty()) return {"empty-file", place, "the file is empty"};
  const auto foreign = [&](std::string_view what) {
    return ir::InputError("not-onnx", place,
                          fmt::format("not an ONNX model: the file is {}", what));
  };
  const std::string_view sample = bytes.substr(0, kSampleBytes);
  for (const Signature& signature : kBinarySignatures) {
    if (sample.substr(std::min(signature.offset, sample.size())).starts_with(signature.magic)) {
      return foreign(signature.description);
    }
  }
  if (IsText(sample)) return foreign(DescribeText(sample));
  // Every writer puts ir_version first.
  if (bytes[0] != static_cast<char>(model_key::kIrVersion))
    return {"not-onnx", place, "not an ONNX model"};
  if (IsCutShort(bytes)) {
    return {"truncated", place,
            fmt::format("the model is cut short: it ends inside a field, after {} bytes",
                        bytes.size())};
  }
  return {"damaged", place, "the model is damaged or incomplete: it holds no readable graph"};
}

}  // namespace anfer::formats::onnx
