// anfer view

#include "anfer/view.h"

#include "cli/commands.h"
#include "cli/range_flags.h"
#include "platform/system.h"

namespace anfer::cli {
namespace {

class ViewCommand final : public Command {
 public:
  void Declare(Flags& flags) override {
    flags.Value("IN", input_, "", "An ONNX model or an .anf program");
    flags.Value("-o,--output", output_, "PAGE.html", "Write the page");
    flags.Value("--batch", batch_, "NAME",
                "The batch's size; by default that on axis 0 of the first input");
    DeclareInputRanges(flags, ranges_);
    flags.Switch("--no-facts", no_facts_, "Leave out the batch and the ranges, and read no weight");
  }

  ExitStatus Run(Session& session) override {
    if (output_.empty()) throw UsageError("view needs -o PAGE.html");
    if (no_facts_ && (!batch_.empty() || !ranges_.empty()))
      throw UsageError("--batch and --range are of no use with --no-facts");
    const ViewOptions options{
        .title = input_ == "-" ? "model" : platform::TextOf(platform::PathOf(input_).filename()),
        .facts = !no_facts_,
        .batch = batch_,
        .ranges = {ReadInputRanges(ranges_), session.options.may_assume, session.threads}};
    const Result result = session.Infer(session.Load(input_, {output_}));
    session.Draw(result);
    // The page of a faulty program shows where it fails.
    WriteFile(output_, ToHtml(result, options));
    return result.ok() ? kDone : kInputAtFault;
  }

 private:
  std::string input_;
  std::string output_;
  std::string batch_;
  std::vector<std::string> ranges_;
  bool no_facts_ = false;
};

}  // namespace

std::unique_ptr<Command> MakeView() { return std::make_unique<ViewCommand>(); }

}  // namespace anfer::cli
