#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <string_view>
#include <vector>

#include "ir/arena.h"
#include "ir/hash_tables.h"
#include "platform/thread_pool.h"

namespace anfer::formats::onnx {

// An encoded message with edits at any depth. Only the edited messages, and the lengths of those
// around them, differ from the original, which is copied once, when the result is written.
//
// A message is named by its place in the original bytes. It is either replaced, and then has no
// other edit on it or within it, or appended to.
class Splice {
 public:
  // Fills the bytes that it was announced with. It may run on any thread.
  using Writer = std::function<void(char* out)>;

  explicit Splice(std::string_view original) : original_(original) {}

  // Memory that lives as long as the splice. The bytes of an edit must do so too.
  ir::Arena& arena() { return arena_; }

  void Replace(std::string_view message, std::string_view bytes);
  void Append(std::string_view message, std::string_view bytes);
  void Append(std::string_view message, size_t size, Writer writer);
  // Places at which fields of a long message start, in order. They save walking all of it.
  void AddLandmarks(std::string_view message, std::span<const char* const> landmarks);

  // Ends the edits. The other three follow it.
  void Finish();
  size_t size() const { return size_; }
  void WriteTo(char* out, platform::ThreadPool& threads) const;
  std::vector<std::string_view> Pieces();

 private:
  static constexpr uint32_t kNoWriter = UINT32_MAX;

  struct Piece {
    const char* data;  // Unless it has a writer.
    size_t size;
    uint32_t writer = kNoWriter;
  };
  struct Edit {
    std::string_view message;
    Piece piece;
    bool replaces = false;
  };

  void Rewrite(std::string_view message);
  void Add(const Piece& piece);
  void Add(std::string_view bytes) { Add(Piece{bytes.data(), bytes.size()}); }
  void WriteRange(char* out, size_t from, size_t to) const;

  std::string_view original_;
  ir::Arena arena_;
  std::vector<Edit> edits_;
  std::vector<Writer> writers_;
  ir::HashMap<const char*, std::span<const char* const>> landmarks_;
  size_t next_edit_ = 0;
  std::vector<Piece> pieces_;
  size_t size_ = 0;
};

}  // namespace anfer::formats::onnx
