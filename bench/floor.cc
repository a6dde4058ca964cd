// The least that annotating a model can cost: walk its nodes, and copy it with one annotation for
// each of their outputs. It resolves no name and infers nothing. bench/models.py loads it.

#include <protozero/pbf_reader.hpp>
#include <protozero/varint.hpp>

#include <algorithm>
#include <cstdint>
#include <string_view>
#include <vector>

#include "anfer/export.h"

namespace {

using std::literals::operator""sv;

constexpr int kGraphOfModel = 7;
constexpr int kNodeOfGraph = 1;
constexpr int kValueInfoOfGraph = 13;
constexpr int kOutputOfNode = 2;
constexpr int kNameOfValueInfo = 1;
// The field `type`: float32[batch, sequence, 64].
constexpr std::string_view kType =
    "\x12\x1f\x0a\x1d\x08\x01\x12\x19\x0a\x07\x12\x05"
    "batch\x0a\x0a\x12\x08sequence\x0a\x02\x08\x40"sv;

size_t FieldSize(size_t payload) { return 1 + protozero::length_of_varint(payload) + payload; }

char* WriteHeader(char* out, int field, size_t payload) {
  *out++ = static_cast<char>(field << 3 | 2);
  return out + protozero::add_varint_to_buffer(out, payload);
}

char* Write(char* out, std::string_view bytes) {
  return std::copy(bytes.begin(), bytes.end(), out);
}

}  // namespace

extern "C" ANFER_API void annotate_without_inference(const char* model, size_t size,
                                                     char* (*allocate)(size_t)) {
  protozero::pbf_reader fields(model, size);
  const char* graph_field = model;
  while (fields.next() && fields.tag() != kGraphOfModel) {
    fields.skip();
    graph_field = fields.data().data();
  }
  const protozero::data_view graph = fields.get_view();
  std::vector<std::string_view> names;
  size_t grown = graph.size();
  for (protozero::pbf_reader nodes(graph); nodes.next(kNodeOfGraph);) {
    for (protozero::pbf_reader node = nodes.get_message(); node.next(kOutputOfNode);) {
      const protozero::data_view name = node.get_view();
      names.emplace_back(name.data(), name.size());
      grown += FieldSize(FieldSize(name.size()) + kType.size());
    }
  }
  const std::string_view before(model, graph_field);
  const std::string_view after(graph.data() + graph.size(), model + size);
  char* out = Write(allocate(before.size() + FieldSize(grown) + after.size()), before);
  out = Write(WriteHeader(out, kGraphOfModel, grown), {graph.data(), graph.size()});
  for (const std::string_view name : names) {
    out = WriteHeader(out, kValueInfoOfGraph, FieldSize(name.size()) + kType.size());
    out = Write(Write(WriteHeader(out, kNameOfValueInfo, name.size()), name), kType);
  }
  Write(out, after);
}
