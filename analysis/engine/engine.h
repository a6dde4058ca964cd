#pragma once

#include <cstddef>
#include <memory>

#include "analysis/engine/options.h"
#include "ir/limits.h"
#include "ir/module.h"
#include "platform/thread_pool.h"

namespace anfer::analysis {

class Analysis;
struct Generation;
struct Predecessor;

// Analyses programs on a bounded pool of threads, and keeps interners and rule memos between them.
// Thread-safe, and cheap to create: no thread starts until a program has independent calls.
class Engine {
 public:
  static constexpr size_t kDefaultCacheBytes = size_t{256} << 20;

  // With 0 threads it works in the caller's task arena.
  explicit Engine(int threads = 0, size_t cache_bytes = kDefaultCacheBytes,
                  const ir::Limits& limits = {});
  ~Engine();

  // Finds the summary of every context that the entry reaches. The module must be well formed (see
  // ir::Verify) and outlive the result. Faults of the program are part of the result; options that
  // do not fit it, and a breached limit, throw ir::InputError.
  std::shared_ptr<Analysis> Analyze(const ir::Module& module, const Options& options = {},
                                    const Predecessor* earlier = nullptr);

  platform::ThreadPool& threads() const;
  // The interners and memos for the next analysis. They are replaced once they pass the limit.
  std::shared_ptr<Generation> CurrentGeneration();
  // Their memory is freed with the last result that uses them.
  void ClearCaches();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace anfer::analysis
