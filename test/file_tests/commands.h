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

// The program after the passes that the words name. With "--types", each node's value too.
std::string Opt(const Invocation& call);
// What the program prints and returns for the arguments that the words spell, if the interpreter
// and the VM agree on it in every configuration.
std::string Run(const Invocation& call);
// The entry's cuts and segments on the back end that the word names.
std::string Segments(const Invocation& call);

}  // namespace anfer::test
