// Compiles a recursive text program once, and runs it.

#include <anfer/compile.h>

#include <cstdio>

int main() {
  const anfer::Program program = anfer::Program::FromText(R"(
    graph @main(%n: i64) -> (result) { return @factorial(%n) }
    graph @factorial(%n) {
      graph @one() { return 1 }
      graph @more() { return Mul(%n, @factorial(Sub(%n, 1))) }
      return switch(Less(%n, 2), @one, @more)()
    })");
  anfer::Options options;
  options.may_assume = false;
  const anfer::Executable code = anfer::Compiler().Compile(anfer::Engine().Infer(program, options));
  for (const anfer::NamedDatum& output : code.Run({{"n", anfer::Datum::Of(5)}})) {
    std::printf("%s = %s\n", output.name.c_str(), output.datum.ToString().c_str());
  }
}
