#pragma once

// Kernels and rewrites of your own, for Compiler::AddKernel and Compiler::AddRewrite.

#include <cstddef>
#include <cstdint>
#include <vector>

#include "anfer/compile.h"
#include "anfer/walk.h"

namespace anfer {

// One run of a custom operator. It is valid only during the kernel's call. An operand that is
// missing or of another kind throws, which fails the run.
class ANFER_API KernelCall {
 public:
  virtual ~KernelCall() = default;
  virtual const Operator& op() const = 0;
  virtual size_t size() const = 0;

  // Of a number, or of a tensor of one element. A boolean is 0 or 1.
  virtual int64_t Integer(size_t operand) const = 0;
  virtual double Real(size_t operand) const = 0;
  // Copies no element.
  virtual TensorView View(size_t operand) const = 0;
  // Of any operand.
  virtual Datum Copy(size_t operand) const = 0;
};

// One application in a program, which a rewrite may replace. It, and all views that it leads to,
// are valid only during the rewrite's call.
class ANFER_API RewriteSite {
 public:
  virtual ~RewriteSite() = default;
  virtual NodeView node() const = 0;

  // A new application, with the type and facts that its rule and the domains give. Its operands
  // must be known before the site's node runs. It is dropped unless the replacement needs it.
  virtual NodeView Apply(const Operator& op, const std::vector<NodeView>& operands) = 0;
  // A number, a string, a tensor or `none`.
  virtual NodeView Constant(const Datum& datum) = 0;
};

// One context for each graph, the entry first.
ANFER_API std::vector<ContextView> ContextsOf(const TypedProgram& program);

}  // namespace anfer
