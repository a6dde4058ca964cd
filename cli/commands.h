#pragma once

#include <memory>

#include "cli/command.h"

namespace anfer::cli {

std::unique_ptr<Command> MakeSimplify();
std::unique_ptr<Command> MakeInfer();
std::unique_ptr<Command> MakeExplain();
std::unique_ptr<Command> MakeView();
std::unique_ptr<Command> MakeCost();
std::unique_ptr<Command> MakeDiff();
std::unique_ptr<Command> MakeProfile();
std::unique_ptr<Command> MakeBatchable();
std::unique_ptr<Command> MakeUnfreeze();
std::unique_ptr<Command> MakeRanges();
std::unique_ptr<Command> MakeHalf();
std::unique_ptr<Command> MakeSpecialize();
std::unique_ptr<Command> MakeOpt();
std::unique_ptr<Command> MakeRun();

struct CommandRow {
  const char* name;
  const char* help;
  std::unique_ptr<Command> (*make)();
  bool only_reports = false;  // It then takes the common --value.
};

inline constexpr CommandRow kCommands[] = {
    {"infer", "Find the type and shape of every value", MakeInfer, true},
    {"simplify", "Specialize and simplify an ONNX model", MakeSimplify},
    {"explain", "Show how a value got its shape", MakeExplain, true},
    {"view", "Write a page that shows the model in a browser", MakeView, true},
    {"cost", "Count parameters, multiply-adds and peak live bytes", MakeCost, true},
    {"diff", "Say whether one model can replace another", MakeDiff, true},
    {"profile", "Give the input shapes of a TensorRT profile", MakeProfile, true},
    {"batchable", "Prove that the rows of a batch are independent", MakeBatchable, true},
    {"unfreeze", "Free a model's frozen batch, and other sizes", MakeUnfreeze},
    {"ranges", "Bound every value, and warn of what may go wrong", MakeRanges, true},
    {"half", "Convert an ONNX model to half precision where that is safe", MakeHalf},
    {"specialize", "Print one typed graph for each distinct call", MakeSpecialize},
    {"opt", "Run rewrite passes and print the result", MakeOpt},
    {"run", "Compile and run on the VM", MakeRun},
};

}  // namespace anfer::cli
