#include <gtest/gtest.h>

#include <array>
#include <random>
#include <string>
#include <vector>

#include "analysis/domain/value_table.h"
#include "analysis/rules/rule.h"
#include "analysis/symbolic/algebra.h"
#include "ir/dialects/linked.h"
#include "ir/registry.h"
#include "ir/signature.h"

namespace anfer::analysis {
namespace {

using ir::Signature;
using ir::TypeSet;

// Every version of every operator that has a shape rule.
std::vector<ir::Primitive> EveryVersion() {
  std::vector<ir::Primitive> all;
  for (size_t at = 0; at < ir::OpIdCount(); ++at) {
    const auto id = static_cast<ir::OpId>(at);
    const ir::Dialect& dialect = ir::DialectOf(id);
    for (int version = 1; version <= dialect.newest; ++version) {
      const ir::Primitive primitive =
          ir::Resolved({std::string(dialect.domain), std::string(ir::RowOf(id).name), version});
      if (primitive.is_listed && primitive.signature != nullptr &&
          primitive.signature->since == version)
        all.push_back(primitive);
    }
  }
  return all;
}

TEST(OperatorTable, EveryVersionHasARule) {
  const std::vector<ir::Primitive> all = EveryVersion();
  EXPECT_GT(all.size(), ir::LinkedDialects().standard_signatures.size());
  for (const ir::Primitive& each : all) EXPECT_NE(FindRule(each), nullptr) << each.name;
}

// Applications that fit their signatures but are otherwise nonsense.
class Nonsense {
 public:
  ir::Primitive WithAttributes(ir::Primitive primitive) {
    const Signature& signature = *primitive.signature;
    if (ir::DecompositionOf(primitive) == nullptr && Pick(4) == 0) primitive.outputs = 2;
    for (std::string_view rest = signature.attributes; !rest.empty();) {
      const std::string_view word = ir::TakeWord(rest);
      const std::string name(word.substr(0, word.find(':')));
      const char type = word[name.size() + 1];
      if (!word.ends_with('!') && Pick(3) != 0) continue;
      std::vector<int64_t> list(Pick(5));
      for (int64_t& each : list) each = Number();
      if (type == 'i') primitive.attributes.push_back({name, Number()});
      if (type == 'f') primitive.attributes.push_back({name, static_cast<float>(Number())});
      if (type == 'I' || type == 'F') primitive.attributes.push_back({name, list});
      if (type == 's') primitive.attributes.push_back({name, name == "equation" ? "i...,i" : ""});
    }
    return primitive;
  }

  RuleOutcome Apply(const ir::Primitive& row) {
    std::vector<ValueId> operands;
    for (std::string_view rest = row.signature->inputs; !rest.empty();) {
      const std::string_view word = ir::TakeWord(rest);
      const TypeSet types = row.signature->types[word[0] - 'a'];
      operands.push_back(word.ends_with('?') && Pick(2) == 0 ? kNone : Operand(types));
      if (word.ends_with('*')) operands.push_back(Operand(types));
    }
    return ApplyRule(*FindRule(row), WithAttributes(row), operands,
                     {values_, algebra_, Pick(2) == 0});
  }

 private:
  size_t Pick(size_t count) { return random_() % count; }

  int64_t Number() {
    constexpr std::array<int64_t, 4> kExtremes = {INT64_MAX, INT64_MIN, INT32_MAX, 1000};
    return Pick(8) == 0 ? kExtremes[Pick(kExtremes.size())] : static_cast<int64_t>(Pick(6)) - 2;
  }

  SizeId Size(bool is_dim) {
    if (Pick(4) == 0)
      return Pick(4) == 0 ? SizeId{} : sizes_.OfSymbol({.name = Pick(2) == 0 ? "n" : "m"});
    const int64_t number = Number();
    return sizes_.Constant(is_dim && number < 0 ? 1 : number);
  }

  ValueId Operand(TypeSet types) {
    ir::DType dtype = ir::DType::kUnknown;
    for (const ir::DType each : {ir::DType::kBool, ir::DType::kFloat32, ir::DType::kInt64}) {
      if ((types & ir::TypeSetOf(each)) != 0) dtype = each;
    }
    if (Pick(12) == 0) return Pick(2) == 0 ? kUnknown : values_.UnrankedTensor(dtype);
    std::vector<SizeId> dims(Pick(2) == 0 ? Pick(2) : Pick(6));
    for (SizeId& dim : dims) dim = Size(true);
    AbstractValue value = {
        .kind = ValueKind::kTensor, .dtype = dtype, .has_rank = true, .dims = dims};
    const int64_t count = values_.StaticCount(value).value_or(0);
    std::vector<SizeId> elements(dtype == ir::DType::kInt64 && count <= 8 ? count : 0);
    for (SizeId& element : elements) element = Size(false);
    value.elements = elements;
    const ValueId tensor = values_.Intern(value);
    if ((types & ir::TypeSetOf(dtype)) != 0 || (types & ir::kSequenceTypes) == 0) return tensor;
    return Pick(2) == 0 ? values_.OpenList(tensor, Size(true))
                        : values_.Compound(ValueKind::kList, {&tensor, Pick(2)});
  }

  std::mt19937_64 random_{1};
  SizeTable sizes_;
  ValueTable values_{sizes_};
  Algebra algebra_{sizes_};
};

TEST(OperatorTable, NonsenseGetsAResultOrAProblem) {
  Nonsense nonsense;
  int results = 0;
  for (const ir::Primitive& row : EveryVersion()) {
    for (int trial = 0; trial < 100; ++trial) {
      const RuleOutcome outcome = nonsense.Apply(row);
      ASSERT_TRUE(outcome.result.valid()) << row.name;
      ASSERT_EQ(outcome.result == kFailed, outcome.problem.has_value()) << row.name;
      results += outcome.problem ? 0 : 1;
    }
  }
  EXPECT_GT(results, 15'000);
}

}  // namespace
}  // namespace anfer::analysis
