// Reading and writing a model that is deep enough for a second thread.

#include <anfer/anfer.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <oneapi/tbb/global_control.h>

#include <string>

namespace anfer {
namespace {

using ::testing::HasSubstr;

constexpr int kNodes = 4000;

std::string Field(int number, const std::string& bytes) {
  std::string field(1, static_cast<char>(number << 3 | 2));
  size_t size = bytes.size();
  for (; size >= 0x80; size >>= 7) field += static_cast<char>(size | 0x80);
  return field + static_cast<char>(size) + bytes;
}

// Long enough to make the model a megabyte.
std::string Name(int value) { return std::string(100, 'v') + std::to_string(value); }

// Node `at` joins the value before it to the input, so value `at` is at + 1 times as long.
std::string Node(int at) {
  const std::string axis = Field(1, "axis") + std::string("\x18\x00\xa0\x01\x02", 5);
  return Field(1, Name(at - 1)) + Field(1, Name(0)) + Field(2, Name(at)) + Field(4, "Concat") +
         Field(5, axis);
}

template <typename NodeAt>
std::string Model(NodeAt node_at) {
  std::string graph;
  for (int at = 1; at <= kNodes; ++at) graph += Field(1, node_at(at));
  const std::string floats = Field(1, "\x08\x01" + Field(2, Field(1, Field(2, "n"))));
  graph += Field(11, Field(1, Name(0)) + Field(2, floats)) + Field(12, Field(1, Name(kNodes)));
  return "\x08\x09" + Field(7, graph) + Field(8, "\x10\x13");
}

// The annotated model, or the error.
std::string Outcome(const std::string& model, int threads) {
  const Engine engine({.threads = threads});
  try {
    return engine.Infer(engine.ViewOnnx(model)).Annotated();
  } catch (const Error& error) {
    return error.what();
  }
}

class DeepModel : public testing::Test {
 protected:
  static std::string OutcomeOnAnyThreads(const std::string& model) {
    std::string expected = Outcome(model, 1);
    for (const int threads : {2, 8, 2, 8}) EXPECT_TRUE(Outcome(model, threads) == expected);
    return expected;
  }

 private:
  tbb::global_control threads_{tbb::global_control::max_allowed_parallelism, 8};
};

TEST_F(DeepModel, IsAnnotated) {
  const std::string annotated = OutcomeOnAnyThreads(Model(Node));
  ASSERT_GT(annotated.size(), 1 << 20);
  for (const int at : {1, 511, 512, 513, kNodes - 1}) {
    const std::string shape = Field(2, Field(1, Field(2, std::to_string(at + 1) + "*n")));
    const std::string info = Field(1, Name(at)) + Field(2, Field(1, "\x08\x01" + shape));
    EXPECT_NE(annotated.find(Field(13, info)), std::string::npos) << at;
  }
  EXPECT_TRUE(OutcomeOnAnyThreads(annotated) == annotated);
}

TEST_F(DeepModel, MayBeOutOfOrder) {
  const std::string annotated =
      OutcomeOnAnyThreads(Model([](int at) { return Node(at < 3000 ? at : kNodes + 3000 - at); }));
  EXPECT_NE(annotated.find(std::to_string(kNodes + 1) + "*n"), std::string::npos);
}

TEST_F(DeepModel, ReportsTheFirstFault) {
  const auto repeated = [](int at) { return Node(at == 2000 ? 1999 : at); };
  EXPECT_THAT(OutcomeOnAnyThreads(Model(repeated)), HasSubstr("1999' is defined twice"));
  const auto damaged = [](int at) { return at == 3500 ? Node(at).substr(0, 50) : Node(at); };
  EXPECT_THAT(OutcomeOnAnyThreads(Model(damaged)), HasSubstr("damaged"));
}

}  // namespace
}  // namespace anfer
