// A test file holds cases, separated by "// -----". A case is a program with "// RUN:" lines, whose
// output must equal its "// EXPECT:" lines, on one thread and on many.

#include <gtest/gtest.h>
#include <oneapi/tbb/global_control.h>

#include <algorithm>
#include <filesystem>
#include <iomanip>
#include <map>
#include <sstream>

#include "formats/io/system.h"
#include "formats/text/parser.h"
#include "formats/text/printer.h"
#include "platform/system.h"
#include "test/file_tests/commands.h"

namespace anfer::test {
namespace {

constexpr std::string_view kRun = "// RUN:";
constexpr std::string_view kExpect = "// EXPECT:";
constexpr std::string_view kSeparator = "// -----";
constexpr int kManyThreads = 8;

struct Case {
  std::string program;  // All lines but the expected ones.
  std::vector<std::string> runs;
  std::string expected;
};

std::vector<Case> Split(const std::string& text) {
  std::vector<Case> cases(1);
  std::istringstream lines(text);
  for (std::string line; std::getline(lines, line);) {
    Case& last = cases.back();
    if (line == kSeparator) {
      cases.emplace_back();
    } else if (line.starts_with(kExpect)) {
      last.expected += line.substr(std::min(line.size(), kExpect.size() + 1)) + "\n";
    } else if (!line.empty() || !last.program.empty()) {
      last.program += line + "\n";
      if (line.starts_with(kRun)) last.runs.push_back(line.substr(kRun.size()));
    }
  }
  return cases;
}

std::string Joined(const std::vector<Case>& cases) {
  std::string text;
  for (const Case& each : cases) {
    if (!text.empty()) text.append("\n").append(kSeparator).append("\n\n");
    text += each.program.substr(0, each.program.find_last_not_of('\n') + 1) + "\n\n";
    std::istringstream lines(each.expected);
    for (std::string line; std::getline(lines, line);) {
      text.append(kExpect).append(line.empty() ? "" : " ").append(line).append("\n");
    }
  }
  return text;
}

std::string Print(const Invocation& call) { return formats::text::Print(call.module); }

std::string Execute(const std::string& run, const ir::Module& module, analysis::Engine& engine) {
  static const std::map<std::string, std::string (*)(const Invocation&)> kCommands = {
      {"print", Print}, {"infer", Infer}, {"contexts", Contexts}, {"count", Count},
      {"opt", Opt},     {"run", Run},     {"segments", Segments}};
  Invocation call{module, engine, {.nodes_before_threads = 0}};
  std::istringstream words(run);
  std::string name;
  words >> name;
  for (std::string word; words >> std::quoted(word);) {
    if (word == "--unroll-budget") {
      words >> call.options.unroll_budget;
    } else if (word == "--no-assume") {
      call.options.may_assume = false;
    } else if (word == "--assume") {
      words >> std::quoted(call.options.facts.emplace_back());
    } else {
      call.words.push_back(word);
    }
  }
  return kCommands.at(name)(call);
}

std::string OutputOf(const Case& each, analysis::Engine& engine) {
  std::string output;
  try {
    const ir::Module module = formats::text::Parse(each.program, "test.anf");
    const std::string printed = formats::text::Print(module);
    EXPECT_EQ(formats::text::Print(formats::text::Parse(printed, "printed.anf")), printed);
    for (const std::string& run : each.runs) output += Execute(run, module, engine);
  } catch (const ir::InputError& error) {
    output += ir::Render(error.diagnostic());
  }
  return output;
}

class FileTest : public testing::Test {
 public:
  FileTest(std::string path, bool updates) : path_(std::move(path)), updates_(updates) {}

  // The engines serve all cases of the file, so what one leaves in a cache must not harm the next.
  void TestBody() override {
    std::vector<Case> cases = Split(std::string(formats::io::ReadFile(path_).bytes));
    analysis::Engine serial(1);
    analysis::Engine parallel(kManyThreads);
    for (Case& each : cases) {
      SCOPED_TRACE(each.program.substr(0, each.program.find('\n')));
      ASSERT_FALSE(each.runs.empty());
      const std::string output = OutputOf(each, serial);
      if (updates_) each.expected = output;
      EXPECT_EQ(output, each.expected);
      EXPECT_EQ(OutputOf(each, parallel), output) << "on many threads";
    }
    if (updates_) formats::io::WriteFile(path_, Joined(cases));
  }

 private:
  std::string path_;
  bool updates_;
};

void RegisterFiles(bool updates) {
  namespace fs = std::filesystem;
  using platform::TextOf;
  std::vector<fs::path> paths;
  for (const fs::directory_entry& entry :
       fs::recursive_directory_iterator(platform::PathOf(ANFER_TEST_FOLDER))) {
    if (entry.path().extension() == ".anf") paths.push_back(entry.path());
  }
  std::sort(paths.begin(), paths.end());
  for (const fs::path& path : paths) {
    testing::RegisterTest(TextOf(path.parent_path().filename()).c_str(),
                          TextOf(path.stem()).c_str(), nullptr, nullptr, TextOf(path).c_str(), 1,
                          [=]() -> testing::Test* { return new FileTest(TextOf(path), updates); });
  }
}

}  // namespace
}  // namespace anfer::test

int main(int argc, char** argv) {
  testing::InitGoogleTest(&argc, argv);
  const tbb::global_control threads(tbb::global_control::max_allowed_parallelism,
                                    anfer::test::kManyThreads);
  anfer::test::RegisterFiles(argc > 1 && std::string_view(argv[1]) == "--update");
  return RUN_ALL_TESTS();
}
