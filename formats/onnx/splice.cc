#include "formats/onnx/splice.h"

#include <algorithm>
#include <utility>

#include "formats/onnx/read_ahead.h"
#include "formats/onnx/wire.h"

namespace anfer::formats::onnx {
namespace {

const char* EndOf(std::string_view bytes) { return bytes.data() + bytes.size(); }

bool Holds(std::string_view outer, std::string_view inner) {
  return outer.data() <= inner.data() && EndOf(inner) <= EndOf(outer);
}

}  // namespace

Splice::Splice(std::string_view original, std::vector<Edit> edits) : edits_(std::move(edits)) {
  // A header lies between any two messages' starts, so this is the order in which a walk meets
  // them.
  std::sort(edits_.begin(), edits_.end(),
            [](const Edit& a, const Edit& b) { return a.message.data() < b.message.data(); });
  Rewrite(original);
}

void Splice::Rewrite(std::string_view message) {
  const auto has_edit = [this](std::string_view bytes) {
    return next_edit_ < edits_.size() && Holds(bytes, edits_[next_edit_].message);
  };
  const Edit* own = nullptr;
  if (has_edit(message) && edits_[next_edit_].message.data() == message.data()) {
    own = &edits_[next_edit_++];
    if (own->kind == Edit::Kind::kReplace) return Add(own->bytes);
  }
  const char* copied = message.data();
  ReadAhead ahead(message);
  for (Fields fields(message); has_edit(message) && fields.Next();) {
    if (!fields.HoldsBytes()) {
      fields.Skip();
      continue;
    }
    const Key key = fields.key();
    const std::string_view payload = fields.View();
    ahead.Reach(payload.data());
    if (!has_edit(payload)) continue;
    Add({copied, fields.Raw().data()});
    copied = EndOf(payload);

    const size_t header_piece = pieces_.size();
    const size_t start = size_;
    pieces_.emplace_back();
    Rewrite(payload);
    std::string& header = headers_.emplace_back();
    PutVarint(header, key);
    PutVarint(header, size_ - start);
    pieces_[header_piece] = header;
    size_ += header.size();
  }
  Add({copied, EndOf(message)});
  if (own != nullptr) Add(own->bytes);
}

void Splice::Add(std::string_view piece) {
  if (!piece.empty()) pieces_.push_back(piece);
  size_ += piece.size();
}

}  // namespace anfer::formats::onnx
