#include "formats/numpy/zip_reader.h"

#include <unzip.h>

#include <algorithm>
#include <memory>

#include "formats/numpy/zip_writer.h"

namespace anfer::formats::numpy {
namespace {

// The file that minizip reads.
struct ViewedFile {
  std::string_view bytes;
  size_t position = 0;
};

zlib_filefunc64_def FunctionsFor(ViewedFile& viewed) {
  zlib_filefunc64_def functions{};
  functions.zopen64_file = [](void* opaque, const void*, int) { return opaque; };
  functions.zread_file = [](void* opaque, void*, void* data, unsigned long size) -> unsigned long {
    ViewedFile& file = *static_cast<ViewedFile*>(opaque);
    const size_t count = file.bytes.copy(static_cast<char*>(data), size, file.position);
    file.position += count;
    return count;
  };
  functions.ztell64_file = [](void* opaque, void*) -> ZPOS64_T {
    return static_cast<ViewedFile*>(opaque)->position;
  };
  functions.zseek64_file = [](void* opaque, void*, ZPOS64_T offset, int origin) -> long {
    ViewedFile& file = *static_cast<ViewedFile*>(opaque);
    if (origin == ZLIB_FILEFUNC_SEEK_CUR) offset += file.position;
    if (origin == ZLIB_FILEFUNC_SEEK_END) offset += file.bytes.size();
    if (offset > file.bytes.size()) return -1;
    file.position = offset;
    return 0;
  };
  functions.zclose_file = functions.zerror_file = [](void*, void*) { return 0; };
  functions.opaque = &viewed;
  return functions;
}

// It grows with what is really there, whatever size the archive claims.
bool ReadMember(unzFile archive, std::string& bytes) {
  constexpr unsigned kChunk = 1 << 16;
  if (unzOpenCurrentFile(archive) != UNZ_OK) return false;
  int count = 0;
  do {
    const size_t size = bytes.size();
    bytes.resize(size + kChunk);
    count = unzReadCurrentFile(archive, bytes.data() + size, kChunk);
    bytes.resize(size + std::max(count, 0));
  } while (count > 0);
  return unzCloseCurrentFile(archive) == UNZ_OK && count == 0;
}

}  // namespace

std::optional<std::map<std::string, std::string>> Unzipped(std::string_view archive) {
  ViewedFile file{archive};
  zlib_filefunc64_def functions = FunctionsFor(file);
  const std::unique_ptr<void, int (*)(unzFile)> opened(unzOpen2_64("", &functions), unzClose);
  if (opened == nullptr) return std::nullopt;
  std::map<std::string, std::string> members;
  std::string name(kMaxZipName, '\0');
  int status = unzGoToFirstFile(opened.get());
  for (; status == UNZ_OK; status = unzGoToNextFile(opened.get())) {
    unz_file_info64 info{};
    if (unzGetCurrentFileInfo64(opened.get(), &info, name.data(), name.size(), nullptr, 0, nullptr,
                                0) != UNZ_OK ||
        !ReadMember(opened.get(), members[name.substr(0, info.size_filename)])) {
      return std::nullopt;
    }
  }
  if (status != UNZ_END_OF_LIST_OF_FILE) return std::nullopt;
  return members;
}

}  // namespace anfer::formats::numpy
