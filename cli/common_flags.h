#pragma once

#include <string>
#include <vector>

#include "cli/command.h"

namespace anfer::cli {

// The number that the flag `name` was given, or `fallback` if `text` is empty. Throws UsageError.
uint32_t ReadNumber(std::string_view name, const std::string& text, uint32_t fallback,
                    uint32_t highest = UINT32_MAX - 1);

// The names in the values of a repeated flag, each like "a,b, c".
std::vector<std::string> SplitAtCommas(const std::vector<std::string>& lists);

// The flags that every command takes.
class CommonFlags {
 public:
  void Declare(Flags& flags);
  // --value, for the commands that only report. `simplify` has its own, which takes any tensor.
  void DeclareValues(Flags& flags);
  // Throws UsageError for a flag that cannot be read.
  Session MakeSession() const;
  // Gives the types of --input in order, where a name may be left out. No session then has them.
  std::vector<std::pair<std::string, Type>> TakeInputs();

 private:
  Limits ReadLimits() const;

  std::vector<std::string> dims_;
  std::vector<std::string> values_;
  std::vector<std::string> inputs_;
  std::vector<std::string> facts_;
  std::vector<std::string> signatures_;
  std::vector<std::string> signature_files_;
  std::vector<std::string> axis_maps_;
  bool no_assume_ = false;
  std::string threads_;
  std::string max_nesting_;
  std::string max_nodes_;
  std::string max_rank_;
  std::string max_formula_;
  std::string max_contexts_;
  std::string unroll_budget_;
  std::string dot_;
  std::string around_;
  std::string depth_;
};

}  // namespace anfer::cli
