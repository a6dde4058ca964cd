#include "vm/value.h"

#include <fmt/format.h>

#include <algorithm>

#include "ir/module.h"
#include "ir/spelling.h"

namespace anfer::vm {
namespace {

using ir::DType;
using Kind = RuntimeValue::Kind;

std::string TensorText(const Tensor& tensor, int64_t max_elements) {
  const ir::TensorLiteral literal = tensor.literal();
  std::string text;
  for (int64_t at = 0; at < std::min(tensor.count(), max_elements); ++at) {
    if (at > 0) text += ", ";
    if (const std::optional<double> real = literal.FloatAt(at)) {
      text += tensor.dtype() == DType::kFloat64 ? fmt::format("{}", *real)
                                                : fmt::format("{}", static_cast<float>(*real));
    } else if (tensor.dtype() == DType::kBool) {
      text += literal.IntegerAt(at) != 0 ? "true" : "false";
    } else if (tensor.dtype() == DType::kUInt64) {
      text += std::to_string(static_cast<uint64_t>(literal.IntegerAt(at)));
    } else {
      text += ir::IsInteger(tensor.dtype()) ? std::to_string(literal.IntegerAt(at)) : "?";
    }
  }
  if (tensor.count() > max_elements) text += max_elements > 0 ? ", ..." : "...";
  return tensor.TypeText() + "{" + text + "}";
}

RuntimeValue OneElement(const RuntimeValue& value, std::string_view role) {
  if (value.is_scalar()) return value;
  if (value.kind() == Kind::kTensor && value.tensor().count() == 1) return AsScalar(value.tensor());
  throw KernelError(fmt::format("{} must be one element, not {}", role, ToText(value, 0)));
}

}  // namespace

RuntimeValue RuntimeValue::Of(Tensor tensor) {
  return {Kind::kTensor, new Box<Tensor>(std::move(tensor))};
}
RuntimeValue RuntimeValue::String(std::string text) {
  return {Kind::kString, new Box<std::string>(std::move(text))};
}

RuntimeValue RuntimeValue::Of(Kind kind, std::vector<RuntimeValue> items) {
  return {kind, new Box<std::vector<RuntimeValue>>(std::move(items))};
}

RuntimeValue RuntimeValue::Bind(const RuntimeValue& function, std::span<RuntimeValue> more) {
  if (!function.is_function()) throw KernelError(ToText(function, 0) + " is not a function");
  std::vector<RuntimeValue> bound;
  bound.reserve(function.items().size() + more.size());
  bound.assign(function.items().begin(), function.items().end());
  for (RuntimeValue& value : more) bound.push_back(std::move(value));
  return Of(Kind::kPartial, std::move(bound)).WithCode(function.code());
}

RuntimeValue RuntimeValue::WithCode(uint32_t code) && {
  code_ = code;
  return std::move(*this);
}

std::vector<RuntimeValue>& RuntimeValue::OwnItems() {
  if (object()->references.load(std::memory_order_acquire) > 1) *this = Of(kind_, Items());
  return Items();
}

Tensor& RuntimeValue::OwnTensor() {
  if (object()->references.load(std::memory_order_acquire) > 1 || !tensor().is_exclusive()) {
    *this = Of(tensor().is_dense() ? Tensor::Copy(tensor().literal()) : tensor().Dense());
  }
  return static_cast<Box<Tensor>*>(object())->content;
}

void RuntimeValue::Release() {
  if (object()->references.fetch_sub(1, std::memory_order_acq_rel) != 1) return;
  if (kind_ == Kind::kTensor) {
    delete static_cast<Box<Tensor>*>(object());
  } else if (kind_ == Kind::kString) {
    delete static_cast<Box<std::string>*>(object());
  } else {
    // A gradient's closures nest as deep as its loops are long, so this must not recurse.
    auto* box = static_cast<Box<std::vector<RuntimeValue>>*>(object());
    std::vector<RuntimeValue>& items = box->content;
    while (!items.empty()) {
      RuntimeValue item = std::move(items.back());
      items.pop_back();
      if (item.kind_ < Kind::kTuple ||
          item.object()->references.load(std::memory_order_acquire) > 1)
        continue;
      for (RuntimeValue& inner : item.Items()) {
        if (inner.kind_ >= Kind::kTuple) items.push_back(std::move(inner));
      }
    }
    delete box;
  }
}

RuntimeValue ValueOfConstant(const ir::Module& module, const ir::Constant& constant,
                             const std::shared_ptr<const void>& owner) {
  using ConstantKind = ir::Constant::Kind;
  switch (constant.kind) {
    case ConstantKind::kScalar:
      if (constant.dtype == DType::kFloat64)
        return RuntimeValue::Float(std::bit_cast<double>(constant.bits));
      return constant.dtype == DType::kBool ? RuntimeValue::Bool(constant.bits != 0)
                                            : RuntimeValue::Int(constant.bits);
    case ConstantKind::kString:
      return RuntimeValue::String(std::string(constant.text));
    case ConstantKind::kTensor: {
      const ir::TensorLiteral& literal = module[constant.tensor()];
      if (!literal.deferred) return RuntimeValue::Of(Tensor::Borrow(literal, owner));
      const auto storage = std::make_shared<std::string>();
      return RuntimeValue::Of(Tensor::Borrow(module.Load(literal, *storage), storage));
    }
    case ConstantKind::kGraph:
      return RuntimeValue::Code(constant.graph().index);
    case ConstantKind::kPrimitive:
      return RuntimeValue::Code(module.graph_count() + constant.primitive().index);
    case ConstantKind::kToken:
      return RuntimeValue::Token();
    case ConstantKind::kDead:
      return RuntimeValue::Code(RuntimeValue::kDeadCode);
    default:
      return {};
  }
}

Tensor AsTensor(const RuntimeValue& value) {
  if (value.kind() == Kind::kTensor) return value.tensor().Dense();
  if (value.kind() == Kind::kFloat) return Tensor::OfReal(value.real());
  if (!value.is_scalar()) throw KernelError(ToText(value, 0) + " is not a tensor");
  return Tensor::OfInteger(value.integer(),
                           value.kind() == Kind::kBool ? DType::kBool : DType::kInt64);
}

RuntimeValue AsScalar(const Tensor& tensor) {
  if (tensor.count() == 0) throw KernelError(tensor.TypeText() + " holds no element");
  const ir::TensorLiteral literal = tensor.literal();
  if (const std::optional<double> real = literal.FloatAt(0)) return RuntimeValue::Float(*real);
  if (tensor.dtype() == DType::kBool) return RuntimeValue::Bool(literal.IntegerAt(0) != 0);
  if (!ir::IsInteger(tensor.dtype()))
    throw KernelError(tensor.TypeText() + " holds no plain number");
  return RuntimeValue::Int(literal.IntegerAt(0));
}

bool AsCondition(const RuntimeValue& value) {
  const RuntimeValue element = OneElement(value, "a condition");
  if (element.kind() != Kind::kBool) throw KernelError("a condition must be a boolean");
  return element.integer() != 0;
}

size_t AsPosition(const RuntimeValue& index, size_t count) {
  const RuntimeValue element = OneElement(index, "an index");
  if (element.kind() != Kind::kInt) throw KernelError("an index must be an integer");
  const int64_t at = element.integer();
  const auto limit = static_cast<int64_t>(count);
  if (at < -limit || at >= limit) {
    throw KernelError(fmt::format("the index {} is outside {} items", at, count), "index-range");
  }
  return at < 0 ? at + limit : at;
}

std::string ToText(const RuntimeValue& value, int64_t max_elements) {
  if (value.is_function()) return "function";
  std::string items;
  for (const RuntimeValue& item : value.items())
    items += (items.empty() ? "" : ", ") + ToText(item, max_elements);
  switch (value.kind()) {
    case Kind::kNone:
      return "none";
    case Kind::kBool:
      return value.integer() != 0 ? "true" : "false";
    case Kind::kInt:
      return std::to_string(value.integer());
    case Kind::kFloat:
      return ir::SpellFloat(value.real());
    case Kind::kToken:
      return "token";
    case Kind::kTensor:
      return TensorText(value.tensor().Dense(), max_elements);
    case Kind::kString:
      return value.text();
    case Kind::kList:
      return "[" + items + "]";
    case Kind::kOptional:
      return "optional<" + items + ">";
    case Kind::kReference:
      return "ref";  // Printing is no memory effect, so it must not read the cell.
    case Kind::kKeyword:
      return ToText(value.items()[1], max_elements);
    default:
      return "(" + items + ")";
  }
}

}  // namespace anfer::vm
