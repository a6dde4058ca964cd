#pragma once

#include "anfer/profile.h"

namespace anfer::detail {

// Spells the profile's inputs for trtexec and for ONNX Runtime, or notes why that cannot be done.
void SpellProfile(Profile& profile);

}  // namespace anfer::detail
