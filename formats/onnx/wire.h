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
class Fields {
 public:
  explicit Fields(std::string_view message)
      : reader_(message.data(), message.size()), start_(message.data()) {}

  bool Next() {
    start_ = position();
    return reader_.next();
  }
  Key key() const { return reader_.tag_and_type(); }
  bool HoldsBytes() const {
    return reader_.wire_type() == protozero::pbf_wire_type::length_delimited;
  }

  std::string_view View() {
    const protozero::data_view view = reader_.get_view();
    return {view.data(), view.size()};
  }
  int64_t Integer() { return reader_.get_int64(); }
  float Float() { return reader_.get_float(); }
  double Double() { return reader_.get_double(); }
  void Skip() { reader_.skip(); }

  // Passes each element of a repeated integer field, packed or not, to `use`.
  template <typename Use>
  void Integers(Use use) {
    if (!HoldsBytes()) return use(Integer());
    for (const int64_t value : reader_.get_packed_int64()) use(value);
  }

  // The whole field that was just consumed, with its key.
  std::string_view Raw() const { return {start_, position()}; }

 private:
  const char* position() const { return reader_.data().data(); }

  protozero::pbf_reader reader_;
  const char* start_;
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
