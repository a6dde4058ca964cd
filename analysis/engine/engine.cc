#include "analysis/engine/engine.h"

#include <mutex>
#include <utility>

#include "analysis/domain/fact_table.h"
#include "analysis/engine/analysis.h"
#include "platform/thread_pool.h"

namespace anfer::analysis {

struct Engine::State {
  std::shared_ptr<platform::ThreadPool> threads;
  size_t cache_bytes = 0;
  ir::Limits limits;
  std::mutex mutex;  // Guards `generation`.
  std::shared_ptr<Generation> generation;
};

Engine::Engine(int threads, size_t cache_bytes, const ir::Limits& limits)
    : state_(std::make_unique<State>()) {
  state_->threads = std::make_shared<platform::ThreadPool>(threads);
  state_->cache_bytes = cache_bytes;
  state_->limits = limits;
}

Engine::~Engine() = default;

platform::ThreadPool& Engine::threads() const { return *state_->threads; }

std::shared_ptr<Generation> Engine::CurrentGeneration() {
  const std::lock_guard lock(state_->mutex);
  if (state_->generation == nullptr || state_->generation->Bytes() > state_->cache_bytes) {
    state_->generation = std::make_shared<Generation>(state_->limits);
  }
  return state_->generation;
}

void Engine::ClearCaches() {
  const std::lock_guard lock(state_->mutex);
  state_->generation.reset();
}

std::shared_ptr<Analysis> Engine::Analyze(const ir::Module& module, const Options& options,
                                          const Predecessor* earlier) {
  // Facts mean something only to the domains of one analysis, so it shares no table with others.
  std::shared_ptr<Generation> generation =
      options.domains.empty() ? CurrentGeneration()
                              : std::make_shared<Generation>(
                                    state_->limits, std::make_shared<FactTable>(options.domains));
  return std::make_shared<Analysis>(module, options, std::move(generation), state_->threads,
                                    std::span<const ConditionId>(), earlier);
}

}  // namespace anfer::analysis
