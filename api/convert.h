#pragma once

// Between the public types and those of the layers beneath.

#include <string>

#include "analysis/engine/options.h"
#include "anfer/anfer.h"
#include "ir/diagnostic.h"
#include "ir/module.h"

namespace anfer::detail {

ANFER_API Diagnostic ToPublic(const ir::Diagnostic& diagnostic);
ANFER_API Size ToPublic(const ir::Dim& dim);
ANFER_API Type ToPublic(const ir::Type& type);

ANFER_API ir::DType ToInternal(DType dtype);
// Text that reads as a formula is one; any other is a name.
ANFER_API ir::Dim ToInternal(const Size& size);
ANFER_API ir::Type ToInternal(const Type& type);
ANFER_API analysis::Options ToInternal(const Options& options, const ir::Module& module);

[[noreturn]] ANFER_API void Fail(std::string code, std::string message);

// Runs `body`, turning the errors of the layers beneath into anfer::Error.
template <typename Body>
decltype(auto) Guarded(Body body) {
  try {
    return body();
  } catch (const ir::InputError& error) {
    throw Error(ToPublic(error.diagnostic()));
  }
}

}  // namespace anfer::detail
