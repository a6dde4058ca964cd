#pragma once

#include <string>
#include <vector>

#include "analysis/engine/engine.h"
#include "ir/module.h"

namespace anfer::test {

// One "// RUN:" line on one program.
struct Invocation {
  const ir::Module& module;
  analysis::Engine& engine;
  analysis::Options options;
  std::vector<std::string> words;  // After the command's name, without the options.
};

// The named values of every graph, then requirements, assumptions and diagnostics.
std::string Infer(const Invocation& call);
// Each reachable context with its result, then diagnostics.
std::string Contexts(const Invocation& call);
// As Contexts, with only the entry and a count of the others.
std::string Count(const Invocation& call);

}  // namespace anfer::test
