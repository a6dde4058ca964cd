// Prints the bounds of the arguments and the result of each call.

#include "../dialect.h"
#include "../driver.h"
#include "../intervals.h"
#include "anfer/walk.h"

static void Chapter(const anfer::Program& program) {
  anfer::Options options;
  tiny::AddDialect(options.rules);
  const anfer::Result result = anfer::Engine().Infer(program, options.With(tiny::Intervals()));
  if (!tiny::Report(result)) return;
  for (const anfer::ContextView& context : ContextsOf(result)) {
    std::cout << context.name() << ':';
    for (const anfer::NodeView& parameter : context.parameters())
      std::cout << ' ' << parameter.name() << " is " << parameter.Describe() << ';';
    std::cout << " gives " << context.result().Describe() << '\n';
  }
}

int main(int count, char** words) { return tiny::RunChapter(count, words, Chapter); }
