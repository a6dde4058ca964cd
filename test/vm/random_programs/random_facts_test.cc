// The facts of users' domains on random programs, with runs in the VM as the oracle.

#include <anfer/domain_testing.h>
#include <gtest/gtest.h>

#include <cstdlib>

#include "test/vm/random_programs/generator.h"

namespace anfer::test {
namespace {

// One bit for each remainder that an integer or a boolean may leave when divided by 4.
struct Remainders {
  using Fact = unsigned;
  static Fact Of(int64_t number) { return 1U << (number & 3); }
  static Fact Top() { return 15; }
  static Fact Join(Fact a, Fact b) { return a | b; }
  static Fact OfConstant(const ConstantView& constant) {
    const std::optional<int64_t> number = constant.integer();
    return number ? Of(*number) : Top();
  }
  Fact OfInput(const Value& input) const { return input.name == "n" ? Of(n) : Top(); }
  static std::optional<bool> Decide(Fact fact) {
    return fact == Of(0) || fact == Of(1) ? std::optional(fact == Of(1)) : std::nullopt;
  }
  static std::string Describe(Fact fact) { return "mask " + std::to_string(fact); }

  static void Transfer(Application<Remainders>& op) {
    const auto is_integer = [](const Operand& each) {
      return each.type == anfer::Type::Parse("i64");
    };
    if (op.size() != 2 || !is_integer(op.inputs()[0]) || !is_integer(op.inputs()[1])) return;
    const std::string& name = op.op().name;
    if (name == "Equal" && (op[0] & op[1]) == 0) return op.Return(Of(0));
    if (name != "Add" && name != "Sub" && name != "Mul") return;
    Fact result = 0;
    for (int a = 0; a < 4; ++a) {
      for (int b = 0; b < 4; ++b) {
        if ((op[0] & Of(a)) == 0 || (op[1] & Of(b)) == 0) continue;
        result |= Of(name == "Mul" ? a * b : a + (name == "Add" ? b : -b));
      }
    }
    op.Return(result);
  }

  int64_t n;  // The argument that all runs get.
};

// Whether a value may depend on the input `c`.
struct DependsOnFlag {
  using Fact = bool;
  static Fact Top() { return true; }
  static Fact Join(Fact a, Fact b) { return a || b; }
  static Fact Select(Fact selector, Fact chosen) { return selector || chosen; }
  static Fact OfConstant(const ConstantView& /*constant*/) { return false; }
  static Fact OfInput(const Value& input) { return input.name == "c"; }
  static void Transfer(Application<DependsOnFlag>& op) {
    bool depends = false;
    for (size_t at = 0; at < op.size(); ++at) depends = depends || op[at];
    op.Return(depends);
  }
};

struct FactCounts {
  int narrow_facts = 0;
  int independent_values = 0;
};

// The values of the entry that are said not to depend on the flag.
std::map<uint32_t, std::string> IndependentValues(const Executable& code,
                                                  const std::map<std::string, Datum>& arguments) {
  std::map<uint32_t, std::string> values;
  code.Run(arguments, {.observe = [&](const NodeView& node, const Datum& datum) {
             if (node.context().id() == 0 && !node.FactOf<DependsOnFlag>())
               values[node.id()] = datum.ToString();
           }});
  return values;
}

void TryFacts(uint32_t seed, FactCounts& counts) {
  const int64_t n = int64_t{seed % 7} - 1;
  Options options;
  if (seed % 4 == 0) options.unroll_budget = seed / 4 % 3;
  const Result result = Engine({.threads = 1})
                            .Infer(Program::FromText(RandomProgram(seed)),
                                   options.With(Remainders{n}).With(DependsOnFlag()));
  if (!result.ok()) return;
  const Compiler compiler;
  const auto holds = [&](Remainders::Fact fact, const Datum& datum) {
    counts.narrow_facts += fact != Remainders::Top() ? 1 : 0;
    const bool is_whole = datum.kind == Datum::Kind::kInteger || datum.kind == Datum::Kind::kBool;
    return !is_whole || (fact & Remainders::Of(datum.integer)) != 0;
  };
  const Executable checked = compiler.Compile(result, {.check = true});
  const Executable optimized = compiler.Compile(result);
  std::vector<std::map<uint32_t, std::string>> independent;
  for (const char* flag : {"true", "false"}) {
    const std::map<std::string, Datum> arguments = {
        {"n", Datum::Of(n)}, {"c", Datum::Parse(flag)}, {"x", Datum::Parse("f32[2]{1, -3}")}};
    try {
      EXPECT_EQ(CheckAgainstRun<Remainders>(compiler, result, arguments, holds),
                std::vector<std::string>());
    } catch (const Error& error) {
      EXPECT_EQ(error.diagnostic().code, "run-failed") << error.what();
      continue;
    }
    EXPECT_EQ(optimized.Run(arguments)[0].datum.ToString(),
              checked.Run(arguments)[0].datum.ToString());
    independent.push_back(IndependentValues(checked, arguments));
  }
  if (independent.size() < 2) return;
  EXPECT_EQ(independent[0], independent[1]);
  counts.independent_values += static_cast<int>(independent[0].size());
}

TEST(RandomPrograms, KeepTheFactsOfUsersDomains) {
  const char* setting = std::getenv("ANFER_PROGRAMS");
  const int programs = (setting != nullptr ? std::stoi(setting) : 500) / 2;
  FactCounts counts;
  for (int seed = 0; seed < programs; ++seed) {
    EXPECT_NO_THROW(TryFacts(seed, counts));
    ASSERT_FALSE(HasFailure()) << "seed " << seed << "\n" << RandomProgram(seed);
  }
  EXPECT_GT(counts.narrow_facts, 2 * programs);
  EXPECT_GT(counts.independent_values, programs);
}

}  // namespace
}  // namespace anfer::test
