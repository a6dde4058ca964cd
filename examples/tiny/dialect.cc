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

Datum First(Call call) { return Datum::Of(call.Integer(0)); }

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
};

std::vector<Row> Rows() {
  return {
      {"Plus", "ii", "i64",
       [](Call x) { return Exactly(__int128_t{x.Integer(0)} + x.Integer(1)); }},
      {"Minus", "ii", "i64",
       [](Call x) { return Exactly(__int128_t{x.Integer(0)} - x.Integer(1)); }},
      {"Times", "ii", "i64",
       [](Call x) { return Exactly(__int128_t{x.Integer(0)} * x.Integer(1)); }},
      {"Less", "ii", "bool",
       [](Call x) {
         return Datum{Datum::Kind::kBool, x.Integer(0) < x.Integer(1)};
       }},
      {"Below", "ii", "i64", First},
      {"Above", "ii", "i64", First},
      {"AtMost", "ii", "i64", First},
      {"AtLeast", "ii", "i64", First},
      {"Fill", "ii", "i64[?]", Fill},
      {"Length", "a", "i64", [](Call x) { return Datum::Of(x.View(0).shape[0]); }},
      {"Check", "ai", "i64", Check},
      {"Get", "ai", "i64", Get},
      {"Set", "aii", "i64[?]", Set},
  };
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
    rules.Add("tiny::" + row.name,
              [row, result = anfer::Type::Parse(row.result)](anfer::RuleCall& call) {
                std::string given;
                for (const anfer::Operand& input : call.inputs()) {
                  const anfer::Type::Kind kind = input.type.value_or(anfer::Type()).kind;
                  given += kind == anfer::Type::Kind::kScalar   ? 'i'
                           : kind == anfer::Type::Kind::kTensor ? 'a'
                                                                : '?';
                }
                if (given != row.operands)
                  throw std::runtime_error("wrong operands for " + row.name);
                return std::vector<anfer::Operand>{result};
              });
    compiler.AddKernel("tiny::" + row.name, row.kernel);
  }
  compiler.AddRewrite("drop-checks", DropCheck);
  compiler.AddRewrite("drop-assumptions", DropAssumption);
}

}  // namespace tiny
