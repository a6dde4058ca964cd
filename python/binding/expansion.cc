// Lets Python spell out a composite. Values are plain numbers there.

#include "python/binding/expansion.h"

#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "python/binding/bindings.h"
#include "python/binding/buffers.h"
#include "python/binding/conversions.h"

namespace anfer::python {
namespace {

using Handle = uint32_t;
using Handles = std::vector<Handle>;
using TypeKind = TypeView::Kind;

Handle HandleOf(LocalValue value) { return static_cast<Handle>(value); }

template <typename Enum>
std::vector<Enum> EnumsOf(const Handles& handles) {
  std::vector<Enum> values;
  for (const Handle handle : handles) values.push_back(Enum{handle});
  return values;
}

bool IsStringOfTag(const TypeView& type, uint32_t tag) {
  return type.kind() == TypeKind::kString && type.tag() == tag;
}

const char* NameOfKind(const TypeView& type) {
  switch (type.kind()) {
    case TypeKind::kNone:
      return "none";
    case TypeKind::kScalar:
      return "scalar";
    case TypeKind::kTensor:
      return "array";
    case TypeKind::kTuple:
      return IsStringOfTag(type.item(0), loose_tags::kSomeLayout) ? "some record" : "tuple";
    case TypeKind::kList:
      return "list";
    case TypeKind::kOpenList:
      return "open list";
    case TypeKind::kOptional:
      return "optional";
    case TypeKind::kString:
      return IsStringOfTag(type, loose_tags::kSomeObject) ? "some object" : "string";
    case TypeKind::kFunction:
      return "function";
    default:
      return "unknown";
  }
}

// What Python is given. It is of no use once the expansion has ended.
class OpenExpansion {
 public:
  explicit OpenExpansion(DecompositionCall& call) : call_(&call) {}

  void Close() { call_ = nullptr; }

  Handles Operands() const {
    Handles operands;
    for (size_t at = 0; at < Get().size(); ++at) operands.push_back(HandleOf(Get().operand(at)));
    return operands;
  }

  nb::tuple Describe(Handle value) const { return DescriptionOf(Get().TypeOf(LocalValue{value})); }

  Handle Literal(nb::handle value) const {
    if (value.is_none()) return HandleOf(Get().None());
    if (nb::isinstance<nb::float_>(value)) return HandleOf(Get().Float(nb::cast<double>(value)));
    if (nb::isinstance<nb::str>(value)) return HandleOf(Get().String(StringFrom(value)));
    if (nb::isinstance<nb::bool_>(value)) return HandleOf(Get().Bool(nb::cast<bool>(value)));
    return HandleOf(Get().Int(nb::cast<int64_t>(value)));
  }

  Handle Array(nb::handle array) const {
    return HandleOf(Get().Constant(ArrayView(array).tensor()));
  }
  Handle Tuple(const Handles& items) const {
    return HandleOf(Get().Tuple(EnumsOf<LocalValue>(items)));
  }
  Handle Item(Handle sequence, size_t index) const {
    return HandleOf(Get().Item(LocalValue{sequence}, index));
  }

  Handle Apply(std::string name, const Handles& operands, const nb::dict& attributes, int outputs,
               int version) const {
    const Operator op = OperatorFrom(std::move(name), attributes, outputs, version);
    return HandleOf(Get().Apply(op, EnumsOf<LocalValue>(operands)));
  }

  Handle Tagged(Handle value, uint32_t tag) const {
    return HandleOf(Get().Tagged(LocalValue{value}, tag));
  }
  Handle Broadened(Handle value) const { return HandleOf(Get().Broadened(LocalValue{value})); }
  Handle Example(Handle holder) const { return HandleOf(Get().Example(LocalValue{holder})); }
  bool Holds(Handle value, const Handles& graphs) const {
    return Get().TypeOf(LocalValue{value}).HoldsFunctionOf(EnumsOf<ModuleBuilder::Graph>(graphs));
  }

 private:
  DecompositionCall& Get() const {
    if (call_ == nullptr) throw std::runtime_error("the expansion has ended");
    return *call_;
  }

  DecompositionCall* call_;
};

}  // namespace

nb::tuple DescriptionOf(const TypeView& type) {
  const TypeKind kind = type.kind();
  nb::object shape = nb::none();
  nb::object constant = nb::none();
  if (const std::optional<std::vector<Size>> sizes = type.shape()) {
    nb::list dims;
    for (const Size& size : *sizes) dims.append(ToPython(size));
    shape = nb::tuple(dims);
    if (sizes->empty()) {
      for (const Size& element : type.elements()) constant = ToPython(element);
    }
  } else if (kind == TypeKind::kTuple || kind == TypeKind::kList || kind == TypeKind::kOpenList) {
    shape = nb::make_tuple(ToPython(type.length()));
  }
  if (kind == TypeKind::kScalar) {
    for (const double real : type.reals()) constant = nb::float_(real);
  }
  if (const auto text = (kind == TypeKind::kTuple ? type.item(0) : type).text())
    constant = ToPython(*text);
  return nb::make_tuple(NameOfKind(type), static_cast<int>(type.dtype()), shape, type.tag(),
                        constant);
}

UserDecomposition DecompositionOf(const nb::object& expand) {
  return [function = SharedWithoutGil<nb::object>(expand)](DecompositionCall& call) {
    const nb::gil_scoped_acquire gil;
    const nb::object argument = nb::cast(OpenExpansion(call));
    const std::unique_ptr<OpenExpansion, void (*)(OpenExpansion*)> open(
        nb::inst_ptr<OpenExpansion>(argument), [](OpenExpansion* done) { done->Close(); });
    const nb::object result = (*function)(*call.op().Find<int64_t>("number"), argument);
    if (!nb::isinstance<nb::int_>(result))
      call.Refuse(StringFrom(nb::object(result[0])), StringFrom(nb::object(result[1])));
    return LocalValue{nb::cast<Handle>(result)};
  };
}

void BindExpansion(nb::module_& module) {
  nb::class_<OpenExpansion>(module, "Expansion")
      .def("operands", &OpenExpansion::Operands)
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
