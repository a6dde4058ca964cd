// The installed C++ and C APIs, through their public headers alone.

#include <anfer/anfer.h>
#include <anfer/anfer_c.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <oneapi/tbb/task_arena.h>

#if __has_include(<malloc.h>)
#include <malloc.h>
#endif
#if __has_include(<pthread.h>)
#include <pthread.h>
#endif

#include <atomic>
#include <mutex>
#include <set>
#include <thread>

#include "platform/joining_thread.h"

namespace anfer {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

template <typename Body>
std::string CodeThrownBy(Body body) {
  try {
    body();
  } catch (const Error& error) {
    return error.diagnostic().code;
  }
  return "nothing";
}

// Calls one function at `count` different shapes. The function applies my::Probe.
Program ManyCalls(int count, int first = 0) {
  std::string text = "anf 1\ngraph @main(%x: f32[n]) {\n";
  for (int i = first; i < first + count; ++i) {
    const std::string n = std::to_string(i);
    text += "%p" + n + " = Pad(%x, i64[2]{0, " + n + "})\n%y" + n + " = @f(%p" + n + ")\n";
  }
  return Program::FromText(
      text + "return %x\n}\ngraph @f(%v) {\n%w = my::Probe(%v)\n%z = NonZero(%w)\nreturn %z\n}");
}

Options Probing(const std::function<void()>& probe = [] {}) {
  Options options;
  options.rules.Add("my::Probe", [probe](RuleCall& call) {
    probe();
    return call.inputs();
  });
  return options;
}

TEST(Builder, BuildsWhatAHostDescribes) {
  ProgramBuilder builder;
  builder.Input("x", Type::Tensor(DType::kFloat16, {"n", 12}));
  builder.Constant("shape", Tensor::Ints({-1, 3}));
  builder.Node({"Reshape"}, {"x", "shape"}, {"rows"});
  EXPECT_EQ(CodeThrownBy([&] { builder.Node({"Relu"}, {"ghost"}, {"a"}); }), "undefined-name");
  EXPECT_EQ(CodeThrownBy([&] { builder.Node({"Split"}, {"x"}, {"a", "x"}); }), "duplicate-name");
  EXPECT_EQ(CodeThrownBy([&] { builder.Constant("w", {DType::kInt8, {2}, "abc"}); }), "bad-tensor");
  builder.Node({"Split", {{"num_outputs", int64_t{2}}}}, {"rows"}, {"a", "b"});

  const Result result = Engine().Infer(builder.Build({"b", "x"}));
  EXPECT_TRUE(result.ok());
  EXPECT_EQ(result.outputs().at(0).name, "b");
  EXPECT_EQ(result.outputs().at(0).type, Type::Tensor(DType::kFloat16, {"2*n", 3}));
  EXPECT_EQ(result.Find("ghost"), nullptr);
}

TEST(Sizes, ProvesOnlyWhatHolds) {
  const Sizes sizes({"a", "b", "odd name"}, {"a % 4 == 0"});
  EXPECT_TRUE(sizes.ProvablyEqual(Size("a") / 4 * 4, "a"));
  EXPECT_FALSE(sizes.ProvablyEqual(Size("b") / 4 * 4, "b"));
  EXPECT_FALSE(sizes.ProvablyEqual({}, {}));
  EXPECT_TRUE(sizes.ProvablyDivides("b", "3*a*b"));
  EXPECT_TRUE(sizes.ProvablyDivides(8, "2*a"));
  EXPECT_FALSE(sizes.ProvablyDivides("b", "a*b + 1"));
  EXPECT_FALSE(sizes.ProvablyDivides(0, "a"));
  EXPECT_EQ(sizes.Evaluate(Size("odd name") * 2 - 1, {{"odd name", 5}}), 9);
  EXPECT_EQ(sizes.Evaluate("a // b", {{"a", 4}, {"b", 0}}), std::nullopt);
  EXPECT_EQ(sizes.Holds("a % 4 == 0", {{"a", 6}}), false);
  EXPECT_EQ(CodeThrownBy([&] { sizes.Provably("c > 0"); }), "bad-formula");
}

TEST(OneOperator, GivesTypesAndRequirements) {
  const Engine engine;
  const OperatorResult product =
      engine.InferOperator({"MatMul"}, {Type::Parse("f32[m, k]"), Type::Parse("f32[8, 2*n]")});
  EXPECT_EQ(product.outputs.at(0).type, Type::Parse("f32[m, 2*n]"));
  EXPECT_THAT(product.requirements, ElementsAre("k == 8"));
  const OperatorResult found = engine.InferOperator({"NonZero"}, {Type::Parse("bool[n, ?]")});
  EXPECT_EQ(found.outputs.at(0).type, Type::Parse("i64[2, ?]"));
  EXPECT_EQ(CodeThrownBy([&] { engine.InferOperator({"my::Op"}, {}); }), "unknown-operator");
}

TEST(Rules, WhateverARuleThrowsIsADiagnostic) {
  const Result result = Engine().Infer(ManyCalls(1), Probing([] { throw 42; }));
  ASSERT_FALSE(result.ok());
  EXPECT_EQ(result.diagnostics().at(0).code, "custom-rule");
  EXPECT_EQ(result.Find("p0")->ToString(), "float32[n]");
}

TEST(Engine, IsSharedByEightThreads) {
  const Program programs[] = {ManyCalls(40), Program::Load(ANFER_EXAMPLE)};
  const std::string expected[] = {Engine({1}).Infer(programs[0], Probing()).ToJson(),
                                  Engine({1}).Infer(programs[1]).ToJson()};
  // The small cache makes it replace its tables while others use them.
  const Engine engine({.threads = 4, .cache_bytes = 100'000});
  const Result shared = engine.Infer(programs[1]);
  std::vector<platform::JoiningThread> threads;
  for (int thread = 0; thread < 8; ++thread) {
    threads.emplace_back([&, thread] {
      for (int i = thread; i < thread + 6; ++i) {
        EXPECT_EQ(engine.Infer(programs[i % 2], Probing()).ToJson(), expected[i % 2]);
        EXPECT_TRUE(shared.sizes().ProvablyEqual(shared.Find("large")->shape->at(2), "height"));
        EXPECT_EQ(engine.InferOperator({"Relu"}, {Type::Tensor(DType::kInt8, {i})})
                      .outputs[0]
                      .type->shape->at(0),
                  Size(i));
      }
    });
  }
}

TEST(Engine, KeepsToItsThreadLimitAndToTheHostsArena) {
  std::mutex mutex;
  std::set<std::thread::id> seen;
  const Options options = Probing([&] {
    const std::lock_guard lock(mutex);
    seen.insert(std::this_thread::get_id());
  });
  Engine({.threads = 1}).Infer(ManyCalls(300), options);
  tbb::task_arena(1).execute([&] { Engine().Infer(ManyCalls(300), options); });
  EXPECT_THAT(seen, ElementsAre(std::this_thread::get_id()));
}

TEST(Engine, StopsWhenAskedAndStaysUsable) {
  const Engine engine;
  const Program program = ManyCalls(300);
  std::atomic<int> probes = 0;
  Options options = Probing([&] { ++probes; });
  options.should_stop = [&] { return probes > 5; };
  EXPECT_EQ(CodeThrownBy([&] { engine.Infer(program, options); }), "cancelled");
  EXPECT_LT(probes, 300);
  options.should_stop = nullptr;
  options.deadline = std::chrono::steady_clock::now();
  EXPECT_EQ(CodeThrownBy([&] { engine.Infer(program, options); }), "deadline");
  EXPECT_TRUE(engine.Infer(program, Probing()).ok());
}

TEST(Engine, MemoryStaysFlatOverTenThousandAnalyses) {
#if defined(ANFER_SLOW_BUILD) || !defined(__GLIBC__)
  GTEST_SKIP() << "needs an optimized build, and glibc's own allocator";
#else
  const auto in_use = [] { return mallinfo2().uordblks + mallinfo2().hblkhd; };
  constexpr size_t kCacheBytes = size_t{1} << 20;
  const Engine engine({.threads = 1, .cache_bytes = kCacheBytes});
  const Options options = Probing();
  engine.Infer(ManyCalls(1), options);
  const size_t before = in_use();
  size_t most = 0;
  for (int i = 0; i < 10'000; ++i) {
    ASSERT_TRUE(engine.Infer(ManyCalls(2, 2 * i), options).ok());
    if (i % 50 == 0) most = std::max(most, in_use());
  }
  EXPECT_LT(most, before + 3 * kCacheBytes);
  engine.ClearCaches();
  EXPECT_LT(in_use(), before + kCacheBytes / 4);
#endif
}

TEST(Engine, WorksOnASmallStack) {
#if defined(__SANITIZE_THREAD__) || !__has_include(<pthread.h>)
  GTEST_SKIP() << "needs pthreads, and ThreadSanitizer keeps its own state on the stack";
#else
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, size_t{256} << 10);
  const auto work = [](void* /*unused*/) -> void* {
    EXPECT_TRUE(
        Engine({1})
            .Infer(Program::FromOnnx(Engine({1}).Infer(Program::Load(ANFER_EXAMPLE)).Annotated()))
            .ok());
    return nullptr;
  };
  pthread_t thread;
  ASSERT_EQ(pthread_create(&thread, &attributes, work, nullptr), 0);
  pthread_join(thread, nullptr);
  pthread_attr_destroy(&attributes);
#endif
}

TEST(CApi, HandlesOutliveEachOtherAndErrorsAreReturned) {
  anfer_diagnostic* error = nullptr;
  EXPECT_EQ(anfer_program_from_onnx(nullptr, 0, &error), nullptr);
  EXPECT_STREQ(anfer_diagnostic_code(error), "empty-file");
  anfer_error_free(error);

  anfer_program* program = anfer_program_load(ANFER_EXAMPLE, nullptr);
  anfer_options* options = anfer_options_new();
  EXPECT_EQ(anfer_options_set_input(options, "image", "f32[", nullptr), 0);
  EXPECT_EQ(anfer_options_set_dim(options, "batch", "2", nullptr), 1);
  EXPECT_EQ(anfer_options_assume(options, "width % 8 == 0", nullptr), 1);
  anfer_engine* engine = anfer_engine_new(1, nullptr);
  anfer_result* result = anfer_engine_infer(engine, program, options, nullptr);
  anfer_options_set_stop(
      options, [](void* /*context*/) { return 1; }, nullptr);
  EXPECT_EQ(anfer_engine_infer(engine, program, options, nullptr), nullptr);
  anfer_engine_free(engine);
  anfer_options_free(options);
  anfer_program_free(program);

  const anfer_type* type = anfer_result_type(result, "tokens");
  EXPECT_EQ(anfer_type_kind(type), ANFER_TENSOR);
  EXPECT_EQ(anfer_type_number(type, 0), 2);
  EXPECT_EQ(anfer_type_number(type, 1), -1);
  EXPECT_EQ(anfer_type_formula(type, 3), nullptr);
  const char* const names[] = {"height", "width"};
  const int64_t sizes[] = {12, 16};
  int64_t count = 0;
  EXPECT_EQ(
      anfer_result_evaluate(result, anfer_type_formula(type, 1), 2, names, sizes, &count, nullptr),
      1);
  EXPECT_EQ(count, 3 * 4);
  EXPECT_EQ(anfer_result_provably_divides(result, "8", "width", nullptr), 1);
  EXPECT_EQ(anfer_result_provably(result, "height == width", nullptr), 0);
  char* json = anfer_result_json(result, nullptr);
  EXPECT_THAT(json, HasSubstr("\"tokens\""));
  anfer_free(json);
  size_t size = 0;
  char* model = anfer_result_annotated(result, &size, nullptr);
  EXPECT_EQ(Engine().Infer(Program::ViewOnnx({model, size})).inputs().at(0).type.shape->at(0),
            Size(2));
  anfer_free(model);
  anfer_result_free(result);
}

}  // namespace
}  // namespace anfer
