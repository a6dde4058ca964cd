#pragma once

#include <string>
#include <string_view>

#include "ir/arena.h"
#include "ir/hash_tables.h"

namespace anfer::formats::onnx {

// Hands out names that are unique in a whole model, subgraphs included.
class UniqueNames {
 public:
  // False if it is taken. The text must outlive this object.
  bool Reserve(std::string_view name) { return !name.empty() && taken_.insert(name).second; }

  // The wish, or else the stem with a number.
  std::string_view Claim(std::string_view wish, std::string_view stem) {
    while (!Reserve(wish)) wish = arena_.Copy(std::string(stem) + "_" + std::to_string(++count_));
    return wish;
  }

 private:
  ir::HashSet<std::string_view> taken_;
  ir::Arena arena_;
  uint64_t count_ = 0;
};

}  // namespace anfer::formats::onnx
