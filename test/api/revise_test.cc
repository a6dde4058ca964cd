// Engine::Revise, against inferring the changed program from nothing.

#include <anfer/anfer.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <map>
#include <random>
#include <string>
#include <vector>

namespace anfer {
namespace {

using Graphs = std::map<std::string, std::string>;

std::string Joined(const Graphs& graphs) {
  std::string text;
  for (const auto& [name, graph] : graphs) text += graph + "\n";
  return text;
}

std::vector<std::string> Findings(const Result& result) {
  std::vector<std::string> found;
  for (const Value& value : result.values()) found.push_back(value.type.ToString());
  for (const Condition& each : result.requirements()) found.push_back(each.text);
  for (const Diagnostic& each : result.diagnostics()) found.push_back(each.code);
  return found;
}

Graphs Layers() {
  return {{"main", R"(graph @main(%x: f32[n], %go: bool) {
             %a = @left(%x)
             %b = @apply(@right, %x)
             %c = @apply(@other, %x)
             %d = @ring(%x, %go)
             %all = (%a, %b, %c, %d)
             return %all })"},
          {"apply", "graph @apply(%f, %x) { return %f(%x) }"},
          {"left", "graph @left(%x) { return @leaf(Relu(%x)) }"},
          {"right", "graph @right(%x) { return Pad(%x, i64[2]{0, 1}) }"},
          {"other", "graph @other(%x) { return Pad(%x, i64[2]{0, 2}) }"},
          {"leaf", "graph @leaf(%x) { return Neg(%x) }"},
          {"ring", R"(graph @ring(%x, %go) {
             graph @stop() { return @leaf(%x) }
             graph @more() { return @ring(%x, %go) }
             return switch(%go, @more, @stop)() })"}};
}

TEST(Revise, AnalysesOnlyTheContextsThatReachTheChange) {
  const Engine engine;
  const Result first = engine.Infer(Program::FromText(Joined(Layers())));
  const Result second = engine.Revise(first, "graph @right(%x) { return Pad(%x, i64[2]{3, 4}) }");
  EXPECT_EQ(second.Find("b")->ToString(), "float32[n + 7]");
  EXPECT_EQ(first.Find("b")->ToString(), "float32[n + 1]");
  // The entry, @right, and the one context of @apply that is given @right.
  EXPECT_EQ(second.statistics().contexts, 3);
  EXPECT_EQ(second.statistics().work, first.statistics().work);

  engine.ClearCaches();
  const Result third = engine.Revise(second, Layers()["right"]);
  EXPECT_EQ(third.statistics().contexts, first.statistics().contexts);
  EXPECT_EQ(Findings(third), Findings(first));
}

TEST(Revise, AgreesWithANewAnalysisAfterEveryChange) {
  const std::vector<std::string> bodies = {
      "return Relu(%x)",
      "return Pad(%x, i64[2]{2, 3})",
      "return Concat(%x, %x) {axis = 0}",
      "return Reshape(Reshape(%x, i64[2]{-1, 2}), i64[1]{-1})",
      "return Add(%x, i64[1]{1})",
      "return @apply(@leaf, %x)",
      "graph @inner(%y) { return Add(%x, %y) }\n return @apply(@inner, %x)"};
  const std::vector<std::string> names = {"leaf", "left", "right", "other", "ring", "main"};
  const Engine engine;
  Graphs graphs = Layers();
  Result result = engine.Infer(Program::FromText(Joined(graphs)));
  std::mt19937 random(1);
  for (int step = 0; step < 200; ++step) {
    const size_t choice = random() % names.size();
    const std::string& name = names[choice];
    const size_t kind = random() % (name == "right" ? 7 : name == "leaf" ? 5 : 6);
    if (choice < 4) graphs[name] = "graph @" + name + "(%x) { " + bodies[kind] + " }";
    result = engine.Revise(result, graphs[name]);
    ASSERT_EQ(Findings(result), Findings(Engine().Infer(Program::FromText(Joined(graphs)))))
        << Joined(graphs);
  }
  result = engine.Revise(result, Joined(Layers()));
  const std::string printed = result.Annotated();
  EXPECT_THAT(printed, testing::Not(testing::HasSubstr("dead")));
  EXPECT_EQ(Findings(result), Findings(engine.Infer(Program::FromText(printed))));
}

TEST(Revise, AFaultyTextLosesNothing) {
  const Engine engine;
  const Result first = engine.Infer(Program::FromText(Joined(Layers())));
  for (const char* text : {"graph @leaf(%x) { return @ghost(%x) }", "graph @leaf(%x) {",
                           "graph @leaf(%x) { return @stop() }"}) {
    EXPECT_THROW(engine.Revise(first, text), Error) << text;
  }
  EXPECT_EQ(Findings(engine.Revise(first, Layers()["leaf"])), Findings(first));
}

}  // namespace
}  // namespace anfer
