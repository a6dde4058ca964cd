// Axis maps against brute force: the kernels run on permuted and on changed operands.

#include "analysis/axes/axis_map.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <random>
#include <string>
#include <vector>

#include "analysis/domain/value_table.h"
#include "analysis/symbolic/algebra.h"
#include "vm/kernels/kernel.h"

namespace anfer::analysis {
namespace {

using Ints = std::vector<int64_t>;
using Role = AxisMap::Role;
using Tensors = std::vector<vm::Tensor>;

// Random floats between 1 and 2.
vm::Tensor Floats(vm::Dims dims) {
  static std::mt19937 random(1);
  vm::Tensor tensor = vm::Tensor::Uninitialized(ir::DType::kFloat32, std::move(dims));
  std::generate_n(tensor.mutable_data<float>(), tensor.count(),
                  [] { return std::uniform_real_distribution<float>(1, 2)(random); });
  return tensor;
}

vm::Tensor Vector(const Ints& values) { return vm::Tensor::OfIntegers(values); }

// In einsum's notation, followed by the reduced factors after "+" and the mixed ones after "~".
std::string Spell(const AxisMap& map) {
  std::map<uint32_t, char> letters;
  std::map<Role, std::string> by_role;
  const auto spell = [&](const std::vector<AxisMap::Axes>& tensors) {
    std::string text;
    for (const AxisMap::Axes& tensor : tensors) {
      if (&tensor != tensors.data()) text += ',';
      for (const AxisMap::Axis& axis : tensor) {
        std::string word;
        for (const uint32_t factor : axis) {
          const auto [entry, is_new] =
              letters.try_emplace(factor, static_cast<char>('a' + letters.size()));
          if (is_new) by_role[map.factors[factor].role] += entry->second;
          word += entry->second;
        }
        text += word.size() == 1 ? word : word.empty() ? "1" : "(" + word + ")";
      }
    }
    return text;
  };
  std::string text = spell(map.operands);
  text += "->" + spell(map.results);
  if (by_role.contains(Role::kReduced)) text += " +" + by_role[Role::kReduced];
  return by_role.contains(Role::kMixed) ? text + " ~" + by_role[Role::kMixed] : text;
}

class AxisMaps : public testing::Test {
 protected:
  std::optional<AxisMap> MapOf(const ir::Primitive& primitive,
                               const std::vector<ValueId>& operands) {
    const ValueId result =
        ApplyRule(*FindRule(primitive), primitive, operands, environment_).result;
    return AxisMapOf(primitive, operands, result, environment_);
  }

  // Returns the map without its factors of size 1, after holding it against the kernel.
  std::string Checked(const ir::Primitive& primitive, const Tensors& operands) {
    SCOPED_TRACE(primitive.name);
    std::vector<ValueId> types;
    for (const vm::Tensor& each : operands) types.push_back(values_.FromLiteral(each.literal()));
    const std::optional<AxisMap> map = MapOf(primitive, types);
    if (!map) return "none";
    map_ = *map;
    const Tensors results = RunKernel(primitive, operands);
    for (uint32_t factor = 0; factor < map_.factors.size(); ++factor) {
      const Role role = map_.factors[factor].role;
      if (role == Role::kMixed) continue;
      const Tensors moved = RunKernel(primitive, Rotated(operands, map_.operands, factor));
      ExpectNear(moved, Rotated(results, map_.results, factor), map_.results, factor, -1);
      if (role == Role::kReduced) continue;
      const Tensors changed = RunKernel(primitive, Overwritten(operands, factor));
      ExpectNear(changed, results, map_.results, factor, 0);
    }
    const auto is_unit = [&](uint32_t factor) { return SizeOf(factor) == 1; };
    AxisMap shown = map_;
    for (auto* tensors : {&shown.operands, &shown.results}) {
      for (AxisMap::Axes& axes : *tensors) {
        for (AxisMap::Axis& axis : axes) std::erase_if(axis, is_unit);
      }
    }
    return Spell(shown);
  }

  std::string Checked(ir::OpId id, const Tensors& operands,
                      std::vector<ir::Attribute> attributes = {}, int outputs = 1) {
    return Checked(ir::MakePrimitive(id, ir::kNewestOpset, std::move(attributes), outputs),
                   operands);
  }

  SizeTable sizes_;
  ValueTable values_{sizes_};
  Algebra algebra_{sizes_};

 private:
  static Tensors RunKernel(const ir::Primitive& primitive, const Tensors& operands) {
    std::vector<const vm::Tensor*> inputs;
    for (const vm::Tensor& each : operands) inputs.push_back(&each);
    Tensors results(primitive.outputs);
    vm::PrepareKernel(primitive)->Run(inputs, results);
    return results;
  }

  int64_t SizeOf(uint32_t factor) const { return *sizes_.AsConstant(map_.factors[factor].size); }

  // How far apart the factor's indices lie in the tensor; once for each time that it occurs.
  Ints StridesOf(const vm::Tensor& tensor, const AxisMap::Axes& axes, uint32_t factor) const {
    Ints strides;
    int64_t stride = 1;
    for (size_t axis = axes.size(); axis-- > 0;) {
      const int64_t before = stride;
      for (auto each = axes[axis].rbegin(); each != axes[axis].rend(); ++each) {
        if (*each == factor) strides.push_back(stride);
        stride *= SizeOf(*each);
      }
      EXPECT_EQ(stride, before * tensor.dims()[axis]);
    }
    return strides;
  }

  // Each element at an index of the factor comes from the one that `pick` gives for that index.
  template <typename Pick>
  Tensors Moved(Tensors tensors, const std::vector<AxisMap::Axes>& axes, uint32_t factor,
                Pick pick) const {
    for (size_t at = 0; at < tensors.size(); ++at) {
      const vm::Tensor source = tensors[at];
      tensors[at] = vm::Tensor::Copy(source.literal());
      const int64_t width = ir::BitWidth(source.dtype()) / 8;
      const Ints strides = StridesOf(source, axes[at], factor);
      for (int64_t to = 0; to < source.count(); ++to) {
        int64_t from = to;
        for (const int64_t stride : strides) {
          const int64_t index = to / stride % SizeOf(factor);
          from += (pick(index) - index) * stride;
        }
        std::copy_n(source.data() + from * width, width, tensors[at].mutable_data() + to * width);
      }
    }
    return tensors;
  }

  Tensors Rotated(const Tensors& tensors, const std::vector<AxisMap::Axes>& axes,
                  uint32_t factor) const {
    return Moved(tensors, axes, factor,
                 [&](int64_t index) { return (index + 1) % SizeOf(factor); });
  }

  // With every index of the factor a copy of the first.
  Tensors Overwritten(const Tensors& operands, uint32_t factor) const {
    return Moved(operands, map_.operands, factor, [](int64_t /*index*/) { return 0; });
  }

  // Compares the elements at one index of the factor, or all of them if that is negative.
  void ExpectNear(const Tensors& found, const Tensors& expected,
                  const std::vector<AxisMap::Axes>& axes, uint32_t factor, int64_t index) const {
    for (size_t at = 0; at < found.size(); ++at) {
      const vm::Tensor a = vm::Cast(found[at], ir::DType::kFloat64);
      const vm::Tensor b = vm::Cast(expected[at], ir::DType::kFloat64);
      const Ints strides = StridesOf(a, axes[at], factor);
      for (int64_t each = 0; each < a.count(); ++each) {
        if (index >= 0 && each / strides.at(0) % SizeOf(factor) != index) continue;
        const double x = a.data<double>()[each];
        const double y = b.data<double>()[each];
        if (std::isnan(x) && std::isnan(y)) continue;
        ASSERT_NEAR(x, y, 1e-4 * (1 + std::fabs(y)))
            << "factor " << factor << " of " << Spell(map_);
      }
    }
  }

  const RuleEnvironment environment_{values_, algebra_, true};
  AxisMap map_;
};

TEST_F(AxisMaps, OfElementwiseOperators) {
  for (const ir::OpId id :
       {op::kRelu, op::kGelu, op::kAsin, op::kIdentity, op::kMsGelu, op::kMsQuickGelu})
    EXPECT_EQ(Checked(id, {Floats({2, 3})}), "ab->ab");
  for (const ir::OpId id : {op::kAdd, op::kPow, op::kLess, op::kMean})
    EXPECT_EQ(Checked(id, {Floats({2, 1, 4}), Floats({3, 4})}), "a1b,cb->acb");
  for (const ir::OpId id : {op::kPRelu, op::kMsBiasGelu, op::kMsFastGelu})
    EXPECT_EQ(Checked(id, {Floats({2, 3}), Floats({3})}), "ab,b->ab");
  EXPECT_EQ(Checked(op::kCastLike, {Floats({2}), Floats({2})}), "a,b->a ~b");
  EXPECT_EQ(Checked(op::kExpand, {Floats({3, 1}), Vector({2, 1, 4})}), "a1,b->cad ~b");
  const Tensors legacy = {Floats({3, 3}), Floats({3})};
  EXPECT_EQ(
      Checked(ir::MakePrimitive(op::kAdd, 6, {{"axis", int64_t{0}}, {"broadcast", int64_t{1}}}),
              legacy),
      "none");
  EXPECT_EQ(Checked(ir::MakePrimitive(op::kPRelu, 6), legacy), "none");
}

TEST_F(AxisMaps, OfProducts) {
  EXPECT_EQ(Checked(op::kMatMul, {Floats({2, 1, 3, 4}), Floats({6, 4, 5})}), "a1bc,dce->adbe +c");
  EXPECT_EQ(Checked(op::kMatMul, {Floats({4}), Floats({2, 4, 5})}), "a,bac->bc +a");
  EXPECT_EQ(Checked(op::kMatMul, {Floats({2, 3, 4}), Floats({4})}), "abc,c->ab +c");
  EXPECT_EQ(Checked(op::kGemm, {Floats({4, 3}), Floats({5, 4}), Floats({5})},
                    {{"transA", int64_t{1}}, {"transB", int64_t{1}}}),
            "ab,ca,c->bc +a");
  EXPECT_EQ(Checked(op::kGemm, {Floats({3, 4}), Floats({4, 5}), Floats({3, 1})}),
            "ab,bc,a1->ac +b");
  EXPECT_EQ(
      Checked(op::kMsFusedMatMul, {Floats({2, 3, 4}), Floats({5, 4})}, {{"transB", int64_t{1}}}),
      "abc,dc->abd +c");
  EXPECT_EQ(Checked(op::kEinsum, {Floats({2, 3, 4}), Floats({2, 5, 4})},
                    {{"equation", "...qd, ...kd -> ...kq"}}),
            "abc,adc->adb +c");
  EXPECT_EQ(Checked(op::kEinsum, {Floats({2, 3}), Floats({3, 4})}, {{"equation", "kj,ji"}}),
            "ab,bc->ca +b");
  EXPECT_EQ(Checked(op::kEinsum, {Floats({3, 3})}, {{"equation", "ii->i"}}), "aa->a");
  EXPECT_EQ(Checked(op::kConv, {Floats({2, 4, 5}), Floats({6, 2, 3}), Floats({6})},
                    {{"group", int64_t{2}}}),
            "a(bc)d,(be)cf,(be)->a(be)g +c ~dfg");
}

TEST_F(AxisMaps, OfLayouts) {
  EXPECT_EQ(Checked(op::kReshape, {Floats({2, 3, 20}), Vector({6, 4, 5})}), "ab(cd),e->(ab)cd ~e");
  EXPECT_EQ(Checked(op::kReshape, {Floats({2, 3, 4, 5}), Vector({2, 4, 3, 5})}),
            "abcd,e->afgd ~bcefg");
  EXPECT_EQ(Checked(op::kFlatten, {Floats({2, 3, 4})}), "abc->a(bc)");
  EXPECT_EQ(Checked(op::kSqueeze, {Floats({2, 1, 4})}), "a1b->ab");
  EXPECT_EQ(Checked(op::kUnsqueeze, {Floats({2, 4}), Vector({0})}), "ab,1->1ab");
  EXPECT_EQ(Checked(op::kTranspose, {Floats({2, 3, 4})}, {{"perm", Ints{1, 2, 0}}}), "abc->bca");
  EXPECT_EQ(Checked(op::kTranspose, {Floats({2, 3, 4})}), "abc->cba");
  EXPECT_EQ(Checked(op::kConcat, {Floats({2, 3}), Floats({2, 4})}, {{"axis", int64_t{-1}}}),
            "ab,ac->ad ~bcd");
  EXPECT_EQ(Checked(op::kSplit, {Floats({4, 3})}, {{"num_outputs", int64_t{2}}}, 2),
            "ab->cb,db ~acd");
  EXPECT_EQ(Checked(op::kSlice, {Floats({4, 3}), Vector({1}), Vector({3})}), "ab,1,1->cb ~ac");
  EXPECT_EQ(Checked(op::kSlice, {Floats({4, 3}), Vector({1}), Vector({3}), Vector({-1})}),
            "ab,1,1,1->ac ~bc");
  EXPECT_EQ(Checked(op::kGather, {Floats({2, 3, 4}), Vector({2, 0, 1, 1}).Reshaped({2, 2})},
                    {{"axis", int64_t{1}}}),
            "abc,de->adec ~b");
}

TEST_F(AxisMaps, OfEveryReshapeOf24Elements) {
  std::vector<Ints> shapes;
  for (int64_t a = 1; a <= 24; ++a) {
    for (int64_t b = 1; b <= 24; ++b) {
      if (24 % (a * b) == 0) shapes.push_back({a, b, 24 / (a * b)});
    }
  }
  for (const Ints& from : shapes) {
    for (const Ints& to : shapes)
      EXPECT_NE(Checked(op::kReshape, {Floats({from.begin(), from.end()}), Vector(to)}), "none");
  }
}

TEST_F(AxisMaps, OfReductionsAndNormalizations) {
  const vm::Tensor x = Floats({2, 3, 4});
  for (const ir::OpId id :
       {op::kReduceL1, op::kReduceL2, op::kReduceLogSum, op::kReduceLogSumExp, op::kReduceMax,
        op::kReduceMean, op::kReduceMin, op::kReduceProd, op::kReduceSum, op::kReduceSumSquare}) {
    EXPECT_EQ(Checked(id, {x, Vector({1})}), "abc,1->a1c +b");
    EXPECT_EQ(Checked(id, {x, Vector({0})}, {{"keepdims", int64_t{0}}}), "abc,1->bc +a");
    EXPECT_EQ(Checked(id, {x}), "abc->111 +abc");
    EXPECT_EQ(Checked(id, {x}, {{"noop_with_empty_axes", int64_t{1}}}), "abc->abc");
  }
  for (const ir::OpId id : {op::kSoftmax, op::kLogSoftmax, op::kHardmax}) {
    EXPECT_EQ(Checked(id, {x}, {{"axis", int64_t{1}}}), "abc->abc ~b");
    EXPECT_EQ(Checked(ir::MakePrimitive(id, 12), {x}), "abc->abc ~bc");
  }
  for (const ir::OpId id : {op::kArgMax, op::kArgMin})
    EXPECT_EQ(Checked(id, {x}, {{"keepdims", int64_t{0}}}), "abc->bc ~a");
  for (const ir::OpId id : {op::kCumSum, op::kCumProd})
    EXPECT_EQ(Checked(id, {x, vm::Tensor::OfInteger(1)}), "abc,->abc ~b");
  for (const ir::OpId id : {op::kGlobalAveragePool, op::kGlobalMaxPool})
    EXPECT_EQ(Checked(id, {x}), "abc->ab1 +c");
  for (const ir::OpId id : {op::kAveragePool, op::kMaxPool})
    EXPECT_EQ(Checked(id, {x}, {{"kernel_shape", Ints{2}}}), "abc->abd ~cd");
  EXPECT_EQ(Checked(op::kMaxPool, {x}, {{"kernel_shape", Ints{2}}}, 2), "none");
  EXPECT_EQ(Checked(op::kLpNormalization, {x}), "abc->abc ~c");
  EXPECT_EQ(Checked(op::kTopK, {x, Vector({2})}, {}, 2), "abc,1->abd,abe ~cde");
  const auto channel = [] { return Floats({3}); };
  EXPECT_EQ(Checked(op::kBatchNormalization, {x, channel(), channel(), channel(), channel()}),
            "abc,b,b,b,b->abc");
  EXPECT_EQ(Checked(op::kInstanceNormalization, {x, channel(), channel()}), "abc,b,b->abc ~c");
  EXPECT_EQ(Checked(op::kLayerNormalization, {x, Floats({4})}, {}, 2), "abc,d->abc,ab1 ~cd");
  EXPECT_EQ(Checked(op::kRMSNormalization, {x, Floats({4})}), "abc,d->abc ~cd");
  EXPECT_EQ(Checked(op::kLayerNormalization, {x, Floats({3, 4})}), "none");
}

TEST_F(AxisMaps, OfIndexing) {
  const vm::Tensor x = Floats({2, 3, 4});
  const vm::Tensor pairs = Vector({1, 0, 0, 2, 1, 1}).Reshaped({3, 2});
  EXPECT_EQ(Checked(op::kGatherND, {x, pairs}), "abc,de->dc ~abe");
  EXPECT_EQ(
      Checked(op::kGatherND, {x, Vector({2, 0}).Reshaped({2, 1})}, {{"batch_dims", int64_t{1}}}),
      "abc,a1->ac ~b");
  EXPECT_EQ(Checked(op::kScatterND, {x, pairs, Floats({3, 4})}), "abc,de,dc->abc ~abde");
  const vm::Tensor places = Vector({1, 0, 0, 2}).Reshaped({2, 2});
  const std::vector<ir::Attribute> last = {{"axis", int64_t{1}}};
  EXPECT_EQ(Checked(op::kGatherElements, {Floats({2, 3}), places}, last), "ab,ac->ad ~bcd");
  EXPECT_EQ(Checked(op::kGatherElements, {Floats({4, 3}), places}, last), "ab,cd->ef ~abcdef");
  EXPECT_EQ(Checked(op::kScatterElements, {Floats({2, 3}), places, Floats({2, 2})}, last),
            "ab,ac,ad->ae ~bcde");
  EXPECT_EQ(Checked(op::kOneHot, {places, vm::Tensor::OfInteger(3), Floats({2})}, last),
            "ab,,c->adb ~cd");
}

TEST_F(AxisMaps, OfOperatorsThatLeaveSomeAxesAlone) {
  const vm::Tensor x = Floats({2, 3, 4});
  EXPECT_EQ(Checked(op::kTile, {Floats({2, 3}), Vector({4, 1})}), "ab,c->(da)b ~c");
  EXPECT_EQ(Checked(op::kPad, {Floats({2, 3}), Vector({0, 1, 0, -1})}), "ab,c->ad ~bcd");
  EXPECT_EQ(Checked(op::kSlice, {Floats({2, 3}), Vector({0, 0}), Vector({2, 2})}),
            "ab,c,d->ae ~bcde");
  EXPECT_EQ(
      Checked(op::kSlice, {Floats({2, 3}), Vector({-1}), Vector({-9}), Vector({0}), Vector({-1})}),
      "ab,1,1,1,1->cb ~ac");
  EXPECT_EQ(Checked(op::kTrilu, {x}), "abc->ade ~bcde");
  EXPECT_EQ(Checked(op::kClip, {x, Floats({})}), "abc,->abc");
  EXPECT_EQ(Checked(op::kConvTranspose, {x, Floats({3, 2, 2})}), "abc,def->agh ~bcdefgh");
  EXPECT_EQ(Checked(op::kDepthToSpace, {Floats({3, 4, 1, 1})}, {{"blocksize", int64_t{2}}}),
            "ab11->a1cd ~bcd");
}

TEST_F(AxisMaps, LinkAxesOfSizeOne) {
  const auto tensor = [&](const vm::Dims& dims) {
    return values_.FromLiteral(Floats(dims).literal());
  };
  const auto spelled = [&](ir::OpId id, const std::vector<ValueId>& operands) {
    return Spell(*MapOf(ir::MakePrimitive(id), operands));
  };
  EXPECT_EQ(spelled(op::kAdd, {tensor({1, 1, 4}), tensor({1, 3, 4})}), "a1b,acb->acb");
  EXPECT_EQ(spelled(op::kSoftmax, {tensor({1, 1})}), "ab->ab ~b");
  EXPECT_EQ(spelled(op::kMatMul, {tensor({1, 1}), tensor({1, 4})}), "ab,bc->ac +b");
}

TEST_F(AxisMaps, FollowFormulasThroughMergedAxes) {
  const SizeId batch = sizes_.OfSymbol({.name = "batch"});
  const SizeId length = sizes_.OfSymbol({.name = "length"});
  const auto tensor = [&](const std::vector<SizeId>& dims) {
    return values_.Tensor(ir::DType::kFloat32, dims);
  };
  const ir::Primitive flatten = ir::MakePrimitive(op::kFlatten, 21, {{"axis", int64_t{2}}});
  EXPECT_EQ(Spell(*MapOf(flatten, {tensor({batch, length, sizes_.Constant(8)})})), "abc->(ab)c");
  EXPECT_FALSE(MapOf(flatten, {values_.UnrankedTensor(ir::DType::kFloat32)}));
}

}  // namespace
}  // namespace anfer::analysis
