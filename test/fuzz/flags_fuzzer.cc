// A command on the example model. The first byte chooses it, and each line after that is the value
// of one of its flags. None of these flags names a file.

#include <sstream>
#include <vector>

#include "cli/command_line.h"
#include "test/fuzz/exercise.h"

namespace {

struct FuzzedCommand {
  std::vector<std::string> words;
  std::vector<std::string> flags;
};

const std::vector<FuzzedCommand>& FuzzedCommands() {
  static const std::vector<FuzzedCommand> commands = {
      {{"batchable"}, {"--batch", "--dim", "--input"}},
      {{"unfreeze", "--dim=batch=1,height=8,width=8"}, {"--free", "--batch", "--shared"}},
      {{"ranges"}, {"--range", "--assume"}},
      {{"half"}, {"--range", "--to", "--margin"}},
      {{"diff", ANFER_EXAMPLE}, {"--dim", "--assume", "--input"}},
      {{"profile"}, {"--range", "--range", "--range"}},
      {{"view", "--output=-", "--dot=-"}, {"--around", "--depth", "--range", "--batch"}}};
  return commands;
}

}  // namespace

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  if (size == 0) return 0;
  const FuzzedCommand& command = FuzzedCommands()[data[0] % FuzzedCommands().size()];
  std::vector<std::string> words = command.words;
  words.insert(words.end(), {ANFER_EXAMPLE, "-j1"});
  std::istringstream lines{std::string(anfer::fuzz::AsText(data + 1, size - 1))};
  std::string value;
  for (const std::string& flag : command.flags) {
    if (std::getline(lines, value) && !value.empty()) words.push_back(flag + "=" + value);
  }
  const int status = anfer::cli::Main(words);
  anfer::fuzz::Expect(status >= 0 && status <= 2, "the exit status is 0, 1 or 2");
  return 0;
}
