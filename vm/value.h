#pragma once

#include <atomic>
#include <bit>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "vm/tensor.h"

namespace anfer::ir {
class Module;
struct Constant;
}  // namespace anfer::ir

namespace anfer::vm {

// A run-time value, in two words. Copies share their contents, which only a reference's cell lets
// anyone change.
class RuntimeValue {
 public:
  enum class Kind : uint8_t {
    kNone,
    kBool,
    kInt,
    kFloat,
    kToken,
    kCode,  // A function that binds nothing.
    // The rest live on the heap.
    kTensor,
    kString,
    kTuple,
    kList,
    kOptional,   // Of no item or one.
    kReference,  // To its one item.
    kKeyword,    // A name and a value.
    kPartial,    // Code, and the items bound to it.
  };
  static constexpr uint32_t kDeadCode = UINT32_MAX;

  RuntimeValue() = default;
  RuntimeValue(const RuntimeValue& other)
      : kind_(other.kind_), code_(other.code_), bits_(other.bits_) {
    if (is_object()) object()->references.fetch_add(1, std::memory_order_relaxed);
  }
  RuntimeValue(RuntimeValue&& other) noexcept
      : kind_(std::exchange(other.kind_, Kind::kNone)), code_(other.code_), bits_(other.bits_) {}
  RuntimeValue& operator=(const RuntimeValue& other) { return *this = RuntimeValue(other); }
  RuntimeValue& operator=(RuntimeValue&& other) noexcept {
    const Kind kind = std::exchange(other.kind_, Kind::kNone);
    const uint32_t code = other.code_;
    const int64_t bits = other.bits_;
    if (is_object()) Release();
    kind_ = kind;
    code_ = code;
    bits_ = bits;
    return *this;
  }
  ~RuntimeValue() {
    if (is_object()) Release();
  }

  static RuntimeValue Bool(bool value) { return {Kind::kBool, 0, value ? 1 : 0}; }
  static RuntimeValue Int(int64_t value) { return {Kind::kInt, 0, value}; }
  static RuntimeValue Float(double value) {
    return {Kind::kFloat, 0, std::bit_cast<int64_t>(value)};
  }
  static RuntimeValue Token() { return {Kind::kToken, 0, 0}; }
  static RuntimeValue Code(uint32_t code) { return {Kind::kCode, code, 0}; }
  static RuntimeValue Of(Tensor tensor);
  static RuntimeValue String(std::string text);
  static RuntimeValue Of(Kind kind, std::vector<RuntimeValue> items);
  // The function with more values bound. Partials never nest.
  static RuntimeValue Bind(const RuntimeValue& function, std::span<RuntimeValue> more);
  // The function, with its bound values, but other code.
  RuntimeValue WithCode(uint32_t code) &&;

  Kind kind() const { return kind_; }
  bool is_scalar() const { return kind_ >= Kind::kBool && kind_ <= Kind::kFloat; }
  bool is_function() const { return kind_ == Kind::kCode || kind_ == Kind::kPartial; }

  // Of a boolean or an integer.
  int64_t integer() const { return bits_; }
  // Of any scalar.
  double real() const {
    return kind_ == Kind::kFloat ? std::bit_cast<double>(bits_) : static_cast<double>(bits_);
  }
  uint32_t code() const { return code_; }
  const Tensor& tensor() const { return static_cast<const Box<Tensor>*>(object())->content; }
  const std::string& text() const {
    return static_cast<const Box<std::string>*>(object())->content;
  }
  // Empty for a kind that has none.
  std::span<const RuntimeValue> items() const {
    return kind_ >= Kind::kTuple ? std::span<const RuntimeValue>(Items())
                                 : std::span<const RuntimeValue>();
  }
  // The items of a list, to edit. They are copied first if another value shares them.
  std::vector<RuntimeValue>& OwnItems();
  // Likewise a tensor.
  Tensor& OwnTensor();
  // Puts a dense copy in the place of a strided tensor.
  void MakeDense() {
    if (kind_ == Kind::kTensor && !tensor().is_dense()) OwnTensor();
  }
  // What a reference points to.
  RuntimeValue& cell() const { return Items()[0]; }

 private:
  struct Object {
    std::atomic<uint32_t> references = 1;
  };
  template <typename Content>
  struct Box : Object {
    explicit Box(Content given) : content(std::move(given)) {}
    Content content;
  };

  RuntimeValue(Kind kind, uint32_t code, int64_t bits) : kind_(kind), code_(code), bits_(bits) {}
  RuntimeValue(Kind kind, Object* object) : kind_(kind), bits_(std::bit_cast<int64_t>(object)) {}

  bool is_object() const { return kind_ >= Kind::kTensor; }
  Object* object() const { return std::bit_cast<Object*>(bits_); }
  std::vector<RuntimeValue>& Items() const {
    return static_cast<Box<std::vector<RuntimeValue>>*>(object())->content;
  }
  void Release();

  Kind kind_ = Kind::kNone;
  uint32_t code_ = 0;
  int64_t bits_ = 0;
};

// The value of a constant; a graph's code is its id. `owner` keeps the module's tensors alive.
// Throws ir::InputError if a deferred tensor cannot be loaded.
RuntimeValue ValueOfConstant(const ir::Module& module, const ir::Constant& constant,
                             const std::shared_ptr<const void>& owner);

// A dense tensor; of a scalar, one of rank 0. Throws KernelError for anything else.
Tensor AsTensor(const RuntimeValue& value);
// The element of a one-element tensor of booleans, integers or floats.
RuntimeValue AsScalar(const Tensor& tensor);
// These take a scalar or a one-element tensor, and throw KernelError for anything else.
bool AsCondition(const RuntimeValue& value);
// The position that an index in [-count, count) selects.
size_t AsPosition(const RuntimeValue& index, size_t count);

// As the text format spells constants, with at most `max_elements` of each tensor.
std::string ToText(const RuntimeValue& value, int64_t max_elements = 32);

}  // namespace anfer::vm
