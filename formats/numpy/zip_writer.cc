#include "formats/numpy/zip_writer.h"

#include <zip.h>

#include <cstdint>
#include <new>

namespace anfer::formats::numpy {
namespace {

// The file that minizip writes. It goes back to fill in each member's header.
struct MemoryFile {
  std::string bytes;
  size_t position = 0;
};

MemoryFile& FileOf(void* opaque) { return *static_cast<MemoryFile*>(opaque); }

unsigned long WriteToMemory(void* opaque, void* /*stream*/, const void* data, unsigned long size) {
  MemoryFile& file = FileOf(opaque);
  // No exception may pass through C.
  try {
    file.bytes.replace(file.position, size, static_cast<const char*>(data), size);
  } catch (const std::exception&) {
    return 0;
  }
  file.position += size;
  return size;
}

long SeekInMemory(void* opaque, void* /*stream*/, ZPOS64_T offset, int origin) {
  MemoryFile& file = FileOf(opaque);
  if (origin == ZLIB_FILEFUNC_SEEK_CUR) offset += file.position;
  if (origin == ZLIB_FILEFUNC_SEEK_END) offset += file.bytes.size();
  if (offset > file.bytes.size()) return -1;
  file.position = offset;
  return 0;
}

zlib_filefunc64_def FunctionsFor(MemoryFile& file) {
  zlib_filefunc64_def functions{};
  functions.zopen64_file = [](void* opaque, const void*, int) { return opaque; };
  functions.zwrite_file = WriteToMemory;
  functions.ztell64_file = [](void* opaque, void*) -> ZPOS64_T { return FileOf(opaque).position; };
  functions.zseek64_file = SeekInMemory;
  functions.zclose_file = functions.zerror_file = [](void*, void*) { return 0; };
  functions.opaque = &file;
  return functions;
}

size_t SizeOf(const ZipMember& member) {
  size_t size = 0;
  for (const std::string_view piece : member.pieces) size += piece.size();
  return size;
}

bool AddMember(zipFile archive, const ZipMember& member) {
  constexpr int kStored = 0;
  constexpr unsigned kUtf8Name = 1 << 11;
  constexpr size_t kMostBytesAtOnce = 1 << 30;
  zip_fileinfo info{};
  info.tmz_date.tm_mday = 1;
  info.tmz_date.tm_year = 1980;
  const int is_large = SizeOf(member) >= UINT32_MAX ? 1 : 0;
  if (zipOpenNewFileInZip4_64(archive, member.name.c_str(), &info, nullptr, 0, nullptr, 0, nullptr,
                              kStored, 0, 0, 0, 0, 0, nullptr, 0, 0, kUtf8Name,
                              is_large) != ZIP_OK) {
    return false;
  }
  for (const std::string_view piece : member.pieces) {
    for (size_t at = 0; at < piece.size(); at += kMostBytesAtOnce) {
      const std::string_view part = piece.substr(at, kMostBytesAtOnce);
      if (zipWriteInFileInZip(archive, part.data(), part.size()) != ZIP_OK) return false;
    }
  }
  return zipCloseFileInZip(archive) == ZIP_OK;
}

}  // namespace

std::string ZipArchive(std::span<const ZipMember> members) {
  constexpr size_t kHeaderBytes = 256;
  MemoryFile file;
  size_t expected = kHeaderBytes;
  for (const ZipMember& member : members)
    expected += kHeaderBytes + 2 * member.name.size() + SizeOf(member);
  file.bytes.reserve(expected);

  // In memory, only an allocation can fail.
  zlib_filefunc64_def functions = FunctionsFor(file);
  const zipFile archive = zipOpen2_64("", APPEND_STATUS_CREATE, nullptr, &functions);
  bool is_whole = archive != nullptr;
  for (const ZipMember& member : members) is_whole = is_whole && AddMember(archive, member);
  if (zipClose(archive, nullptr) != ZIP_OK || !is_whole) throw std::bad_alloc();
  return std::move(file.bytes);
}

}  // namespace anfer::formats::numpy
