#pragma once

// Drawings for Graphviz of one part of a program.

#include <cstdint>
#include <string>

#include "anfer/export.h"

namespace anfer {

class Executable;  // These two are in anfer/compile.h.
class TypedProgram;
class Result;  // In anfer/result.h.

struct DotOptions {
  // The name of a value or of its node. If it is empty, the whole program is drawn.
  std::string around;
  // How many steps the drawing goes from there, both towards the inputs and towards the outputs.
  uint32_t depth = 3;
};

// They throw Error if nothing has the name. The last two are part of anfer::compile.
ANFER_API std::string ToDot(const Result& result, const DotOptions& options);
ANFER_API std::string ToDot(const TypedProgram& program, const DotOptions& options);
ANFER_API std::string ToDot(const Executable& code, const DotOptions& options);

}  // namespace anfer
