// Calling compiled code by position, without copies.

#include <anfer/runtime.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <array>
#include <cstring>

namespace anfer {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

EntryPoint EntryOf(const std::string& text, const Options& options = {}) {
  return EntryPoint(Compiler().Compile(Engine().Infer(Program::FromText(text), options)));
}

SharedDatum Borrowed(const std::vector<float>& numbers) {
  const int64_t shape[] = {std::ssize(numbers)};
  const std::string_view bytes(reinterpret_cast<const char*>(numbers.data()),
                               numbers.size() * sizeof(float));
  return SharedDatum::Borrow({DType::kFloat32, shape, bytes});
}

std::vector<float> FloatsIn(const SharedDatum& datum) {
  const std::string_view bytes = datum.tensor().bytes;
  std::vector<float> numbers(bytes.size() / sizeof(float));
  std::memcpy(numbers.data(), bytes.data(), bytes.size());
  return numbers;
}

Diagnostic FailureOfCall(const EntryPoint& entry, std::vector<SharedDatum> arguments,
                         const RunOptions& options = {}) {
  try {
    entry.Call(arguments, options);
  } catch (const Error& error) {
    return error.diagnostic();
  }
  return {.code = "no failure"};
}

TEST(EntryPoints, BorrowArgumentsAndGiveResultsAway) {
  const std::vector<float> numbers = {1, 2, 3};
  const EntryPoint entry = EntryOf("graph @main(%x: f32[n], %k: f64) { return (Mul(%x, %k), %x) }");
  std::array arguments = {Borrowed(numbers), SharedDatum::Float(2)};
  SharedDatum both = entry.Call(arguments);
  SharedDatum doubled = both.TakeItem(0);  // The VM made it, so OwnBytes copies nothing.
  SharedDatum same = both.TakeItem(1);     // It lies in `numbers`, so OwnBytes copies it.

  const void* made = doubled.tensor().bytes.data();
  EXPECT_EQ(doubled.OwnBytes().data(), made);
  EXPECT_THAT(FloatsIn(doubled), ElementsAre(2, 4, 6));
  EXPECT_EQ(static_cast<const void*>(same.tensor().bytes.data()), numbers.data());
  std::memset(same.OwnBytes().data(), 0, sizeof(float));
  EXPECT_THAT(FloatsIn(same), ElementsAre(0, 2, 3));
  EXPECT_THAT(numbers, ElementsAre(1, 2, 3));

  arguments = {doubled, SharedDatum::Float(10)};
  EXPECT_THAT(FloatsIn(entry.CallUnchecked(arguments).TakeItem(0)), ElementsAre(20, 40, 60));
  EXPECT_THAT(FloatsIn(doubled), ElementsAre(2, 4, 6));
  EXPECT_EQ(entry.result_type().item(0).dtype(), DType::kFloat32);
}

TEST(EntryPoints, TakeContainersAndDefaultsAndKeepNoOptionsAlive) {
  const auto token = std::make_shared<int>();
  const EntryPoint entry =
      EntryOf("graph @main(%pair: (i64, i64), %k: i64 = 3) { return Mul(getitem(%pair, 1), %k) }",
              {.should_stop = [token] { return false; }});
  EXPECT_EQ(token.use_count(), 1);
  std::array arguments = {SharedDatum::Tuple({SharedDatum::Int(5), SharedDatum(Datum::Of(7))})};
  EXPECT_EQ(entry.Call(arguments).integer(), 21);
}

TEST(EntryPoints, TakeAndGiveOptionalsAsWhatTheyHold) {
  const EntryPoint entry = EntryOf(R"(graph @main(%x: optional<f32[n]>) {
    return (OptionalHasElement(%x), Optional(OptionalGetElement(%x))) })");
  const std::vector<float> numbers = {1, 2};
  std::array arguments = {Borrowed(numbers)};
  EXPECT_THAT(FloatsIn(entry.Call(arguments).TakeItem(1)), ElementsAre(1, 2));
  EXPECT_EQ(FailureOfCall(entry, {SharedDatum()}).code, "run-failed");
}

TEST(EntryPoints, RefuseArgumentsThatDoNotFit) {
  const EntryPoint entry = EntryOf("graph @main(\n%x: f32[n],\n%y: f32[2*n]) { return %x }");
  const std::vector<float> one(1);
  const std::vector<float> two(2);
  EXPECT_EQ(FailureOfCall(entry, {Borrowed(one), Borrowed(two)}).code, "no failure");
  for (const SharedDatum& wrong :
       {Borrowed(one), SharedDatum(), SharedDatum::Bool(true), SharedDatum::List({Borrowed(two)}),
        SharedDatum(Datum::Parse("i32[2]{1, 2}")), SharedDatum(Datum::Parse("f32[1, 2]{1, 2}"))}) {
    const Diagnostic failure = FailureOfCall(entry, {Borrowed(one), wrong});
    EXPECT_EQ(failure.code, "bad-argument");
    EXPECT_EQ(failure.line, 3);
  }
  EXPECT_THAT(FailureOfCall(entry, {Borrowed(one)}).message,
              HasSubstr("no value is given for 'y'"));
  EXPECT_THAT(FailureOfCall(entry, {{}, {}, {}}).message, HasSubstr("takes 2 arguments"));
  const SharedDatum function = EntryOf("graph @main() { return Relu }").Call({});
  EXPECT_EQ(function.kind(), SharedDatum::Kind::kFunction);
  EXPECT_THAT(FailureOfCall(entry, {SharedDatum::Tuple({function})}).message,
              HasSubstr("holds a function"));
  const EntryPoint fixed =
      EntryOf("graph @main(%k: i64 = 3) { return %k }", {.trust_defaults = true});
  EXPECT_THAT(FailureOfCall(fixed, {SharedDatum::Int(4)}).message, HasSubstr("as a constant"));
}

TEST(EntryPoints, HeedTheRunOptions) {
  const EntryPoint entry = EntryOf(R"(graph @main(%x: f32[n], %depth: i64) {
    print(%x, "text")
    return (Neg(%x), @down(%depth))
  }
  graph @down(%n) {
    graph @more() { return Add(@down(Sub(%n, 1)), 1) }
    graph @done() { return 0 }
    return switch(Greater(%n, 0), @more, @done)()
  })");
  const std::vector<float> numbers(1000);
  const std::vector<SharedDatum> arguments = {Borrowed(numbers), SharedDatum::Int(100'000)};
  std::vector<SharedDatum> printed;
  int64_t peak = 0;
  const RunOptions options{
      .print_values = [&](std::vector<SharedDatum> data) { printed = std::move(data); },
      .max_bytes = 5000,
      .peak_bytes = &peak};
  EXPECT_EQ(FailureOfCall(entry, arguments, options).code, "no failure");
  EXPECT_EQ(peak, 4000);
  EXPECT_EQ(static_cast<const void*>(printed.at(0).tensor().bytes.data()), numbers.data());
  EXPECT_EQ(printed.at(1).text(), "text");
  EXPECT_EQ(FailureOfCall(entry, arguments, {.max_bytes = 3999}).line, 3);
  EXPECT_EQ(FailureOfCall(entry, arguments, {.max_depth = 100}).cause, "call-depth");
  EXPECT_NE(FailureOfCall(entry, arguments, {.should_stop = [] { return true; }}).code,
            "no failure");
}

TEST(SharedData, KeepTheirOwnerAndRefuseToBeMisread) {
  const auto owner = std::make_shared<const std::string>("ab");
  const int64_t shape[] = {2};
  SharedDatum list =
      SharedDatum::List({SharedDatum::Borrow({DType::kUInt8, shape, *owner}, owner)});
  EXPECT_EQ(owner.use_count(), 2);
  EXPECT_EQ(SharedDatum(list).TakeItem(0).ToDatum().tensor.bytes, "ab");
  EXPECT_EQ(list.TakeItem(0).kind(), SharedDatum::Kind::kTensor);
  EXPECT_EQ(owner.use_count(), 1);

  EXPECT_THROW(list.TakeItem(1), Error);
  EXPECT_THROW(list.OwnBytes(), Error);
  EXPECT_THROW(list.text(), Error);
  EXPECT_THROW(SharedDatum::Int(1).real(), Error);
  EXPECT_THROW(SharedDatum::Float(1).integer(), Error);
  EXPECT_THROW(SharedDatum().size(), Error);
  EXPECT_THROW(SharedDatum::Borrow({DType::kInt32, shape, "ab"}), Error);
  EXPECT_THROW(SharedDatum::Borrow({DType::kString, {}, std::string(4, '\0')}), Error);
}

}  // namespace
}  // namespace anfer
