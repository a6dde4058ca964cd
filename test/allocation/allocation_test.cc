// Whichever allocation of a reader, an analysis or a report fails, the call throws std::bad_alloc
// and the engine goes on working.

#include <gtest/gtest.h>

#include <algorithm>
#include <cstdlib>
#include <new>

#include "anfer/anfer.h"

namespace {

// The allocation that brings this to 0 fails.
thread_local int64_t allocations_left = -1;

}  // namespace

void* operator new(size_t size) {
  void* memory = --allocations_left == 0 ? nullptr : std::malloc(std::max<size_t>(size, 1));
  if (memory == nullptr) throw std::bad_alloc();
  return memory;
}
void* operator new(size_t size, const std::nothrow_t& /*tag*/) noexcept {
  return std::malloc(std::max<size_t>(size, 1));
}
void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, size_t /*size*/) noexcept { std::free(memory); }

namespace anfer {
namespace {

std::string Everything(const Engine& engine, const std::string& path) {
  const Result result = engine.Infer(Program::Load(path));
  return result.ToJson() + result.ToSummary() + result.Annotated();
}

class FailedAllocation : public testing::TestWithParam<const char*> {};

TEST_P(FailedAllocation, LeavesTheEngineUsable) {
  const std::string path = std::string(ANFER_ROOT) + GetParam();
  const std::string expected = Everything(Engine({.threads = 1}), path);
  constexpr int64_t kPlenty = int64_t{1} << 40;
  allocations_left = kPlenty;
  Everything(Engine({.threads = 1}), path);
  const int64_t count = kPlenty - allocations_left;
  ASSERT_GT(count, 100);

  // ANFER_EVERY_ALLOCATION=1 tries them all.
  constexpr int64_t kTries = 200;
  // NOLINTNEXTLINE(concurrency-mt-unsafe): there is one thread.
  const int64_t step = std::getenv("ANFER_EVERY_ALLOCATION") != nullptr ? 1 : count / kTries + 1;
  for (int64_t doomed = 1; doomed < count; doomed += step) {
    const Engine engine({.threads = 1});
    try {
      allocations_left = doomed;
      const std::string found = Everything(engine, path);
      // Counts vary a little with the addresses that tables hash.
      ASSERT_GT(allocations_left, 0) << "the failure of allocation " << doomed << " was swallowed";
      allocations_left = -1;
      ASSERT_EQ(found, expected);
    } catch (const std::bad_alloc&) {
      ASSERT_EQ(Everything(engine, path), expected) << "after allocation " << doomed;
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Examples, FailedAllocation,
                         testing::Values("/examples/encoder.onnx", "/examples/repeat.anf"));

}  // namespace
}  // namespace anfer
