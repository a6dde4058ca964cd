#include "formats/onnx/splice.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "formats/onnx/wire.h"
#include "platform/thread_pool.h"

namespace anfer::formats::onnx {
namespace {

// Fewer bytes are copied before another thread wakes.
constexpr size_t kBytesForThreads = size_t{1} << 20;
constexpr size_t kCopyTasks = 16;
// A shorter message is walked sooner than its landmarks are looked up.
constexpr size_t kBytesForLandmarks = 2048;

const char* EndOf(std::string_view bytes) { return bytes.data() + bytes.size(); }

bool Holds(std::string_view outer, std::string_view inner) {
  return outer.data() <= inner.data() && EndOf(inner) <= EndOf(outer);
}

}  // namespace

void Splice::Replace(std::string_view message, std::string_view bytes) {
  edits_.push_back({message, {bytes.data(), bytes.size()}, true});
}

void Splice::Append(std::string_view message, std::string_view bytes) {
  edits_.push_back({message, {bytes.data(), bytes.size()}});
}

void Splice::Append(std::string_view message, size_t size, Writer writer) {
  writers_.push_back(std::move(writer));
  edits_.push_back({message, {nullptr, size, static_cast<uint32_t>(writers_.size() - 1)}});
}

void Splice::AddLandmarks(std::string_view message, std::span<const char* const> landmarks) {
  if (message.size() >= kBytesForLandmarks) landmarks_[message.data()] = landmarks;
}

void Splice::Finish() {
  // A header lies between any two messages' starts, so this is the order in which a walk meets
  // them.
  std::stable_sort(edits_.begin(), edits_.end(), [](const Edit& a, const Edit& b) {
    return a.message.data() < b.message.data();
  });
  pieces_.reserve(4 * edits_.size() + 4);
  Rewrite(original_);
}

void Splice::Rewrite(std::string_view message) {
  const auto has_edit = [this](std::string_view bytes) {
    return next_edit_ < edits_.size() && Holds(bytes, edits_[next_edit_].message);
  };
  const size_t first_own = next_edit_;
  while (has_edit(message) && edits_[next_edit_].message.data() == message.data()) ++next_edit_;
  const std::span<const Edit> own(edits_.data() + first_own, next_edit_ - first_own);
  if (!own.empty() && own[0].replaces) return Add(own[0].piece);

  std::span<const char* const> landmarks;
  if (message.size() >= kBytesForLandmarks) {
    if (const auto found = landmarks_.find(message.data()); found != landmarks_.end()) {
      landmarks = found->second;
    }
  }
  const char* copied = message.data();
  for (Fields fields(message); has_edit(message);) {
    // An empty message starts where the next field does, so a landmark must lie before it.
    while (!landmarks.empty() && landmarks[0] < edits_[next_edit_].message.data()) {
      fields.JumpTo(std::max(landmarks[0], fields.position()));
      landmarks = landmarks.subspan(1);
    }
    if (!fields.Next()) break;
    if (!fields.HoldsBytes()) {
      fields.Skip();
      continue;
    }
    const std::string_view payload = fields.View();
    if (!has_edit(payload)) continue;
    Add({copied, fields.Raw().data()});
    copied = EndOf(payload);

    const size_t header_piece = pieces_.size();
    const size_t start = size_;
    pieces_.emplace_back();
    Rewrite(payload);
    char* header = arena_.Allocate<char>(2 * protozero::max_varint_length).data();
    const size_t length = WriteVarint(WriteVarint(header, fields.key()), size_ - start) - header;
    pieces_[header_piece] = {header, length};
    size_ += length;
  }
  Add({copied, EndOf(message)});
  for (const Edit& edit : own) Add(edit.piece);
}

void Splice::Add(const Piece& piece) {
  if (piece.size > 0) pieces_.push_back(piece);
  size_ += piece.size;
}

// A piece that has a writer belongs to the range in which it starts.
void Splice::WriteRange(char* out, size_t from, size_t to) const {
  size_t start = 0;
  for (const Piece& piece : pieces_) {
    if (start >= to) return;
    const size_t first = std::max(start, from);
    const size_t end = std::min(start + piece.size, to);
    if (piece.writer != kNoWriter) {
      if (start >= from) writers_[piece.writer](out + start);
    } else if (first < end) {
      std::memcpy(out + first, piece.data + (first - start), end - first);
    }
    start += piece.size;
  }
}

void Splice::WriteTo(char* out, platform::ThreadPool& threads) const {
  if (size_ < kBytesForThreads || threads.IsSerial()) return WriteRange(out, 0, size_);
  threads.ForEach(kCopyTasks, [&](size_t task) {
    WriteRange(out, size_ * task / kCopyTasks, size_ * (task + 1) / kCopyTasks);
  });
}

std::vector<std::string_view> Splice::Pieces() {
  std::vector<std::string_view> views;
  views.reserve(pieces_.size());
  for (const Piece& piece : pieces_) {
    const char* data = piece.data;
    if (piece.writer != kNoWriter) {
      char* written = arena_.Allocate<char>(piece.size).data();
      writers_[piece.writer](written);
      data = written;
    }
    views.emplace_back(data, piece.size);
  }
  return views;
}

}  // namespace anfer::formats::onnx
