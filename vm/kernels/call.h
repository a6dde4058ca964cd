#pragma once

// What kernels are written against.

#include <fmt/format.h>

#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "ir/op_table.h"
#include "ir/primitive.h"
#include "vm/tensor.h"

namespace anfer::vm::kernels {

using ir::DType;

[[noreturn]] void FailWith(const std::string& message, const std::string& cause = {});
[[noreturn]] void FailAtIndex(int64_t index, int64_t extent);
template <typename... Arguments>
[[noreturn]] void Fail(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
  FailWith(fmt::format(format, std::forward<Arguments>(arguments)...));
}

// One application of an operator. An operand or attribute that is missing or mistyped fails.
class Call {
 public:
  explicit Call(const ir::Primitive& primitive, std::span<const Tensor* const> inputs = {},
                std::span<Tensor> outputs = {})
      : primitive_(primitive), inputs_(inputs), outputs_(outputs) {}

  const ir::Primitive& primitive() const { return primitive_; }
  int version() const { return primitive_.version; }
  size_t input_count() const { return inputs_.size(); }
  size_t output_count() const { return primitive_.outputs; }

  bool Has(size_t input) const { return input < inputs_.size() && inputs_[input] != nullptr; }
  const Tensor& operator[](size_t input) const;
  // The input, which must have at least `lowest` axes and at most `highest`.
  const Tensor& Ranked(size_t input, int64_t lowest, int64_t highest = INT64_MAX) const;
  // An output that the node does not have is dropped.
  void Give(Tensor tensor, size_t output = 0) const;

  bool HasAttribute(std::string_view name) const { return primitive_.Find(name) != nullptr; }
  int64_t Int(std::string_view name) const;
  int64_t Int(std::string_view name, int64_t fallback) const;
  bool Flag(std::string_view name, bool fallback = false) const {
    return Int(name, fallback ? 1 : 0) != 0;
  }
  float Float(std::string_view name, float fallback) const;
  std::string_view String(std::string_view name, std::string_view fallback = {}) const;
  DType ElementType(std::string_view name, DType fallback = DType::kUnknown) const;
  std::optional<Dims> Ints(std::string_view name) const;
  // A list that old versions give as an attribute, and new ones as an input.
  std::optional<Dims> Ints(std::string_view name, size_t input) const;

  template <typename T>
  const T* Find(std::string_view name) const {
    const ir::AttributeValue* value = primitive_.Find(name);
    if (value != nullptr && !std::holds_alternative<T>(*value)) {
      Fail("attribute '{}' has the wrong type", name);
    }
    return std::get_if<T>(value);
  }

 private:
  const ir::Primitive& primitive_;
  std::span<const Tensor* const> inputs_;
  std::span<Tensor> outputs_;
};

struct KernelRow {
  ir::OpVersions op;
  void (*run)(const Call&);
  // Sees the attributes alone. If null, every mode is supported.
  bool (*supports)(const Call&) = nullptr;
};

void RunDecomposition(const Call& call);

// One table for each file.
using KernelTable = std::span<const KernelRow>;
KernelTable UnaryKernels();
KernelTable BinaryKernels();
KernelTable ReductionKernels();
KernelTable LayoutKernels();
KernelTable GeneratorKernels();
KernelTable IndexingKernels();
KernelTable MatrixKernels();
KernelTable WindowKernels();
KernelTable ResizeKernels();
KernelTable NormalizationKernels();
KernelTable AttentionKernels();
KernelTable QuantizationKernels();

}  // namespace anfer::vm::kernels
