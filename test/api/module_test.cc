// Building a program through the installed headers, and walking it.

#include <anfer/extend.h>
#include <anfer/module_builder.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

namespace anfer {
namespace {

using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

constexpr const char* kScaled = R"(opset 28
  graph @main(%x: f32[n, 2], %flag: bool = true) -> (y) {
    graph @scale(%by) { return Mul(%x, %by) }
    graph @keep(%by) { return %x }
    %cell = ref(2.5)
    print("scaling")
    %y = switch(%flag, @scale, @keep)(load(%cell))
    return %y
  })";

Program BuildScaled() {
  ModuleBuilder module;
  const auto main = module.AddGraph("main");
  const auto x = module.Parameter(main, "x", Type::Parse("f32[n, 2]"));
  const auto flag = module.Parameter(main, "flag", Type::Parse("bool"), module.Bool(true));
  const auto scale = module.AddGraph("scale", {.parent = main});
  module.Return(scale, module.Apply(scale, {"Mul"}, {x, module.Parameter(scale, "by")}));
  const auto keep = module.AddGraph("keep", {.parent = main});
  module.Parameter(keep, "by");
  module.Return(keep, x);
  const auto cell = module.Apply(main, {"ref"}, {module.Float(2.5)});
  module.Name(cell, "cell");
  module.Apply(main, {"print"}, {module.String("scaling")});
  const auto chosen =
      module.Apply(main, {"switch"}, {flag, module.Function(scale), module.Function(keep)});
  const auto y = module.Call(main, chosen, {module.Apply(main, {"load"}, {cell})});
  module.Name(y, "y");
  module.Return(main, y, {"y"});
  return module.Build(main);
}

TEST(ModuleBuilder, SaysWhatTheTextFormatSays) {
  EXPECT_EQ(BuildScaled().ToText(), Program::FromText(kScaled).ToText());
}

TEST(ModuleBuilder, MessagesQuoteTheSource) {
  ModuleBuilder module;
  const auto source = module.AddSource("a.mine", "first\r\nsecond\rx @ x\n");
  const auto main = module.AddGraph("main");
  const auto x = module.Parameter(main, "x", Type::Parse("f32[2, 3]"));
  module.At(module.Span(source, 16, 1));
  module.Return(main, module.Apply(main, {"MatMul"}, {x, x}));
  const Result result = Engine().Infer(module.Build(main));
  ASSERT_EQ(result.diagnostics().size(), 1);
  EXPECT_THAT(result.diagnostics()[0].rendered,
              AllOf(HasSubstr("a.mine:3:3: error"), HasSubstr("x @ x")));
}

TEST(ModuleBuilder, RefusesAMalformedProgramAndKeepsIt) {
  ModuleBuilder module;
  const auto main = module.AddGraph("main");
  const auto other = module.AddGraph("other");
  const auto foreign = module.Parameter(other, "p");
  const auto build = [&] { module.Build(main); };
  EXPECT_THAT(build, ThrowsMessage<Error>(HasSubstr("has no result")));
  module.Return(other, foreign);
  module.Return(main, foreign);
  EXPECT_THAT(build, ThrowsMessage<Error>(HasSubstr("does not enclose")));
  EXPECT_THROW(module.Return(main, ModuleBuilder::Node{99}), Error);
  EXPECT_THROW(module.Apply(ModuleBuilder::Graph::kNone, {"Neg"}, {}), Error);
  EXPECT_THROW(module.At(ModuleBuilder::Location{0}), Error);
  EXPECT_THROW(module.Span(ModuleBuilder::Source{0}, 0, 0), Error);
  module.Return(main, module.Int(1));
  EXPECT_TRUE(Engine().Infer(module.Build(main)).ok());
}

TEST(Walk, ShowsNodesUsersAndContexts) {
  // The views alone keep the result alive.
  const std::vector<ContextView> contexts = ContextsOf(Engine().Infer(Program::FromText(kScaled)));
  ASSERT_EQ(contexts.size(), 3);
  const NodeView y = contexts[0].result();
  EXPECT_EQ(contexts[0].Find("y"), y);
  EXPECT_EQ(contexts[0].Find("nothing"), std::nullopt);
  EXPECT_EQ(y.place().line, 7);
  EXPECT_EQ(y.op().has_value(), false);
  EXPECT_EQ(y.callees(), (std::vector{contexts[1], contexts[2]}));
  EXPECT_EQ(contexts[0].parameters()[1].users(), std::vector{y.callee().value_or(y)});

  const NodeView product = contexts[1].nodes().at(0);
  EXPECT_EQ(product.op().value_or(Operator()).name, "Mul");
  EXPECT_EQ(product.value().type, Type::Parse("f32[n, 2]"));
  EXPECT_EQ(product.operands()[0].kind(), NodeView::Kind::kCaptured);
  EXPECT_EQ(product.operands()[0].id(), contexts[0].parameters()[0].id());
  EXPECT_EQ(product.operands()[1].kind(), NodeView::Kind::kParameter);
}

TEST(Walk, ShowsASpecializedProgramWithOneGraphForEachContext) {
  const Result result = Engine().Infer(Program::FromText(R"(
    graph @twice(%v) { return Concat(%v, %v) {axis = 0} }
    graph @main(%x: f32[n]) { return @twice(@twice(%x)) })"));
  for (const auto& contexts : {ContextsOf(result), ContextsOf(Compiler().Specialize(result))}) {
    ASSERT_EQ(contexts.size(), 3);
    EXPECT_EQ(contexts[0].name(), "main");
    const ContextView outer = contexts[0].result().callees().at(0);
    EXPECT_EQ(outer.result().value().type, Type::Parse("f32[4*n]"));
  }
}

TEST(SymbolicSize, UsesTheFactsOfItsOwnResultAlone) {
  const Engine engine;
  const Program program = Program::FromText("graph @main(%x: f32[m, n]) { return Shape(%x) }");
  const auto plain = ContextsOf(engine.Infer(program))[0].result().elements();
  const auto ordered =
      ContextsOf(engine.Infer(program, {.facts = {"m <= n"}}))[0].result().elements();
  EXPECT_EQ(ordered[0].IsAtMost(ordered[1]), true);
  EXPECT_EQ(ordered[0].IsAtMost(plain[1]), std::nullopt);
  const SymbolicSize even = Sizes({"k"}, {"k % 2 == 0"}).Read("3*k");
  EXPECT_EQ((even % 2).IsEqual(0), true);
  EXPECT_EQ((even + 1).ToSize(), "3*k + 1");
}

}  // namespace
}  // namespace anfer
