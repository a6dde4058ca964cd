#include "cli/common_flags.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <sstream>
#include <utility>

namespace anfer::cli {
namespace {

constexpr int kMaxThreads = 1024;
// What the usual stack of 8 MB holds with room to spare.
constexpr uint32_t kMaxNesting = 2000;
constexpr uint32_t kMaxFormula = 10'000;

std::string Trimmed(std::string_view text) {
  const size_t start = text.find_first_not_of(' ');
  if (start == std::string_view::npos) return "";
  return std::string(text.substr(start, text.find_last_not_of(' ') + 1 - start));
}

// Splits "a=1,b=max(2,c)" in two. A comma that no binding follows belongs to a name or a formula.
std::vector<std::string> SplitBindings(const std::string& flag) {
  std::vector<std::string> bindings(1);
  int depth = 0;
  for (size_t at = 0; at < flag.size(); ++at) {
    depth += flag[at] == '(' ? 1 : flag[at] == ')' ? -1 : 0;
    if (flag[at] == ',' && depth == 0 && bindings.back().find('=') != std::string::npos &&
        flag.find('=', at) != std::string::npos) {
      bindings.emplace_back();
    } else {
      bindings.back() += flag[at];
    }
  }
  return bindings;
}

std::pair<std::string, Size> ReadDim(const std::string& flag, std::string_view usage) {
  const size_t equals = flag.rfind('=');
  if (equals != std::string::npos) {
    std::string name = Trimmed(flag.substr(0, equals));
    std::string value = Trimmed(flag.substr(equals + 1));
    if (!name.empty() && !value.empty()) return {std::move(name), std::move(value)};
  }
  throw UsageError(fmt::format("{}, and got '{}'", usage, flag));
}

// Other tools write -1 for a size that is not known.
std::string WithoutMinusOnes(std::string text) {
  const bool is_by_x = text.find_first_not_of("0123456789x-") == std::string::npos;
  const auto is_in = [&](size_t at, std::string_view marks) {
    return at == std::string::npos || marks.find(text[at]) != std::string_view::npos ||
           (is_by_x && text[at] == 'x');
  };
  int depth = 0;  // Of the parentheses within a shape's brackets, which hold a formula.
  for (size_t at = 0; at < text.size(); ++at) {
    depth = text[at] == '[' ? 0 : depth + (text[at] == '(' ? 1 : text[at] == ')' ? -1 : 0);
    if (depth == 0 && text.compare(at, 2, "-1") == 0 &&
        is_in(at == 0 ? std::string::npos : text.find_last_not_of(' ', at - 1), "[,") &&
        is_in(text.find_first_not_of(' ', at + 2), ",]")) {
      text.replace(at, 2, text.size() == 2 ? "[?]" : "?");
    }
  }
  return text;
}

// Also takes a bare shape: "1,3,224,224", "1x3x224x224" or "[n,3]".
Type ReadType(const std::string& given) {
  std::string text = WithoutMinusOnes(given);
  if (text != "?" && !text.empty() && text.find_first_not_of("0123456789x?") == std::string::npos) {
    std::replace(text.begin(), text.end(), 'x', ',');
    text = "[" + text + "]";
  } else if (text.find(',') != std::string::npos && text.find_first_of("[<") == std::string::npos &&
             !text.starts_with('(')) {
    text = "[" + text + "]";
  }
  return Type::Parse(text.starts_with('[') ? "?" + text : text);
}

// A name may hold colons, and so may a quoted size: the last colon that a type follows divides
// them.
std::pair<std::string, Type> ReadInput(const std::string& flag) {
  std::string problem;
  for (size_t colon = flag.rfind(':'); colon != std::string::npos && colon > 0;
       colon = flag.rfind(':', colon - 1)) {
    try {
      return {Trimmed(flag.substr(0, colon)), ReadType(Trimmed(flag.substr(colon + 1)))};
    } catch (const Error& error) {
      if (problem.empty()) problem = ": " + error.diagnostic().message;
    }
  }
  throw UsageError(fmt::format(
      "--input wants NAME:TYPE, as in 'x:float32[n,3,h,w]', and got '{}'{}", flag, problem));
}

}  // namespace

uint32_t ReadNumber(std::string_view name, const std::string& text, uint32_t fallback,
                    uint32_t highest) {
  if (text.empty()) return fallback;
  uint32_t number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || end != text.data() + text.size() || number > highest) {
    throw UsageError(fmt::format("{} wants a number up to {}, and got '{}'", name, highest, text));
  }
  return number;
}

std::vector<std::string> SplitAtCommas(const std::vector<std::string>& lists) {
  std::vector<std::string> names;
  for (const std::string& list : lists) {
    std::istringstream stream(list);
    for (std::string name; std::getline(stream >> std::ws, name, ',');) names.push_back(name);
  }
  return names;
}

void CommonFlags::DeclareValues(Flags& flags) {
  flags.Values("--value", values_, "NAME=NUMBER", "Fix an input that is one integer or boolean");
}

void CommonFlags::Declare(Flags& flags) {
  flags.Values("--dim", dims_, "NAME=SIZE",
               "Bind sizes to numbers or formulas: batch=1,width=2*height");
  flags.Values("--input", inputs_, "NAME:TYPE", "Replace an input's type: 'x:float32[n,3,h,w]'");
  flags.Values("--assume", facts_, "CONDITION", "Take a condition as true: 'h % 32 == 0'");
  flags.Switch("--no-assume", no_assume_, "Leave unknown the sizes that need an assumption");
  flags.Values("--op", signatures_, "SIGNATURE",
               "Type a custom operator: 'my.Op: (T[n]) -> T[2*n]'");
  flags.Values("--ops", signature_files_, "FILE", "Read such signatures, one a line");
  flags.Values("--axes", axis_maps_, "OP=MAP",
               "State a custom operator's axis map: 'my::Op=nd->nd ~d'");
  flags.Value("-j,--threads", threads_, "N", "Use at most N threads; by default one a core");
  flags.Value("--max-nesting", max_nesting_, "N", "Refuse graphs and expressions nested deeper");
  flags.Value("--max-nodes", max_nodes_, "N", "Refuse a program of more nodes");
  flags.Value("--max-rank", max_rank_, "N", "Refuse a tensor of more axes");
  flags.Value("--max-formula", max_formula_, "N", "Keep formulas of up to N names and operations");
  flags.Value("--max-contexts", max_contexts_, "N", "Give up after analysing N distinct calls");
  flags.Value("--unroll-budget", unroll_budget_, "N", "Follow N steps of a constant recursion");
  flags.Value("--dot", dot_, "FILE", "Also write a drawing for Graphviz");
  flags.Value("--around", around_, "VALUE", "Draw only what lies near this value or node");
  flags.Value("--depth", depth_, "N", "Draw N steps before and after it; 3 by default");
}

std::vector<std::pair<std::string, Type>> CommonFlags::TakeInputs() {
  std::vector<std::pair<std::string, Type>> inputs;
  for (const std::string& flag : std::exchange(inputs_, {})) {
    const bool has_name = flag.find_first_of(":=") != std::string::npos;
    inputs.push_back(has_name ? ReadInput(flag)
                              : std::pair(std::string(), ReadType(Trimmed(flag))));
  }
  return inputs;
}

Limits CommonFlags::ReadLimits() const {
  const Limits usual;
  return {ReadNumber("--max-nesting", max_nesting_, usual.nesting, kMaxNesting),
          ReadNumber("--max-nodes", max_nodes_, usual.nodes),
          ReadNumber("--max-rank", max_rank_, usual.rank),
          ReadNumber("--max-formula", max_formula_, usual.formula, kMaxFormula)};
}

Session CommonFlags::MakeSession() const {
  const auto threads = static_cast<int>(ReadNumber("-j", threads_, 0, kMaxThreads));
  Session session{
      Engine({.threads = threads, .limits = ReadLimits()}), {}, threads, dot_, signature_files_};
  if (!around_.empty() && dot_.empty()) throw UsageError("--around needs --dot");
  if (!depth_.empty() && around_.empty()) throw UsageError("--depth needs --around");
  session.focus = {around_, ReadNumber("--depth", depth_, DotOptions().depth)};
  for (const std::string& flag : dims_) {
    for (const std::string& binding : SplitBindings(flag)) {
      auto [name, size] = ReadDim(binding, "--dim wants NAME=SIZE, as in batch=1");
      session.options.dims[name] = std::move(size);
    }
  }
  for (const std::string& flag : values_) {
    auto [name, number] = ReadDim(flag, "--value wants NAME=NUMBER, as in rate=16000");
    session.options.dims[name] = std::move(number);
  }
  for (const std::string& flag : inputs_) {
    auto [name, type] = ReadInput(flag);
    session.options.inputs[name] = std::move(type);
  }
  for (const std::string& path : signature_files_) {
    session.options.rules.AddSignatures(ReadFile(path), path);
  }
  for (const std::string& signature : signatures_) {
    try {
      session.options.rules.AddSignatures(signature);
    } catch (const Error& error) {
      throw UsageError(fmt::format("--op '{}', at column {}: {}", signature,
                                   error.diagnostic().column, error.diagnostic().message));
    }
  }
  for (const std::string& flag : axis_maps_) {
    const auto [name, notation] = ReadDim(flag, "--axes wants OP=MAP, as in 'my::Op=nd->nd ~d'");
    try {
      session.options.rules.SetAxisMap(name, notation.text());
    } catch (const Error& error) {
      throw UsageError(error.diagnostic().message);
    }
  }
  session.options.facts = facts_;
  session.options.may_assume = !no_assume_;
  session.options.max_contexts =
      ReadNumber("--max-contexts", max_contexts_, Options().max_contexts);
  session.options.unroll_budget =
      ReadNumber("--unroll-budget", unroll_budget_, Options().unroll_budget);
  return session;
}

}  // namespace anfer::cli
