#pragma once

#include <cstdint>
#include <string>

namespace anfer::test {

// The text of a well-typed program that always ends, with closures, partials, keywords, selectors,
// recursion, references and prints. Its entry takes (i64, bool, f32[m]). A run may still fail, by
// overflow, a division by zero, an index or an assertion.
std::string RandomProgram(uint32_t seed);

}  // namespace anfer::test
