// anfer run

#include <fmt/format.h>
#include <cstdlib>

#include "anfer/compile.h"
#include "anfer/runtime.h"
#include "cli/commands.h"
#include "cli/common_flags.h"
#include "cli/data_flags.h"

namespace anfer::cli {
namespace {

Type TypeOf(const Datum& datum) {
  switch (datum.kind) {
    case Datum::Kind::kBool:
      return {Type::Kind::kScalar, DType::kBool};
    case Datum::Kind::kInteger:
      return {Type::Kind::kScalar, DType::kInt64};
    case Datum::Kind::kReal:
      return {Type::Kind::kScalar, DType::kFloat64};
    case Datum::Kind::kTensor:
      return Type::Tensor(datum.tensor.dtype,
                          {datum.tensor.shape.begin(), datum.tensor.shape.end()});
    case Datum::Kind::kTuple: {
      Type tuple{Type::Kind::kTuple};
      for (const Datum& item : datum.items) tuple.items.push_back(TypeOf(item));
      return tuple;
    }
    default:
      return {};
  }
}

class RunCommand final : public Command {
 public:
  void Declare(Flags& flags) override {
    flags.Value("IN", input_, "", "An ONNX model or an .anf program");
    flags.Values("--arg", arguments_, "NAME=VALUE", "An argument: a constant, or a FILE.npy");
    flags.Value("-o,--output", output_, "OUT.npz", "Write the outputs, by name, for numpy.load");
    flags.Value("--backend", options_.backend, "NAME", "'native', the default, or 'reference'");
    flags.Switch("--check", options_.check, "Compare every value with what analysis stated");
    flags.Value("--max-depth", max_depth_, "N", "Fail if calls nest deeper than N");
  }

  ExitStatus Run(Session& session) override {
    RunOptions run{.print = [](const std::string& line) { Print(Printable(line) + "\n"); }};
    run.max_depth = ReadNumber("--max-depth", max_depth_, run.max_depth);
    const std::map<std::string, Datum> arguments = ReadData(session, "--arg", arguments_);
    const Program program = session.Load(input_, {output_});
    // A parameter that declares no type takes its argument's.
    for (const auto& [name, type] : program.InputTypes()) {
      const auto given = arguments.find(name);
      if (given != arguments.end() && type.kind == Type::Kind::kUnknown)
        session.options.inputs.try_emplace(name, TypeOf(given->second));
    }
    // Code must be right on every input, but a check is of what `infer` would state.
    if (!options_.check) session.options.may_assume = false;
    const Result result = session.Infer(program);
    if (!result.ok()) return kInputAtFault;

    const char* blas = std::getenv("ANFER_BLAS");
    UseBlas(blas != nullptr ? blas : "libopenblas.so.0");
    const Executable code = Compiler().Compile(result, options_);
    session.Draw(code);
    const std::vector<NamedDatum> outputs = code.Run(arguments, run);
    if (!output_.empty()) {
      SaveNpz(output_, outputs);
      return kDone;
    }
    for (const NamedDatum& output : outputs) {
      Print(Printable(output.name + " = " + output.datum.ToString()) + "\n");
    }
    return kDone;
  }

 private:
  std::string input_;
  std::vector<std::string> arguments_;
  std::string output_;
  std::string max_depth_;
  CompileOptions options_;
};

}  // namespace

std::unique_ptr<Command> MakeRun() { return std::make_unique<RunCommand>(); }

}  // namespace anfer::cli
