#include "api/infer/deploy/profile_text.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "anfer/files.h"
#include "formats/report/json.h"

namespace anfer {
namespace {

using formats::report::JsonString;

constexpr std::string_view kEndKeys[] = {"min", "opt", "max"};

// "a:1x3,b:1". trtexec takes a name with a colon in single quotes.
std::string ShapeList(const Profile& profile, size_t end) {
  std::vector<std::string> items;
  for (const auto& [name, shapes] : profile.inputs) {
    const std::string_view quote = name.find(':') == std::string::npos ? "" : "'";
    items.push_back(fmt::format("{0}{1}{0}:{2}", quote, name, fmt::join(shapes[end], "x")));
  }
  return fmt::to_string(fmt::join(items, ","));
}

std::string ForShell(const std::string& word) {
  const auto is_plain = [](char character) {
    return absl::ascii_isalnum(character) ||
           std::string_view("_-=:,./+@").find(character) != std::string_view::npos;
  };
  if (std::ranges::all_of(word, is_plain)) return word;
  return "'" + absl::StrReplaceAll(word, {{"'", "'\\''"}}) + "'";
}

template <typename Item, typename Spell>
std::string EndsJson(const Profile::Three<Item>& items, std::string_view key, Spell spell) {
  std::vector<std::string> members;
  for (size_t end = 0; end < items.size(); ++end) {
    members.push_back(
        fmt::format("\"{}\":{}", fmt::format(fmt::runtime(key), kEndKeys[end]), spell(items[end])));
  }
  return fmt::format("{{{}}}", fmt::join(members, ","));
}

}  // namespace

void detail::SpellProfile(Profile& profile) {
  if (profile.inputs.empty()) {
    profile.notes.emplace_back("every input's shape is fixed, so no profile is needed");
    return;
  }
  const auto can_take = [&](std::string_view tool, const char* separators, int64_t largest) {
    for (const auto& [name, shapes] : profile.inputs) {
      const bool fits = std::ranges::all_of(shapes[2], [&](int64_t n) { return n <= largest; });
      if (fits && !shapes[2].empty() && name.find_first_of(separators) == std::string::npos)
        continue;
      profile.notes.push_back(fmt::format("the options of {} cannot spell the {} of input '{}'",
                                          tool, fits && !shapes[2].empty() ? "name" : "shape",
                                          name));
      return false;
    }
    return true;
  };
  if (can_take("trtexec", ",'", INT64_MAX)) {
    for (size_t end = 0; end < std::size(kEndKeys); ++end)
      profile.trtexec.push_back(
          fmt::format("--{}Shapes={}", kEndKeys[end], ShapeList(profile, end)));
  }
  if (can_take("ONNX Runtime", ",:", INT32_MAX))
    profile.onnxruntime = {ShapeList(profile, 0), ShapeList(profile, 1), ShapeList(profile, 2)};
}

std::string ToJson(const Profile& profile) {
  std::vector<std::string> sizes;
  for (const auto& [name, values] : profile.sizes) {
    sizes.push_back(fmt::format("\n    {}:{}", JsonString(name),
                                EndsJson(values, "{}", [](int64_t value) { return value; })));
  }
  std::vector<std::string> inputs;
  const auto list = [](const auto& items) { return fmt::format("[{}]", fmt::join(items, ",")); };
  for (const auto& [name, shapes] : profile.inputs)
    inputs.push_back(fmt::format("\n    {}:{}", JsonString(name), EndsJson(shapes, "{}", list)));
  const auto strings = [&](std::vector<std::string> texts) {
    for (std::string& text : texts) text = JsonString(text);
    return list(texts);
  };
  return fmt::format(
      "{{\n  \"version\":1,\n  \"sizes\":{{{}}},\n  \"inputs\":{{{}}},\n  \"trtexec\":{},\n"
      "  \"onnxruntime\":{},\n  \"notes\":{}\n}}\n",
      fmt::join(sizes, ","), fmt::join(inputs, ","),
      profile.trtexec.empty() ? "null" : strings(profile.trtexec),
      profile.onnxruntime ? EndsJson(*profile.onnxruntime, "trt_profile_{}_shapes", JsonString)
                          : "null",
      strings(profile.notes));
}

std::string ToSummary(const Profile& profile) {
  size_t width = 4;
  for (const Profile::Choice& size : profile.sizes)
    width = std::max(width, Printable(size.name).size());
  std::string text;
  const auto add_row = [&](const std::string& name, const auto& cells) {
    text += fmt::format("{:{}} {:>7} {:>7} {:>7}\n", name, width, cells[0], cells[1], cells[2]);
  };
  if (!profile.sizes.empty()) add_row("size", kEndKeys);
  for (const auto& [name, values] : profile.sizes) add_row(Printable(name), values);
  for (const std::string& note : profile.notes) text += "note: " + Printable(note) + "\n";
  if (!profile.trtexec.empty()) text += "trtexec\n";
  for (const std::string& flag : profile.trtexec) text += "  " + Printable(ForShell(flag)) + "\n";
  if (!profile.onnxruntime) return text;
  text += "ONNX Runtime's TensorRT provider\n";
  for (size_t end = 0; end < std::size(kEndKeys); ++end) {
    text += fmt::format("  trt_profile_{}_shapes={}\n", kEndKeys[end],
                        Printable((*profile.onnxruntime)[end]));
  }
  return text;
}

}  // namespace anfer
