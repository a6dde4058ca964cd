// anfer explain

#include "cli/commands.h"

namespace anfer::cli {
namespace {

class Explain final : public Command {
 public:
  void Declare(Flags& flags) override {
    flags.Value("IN", input_, "", "An ONNX model or an .anf program");
    flags.Value("VALUE", value_, "", "The name of a value in it");
  }

  ExitStatus Run(Session& session) override {
    const Result result = session.Infer(session.Load(input_));
    session.Draw(result);
    Print(result.Explain(value_));
    return result.ok() ? kDone : kInputAtFault;
  }

 private:
  std::string input_;
  std::string value_;
};

}  // namespace

std::unique_ptr<Command> MakeExplain() { return std::make_unique<Explain>(); }

}  // namespace anfer::cli
