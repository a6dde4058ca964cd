#include "formats/numpy/arrays.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <deque>
#include <set>

#include "formats/numpy/zip_reader.h"
#include "formats/numpy/zip_writer.h"
#include "ir/diagnostic.h"

namespace anfer::formats::numpy {
namespace {

using ir::DType;

constexpr std::string_view kMagic = "\x93NUMPY";
constexpr size_t kHeaderAlignment = 64;

constexpr std::pair<std::string_view, DType> kCodes[] = {
    {"b1", DType::kBool},      {"i1", DType::kInt8},       {"i2", DType::kInt16},
    {"i4", DType::kInt32},     {"i8", DType::kInt64},      {"u1", DType::kUInt8},
    {"u2", DType::kUInt16},    {"u4", DType::kUInt32},     {"u8", DType::kUInt64},
    {"f2", DType::kFloat16},   {"f4", DType::kFloat32},    {"f8", DType::kFloat64},
    {"c8", DType::kComplex64}, {"c16", DType::kComplex128}};

[[noreturn]] void Fail(const std::string& path, std::string message) {
  throw ir::InputError("bad-array", {.file = path}, std::move(message));
}

// What follows a key in the header, which is a Python dictionary.
std::string_view After(std::string_view header, std::string_view key) {
  const size_t at =
      header.find_first_not_of("'\": ", std::min(header.find(key), header.size()) + key.size());
  return header.substr(std::min(at, header.size()));
}

std::vector<int64_t> ReadShape(std::string_view text, const std::string& path) {
  if (!text.starts_with('(')) Fail(path, "the array's header has no shape");
  std::vector<int64_t> dims;
  for (text.remove_prefix(1); !text.starts_with(')');) {
    const auto [end, error] =
        std::from_chars(text.data(), text.data() + text.size(), dims.emplace_back());
    if (error != std::errc()) Fail(path, "the array's shape cannot be read");
    text.remove_prefix(std::min(text.find_first_not_of("L, ", end - text.data()), text.size()));
  }
  return dims;
}

std::string RowMajor(std::string_view bytes, const std::vector<int64_t>& dims, size_t width) {
  std::string rows(bytes.size(), '\0');
  for (size_t target = 0; target < bytes.size() / width; ++target) {
    size_t source = 0;
    size_t rest = target;
    for (auto dim = dims.rbegin(); dim != dims.rend(); rest /= *dim++)
      source = source * *dim + rest % *dim;
    rows.replace(target * width, width, bytes, source * width, width);
  }
  return rows;
}

void PutLittleEndian(std::string& out, uint64_t value, size_t bytes) {
  for (size_t i = 0; i < bytes; ++i) out += static_cast<char>(value >> (8 * i));
}

std::string NpyHeader(const NamedArray& array, const std::string& path) {
  const auto* code = std::find_if(std::begin(kCodes), std::end(kCodes), [&](const auto& row) {
    return row.second == array.literal.dtype;
  });
  if (code == std::end(kCodes)) {
    Fail(path, fmt::format("NumPy has no type for '{}', which is {}", array.name,
                           ir::LongName(array.literal.dtype)));
  }
  std::string text =
      fmt::format("{{'descr': '<{}', 'fortran_order': False, 'shape': (", code->first);
  for (const int64_t dim : array.literal.dims) text += fmt::format("{},", dim);
  text += ")}";
  std::string header = std::string(kMagic) + std::string("\x02\x00", 2);
  text.append(kHeaderAlignment - 1 - (header.size() + 4 + text.size()) % kHeaderAlignment, ' ') +=
      '\n';
  PutLittleEndian(header, text.size(), 4);
  return header + text;
}

Array ParseNpy(const io::Buffer& file, const std::string& path) {
  constexpr size_t kLengthAt = 8;
  if (!file.bytes.starts_with(kMagic) || file.bytes.size() < kLengthAt + 4)
    Fail(path, "not a .npy file");
  const size_t start = kLengthAt + (file.bytes[kMagic.size()] == 1 ? 2 : 4);
  size_t length = 0;
  for (size_t i = start; i-- > kLengthAt;)
    length = length << 8 | static_cast<uint8_t>(file.bytes[i]);
  if (length > file.bytes.size() - start) Fail(path, "the array is cut short");
  const std::string_view header = file.bytes.substr(start, length);

  std::string_view descr = After(header, "descr");
  descr = descr.substr(0, descr.find_first_of("'\""));
  const auto* code = std::find_if(std::begin(kCodes), std::end(kCodes), [&](const auto& row) {
    return !descr.empty() && row.first == descr.substr(1);
  });
  if (code == std::end(kCodes)) {
    Fail(path,
         fmt::format("arrays of type '{}' are not supported; use numbers or booleans", descr));
  }
  Array array{code->second,
              ReadShape(After(header, "shape"), path),
              {file.bytes.substr(start + length), file.owner}};
  const size_t width = ir::BitWidth(array.dtype) / 8;
  const std::optional<int64_t> count = ir::CheckedElementCount(array.dims);
  if (!count || static_cast<size_t>(*count) > array.elements.bytes.size() / width) {
    Fail(path, "the array is cut short");
  }
  array.elements.bytes = array.elements.bytes.substr(0, *count * width);
  if (After(header, "fortran_order").starts_with("True")) {
    array.elements = io::Buffer::Own(RowMajor(array.elements.bytes, array.dims, width));
  }
  if (descr[0] == '>') {
    std::string bytes(array.elements.bytes);
    const size_t part = descr[1] == 'c' ? width / 2 : width;
    for (char* at = bytes.data(); at != bytes.data() + bytes.size(); at += part)
      std::reverse(at, at + part);
    array.elements = io::Buffer::Own(std::move(bytes));
  }
  return array;
}

}  // namespace

Array ReadNpy(const std::string& path) { return ParseNpy(io::ReadFile(path), path); }

std::map<std::string, Array> ReadNpz(const std::string& path) {
  constexpr std::string_view kSuffix = ".npy";
  auto members = Unzipped(io::ReadFile(path).bytes);
  if (!members) Fail(path, "not a .npz file, or a damaged one");
  std::map<std::string, Array> arrays;
  for (auto& [name, bytes] : *members) {
    const size_t length = name.size() - (name.ends_with(kSuffix) ? kSuffix.size() : 0);
    arrays[name.substr(0, length)] = ParseNpy(io::Buffer::Own(std::move(bytes)), path);
  }
  return arrays;
}

void WriteNpz(const std::string& path, std::span<const NamedArray> arrays) {
  std::deque<std::string> headers;
  std::vector<ZipMember> members;
  std::set<std::string_view> names;
  for (const NamedArray& array : arrays) {
    if (!names.insert(array.name).second) continue;
    members.push_back(
        {array.name + ".npy", {headers.emplace_back(NpyHeader(array, path)), array.literal.bytes}});
    if (members.back().name.size() > kMaxZipName || array.name.find('\0') != std::string::npos)
      Fail(path, fmt::format("a .npz file cannot hold the name '{}'", array.name));
  }
  io::WriteFile(path, ZipArchive(members));
}

}  // namespace anfer::formats::numpy
