// Prints the program without the bounds checks that cannot fail.

#include "../dialect.h"
#include "../driver.h"
#include "../rewrites.h"

static void Chapter(const anfer::Program& program) {
  anfer::Options options;
  tiny::AddDialect(options.rules);
  const anfer::Result result = anfer::Engine().Infer(program, options.With(tiny::Intervals()));
  if (!tiny::Report(result)) return;
  anfer::Compiler compiler;
  tiny::AddRewrites(compiler);
  std::cout
      << compiler.Optimize(result, {"specialize", "drop-checks", "drop-assumptions"}).ToText();
}

int main(int count, char** words) { return tiny::RunChapter(count, words, Chapter); }
