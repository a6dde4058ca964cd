#include "formats/onnx/saving.h"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include "formats/io/paths.h"
#include "formats/onnx/external_data.h"
#include "ir/diagnostic.h"

namespace anfer::formats::onnx {
namespace {

namespace fs = std::filesystem;
using io::PathOf;
using io::TextOf;
using Write = std::function<WrittenModel(const DataPlacement&)>;

constexpr size_t kMaxProtobufBytes = INT32_MAX;

// The first of "model.onnx.data", "model.onnx.1.data" and so on that `is_free`.
template <typename IsFree>
fs::path DataFileFor(const std::string& model, IsFree is_free) {
  for (int attempt = 0;; ++attempt) {
    fs::path file = PathOf(model + (attempt == 0 ? "" : fmt::format(".{}", attempt)) + ".data");
    if (is_free(file)) return file;
  }
}

bool IsTaken(const fs::path& path) {
  std::error_code missing;
  return fs::exists(fs::symlink_status(path, missing));
}

// Parts that are copied as they are, such as training information, keep their tensors' locations.
void RequireAllMoved(const WrittenModel& written, const std::string& path,
                     const fs::path& data_path) {
  std::string bytes;
  for (const std::string_view piece : written.model.Views()) bytes += piece;
  for (const std::string& file : ExternalFiles(bytes, path)) {
    if (io::IsSameFile(PathOf(file), data_path)) continue;
    throw ir::InputError("external-data", {.file = path},
                         fmt::format("some tensors in '{}' cannot be moved; write the output to "
                                     "the input's folder",
                                     TextOf(PathOf(file).filename())));
  }
}

// Removes a new file unless it is kept.
class Provisional {
 public:
  explicit Provisional(fs::path path) : path_(std::move(path)) {}
  Provisional(const Provisional&) = delete;
  Provisional& operator=(const Provisional&) = delete;
  ~Provisional() {
    std::error_code never_written;
    if (!is_kept_) fs::remove(path_, never_written);
  }

  void Keep(bool is_kept = true) { is_kept_ = is_kept; }

 private:
  fs::path path_;
  bool is_kept_ = false;
};

// Two files cannot be renamed at once. So the model is first replaced by one that finds the new
// data under a second name, and the old data are replaced while nothing needs them.
void SaveWithData(const std::string& path, const fs::path& data_path, DataPlacement placement,
                  const WrittenModel& written, const Write& write) {
  io::Draft model(path, written.model.Views());
  io::Draft data(TextOf(data_path), written.data.Views());
  if (!IsTaken(PathOf(path)) && !IsTaken(data_path)) {
    Provisional new_data(data_path);
    data.Commit();
    model.Commit();
    return new_data.Keep();
  }
  const fs::path second_name =
      DataFileFor(path, [&](const fs::path& file) { return file != data_path && !IsTaken(file); });
  placement.file = TextOf(second_name.filename());
  io::Draft interim(path, write(placement).model.Views());
  Provisional second(second_name);
  if (!data.LinkAs(TextOf(second_name))) io::WriteFile(TextOf(second_name), written.data.Views());
  interim.Commit();
  second.Keep();
  data.Commit();
  model.Commit();
  second.Keep(false);
}

}  // namespace

void ProtectExternalData(const Model& source, const std::string& source_path,
                         const std::string& path) {
  if (!source.has_external_data && !IsTaken(PathOf(path))) return;
  std::vector<std::string> files = ExternalFiles(source.bytes, source_path);
  if (files.empty()) return;
  // A model that was piped in has no folder, and its data are likely to lie beside the output.
  for (std::string& file : ExternalFiles(source.bytes, path)) files.push_back(std::move(file));
  if (std::any_of(files.begin(), files.end(), [&](const std::string& file) {
        return io::IsSameFile(PathOf(file), PathOf(path));
      })) {
    throw ir::InputError("cannot-write", {.file = path},
                         "the model keeps its weights in this file; choose another output");
  }
}

void RequireLoadableSize(const WrittenModel& written) {
  if (written.model.size() > kMaxProtobufBytes)
    throw ir::InputError("too-large", {}, "the model is over 2 GiB, and must be saved to a file");
}

void SaveModel(const Model& source, const std::string& source_path, const std::string& path,
               const Write& write) {
  DataPlacement placement{.source_path = source_path};
  const fs::path output = PathOf(path);
  if (io::IsStream(output)) {
    const WrittenModel written = write(placement);
    RequireLoadableSize(written);
    return io::WriteFile(path, written.model.Views());
  }
  std::vector<std::string> needed = ExternalFiles(source.bytes, source_path);
  const bool has_external_data = !needed.empty();
  if (has_external_data) ProtectExternalData(source, source_path, path);
  needed.push_back(source_path);
  const fs::path data_path = DataFileFor(path, [&](const fs::path& file) {
    // What a link leads to is likely to be another model's data.
    return io::FollowLinks(file) == file &&
           std::none_of(needed.begin(), needed.end(), [&](const std::string& each) {
             return io::IsSameFile(PathOf(each), file);
           });
  });
  const bool is_in_place = io::Destination(output) == io::Destination(PathOf(source_path));
  placement.file = TextOf(data_path.filename());
  placement.moves_external = !is_in_place && !io::InOneFolder(PathOf(source_path), output);
  WrittenModel written = write(placement);
  if (written.model.size() > kMaxProtobufBytes) {
    placement.moves_large = true;
    written = write(placement);
  }
  // Runtimes look for data beside the path that they are given, so one of the two paths would fail.
  const fs::path target = io::FollowLinks(output);
  if (target != output && !io::InOneFolder(output, target) &&
      (written.data.size() > 0 || (has_external_data && !is_in_place))) {
    throw ir::InputError("cannot-write", {.file = path},
                         fmt::format("this is a link into another folder, and the model's data "
                                     "cannot lie beside both; write to '{}'",
                                     TextOf(target)));
  }
  if (has_external_data && placement.moves_external) RequireAllMoved(written, path, data_path);
  if (written.data.size() == 0) return io::WriteFile(path, written.model.Views());
  SaveWithData(path, data_path, placement, written, write);
}

}  // namespace anfer::formats::onnx
