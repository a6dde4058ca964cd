#include "ir/signature.h"

#include <algorithm>

namespace anfer::ir {
std::string_view TakeWord(std::string_view& text) {
  const std::string_view word = text.substr(0, text.find(' '));
  text.remove_prefix(std::min(word.size() + 1, text.size()));
  return word;
}

}  // namespace anfer::ir
