#include "ir/diagnostic.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

namespace anfer::ir {
namespace {

// Longer lines are cut down to the part around the caret.
constexpr size_t kExcerptBytes = 160;

bool IsContinuation(char byte) { return (static_cast<uint8_t>(byte) & 0xc0) == 0x80; }

// The length of the printable character that starts `text`, or 0.
size_t PrintableLength(std::string_view text) {
  const auto lead = static_cast<uint8_t>(text[0]);
  if (lead < 0x80) return lead >= 0x20 && lead != 0x7f ? 1 : 0;
  if (lead < 0xc2 || lead > 0xf4) return 0;
  const size_t length = 2 + static_cast<size_t>(lead >= 0xe0) + static_cast<size_t>(lead >= 0xf0);
  if (text.size() < length) return 0;
  uint32_t code = lead & (0xff >> (length + 1));
  for (size_t i = 1; i < length; ++i) {
    if (!IsContinuation(text[i])) return 0;
    code = code << 6 | (static_cast<uint8_t>(text[i]) & 0x3f);
  }
  constexpr uint32_t kLeastPrintable[] = {0, 0, 0xa0, 0x800, 0x10000};
  const bool surrogate = code >= 0xd800 && code < 0xe000;
  return code >= kLeastPrintable[length] && code <= 0x10ffff && !surrogate ? length : 0;
}

size_t Width(std::string_view text) {
  const std::string shown = Printable(text);
  return shown.size() - std::count_if(shown.begin(), shown.end(), IsContinuation);
}

std::string Heading(const Place& place) {
  std::string heading = Printable(place.file);
  if (place.line != 0) {
    heading += fmt::format(":{}:{}", place.line, place.column);
  } else if (!place.node.empty()) {
    heading += fmt::format("{}node '{}'", heading.empty() ? "" : ": ", Printable(place.node));
  }
  return heading.empty() ? heading : heading + ": ";
}

// A message may quote a name or a formula of any length.
std::string Abridged(std::string_view message) {
  constexpr size_t kEndBytes = 1500;
  if (message.size() <= 3 * kEndBytes) return Printable(message);
  return Printable(message.substr(0, kEndBytes)) + " ... " +
         Printable(message.substr(message.size() - kEndBytes));
}

std::string Excerpt(const Place& place) {
  if (place.line_text.empty() || place.column == 0) return "";
  std::string line = place.line_text;
  std::replace(line.begin(), line.end(), '\t', ' ');
  size_t start = std::min<size_t>(place.column - 1, line.size());
  size_t skipped = std::min(line.find_first_not_of(' '), start);
  if (start - skipped > kExcerptBytes / 2) skipped = start - kExcerptBytes / 2;
  const std::string_view shown = std::string_view(line).substr(skipped, kExcerptBytes);
  start -= skipped;
  const size_t marked = std::max<size_t>(Width(shown.substr(start, place.length)), 1);
  return fmt::format("    {}\n    {}^{}\n", Printable(shown),
                     std::string(Width(shown.substr(0, start)), ' '), std::string(marked - 1, '~'));
}

}  // namespace

std::string Printable(std::string_view text) {
  std::string shown;
  while (!text.empty()) {
    const size_t length = PrintableLength(text);
    if (length == 0) {
      shown += fmt::format("\\x{:02x}", static_cast<uint8_t>(text[0]));
    } else {
      shown += text.substr(0, length);
    }
    text.remove_prefix(std::max<size_t>(length, 1));
  }
  return shown;
}

std::string Render(const Diagnostic& diagnostic) {
  std::string text = fmt::format("{}{}: {} [{}]\n", Heading(diagnostic.place),
                                 diagnostic.severity == Severity::kError ? "error" : "warning",
                                 Abridged(diagnostic.message), diagnostic.code);
  text += Excerpt(diagnostic.place);
  for (const Note& note : diagnostic.notes) {
    text += fmt::format("{}note: {}\n", Heading(note.place), Abridged(note.message));
  }
  return text;
}

InputError::InputError(Diagnostic diagnostic)
    : diagnostic_(std::move(diagnostic)), rendered_(Render(diagnostic_)) {
  rendered_.pop_back();
}

InputError::InputError(std::string code, Place place, std::string message)
    : InputError(Diagnostic{
          Severity::kError, std::move(code), std::move(place), std::move(message), {}}) {}

}  // namespace anfer::ir
