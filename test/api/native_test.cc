// The interface of code generators, with C++ functions in the place of machine code.

#include "anfer/native.h"

#include <gmock/gmock.h>

#include <array>
#include <numeric>

#include "anfer/extend.h"
#include "anfer/runtime.h"

namespace anfer {
namespace native_test {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

constexpr const char* kSquare = "graph @main(%x: f64[m, n]) { return Mul(%x, %x) }";

double* At(int64_t address) {
  return reinterpret_cast<double*>(address);  // NOLINT(performance-no-int-to-ptr)
}

// It fails at a negative element.
bool SquareKernel(const int64_t* arrays, const int64_t* /*uniforms*/) {
  for (int64_t row = 0; row < arrays[1]; ++row) {
    for (int64_t at = 0; at < arrays[0]; ++at) {
      const double x = *At(arrays[5] + at * arrays[6] + row * arrays[7]);
      if (x < 0) return false;
      *At(arrays[2] + at * arrays[3] + row * arrays[4]) = x * x;
    }
  }
  return true;
}

void SquareByLoop(NativeRun* run, int64_t* words) {
  const int64_t down = words[3] == 1 ? 0 : 8 * words[4];
  const int64_t right = words[4] == 1 ? 0 : 8;
  int64_t loop[] = {words[3], words[4], 0, down, right, words[1], words[5], words[6]};
  TheNativeRuntime().loop(run, 0, loop);
  TheNativeRuntime().release(run, At(words[0]));
  words[0] = loop[3];
  words[1] = loop[2];
  words[2] = 0;
  words[5] = down;
  words[6] = right;
}

void SquareByStep(NativeRun* run, int64_t* words) {
  int64_t operands[14];
  for (int at = 0; at < 14; ++at) operands[at] = words[at % 7];
  ++*reinterpret_cast<int64_t*>(words[0]);  // NOLINT(performance-no-int-to-ptr)
  TheNativeRuntime().step(run, 0, operands);
  std::copy_n(operands, 7, words);
}

EntryPoint Generated(decltype(NativeRegion::entry) entry, uint32_t wrong = 0) {
  Compiler compiler;
  compiler.AddCodeGenerator("own", [&](const TypedProgram& program) {
    const ContextView graph = ContextsOf(program)[0];
    const uint32_t node = graph.result().id();
    const NativeLayout matrix{NativeLayout::Kind::kArray, DType::kFloat64, 2};
    NativeLoop loop{.node = node, .rank = 2, .widths = {8, 8}, .cost = 64, .fault = 0};
    loop.kernel_for = [](std::string_view /*classes*/) { return SquareKernel; };
    return NativeCode{
        {{{node + wrong}, {graph.parameters()[0].id()}, {node}, {matrix}, {matrix}, entry}},
        {{NativeStep::Kind::kApply, node, 0, {matrix, matrix}, matrix}},
        {loop},
        {{node, "negative", "an element is negative"}},
        nullptr};
  });
  return EntryPoint(
      compiler.Compile(Engine().Infer(Program::FromText(kSquare)), {.backend = "own"}));
}

std::vector<double> Squares(const EntryPoint& entry, const std::vector<double>& numbers,
                            std::array<int64_t, 2> shape, std::vector<int64_t> strides = {}) {
  std::array arguments = {
      SharedDatum::BorrowStrided({DType::kFloat64, numbers.data(), shape, std::move(strides)})};
  SharedDatum result = entry.Call(arguments);
  const std::span<std::byte> bytes = result.OwnBytes();
  const auto* first = reinterpret_cast<const double*>(bytes.data());
  return {first, first + bytes.size() / sizeof(double)};
}

TEST(NativeTest, ALoopAndAStepTakeStridedArguments) {
  for (const auto entry : {SquareByLoop, SquareByStep}) {
    EXPECT_THAT(Squares(Generated(entry), {1, 2, 3, 4, 5, 6}, {3, 2}, {1, 3}),
                ElementsAre(1, 16, 4, 25, 9, 36));
  }
}

TEST(NativeTest, ThreadsShareALargeLoop) {
  std::vector<double> numbers(300 * 401);
  std::iota(numbers.begin(), numbers.end(), 0);
  const std::vector<double> squares = Squares(Generated(SquareByLoop), numbers, {300, 401});
  for (double& each : numbers) each *= each;
  EXPECT_EQ(squares, numbers);
}

TEST(NativeTest, AFailureHasItsPlaceAndLeavesTheCodeUsable) {
  const EntryPoint entry = Generated(SquareByLoop);
  const auto run = [&] { Squares(entry, {1, -2}, {1, 2}); };
  EXPECT_THAT(run, ThrowsMessage<Error>(HasSubstr(":1:")));
  EXPECT_THAT(run, ThrowsMessage<Error>(HasSubstr("an element is negative")));
  EXPECT_THAT(Squares(entry, {1, 2}, {1, 2}), ElementsAre(1, 4));
}

TEST(NativeTest, CodeThatNamesNoNodeIsRefused) {
  EXPECT_THAT([] { Generated(SquareByLoop, 1000); },
              ThrowsMessage<Error>(HasSubstr("does not fit the program")));
}

TEST(NativeTest, AWriteGoesThroughAViewIntoWritableMemoryAlone) {
  const EntryPoint entry(Compiler().Compile(Engine().Infer(Program::FromText(R"(
    graph @main(%x: f64[2, 2]) {
      %before = ReduceSum(anfer::Read(%x)) {keepdims = 0}
      %columns = Transpose(%x) {_view = 1}
      %written = anfer::Write(%columns, 9.0, 1)
      return anfer::Item(Sub(ReduceSum(anfer::Read(%x)) {keepdims = 0}, %before))
    })"))));
  std::array<double, 4> numbers = {1, 2, 3, 4};
  const int64_t shape[] = {2, 2};
  const auto call = [&](bool is_writable) {
    std::array arguments = {
        SharedDatum::BorrowStrided({DType::kFloat64, numbers.data(), shape, {}, is_writable})};
    return entry.Call(arguments).real();
  };
  EXPECT_THAT([&] { call(false); }, ThrowsMessage<Error>(HasSubstr("read-only")));
  EXPECT_EQ(call(true), 12);
  EXPECT_THAT(numbers, ElementsAre(1, 9, 3, 9));
}

}  // namespace native_test
}  // namespace anfer
