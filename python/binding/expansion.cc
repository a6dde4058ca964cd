// Lets Python spell out a composite. Values are the numbers of their handles there.

#include "python/binding/expansion.h"

#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <algorithm>

#include "analysis/dialects/numpy_tags.h"
#include "api/convert.h"
#include "python/binding/bindings.h"
#include "python/binding/buffers.h"
#include "python/binding/conversions.h"

namespace anfer::python {
namespace {

using analysis::ValueId;
using analysis::ValueKind;
using specialize::Expansion;
using Handle = Expansion::Handle;

bool IsSomeLayout(const analysis::AbstractValue& value) {
  return value.kind == ValueKind::kString && value.tag == analysis::kSomeLayoutTag;
}

// What Python is given. It is of no use once the expansion has ended.
class OpenExpansion {
 public:
  explicit OpenExpansion(Expansion& expansion) : expansion_(&expansion) {}

  void Close() { expansion_ = nullptr; }
  const std::optional<analysis::RuleProblem>& problem() const { return problem_; }
  size_t OperandCount() const { return Get().operand_count(); }

  // The kind, the dtype's number, the shape or length, the tag, and the value if it is known.
  nb::tuple Describe(Handle handle) const {
    const analysis::Domain domain = Get().domain();
    const analysis::AbstractValue& value = domain[Get().ValueOf(handle)];
    const auto number = [&](analysis::SizeId size) -> nb::object {
      const std::optional<int64_t> constant =
          size.valid() ? domain.sizes().AsConstant(size) : std::nullopt;
      return constant ? nb::object(nb::int_(*constant)) : nb::none();
    };
    nb::object shape = nb::none();
    nb::object constant = nb::none();
    if (value.has_rank || value.kind == ValueKind::kOpenList) {
      nb::list dims;
      for (const analysis::SizeId dim : value.dims) dims.append(number(dim));
      shape = nb::tuple(dims);
    } else if (value.kind == ValueKind::kTuple || value.kind == ValueKind::kList) {
      shape = nb::make_tuple(value.children.size());
    }
    if (value.kind == ValueKind::kString && value.tag == 1) constant = ToPython(value.text);
    if (value.kind == ValueKind::kTuple && !value.children.empty()) {
      const analysis::AbstractValue& first = domain[value.children[0]];
      if (first.kind == ValueKind::kString && first.tag == 1) constant = ToPython(first.text);
    }
    if (value.dims.empty() && value.elements.size() == 1 && value.kind == ValueKind::kTensor) {
      constant = number(value.elements[0]);
    } else if (value.is_scalar && !value.reals.empty() &&
               value.reals[0].kind == analysis::Real::Kind::kConstant) {
      constant = nb::float_(value.reals[0].constant);
    }
    return nb::make_tuple(NameOfKind(domain, value), static_cast<int>(value.dtype), shape,
                          value.tag, constant);
  }

  Handle Literal(nb::handle value) const {
    analysis::ValueTable& values = Get().domain().values;
    if (value.is_none()) return Get().Literal(analysis::kNone);
    if (nb::isinstance<nb::float_>(value))
      return Get().Literal(values.FloatScalar(nb::cast<double>(value)));
    if (nb::isinstance<nb::str>(value)) return Get().Literal(values.String(StringFrom(value)));
    const ir::DType dtype = nb::isinstance<nb::bool_>(value) ? ir::DType::kBool : ir::DType::kInt64;
    return Get().Literal(
        values.Scalar(dtype, values.sizes().Constant(nb::cast<int64_t>(nb::int_(value)))));
  }

  Handle Array(nb::handle array) const { return Get().Tensor(ArrayView(array).literal()); }
  Handle Tuple(const std::vector<Handle>& items) const { return Get().Tuple(items); }
  Handle Item(Handle sequence, size_t index) {
    return Refusable([&] { return Get().Item(sequence, index); });
  }

  Handle Apply(std::string name, const std::vector<Handle>& operands, const nb::dict& attributes,
               int outputs, int version) {
    Operator op{std::move(name), {}, outputs, version};
    for (const auto [key, value] : attributes)
      op.attributes[StringFrom(key)] = AttributeFrom(value);
    return Refusable([&] { return Get().Apply(detail::ViewOf(op), operands); });
  }

  Handle Tagged(Handle handle, uint32_t tag) const {
    analysis::ValueDraft draft(Get().domain()[Get().ValueOf(handle)]);
    draft.head.tag = tag;
    return Get().Retyped(handle, draft.InternIn(Get().domain().values));
  }

  Handle Broadened(Handle handle) const {
    return Get().Retyped(handle, Broaden(Get().domain().values, Get().ValueOf(handle)));
  }

  // What a list of unknown length, or an optional, holds.
  Handle Example(Handle handle) const {
    const analysis::AbstractValue& value = Get().domain()[Get().ValueOf(handle)];
    return Get().Phantom(value.children.empty() ? analysis::kUnknown : value.children[0]);
  }

  // Whether the value holds a function of one of the graphs, however deeply.
  bool Holds(Handle handle, const std::vector<uint32_t>& graphs) const {
    return HoldsIn(Get().ValueOf(handle), graphs);
  }

 private:
  Expansion& Get() const {
    if (expansion_ == nullptr) throw std::runtime_error("the expansion has ended");
    return *expansion_;
  }

  template <typename Body>
  Handle Refusable(Body body) {
    try {
      return body();
    } catch (Expansion::Refusal& refusal) {
      problem_ = std::move(refusal.problem);
      throw nb::value_error("the operator must fail");
    }
  }

  bool HoldsIn(ValueId id, const std::vector<uint32_t>& graphs) const {
    const analysis::AbstractValue& value = Get().domain()[id];
    if (value.kind == ValueKind::kClosure &&
        std::find(graphs.begin(), graphs.end(), value.tag) != graphs.end())
      return true;
    return value.has_functions &&
           std::any_of(value.children.begin(), value.children.end(),
                       [&](ValueId child) { return HoldsIn(child, graphs); });
  }

  static const char* NameOfKind(const analysis::Domain& domain,
                                const analysis::AbstractValue& value) {
    switch (value.kind) {
      case ValueKind::kNone:
        return "none";
      case ValueKind::kTensor:
        return value.is_scalar ? "scalar" : "array";
      case ValueKind::kTuple:
        return !value.children.empty() && IsSomeLayout(domain[value.children[0]]) ? "some record"
                                                                                  : "tuple";
      case ValueKind::kList:
        return "list";
      case ValueKind::kOpenList:
        return "open list";
      case ValueKind::kOptional:
        return "optional";
      case ValueKind::kString:
        return value.tag == analysis::kSomeObjectTag ? "some object" : "string";
      case ValueKind::kFunction:
        return "function";
      default:
        return "unknown";
    }
  }

  Expansion* expansion_;
  std::optional<analysis::RuleProblem> problem_;
};

}  // namespace

specialize::Composites::Expander ExpanderOf(nb::handle expand) {
  return [expand](const ir::Primitive& primitive, Expansion& expansion) {
    const nb::object argument = nb::cast(OpenExpansion(expansion));
    const std::unique_ptr<OpenExpansion, void (*)(OpenExpansion*)> open(
        nb::inst_ptr<OpenExpansion>(argument), [](OpenExpansion* done) { done->Close(); });
    const nb::object result = expand(std::get<int64_t>(*primitive.Find("number")), argument);
    if (open->problem()) throw Expansion::Refusal{*open->problem()};
    if (nb::isinstance<nb::int_>(result)) return nb::cast<Handle>(result);
    throw Expansion::Refusal{
        {StringFrom(nb::object(result[0])), StringFrom(nb::object(result[1]))}};
  };
}

void BindExpansion(nb::module_& module) {
  nb::class_<OpenExpansion>(module, "Expansion")
      .def("operand_count", &OpenExpansion::OperandCount)
      .def("describe", &OpenExpansion::Describe)
      .def("literal", &OpenExpansion::Literal, nb::arg().none())
      .def("array", &OpenExpansion::Array)
      .def("pack", &OpenExpansion::Tuple)
      .def("item", &OpenExpansion::Item)
      .def("apply", &OpenExpansion::Apply)
      .def("tagged", &OpenExpansion::Tagged)
      .def("broadened", &OpenExpansion::Broadened)
      .def("example", &OpenExpansion::Example)
      .def("holds", &OpenExpansion::Holds);
}

}  // namespace anfer::python
