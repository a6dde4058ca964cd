#include "cli/command_line.h"

#include <CLI/CLI.hpp>

#include <cstdio>
#include <new>

#include "cli/commands.h"
#include "cli/common_flags.h"

namespace anfer::cli {
namespace {

class SubcommandFlags final : public Flags {
 public:
  explicit SubcommandFlags(CLI::App& app) : app_(app) {}

  void Switch(const std::string& names, bool& given, const std::string& help) override {
    app_.add_flag_callback(
        names, [&given] { given = true; }, help);
  }

  void Value(const std::string& names, std::string& value, const std::string& placeholder,
             const std::string& help) override {
    Add(names, placeholder, help, [&value](const CLI::results_t& given) {
      value = given.back();
      return true;
    });
  }

  void Values(const std::string& names, std::vector<std::string>& values,
              const std::string& placeholder, const std::string& help) override {
    CLI::Option* option = Add(names, placeholder, help, [&values](const CLI::results_t& given) {
      values = given;
      return true;
    });
    option->take_all();
    // A flag takes one value each time that it is given.
    if (IsPositional(names)) option->expected(1, -1)->allow_extra_args();
  }

 private:
  static bool IsPositional(const std::string& names) { return !names.starts_with('-'); }

  CLI::Option* Add(const std::string& names, const std::string& placeholder,
                   const std::string& help, const CLI::callback_t& store) {
    return app_.add_option(names, store, help)
        ->type_name(placeholder)
        ->required(IsPositional(names));
  }

  CLI::App& app_;
};

int Complain(ExitStatus status, const std::string& message) {
  std::fprintf(stderr, "%s\n", message.c_str());
  return status;
}

// For the first word that was neither a command nor one of its flags.
std::string NearestWord(const CLI::App& app) {
  const std::vector<std::string> left = app.remaining(/*recurse=*/true);
  if (left.empty()) return "";
  std::vector<std::string> known;
  if (app.get_subcommands().empty()) {
    for (const CommandRow& row : kCommands) known.emplace_back(row.name);
  } else {
    for (const CLI::Option* option : app.get_subcommands()[0]->get_options()) {
      for (const std::string& name : option->get_lnames()) known.push_back("--" + name);
    }
  }
  return DidYouMean(left[0].substr(0, left[0].find('=')), known);
}

bool IsGivenFactory(const CLI::App& command) {
  const CLI::Option* input = command.get_option_no_throw("IN");
  return input != nullptr && input->count() == 1 && NamesFactory(input->results()[0]);
}

ModuleCall ModuleCallOf(const CLI::App& command, CommonFlags& common) {
  ModuleCall call{command.get_name(), command.get_option("IN")->results()[0], common.TakeInputs()};
  call.options = common.MakeSession().options;
  for (const CLI::Option* option : command.get_options()) {
    if (option->count() > 0 && !option->get_lnames().empty())
      call.flags[option->get_lnames()[0]] = option->results();
  }
  return call;
}

int Dispatch(const std::vector<std::string>& arguments, const CheckOptions::Runtime& runtime,
             const ModuleRunner& run_module) {
  CLI::App app("Analyses, shows, transforms and runs ONNX models and text programs.", "anfer");
  app.set_version_flag("--version", std::string("anfer ") + Version());
  app.require_subcommand(0, 1);
  app.allow_windows_style_options(false);  // A path may start with a slash there too.
  CommonFlags common;
  std::vector<std::pair<CLI::App*, std::unique_ptr<Command>>> commands;
  for (const CommandRow& row : kCommands) {
    commands.emplace_back(app.add_subcommand(row.name, row.help), row.make());
    SubcommandFlags flags(*commands.back().first);
    commands.back().second->Declare(flags);
    if (row.only_reports) common.DeclareValues(flags);
    common.Declare(flags);
  }
  try {
    app.parse(std::vector<std::string>(arguments.rbegin(), arguments.rend()));
  } catch (const CLI::Success& request) {
    return app.exit(request);
  } catch (const CLI::ParseError& error) {
    throw UsageError(error.what() + NearestWord(app));
  }
  for (const auto& [subcommand, command] : commands) {
    if (!subcommand->parsed()) continue;
    if (IsGivenFactory(*subcommand)) {
      const ModuleCall call = ModuleCallOf(*subcommand, common);
      if (!run_module) HandToPython(arguments);
      return run_module(call);
    }
    Session session = common.MakeSession();
    session.runtime = runtime;
    try {
      return command->Run(session);
    } catch (const Error& error) {
      if (command->PrintsJson()) Print(error.ToJson());
      // Only the library knows which passes and back ends there are.
      const std::string& code = error.diagnostic().code;
      if (code != "unknown-pass" && code != "unknown-backend") throw;
      throw UsageError(error.diagnostic().message);
    }
  }
  return Complain(kWrongUsage, app.help());
}

}  // namespace

int Main(const std::vector<std::string>& arguments, const CheckOptions::Runtime& runtime,
         const ModuleRunner& run_module) {
  try {
    return Dispatch(arguments, runtime, run_module);
  } catch (const UsageError& error) {
    return Complain(kWrongUsage, "anfer: " + Printable(error.what()) + " (see --help)");
  } catch (const Error& error) {
    return Complain(kInputAtFault, error.what());
  } catch (const std::bad_alloc&) {
    return Complain(kInputAtFault, "anfer: error: out of memory");
  } catch (const std::exception& error) {
    return Complain(kInputAtFault, "anfer: error: " + Printable(error.what()));
  }
}

}  // namespace anfer::cli
