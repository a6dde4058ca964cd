// What Python programs and their gradients need beyond ONNX.
// docs/text-format.md gives their operands.

#include "ir/dialects/dialects.h"

namespace anfer::ir::dialects {
namespace {

constexpr OpRow kIntrinsicRows[] = {
    OpRow(op::kAccumulate, "Accumulate", kPure, kAnyTime, kAsTensors, kUnstated),
    OpRow(op::kAt, "At", kPure, kAnyTime, kAsTensors, kUnstated),
    OpRow(op::kCheck, "Check", kPure, kAnyTime, kAsTensors, kUnstated),
    OpRow(op::kCholesky, "Cholesky", kPure, kAnyTime, kAsTensors, kUnstated),
    OpRow(op::kCopy, "Copy", kPure, kNever, kAsTensors, kUnstated),
    OpRow(op::kDetach, "Detach", kPure, kNever, kAsTensors, kUnstated),
    OpRow(op::kDiagonal, "Diagonal", kPure, kAnyTime, kAsTensors, kUnstated),
    OpRow(op::kDim, "Dim", kPure, kNever, kAsTensors, kUnstated),
    OpRow(op::kDivide, "Divide", kPure, kNever, kAsTensors, kUnstated),
    OpRow(op::kExtents, "Extents", kPure, kAnyTime, kAsTensors, kUnstated),
    OpRow(op::kFill, "Fill", kPure, kAnyTime, kAsTensors, kUnstated),
    OpRow(op::kFloorDiv, "FloorDiv", kPure, kAnyTime, kAsTensors, kUnstated),
    OpRow(op::kGradient, "Gradient", kPure, kAnyTime, kAsTensors, kUnstated),
    OpRow(op::kItem, "Item", kPure, kWithIndices, kAsTensors, kUnstated),
    OpRow(op::kLength, "Length", kPure, kNever, kAsTensors, kUnstated),
    OpRow(op::kList, "List", kPure, kNever, kAsTensors, kUnstated),
    OpRow(op::kNew, "New", kImpure, kNever, kAsTensors, kUnstated),
    OpRow(op::kOpaque, "Opaque", kPure, kNever, kAsTensors, kUnstated),
    OpRow(op::kOrZeros, "OrZeros", kPure, kAnyTime, kAsTensors, kUnstated),
    OpRow(op::kPick, "Pick", kPure, kAnyTime, kAsTensors, kUnstated),
    OpRow(op::kPut, "Put", kPure, kAnyTime, kAsTensors, kUnstated),
    OpRow(op::kRead, "Read", kImpure, kNever, kAsTensors, kUnstated),
    OpRow(op::kRoundTo, "RoundTo", kPure, kAnyTime, kAsTensors, kUnstated),
    OpRow(op::kSame, "Same", kPure, kNever, kAsTensors, kUnstated),
    OpRow(op::kShiftLeft, "ShiftLeft", kPure, kAnyTime, kAsTensors, kUnstated),
    OpRow(op::kShiftRight, "ShiftRight", kPure, kAnyTime, kAsTensors, kUnstated),
    OpRow(op::kSolve, "Solve", kPure, kAnyTime, kAsTensors, kUnstated),
    OpRow(op::kSplice, "Splice", kPure, kAnyTime, kAsTensors, kUnstated),
    OpRow(op::kSpread, "Spread", kPure, kAnyTime, kAsTensors, kUnstated),
    OpRow(op::kSumTo, "SumTo", kPure, kAnyTime, kAsTensors, kUnstated),
    OpRow(op::kUnpick, "Unpick", kPure, kAnyTime, kAsTensors, kUnstated),
    OpRow(op::kUnwrap, "Unwrap", kPure, kAnyTime, kAsTensors, kUnstated),
    // Each application stands for a variable of its own, so two must stay two.
    OpRow(op::kVariable, "Variable", kImpure, kNever, kAsTensors, kUnstated),
    OpRow(op::kVector, "Vector", kPure, kNever, kAsTensors, kUnstated),
    OpRow(op::kWrite, "Write", kImpure, kAnyTime, kAsTensors, kUnstated),
};

}  // namespace

constexpr Dialect kAnfer = {.domain = kIntrinsics, .rows = kIntrinsicRows, .has_schemas = false};

}  // namespace anfer::ir::dialects
