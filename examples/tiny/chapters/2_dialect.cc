// Checks the program's types.

#include "../dialect.h"
#include "../driver.h"

static void Chapter(const anfer::Program& program) {
  anfer::Options options;
  tiny::AddDialect(options.rules);
  const anfer::Result result = anfer::Engine().Infer(program, options);
  if (tiny::Report(result)) std::cout << result.Annotated();
}

int main(int count, char** words) { return tiny::RunChapter(count, words, Chapter); }
