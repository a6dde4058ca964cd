#pragma once

#include <cstdint>
#include <list>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "formats/onnx/wire.h"

namespace anfer::formats::onnx {

// Encoded bytes in pieces, so that weights go from the mapped input to the output without a copy.
class Rope {
 public:
  // Where small fields are appended.
  std::string& text() {
    if (pieces_.empty() || pieces_.back().view.data() != nullptr) pieces_.emplace_back();
    return pieces_.back().text;
  }

  // The bytes must outlive the rope, or be kept alive by `owner`.
  void AppendView(std::string_view bytes, std::shared_ptr<const void> owner = {}) {
    constexpr size_t kCopiedBelow = 1024;
    if (bytes.size() < kCopiedBelow) {
      text() += bytes;
    } else {
      pieces_.push_back({{}, bytes, std::move(owner)});
    }
  }

  void Append(Rope other) {
    if (other.pieces_.size() == 1 && other.pieces_.front().view.data() == nullptr) {
      text() += other.pieces_.front().text;
    } else {
      pieces_.splice(pieces_.end(), other.pieces_);
    }
  }

  void AppendMessage(Key key, Rope message) {
    PutVarint(text(), key);
    PutVarint(text(), message.size());
    Append(std::move(message));
  }

  size_t size() const {
    size_t total = 0;
    for (const Piece& piece : pieces_) total += piece.text.size() + piece.view.size();
    return total;
  }

  std::vector<std::string_view> Views() const {
    std::vector<std::string_view> views;
    for (const Piece& piece : pieces_)
      views.push_back(piece.view.data() != nullptr ? piece.view : std::string_view(piece.text));
    return views;
  }

 private:
  struct Piece {
    std::string text;
    std::string_view view;
    std::shared_ptr<const void> owner;
  };
  std::list<Piece> pieces_;
};

// Appends the fields of `message` that have none of these keys.
inline void CopyOtherFields(std::string_view message, std::initializer_list<Key> keys, Rope& out) {
  ForEachOtherField(message, keys, [&](std::string_view field) { out.AppendView(field); });
}

}  // namespace anfer::formats::onnx
