#include "ir/dialects/linked.h"

#include "ir/dialects/dialects.h"

namespace anfer::ir {
namespace {

constexpr const Dialect* kDialects[] = {
    &dialects::kAnfer,    &dialects::kOnnx,      &dialects::kMl,   &dialects::kPreview,
    &dialects::kTraining, &dialects::kMicrosoft, &dialects::kNchwc};

constexpr Signature kStandard[] = {
#include "ir/dialects/signatures_standard.inc"
};

constexpr Signature kRuntime[] = {
#include "ir/dialects/signatures_runtime.inc"
};

}  // namespace

DialectSet LinkedDialects() { return {kDialects, kStandard, kRuntime}; }

}  // namespace anfer::ir
