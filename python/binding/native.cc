// Lets a code generator be written in Python. It gets a program as plain tuples, and gives its
// NativeCode likewise. python/anfer/_native/program.py names their fields.

#include "anfer/native.h"

#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <set>

#include "anfer/extend.h"
#include "anfer/runtime.h"
#include "python/binding/bindings.h"
#include "python/binding/buffers.h"
#include "python/binding/conversions.h"

namespace anfer::python {
namespace {

// Constants up to this size are shown with their elements.
constexpr int64_t kMaxShownElements = 32;

// The kind, the dtype, the sizes, the tag, and the text of a string or the items of a tuple.
nb::tuple TupleOfType(const TypeView& type) {
  nb::object shape = nb::none();
  nb::object content = nb::none();
  if (const std::optional<std::vector<Size>> sizes = type.shape()) {
    nb::list dims;
    for (const Size& size : *sizes) dims.append(size.number().value_or(-1));
    shape = nb::tuple(dims);
  } else if (const std::optional<std::string_view> text = type.text()) {
    content = nb::bytes(text->data(), text->size());
  } else if (type.kind() == TypeView::Kind::kTuple) {
    nb::list items;
    for (int64_t at = 0; at < type.length().number().value_or(0); ++at)
      items.append(TupleOfType(type.item(at)));
    content = nb::tuple(items);
  }
  return nb::make_tuple(static_cast<int>(type.kind()), static_cast<int>(type.dtype()), shape,
                        type.tag(), content);
}

// A graph's number, a scalar, the bytes of a small tensor, or None.
nb::object ContentOf(const NodeView& constant) {
  const TypeView type = constant.type_view();
  if (type.kind() == TypeView::Kind::kFunction && !constant.contexts().empty())
    return nb::int_(constant.contexts()[0].id());
  if (type.kind() == TypeView::Kind::kScalar) {
    for (const double real : type.reals()) return nb::float_(real);
    for (const Size& element : type.elements()) return ToPython(element);
  }
  const std::vector<Size> shape = type.shape().value_or(std::vector<Size>(2));
  if (shape.size() > 1 || (shape.size() == 1 && shape[0].number() > kMaxShownElements))
    return nb::none();
  const std::optional<Tensor> tensor = constant.tensor();
  return tensor ? nb::object(nb::bytes(tensor->bytes.data(), tensor->bytes.size())) : nb::none();
}

// The name, the version, and the attributes that are integers, lists of them, or strings.
nb::tuple TupleOfOperator(const Operator& op) {
  nb::dict attributes;
  for (const auto& [name, value] : op.attributes) {
    nb::object shown = nb::none();
    if (const auto* integer = std::get_if<int64_t>(&value)) shown = nb::int_(*integer);
    if (const auto* integers = std::get_if<std::vector<int64_t>>(&value))
      shown = nb::cast(*integers);
    if (const auto* text = std::get_if<std::string>(&value))
      shown = ToPython(std::string_view(*text));
    attributes[ToPython(std::string_view(name))] = shown;
  }
  return nb::make_tuple(ToPython(std::string_view(op.name)), op.version, attributes);
}

nb::tuple TuplesOf(const TypedProgram& program) {
  nb::list graphs;
  nb::dict types;
  nb::dict constants;
  nb::dict operators;
  std::set<uint32_t> seen;
  const auto note = [&](const NodeView& node) {
    nb::int_ id(node.id());
    if (!seen.insert(node.id()).second) return id;
    types[id] = TupleOfType(node.type_view());
    if (node.kind() != NodeView::Kind::kConstant) return id;
    if (const std::optional<Operator> op = node.op()) {
      operators[id] = TupleOfOperator(*op);
    } else {
      constants[id] = ContentOf(node);
    }
    return id;
  };
  const auto note_all = [&](const std::vector<NodeView>& nodes) {
    nb::list ids;
    for (const NodeView& node : nodes) ids.append(note(node));
    return ids;
  };
  for (const ContextView& graph : ContextsOf(program)) {
    nb::list body;
    for (const NodeView& node : graph.nodes())
      body.append(nb::make_tuple(note(node), note(*node.callee()), note_all(node.operands())));
    graphs.append(nb::make_tuple(note_all(graph.parameters()), body, note(graph.result())));
  }
  return nb::make_tuple(graphs, types, constants, operators);
}

template <typename T>
T FieldOf(nb::handle object, const char* name) {
  return nb::cast<T>(object.attr(name));
}

std::vector<NativeLayout> LayoutsFrom(nb::handle layouts);

NativeLayout LayoutFrom(nb::handle layout) {
  const auto text = FieldOf<nb::bytes>(layout, "text");
  return {static_cast<NativeLayout::Kind>(FieldOf<int>(layout, "kind")),
          static_cast<DType>(FieldOf<int>(layout, "dtype")), FieldOf<int64_t>(layout, "number"),
          std::string(text.c_str(), text.size()), LayoutsFrom(layout.attr("items"))};
}

std::vector<NativeLayout> LayoutsFrom(nb::handle layouts) {
  std::vector<NativeLayout> all;
  for (const nb::handle layout : layouts) all.push_back(LayoutFrom(layout));
  return all;
}

template <typename Function>
Function FunctionAt(nb::handle address) {
  return reinterpret_cast<Function>(
      nb::cast<uintptr_t>(address));  // NOLINT(performance-no-int-to-ptr)
}

NativeLoop LoopFrom(nb::handle given) {
  NativeLoop loop{.node = FieldOf<uint32_t>(given, "node"),
                  .rank = FieldOf<int>(given, "rank"),
                  .widths = FieldOf<std::vector<int>>(given, "widths"),
                  .outputs = FieldOf<int>(given, "outputs"),
                  .is_first_new = FieldOf<bool>(given, "is_first_new"),
                  .reduces = FieldOf<bool>(given, "reduces"),
                  .initial = FieldOf<int64_t>(given, "initial"),
                  .cost = FieldOf<int>(given, "cost"),
                  .fault = FieldOf<int>(given, "fault")};
  const nb::object function = given.attr("kernel_for");
  if (function.is_none()) return loop;
  loop.kernel_for = [held = SharedWithoutGil<nb::object>(function)](std::string_view classes) {
    const nb::gil_scoped_acquire gil;
    return FunctionAt<NativeLoop::Kernel>((*held)(ToPython(classes)));
  };
  return loop;
}

NativeCode NativeCodeFrom(const nb::object& given) {
  using Ids = std::vector<uint32_t>;
  NativeCode code;
  code.owner = SharedWithoutGil<nb::object>(nb::object(given.attr("owner")));
  for (const nb::handle region : given.attr("regions")) {
    code.regions.push_back({FieldOf<Ids>(region, "nodes"), FieldOf<Ids>(region, "inputs"),
                            FieldOf<Ids>(region, "outputs"), LayoutsFrom(region.attr("takes")),
                            LayoutsFrom(region.attr("gives")),
                            FunctionAt<decltype(NativeRegion::entry)>(region.attr("entry"))});
  }
  for (const nb::handle step : given.attr("steps")) {
    code.steps.push_back({static_cast<NativeStep::Kind>(FieldOf<int>(step, "kind")),
                          FieldOf<uint32_t>(step, "node"), FieldOf<uint32_t>(step, "callee"),
                          LayoutsFrom(step.attr("operands")), LayoutFrom(step.attr("result"))});
  }
  for (const nb::handle loop : given.attr("loops")) code.loops.push_back(LoopFrom(loop));
  for (const nb::handle fault : given.attr("faults")) {
    code.faults.push_back({FieldOf<uint32_t>(fault, "node"), StringFrom(fault.attr("cause")),
                           StringFrom(fault.attr("message"))});
  }
  return code;
}

void AddCodeGenerator(Compiler& compiler, const std::string& name, const nb::object& generate) {
  compiler.AddCodeGenerator(
      name, [held = SharedWithoutGil<nb::object>(generate)](const TypedProgram& program) {
        const nb::gil_scoped_acquire gil;
        return NativeCodeFrom((*held)(TuplesOf(program)));
      });
}

nb::dict RuntimeAddresses() {
  const NativeRuntime& runtime = TheNativeRuntime();
  nb::dict addresses;
  const auto add = [&](const char* name, auto function) {
    addresses[name] = reinterpret_cast<uintptr_t>(function);
  };
  add("step", runtime.step);
  add("loop", runtime.loop);
  add("multiply", runtime.multiply);
  add("release", runtime.release);
  add("fail", runtime.fail);
  add("poll", runtime.poll);
  return addresses;
}

}  // namespace

void BindNative(nb::module_& module) {
  module.def("add_code_generator", AddCodeGenerator);
  module.def("runtime_addresses", RuntimeAddresses);
  module.def("use_blas", UseBlas);
}

}  // namespace anfer::python
