#pragma once

#include <memory>
#include <optional>
#include <span>

#include "analysis/domain/value.h"
#include "analysis/support/intern_table.h"
#include "ir/tensor_literal.h"

namespace anfer::analysis {

class FactTable;
class SizeTable;

// The interner of abstract values. Thread-safe; references to values never dangle.
class ValueTable {
 public:
  explicit ValueTable(SizeTable& sizes, std::shared_ptr<FactTable> facts = nullptr);

  SizeTable& sizes() const { return *sizes_; }
  // Null unless the analysis has users' domains.
  FactTable* facts() const { return facts_.get(); }
  ValueId WithoutFacts(ValueId id) const {
    const ValueId plain = (*this)[id].without_facts;
    return plain.valid() ? plain : id;
  }
  const AbstractValue& operator[](ValueId id) const { return table_[id.index]; }
  size_t Bytes() const { return table_.Bytes(); }
  uint64_t NanosecondsWaited() const { return table_.NanosecondsWaited(); }

  // Copies what `value` points to. Contents of which nothing is known are dropped, and so is the
  // range of a tensor whose elements are all known.
  ValueId Intern(AbstractValue value);

  ValueId Tensor(ir::DType dtype, std::span<const SizeId> dims);
  ValueId UnrankedTensor(ir::DType dtype);
  ValueId Scalar(ir::DType dtype, SizeId value = {});
  ValueId FloatScalar(double value);
  ValueId String(std::string_view text);
  ValueId Tuple(std::span<const ValueId> items) { return Compound(ValueKind::kTuple, items); }
  ValueId OpenList(ValueId item, SizeId length);
  ValueId Compound(ValueKind kind, std::span<const ValueId> children, uint32_t tag = 0);
  // The contents of a small tensor or the range of an index table; weights are not read.
  ValueId FromLiteral(const ir::TensorLiteral& literal);

  // The element count of a tensor whose dims are all numbers.
  std::optional<int64_t> StaticCount(const AbstractValue& tensor) const;
  // How many elements of the value may have fresh names; 0 unless it is a short integer vector.
  size_t NameableElements(const AbstractValue& value) const;

 private:
  ValueId InternWithoutFacts(AbstractValue value);
  void Derive(AbstractValue& value) const;

  SizeTable* sizes_;
  std::shared_ptr<FactTable> facts_;
  InternTable<AbstractValue> table_;
};

}  // namespace anfer::analysis
