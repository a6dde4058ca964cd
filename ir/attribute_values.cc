#include "ir/attribute_values.h"

#include <absl/container/inlined_vector.h>

#include <algorithm>
#include <string>

namespace anfer::ir {
namespace {

// Attributes that mean the same in every operator that has them.
constexpr AttributeModes kCommonModes[] = {
    {"auto_pad", "NOTSET VALID SAME_UPPER SAME_LOWER"},
    {"post_transform", "NONE SOFTMAX LOGISTIC SOFTMAX_ZERO PROBIT"},
};

// Text attributes that hold data, and so may have any value.
constexpr std::string_view kFreeText =
    "cats_strings classes_strings classlabels_strings default_string delimiter equation "
    "keys_strings locale pattern pool_strings stopwords string_vocabulary value_string "
    "value_strings values_strings";

// Integer attributes that run from 0 to `highest`.
struct IntegerModes {
  std::string_view attributes;
  int64_t highest;
};

constexpr IntegerModes kIntegerModes[] = {
    // Runtimes disagree on whether any other number is true.
    {"across_channels align_corners allowzero antialias broadcast ceil_mode center_point_box "
     "channels_last count_include_pad detect_negative detect_positive do_rotary exclude_outside "
     "exclusive fmod input_forget interleaved inverse is_case_sensitive is_causal is_test keepdims "
     "largest layout linear_before_reset new_axis noop_with_empty_axes normalize_variance onesided "
     "past_present_share_buffer periodic reverse saturate select_last_index sorted spatial "
     "storage_order training_mode transA transB transBatchA transBatchB unidirectional upper",
     1},
    {"dtype output_datatype output_dtype precision softmax_precision stash_type to",
     kDTypeCount - 1},
    {"qk_matmul_output_mode", 3},
};

bool HasWord(std::string_view words, std::string_view word) {
  for (size_t at = words.find(word); at != std::string_view::npos; at = words.find(word, at + 1)) {
    const size_t end = at + word.size();
    if ((at == 0 || words[at - 1] == ' ') && (end == words.size() || words[end] == ' '))
      return word.find(' ') == std::string_view::npos;
  }
  return false;
}

bool IsNote(const Attribute& attribute) { return attribute.name.starts_with('_'); }

const AttributeModes* FindModes(std::span<const AttributeModes> all, std::string_view attribute) {
  for (const AttributeModes& modes : all) {
    if (modes.attribute == attribute) return &modes;
  }
  return nullptr;
}

bool HasMode(const AttributeModes& modes, std::string_view value, int version) {
  for (std::string_view rest = modes.values; !rest.empty();) {
    const std::string_view word = TakeWord(rest);
    const size_t at = word.find('@');
    if (word.substr(0, at) != value) continue;
    return at == std::string_view::npos || std::stoi(std::string(word.substr(at + 1))) <= version;
  }
  return false;
}

bool HasListedValue(const OpRow& row, const Attribute& attribute, int version) {
  const AttributeModes* modes = FindModes({row.modes.data(), row.mode_count}, attribute.name);
  if (const auto* number = std::get_if<int64_t>(&attribute.value)) {
    if (modes != nullptr) return HasMode(*modes, std::to_string(*number), version);
    return std::all_of(std::begin(kIntegerModes), std::end(kIntegerModes),
                       [&](const IntegerModes& each) {
                         return (*number >= 0 && *number <= each.highest) ||
                                !HasWord(each.attributes, attribute.name);
                       });
  }
  if (modes == nullptr) modes = FindModes(kCommonModes, attribute.name);
  const auto is_listed = [&](const std::string& text) {
    return modes != nullptr ? HasMode(*modes, text, version) : HasWord(kFreeText, attribute.name);
  };
  if (const auto* text = std::get_if<std::string>(&attribute.value)) return is_listed(*text);
  const auto* texts = std::get_if<std::vector<std::string>>(&attribute.value);
  if (texts == nullptr) return true;
  if (modes == nullptr) return texts->empty() || is_listed({});
  // A tree ensemble repeats two or three modes for each of its nodes.
  absl::InlinedVector<std::string_view, 8> listed;
  for (const std::string& text : *texts) {
    if (std::find(listed.begin(), listed.end(), text) != listed.end()) continue;
    if (!is_listed(text)) return false;
    listed.push_back(text);
  }
  return true;
}

}  // namespace

bool HasType(const AttributeValue& value, char letter) {
  const auto* ints = std::get_if<std::vector<int64_t>>(&value);
  const bool is_empty_list = ints != nullptr && ints->empty();
  switch (letter) {
    case 'i':
      return std::holds_alternative<int64_t>(value);
    case 'f':
      return std::holds_alternative<float>(value) || std::holds_alternative<int64_t>(value);
    case 's':
      return std::holds_alternative<std::string>(value);
    case 'I':
      return ints != nullptr;
    case 'F':
      return is_empty_list || std::holds_alternative<std::vector<float>>(value);
    case 'S':
      return is_empty_list || std::holds_alternative<std::vector<std::string>>(value);
    default:
      return true;
  }
}

bool AttributesFit(const Signature& signature, const Primitive& primitive) {
  size_t found = 0;
  for (std::string_view rest = signature.attributes; !rest.empty();) {
    std::string_view word = TakeWord(rest);
    const bool is_required = word.back() == '!';
    if (is_required) word.remove_suffix(1);
    const AttributeValue* value = primitive.Find(word.substr(0, word.size() - 2));
    if (value == nullptr ? is_required : !HasType(*value, word.back())) return false;
    found += value != nullptr ? 1 : 0;
  }
  return found == primitive.attributes.size();
}

bool NamesEveryAttribute(const Signature& signature, const Primitive& primitive) {
  const auto is_named = [&](const Attribute& attribute) {
    for (std::string_view rest = signature.attributes; !rest.empty();) {
      const std::string_view word = TakeWord(rest);
      if (word.substr(0, word.find(':')) == attribute.name) return true;
    }
    return IsNote(attribute);
  };
  return std::all_of(primitive.attributes.begin(), primitive.attributes.end(), is_named);
}

bool ListsEveryValue(const OpRow& row, const Primitive& primitive) {
  return std::all_of(primitive.attributes.begin(), primitive.attributes.end(),
                     [&](const Attribute& each) {
                       return IsNote(each) || HasListedValue(row, each, primitive.version);
                     });
}

}  // namespace anfer::ir
