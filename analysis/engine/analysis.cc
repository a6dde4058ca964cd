#include "analysis/engine/analysis.h"

#include <algorithm>
#include <utility>

#include "analysis/engine/frame.h"
#include "analysis/engine/reuse.h"
#include "analysis/engine/scheduler.h"
#include "analysis/engine/work_limits.h"
#include "ir/hash_tables.h"

namespace anfer::analysis {

Analysis::Analysis(const ir::Module& module, const Options& options,
                   std::shared_ptr<Generation> generation,
                   std::shared_ptr<platform::ThreadPool> threads,
                   std::span<const ConditionId> more_facts, const Predecessor* earlier)
    : program_(module, options, std::move(generation), more_facts),
      threads_(std::move(threads)),
      cache_(std::make_unique<ContextCache>()) {
  if (earlier != nullptr) ReuseSummaries(*earlier, program_, *cache_);
  const ValueId key = program_.EntryKey();
  if (earlier == nullptr) RefuseRunaway(program_, key);
  entry_ = &Solve(key);
}

Analysis::~Analysis() = default;

std::shared_ptr<Analysis> Analysis::With(std::span<const ConditionId> facts,
                                         const Predecessor* earlier) const {
  const Algebra plain(program_.domain().sizes());
  if (!plain.And(facts).valid()) return nullptr;
  return std::make_shared<Analysis>(program_.module(), program_.options(), program_.generation(),
                                    threads_, facts, earlier);
}

const Summary& Analysis::Solve(ValueId key) {
  const auto [context, is_new] = cache_->FindOrAdd(key, ir::GraphId{program_.domain()[key].tag});
  if (is_new) Scheduler(program_, *cache_, *threads_, statistics_).Run(*context);
  return *context;
}

ValueId Analysis::ValueOf(const Summary& summary, ir::NodeId node) const {
  return ValueIn(program_, summary, node);
}

std::vector<const Summary*> Analysis::Reachable() const {
  std::vector<const Summary*> reached = {entry_};
  ir::HashSet<const Summary*> seen = {entry_};
  for (size_t next = 0; next < reached.size(); ++next) {
    for (const CallEdge& call : reached[next]->calls) {
      if (call.callee != nullptr && seen.insert(call.callee).second) reached.push_back(call.callee);
    }
  }
  return reached;
}

void Analysis::ForEachRoot(absl::FunctionRef<void(Context&)> visit) const {
  for (const Summary* summary : Reachable()) {
    Context* root = static_cast<const Context*>(summary)->root;
    if (root == summary) visit(*root);
  }
}

std::span<const CallEdge> CallsAt(const ir::Module& module, const Summary& summary,
                                  ir::NodeId node) {
  const uint32_t slot = module[node].slot;
  const auto first =
      std::partition_point(summary.calls.begin(), summary.calls.end(),
                           [&](const CallEdge& call) { return module[call.node].slot < slot; });
  const auto last = std::find_if(first, summary.calls.end(),
                                 [&](const CallEdge& call) { return call.node != node; });
  return {first, last};
}

}  // namespace anfer::analysis
