#include "dialect.h"

#include <cstring>
#include <stdexcept>

#include "anfer/extend.h"
#include "intervals.h"

namespace tiny {
namespace {

using anfer::Datum;
using Call = const anfer::KernelCall&;

constexpr int64_t kMaxLength = int64_t{1} << 28;

Datum Exactly(__int128_t number) {
  if (number != static_cast<int64_t>(number)) throw std::runtime_error("the integer overflows");
  return Datum::Of(static_cast<int64_t>(number));
}

Datum Plus(Call call) { return Exactly(__int128_t{call.Integer(0)} + call.Integer(1)); }
Datum Minus(Call call) { return Exactly(__int128_t{call.Integer(0)} - call.Integer(1)); }
Datum Times(Call call) { return Exactly(__int128_t{call.Integer(0)} * call.Integer(1)); }
Datum Less(Call call) { return {Datum::Kind::kBool, call.Integer(0) < call.Integer(1)}; }
Datum First(Call call) { return Datum::Of(call.Integer(0)); }
Datum Length(Call call) { return Datum::Of(call.View(0).shape[0]); }

Datum Fill(Call call) {
  const int64_t length = call.Integer(0);
  if (length < 0 || length > kMaxLength) throw std::runtime_error("no array has this length");
  return Datum::Of(anfer::Tensor::Ints(std::vector<int64_t>(length, call.Integer(1))));
}

Datum Check(Call call) {
  const int64_t index = call.Integer(1);
  if (index >= 0 && index < call.View(0).shape[0]) return Datum::Of(index);
  throw std::runtime_error("the index " + std::to_string(index) + " is out of range");
}

// Get and Set trust their index: it has passed Check, or is proved to be in range.
Datum Get(Call call) {
  int64_t item = 0;
  std::memcpy(&item, call.View(0).bytes.data() + call.Integer(1) * sizeof item, sizeof item);
  return Datum::Of(item);
}

Datum Set(Call call) {
  Datum array = call.Copy(0);
  const int64_t item = call.Integer(2);
  std::memcpy(array.tensor.bytes.data() + call.Integer(1) * sizeof item, &item, sizeof item);
  return array;
}

struct Row {
  std::string name;
  std::string operands;  // An `i` for an integer, and an `a` for an array.
  std::string result;
  anfer::UserKernel kernel;
  bool may_fail;
};

std::vector<Row> Rows() {
  return {{"Plus", "ii", "i64", Plus, true},     {"Minus", "ii", "i64", Minus, true},
          {"Times", "ii", "i64", Times, true},   {"Less", "ii", "bool", Less, false},
          {"Below", "ii", "i64", First, false},  {"Above", "ii", "i64", First, false},
          {"AtMost", "ii", "i64", First, false}, {"AtLeast", "ii", "i64", First, false},
          {"Fill", "ii", "i64[?]", Fill, true},  {"Length", "a", "i64", Length, false},
          {"Check", "ai", "i64", Check, true},   {"Get", "ai", "i64", Get, false},
          {"Set", "aii", "i64[?]", Set, false}};
}

std::vector<anfer::Operand> Infer(const Row& row, anfer::RuleCall& call) {
  using Kind = anfer::Type::Kind;
  std::string given;
  for (const anfer::Operand& input : call.inputs()) {
    const Kind kind = input.type.value_or(anfer::Type()).kind;
    given += kind == Kind::kScalar ? 'i' : kind == Kind::kTensor ? 'a' : '?';
  }
  if (given != row.operands) throw std::runtime_error("wrong operands for " + row.name);
  return {anfer::Type::Parse(row.result)};
}

std::optional<anfer::NodeView> DropCheck(anfer::RewriteSite& site) {
  if (site.node().op().value_or(anfer::Operator()).name != "tiny::Check") return std::nullopt;
  const std::vector<anfer::NodeView> operands = site.node().operands();
  const Intervals::Fact index = operands[1].FactOf<Intervals>();
  if (index.low < 0 || index.high >= operands[0].FactOf<Intervals>().low) return std::nullopt;
  return operands[1];
}

std::optional<anfer::NodeView> DropAssumption(anfer::RewriteSite& site) {
  const std::string name = site.node().op().value_or(anfer::Operator()).name;
  const bool assumes =
      name == "tiny::Below" || name == "tiny::Above" || name.starts_with("tiny::At");
  return assumes ? std::optional(site.node().operands()[0]) : std::nullopt;
}

}  // namespace

void AddDialect(anfer::Rules& rules, anfer::Compiler& compiler) {
  for (const Row& row : Rows()) {
    rules.Add("tiny::" + row.name, std::bind_front(Infer, row));
    rules.SetTraits("tiny::" + row.name, {.is_pure = true, .may_fail = row.may_fail});
    compiler.AddKernel("tiny::" + row.name, row.kernel);
  }
  compiler.AddRewrite("drop-checks", DropCheck);
  compiler.AddRewrite("drop-assumptions", DropAssumption);
}

}  // namespace tiny
