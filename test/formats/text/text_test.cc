#include <fmt/format.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <random>
#include <string>

#include "formats/text/parser.h"
#include "formats/text/printer.h"
#include "ir/builder.h"

namespace anfer::formats::text {
namespace {

using testing::HasSubstr;

constexpr std::string_view kClean =
    "// A comment.\nanf 1\ngraph @main(%x: f32[n + 1, 8]) {\n  %y = Relu(%x)\n  return %y\n}\n";

std::string Replaced(std::string_view text, char from, std::string_view to) {
  std::string replaced;
  for (const char character : text) replaced += character == from ? to : std::string(1, character);
  return replaced;
}

std::vector<std::string> Variants(std::string_view clean) {
  return {Replaced(clean, '\n', "\r\n"), Replaced(clean, '\n', "\r"),
          "\xef\xbb\xbf" + std::string(clean), std::string(clean.substr(0, clean.size() - 1))};
}

std::string Reprinted(std::string_view text) { return Print(Parse(std::string(text), "a.anf")); }

std::string ErrorOf(std::string_view text) {
  try {
    Reprinted(text);
  } catch (const ir::InputError& error) {
    return error.what();
  }
  return "";
}

TEST(Text, LineEndsMarksAndTabsReadAsACleanFile) {
  for (const std::string& variant : Variants(kClean))
    EXPECT_EQ(Reprinted(variant), Reprinted(kClean));
  EXPECT_EQ(Reprinted(Replaced(kClean, ' ', "\t")), Reprinted(kClean));
}

TEST(Text, ErrorsPointAtTheSamePlaceInEveryVariant) {
  const std::string faulty = Replaced(kClean, 'R', "%R");
  EXPECT_THAT(ErrorOf(faulty), HasSubstr("a.anf:4:8"));
  for (const std::string& variant : Variants(faulty)) EXPECT_EQ(ErrorOf(variant), ErrorOf(faulty));
}

TEST(Text, EveryTruncationIsAnError) {
  for (size_t length = 0; length < kClean.size() - 1; ++length) {
    EXPECT_NE(ErrorOf(kClean.substr(0, length)), "") << length;
  }
}

TEST(Text, DeepExpressionsAndTypesAreRefused) {
  const std::string open(100'000, '(');
  EXPECT_THAT(ErrorOf("graph @f() { return " + open), HasSubstr("[limit]"));
  EXPECT_THAT(ErrorOf("graph @f(%x: " + open), HasSubstr("[limit]"));
}

TEST(Text, GraphsNestWithoutLimit) {
  constexpr int kDepth = 20'000;
  std::string text;
  for (int level = 0; level < kDepth; ++level) text += fmt::format("graph @g{}(%x) {{\n", level);
  text += "return %x }\n";
  for (int level = kDepth - 1; level > 0; --level)
    text += fmt::format("return @g{}(%x) }}\n", level);
  EXPECT_EQ(Parse(Reprinted(text), "a.anf").graph_count(), kDepth);
}

TEST(Text, AnyBytesSurviveAsNamesStringsAndTensors) {
  std::mt19937 random(1);
  const auto bytes = [&](size_t count) {
    std::string text(count, '\0');
    for (char& byte : text) byte = static_cast<char>(random());
    return text;
  };
  for (int round = 0; round < 200; ++round) {
    const std::string name = bytes(1 + random() % 6);
    const auto dtype = static_cast<ir::DType>(1 + random() % (ir::kDTypeCount - 1));
    if (dtype == ir::DType::kString || dtype == ir::DType::kBool) continue;
    const std::string data = bytes(ir::BitWidth(dtype));
    const int64_t count = 8;
    ir::Module module;
    ir::Builder graph(module, name);
    module.SetEntry(graph.graph());
    const ir::NodeId callee = graph.Function(ir::Primitive{name, name, 3, 1, {{name, name}}});
    graph.Return(graph.Call(callee, {graph.Parameter(name), graph.String(name),
                                     graph.Tensor(dtype, {&count, 1}, data)}));

    const ir::Module read = Parse(Print(module), "a.anf");
    const ir::Node& call = read[read[read.entry()].result];
    EXPECT_EQ(read[read.entry()].name, name);
    EXPECT_EQ(read.AsPrimitive(call.callee())->Fingerprint(),
              module.AsPrimitive(callee)->Fingerprint());
    EXPECT_EQ(read[call.arguments()[0]].name, name);
    EXPECT_EQ(read.AsConstant(call.arguments()[1])->text, name);
    EXPECT_EQ(read[read.AsConstant(call.arguments()[2])->tensor()].bytes, data);
  }
}

}  // namespace
}  // namespace anfer::formats::text
