#pragma once

#include <memory>

#include "cli/command.h"

namespace anfer::cli {

std::unique_ptr<Command> MakeInfer();
std::unique_ptr<Command> MakeExplain();
std::unique_ptr<Command> MakeCost();

struct CommandRow {
  const char* name;
  const char* help;
  std::unique_ptr<Command> (*make)();
};

inline constexpr CommandRow kCommands[] = {
    {"infer", "Find the type and shape of every value", MakeInfer},
    {"explain", "Show how a value got its shape", MakeExplain},
    {"cost", "Count parameters, multiply-adds and peak live bytes", MakeCost},
};

}  // namespace anfer::cli
