// What file tests cannot show: memory, depth, threads, back ends and the conversion cache.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <atomic>

#include "analysis/engine/analysis.h"
#include "analysis/engine/engine.h"
#include "formats/text/printer.h"
#include "optimizer/rule.h"
#include "platform/joining_thread.h"
#include "test/vm/outcomes.h"
#include "vm/compiler.h"
#include "vm/partition.h"
#include "vm/segment.h"

namespace anfer::test {
namespace {

using specialize::TypedModule;
using testing::HasSubstr;
using vm::RuntimeValue;

// Counts conversions, and puts Neg on a device of its own.
class TwoDevices final : public vm::Backend {
 public:
  bool Supports(const TypedModule& program, ir::NodeId apply) const override {
    return native_->Supports(program, apply);
  }
  std::string TargetOf(const TypedModule& program, ir::NodeId apply) const override {
    return program.module().AppliedPrimitive(apply)->name == "Neg" ? "other" : "host";
  }
  std::shared_ptr<const vm::CompiledSegment> Convert(std::shared_ptr<const TypedModule> segment,
                                                     const std::string& target) const override {
    ++conversions;
    return native_->Convert(std::move(segment), target);
  }

  mutable std::atomic<int> conversions = 0;

 private:
  std::shared_ptr<const vm::Backend> native_ = vm::MakeNativeBackend();
};

class Machine : public testing::Test {
 protected:
  std::shared_ptr<const TypedModule> Typed(const std::string& text,
                                           const std::vector<std::string>& passes = {}) {
    const ir::Module module = formats::text::Parse(text, "a.anf");
    return std::make_shared<const TypedModule>(
        optimizer::PassManager().Run(*engine_.Analyze(module), passes));
  }

  vm::Bytecode Compiled(const std::string& text, const std::string& backend = "native") {
    const ir::Module module = formats::text::Parse(text, "a.anf");
    return vm::Compile(*engine_.Analyze(module), backends_, {.backend = backend});
  }

  template <typename Body>
  static std::string ErrorOf(const Body& body) {
    try {
      body();
    } catch (const ir::InputError& error) {
      return error.what();
    }
    return "";
  }

  analysis::Engine engine_{1};
  vm::Backends backends_;
};

constexpr const char* kLoopWithEffects = R"(
  graph @main(%n: i64, %x: f32[m]) {
    %count = ref(0)
    graph @loop(%i, %y) {
      graph @again() {
        assign(%count, Add(load(%count), 1))
        assert(Less(%i, %n))
        return partial(@loop, Add(%i, 1))(Neg(%y))
      }
      graph @done() { return none }
      return switch(Less(%i, %n), @again, @done)()
    }
    @loop(0, %x)
    return load(%count)
  })";

constexpr const char* kSum = R"(
  graph @main(%n: i64) {
    graph @more() { return Add(@main(Sub(%n, 1)), %n) }
    graph @zero() { return 0 }
    return switch(Greater(%n, 0), @more, @zero)()
  })";

TEST_F(Machine, LoopsInConstantSpaceUnderEitherEncoding) {
#ifdef ANFER_SLOW_BUILD
  constexpr int64_t kTrips = 1'000;  // It runs a hundred times slower here.
#else
  constexpr int64_t kTrips = 1'000'000;
#endif
  constexpr int64_t kElements = 8;
  for (const std::string encoding : {"tokens", "control-dependencies"}) {
    const vm::Bytecode code =
        GenerateCode(Typed(kLoopWithEffects, {"specialize", encoding}), backends_);
    const RuntimeValue x = RuntimeValue::Of(vm::Tensor::Zeros(ir::DType::kFloat32, {kElements}));
    const auto meter = std::make_shared<vm::MemoryMeter>();
    const vm::MemoryMeter::Scope scope(meter);
    vm::RunContext context{.max_depth = 1};
    EXPECT_EQ(vm::Run(code, {RuntimeValue::Int(kTrips), x}, context).integer(), kTrips);
    EXPECT_EQ(meter->peak(), 2 * kElements * sizeof(float));
    EXPECT_EQ(meter->live(), 0);
  }
}

TEST_F(Machine, FreesEachValueAtItsLastUse) {
  const vm::Bytecode code = Compiled(R"(
    graph @main(%x: f32[m], %c: bool) {
      graph @f(%y, %unused) { return Exp(Neg(Relu(%y))) }
      graph @g(%y, %unused) { return %y }
      return Neg(Abs(switch(%c, @f, @g)(Neg(Exp(%x)), %x)))
    })");
  const RuntimeValue x = RuntimeValue::Of(vm::Tensor::Zeros(ir::DType::kFloat32, {1000}));
  const auto meter = std::make_shared<vm::MemoryMeter>();
  const vm::MemoryMeter::Scope scope(meter);
  Execute(code, {x, RuntimeValue::Bool(true)});
  EXPECT_EQ(meter->peak(), 2 * x.tensor().byte_size());
}

TEST_F(Machine, RecursesDeeplyAndStaysUsableAfterItsLimit) {
  const vm::Bytecode code = Compiled(kSum);
  vm::RunContext limited{.max_depth = 1000};
  EXPECT_THAT(ErrorOf([&] { vm::Run(code, {RuntimeValue::Int(100'000)}, limited); }),
              HasSubstr("a.anf:3:32: error: calls nest more than 1000 deep"));
  EXPECT_EQ(Execute(code, {RuntimeValue::Int(100'000)}).text, "=> 5000050000\n");
}

TEST_F(Machine, StopsWhenAsked) {
  vm::RunContext context{.should_stop = [] { return true; }};
  EXPECT_THAT(ErrorOf([&] { vm::Run(Compiled(kSum), {RuntimeValue::Int(100'000)}, context); }),
              HasSubstr("[cancelled]"));
}

TEST_F(Machine, RunsOneProgramOnManyThreads) {
  const vm::Bytecode code = Compiled(kLoopWithEffects);
  const RuntimeValue x = RuntimeValue::Of(vm::Tensor::Zeros(ir::DType::kFloat32, {4}));
  std::vector<platform::JoiningThread> threads;
  threads.reserve(4);
  for (int64_t trips = 1000; trips < 1004; ++trips) {
    threads.emplace_back([&, trips] {
      EXPECT_EQ(Execute(code, {RuntimeValue::Int(trips), x}).text,
                "=> " + std::to_string(trips) + "\n");
    });
  }
}

TEST_F(Machine, ReportsAValueOutsideWhatWasStated) {
  const ir::Module module =
      formats::text::Parse("graph @main(%x: f32[m]) { return Concat(%x, %x) {axis = 0} }", "a.anf");
  auto program =
      std::make_shared<TypedModule>(optimizer::PassManager().Run(*engine_.Analyze(module), {}));
  const ir::Graph& entry = program->module()[program->module().entry()];
  program->SetFacts(entry.result, program->FactsOf(entry.parameters[0].node));
  EXPECT_THAT(
      Execute(GenerateCode(program, backends_, {.checks = true}), ParseArguments({"f32[1]{1}"}))
          .failure,
      HasSubstr("the analysis stated f32[m], but the value is f32[2]"));
}

TEST_F(Machine, NamesMissingKernelsAndUnknownBackEndsBeforeRunning) {
  const std::string text = "graph @main(%x: f32[m]) { print(%x)\n return (my::B(%x), my::A(%x)) }";
  EXPECT_THAT(ErrorOf([&] { Compiled(text); }), HasSubstr("no kernel for my::A, my::B"));
  EXPECT_THAT(ErrorOf([&] { Compiled(text, "gpu"); }),
              HasSubstr("the back ends are native, reference"));
}

TEST_F(Machine, CachesSegmentsByContentBackEndAndTarget) {
  const auto devices = std::make_shared<TwoDevices>();
  backends_.Register("two", devices);
  const auto program = [](const std::string& number) {
    return "graph @main(%x: f32[m]) { return Add(Neg(Add(%x, " + number + ")), 1) }";
  };
  EXPECT_EQ(Compiled(program("1"), "two").segments.size(), 3);
  EXPECT_EQ(devices->conversions, 2);
  EXPECT_EQ(Execute(Compiled(program("5"), "two"), ParseArguments({"f32[1]{1}"})).text,
            "=> f32[1]{-5}\n");
  EXPECT_EQ(devices->conversions, 3);

  const vm::Bytecode code = Compiled(program("1"), "two");
  const std::shared_ptr<const TypedModule>& segment = code.segments[0].program;
  EXPECT_NE(backends_.Convert(devices, segment, "other"), code.segments[0].compiled);
  EXPECT_NE(backends_.Convert(backends_.Find("native"), segment, "host"),
            code.segments[0].compiled);
  backends_.ClearCache();
  EXPECT_EQ(backends_.CachedCount(), 0);
  EXPECT_EQ(Execute(code, ParseArguments({"f32[1]{1}"})).text, "=> f32[1]{-1}\n");
}

TEST_F(Machine, ConvertsOneSegmentFromManyThreads) {
  const auto program = Typed("graph @main(%x: f32[m]) { return Relu(Neg(%x)) }");
  const vm::SegmentConverter converter(program);
  std::vector<std::shared_ptr<const vm::CompiledSegment>> results(8);
  {
    std::vector<platform::JoiningThread> threads;
    threads.reserve(results.size());
    for (auto& result : results) {
      threads.emplace_back([&] {
        const vm::Segment segment =
            converter.Convert(program->module()[program->module().entry()].body);
        result = backends_.Convert(backends_.Find("native"), segment.program, "");
      });
    }
  }
  EXPECT_THAT(results, testing::Each(results[0]));
}

TEST_F(Machine, RefusesWhatIsNoSegment) {
  const auto program =
      Typed("graph @main(%x: f32[m]) { depend()\n return @f(%x) } graph @f(%x) { return %x }");
  const ir::Graph& entry = program->module()[program->module().entry()];
  const vm::SegmentConverter converter(program);
  EXPECT_THAT(ErrorOf([&] { converter.Convert({}); }), HasSubstr("no node"));
  EXPECT_THAT(ErrorOf([&] {
                converter.Convert({&entry.parameters[0].node, 1});
              }),
              HasSubstr("only applications"));
  EXPECT_THAT(ErrorOf([&] {
                converter.Convert({entry.body.data(), 1});
              }),
              HasSubstr("too few operands"));
  EXPECT_THAT(ErrorOf([&] { converter.Convert({&entry.result, 1}); }), HasSubstr("ordinary call"));
}

TEST_F(Machine, PassManagerBlamesThePassThatBreaksAProgram) {
  optimizer::PassManager manager;
  manager.VerifyEach(true);
  manager.Register({"reverse", [](TypedModule& program) {
                      std::vector<ir::NodeId>& body =
                          program.module()[program.module().entry()].body;
                      std::reverse(body.begin(), body.end());
                      return true;
                    }});
  const ir::Module module =
      formats::text::Parse("graph @main(%x: f32[m]) { return Relu(Neg(%x)) }", "a.anf");
  const auto run = [&](const std::string& pass) {
    return ErrorOf([&] { manager.Run(*engine_.Analyze(module), std::vector{pass}); });
  };
  EXPECT_THAT(run("reverse"), HasSubstr("after the pass 'reverse'"));
  EXPECT_THAT(run("nothing"), HasSubstr("selector-partials, inline"));
}

TEST_F(Machine, AnAddedRuleAppliesOnlyWithItsLicence) {
  using optimizer::Licence;
  // Only the second sum can fail, since only there the sizes may differ.
  const ir::Module module = formats::text::Parse(
      "graph @main(%x: f32[3], %y: f32[m]) { return (Add(%x, %x), Add(%x, %y)) }", "a.anf");
  const auto uses = [&](Licence needed, Licence granted) {
    const optimizer::Pattern x = optimizer::One(0);
    optimizer::PassManager manager;
    manager.VerifyEach(true);
    manager.AddRule({"first", needed, optimizer::Op(op::kAdd, x, optimizer::One(1)), x}, "mine");
    manager.SetRewriteOptions({.licence = granted});
    optimizer::RuleUses counts;
    manager.AfterEach([&](const optimizer::PassReport& report) { counts = report.uses; });
    manager.Run(*engine_.Analyze(module), std::vector<std::string>{optimizer::kRewritePass});
    return counts["first"];
  };
  EXPECT_EQ(uses(Licence::kExact, Licence::kExact), 2);
  EXPECT_EQ(uses(Licence::kRounding, Licence::kMaySucceed), 0);
  EXPECT_EQ(uses(Licence::kRounding, Licence::kRounding), 2);
  EXPECT_EQ(uses(Licence::kMaySucceed, Licence::kRounding), 1);
  EXPECT_EQ(uses(Licence::kMaySucceed, Licence::kMaySucceed), 2);
}

TEST_F(Machine, UndoTakesBackWhatPassesDid) {
  TypedModule program = Typed(R"(
      graph @twice(%x) { return (Add(%x, %x), Add(%x, %x)) }
      graph @main(%x: f32[3]) {
        %unused = Exp(%x)
        return Neg(Neg(getitem(@twice(Identity(%x)), 1)))
      })")
                            ->Clone();
  const std::string before = formats::text::Print(program.module());
  const uint32_t nodes = program.module().node_count();
  program.OpenJournal();
  optimizer::PassManager().Edit(
      program, std::vector<std::string>{"inline", "tuples", "rewrite", "cse", "dead-code"});
  EXPECT_EQ(program.module()[program.module().entry()].body.size(), 1);
  program.Undo();
  EXPECT_EQ(formats::text::Print(program.module()), before);
  EXPECT_EQ(program.module().node_count(), nodes);
}

TEST_F(Machine, LoopsOfOneFormShareTheirGraphs) {
  const std::string text = R"(
      graph @double(%i, %go, %x) { return (%go, Add(%x, %x)) }
      graph @count(%i, %go, %x) { return (%go, Add(%x, %i)) }
      graph @main(%n: i64[], %x: i64[]) {
        return (Loop(@double, %n, none, %x), Loop(@count, %n, none, %x))
      })";
  // The entry, the bodies, and the four graphs of one loop.
  EXPECT_EQ(Typed(text, {"specialize", "lower-loops"})->module().graph_count(), 7);
  const Outcome outcome = Execute(Compiled(text), ParseArguments({"4", "3"}));
  EXPECT_EQ(outcome.text, "=> (i64[]{48}, i64[]{9})\n") << outcome.failure;
}

TEST_F(Machine, ALoopThatCanFailKeepsItsPlace) {
  const std::string text = R"(graph @body(%i, %go, %x) { return (%go, %x) }
      graph @main(%x: i64[1], %y: i64[2]) {
        %first = Loop(@body, %x, none, %x)
        %second = Loop(@body, %y, none, %x)
        return (%first, %second)
      })";
  const Outcome outcome = Execute(Compiled(text), ParseArguments({"i64[1]{2}", "i64[2]{1,2}"}));
  EXPECT_THAT(outcome.failure, HasSubstr("a.anf:4:"));
}

TEST_F(Machine, ARuleThatDeclinesLeavesNoNode) {
  const auto decline = [](optimizer::Editor& editor, const optimizer::Match& /*match*/) {
    editor.Op(op::kExp, {editor.Operand(editor.root(), 0)});
    return ir::NodeId{};
  };
  optimizer::PassManager manager;
  manager.AddRule({"shy", optimizer::Licence::kExact, optimizer::One(0), decline}, "mine", "own");
  const ir::Module module =
      formats::text::Parse("graph @main(%x: f32[m]) { return Relu(%x) }", "a.anf");
  const TypedModule program =
      manager.Run(*engine_.Analyze(module), std::vector<std::string>{"own"});
  EXPECT_EQ(program.module().node_count(), module.node_count());
}

}  // namespace
}  // namespace anfer::test
