#pragma once

#include <string>
#include <vector>

#include "cli/command.h"

namespace anfer::cli {

// The flags that every command takes.
class CommonFlags {
 public:
  void Declare(Flags& flags);
  // Throws UsageError for a flag that cannot be read.
  Session MakeSession() const;

 private:
  std::vector<std::string> dims_;
  std::vector<std::string> inputs_;
  std::vector<std::string> facts_;
  std::vector<std::string> signatures_;
  std::vector<std::string> signature_files_;
  bool no_assume_ = false;
  std::string threads_;
  std::string max_contexts_;
  std::string unroll_budget_;
  std::string dot_;
};

}  // namespace anfer::cli
