#pragma once

#include <cstddef>
#include <cstdint>

namespace anfer::vm {

// The memory of one tensor, aligned to a cache line.
//
// Fresh pages cost more than most loops over them do. So a block goes to a cache when it ends:
// a large one to that of the process, and a small one to that of the thread.
class Block {
 public:
  Block() = default;
  Block(const Block&) = delete;
  Block& operator=(const Block&) = delete;
  ~Block();

  // Once. Null if there is no memory.
  std::byte* Allocate(int64_t bytes);

 private:
  std::byte* start_ = nullptr;
  int64_t capacity_ = 0;
};

}  // namespace anfer::vm
