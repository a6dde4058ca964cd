#include "test/vm/random_programs/generator.h"

#include <cstddef>
#include <random>
#include <vector>

namespace anfer::test {
namespace {

struct Type {
  // kEndo takes an integer or a tensor, and gives the same.
  enum Kind : uint8_t { kInt, kBool, kFloat, kTensor, kCell, kEndo, kTuple, kFunction } kind;
  std::vector<Type> parts;  // A function's are its parameters, then its result.

  friend bool operator==(const Type&, const Type&) = default;
};

using Text = std::string;

class Generator {
 public:
  explicit Generator(uint32_t seed) : random_(seed) {}

  Text Program(int depth) {
    scope_ = {{"%n", {Type::kInt}}, {"%c", {Type::kBool}}, {"%x", {Type::kTensor}}};
    text_ = "graph @main(%n: i64, %c: bool, %x: f32[m]) {\n";
    Body({Type::kTuple, {AnyType(1), AnyType(0)}}, depth);
    return text_;
  }

  Text SmoothProgram(int depth, bool differentiates) {
    is_smooth_ = true;
    scope_ = {{"%n", {Type::kInt}}, {"%c", {Type::kBool}}, {"%v", {Type::kFloat}}};
    text_ = "graph @main(%n: i64, %c: bool, %x: f64) {\n%v = anfer::Variable(%x)\n";
    const Type real{Type::kFloat};
    const Text result = Let(real, "Add", {Recursion(real, depth), Make(real, depth)});
    return text_ + "return " + (differentiates ? "anfer::Gradient(" + result + ", %v)" : result) +
           "\n}\n";
  }

 private:
  struct Variable {
    Text name;
    Type type;
  };

  size_t Below(size_t limit) { return random_() % limit; }
  Text Pick(const std::vector<Text>& options) { return options[Below(options.size())]; }
  Text NewName(const Text& sigil) { return sigil + std::to_string(++names_); }

  Type AnyType(int depth) {
    const size_t choice = Below(depth > 0 ? 12 : 7);
    if (choice == 0 || (is_smooth_ && choice < 2)) return {Type::kFloat};
    if (choice < 7)
      return {std::vector{Type::kInt, Type::kInt, Type::kInt, Type::kBool, Type::kTensor,
                          Type::kTensor, Type::kCell}[choice]};
    if (choice < 9) return {Type::kEndo};
    Type type{choice == 9 ? Type::kTuple : Type::kFunction};
    for (size_t count = 1 + Below(3); count > 0; --count) type.parts.push_back(AnyType(depth - 1));
    return type;
  }

  Text Let(const Type& type, const Text& callee, const std::vector<Text>& arguments,
           const Text& attributes = "") {
    Text name = NewName("%v");
    text_ += name + " = " + callee + "(";
    for (const Text& argument : arguments) text_ += argument + ", ";
    text_ += ")" + attributes + "\n";
    scope_.push_back({name, type});
    return name;
  }

  void Effect(int depth) {
    const Type nothing{Type::kTuple, {{Type::kTuple}}};
    const size_t choice = Below(40);
    if (choice < 16) {
      Let(nothing, "print", {std::to_string(++names_), Make(AnyType(0), depth)});
    } else if (choice < 26) {
      Let(nothing, "assign", {Make({Type::kCell}, 0), Make({Type::kInt}, depth)});
    } else if (choice < 27) {
      Let(nothing, "assert", {Let({Type::kBool}, "Less", {Make({Type::kInt}, depth), "9"})});
    } else {
      Make(AnyType(1), depth);
    }
  }

  void Body(const Type& result, int depth) {
    for (size_t count = Below(depth < 0 ? 1 : 2 + depth / 2); count > 0; --count) Effect(depth - 1);
    const Text value = Make(result, depth);
    if (Below(6) == 0) Effect(0);
    text_ += "return " + value + "\n}\n";
  }

  template <typename Write>
  Text Graph(const Text& name, const std::vector<Type>& parameters, const Write& write,
             const Text& last_default = "") {
    const size_t outer = scope_.size();
    text_ += "graph " + name + "(";
    for (size_t at = 0; at < parameters.size(); ++at) {
      scope_.push_back({NewName("%p"), parameters[at]});
      text_ += scope_.back().name + (at + 1 == parameters.size() ? last_default : "") + ", ";
    }
    text_ += ") {\n";
    write(std::vector<Variable>(scope_.begin() + static_cast<ptrdiff_t>(outer), scope_.end()));
    scope_.resize(outer);
    return name;
  }

  Text Closure(std::vector<Type> signature, int depth) {
    const Type result = signature.back();
    signature.pop_back();
    return Graph(NewName("@g"), signature, [&](const auto&) { Body(result, depth); });
  }

  Text Function(const Type& type, int depth) {
    std::vector<Type> signature = type.parts;
    const size_t choice = depth > 0 ? Below(8) : 0;
    if (choice < 4) return Closure(signature, depth - 1);
    if (choice < 6) {
      signature.insert(signature.begin(), AnyType(0));
      return Let(type, "partial",
                 {Make({Type::kFunction, signature}, depth - 1), Make(signature[0], depth - 1)});
    }
    // One more parameter, which takes its default or is bound by keyword.
    signature.back() = {Type::kInt};
    Text keyword;
    const Text graph = Graph(
        NewName("@g"), signature,
        [&](const std::vector<Variable>& parameters) {
          keyword = parameters.back().name.substr(1);
          Body(type.parts.back(), depth - 1);
        },
        " = 2");
    return choice == 6 ? graph
                       : Let(type, "partial", {graph, keyword + " = " + Make({Type::kInt}, 0)});
  }

  Text Endo(int depth) {
    const Type endo{Type::kEndo};
    const size_t choice = Below(depth > 0 ? 6 : 2);
    if (choice == 0) return Pick({"Neg", "Abs"});
    if (choice == 1) return Let(endo, "partial", {Pick({"Add", "Max"}), Make({Type::kInt}, 0)});
    // No other expression may use the parameter, whose type depends on the call.
    const Type hidden{Type::kTuple, {{Type::kTuple}}};
    return Graph(NewName("@g"), {hidden}, [&](const std::vector<Variable>& parameters) {
      if (choice == 2) Let(hidden, "print", {parameters[0].name});
      const Text first = Let(hidden, Make(endo, depth - 1), {parameters[0].name});
      text_ += "return " + (choice == 3 ? Let(hidden, Make(endo, 0), {first}) : first) + "\n}\n";
    });
  }

  // loop(fuel, state), in tail position or not.
  Text Recursion(const Type& type, int depth) {
    const Text loop = NewName("@loop");
    Graph(loop, {{Type::kInt}, type}, [&](const std::vector<Variable>& parameters) {
      const Text again = Graph(NewName("@again"), {}, [&](const auto&) {
        const Text less = Let({Type::kInt}, "Sub", {parameters[0].name, "1"});
        if (Below(2) == 0) Effect(depth - 1);
        const Text rest = Let(type, loop, {less, Make(type, depth - 1)});
        Below(2) == 0 ? Body(type, depth - 1) : void(text_ += "return " + rest + "\n}\n");
      });
      const Text done = Graph(NewName("@done"), {}, [&](const auto&) {
        text_ += "return " + parameters[1].name + "\n}\n";
      });
      text_ += "return switch(Greater(" + parameters[0].name + ", 0), " + again + ", " + done +
               ")()\n}\n";
    });
    return Let(type, loop,
               {Let({Type::kInt}, "Mod", {Make({Type::kInt}, 0), "4"}), Make(type, depth - 1)});
  }

  Text Call(const Type& result, int depth) {
    Type function{Type::kFunction};
    for (size_t count = Below(3); count > 0; --count)
      function.parts.push_back(AnyType(Below(3) == 0 ? 1 : 0));
    function.parts.push_back(result);
    // A function that is already there gets called again, with other arguments.
    for (const Variable& known : scope_) {
      if (known.type.kind == Type::kFunction && known.type.parts.back() == result && Below(2) == 0)
        function = known.type;
    }
    const Text callee = Make(function, depth - 1);
    std::vector<Text> arguments;
    for (size_t at = 0; at + 1 < function.parts.size(); ++at)
      arguments.push_back(Make(function.parts[at], depth - 1));
    return Let(result, callee, arguments);
  }

  // A sum that wraps in a narrow type.
  Text Narrowed(const Text& integer) {
    const Text dtype = Pick({"u8", "i8", "i16", "u32"});
    const Text sum = "Add(Cast(" + integer + ") {to = " + dtype + "}, " + dtype + "[]{127})";
    return Let({Type::kInt}, "anfer::Item", {"Cast(" + sum + ") {to = i64}"});
  }

  Text Literal(const Type& type, int depth) {
    const auto integer = [&] { return Make({Type::kInt}, depth - 1); };
    const auto real = [&] { return Make({Type::kFloat}, depth - 1); };
    const auto tensor = [&] { return Make({Type::kTensor}, depth - 1); };
    const size_t choice = depth > 0 ? 1 + Below(6) : 0;
    switch (type.kind) {
      case Type::kInt:
        if (choice == 0 && !is_smooth_ && Below(24) == 0) {
          return Pick({"9223372036854775807", "-9223372036854775808", "9007199254740993",
                       "4294967296", "255", "-129"});
        }
        if (choice == 0) return std::to_string(static_cast<int>(Below(7)) - 2);
        if (choice == 4 && Below(2) == 0) return Narrowed(integer());
        if (choice == 1) return Let(type, "load", {Make({Type::kCell}, depth - 1)});
        if (choice == 2 && Below(3) == 0)
          return Let(type, Pick({"Div", "Mod"}), {integer(), integer()});
        if (choice == 3) return Let(type, Make({Type::kEndo}, depth - 1), {integer()});
        return Let(type, Pick({"Add", "Sub", "Mul", "Min"}), {integer(), integer()});
      case Type::kBool:
        if (choice == 0) return Pick({"true", "false"});
        if (choice == 1 && !is_smooth_)
          return Let(type, Pick({"Less", "Equal"}), {integer(), real()});
        return Let(type, Pick({"Less", "Equal"}), {integer(), integer()});
      case Type::kFloat:
        if (choice == 0 && !is_smooth_ && Below(2) == 0)
          return Pick({"-0.0", "inf", "-inf", "9007199254740992.0", "5e-324", "0.1"});
        if (choice == 0) return Pick({"0.5", "-1.25", "2.0"});
        if (choice < 3) return Let(type, "Tanh", {real()});
        // Infinities would give NaN, whose sign is not defined.
        return Let(type, is_smooth_ ? Pick({"Add", "Mul"}) : Pick({"Min", "Max"}),
                   {real(), real()});
      case Type::kTensor:
        if (choice == 0) return Pick({"f32[2]{1, -2}", "f32[0]{}", "f32[1]{3}"});
        if (choice == 1) return Let(type, "Concat", {tensor(), tensor()}, " {axis = 0}");
        if (choice == 2) return Let(type, "Slice", {tensor(), "i64[1]{1}", "i64[1]{4}"});
        if (choice == 3) {
          const Text source = tensor();
          return Let(type, "Compress", {source, "Greater(" + source + ", 0)"});
        }
        return Let(type, Make({Type::kEndo}, depth - 1), {tensor()});
      case Type::kCell:
        return Let(type, "ref", {integer()});
      case Type::kEndo:
        return Endo(depth);
      case Type::kFunction:
        return Function(type, depth);
      default:
        std::vector<Text> items;
        for (const Type& part : type.parts) items.push_back(Make(part, depth - 1));
        return Let(type, "tuple", items);
    }
  }

  Text Make(const Type& type, int depth) {
    std::vector<Text> known;
    for (const Variable& variable : scope_) {
      if (variable.type == type) known.push_back(variable.name);
    }
    if (!known.empty() && Below(depth > 0 ? 5 : 4) < (depth > 0 ? 1U : 3U)) return Pick(known);
    const Type thunk{Type::kFunction, {type}};
    switch (depth > 0 ? Below(14) : 14) {
      case 0:
        return Let(type, "switch",
                   {Make({Type::kBool}, depth - 1), Make(type, depth - 1), Make(type, depth - 1)});
      case 1:
      case 2:
        return Let(
            type,
            Let(thunk, "switch",
                {Make({Type::kBool}, depth - 1), Make(thunk, depth - 1), Make(thunk, depth - 1)}),
            {});
      case 3: {
        const Text index =
            Let({Type::kInt}, "Mod", {Make({Type::kInt}, depth - 1), Pick({"2", "-3", "2", "3"})});
        return Let(type, "switch_layer", {index, Make({Type::kTuple, {type, type}}, depth - 1)});
      }
      case 4:
        return Let(type, "getitem",
                   {Make({Type::kTuple, {AnyType(0), type}}, depth - 1), Pick({"1", "-1"})});
      case 5:
      case 6:
      case 7:
        return Call(type, depth);
      case 8:
        return Recursion(type, depth);
      default:
        return Literal(type, depth);
    }
  }

  std::mt19937 random_;
  std::vector<Variable> scope_;
  Text text_;
  int names_ = 0;
  bool is_smooth_ = false;  // No float decides anything, and all are moderate.
};

}  // namespace

// Most are small, since most faults show in those and they are quick.
std::string RandomProgram(uint32_t seed) { return Generator(seed).Program(seed % 8 == 1 ? 4 : 3); }

std::string RandomSmoothProgram(uint32_t seed, bool differentiates) {
  return Generator(seed).SmoothProgram(2 + static_cast<int>(seed % 2), differentiates);
}

}  // namespace anfer::test
