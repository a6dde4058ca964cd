#include "analysis/engine/parallelism.h"

#include <gtest/gtest.h>

#include <string>

#include "analysis/engine/engine.h"
#include "formats/text/parser.h"

namespace anfer::analysis {
namespace {

Parallelism Of(const std::string& body) {
  const std::string text =
      "graph @f(%x) { return Relu(Relu(Transpose(Relu(%x)))) }\n"
      "graph @main(%x: f32[a, b], %y: f32[c, d]) {" +
      body + "}";
  const ir::Module module = formats::text::Parse(text, "test.anf");
  return MeasureParallelism(*Engine(1).Analyze(module));
}

TEST(Parallelism, IndependentCallsOverlapAndDependentOnesDoNot) {
  const Parallelism apart = Of("@f(%x)\n return @f(%y)");
  EXPECT_EQ(apart.work, 2 + 4 + 4);
  EXPECT_EQ(apart.span, 2 + 4);
  const Parallelism chained = Of("return @f(@f(%x))");
  EXPECT_EQ(chained.work, 2 + 4 + 4);
  EXPECT_EQ(chained.span, chained.work);
}

}  // namespace
}  // namespace anfer::analysis
