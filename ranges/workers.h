#pragma once

#include <cstddef>
#include <functional>

namespace anfer::ranges {

// Calls `body` for every index below `count`, in any order. It may be called from many threads.
using ForEachPart = std::function<void(size_t count, const std::function<void(size_t)>& body)>;

// On at most this many threads. With 0 it works in the caller's TBB task arena.
ForEachPart WorkersOf(int threads);

}  // namespace anfer::ranges
