#pragma once

#include <cstdint>
#include <string>

namespace anfer::test {

// The text of a well-typed program that always ends, with closures, partials, keywords, selectors,
// recursion, references and prints. Its entry takes (i64, bool, f32[m]). A run may still fail, by
// overflow, a division by zero, an index or an assertion.
std::string RandomProgram(uint32_t seed);

// Likewise, of (i64, bool, f64). It gives a smooth function of the float, or else its derivative.
std::string RandomSmoothProgram(uint32_t seed, bool differentiates);

}  // namespace anfer::test
