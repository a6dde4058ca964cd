#pragma once

// What each operator computes.

#include <cstring>
#include <map>
#include <stdexcept>
#include <string>
#include <vector>

#include "anfer/extend.h"
#include "arithmetic.h"

namespace tiny {

using anfer::Datum;
using Call = const anfer::KernelCall&;

inline Datum Exactly(Outcome outcome) {
  if (outcome.overflows) throw std::runtime_error("the integer overflows");
  return Datum::Of(outcome.value);
}

inline Datum Plus(Call call) { return Exactly(Add(call.Integer(0), call.Integer(1))); }
inline Datum Minus(Call call) { return Exactly(Subtract(call.Integer(0), call.Integer(1))); }
inline Datum Times(Call call) { return Exactly(Multiply(call.Integer(0), call.Integer(1))); }
inline Datum Less(Call call) { return {Datum::Kind::kBool, call.Integer(0) < call.Integer(1)}; }
inline Datum First(Call call) { return Datum::Of(call.Integer(0)); }
inline Datum Length(Call call) { return Datum::Of(call.View(0).shape[0]); }

inline Datum Fill(Call call) {
  constexpr int64_t kMaxLength = int64_t{1} << 28;
  const int64_t length = call.Integer(0);
  if (length < 0 || length > kMaxLength) throw std::runtime_error("no array has this length");
  return Datum::Of(anfer::Tensor::Ints(std::vector<int64_t>(length, call.Integer(1))));
}

inline Datum Check(Call call) {
  const int64_t index = call.Integer(1);
  if (index >= 0 && index < call.View(0).shape[0]) return Datum::Of(index);
  throw std::runtime_error("the index " + std::to_string(index) + " is out of range");
}

// Get and Set trust their index: it has passed Check, or is proved to be in range.
inline Datum Get(Call call) {
  int64_t item = 0;
  std::memcpy(&item, call.View(0).bytes.data() + call.Integer(1) * sizeof item, sizeof item);
  return Datum::Of(item);
}

inline Datum Set(Call call) {
  Datum array = call.Copy(0);
  const int64_t item = call.Integer(2);
  std::memcpy(array.tensor.bytes.data() + call.Integer(1) * sizeof item, &item, sizeof item);
  return array;
}

inline void AddKernels(anfer::Compiler& compiler) {
  const std::map<std::string, anfer::UserKernel> kernels = {
      {"Plus", Plus},     {"Minus", Minus},  {"Times", Times},  {"Less", Less}, {"Fill", Fill},
      {"Length", Length}, {"Check", Check},  {"Get", Get},      {"Set", Set},   {"Below", First},
      {"Above", First},   {"AtMost", First}, {"AtLeast", First}};
  for (const auto& [name, kernel] : kernels) compiler.AddKernel("tiny::" + name, kernel);
}

}  // namespace tiny
