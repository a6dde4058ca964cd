#include "parser.h"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <map>
#include <stdexcept>
#include <vector>

#include "anfer/module_builder.h"

namespace tiny {
namespace {

using Graph = anfer::ModuleBuilder::Graph;
using Node = anfer::ModuleBuilder::Node;

bool IsInWord(unsigned char letter) { return std::isalnum(letter) != 0 || letter == '_'; }

// Writes the program while it reads it. Each function and each branch becomes a nested graph.
class Parser {
 public:
  Parser(const std::string& path, const std::string& text)
      : path_(path), text_(text), source_(module_.AddSource(path, text)) {
    Next();
  }

  anfer::Program Run() {
    graph_ = module_.AddGraph("main");
    Bind("input", module_.Parameter(graph_, "input", anfer::Type::Parse("i64")));
    module_.Return(graph_, Block());
    if (!token_.empty()) Fail("expected the end of the program");
    return module_.Build(graph_, path_);
  }

 private:
  static constexpr int kMaxDepth = 500;

  // Gives the current token, and moves on. The last token is empty.
  std::string Next() {
    end_ = start_ + token_.size();
    for (start_ = end_; start_ < text_.size(); ++start_) {
      if (text_[start_] == '#')
        start_ = std::min(text_.find('\n', start_), text_.size() - 1);
      else if (std::isspace(static_cast<unsigned char>(text_[start_])) == 0)
        break;
    }
    size_t length = 0;
    while (start_ + length < text_.size() && IsInWord(text_[start_ + length])) ++length;
    return std::exchange(token_, text_.substr(start_, std::max<size_t>(length, 1)));
  }

  [[noreturn]] void Fail(const std::string& message) const {
    const std::string_view before = std::string_view(text_).substr(0, start_);
    const auto line = std::count(before.begin(), before.end(), '\n') + 1;
    throw std::runtime_error(path_ + ":" + std::to_string(line) + ":" +
                             std::to_string(start_ - before.rfind('\n')) + ": error: " + message);
  }

  bool Accept(const std::string& token) { return token_ == token && !Next().empty(); }
  void Expect(const std::string& token) {
    if (!Accept(token)) Fail("expected '" + token + "'");
  }
  std::string Name() {
    if (std::isalpha(static_cast<unsigned char>(token_[0])) == 0) Fail("expected a name");
    return Next();
  }

  void Bind(const std::string& name, Node value) {
    names_[name].push_back(value);
    bound_.push_back(name);
  }
  void UnbindTo(size_t count) {
    for (; bound_.size() > count; bound_.pop_back()) names_[bound_.back()].pop_back();
  }

  // What is written next stands at the text from `start` to the last token read.
  void Locate(size_t start) { module_.At(module_.Span(source_, start, end_ - start)); }
  Node Apply(const std::string& name, const std::vector<Node>& operands) {
    return module_.Apply(graph_, {"tiny::" + name}, operands);
  }

  Node Block() {
    const size_t outer = bound_.size();
    for (bool is_let = Accept("let"); is_let || IsNamedFunction(); is_let = Accept("let")) {
      const std::string name = Name();
      if (is_let) Expect("=");
      const Node value = is_let ? Value() : Function(name);
      module_.Name(value, name);
      Bind(name, value);
      Expect(";");
    }
    const Node result = Value();
    UnbindTo(outer);
    return result;
  }

  bool IsNamedFunction() {
    const size_t after = text_.find_first_not_of(" \t\r\n", start_ + token_.size());
    return token_ == "fn" && after != std::string::npos && text_[after] != '(' && Accept("fn");
  }

  // Reads a graph nested in the current one. `open` binds its first names.
  template <typename Open>
  Node Nested(const std::string& name, bool is_block, const Open& open) {
    const size_t outer = bound_.size();
    const Graph parent =
        std::exchange(graph_, module_.AddGraph(name, {.parent = graph_, .is_block = is_block}));
    open();
    module_.Return(graph_, Value());
    UnbindTo(outer);
    return module_.Function(std::exchange(graph_, parent));
  }

  Node Function(const std::string& name) {
    return Nested(name, false, [&] {
      if (name != "fn") Bind(name, module_.Function(graph_));
      Expect("(");
      for (bool is_first = true; !Accept(")"); is_first = false) {
        if (!is_first) Expect(",");
        const std::string parameter = Name();
        Bind(parameter, module_.Parameter(graph_, parameter));
      }
      if (name != "fn") Expect("=");
    });
  }

  // One side of a comparison, with its name if it is nothing but a name.
  std::pair<std::string, Node> Side(const std::string& closer) {
    const std::string first = token_;
    const size_t start = start_;
    const Node value = Sum();
    const bool is_name = end_ == start + first.size() && names_.contains(first);
    Expect(closer);
    return {is_name ? first : "", value};
  }

  Node Value() {
    if (++depth_ > kMaxDepth) Fail("the program is nested too deeply");
    const size_t start = start_;
    const Node value = Accept("if") ? Conditional(start) : Accept("fn") ? Function("fn") : Sum();
    --depth_;
    return value;
  }

  // In a branch, a compared name means a new value that carries what the comparison has shown.
  Node Conditional(size_t start) {
    const auto left = Side("<");
    const auto right = Side("then");
    const auto assume = [&](const auto& side, const std::string& relation, const auto& other) {
      if (!side.first.empty()) Bind(side.first, Apply(relation, {side.second, other.second}));
    };
    Locate(start);
    const Node condition = Apply("Less", {left.second, right.second});
    const Node then = Nested("then", true, [&] {
      assume(left, "Below", right);
      assume(right, "Above", left);
    });
    Expect("else");
    const Node otherwise = Nested("else", true, [&] {
      assume(left, "AtLeast", right);
      assume(right, "AtMost", left);
    });
    Locate(start);
    return module_.Call(graph_, module_.Apply(graph_, {"switch"}, {condition, then, otherwise}),
                        {});
  }

  Node Sum(bool is_product = false) {
    const size_t start = start_;
    Node value = is_product ? Postfix() : Sum(true);
    while (is_product ? token_ == "*" : token_ == "+" || token_ == "-") {
      const std::string sign = Next();
      const Node right = is_product ? Postfix() : Sum(true);
      Locate(start);
      value = Apply(is_product ? "Times" : sign == "+" ? "Plus" : "Minus", {value, right});
    }
    return value;
  }

  std::vector<Node> Arguments(size_t start, const std::string& closer) {
    std::vector<Node> arguments;
    while (!Accept(closer)) {
      if (!arguments.empty()) Expect(",");
      arguments.push_back(Value());
    }
    Locate(start);
    return arguments;
  }

  Node Postfix() {
    const size_t start = start_;
    Node value = Primary();
    while (token_ == "(" || token_ == "[") {
      const bool is_call = Next() == "(";
      const std::vector<Node> arguments = Arguments(start, is_call ? ")" : "]");
      if (!is_call && arguments.size() != 1) Fail("an array takes one index");
      value = is_call ? module_.Call(graph_, value, arguments)
                      : Apply("Get", {value, Apply("Check", {value, arguments[0]})});
    }
    return value;
  }

  Node Primary() {
    const size_t start = start_;
    if (Accept("(")) {
      const Node value = Block();
      Expect(")");
      return value;
    }
    if (const auto found = names_.find(token_); found != names_.end() && !found->second.empty()) {
      Next();
      return found->second.back();
    }
    if (token_ == "array" || token_ == "len" || token_ == "set") {
      const std::string name = Next();
      Expect("(");
      std::vector<Node> operands = Arguments(start, ")");
      if (name != "set") return Apply(name == "len" ? "Length" : "Fill", operands);
      if (operands.size() == 3) operands[1] = Apply("Check", {operands[0], operands[1]});
      return Apply("Set", operands);
    }
    int64_t number = 0;
    const char* last = token_.data() + token_.size();
    const auto [stop, error] = std::from_chars(token_.data(), last, number);
    if (error != std::errc() || stop != last) Fail("expected a 64-bit integer or a known name");
    Next();
    return module_.Int(number);
  }

  const std::string& path_;
  const std::string& text_;
  anfer::ModuleBuilder module_;
  anfer::ModuleBuilder::Source source_;
  Graph graph_ = Graph::kNone;
  std::string token_;
  size_t start_ = 0;  // Of the token.
  size_t end_ = 0;    // Of the one before it.
  int depth_ = 0;
  std::map<std::string, std::vector<Node>> names_;  // The innermost meaning is the last.
  std::vector<std::string> bound_;
};

}  // namespace

anfer::Program Parse(const std::string& path, const std::string& text) {
  return Parser(path, text).Run();
}

}  // namespace tiny
