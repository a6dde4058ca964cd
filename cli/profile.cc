// anfer profile

#include "anfer/profile.h"

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>
#include <fmt/format.h>

#include "cli/commands.h"

namespace anfer::cli {
namespace {

std::optional<SizeRange> ReadSizeRange(const std::string& text) {
  const size_t equals = text.rfind('=');
  if (equals == std::string::npos) return std::nullopt;
  std::vector<int64_t> numbers;
  for (const auto part : absl::StrSplit(absl::string_view(text).substr(equals + 1), ':')) {
    if (!absl::SimpleAtoi(part, &numbers.emplace_back())) return std::nullopt;
  }
  SizeRange range{text.substr(0, equals), numbers.front(), numbers.back()};
  absl::StripAsciiWhitespace(&range.name);
  if (numbers.size() == 3) range.optimum = numbers[1];
  return numbers.size() <= 3 ? std::optional(range) : std::nullopt;
}

// A comma divides two ranges only after a whole one, since a name may hold commas.
void AddSizeRanges(const std::string& flag, std::vector<SizeRange>& ranges) {
  size_t start = 0;
  for (size_t end = 0; end <= flag.size(); ++end) {
    if (end < flag.size() && flag[end] != ',') continue;
    if (const std::optional<SizeRange> range = ReadSizeRange(flag.substr(start, end - start))) {
      ranges.push_back(*range);
      start = end + 1;
    }
  }
  if (start > flag.size()) return;
  throw UsageError(fmt::format(
      "--range wants SIZE=LOW:HIGH or SIZE=LOW:OPT:HIGH, as in batch=1:8, and got '{}'", flag));
}

class ProfileCommand final : public Command {
 public:
  void Declare(Flags& flags) override {
    flags.Value("IN", input_, "", "An ONNX model or an .anf program");
    flags.Values("--range", ranges_, "SIZE=LOW:HIGH",
                 "The values that a size takes; also LOW:OPT:HIGH, or one number");
    flags.Switch("--json", json_, "Print JSON, with each input's shapes too");
  }

  ExitStatus Run(Session& session) override {
    std::vector<SizeRange> ranges;
    for (const std::string& flag : ranges_) AddSizeRanges(flag, ranges);
    const Result result = session.Infer(session.Load(input_));
    session.Draw(result);
    if (!result.ok() && json_) Print(result.ToJson());
    if (!result.ok()) return kInputAtFault;
    const Profile profile = ProfileOf(result, ranges);
    Print(json_ ? ToJson(profile) : ToSummary(profile));
    return kDone;
  }

  bool PrintsJson() const override { return json_; }

 private:
  std::string input_;
  std::vector<std::string> ranges_;
  bool json_ = false;
};

}  // namespace

std::unique_ptr<Command> MakeProfile() { return std::make_unique<ProfileCommand>(); }

}  // namespace anfer::cli
