#pragma once

// A user's domain as the engine sees it, without the type of its facts. anfer/domain.h says what
// each function must do.

#include <absl/functional/function_ref.h>

#include <any>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "analysis/domain/renaming.h"
#include "ir/diagnostic.h"
#include "ir/module.h"
#include "ir/primitive.h"

namespace anfer::analysis {

// One application of an operator, for which a domain gives the facts of the outputs.
struct TransferCall {
  const Domain& domain;
  const ir::Primitive& primitive;
  std::span<const ValueId> operands;
  std::span<const FactsId> operand_facts;  // What holds of all that each operand contains.
  std::span<const ValueId> outputs;
  absl::FunctionRef<void(ir::Severity, std::string code, std::string message)> report;
};

// Where a constant tensor lies. The module is null for any other constant.
struct TensorSource {
  const ir::Module* module = nullptr;
  ir::TensorId id;
};

class UserDomain {
 public:
  using Fact = std::any;
  // Gives a tensor's elements, which stay valid for the call. They are read only if asked for.
  using Bytes = absl::FunctionRef<std::string_view()>;

  virtual ~UserDomain() = default;

  virtual Fact Top() const = 0;
  virtual size_t Hash(const Fact& fact) const = 0;
  virtual bool Equal(const Fact& a, const Fact& b) const = 0;
  virtual Fact Join(const Fact& a, const Fact& b) const = 0;
  virtual Fact Widen(const Fact& older, const Fact& newer) const = 0;
  virtual bool HasInfiniteChains() const = 0;
  virtual Fact Select(const Fact& selector, const Fact& chosen) const = 0;
  virtual Fact AtCall(const Fact& argument) const = 0;
  virtual std::optional<bool> Decide(const Fact& condition) const = 0;
  virtual std::string Describe(const Fact& fact) const = 0;

  // Of a constant that is no number, tensor or string, such as a function.
  virtual Fact OfStructure() const = 0;
  virtual Fact OfConstant(const Domain& domain, ValueId value, Bytes bytes,
                          TensorSource source) const = 0;
  virtual Fact OfInput(const Domain& domain, std::string_view name, ValueId value) const = 0;
  // One fact for each output. `position` is this domain's among those of the analysis.
  virtual std::vector<Fact> Transfer(const TransferCall& call, size_t position) const = 0;
};

}  // namespace anfer::analysis
