#pragma once

// Between the public types and those of the layers beneath.

#include <optional>
#include <string>
#include <string_view>

#include "analysis/engine/options.h"
#include "analysis/symbolic/parse.h"
#include "anfer/anfer.h"
#include "ir/diagnostic.h"
#include "ir/limits.h"
#include "ir/module.h"

namespace anfer::detail {

ANFER_API Diagnostic ToPublic(const ir::Diagnostic& diagnostic);
ANFER_API Size ToPublic(const ir::Dim& dim);
ANFER_API Type ToPublic(const ir::Type& type);
ANFER_API Operator ToPublic(const ir::Primitive& primitive);

ANFER_API ir::DType ToInternal(DType dtype);
ir::Limits ToInternal(const Limits& limits);
// Text that reads as a formula is one; any other is a name.
ANFER_API ir::Dim ToInternal(const Size& size);
ANFER_API ir::Type ToInternal(const Type& type);
ANFER_API analysis::Options ToInternal(const Options& options, const ir::Module& module);

// These point into their argument's tensors, which they check.
ANFER_API ir::TensorLiteral ViewOf(const Tensor& tensor);
ANFER_API ir::TensorLiteral ViewOf(const TensorView& tensor);
ANFER_API ir::Primitive ViewOf(const Operator& op);
// With its tensors copied into the module.
ANFER_API ir::Primitive SavedIn(ir::Module& module, const Operator& op);

[[noreturn]] ANFER_API void Fail(std::string code, std::string message);
// Fails unless the type, met at this depth, has the items that its kind needs.
void CheckItems(const Type& type, int depth);
// Why the text is no formula over identifiers, if it is not.
std::optional<analysis::FormulaError> CheckFormula(std::string_view text);

[[noreturn]] void FailInFormula(std::string_view text, const analysis::FormulaError& error);
template <typename Id>
Id Checked(const analysis::Parsed<Id>& parsed, std::string_view text) {
  if (parsed.error) FailInFormula(text, *parsed.error);
  return parsed.id;
}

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
