#include "anfer/runtime.h"

#include <fmt/format.h>

#include <algorithm>
#include <new>
#include <utility>

#include "analysis/engine/analysis.h"
#include "api/compile/executable.h"
#include "api/compile/values.h"
#include "api/convert.h"
#include "api/state.h"
#include "api/type_view.h"
#include "vm/kernels/blas.h"
#include "vm/machine.h"

namespace anfer {

struct detail::EntryPointState {
  std::shared_ptr<const vm::Bytecode> code;
  TypeView result_type;  // The code keeps its table alive.
  bool trusts_defaults;
};

struct detail::SharedDatumAccess {
  static_assert(sizeof(vm::RuntimeValue) <= sizeof(SharedDatum::storage_) &&
                alignof(vm::RuntimeValue) <= alignof(SharedDatum));

  static SharedDatum Holding(vm::RuntimeValue&& value) {
    SharedDatum datum;
    new (datum.storage_) vm::RuntimeValue(std::move(value));
    return datum;
  }
  static vm::RuntimeValue& Of(SharedDatum& datum) {
    return *std::launder(reinterpret_cast<vm::RuntimeValue*>(datum.storage_));
  }
  static const vm::RuntimeValue& Of(const SharedDatum& datum) {
    return *std::launder(reinterpret_cast<const vm::RuntimeValue*>(datum.storage_));
  }
};

namespace {

using detail::SharedDatumAccess;
using HeldKind = vm::RuntimeValue::Kind;

[[noreturn]] void RefuseToRead(const vm::RuntimeValue& value, const char* wanted) {
  detail::Fail("bad-argument", fmt::format("expected {}, not {}", wanted, vm::ToText(value, 0)));
}

const vm::RuntimeValue& Held(const SharedDatum& datum, bool fits, const char* wanted) {
  if (!fits) RefuseToRead(SharedDatumAccess::Of(datum), wanted);
  return SharedDatumAccess::Of(datum);
}

template <typename Holder>
std::vector<Holder> Unwrapped(std::span<SharedDatum> data, size_t capacity = 0) {
  std::vector<Holder> values;
  values.reserve(std::max(capacity, data.size()));
  for (SharedDatum& datum : data) values.emplace_back(std::move(SharedDatumAccess::Of(datum)));
  return values;
}

// A function's code means something only in the program that made it.
bool HoldsFunction(const vm::RuntimeValue& value) {
  return value.is_function() ||
         std::any_of(value.items().begin(), value.items().end(), HoldsFunction);
}

}  // namespace

SharedDatum detail::ToShared(vm::RuntimeValue value) {
  while (value.kind() >= HeldKind::kOptional && !value.is_function())
    value = value.items().empty() ? vm::RuntimeValue() : value.items().back();
  return SharedDatumAccess::Holding(std::move(value));
}

SharedDatum::SharedDatum() noexcept { new (storage_) vm::RuntimeValue(); }
SharedDatum::SharedDatum(const Datum& datum)
    : SharedDatum(detail::ToShared(detail::ToInternal(datum))) {}
SharedDatum::SharedDatum(const SharedDatum& other) noexcept {
  new (storage_) vm::RuntimeValue(SharedDatumAccess::Of(other));
}
SharedDatum::SharedDatum(SharedDatum&& other) noexcept {
  new (storage_) vm::RuntimeValue(std::move(SharedDatumAccess::Of(other)));
}
SharedDatum& SharedDatum::operator=(SharedDatum other) noexcept {
  SharedDatumAccess::Of(*this) = std::move(SharedDatumAccess::Of(other));
  return *this;
}
SharedDatum::~SharedDatum() { std::destroy_at(&SharedDatumAccess::Of(*this)); }

SharedDatum SharedDatum::Bool(bool value) {
  return SharedDatumAccess::Holding(vm::RuntimeValue::Bool(value));
}
SharedDatum SharedDatum::Int(int64_t value) {
  return SharedDatumAccess::Holding(vm::RuntimeValue::Int(value));
}
SharedDatum SharedDatum::Float(double value) {
  return SharedDatumAccess::Holding(vm::RuntimeValue::Float(value));
}

SharedDatum SharedDatum::Borrow(const TensorView& tensor, std::shared_ptr<const void> owner) {
  try {
    return SharedDatumAccess::Holding(
        vm::RuntimeValue::Of(vm::Tensor::Borrow(detail::ViewOf(tensor), std::move(owner))));
  } catch (const vm::KernelError& error) {
    detail::Fail("bad-tensor", error.what());
  }
}

SharedDatum SharedDatum::BorrowStrided(const StridedTensor& tensor,
                                       std::shared_ptr<const void> owner) {
  const int width = BitWidth(tensor.dtype) / 8;
  if (width == 0 || reinterpret_cast<uintptr_t>(tensor.first) % std::min(width, 8) != 0)
    detail::Fail("bad-tensor", "the elements must be whole bytes, and aligned");
  if (!tensor.strides.empty() && tensor.strides.size() != tensor.shape.size())
    detail::Fail("bad-tensor", "each axis needs one stride");
  vm::Dims dims(tensor.shape.begin(), tensor.shape.end());
  vm::Dims strides(tensor.strides.begin(), tensor.strides.end());
  if (strides.empty()) {
    strides.resize(dims.size());
    uint64_t dense = 1;  // Sizes that overflow it are refused below.
    for (size_t axis = dims.size(); axis-- > 0; dense *= dims[axis])
      strides[axis] = static_cast<int64_t>(dense);
  }
  try {
    vm::Tensor borrowed = vm::Tensor::Borrow(static_cast<ir::DType>(tensor.dtype), tensor.first,
                                             std::move(dims), strides, std::move(owner));
    borrowed.set_writable(tensor.is_writable);
    return SharedDatumAccess::Holding(vm::RuntimeValue::Of(std::move(borrowed)));
  } catch (const vm::KernelError& error) {
    detail::Fail("bad-tensor", error.what());
  }
}

SharedDatum SharedDatum::Tuple(std::vector<SharedDatum> items) {
  return SharedDatumAccess::Holding(
      vm::RuntimeValue::Of(HeldKind::kTuple, Unwrapped<vm::RuntimeValue>(items)));
}

SharedDatum SharedDatum::List(std::vector<SharedDatum> items) {
  return SharedDatumAccess::Holding(
      vm::RuntimeValue::Of(HeldKind::kList, Unwrapped<vm::RuntimeValue>(items)));
}

SharedDatum::Kind SharedDatum::kind() const {
  switch (SharedDatumAccess::Of(*this).kind()) {
    case HeldKind::kBool:
      return Kind::kBool;
    case HeldKind::kInt:
      return Kind::kInteger;
    case HeldKind::kFloat:
      return Kind::kReal;
    case HeldKind::kString:
      return Kind::kString;
    case HeldKind::kTensor:
      return Kind::kTensor;
    case HeldKind::kTuple:
      return Kind::kTuple;
    case HeldKind::kList:
      return Kind::kList;
    case HeldKind::kCode:
    case HeldKind::kPartial:
      return Kind::kFunction;
    default:
      return Kind::kNone;
  }
}

int64_t SharedDatum::integer() const {
  return Held(*this, kind() == Kind::kInteger || kind() == Kind::kBool, "an integer").integer();
}

double SharedDatum::real() const { return Held(*this, kind() == Kind::kReal, "a float").real(); }

std::string_view SharedDatum::text() const {
  return Held(*this, kind() == Kind::kString, "a string").text();
}

TensorView SharedDatum::tensor() const {
  const vm::Tensor& held = Held(*this, kind() == Kind::kTensor, "a tensor").tensor();
  const ir::TensorLiteral literal =
      Held(*this, held.is_dense(), "a dense tensor").tensor().literal();
  return {static_cast<DType>(literal.dtype), literal.dims, literal.bytes};
}

StridedTensor SharedDatum::strided() const {
  const vm::Tensor& held = Held(*this, kind() == Kind::kTensor, "a tensor").tensor();
  const vm::Dims strides = held.is_dense() ? vm::Dims() : held.strides();
  return {static_cast<DType>(held.dtype()),
          held.data(),
          held.dims(),
          {strides.begin(), strides.end()},
          held.is_writable()};
}

size_t SharedDatum::size() const {
  const bool has_items = kind() == Kind::kTuple || kind() == Kind::kList;
  return Held(*this, has_items, "a tuple or a list").items().size();
}

SharedDatum SharedDatum::TakeItem(size_t index) {
  if (index >= size()) detail::Fail("index-range", fmt::format("there is no item {}", index));
  return detail::ToShared(std::move(SharedDatumAccess::Of(*this).OwnItems()[index]));
}

std::span<std::byte> SharedDatum::OwnBytes() {
  const size_t size = Held(*this, kind() == Kind::kTensor, "a tensor").tensor().byte_size();
  try {
    return {SharedDatumAccess::Of(*this).OwnTensor().mutable_data(), size};
  } catch (const vm::KernelError& error) {
    detail::Fail("run-failed", error.what());
  }
}

Datum SharedDatum::ToDatum() const { return detail::ToPublic(SharedDatumAccess::Of(*this)); }

void UseBlas(const std::string& library) { vm::kernels::OfferBlas(library); }

EntryPoint::EntryPoint(const Executable& executable) {
  const detail::ExecutableState& state = *detail::Access::StateOf(executable);
  const detail::ResultState& result = *detail::Access::StateOf(state.result);
  state_ = std::make_shared<const detail::EntryPointState>(detail::EntryPointState{
      state.code,
      detail::TypeViewAccess::ViewOf(state.code->program->domain().values,
                                     result.inference.analysis().entry().result),
      result.options.trust_defaults});
}

SharedDatum EntryPoint::Call(std::span<SharedDatum> arguments, const RunOptions& options) const {
  const ir::Module& module = state_->code->program->module();
  const std::vector<ir::Parameter>& parameters = module[module.entry()].parameters;
  for (size_t at = 0; at < std::min(arguments.size(), parameters.size()); ++at) {
    const std::string_view name = module[parameters[at].node].name;
    if (HoldsFunction(SharedDatumAccess::Of(arguments[at])))
      detail::Fail("bad-argument", fmt::format("the argument '{}' holds a function", name));
    if (state_->trusts_defaults && parameters[at].default_value.valid())
      detail::Fail("bad-argument",
                   fmt::format("the default of '{}' was taken as a constant", name));
  }
  return detail::ToShared(detail::RunUnder(*state_->code, options, [&](vm::RunContext& context) {
    return vm::Run(*state_->code, Unwrapped<std::optional<vm::RuntimeValue>>(arguments), context);
  }));
}

SharedDatum EntryPoint::CallUnchecked(std::span<SharedDatum> arguments,
                                      const RunOptions& options) const {
  return detail::ToShared(detail::RunUnder(*state_->code, options, [&](vm::RunContext& context) {
    return vm::RunUnchecked(*state_->code, Unwrapped<vm::RuntimeValue>(arguments, vm::kLeastStack),
                            context);
  }));
}

TypeView EntryPoint::result_type() const { return state_->result_type; }

}  // namespace anfer
