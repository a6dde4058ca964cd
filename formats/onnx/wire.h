#pragma once

// The protobuf wire format as onnx.proto uses it. Malformed bytes throw protozero::exception.
// Readers switch on Key(), so a field of an unexpected wire type is skipped like an unknown one.

#include <protozero/pbf_reader.hpp>
#include <protozero/varint.hpp>

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <initializer_list>
#include <iterator>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

#include "platform/compiler.h"

namespace anfer::formats::onnx {

// A field's number and wire type, as they stand in front of its value.
using Key = uint32_t;
constexpr Key Varint(uint32_t field) { return field << 3; }
constexpr Key Fixed64(uint32_t field) { return field << 3 | 1; }
constexpr Key Bytes(uint32_t field) { return field << 3 | 2; }
constexpr Key Fixed32(uint32_t field) { return field << 3 | 5; }
// The packed form of a repeated number.
constexpr Key Packed(Key key) { return Bytes(key >> 3); }

// Walks the fields of one message. After Next, exactly one of the other calls consumes the value.
//
// Nearly all keys and lengths take one or two bytes, and are read here. The library reads and
// checks everything else.
class Fields {
 public:
  explicit Fields(std::string_view message)
      : start_(message.data()), at_(start_), end_(start_ + message.size()) {}

  bool Next() {
    start_ = at_;
    if (at_ == end_) return false;
    key_ = static_cast<Key>(Number());
    return true;
  }
  // As Next, but only if the next field has this key, which must take one byte.
  bool NextIs(Key key) {
    if (at_ == end_ || static_cast<uint8_t>(*at_) != key) return false;
    start_ = at_++;
    key_ = key;
    return true;
  }
  Key key() const { return key_; }
  bool HoldsBytes() const { return key_ == Packed(key_); }

  std::string_view View() {
    const auto size = static_cast<uint32_t>(Number());
    if (size > static_cast<size_t>(end_ - at_)) throw protozero::end_of_buffer_exception();
    return {std::exchange(at_, at_ + size), size};
  }
  int64_t Integer() { return static_cast<int64_t>(Number()); }
  float Float() {
    return ByLibrary([](protozero::pbf_reader& reader) { return reader.get_float(); });
  }
  double Double() {
    return ByLibrary([](protozero::pbf_reader& reader) { return reader.get_double(); });
  }
  void Skip() {
    if (HoldsBytes() && key_ >= Bytes(1) && key_ <= Bytes(kMaxPlainField)) {
      View();
    } else {
      at_ = EndOfField({start_, end_});
    }
  }

  // Passes each element of a repeated integer field, packed or not, to `use`.
  template <typename Use>
  void Integers(Use use) {
    if (!HoldsBytes()) return use(Integer());
    for (Fields packed(View()); packed.at_ != packed.end_;) use(packed.Integer());
  }

  // The whole field that was just consumed, with its key.
  std::string_view Raw() const { return {start_, at_}; }
  // Where the next field starts. A walk may jump to any place that an earlier one came by.
  const char* position() const { return at_; }
  void JumpTo(const char* position) { at_ = position; }

 private:
  // Protobuf reserves some field numbers above this.
  static constexpr uint32_t kMaxPlainField = 1000;

  uint64_t Number() {
    if (at_ != end_ && static_cast<uint8_t>(*at_) < 0x80) [[likely]] {
      return static_cast<uint8_t>(*at_++);
    }
    if (end_ - at_ >= 2 && static_cast<uint8_t>(at_[1]) < 0x80) {
      at_ += 2;
      return (static_cast<uint8_t>(at_[-2]) & 0x7fU) | static_cast<uint8_t>(at_[-1]) << 7U;
    }
    const auto [number, next] = LongNumber(at_, end_);
    at_ = next;
    return number;
  }
  ANFER_NOINLINE static std::pair<uint64_t, const char*> LongNumber(const char* at,
                                                                    const char* end) {
    const uint64_t number = protozero::decode_varint(&at, end);
    return {number, at};
  }

  template <typename Read>
  std::invoke_result_t<Read, protozero::pbf_reader&> ByLibrary(Read read) {
    protozero::pbf_reader reader(start_, end_ - start_);
    reader.next();
    const auto value = read(reader);
    at_ = reader.data().data();
    return value;
  }

  ANFER_NOINLINE static const char* EndOfField(std::string_view rest) {
    protozero::pbf_reader reader(rest.data(), rest.size());
    reader.next();
    reader.skip();
    return reader.data().data();
  }

  const char* start_;
  const char* at_;
  const char* end_;
  Key key_ = 0;
};

// Passes each field of `message` with this length-delimited key to `use`.
template <typename Use>
void ForEachBytes(std::string_view message, Key key, Use use) {
  for (Fields fields(message); fields.Next();) {
    if (fields.key() == key) {
      use(fields.View());
    } else {
      fields.Skip();
    }
  }
}

// The last of those. Its data() is null if there is none.
inline std::string_view FindBytes(std::string_view message, Key key) {
  std::string_view found;
  ForEachBytes(message, key, [&](std::string_view bytes) { found = bytes; });
  return found;
}

// Passes each whole field of `message` that has none of these keys to `use`.
template <typename Use>
void ForEachOtherField(std::string_view message, std::initializer_list<Key> keys, Use use) {
  for (Fields fields(message); fields.Next();) {
    const Key key = fields.key();
    fields.Skip();
    if (std::find(keys.begin(), keys.end(), key) == keys.end()) use(fields.Raw());
  }
}

inline void PutVarint(std::string& out, uint64_t value) {
  protozero::write_varint(std::back_inserter(out), value);
}

// These two write to memory that has room, and return the end of what they wrote.
inline char* WriteVarint(char* out, uint64_t value) {
  return out + protozero::add_varint_to_buffer(out, value);
}

inline char* WriteBytes(char* out, Key key, std::string_view bytes) {
  return std::copy(bytes.begin(), bytes.end(), WriteVarint(WriteVarint(out, key), bytes.size()));
}

inline void PutInteger(std::string& out, Key key, int64_t value) {
  PutVarint(out, key);
  PutVarint(out, static_cast<uint64_t>(value));
}

inline void PutBytes(std::string& out, Key key, std::string_view bytes) {
  PutVarint(out, key);
  PutVarint(out, bytes.size());
  out += bytes;
}

// The size of a length-delimited field with a payload of `size` bytes.
inline size_t FieldSize(Key key, size_t size) {
  return protozero::length_of_varint(key) + protozero::length_of_varint(size) + size;
}

}  // namespace anfer::formats::onnx
