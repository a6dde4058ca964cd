#pragma once

// Runs of the interpreter and of the VM, in a form that can be compared.

#include <ostream>
#include <string>
#include <vector>

#include "formats/text/parser.h"
#include "vm/interpreter.h"
#include "vm/machine.h"

namespace anfer::test {

struct Outcome {
  std::string text;     // What was printed, then the result if there is one.
  std::string failure;  // Its wording depends on who found it, and is not compared.

  friend bool operator==(const Outcome& a, const Outcome& b) {
    const auto is_misstated = [](const Outcome& run) {
      return run.failure.find("[check-failed]") != std::string::npos;
    };
    return a.text == b.text && a.failure.empty() == b.failure.empty() && !is_misstated(a) &&
           !is_misstated(b);
  }
  friend std::ostream& operator<<(std::ostream& out, const Outcome& run) {
    return out << run.text << run.failure;
  }
};

template <typename Body>
Outcome OutcomeOf(const Body& body) {
  Outcome outcome;
  vm::RunContext context{.print = [&](std::span<const vm::RuntimeValue> values) {
    outcome.text += "print";
    for (const vm::RuntimeValue& value : values) outcome.text += " " + ToText(value);
    outcome.text += "\n";
  }};
  try {
    const vm::RuntimeValue result = body(context);
    outcome.text += "=> " + ToText(result) + "\n";
  } catch (const ir::InputError& error) {
    outcome.failure = ir::Render(error.diagnostic());
  } catch (const vm::RunError& error) {
    outcome.failure = error.what();
  }
  return outcome;
}

inline Outcome Interpret(const ir::Module& module, const std::vector<vm::RuntimeValue>& arguments) {
  const vm::Interpreter interpreter({std::shared_ptr<void>(), &module});
  return OutcomeOf([&](vm::RunContext& context) { return interpreter.Run(arguments, context); });
}

inline Outcome Execute(const vm::Bytecode& code, const std::vector<vm::RuntimeValue>& arguments) {
  return OutcomeOf([&](vm::RunContext& context) {
    return Run(code, {arguments.begin(), arguments.end()}, context);
  });
}

// Each is a constant of the text format.
inline std::vector<vm::RuntimeValue> ParseArguments(const std::vector<std::string>& constants) {
  std::vector<vm::RuntimeValue> arguments;
  for (const std::string& constant : constants) {
    const auto module = std::make_shared<const ir::Module>(
        formats::text::Parse("graph @g() { return " + constant + " }", "argument"));
    arguments.push_back(vm::ValueOfConstant(
        *module, *module->AsConstant((*module)[module->entry()].result), module));
  }
  return arguments;
}

}  // namespace anfer::test
