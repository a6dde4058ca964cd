// Rules::AddSignatures. A signature becomes an ordinary custom rule.

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <map>

#include "analysis/symbolic/format.h"
#include "anfer/operator.h"
#include "api/convert.h"

namespace anfer {
namespace {

struct Axis {
  std::string text;     // A formula; empty for "?". For a run, its name.
  bool is_run = false;  // Any number of axes.
};

struct Pattern {
  std::string dtype;  // An element type or a variable.
  std::vector<Axis> axes;
  bool optional = false;
};

struct Signature {
  std::string name;
  std::vector<Pattern> inputs;
  std::vector<Pattern> outputs;
};

bool IsNameByte(unsigned char byte) { return std::isalnum(byte) != 0 || byte == '_'; }

class LineParser {
 public:
  LineParser(std::string_view line, ir::Place place) : line_(line), place_(std::move(place)) {}

  Signature Parse() {
    Signature signature{.name = OperatorName()};
    Expect(":");
    Expect("(");
    signature.inputs = Patterns();
    Expect("->");
    in_outputs_ = true;
    signature.outputs = Accept("(") ? Patterns() : std::vector{OnePattern()};
    if (SkipSpace(); at_ < line_.size()) Fail("expected the end of the line");
    return signature;
  }

 private:
  [[noreturn]] void Fail(std::string message) {
    place_.column = at_ + 1;
    place_.line_text = line_;
    throw ir::InputError("bad-signature", place_, std::move(message));
  }

  void SkipSpace() { at_ = std::min(line_.find_first_not_of(" \t\r", at_), line_.size()); }

  bool Accept(std::string_view token) {
    SkipSpace();
    if (!line_.substr(at_).starts_with(token)) return false;
    at_ += token.size();
    return true;
  }

  void Expect(std::string_view token) {
    if (!Accept(token)) Fail(fmt::format("expected '{}'", token));
  }

  std::string Word(std::string_view what) {
    SkipSpace();
    const size_t start = at_;
    while (at_ < line_.size() && (IsNameByte(line_[at_]) || line_[at_] == '-')) ++at_;
    if (at_ == start && !what.empty()) Fail(fmt::format("expected {}", what));
    return std::string(line_.substr(start, at_ - start));
  }

  // The last part is the operator, and those before it are its domain.
  std::string OperatorName() {
    std::string domain;
    std::string name = Word("an operator's name");
    while (Accept("::") || Accept(".")) {
      domain += (domain.empty() ? "" : ".") + name;
      name = Word("an operator's name");
    }
    return domain.empty() || domain == "ai.onnx" ? name : domain + "::" + name;
  }

  // Reads up to and including the closing parenthesis.
  std::vector<Pattern> Patterns() {
    std::vector<Pattern> patterns;
    if (Accept(")")) return patterns;
    do {
      patterns.push_back(OnePattern());
    } while (Accept(","));
    Expect(")");
    return patterns;
  }

  Pattern OnePattern() {
    Pattern pattern{.dtype = Word("an element type or a variable")};
    Expect("[");
    if (!Accept("]")) {
      do {
        pattern.axes.push_back(OneAxis());
      } while (Accept(","));
      if (!in_outputs_ && std::count_if(pattern.axes.begin(), pattern.axes.end(),
                                        [](const Axis& axis) { return axis.is_run; }) > 1) {
        Fail("an input may hold only one run of axes");
      }
      Expect("]");
    }
    pattern.optional = Accept("?");
    return pattern;
  }

  Axis OneAxis() {
    if (Accept("...")) return {"..." + Word(""), true};
    if (Accept("?")) return {};
    const size_t start = at_;
    for (int depth = 0; at_ < line_.size() && line_[at_] != ']' && (depth > 0 || line_[at_] != ',');
         ++at_) {
      depth += (line_[at_] == '(' ? 1 : 0) - (line_[at_] == ')' ? 1 : 0);
    }
    std::string text(line_.substr(start, at_ - start));
    text.erase(text.find_last_not_of(" \t") + 1);
    if (const std::optional<analysis::FormulaError> error = detail::CheckFormula(text)) {
      at_ = start + std::max(error->column, 1U) - 1;
      Fail(error->message);
    }
    return {text};
  }

  std::string_view line_;
  ir::Place place_;
  size_t at_ = 0;
  bool in_outputs_ = false;
};

// One application of a signature.
class Match {
 public:
  Match(const Signature& signature, RuleCall& call) : signature_(signature), call_(call) {}

  std::vector<Operand> Outputs() {
    const std::vector<Operand>& inputs = call_.inputs();
    if (inputs.size() > signature_.inputs.size()) {
      Refuse(fmt::format("takes {} inputs, not {}", signature_.inputs.size(), inputs.size()));
    }
    for (size_t i = 0; i < signature_.inputs.size(); ++i) {
      if (i < inputs.size() && inputs[i].type) {
        Bind(signature_.inputs[i], *inputs[i].type, i);
      } else if (!signature_.inputs[i].optional) {
        Refuse(fmt::format("needs input {}", i));
      }
    }
    for (const auto& [formula, size] : checks_) {
      if (const Size wanted = Instantiate(formula, /*may_invent=*/false); wanted.known()) {
        call_.RequireEqual(size, wanted);
      }
    }
    std::vector<Operand> outputs;
    for (const Pattern& pattern : signature_.outputs) outputs.emplace_back(Instantiate(pattern));
    return outputs;
  }

 private:
  [[noreturn]] static void Refuse(const std::string& message) { throw std::runtime_error(message); }

  DType DTypeOf(const std::string& word) const {
    if (const std::optional<ir::DType> dtype = ir::ParseDType(word)) {
      return static_cast<DType>(*dtype);
    }
    const auto found = dtypes_.find(word);
    return found == dtypes_.end() ? DType::kUnknown : found->second;
  }

  void Bind(const Pattern& pattern, const Type& type, size_t index) {
    const auto refuse = [&](const std::string& wanted) {
      Refuse(fmt::format("input {} must {}, but is {}", index, wanted, type.ToString()));
    };
    if (type.kind > Type::Kind::kSparseTensor) refuse("be a tensor");
    const DType wanted = DTypeOf(pattern.dtype);
    if (wanted == DType::kUnknown) {
      dtypes_[pattern.dtype] = type.dtype;
    } else if (type.dtype != DType::kUnknown && type.dtype != wanted) {
      refuse(fmt::format("be of {}", NameOf(wanted)));
    }
    if (!type.shape) return;

    const bool has_run = std::any_of(pattern.axes.begin(), pattern.axes.end(),
                                     [](const Axis& axis) { return axis.is_run; });
    const size_t fixed = pattern.axes.size() - (has_run ? 1 : 0);
    if (has_run ? type.shape->size() < fixed : type.shape->size() != fixed) {
      refuse(fmt::format("have {}{} axes", has_run ? "at least " : "", fixed));
    }
    auto next = type.shape->begin();
    for (const Axis& axis : pattern.axes) {
      if (!axis.is_run) {
        BindSize(axis.text, *next++);
        continue;
      }
      const std::vector<Size> run(next, next + (std::ssize(*type.shape) - fixed));
      next += std::ssize(run);
      const std::vector<Size>& first = runs_.try_emplace(axis.text, run).first->second;
      if (first.size() != run.size()) refuse(fmt::format("have {} axes", fixed + first.size()));
      for (size_t i = 0; i < run.size(); ++i) call_.RequireEqual(first[i], run[i]);
    }
  }

  void BindSize(const std::string& formula, const Size& size) {
    if (formula.empty() || !size.known()) return;
    const bool binds = analysis::IsPlainName(formula) && !sizes_.contains(formula) &&
                       call_.op().Find<int64_t>(formula) == nullptr;
    if (binds) {
      sizes_[formula] = size;
    } else {
      checks_.emplace_back(formula, size);
    }
  }

  Size Lookup(const std::string& name, bool may_invent) {
    if (const auto* attribute = call_.op().Find<int64_t>(name)) return *attribute;
    if (const auto found = sizes_.find(name); found != sizes_.end()) return found->second;
    return may_invent ? sizes_[name] = call_.Fresh(name) : Size();
  }

  // The formula with each variable replaced by its size.
  Size Instantiate(const std::string& formula, bool may_invent) {
    if (analysis::IsPlainName(formula)) return Lookup(formula, may_invent);
    std::string text;
    for (size_t at = 0; at < formula.size();) {
      const size_t end =
          std::find_if_not(formula.begin() + at, formula.end(), IsNameByte) - formula.begin();
      const std::string word = formula.substr(at, std::max<size_t>(end - at, 1));
      at += word.size();
      const size_t after = formula.find_first_not_of(" \t", at);
      if (!analysis::IsPlainName(word) || (after != std::string::npos && formula[after] == '(')) {
        text += word;
        continue;
      }
      const Size size = Lookup(word, may_invent);
      if (!size.known()) return {};
      text += "(" + size.text() + ")";
    }
    return text;
  }

  Type Instantiate(const Pattern& pattern) {
    Type type = Type::Tensor(DTypeOf(pattern.dtype), {});
    for (const Axis& axis : pattern.axes) {
      if (!axis.is_run) {
        type.shape->push_back(Instantiate(axis.text, /*may_invent=*/true));
      } else if (const auto run = runs_.find(axis.text); run != runs_.end()) {
        type.shape->insert(type.shape->end(), run->second.begin(), run->second.end());
      } else {
        type.shape.reset();
        break;
      }
    }
    return type;
  }

  const Signature& signature_;
  RuleCall& call_;
  std::map<std::string, DType> dtypes_;
  std::map<std::string, Size> sizes_;
  std::map<std::string, std::vector<Size>> runs_;
  std::vector<std::pair<std::string, Size>> checks_;
};

}  // namespace

void Rules::AddSignatures(std::string_view text, const std::string& source) {
  if (text.starts_with("\xef\xbb\xbf")) text.remove_prefix(3);
  std::vector<Signature> signatures;
  for (uint32_t number = 1; !text.empty(); ++number) {
    const std::string_view whole = text.substr(0, text.find_first_of("\r\n"));
    text.remove_prefix(whole.size());
    text.remove_prefix(text.starts_with("\r\n") ? 2 : std::min<size_t>(text.size(), 1));
    const std::string_view line = whole.substr(0, whole.find('#'));
    if (line.find_first_not_of(" \t") == std::string_view::npos) continue;
    signatures.push_back(detail::Guarded(
        [&] { return LineParser(line, {.file = source, .line = number}).Parse(); }));
  }
  for (const Signature& signature : signatures) {
    Add(signature.name, [signature](RuleCall& call) { return Match(signature, call).Outputs(); });
  }
}

}  // namespace anfer
