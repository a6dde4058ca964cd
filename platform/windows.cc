#ifdef _WIN32

// shellapi.h needs windows.h before it.
// clang-format off
#include <windows.h>
#include <shellapi.h>
// clang-format on

#include <algorithm>
#include <random>

#include "platform/process.h"
#include "platform/system.h"

namespace anfer::platform {
namespace {

namespace fs = std::filesystem;

constexpr size_t kMostBytesAtOnce = size_t{1} << 30;
// With these, a file that anfer has open can be renamed and deleted, as on other systems.
constexpr DWORD kShareAll = FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE;
constexpr std::wstring_view kLongPrefix = LR"(\\?\)";
constexpr std::wstring_view kLongSharePrefix = LR"(\\?\UNC\)";
constexpr std::wstring_view kDevicePrefix = LR"(\\.\)";

[[noreturn]] void Fail(DWORD error = GetLastError()) {
  throw std::system_error(static_cast<int>(error), std::system_category());
}

[[noreturn]] void Fail(std::errc error) { throw std::system_error(std::make_error_code(error)); }

HANDLE HandleOf(intptr_t handle) { return reinterpret_cast<HANDLE>(handle); }

intptr_t Checked(HANDLE handle) {
  if (handle == INVALID_HANDLE_VALUE) Fail();
  return reinterpret_cast<intptr_t>(handle);
}

// Absolute, and with a device's name such as NUL spelled out.
std::wstring FullPath(const fs::path& path) {
  std::wstring full(GetFullPathNameW(path.c_str(), 0, nullptr, nullptr), L'\0');
  full.resize(
      GetFullPathNameW(path.c_str(), static_cast<DWORD>(full.size()), full.data(), nullptr));
  return full;
}

// Only a path with the prefix \\?\ may be longer than MAX_PATH.
std::wstring LongPath(const fs::path& path) {
  const std::wstring full = FullPath(path);
  if (full.size() < MAX_PATH || full.starts_with(kLongPrefix) || full.starts_with(kDevicePrefix))
    return full;
  return full.starts_with(LR"(\\)") ? std::wstring(kLongSharePrefix) + full.substr(2)
                                    : std::wstring(kLongPrefix) + full;
}

HANDLE Open(const fs::path& path, DWORD access, DWORD disposition,
            DWORD flags = FILE_ATTRIBUTE_NORMAL) {
  return CreateFileW(LongPath(path).c_str(), access, kShareAll, nullptr, disposition, flags,
                     nullptr);
}

bool Move(const fs::path& from, const fs::path& to) {
  return MoveFileExW(LongPath(from).c_str(), LongPath(to).c_str(), MOVEFILE_REPLACE_EXISTING) != 0;
}

// Unlike DeleteFileW, this also takes a file that is mapped. It goes with its last mapping.
void Delete(const fs::path& path) {
  const HANDLE file = Open(path, DELETE, OPEN_EXISTING, FILE_FLAG_DELETE_ON_CLOSE);
  if (file != INVALID_HANDLE_VALUE) CloseHandle(file);
}

fs::path FreeNameBeside(const fs::path& path) {
  return path.parent_path() / (L".anfer-" + std::to_wstring(GetCurrentProcessId()) + L"-" +
                               std::to_wstring(std::random_device()()));
}

// Null if it fails. A mapping for writing makes the file long enough.
std::shared_ptr<char> MapView(HANDLE file, bool writes, uint64_t offset, size_t size,
                              uint64_t file_size) {
  const HANDLE section = CreateFileMappingW(file, nullptr, writes ? PAGE_READWRITE : PAGE_READONLY,
                                            static_cast<DWORD>(file_size >> 32),
                                            static_cast<DWORD>(file_size), nullptr);
  if (section == nullptr) return nullptr;
  void* start = MapViewOfFile(section, writes ? FILE_MAP_WRITE : FILE_MAP_READ,
                              static_cast<DWORD>(offset >> 32), static_cast<DWORD>(offset), size);
  const DWORD error = GetLastError();
  CloseHandle(section);
  SetLastError(error);
  if (start == nullptr) return nullptr;
  return {static_cast<char*>(start), [](char* mapping) { UnmapViewOfFile(mapping); }};
}

SYSTEM_INFO SystemInfo() {
  SYSTEM_INFO info;
  GetSystemInfo(&info);
  return info;
}

std::string Narrowed(std::wstring_view wide) {
  const auto convert = [&](char* out, size_t size) {
    return WideCharToMultiByte(CP_UTF8, 0, wide.data(), static_cast<int>(wide.size()), out,
                               static_cast<int>(size), nullptr, nullptr);
  };
  std::string text(convert(nullptr, 0), '\0');
  convert(text.data(), text.size());
  return text;
}

}  // namespace

fs::path PathOf(std::string_view text) {
  const auto convert = [&](wchar_t* out, size_t size) {
    return MultiByteToWideChar(CP_UTF8, 0, text.data(), static_cast<int>(text.size()), out,
                               static_cast<int>(size));
  };
  std::wstring wide(convert(nullptr, 0), L'\0');
  convert(wide.data(), wide.size());
  return wide;
}

std::string TextOf(const fs::path& path) { return Narrowed(path.native()); }

// MinGW's std::filesystem::canonical follows no links.
fs::path RealPath(const fs::path& path, std::error_code& error) {
  const HANDLE file = Open(path, 0, OPEN_EXISTING, FILE_FLAG_BACKUP_SEMANTICS);
  std::wstring real;
  if (file != INVALID_HANDLE_VALUE) {
    real.resize(GetFinalPathNameByHandleW(file, nullptr, 0, 0));
    real.resize(GetFinalPathNameByHandleW(file, real.data(), static_cast<DWORD>(real.size()), 0));
  }
  error.assign(real.empty() ? static_cast<int>(GetLastError()) : 0, std::system_category());
  if (file != INVALID_HANDLE_VALUE) CloseHandle(file);
  if (real.starts_with(kLongSharePrefix)) return LR"(\\)" + real.substr(kLongSharePrefix.size());
  return real.starts_with(kLongPrefix) ? real.substr(kLongPrefix.size()) : real;
}

bool IsDevice(const fs::path& path) {
  const std::wstring full = FullPath(path);
  // \\.\C:\ starts the path of an ordinary file.
  return full.starts_with(kDevicePrefix) && full.find(L":\\") == std::wstring::npos;
}

File File::StandardInput() {
  return File(Checked(GetStdHandle(STD_INPUT_HANDLE)), /*is_owned=*/false);
}

File File::StandardOutput() {
  return File(Checked(GetStdHandle(STD_OUTPUT_HANDLE)), /*is_owned=*/false);
}

File File::OpenToRead(const fs::path& path) {
  return File(Checked(Open(path, GENERIC_READ, OPEN_EXISTING)));
}

File File::OpenDevice(const fs::path& path) {
  return File(Checked(Open(path, GENERIC_WRITE, OPEN_EXISTING)));
}

File File::CreateScratch(const fs::path& path) {
  return File(Checked(Open(FreeNameBeside(path), GENERIC_READ | GENERIC_WRITE, CREATE_NEW,
                           FILE_ATTRIBUTE_TEMPORARY | FILE_FLAG_DELETE_ON_CLOSE)));
}

File::~File() {
  if (is_owned_) CloseHandle(HandleOf(handle_));
}

std::optional<uint64_t> File::Size() const {
  if (GetFileType(HandleOf(handle_)) != FILE_TYPE_DISK) return std::nullopt;
  LARGE_INTEGER size;
  if (GetFileSizeEx(HandleOf(handle_), &size) == 0) Fail();
  return size.QuadPart;
}

size_t File::Read(std::span<char> bytes) const {
  const auto wanted = static_cast<DWORD>(std::min(bytes.size(), kMostBytesAtOnce));
  DWORD count = 0;
  // A pipe ends with an error.
  if (ReadFile(HandleOf(handle_), bytes.data(), wanted, &count, nullptr) == 0 &&
      GetLastError() != ERROR_BROKEN_PIPE) {
    Fail();
  }
  return count;
}

void File::Write(std::string_view bytes) const {
  while (!bytes.empty()) {
    const auto wanted = static_cast<DWORD>(std::min(bytes.size(), kMostBytesAtOnce));
    DWORD count = 0;
    if (WriteFile(HandleOf(handle_), bytes.data(), wanted, &count, nullptr) == 0) Fail();
    bytes.remove_prefix(count);
  }
}

std::shared_ptr<const char> File::Map(size_t size) const {
  return MapView(HandleOf(handle_), /*writes=*/false, 0, size, size);
}

std::shared_ptr<char> File::Grow(size_t size) const {
  const uint64_t offset = Size().value_or(0);
  const uint64_t step = SystemInfo().dwAllocationGranularity;
  std::shared_ptr<char> view = MapView(HandleOf(handle_), /*writes=*/true, offset, size,
                                       offset + (size + step - 1) / step * step);
  if (view == nullptr) Fail();
  return view;
}

Replacement::Replacement(const fs::path& target) : target_(target), name_(FreeNameBeside(target)) {
  const DWORD attributes = GetFileAttributesW(LongPath(target).c_str());
  replaces_ = attributes != INVALID_FILE_ATTRIBUTES;
  if (replaces_ && (attributes & FILE_ATTRIBUTE_DIRECTORY) != 0) Fail(std::errc::is_a_directory);
  if (replaces_ && (attributes & FILE_ATTRIBUTE_READONLY) != 0) Fail(std::errc::permission_denied);
  file_.emplace(File(Checked(Open(name_, GENERIC_WRITE, CREATE_NEW))));
}

Replacement::~Replacement() {
  if (has_name_) Delete(name_);
}

void Replacement::Sync() const {
  if (FlushFileBuffers(HandleOf(file_->handle_)) == 0) Fail();
}

bool Replacement::LinkAs(const fs::path& other) const {
  return CreateHardLinkW(LongPath(other).c_str(), LongPath(name_).c_str(), nullptr) != 0;
}

void Replacement::Commit() {
  file_.reset();
  if (!Move(name_, target_)) {
    // A file that is open or mapped cannot be replaced, but it can be renamed.
    const DWORD refusal = GetLastError();
    const fs::path aside = FreeNameBeside(target_);
    if (!Move(target_, aside)) Fail(refusal);
    if (!Move(name_, target_)) {
      Move(aside, target_);
      Fail(refusal);
    }
    Delete(aside);
  }
  has_name_ = false;
}

// Unlocking pages that are not locked takes them out of the working set.
void ReleasePages(std::string_view bytes, size_t offset) {
  const size_t page = SystemInfo().dwPageSize;
  const size_t before = offset % page;
  VirtualUnlock(const_cast<char*>(bytes.data()) - before, (before + bytes.size()) / page * page);
}

// A console heeds escape sequences only if it is told to.
void* FindSymbol(const std::string& library, const std::string& name) {
  const HMODULE module = LoadLibraryW(PathOf(library).c_str());
  return module != nullptr ? reinterpret_cast<void*>(GetProcAddress(module, name.c_str()))
                           : nullptr;
}

// Large pages need a privilege here, and must be asked for when memory is allocated.
void PreferLargePages(std::span<std::byte> /*memory*/) {}

bool StandardErrorIsTerminal() {
  const HANDLE stream = GetStdHandle(STD_ERROR_HANDLE);
  DWORD mode = 0;
  return GetConsoleMode(stream, &mode) != 0 &&
         SetConsoleMode(stream, mode | ENABLE_VIRTUAL_TERMINAL_PROCESSING) != 0;
}

// main() gets its arguments in the ANSI code page, which lacks most characters.
void ReplaceProcess(std::vector<std::string> /*words*/) {
  throw std::system_error(std::make_error_code(std::errc::not_supported));
}

std::vector<std::string> CommandLine(int count, char** /*words*/) {
  SetConsoleOutputCP(CP_UTF8);
  const std::unique_ptr<wchar_t*, decltype(&LocalFree)> wide(
      CommandLineToArgvW(GetCommandLineW(), &count), LocalFree);
  if (wide == nullptr) Fail();
  std::vector<std::string> arguments;
  for (int at = 1; at < count; ++at) arguments.push_back(Narrowed(wide.get()[at]));
  return arguments;
}

}  // namespace anfer::platform

#endif
