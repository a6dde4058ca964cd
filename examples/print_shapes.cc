// Prints the type of each of a model's outputs: print_shapes MODEL.

#include <anfer/anfer.h>

#include <iostream>

int main(int count, char** words) try {
  if (count != 2) throw std::runtime_error("usage: print_shapes MODEL");
  const anfer::Engine engine;
  const anfer::Result result = engine.Infer(engine.Load(words[1]), {.dims = {{"batch", 1}}});
  for (const anfer::Diagnostic& each : result.diagnostics()) std::cerr << each.rendered << '\n';
  for (const anfer::Value& output : result.outputs())
    std::cout << output.name << ": " << output.type.ToString() << '\n';
  return result.ok() ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
