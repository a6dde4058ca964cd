#include "analysis/domain/join.h"

#include <gtest/gtest.h>

#include <array>
#include <random>

#include "analysis/domain/describe.h"
#include "analysis/engine/keys.h"
#include "ir/builder.h"

namespace anfer::analysis {
namespace {

using ir::DType;

class Joins : public testing::Test {
 protected:
  Joins() {
    for (const std::string_view name : {"f", "g"}) module_.AddGraph(name);
  }

  int Below(int limit) { return static_cast<int>(random_() % limit); }

  SizeId AnySize() {
    if (Below(2) == 0) return SmallSize(Below(3));
    return sizes_.OfSymbol({.name = Below(2) == 0 ? "n" : "m"});
  }

  ValueId AnyTensor(DType dtype) {
    SizeList dims(Below(8) == 0 ? 1 : 2);
    for (SizeId& dim : dims) dim = AnySize();
    return values_.Tensor(dtype, dims);
  }

  // Values of one `family` can be joined.
  ValueId AnyValue(uint32_t family, int depth = 2) {
    ValueList parts;
    switch (family % (depth == 0 ? 3 : 6)) {
      case 0:
        return AnyTensor(DType::kFloat32);
      case 1:
        return values_.Scalar(DType::kInt64, AnySize());
      case 2:
        return values_.FloatScalar(std::array{0.0, -0.0, 1.0, std::nan("")}[Below(4)]);
      case 3:
        for (uint32_t at = 0; at < family / 6 % 4; ++at) {
          parts.push_back(AnyValue(family / 24 + at, depth - 1));
        }
        return values_.Tuple(parts);
      case 4:
        for (int count = Below(3); count > 0; --count) parts.push_back(AnyTensor(DType::kInt8));
        return values_.Compound(ValueKind::kList, parts);
      default:
        parts = {AnyValue(family / 6, depth - 1)};
        parts = {values_.Compound(ValueKind::kClosure, parts, Below(2))};
        return values_.Compound(ValueKind::kFunction, parts);
    }
  }

  ValueId Join(ValueId a, ValueId b) { return Joiner(domain_, fresh_)(a, b); }
  // Equal for values that are equal up to renaming.
  ValueId Canonical(ValueId value) { return CanonicalKey(domain_, value).key; }
  // A fresh size in a part that only some of the joined values have, a function or a list's item,
  // keeps its name and its ties in one order of joins and not in another. Either answer is sound.
  ValueId Comparable(ValueId value) {
    const bool has_open_list = Text(value).find("list<") != std::string::npos;
    if (!values_[value].has_functions && !has_open_list) return Canonical(value);
    return Substitute(domain_, value,
                      [&](SizeId id) { return sizes_.HasLocal(id) ? SizeId{} : id; });
  }
  std::string Text(ValueId value) { return Describe(values_, module_, value); }

  std::mt19937 random_{1};
  ir::Module module_;
  SizeTable sizes_;
  ValueTable values_{sizes_};
  Algebra algebra_{sizes_};
  Domain domain_{values_, algebra_};
  FreshSizes fresh_{sizes_, 0};
};

TEST_F(Joins, ObeyTheLatticeLawsUpToRenaming) {
  for (int round = 0; round < 3000; ++round) {
    const uint32_t family = random_();
    const ValueId a = AnyValue(family);
    const ValueId b = AnyValue(family);
    const ValueId c = AnyValue(family);
    SCOPED_TRACE(Text(a) + " | " + Text(b) + " | " + Text(c));
    ASSERT_EQ(Join(a, a), a);
    ASSERT_EQ(Join(a, kBottom), a);
    ASSERT_EQ(Join(kBottom, a), a);
    ASSERT_EQ(Canonical(Join(a, b)), Canonical(Join(b, a)));
    ASSERT_EQ(Comparable(Join(Join(a, b), c)), Comparable(Join(a, Join(b, c))));
    ASSERT_EQ(Comparable(Join(Join(a, b), b)), Comparable(Join(a, b)));
  }
}

TEST_F(Joins, EachSideIsTheJoinWithItsOwnSizesPutBack) {
  for (int round = 0; round < 1000; ++round) {
    std::array<ValueId, 2> sides;
    for (ValueId& side : sides) {
      const std::array dims = {AnySize(), AnySize(), AnySize()};
      side = values_.Tuple({{values_.Tensor(DType::kFloat32, dims), AnyValue(1)}});
    }
    FreshSizes fresh{sizes_, 0};
    Joiner join(domain_, fresh);
    const ValueId joined = join(sides[0], sides[1]);
    for (const bool is_left : {true, false}) {
      const ValueId back = Substitute(domain_, joined, [&](SizeId id) {
        const Symbol& symbol = *sizes_.AsSymbol(id);
        if (!fresh.Owns(symbol)) return id;
        const SizeId size =
            is_left ? join.pairs()[symbol.index].left : join.pairs()[symbol.index].right;
        EXPECT_LE(symbol.bounds.lower, algebra_.Bounds(size).lower);
        EXPECT_GE(symbol.bounds.upper, algebra_.Bounds(size).upper);
        return size;
      });
      ASSERT_EQ(back, sides[is_left ? 0 : 1]);
    }
  }
}

TEST_F(Joins, ABoundThatMovesTwiceIsDropped) {
  const auto bounds_after = [&](std::initializer_list<int64_t> numbers) {
    ValueId widened = kBottom;
    for (const int64_t number : numbers) {
      widened = WidenedResult(domain_, widened, values_.Scalar(DType::kInt64, SmallSize(number)));
    }
    return algebra_.Bounds(values_[widened].elements[0]);
  };
  EXPECT_EQ(bounds_after({3, 5, 4}), (Interval{3, 5}));
  EXPECT_EQ(bounds_after({3, 5, 6}), (Interval{3, Interval::kNoUpper}));
  EXPECT_EQ(bounds_after({3, 5, -1}), (Interval{Interval::kNoLower, 5}));
}

TEST_F(Joins, BroadeningForgetsNumbersAndKeepsShapes) {
  const std::array dims = {sizes_.OfSymbol({.name = "n"}), SmallSize(3)};
  const ValueId bound = values_.Scalar(DType::kInt64, SmallSize(1));
  const ValueId closure = values_.Compound(ValueKind::kClosure, {&bound, 1}, 0);
  const ValueId value =
      values_.Tuple({{values_.FloatScalar(2), values_.Tensor(DType::kFloat32, dims),
                      values_.Compound(ValueKind::kFunction, {&closure, 1})}});
  EXPECT_EQ(Text(Broaden(values_, value)), "(f64, f32[n, 3], @f<i64>)");
}

}  // namespace
}  // namespace anfer::analysis
