// Analyses and runs a program of a small language: tiny FILE INPUT [THREADS].

#include <chrono>
#include <fstream>
#include <iostream>

#include "anfer/extend.h"
#include "dialect.h"
#include "intervals.h"
#include "parser.h"

namespace {

int CountChecks(const anfer::TypedProgram& program) {
  int count = 0;
  for (const anfer::ContextView& context : ContextsOf(program)) {
    for (const anfer::NodeView& node : context.nodes()) {
      count += node.op().value_or(anfer::Operator()).name == "tiny::Check" ? 1 : 0;
    }
  }
  return count;
}

int Run(const std::string& path, const std::string& input, int threads) {
  std::ifstream file(path, std::ios::binary);
  if (!file) throw std::runtime_error("cannot read " + path);
  const anfer::Program program =
      tiny::Parser().Parse(path, {std::istreambuf_iterator<char>(file), {}});
  anfer::Options options;
  options.unroll_budget = 4;
  anfer::Compiler compiler;
  tiny::AddDialect(options.rules, compiler);

  const auto start = std::chrono::steady_clock::now();
  const anfer::Result result =
      anfer::Engine({.threads = threads}).Infer(program, options.With(tiny::Intervals()));
  const std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;
  std::cerr << "analysed in " << time.count() << " s\n";
  for (const anfer::Diagnostic& each : result.diagnostics()) std::cout << each.rendered << '\n';
  if (!result.ok()) return 1;

  std::cout << "bounds checks: " << CountChecks(compiler.Specialize(result)) << ", of which "
            << CountChecks(compiler.Optimize(result, {"specialize", "drop-checks"})) << " stay\n";
  const anfer::Executable code =
      compiler.Compile(result, {.passes = {"drop-checks", "drop-assumptions"}});
  std::cout << code.Run({{"input", anfer::Datum::Parse(input)}})[0].datum.ToString() << '\n';
  return 0;
}

}  // namespace

int main(int count, char** words) try {
  if (count < 3 || count > 4) throw std::runtime_error("usage: tiny FILE INPUT [THREADS]");
  return Run(words[1], words[2], count == 4 ? std::stoi(words[3]) : 0);
} catch (const std::exception& error) {
  std::cout << error.what() << '\n';
  return 1;
}
