#include <fmt/format.h>

#include <deque>

#include "api/compile/values.h"
#include "api/convert.h"
#include "formats/numpy/arrays.h"
#include "formats/text/parser.h"

namespace anfer {
namespace {

using Kind = vm::RuntimeValue::Kind;

Tensor CopyOf(const ir::TensorLiteral& literal) {
  return {static_cast<DType>(literal.dtype),
          {literal.dims.begin(), literal.dims.end()},
          std::string(literal.bytes)};
}

Datum DatumOf(const ir::Module& module, ir::NodeId node) {
  if (const ir::Constant* constant = module.AsConstant(node)) {
    const vm::RuntimeValue value = vm::ValueOfConstant(module, *constant, nullptr);
    if (!value.is_function()) return detail::ToPublic(value);
  }
  if (!module.Applies(node, ir::Builtin::kTuple))
    detail::Fail("bad-argument", "expected a constant");
  Datum tuple{Datum::Kind::kTuple};
  for (const ir::NodeId item : module[node].arguments())
    tuple.items.push_back(DatumOf(module, item));
  return tuple;
}

void AddArrays(const std::string& name, const Datum& datum, std::deque<vm::Tensor>& scalars,
               std::vector<formats::numpy::NamedArray>& arrays) {
  if (datum.kind == Datum::Kind::kTensor) {
    arrays.push_back({name, detail::ViewOf(datum.tensor)});
  } else if (datum.kind == Datum::Kind::kString) {
    detail::Fail("bad-array",
                 fmt::format("'{}' is no number or tensor, and cannot be saved", name));
  } else if (const vm::RuntimeValue value =
                 datum.items.empty() ? detail::ToInternal(datum) : vm::RuntimeValue();
             value.is_scalar()) {
    arrays.push_back({name, scalars.emplace_back(vm::AsTensor(value)).literal()});
  }
  for (size_t i = 0; i < datum.items.size(); ++i) {
    AddArrays(fmt::format("{}.{}", name, i), datum.items[i], scalars, arrays);
  }
}

}  // namespace

Tensor detail::ToPublic(const vm::Tensor& tensor) { return CopyOf(tensor.literal()); }

Datum detail::ToPublic(const vm::RuntimeValue& value) {
  if (value.is_function()) return {.kind = Datum::Kind::kString, .text = "function"};
  switch (value.kind()) {
    case Kind::kBool:
      return {Datum::Kind::kBool, value.integer()};
    case Kind::kInt:
      return Datum::Of(value.integer());
    case Kind::kFloat:
      return {.kind = Datum::Kind::kReal, .real = value.real()};
    case Kind::kString:
      return {.kind = Datum::Kind::kString, .text = value.text()};
    case Kind::kTensor:
      return Datum::Of(ToPublic(value.tensor().Dense()));
    case Kind::kTuple:
    case Kind::kList: {
      Datum datum{value.kind() == Kind::kTuple ? Datum::Kind::kTuple : Datum::Kind::kList};
      for (const vm::RuntimeValue& item : value.items()) datum.items.push_back(ToPublic(item));
      return datum;
    }
    default:
      return value.items().empty() ? Datum() : ToPublic(value.items().back());
  }
}

vm::RuntimeValue detail::ToInternal(const Datum& datum) {
  switch (datum.kind) {
    case Datum::Kind::kBool:
      return vm::RuntimeValue::Bool(datum.integer != 0);
    case Datum::Kind::kInteger:
      return vm::RuntimeValue::Int(datum.integer);
    case Datum::Kind::kReal:
      return vm::RuntimeValue::Float(datum.real);
    case Datum::Kind::kString:
      return vm::RuntimeValue::String(datum.text);
    case Datum::Kind::kTensor:
      try {
        return vm::RuntimeValue::Of(vm::Tensor::Copy(ViewOf(datum.tensor)));
      } catch (const vm::KernelError& error) {
        Fail("bad-argument", error.what());
      }
    case Datum::Kind::kTuple:
    case Datum::Kind::kList: {
      std::vector<vm::RuntimeValue> items;
      for (const Datum& item : datum.items) items.push_back(ToInternal(item));
      return vm::RuntimeValue::Of(datum.kind == Datum::Kind::kTuple ? Kind::kTuple : Kind::kList,
                                  std::move(items));
    }
    default:
      return {};
  }
}

Datum Datum::Parse(const std::string& text) {
  try {
    const ir::Module module = formats::text::Parse("graph @g() { return " + text + "\n}", "");
    return DatumOf(module, module[module.entry()].result);
  } catch (const ir::InputError& error) {
    detail::Fail("bad-argument",
                 fmt::format("cannot read '{}': {}", text, error.diagnostic().message));
  } catch (const vm::KernelError& error) {
    detail::Fail("bad-argument", error.what());
  }
}

Datum Datum::LoadNpy(const std::string& path) {
  return detail::Guarded([&] { return Of(CopyOf(formats::numpy::ReadNpy(path).literal())); });
}

std::string Datum::ToString() const { return vm::ToText(detail::ToInternal(*this)); }

std::map<std::string, Datum> LoadNpz(const std::string& path) {
  std::map<std::string, Datum> data;
  for (const auto& [name, array] : detail::Guarded([&] { return formats::numpy::ReadNpz(path); }))
    data[name] = Datum::Of(CopyOf(array.literal()));
  return data;
}

void SaveNpz(const std::string& path, const std::vector<NamedDatum>& data) {
  std::deque<vm::Tensor> scalars;
  std::vector<formats::numpy::NamedArray> arrays;
  for (const NamedDatum& each : data) AddArrays(each.name, each.datum, scalars, arrays);
  detail::Guarded([&] { formats::numpy::WriteNpz(path, arrays); });
}

}  // namespace anfer
