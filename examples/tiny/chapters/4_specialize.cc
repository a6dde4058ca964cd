// Prints the program with one copy of a function for each context.

#include "../dialect.h"
#include "../driver.h"
#include "../intervals.h"
#include "anfer/compile.h"

static void Chapter(const anfer::Program& program) {
  anfer::Options options;
  tiny::AddDialect(options.rules);
  const anfer::Result result = anfer::Engine().Infer(program, options.With(tiny::Intervals()));
  if (tiny::Report(result)) std::cout << anfer::Compiler().Specialize(result).ToText();
}

int main(int count, char** words) { return tiny::RunChapter(count, words, Chapter); }
