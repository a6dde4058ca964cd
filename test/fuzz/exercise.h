#pragma once

// What the fuzz targets share. A finding is a crash, a sanitizer's report, a hang, an exception
// other than anfer::Error, or a broken promise.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "anfer/anfer.h"

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size);

namespace anfer::fuzz {

inline std::string_view AsText(const uint8_t* data, size_t size) {
  return {reinterpret_cast<const char*>(data), size};
}

// Ends the process unless the promise holds.
void Expect(bool holds, std::string_view promise, std::string_view evidence = {});

// What `body` gives, or nothing if it refuses its input.
template <typename Body>
auto UnlessRefused(Body body) -> std::optional<decltype(body())> {
  try {
    return body();
  } catch (const Error& error) {
    Expect(!error.diagnostic().code.empty(), "an error has a code", error.what());
    return std::nullopt;
  }
}

// Analyses the program from empty caches, and reads the result in every way. Gives the annotated
// program, if it has no error.
std::optional<std::string> Exercise(const Program& program, Options options = {});

}  // namespace anfer::fuzz
