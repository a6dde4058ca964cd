#include "api/compile/native/loops.h"

#include <tbb/blocked_range.h>
#include <tbb/parallel_for.h>

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <cstring>
#include <numeric>
#include <string>
#include <utility>

#include "vm/kernels/ops.h"

namespace anfer::detail::native {
namespace {

constexpr int kMaxLoopRank = NativeLoop::kMaxRank;
constexpr int kMaxLoopArrays = NativeLoop::kMaxArrays;
constexpr double kMaxLoopElements = 0x1p55;
// In simple operations. A loop below the first is over before another thread has woken.
constexpr int64_t kLeastSharedCost = int64_t{1} << 20;
constexpr int64_t kLeastTaskCost = int64_t{1} << 17;
// Threads split the innermost axis at multiples of this, so that vectors stay whole.
constexpr int64_t kInnerGrain = 64;
constexpr int64_t kShortRow = 64;
// In the order of their numbers.
constexpr std::string_view kClassLetters = "ubrs";
constexpr uint64_t kShortRowsBit = uint64_t{1} << 63;

// The axes that are left to walk, the innermost first. There are always two at least.
struct Nest {
  int rank;
  int arrays;
  int64_t sizes[kMaxLoopRank];
  int64_t first[kMaxLoopArrays];
  int64_t strides[kMaxLoopRank][kMaxLoopArrays];
};

// One array among a loop's words.
struct Described {
  int64_t& address() const { return words[0]; }
  int64_t& stride(int axis) const { return words[1 + axis]; }

  int64_t* words;
  int64_t width;
};

// The short strides go inside, and axes merge where all arrays run on across their boundary.
void Arrange(const NativeLoop& loop, const int64_t* words, Nest& nest) {
  const int arrays = nest.arrays = static_cast<int>(loop.widths.size());
  const int pitch = 1 + loop.rank;
  const int64_t* described = words + loop.rank;
  // Short loops over vectors are called the most often.
  if (loop.rank == 1) {
    nest.rank = 2;
    nest.sizes[0] = words[0];
    nest.sizes[1] = 1;
    for (int64_t at = 0; at < arrays; ++at) {
      nest.first[at] = described[2 * at];
      nest.strides[0][at] = described[2 * at + 1];
      nest.strides[1][at] = 0;
    }
    return;
  }
  int order[kMaxLoopRank];
  int64_t spans[kMaxLoopRank];
  int count = 0;
  for (int axis = loop.rank; axis-- > 0;) {
    if (words[axis] == 1) continue;
    int64_t span = 0;
    for (int at = 0; at < arrays; ++at) span += std::abs(described[at * pitch + 1 + axis]);
    int place = count++;
    for (; place > 0 && spans[place - 1] > span; --place) {
      order[place] = order[place - 1];
      spans[place] = spans[place - 1];
    }
    order[place] = axis;
    spans[place] = span;
  }
  int rank = 0;
  for (int place = 0; place < count; ++place) {
    const int64_t* strides = described + 1 + order[place];
    bool merges = rank > 0;
    for (int at = 0; merges && at < arrays; ++at)
      merges = strides[at * pitch] == nest.strides[rank - 1][at] * nest.sizes[rank - 1];
    if (merges) {
      nest.sizes[rank - 1] *= words[order[place]];
      continue;
    }
    for (int at = 0; at < arrays; ++at) nest.strides[rank][at] = strides[at * pitch];
    nest.sizes[rank++] = words[order[place]];
  }
  for (; rank < 2; ++rank) {
    nest.sizes[rank] = 1;
    for (int at = 0; at < arrays; ++at) nest.strides[rank][at] = 0;
  }
  nest.rank = rank;
  for (int at = 0; at < arrays; ++at) nest.first[at] = described[at * pitch];
}

uint64_t ClassesOf(const NativeLoop& loop, const Nest& nest) {
  uint64_t classes = 0;
  for (int at = 0; at < nest.arrays; ++at) {
    const int64_t stride = nest.strides[0][at];
    const int64_t width = loop.widths[at];
    const uint64_t number = stride == width ? 0 : stride == 0 ? 1 : stride == -width ? 2 : 3;
    classes |= number << (2 * at);
  }
  const bool has_short_rows = loop.reduces && nest.sizes[1] > 1 && nest.sizes[0] <= kShortRow &&
                              nest.strides[0][0] != 0 && nest.strides[1][0] == 0;
  return has_short_rows ? classes | kShortRowsBit : classes;
}

// The kernel of a loop that only copies. Its one uniform is the elements' width.
bool CopyRows(const int64_t* arrays, const int64_t* width) {
  const int shift = std::countr_zero(static_cast<uint64_t>(*width));
  for (int64_t row = 0; row < arrays[1]; ++row) {
    vm::CopyRun(AddressIn(arrays[2] + row * arrays[4]), arrays[3] >> shift,
                AddressIn(arrays[5] + row * arrays[7]), arrays[6] >> shift, arrays[0], *width);
  }
  return true;
}

// Walks the nest, but of one axis only the positions from `start` up to `end`.
bool WalkNest(const Nest& nest, NativeLoop::Kernel kernel, const int64_t* uniforms, int split,
              int64_t start, int64_t end) {
  const auto size_of = [&](int axis) { return axis == split ? end - start : nest.sizes[axis]; };
  int64_t given[2 + 3 * kMaxLoopArrays];
  given[0] = size_of(0);
  given[1] = size_of(1);
  for (int at = 0; at < nest.arrays; ++at) {
    given[2 + 3 * at] = nest.first[at] + start * nest.strides[split][at];
    given[3 + 3 * at] = nest.strides[0][at];
    given[4 + 3 * at] = nest.strides[1][at];
  }
  if (nest.rank == 2) return kernel(given, uniforms);
  int64_t position[kMaxLoopRank] = {};
  while (kernel(given, uniforms)) {
    for (int axis = 2;; ++axis) {
      if (axis == nest.rank) return true;
      const bool wraps = ++position[axis] == size_of(axis);
      const int64_t steps = wraps ? 1 - std::exchange(position[axis], 0) : 1;
      for (int at = 0; at < nest.arrays; ++at) given[2 + 3 * at] += steps * nest.strides[axis][at];
      if (!wraps) break;
    }
  }
  return false;
}

// Threads never share an element of the first output, so a sum has one order for any schedule.
bool WalkShared(const Nest& nest, NativeLoop::Kernel kernel, const int64_t* uniforms, double cost) {
  int split = -1;
  const auto parts_of = [&](int axis) {
    return axis == 0 ? (nest.sizes[0] + kInnerGrain - 1) / kInnerGrain : nest.sizes[axis];
  };
  constexpr int64_t kEnoughParts = 16;
  for (int axis = nest.rank; axis-- > 0;) {
    if (nest.strides[axis][0] == 0 || parts_of(axis) < 2) continue;
    if (split < 0 || (parts_of(split) < kEnoughParts && parts_of(axis) > parts_of(split)))
      split = axis;
  }
  if (split < 0) return WalkNest(nest, kernel, uniforms, 0, 0, nest.sizes[0]);
  const int64_t parts = parts_of(split);
  const int64_t unit = split == 0 ? kInnerGrain : 1;
  auto grain = static_cast<int64_t>(static_cast<double>(parts) * kLeastTaskCost / cost) + 1;
  // Narrow columns of many rows would defeat the prefetcher.
  if (split == 0 && nest.sizes[1] > 1) grain = std::max(grain, std::min<int64_t>(parts - 1, 32));
  std::atomic<bool> holds = true;
  tbb::parallel_for(tbb::blocked_range<int64_t>(0, parts, grain),
                    [&](const tbb::blocked_range<int64_t>& range) {
                      const int64_t end = std::min(range.end() * unit, nest.sizes[split]);
                      if (!WalkNest(nest, kernel, uniforms, split, range.begin() * unit, end))
                        holds = false;
                    });
  return holds;
}

// Whether writing `out` may change an element of `in` that is still to be read.
bool Overlaps(const Described& out, const Described& in, const int64_t* sizes, int rank) {
  bool is_same = out.address() == in.address() && out.width == in.width;
  int64_t out_low = out.address();
  int64_t out_high = out_low + out.width;
  int64_t in_low = in.address();
  int64_t in_high = in_low + in.width;
  for (int axis = 0; axis < rank; ++axis) {
    is_same &= out.stride(axis) == in.stride(axis) && (sizes[axis] == 1 || out.stride(axis) != 0);
    (out.stride(axis) < 0 ? out_low : out_high) += (sizes[axis] - 1) * out.stride(axis);
    (in.stride(axis) < 0 ? in_low : in_high) += (sizes[axis] - 1) * in.stride(axis);
  }
  if (is_same || out_high <= in_low || in_high <= out_low) return false;
  // Two columns of a matrix interleave, but differ by no multiple of the strides' common divisor.
  int64_t divisor = 0;
  for (int axis = 0; axis < rank; ++axis) {
    for (const int64_t stride : {out.stride(axis), in.stride(axis)}) {
      if (stride != divisor) divisor = std::gcd(divisor, stride);
    }
  }
  if (divisor == 0) return true;
  int64_t gap = (in.address() - out.address()) % divisor;
  if (gap < 0) gap += divisor;
  return gap < out.width || gap + in.width > divisor;
}

// Points the array at new memory for its elements, which the holder has. `copy` gets the walk that
// copies them there, or else back.
Holder& MoveAside(const Described& array, const int64_t* sizes, int rank, Holders& holders,
                  Nest& copy, bool is_back) {
  const int aside = is_back ? 1 : 0;
  copy.rank = std::max(rank, 2);
  copy.arrays = 2;
  int64_t bytes = array.width;
  for (int inner = 0; inner < copy.rank; ++inner) {
    const int axis = rank - 1 - inner;
    const bool varies = axis >= 0 && array.stride(axis) != 0;
    copy.sizes[inner] = varies ? sizes[axis] : 1;
    copy.strides[inner][aside] = varies ? bytes : 0;
    copy.strides[inner][1 - aside] = varies ? std::exchange(array.stride(axis), bytes) : 0;
    bytes *= copy.sizes[inner];
  }
  Holder& holder = holders.Allocate(bytes);
  copy.first[aside] = WordOf(holder.tensor.data());
  copy.first[1 - aside] = std::exchange(array.address(), copy.first[aside]);
  return holder;
}

int64_t LengthOf(const Described& array, const int64_t* sizes, int rank) {
  int64_t length = 1;
  for (int axis = 0; axis < rank; ++axis) length *= array.stride(axis) != 0 ? sizes[axis] : 1;
  return length;
}

void RunCopy(const Nest& copy, int64_t width) {
  WalkNest(copy, CopyRows, &width, 0, 0, copy.sizes[0]);
}

int64_t ElementCount(const int64_t* sizes, int rank) {
  if (rank == 1 && sizes[0] < static_cast<int64_t>(kMaxLoopElements)) return sizes[0];
  double extent = 1;
  uint64_t count = 1;
  for (int axis = 0; axis < rank; ++axis) {
    extent *= static_cast<double>(std::max<int64_t>(sizes[axis], 1));
    count *= sizes[axis];
  }
  if (extent >= kMaxLoopElements) throw vm::KernelError("the array is too large");
  return static_cast<int64_t>(count);
}

}  // namespace

LinkedLoop::~LinkedLoop() {
  for (const Variant* variant = variants_; variant != nullptr;)
    delete std::exchange(variant, variant->next);
}

NativeLoop::Kernel LinkedLoop::KernelFor(uint64_t classes) const {
  const Variant* known = variants_.load(std::memory_order_acquire);
  for (const Variant* variant = known; variant != nullptr; variant = variant->next) {
    if (variant->classes == classes) return variant->kernel;
  }
  std::string letters;
  for (size_t at = 0; at < loop_.widths.size(); ++at)
    letters += kClassLetters[(classes >> (2 * at)) & 3];
  if ((classes & kShortRowsBit) != 0) letters += 'c';
  const NativeLoop::Kernel kernel = loop_.kernel_for(letters);
  auto* added = new Variant{classes, kernel, known};
  while (!variants_.compare_exchange_weak(added->next, added)) {
  }
  return kernel;
}

bool LinkedLoop::Run(int64_t* words, Holders& holders, int64_t& work) const {
  const int rank = loop_.rank;
  const int arrays = static_cast<int>(loop_.widths.size());
  const auto array = [&](int at) {
    return Described{words + rank + int64_t{at} * (1 + rank), loop_.widths[at]};
  };
  const int64_t count = ElementCount(words, rank);
  work += count;

  Holder* made[kMaxLoopArrays];
  const int first_new = loop_.is_first_new ? 0 : 1;
  for (int at = first_new; at < loop_.outputs; ++at) {
    const Described out = array(at);
    const bool is_reduced = at == 0 && loop_.reduces;
    const int64_t length = is_reduced ? LengthOf(out, words, rank) : count;
    made[at] = &holders.Allocate(length * out.width);
    std::byte* memory = made[at]->tensor.mutable_data();
    out.address() = WordOf(memory);
    if (is_reduced && length == 1) {
      // No buffer is shorter than a word.
      std::memcpy(memory, &loop_.initial, sizeof loop_.initial);
    } else if (is_reduced) {
      vm::CopyRun(memory, 1, reinterpret_cast<const std::byte*>(&loop_.initial), 0, length,
                  out.width);
    }
  }

  bool holds = true;
  if (count > 0) {
    // Either the inputs that overlap the output are copied first, or the output is afterwards.
    uint32_t overlapping = 0;
    int64_t overlap = 0;
    for (int at = loop_.outputs; at < arrays && !loop_.is_first_new; ++at) {
      if (!Overlaps(array(0), array(at), words, rank)) continue;
      overlapping |= uint32_t{1} << at;
      overlap += LengthOf(array(at), words, rank);
    }
    const bool is_copied_back = overlap > count;
    int copies = loop_.outputs;
    Nest copy;
    for (uint32_t left = is_copied_back ? 1 : overlapping; left != 0; left &= left - 1) {
      const Described moved = array(std::countr_zero(left));
      made[copies++] = &MoveAside(moved, words, rank, holders, copy, is_copied_back);
      if (!is_copied_back) RunCopy(copy, moved.width);
    }
    Nest nest;
    Arrange(loop_, words, nest);
    const int64_t width = loop_.widths[0];
    const int64_t* uniforms =
        loop_.kernel_for ? array(0).words + int64_t{arrays} * (1 + rank) : &width;
    NativeLoop::Kernel kernel = CopyRows;
    if (loop_.kernel_for) {
      // Any kernel serves for one element, so that case compiles none of its own.
      const Variant* any = count == 1 ? variants_.load(std::memory_order_acquire) : nullptr;
      const uint64_t classes = count > 1 ? ClassesOf(loop_, nest) : loop_.reduces ? 1 : 0;
      kernel = any != nullptr ? any->kernel : KernelFor(classes);
    }
    const double cost = static_cast<double>(count) * loop_.cost;
    holds = cost < kLeastSharedCost ? WalkNest(nest, kernel, uniforms, 0, 0, nest.sizes[0])
                                    : WalkShared(nest, kernel, uniforms, cost);
    if (is_copied_back) RunCopy(copy, width);
    while (copies > loop_.outputs) holders.Release(*made[--copies]);
  }
  for (int at = first_new; at < loop_.outputs; ++at) array(at).stride(0) = WordOf(made[at]);
  return holds;
}

}  // namespace anfer::detail::native
