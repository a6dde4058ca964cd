#pragma once

#include <algorithm>
#include <cctype>
#include <charconv>
#include <map>
#include <utility>

#include "anfer/error.h"
#include "anfer/module_builder.h"

namespace tiny {

// Writes a program while it reads it. Each function and each branch becomes a nested graph.
//
//   block   = {("let" name | "def" name "(" name,... ")") "=" value ";"} value
//   value   = "if" sum "<" sum "then" value "else" value | "fn" "(" name,... ")" value | sum
//   sum     = postfix {("+" | "-" | "*") postfix}, in which "*" binds tighter
//   postfix = (integer | name | "(" block ")") {"(" value,... ")" | "[" value "]"}
//
// `input` is the argument. array(n, x) is n times x, and set(a, i, x) is `a` with x at i.
class Parser {
 public:
  anfer::Program Parse(const std::string& path, const std::string& text) && {
    source_ = module_.AddSource(path, text_ = text);
    names_["input"] = module_.Parameter(graph_, "input", anfer::Type::Parse("i64"));
    Next();
    module_.Return(graph_, Block());
    if (!token_.empty()) Fail("expected the end of the program");
    return module_.Build(graph_, path);
  }

 private:
  using Node = anfer::ModuleBuilder::Node;
  static constexpr int kMaxDepth = 500;

  // Gives the current token, and moves on. The last token is empty.
  std::string Next() {
    end_ = start_ + token_.size();
    start_ = std::min(text_.find_first_not_of(" \t\r\n", end_), text_.size());
    while (text_[start_] == '#') {
      start_ = std::min(text_.find_first_not_of(" \t\r\n", text_.find('\n', start_)), text_.size());
    }
    size_t length = 0;
    while (std::isalnum(static_cast<unsigned char>(text_[start_ + length])) != 0) ++length;
    return std::exchange(token_, text_.substr(start_, std::max<size_t>(length, 1)));
  }

  [[noreturn]] void Fail(const std::string& message) {
    throw anfer::Error(
        module_.ErrorAt(module_.Span(source_, start_, token_.size()), "syntax", message));
  }
  bool Accept(const std::string& token) { return token_ == token && !Next().empty(); }
  void Expect(const std::string& token) {
    if (!Accept(token)) Fail("expected '" + token + "'");
  }
  std::string Name() {
    if (std::isalpha(static_cast<unsigned char>(token_[0])) == 0) Fail("expected a name");
    return Next();
  }

  // What is written next stands at the text from `start` to the last token read.
  void Locate(size_t start) { module_.At(module_.Span(source_, start, end_ - start)); }
  Node Apply(const std::string& name, const std::vector<Node>& operands) {
    return module_.Apply(graph_, {"tiny::" + name}, operands);
  }

  Node Block() {
    const auto outer = names_;
    for (bool is_let = Accept("let"); is_let || Accept("def"); is_let = Accept("let")) {
      const std::string name = Name();
      if (is_let) Expect("=");
      names_[name] = is_let ? Value() : Function(name);
      Expect(";");
    }
    const Node result = Value();
    names_ = outer;
    return result;
  }

  // Reads a graph nested in the current one. `open` binds its first names.
  Node Nested(const std::string& name, bool is_block, const auto& open) {
    const auto outer = names_;
    const auto parent = std::exchange(graph_, module_.AddGraph(name, {graph_, is_block}));
    open();
    module_.Return(graph_, Value());
    names_ = outer;
    return module_.Function(std::exchange(graph_, parent));
  }

  Node Function(const std::string& name) {
    return Nested(name, false, [&] {
      if (name != "fn") names_[name] = module_.Function(graph_);
      Expect("(");
      for (bool is_first = true; !Accept(")"); is_first = false) {
        if (!is_first) Expect(",");
        const std::string parameter = Name();
        names_[parameter] = module_.Parameter(graph_, parameter);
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
      if (!side.first.empty()) names_[side.first] = Apply(relation, {side.second, other.second});
    };
    Locate(start);
    const Node less = Apply("Less", {left.second, right.second});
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
    return module_.Call(graph_, module_.Apply(graph_, {"switch"}, {less, then, otherwise}), {});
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
    if (names_.contains(token_)) return names_[Next()];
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

  anfer::ModuleBuilder module_;
  anfer::ModuleBuilder::Source source_{};
  anfer::ModuleBuilder::Graph graph_ = module_.AddGraph("main");
  std::map<std::string, Node> names_;
  std::string text_;
  std::string token_;
  size_t start_ = 0;  // Of the token.
  size_t end_ = 0;    // Of the one before it.
  int depth_ = 0;
};

}  // namespace tiny
