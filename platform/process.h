#pragma once

// What the VM's kernels ask of the operating system. posix.cc and windows.cc implement it.

#include <cstddef>
#include <span>
#include <string>

namespace anfer::platform {

// A function of a shared library, which then stays loaded, or null. Except on Windows, the
// libraries that it depends on are searched too.
void* FindSymbol(const std::string& library, const std::string& name);

// A hint for memory that is about to be filled.
void PreferLargePages(std::span<std::byte> memory);

}  // namespace anfer::platform
