#pragma once

#include <cstddef>
#include <deque>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace anfer::formats::onnx {

// A change to one message, which is named by its place in the original bytes.
struct Edit {
  enum class Kind : uint8_t { kAppend, kReplace };
  Kind kind;
  std::string_view message;
  std::string bytes;
};

// An encoded message with edits at any depth, as pieces that view the original wherever it is
// unchanged. Only the edited messages, and the lengths of those around them, differ.
class Splice {
 public:
  // A message has at most one edit, and a replaced one has none within it.
  Splice(std::string_view original, std::vector<Edit> edits);
  Splice(Splice&&) = default;

  std::span<const std::string_view> pieces() const { return pieces_; }
  size_t size() const { return size_; }

 private:
  void Rewrite(std::string_view message);
  void Add(std::string_view piece);

  std::vector<Edit> edits_;
  size_t next_edit_ = 0;
  std::deque<std::string> headers_;
  std::vector<std::string_view> pieces_;
  size_t size_ = 0;
};

}  // namespace anfer::formats::onnx
