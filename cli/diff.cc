// anfer diff

#include "anfer/diff.h"

#include "cli/commands.h"

namespace anfer::cli {
namespace {

class DiffCommand final : public Command {
 public:
  void Declare(Flags& flags) override {
    flags.Value("OLD", old_, "", "The model that callers use; --dim and its like narrow the calls");
    flags.Value("NEW", new_, "", "The model that is to replace it");
    flags.Switch("--json", json_, "Print JSON, with every difference and the cost in full");
  }

  ExitStatus Run(Session& session) override {
    if (old_ == "-" && new_ == "-") throw UsageError("only one model can be standard input");
    if (!session.dot.empty()) throw UsageError("diff makes no drawing; leave out --dot");
    const Program old_model = session.Load(old_);
    const Diff diff = DiffOf(session.engine, old_model, session.Load(new_), session.options);
    Print(json_ ? ToJson(diff) : ToSummary(diff));
    return diff.Count(Difference::Kind::kBreak) == 0 ? kDone : kInputAtFault;
  }

  bool PrintsJson() const override { return json_; }

 private:
  std::string old_;
  std::string new_;
  bool json_ = false;
};

}  // namespace

std::unique_ptr<Command> MakeDiff() { return std::make_unique<DiffCommand>(); }

}  // namespace anfer::cli
