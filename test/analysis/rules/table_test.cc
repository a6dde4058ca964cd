#include <gtest/gtest.h>

#include <array>
#include <random>
#include <string>
#include <vector>

#include "analysis/domain/value_table.h"
#include "analysis/rules/op_def.h"
#include "analysis/rules/rule.h"
#include "analysis/symbolic/algebra.h"

namespace anfer::analysis {
namespace {

TEST(OperatorTable, EverySignatureHasARule) {
  for (const std::span<const Signature> signatures : {StandardSignatures(), RuntimeSignatures()}) {
    for (const Signature& each : signatures) {
      const OpDef* row = FindRule({std::string(each.domain), std::string(each.name), each.since});
      EXPECT_TRUE(row != nullptr && row->signature == &each) << each.name;
    }
  }
}

TEST(OperatorTable, FindsTheNewestVersionThatIsNotNewer) {
  const auto since = [](const char* name, int version) {
    const OpDef* row = FindRule({.name = name, .version = version});
    return row == nullptr ? 0 : row->signature->since;
  };
  EXPECT_EQ(since("Gemm", 12), 11);
  EXPECT_EQ(since("Gemm", ir::kNewestOpset), 13);
  EXPECT_EQ(since("Gemm", 28), 13);
  EXPECT_EQ(since("Gemm", 29), 0);
  EXPECT_EQ(since("Relu", 29), 14);
  EXPECT_EQ(since("Relu", 30), 0);
  EXPECT_EQ(since("Gelu", 19), 0);
  EXPECT_EQ(since("Nothing", 19), 0);
}

TEST(OperatorTable, OnlyWhatIsListedAsRepeatableIsNotRandom) {
  EXPECT_FALSE(ir::IsRandom({"", "Gelu", 20}));
  EXPECT_FALSE(ir::IsRandom({"com.microsoft", "Gelu", 1}));
  EXPECT_TRUE(ir::IsRandom({"com.microsoft", "BiasDropout", 1}));
  EXPECT_TRUE(ir::IsRandom({"vendor", "Gelu", 1}));
}

// Applications that fit their signatures but are otherwise nonsense.
class Nonsense {
 public:
  ir::Primitive PrimitiveFor(const Signature& signature) {
    ir::Primitive primitive = {.domain = std::string(signature.domain),
                               .name = std::string(signature.name),
                               .version = signature.since,
                               .outputs = 1 + static_cast<int>(Pick(4) / 3)};
    for (std::string_view rest = signature.attributes; !rest.empty();) {
      const std::string_view word = TakeWord(rest);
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

  RuleOutcome Apply(const OpDef& row) {
    std::vector<ValueId> operands;
    for (std::string_view rest = row.signature->inputs; !rest.empty();) {
      const std::string_view word = TakeWord(rest);
      const TypeSet types = row.signature->types[word[0] - 'a'];
      operands.push_back(word.ends_with('?') && Pick(2) == 0 ? kNone : Operand(types));
      if (word.ends_with('*')) operands.push_back(Operand(types));
    }
    return ApplyRule(row, PrimitiveFor(*row.signature), operands,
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
      if ((types & TypeSetOf(each)) != 0) dtype = each;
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
    if ((types & TypeSetOf(dtype)) != 0 || (types & kSequenceTypes) == 0) return tensor;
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
  for (const OpDef& row : OperatorTable()) {
    for (int trial = 0; trial < 100; ++trial) {
      const RuleOutcome outcome = nonsense.Apply(row);
      ASSERT_TRUE(outcome.result.valid()) << row.signature->name;
      ASSERT_EQ(outcome.result == kFailed, outcome.problem.has_value()) << row.signature->name;
      results += outcome.problem ? 0 : 1;
    }
  }
  EXPECT_GT(results, 15'000);
}

}  // namespace
}  // namespace anfer::analysis
