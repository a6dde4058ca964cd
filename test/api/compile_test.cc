// anfer::compile, with a host's own back end and pass.

#include <anfer/compile.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "platform/joining_thread.h"

namespace anfer {
namespace {

using ::testing::HasSubstr;

Result Analysed() {
  Options options;
  options.rules.AddSignatures("my.Join: (T[a], T[b]) -> T[a + b]");
  return Engine().Infer(
      Program::FromText(
          "graph @main(%x: i64[n]) { return Neg(my::Join(my::Join(%x, i64[1]{7}), %x)) }"),
      options);
}

std::string RunOn(const Executable& code, int64_t element) {
  return code.Run({{"x", Datum::Of(Tensor::Ints({element}))}}).at(0).datum.ToString();
}

Backend::Function Joiner(const Segment& segment) {
  return [segment](std::vector<Tensor> values) {
    values.insert(values.end(), segment.constants.begin(), segment.constants.end());
    for (const Segment::Step& step : segment.steps) {
      const Tensor& a = values.at(step.operands[0]);
      const Tensor& b = values.at(step.operands[1]);
      values.push_back({a.dtype, {a.shape[0] + b.shape[0]}, a.bytes + b.bytes});
    }
    std::vector<Tensor> outputs;
    for (const int output : segment.outputs) outputs.push_back(values.at(output));
    return outputs;
  };
}

bool IsJoin(const Operator& op, const std::vector<Type>& /*operands*/) {
  return op.name == "my::Join";
}

TEST(Compiler, AHostsBackendRunsItsOperatorsOnManyThreads) {
  Compiler compiler;
  const Result result = Analysed();
  EXPECT_THROW(compiler.Compile(result), Error);
  compiler.AddBackend("mine", {IsJoin, Joiner});
  std::vector<platform::JoiningThread> threads;
  for (int i = 0; i < 4; ++i) {
    threads.emplace_back([&, check = i % 2 == 0] {
      EXPECT_EQ(RunOn(compiler.Compile(result, {"mine", check}), 3),
                Datum::Parse("i64[3]{-3, -7, -3}").ToString());
    });
  }
}

TEST(Compiler, ABackendsExceptionFailsTheRun) {
  Compiler compiler;
  compiler.AddBackend("broken", {IsJoin, [](const Segment& /*segment*/) -> Backend::Function {
                                   return [](const auto& /*inputs*/) -> std::vector<Tensor> {
                                     throw std::runtime_error("no device");
                                   };
                                 }});
  const Executable code = compiler.Compile(Analysed(), {"broken"});
  EXPECT_THAT([&] { RunOn(code, 1); }, ::testing::ThrowsMessage<Error>(HasSubstr("no device")));
}

TEST(Compiler, AHostsPassLowersItsOperators) {
  Compiler compiler;
  compiler.AddPass("lower", [](const Operator& op, const std::vector<Type>& operands) {
    const bool fits = IsJoin(op, operands) && operands.at(0).dtype == DType::kInt64;
    return fits ? std::optional(Operator{"Concat", {{"axis", int64_t{0}}}}) : std::nullopt;
  });
  EXPECT_THAT(compiler.Optimize(Analysed(), {"lower"}, {.verify = true}).ToText(),
              HasSubstr("Concat"));
  EXPECT_EQ(RunOn(compiler.Compile(Analysed(), {.passes = {"lower"}}), 2),
            Datum::Parse("i64[3]{-2, -7, -2}").ToString());
}

}  // namespace
}  // namespace anfer
