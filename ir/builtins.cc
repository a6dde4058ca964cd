// The operators of the IR itself, which every program may use. docs/text-format.md describes them.

#include "ir/dialects/dialects.h"

namespace anfer::ir::dialects {
namespace {

constexpr OpRow kBuiltinRows[] = {
    OpRow(op::kTuple, "tuple", kPure, kAnyTime, kAsTensors, kUnstated),
    OpRow(op::kGetItem, "getitem", kPure, kAnyTime, kAsTensors, kUnstated),
    OpRow(op::kKeyword, "keyword", kPure, kAnyTime, kAsTensors, kUnstated),
    OpRow(op::kPartial, "partial", kPure, kAnyTime, kAsTensors, kUnstated),
    OpRow(op::kSwitch, "switch", kPure, kAnyTime, kAsTensors, kUnstated),
    OpRow(op::kSwitchLayer, "switch_layer", kPure, kAnyTime, kAsTensors, kUnstated),
    OpRow(op::kDispatch, "dispatch", kPure, kAnyTime, kAsTensors, kUnstated),
    OpRow(op::kRef, "ref", kImpure, kAnyTime, kAsTensors, kUnstated),
    OpRow(op::kLoad, "load", kImpure, kAnyTime, kAsTensors, kUnstated),
    OpRow(op::kAssign, "assign", kImpure, kAnyTime, kAsTensors, kUnstated),
    OpRow(op::kPrint, "print", kImpure, kAnyTime, kAsTensors, kUnstated),
    OpRow(op::kAssert, "assert", kImpure, kAnyTime, kAsTensors, kUnstated),
    OpRow(op::kDepend, "depend", kPure, kAnyTime, kAsTensors, kUnstated),
    OpRow(op::kUpdateState, "update_state", kPure, kAnyTime, kAsTensors, kUnstated),
    OpRow(op::kOrder, "order", kPure, kAnyTime, kAsTensors, kUnstated),
    OpRow(op::kFail, "fail", kPure, kAnyTime, kAsTensors, kUnstated),
};

}  // namespace

constexpr Dialect kBuiltins = {
    .domain = "", .rows = kBuiltinRows, .has_schemas = false, .baseline = 0, .newest = 0};

}  // namespace anfer::ir::dialects
