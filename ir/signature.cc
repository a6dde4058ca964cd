#include "ir/signature.h"

#include <algorithm>

namespace anfer::ir {
namespace {

constexpr Signature kStandard[] = {
#include "ir/dialects/signatures_standard.inc"
};

constexpr Signature kRuntime[] = {
#include "ir/dialects/signatures_runtime.inc"
};

}  // namespace

std::span<const Signature> StandardSignatures() { return kStandard; }
std::span<const Signature> RuntimeSignatures() { return kRuntime; }

std::string_view TakeWord(std::string_view& text) {
  const std::string_view word = text.substr(0, text.find(' '));
  text.remove_prefix(std::min(word.size() + 1, text.size()));
  return word;
}

}  // namespace anfer::ir
