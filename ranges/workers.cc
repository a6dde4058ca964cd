#include "ranges/workers.h"

#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/task_arena.h>
#include <oneapi/tbb/task_group.h>

#include <algorithm>
#include <memory>

namespace anfer::ranges {

ForEachPart WorkersOf(int threads) {
  // TBB prints a warning for an arena that is larger than the process allows.
  const size_t allowed =
      threads > 1 ? tbb::global_control::active_value(tbb::global_control::max_allowed_parallelism)
                  : 1;
  const auto arena =
      threads > 1
          ? std::make_shared<tbb::task_arena>(static_cast<int>(std::min<size_t>(threads, allowed)))
          : nullptr;
  return [threads, arena](size_t count, const std::function<void(size_t)>& body) {
    if (threads == 1 || count == 1) {
      for (size_t part = 0; part < count; ++part) body(part);
      return;
    }
    // While it waits, a thread must not take up other tasks, which may want locks that it holds.
    const std::function<void()> run = [&] {
      tbb::this_task_arena::isolate([&] {
        tbb::task_group group;
        for (size_t part = count; part-- > 0;) group.run([&body, part] { body(part); });
        group.wait();
      });
    };
    arena ? arena->execute(run) : run();
  };
}

}  // namespace anfer::ranges
