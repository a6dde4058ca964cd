#pragma once

// Arithmetic on scalars, which are numbers as in Python but of 64 bits: overflow and division by
// zero are errors.

#include <cstdint>

#include "ir/primitive.h"
#include "vm/value.h"

namespace anfer::vm {

enum class ScalarOp : uint8_t {
  kNone,
  kAdd,
  kSub,
  kMul,
  kDiv,
  kMod,
  kTruncatedMod,
  kPow,
  kMin,
  kMax,
  kFloorDiv,
  kDivide,  // As floats are divided in NumPy, with no error.
  kBitwiseAnd,
  kBitwiseOr,
  kBitwiseXor,
  kShiftLeft,
  kShiftRight,
  kEqual,
  kLess,
  kLessOrEqual,
  kGreater,
  kGreaterOrEqual,
  kAnd,
  kOr,
  kXor,
  // The rest take one operand.
  kNeg,
  kAbs,
  kNot,
  kToBool,
  kToInt,
  kToFloat,
  kSqrt,
  kExp,
  kLog,
  kSin,
  kCos,
  kTanh,
  kFloor,
};

// kNone if the primitive has no form of its own for scalars.
ScalarOp ScalarOpOf(const ir::Primitive& primitive);
constexpr bool IsUnary(ScalarOp op) { return op >= ScalarOp::kNeg; }

// A unary operation ignores `b`. Throws KernelError.
RuntimeValue ApplyScalarOp(ScalarOp op, const RuntimeValue& a, const RuntimeValue& b);

// The float nearest to the exact rounding of a number, ties to even. Throws KernelError.
double RoundToDecimals(double number, int64_t decimals);

}  // namespace anfer::vm
