#pragma once

// What the chapters' programs share: each is called with one source file.

#include <exception>
#include <iostream>

#include "anfer/anfer.h"
#include "anfer/files.h"
#include "parser.h"

namespace tiny {

inline anfer::Program Load(const std::string& path) {
  return Parser().Parse(path, anfer::ReadFile(path));
}

// Prints the warnings and errors, and returns whether there was no error.
inline bool Report(const anfer::Result& result) {
  for (const anfer::Diagnostic& each : result.diagnostics()) std::cout << each.rendered << '\n';
  return result.ok();
}

inline int RunChapter(int count, char** words, void (*chapter)(const anfer::Program&)) try {
  if (count != 2) throw std::runtime_error("give one source file");
  chapter(Load(words[1]));
  return 0;
} catch (const std::exception& error) {
  std::cout << error.what() << '\n';
  return 1;
}

}  // namespace tiny
