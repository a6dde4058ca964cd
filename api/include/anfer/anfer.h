#pragma once

// Type and shape inference: the whole of the anfer::infer library.

#include "anfer/builder.h"
#include "anfer/cost.h"
#include "anfer/engine.h"
#include "anfer/error.h"
#include "anfer/operator.h"
#include "anfer/program.h"
#include "anfer/result.h"
#include "anfer/sizes.h"
#include "anfer/type.h"

namespace anfer {

// "0.1.0".
ANFER_API const char* Version();

}  // namespace anfer
