#include "vm/kernels/call.h"

#include <utility>

#include "vm/kernels/elements.h"

namespace anfer::vm::kernels {

void FailWith(const std::string& message, const std::string& cause) {
  throw KernelError(message, cause);
}

void FailAtIndex(int64_t index, int64_t extent) {
  FailWith(fmt::format("index {} is out of range for size {}", index, extent), "index-range");
}

const Tensor& Call::operator[](size_t input) const {
  if (!Has(input)) Fail("input {} is missing", input);
  return *inputs_[input];
}

const Tensor& Call::Ranked(size_t input, int64_t lowest, int64_t highest) const {
  const Tensor& tensor = (*this)[input];
  if (tensor.rank() < lowest || tensor.rank() > highest) {
    Fail("input {} is {}, which has too {} axes", input, tensor.TypeText(),
         tensor.rank() < lowest ? "few" : "many");
  }
  return tensor;
}

void Call::Give(Tensor tensor, size_t output) const {
  if (output < outputs_.size()) outputs_[output] = std::move(tensor);
}

int64_t Call::Int(std::string_view name) const {
  if (!HasAttribute(name)) Fail("attribute '{}' is missing", name);
  return Int(name, 0);
}

int64_t Call::Int(std::string_view name, int64_t fallback) const {
  const auto* value = Find<int64_t>(name);
  return value != nullptr ? *value : fallback;
}

float Call::Float(std::string_view name, float fallback) const {
  // A text program may write 2 for 2.0.
  if (const auto* whole = std::get_if<int64_t>(primitive_.Find(name))) {
    return static_cast<float>(*whole);
  }
  const auto* value = Find<float>(name);
  return value != nullptr ? *value : fallback;
}

std::string_view Call::String(std::string_view name, std::string_view fallback) const {
  const auto* value = Find<std::string>(name);
  return value != nullptr ? *value : fallback;
}

DType Call::ElementType(std::string_view name, DType fallback) const {
  const int64_t code = Int(name, 0);
  const DType dtype = code == 0 ? fallback : ir::DTypeFromCode(code).value_or(DType::kUnknown);
  if (dtype == DType::kUnknown) Fail("attribute '{}' names no element type", name);
  return dtype;
}

std::optional<Dims> Call::Ints(std::string_view name) const {
  const auto* values = Find<std::vector<int64_t>>(name);
  if (values == nullptr) return std::nullopt;
  return Dims(values->begin(), values->end());
}

std::optional<Dims> Call::Ints(std::string_view name, size_t input) const {
  return Has(input) ? IntegersOf((*this)[input]) : Ints(name);
}

}  // namespace anfer::vm::kernels
