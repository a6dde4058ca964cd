// A program that links anfer::core has the builtins and its own operators, and no others.

#include <anfer/anfer.h>
#include <anfer/extend.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

namespace anfer {
namespace {

using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

TEST(Core, KnowsNoOperatorOfOnnx) {
  for (const char* body : {"Relu(%x)", "anfer::Copy(%x)", "Loop(@id, none, none, %x)"}) {
    const Result result = Engine().Infer(Program::FromText(
        std::string("graph @id(%v) { return %v } graph @main(%x: f32[n]) { return ") + body +
        " }"));
    ASSERT_EQ(result.diagnostics().size(), 1) << body;
    EXPECT_EQ(result.diagnostics()[0].code, "unknown-operator");
    EXPECT_THAT([&] { Compiler().Compile(result); }, ThrowsMessage<Error>(HasSubstr("kernel")));
  }
}

TEST(Core, LeavesTheNamesOfOnnxToItsUser) {
  Options options;
  options.rules.Add("Add", [](RuleCall&) { return std::vector<Operand>{Type::Parse("i64")}; });
  Compiler compiler;
  compiler.AddKernel("Add", [](const KernelCall& call) {
    return Datum::Of(call.Integer(0) * 10 + call.Integer(1));
  });
  const Program program = Program::FromText(R"(graph @twice(%f, %v) { return %f(%f(%v)) }
    graph @join(%digit, %v) { return Add(%v, %digit) }
    graph @main(%x: i64) { return @twice(partial(@join, 7), %x) })");
  const Executable code = compiler.Compile(Engine().Infer(program, options));
  EXPECT_EQ(code.Run({{"x", Datum::Of(4)}}).at(0).datum.integer, 477);
}

TEST(Core, RefusesToAssertFacts) {
  const Result result = Engine().Infer(Program::FromText("graph @main(%x: f32[n]) { return %x }"),
                                       {.facts = {"n % 2 == 0"}});
  EXPECT_THAT([&] { Compiler().Compile(result); },
              ThrowsMessage<Error>(HasSubstr("link anfer::compile")));
}

}  // namespace
}  // namespace anfer
