#include "analysis/rules/message.h"

namespace anfer::analysis {

std::string WithoutGaps(std::string text) {
  for (size_t at = text.find("{}"); at != std::string::npos; at = text.find("{}", at)) {
    text.insert(at + 1, 1, ' ');
  }
  return text;
}

std::string Filled(std::string message, std::span<const std::string> parts) {
  size_t at = 0;
  for (const std::string& part : parts) {
    at = message.find("{}", at);
    if (at == std::string::npos) break;
    message.replace(at, 2, part);
    at += part.size();
  }
  return message;
}

std::string WithoutSizes(const RuleProblem& problem) {
  return Filled(problem.message, std::vector<std::string>(problem.sizes.size(), "?"));
}

}  // namespace anfer::analysis
