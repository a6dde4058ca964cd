#include "api/compile/native/holders.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <utility>

namespace anfer::detail::native {
namespace {

using LayoutKind = NativeLayout::Kind;
using vm::RuntimeValue;

// Larger buffers go back to the cache of the process, which all runs share.
constexpr int64_t kMaxSpareBytes = int64_t{64} << 10;
constexpr size_t kMaxSpares = 16;
// The first word of a mixed number. Those below are as RuntimeValue's kinds of scalar.
constexpr int64_t kMixedElement = 3;
constexpr ir::DType kMixedTypes[] = {ir::DType::kBool, ir::DType::kInt64, ir::DType::kFloat64};

RuntimeValue ScalarIn(int64_t word, ir::DType dtype) {
  if (dtype == ir::DType::kFloat64) return RuntimeValue::Float(std::bit_cast<double>(word));
  return dtype == ir::DType::kBool ? RuntimeValue::Bool(word != 0) : RuntimeValue::Int(word);
}

RuntimeValue ElementIn(int64_t word, ir::DType dtype) {
  vm::Tensor tensor = vm::Tensor::Uninitialized(dtype, {});
  std::memcpy(tensor.mutable_data(), &word, tensor.byte_size());
  return RuntimeValue::Of(std::move(tensor));
}

[[noreturn]] void RefuseToUnpack(const RuntimeValue& value) {
  throw vm::KernelError(
      fmt::format("{} does not have the type that the code was made for", vm::ToText(value, 0)));
}

int64_t WordOfNumber(const RuntimeValue& value, ir::DType dtype) {
  using Kind = RuntimeValue::Kind;
  if (dtype == ir::DType::kFloat64 && value.is_scalar())
    return std::bit_cast<int64_t>(value.real());
  if (value.kind() == Kind::kBool || (dtype == ir::DType::kInt64 && value.kind() == Kind::kInt)) {
    if (!ir::IsFloat(dtype)) return value.integer();
  }
  const vm::Tensor tensor = vm::Cast(vm::AsTensor(value), dtype);
  if (tensor.count() != 1) RefuseToUnpack(value);
  int64_t word = 0;
  std::memcpy(&word, tensor.data(), tensor.byte_size());
  return dtype == ir::DType::kBool ? std::min<int64_t>(word, 1) : word;
}

}  // namespace

Holder& Holders::Add() {
  Holder& holder = free_ != nullptr            ? *std::exchange(free_, free_->next_free)
                   : few_.size() < kFewHolders ? few_.emplace_back()
                                               : others_.emplace_front();
  holder.references = 1;
  return holder;
}

Holder& Holders::Allocate(int64_t bytes) {
  for (size_t at = spare_.size(); at-- > 0;) {
    Holder& holder = *spare_[at];
    if (holder.capacity < bytes || holder.capacity > 2 * bytes + 64) continue;
    spare_[at] = spare_.back();
    spare_.pop_back();
    holder.references = 1;
    return holder;
  }
  Holder& holder = Add();
  const int64_t capacity = (bytes + 63) / 64 * 64;
  holder.tensor = vm::Tensor::Uninitialized(ir::DType::kUInt8, {capacity});
  holder.capacity = capacity < kMaxSpareBytes ? capacity : 0;
  return holder;
}

void Holders::Release(Holder& holder) {
  if (--holder.references > 0) return;
  Holder* ended = &holder;
  if (holder.capacity > 0 && holder.tensor.is_exclusive()) {
    if (spare_.size() < kMaxSpares) return spare_.push_back(&holder);
    std::swap(ended, spare_.front());
  }
  ended->tensor = {};
  ended->opaque = {};
  ended->capacity = 0;
  ended->next_free = std::exchange(free_, ended);
}

RuntimeValue Holders::PackVector(std::span<const int64_t> elements) {
  for (const RuntimeValue& known : vectors_) {
    const vm::Tensor& tensor = known.tensor();
    const int64_t* first = tensor.data<int64_t>();
    if (std::equal(elements.begin(), elements.end(), first, first + tensor.count())) return known;
  }
  if (vectors_.size() == vectors_.capacity()) vectors_.clear();
  return vectors_.emplace_back(RuntimeValue::Of(vm::Tensor::OfIntegers(elements)));
}

RuntimeValue Holders::PackArray(const LinkedLayout& layout, const int64_t* words) {
  Holder& holder = *AddressIn<Holder>(words[0]);
  const int64_t* sizes = words + 3;
  vm::Dims strides(sizes + layout.number, sizes + 2 * layout.number);
  const int shift = std::countr_zero(static_cast<unsigned>(ir::BitWidth(layout.dtype) / 8));
  for (int64_t& stride : strides) stride >>= shift;
  vm::Tensor tensor = holder.tensor.StridedView(layout.dtype, AddressIn(words[1]),
                                                {sizes, sizes + layout.number}, strides);
  tensor.set_writable(words[2] != 0);
  Release(holder);
  return RuntimeValue::Of(std::move(tensor));
}

RuntimeValue Holders::Pack(const LinkedLayout& layout, const int64_t*& words) {
  const int64_t* own = words;
  if (layout.kind != LayoutKind::kTuple) words += layout.words;
  switch (layout.kind) {
    case LayoutKind::kScalar:
      return ScalarIn(own[0], layout.dtype);
    case LayoutKind::kElement:
      return ElementIn(own[0], layout.dtype);
    case LayoutKind::kMixed:
      return own[0] == kMixedElement ? ElementIn(own[1], layout.dtype)
                                     : ScalarIn(own[1], kMixedTypes[own[0]]);
    case LayoutKind::kVector:
      return PackVector({own, layout.words});
    case LayoutKind::kArray:
      return PackArray(layout, own);
    case LayoutKind::kTuple: {
      std::vector<RuntimeValue> items;
      items.reserve(layout.items.size());
      for (const LinkedLayout& item : layout.items) items.push_back(Pack(item, words));
      return RuntimeValue::Of(RuntimeValue::Kind::kTuple, std::move(items));
    }
    case LayoutKind::kOpaque: {
      Holder& holder = *AddressIn<Holder>(own[0]);
      RuntimeValue value = holder.opaque;
      Release(holder);
      return value;
    }
    default:
      return layout.constant;
  }
}

void Holders::UnpackArray(const LinkedLayout& layout, const RuntimeValue& value, int64_t* words) {
  if (value.kind() != RuntimeValue::Kind::kTensor || value.tensor().dtype() != layout.dtype ||
      value.tensor().rank() != layout.number) {
    RefuseToUnpack(value);
  }
  Holder& holder = Add();
  const vm::Tensor& tensor = holder.tensor = value.tensor();
  *words++ = WordOf(&holder);
  *words++ = WordOf(tensor.data());
  *words++ = tensor.is_writable() ? 1 : 0;
  words = std::copy(tensor.dims().begin(), tensor.dims().end(), words);
  for (const int64_t stride : tensor.strides())
    *words++ = stride * (ir::BitWidth(layout.dtype) / 8);
}

void Holders::Unpack(const LinkedLayout& layout, RuntimeValue value, int64_t*& words) {
  int64_t* own = words;
  if (layout.kind != LayoutKind::kTuple) words += layout.words;
  switch (layout.kind) {
    case LayoutKind::kScalar:
    case LayoutKind::kElement:
      own[0] = WordOfNumber(value, layout.dtype);
      break;
    case LayoutKind::kMixed:
      own[0] = value.is_scalar()
                   ? static_cast<int>(value.kind()) - static_cast<int>(RuntimeValue::Kind::kBool)
                   : kMixedElement;
      own[1] = WordOfNumber(value, value.is_scalar() ? kMixedTypes[own[0]] : layout.dtype);
      break;
    case LayoutKind::kArray:
      UnpackArray(layout, value, own);
      break;
    case LayoutKind::kTuple:
      if (value.items().size() != layout.items.size()) RefuseToUnpack(value);
      for (size_t at = 0; at < layout.items.size(); ++at)
        Unpack(layout.items[at], value.items()[at], words);
      break;
    case LayoutKind::kOpaque: {
      Holder& holder = Add();
      holder.opaque = std::move(value);
      own[0] = WordOf(&holder);
      break;
    }
    default:
      break;
  }
}

}  // namespace anfer::detail::native
