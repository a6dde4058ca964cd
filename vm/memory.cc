// Arrays that programs change and share: New, Read, Write, and the operators that give views.
// docs/text-format.md defines them.

#include <algorithm>
#include <cstring>
#include <optional>

#include "ir/registry.h"
#include "vm/kernels/masks.h"
#include "vm/kernels/ops.h"
#include "vm/operation.h"

namespace anfer::vm {
namespace memory {
namespace {

using kernels::Call;
using kernels::Fail;
using kernels::Part;
using Kind = RuntimeValue::Kind;

Tensor ViewOf(const Tensor& x, Dims dims, const Dims& strides, int64_t offset = 0) {
  return x.StridedView(x.dtype(), x.data() + offset * kernels::WidthOf(x), std::move(dims),
                       strides);
}

Tensor ReadOnly(Tensor tensor) {
  tensor.set_writable(false);
  return tensor;
}

// The strides that give the same elements in the same order, if there are any. Each new axis must
// lie within a run of old ones that has no gaps.
std::optional<Dims> StridesFor(const Tensor& x, const Dims& dims) {
  const Dims old = x.strides();
  Dims strides(dims.size());
  int64_t next = x.rank();
  int64_t left = 1;  // Of the current run.
  int64_t stride = 0;
  for (size_t axis = dims.size(); axis-- > 0;) {
    while (left % dims[axis] != 0) {
      if (x.dims()[--next] == 1) continue;
      if (left == 1) stride = old[next];
      if (old[next] != stride * left) return std::nullopt;
      left *= x.dims()[next];
    }
    strides[axis] = stride;
    stride *= dims[axis];
    left /= dims[axis];
  }
  return strides;
}

Tensor Reshaped(const Tensor& x, const Dims& dims, bool keeps_gaps = true) {
  // This checks the sizes.
  Tensor dense = x.Reshaped(dims);
  if (x.is_dense()) return dense;
  if (const std::optional<Dims> strides = keeps_gaps ? StridesFor(x, dims) : std::nullopt)
    return ViewOf(x, dims, *strides);
  dense = x.Dense().Reshaped(dims);
  dense.set_writable(true);
  return dense;
}

// The strides that read `x` as a tensor of these sizes, to which it must broadcast.
Dims StretchedStrides(const Tensor& x, const Dims& dims) {
  kernels::BroadcastStrides(x.dims(), dims);
  return kernels::Joined(Dims(dims.size() - x.dims().size(), 0), x.strides());
}

Tensor At(const Tensor& x, int64_t axis, int64_t index) {
  Dims dims = x.dims();
  Dims strides = x.strides();
  const int64_t offset = kernels::Index(index, dims[axis]) * strides[axis];
  dims.erase(dims.begin() + axis);
  strides.erase(strides.begin() + axis);
  return ViewOf(x, dims, strides, offset);
}

Tensor View(const Call& call) {
  const Tensor& x = call[0];
  switch (call.primitive().id) {
    case op::kSlice:
      return kernels::SliceView(call);
    case op::kTranspose:
      return kernels::TransposeView(call);
    case op::kReshape:
      return Reshaped(x, kernels::ReshapedDims(call), !call.Flag("_dense"));
    case op::kSqueeze:
      return Reshaped(x, kernels::SqueezedDims(call));
    case op::kUnsqueeze:
      return Reshaped(x, kernels::UnsqueezedDims(call));
    case op::kCast:
      return x.dtype() == call.ElementType("to") ? x : Cast(x.Dense(), call.ElementType("to"));
    case op::kGather:
      return At(x, kernels::Axis(call.Int("axis", 0), x.rank()),
                kernels::IntegerOf(call.Ranked(1, 0, 0)));
    case op::kExpand: {
      const Dims dims = kernels::BroadcastDims(x.dims(), kernels::IntegersOf(call[1]));
      return ReadOnly(ViewOf(x, dims, StretchedStrides(x, dims)));
    }
    case op::kDiagonal: {
      const Dims strides = call.Ranked(0, 2, 2).strides();
      return ReadOnly(ViewOf(x, {std::min(x.dims()[0], x.dims()[1])}, {strides[0] + strides[1]}));
    }
    default:
      Fail("{} cannot give a view", call.primitive().name);
  }
}

// A dense tensor that a write to `target` leaves as it is.
Tensor ApartFrom(const Tensor& target, const RuntimeValue& value) {
  Tensor dense = AsTensor(value);
  const auto [low, high] = target.Extent();
  const auto [start, end] = dense.Extent();
  return start < high && low < end ? Tensor::Copy(dense.literal()) : dense;
}

void Assign(Tensor target, const Tensor& value) {
  const int64_t width = kernels::WidthOf(target);
  Walk(target.dims(), target.strides(), StretchedStrides(value, target.dims()),
       [&](const Stretch& run) {
         CopyRun(target.mutable_data() + run.start[0] * width, run.step[0],
                 value.data() + run.start[1] * width, run.step[1], run.length, width);
       });
}

void CopyElement(std::byte* out, const std::byte* in, int64_t width) {
  // A size that the compiler knows saves a call for each element.
  width == 8 ? std::memcpy(out, in, 8) : std::memcpy(out, in, width);
}

void AssignWhere(Tensor target, const Tensor& value, const Tensor& mask) {
  if (mask.dims() != target.dims())
    kernels::FailWith("the mask does not match the array", "index-range");
  const auto* flags = mask.data<uint8_t>();
  const int64_t count = kernels::CountFlags(flags, mask.count());
  const int64_t width = kernels::WidthOf(target);
  const int64_t step = StretchedStrides(value, {count})[0] * width;
  const std::byte* in = value.data();
  const Dims strides = target.strides();
  Walk(target.dims(), strides, strides, [&](const Stretch& run) {
    const uint8_t* own = flags + run.position;
    // The copies are the loop's alone, so they stay in registers.
    kernels::ForEachFlag(
        own, run.length,
        [out = target.mutable_data() + run.start[0] * width, stride = run.step[0] * width,
         from = in, step, width](int64_t at, auto length) mutable {
          if (width == 8 && stride == 8 && step == 8) {
            std::memcpy(out + at * 8, from, length * 8);
          } else {
            for (int64_t each = 0; each < length; ++each)
              CopyElement(out + (at + each) * stride, from + each * step, width);
          }
          from += length * step;
        });
    if (run.position + run.length < mask.count()) in += step * kernels::CountFlags(own, run.length);
  });
}

// The indices, which broadcast together, select from the leading axes. All are checked first.
void AssignAt(Tensor target, const Tensor& value, std::span<const Tensor> indices) {
  const int64_t used = std::ssize(indices);
  if (used > target.rank()) Fail("too many indices for {}", target.TypeText());
  Dims picked;
  for (const Tensor& index : indices) picked = kernels::BroadcastDims(picked, index.dims());
  const Dims strides = target.strides();
  Tensor offsets = Tensor::Zeros(ir::DType::kInt64, picked);
  for (int64_t axis = 0; axis < used; ++axis) {
    const Tensor index = kernels::Expand(Cast(indices[axis], ir::DType::kInt64), picked);
    for (int64_t at = 0; at < offsets.count(); ++at) {
      offsets.mutable_data<int64_t>()[at] +=
          kernels::Index(index.data<int64_t>()[at], target.dims()[axis]) * strides[axis];
    }
  }
  const Dims rest = Part(target.dims(), used, target.rank());
  const Dims from = StretchedStrides(value, kernels::Joined(picked, rest));
  const Dims outer = Part(from, 0, std::ssize(picked));
  const Dims inner = Part(from, std::ssize(picked), std::ssize(from));
  const int64_t width = kernels::WidthOf(target);
  Walk(picked, outer, outer, [&](const Stretch& run) {
    for (int64_t at = 0; at < run.length; ++at) {
      const int64_t to = offsets.data<int64_t>()[run.position + at];
      const int64_t source = run.start[0] + at * run.step[0];
      if (rest.empty()) {
        CopyElement(target.mutable_data() + to * width, value.data() + source * width, width);
      } else {
        Assign(ViewOf(target, rest, Part(strides, used, target.rank()), to),
               ViewOf(value, rest, inner, source));
      }
    }
  });
}

void Write(std::span<const RuntimeValue> operands) {
  if (operands.size() < 2) Fail("Write lacks an operand");
  if (operands[0].kind() != Kind::kTensor) Fail("a number cannot be changed");
  Tensor target = operands[0].tensor();
  if (!target.is_writable()) Fail("the array is read-only");
  std::span<const RuntimeValue> indices = operands.subspan(2);
  const auto is_number = [](const RuntimeValue& index) { return index.kind() == Kind::kInt; };
  const bool is_basic = std::all_of(indices.begin(), indices.end(), is_number);
  if (is_basic && std::ssize(indices) > target.rank())
    Fail("too many indices for {}", target.TypeText());
  for (; is_basic && !indices.empty(); indices = indices.subspan(1))
    target = At(target, 0, indices[0].integer());
  if (is_basic && target.rank() == 0 && operands[1].kind() == Kind::kFloat &&
      target.dtype() == ir::DType::kFloat64) {
    *target.mutable_data<double>() = operands[1].real();
    return;
  }
  const Tensor value = Cast(ApartFrom(target, operands[1]), target.dtype());
  if (is_basic) return Assign(target, value);
  std::vector<Tensor> arrays;
  for (const RuntimeValue& index : indices) arrays.push_back(ApartFrom(target, index));
  if (arrays.size() == 1 && arrays[0].dtype() == ir::DType::kBool)
    return AssignWhere(target, value, arrays[0]);
  AssignAt(target, value, arrays);
}

class MemoryOperation final : public Operation {
 public:
  explicit MemoryOperation(const ir::Primitive& primitive) : primitive_(primitive) {}

  RuntimeValue Run(std::span<RuntimeValue> operands, RunContext& /*context*/) const override {
    while (!operands.empty() && operands.back().kind() == Kind::kToken)
      operands = operands.first(operands.size() - 1);
    if (operands.empty()) Fail("{} lacks an operand", primitive_.name);
    if (primitive_.id == op::kWrite) {
      Write(operands);
      return {};
    }
    if (primitive_.id == op::kNew && operands[0].kind() == Kind::kTensor)
      operands[0].OwnTensor().set_writable(true);
    // What is read is used before the next write, and so needs no copy.
    if (primitive_.id == op::kNew || primitive_.id == op::kRead) return std::move(operands[0]);

    absl::InlinedVector<const Tensor*, 6> inputs;
    for (RuntimeValue& operand : operands) {
      const bool is_viewed = inputs.empty() && operand.kind() == Kind::kTensor;
      if (!is_viewed && operand.kind() != Kind::kNone)
        operand = RuntimeValue::Of(AsTensor(operand));
      inputs.push_back(operand.kind() == Kind::kTensor ? &operand.tensor() : nullptr);
    }
    return RuntimeValue::Of(View(Call(primitive_, inputs)));
  }

 private:
  const ir::Primitive& primitive_;
};

}  // namespace
}  // namespace memory

std::unique_ptr<Operation> PrepareMemoryOperator(const ir::Primitive& primitive) {
  const bool is_view = primitive.id == op::kDiagonal || ir::GivesView(primitive);
  return primitive.is_listed && (is_view || ir::EffectsOf(primitive) != ir::Effects::kNone)
             ? std::make_unique<memory::MemoryOperation>(primitive)
             : nullptr;
}

}  // namespace anfer::vm
