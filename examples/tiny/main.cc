// Analyses and runs a program of a small language: tiny FILE INPUT [THREADS].

#include <chrono>
#include <iostream>

#include "dialect.h"
#include "driver.h"
#include "kernels.h"
#include "rewrites.h"

namespace {

int CountChecks(const anfer::TypedProgram& program) {
  int count = 0;
  for (const anfer::ContextView& context : ContextsOf(program)) {
    for (const anfer::NodeView& node : context.nodes()) {
      count += tiny::OperatorOf(node) == "tiny::Check" ? 1 : 0;
    }
  }
  return count;
}

int Run(const std::string& path, const std::string& input, int threads) {
  const anfer::Program program = tiny::Load(path);
  anfer::Options options;
  options.unroll_budget = 4;
  tiny::AddDialect(options.rules);

  const auto start = std::chrono::steady_clock::now();
  const anfer::Result result =
      anfer::Engine({.threads = threads}).Infer(program, options.With(tiny::Intervals()));
  const std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;
  std::cerr << "analysed in " << time.count() << " s\n";
  if (!tiny::Report(result)) return 1;

  anfer::Compiler compiler;
  tiny::AddRewrites(compiler);
  tiny::AddKernels(compiler);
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
