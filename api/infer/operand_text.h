#pragma once

#include <string>
#include <string_view>

#include "analysis/domain/renaming.h"
#include "analysis/symbolic/algebra.h"
#include "analysis/symbolic/format.h"
#include "anfer/operator.h"
#include "ir/hash_tables.h"

namespace anfer::detail {

// Carries the operands of one application between abstract values and the public types, in which
// sizes are text.
class ANFER_API OperandText {
 public:
  enum class Author : uint8_t {
    // A custom rule. It sees a name for every symbol, and may use only those.
    kRule,
    // A host that infers one operator. It brings its own names, and all other sizes are unknown.
    kHost,
  };

  OperandText(analysis::ValueTable& values, const analysis::Algebra& algebra, Author author)
      : values_(values), algebra_(algebra), author_(author) {}

  Size Show(analysis::SizeId size);
  Operand Show(analysis::ValueId value);
  // Empty if the author would not know one of its names.
  std::string Show(analysis::ConditionId condition);

  // These throw anfer::Error.
  analysis::SizeId Read(const Size& size);
  analysis::ValueId Read(const Operand& operand);
  analysis::ConditionId ReadCondition(const std::string& condition);

 private:
  Type TypeOf(analysis::ValueId value);
  analysis::Naming Naming();
  std::string NameOf(analysis::SizeId symbol);
  analysis::SizeId Resolve(std::string_view name);
  analysis::SizeId ReadDim(const Size& size, bool stands_for_many);
  analysis::ValueId Read(const Type& type, int depth, bool stands_for_many);

  analysis::ValueTable& values_;
  const analysis::Algebra& algebra_;
  Author author_;
  ir::HashMap<std::string, analysis::SizeId> symbols_;
  ir::HashMap<analysis::SizeId, std::string> local_names_;
  uint32_t unknowns_ = 0;
};

// One value as a host sees it.
inline Operand OperandOf(const analysis::Domain& domain, analysis::ValueId value) {
  return OperandText(domain.values, domain.algebra, OperandText::Author::kHost).Show(value);
}

}  // namespace anfer::detail
