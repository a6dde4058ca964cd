#pragma once

// Between the public data and the VM's values.

#include "anfer/runtime.h"
#include "vm/value.h"

namespace anfer::detail {

Tensor ToPublic(const vm::Tensor& tensor);
// A function becomes the string "function", and a reference or optional what it holds.
Datum ToPublic(const vm::RuntimeValue& value);
// A reference or an optional becomes what it holds.
SharedDatum ToShared(vm::RuntimeValue value);
vm::RuntimeValue ToInternal(const Datum& datum);

}  // namespace anfer::detail
