// The range domain, under the kit that any domain can run.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cmath>
#include <cstring>

#include "anfer/domain_testing.h"
#include "anfer/ranges.h"

namespace anfer {
namespace {

using ::testing::IsEmpty;

constexpr const char* kProgram = R"(
graph @main(%x: f32[2, 3], %free: f32[2, 3]) {
  %scaled = Mul(%x, f32[3]{1, -20, 300})
  %shifted = Add(%x, f32[2, 1]{5, -5})
  %squares = Mul(%scaled, %scaled)
  %mean = ReduceMean(%squares, i64[1]{-1})
  %variance = Add(%mean, f32[]{1e-5})
  %norm = Sqrt(%variance)
  %normal = Div(%scaled, %norm)
  %product = MatMul(%normal, f32[3, 2]{1, 2, 3, -4, 5, 6})
  %weights = Softmax(%shifted)
  %logs = Log(%free)
  %all = tuple(%product, %weights, %logs)
  return %all
}
)";

Result Analysed() {
  return Engine().Infer(Program::FromText(kProgram),
                        Options().With(RangeDomain({{{"x", {-1, 2}}}})));
}

TEST(RangeDomain, IsALattice) {
  const Result result = Analysed();
  ASSERT_TRUE(result.ok());
  std::vector<RangeDomain::Fact> samples;
  for (const NodeView& node : ContextsOf(result)[0].nodes()) {
    samples.push_back(node.FactOf<RangeDomain>());
    samples.push_back(node.operands().back().FactOf<RangeDomain>());
  }
  EXPECT_THAT(CheckLattice(RangeDomain(), samples), IsEmpty());
}

TEST(RangeDomain, HoldsInTheNativeKernels) {
  size_t checked = 0;
  const auto holds = [&](const RangeDomain::Fact& fact, const Datum& datum) {
    const std::string& bytes = datum.tensor.bytes;
    for (size_t at = 0; datum.tensor.dtype == DType::kFloat32 && at < bytes.size();
         at += sizeof(float), ++checked) {
      float x = 0;
      std::memcpy(&x, &bytes[at], sizeof x);
      if (std::isnan(x) ? !fact.may_be_nan() : x < fact.range().low || x > fact.range().high)
        return false;
    }
    return true;
  };
  const Datum ends = Datum::Parse("f32[2, 3]{-1, 0, 2, 2, 0, 0}");
  EXPECT_THAT(
      CheckAgainstRun<RangeDomain>(Compiler(), Analysed(), {{"x", ends}, {"free", ends}}, holds),
      IsEmpty());
  EXPECT_GT(checked, 40);
}

}  // namespace
}  // namespace anfer
