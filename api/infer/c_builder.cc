// The C API's operators and builder.

#include <utility>

#include "anfer/module_builder.h"
#include "api/infer/c_handles.h"

using anfer::ModuleBuilder;

// A C handle is one more than the C++ one, so 0 becomes a handle that no builder has.
struct anfer_builder {
  static ModuleBuilder::Graph Graph(anfer_graph graph) { return ModuleBuilder::Graph{graph - 1}; }
  static ModuleBuilder::Node Node(anfer_node node) { return ModuleBuilder::Node{node - 1}; }

  template <typename Body>
  void Do(Body body) noexcept {
    failure.Do([&] { body(module); });
  }

  template <typename Body>
  uint32_t Make(Body body) noexcept {
    uint32_t handle = 0;
    Do([&](ModuleBuilder& each) { handle = static_cast<uint32_t>(body(each)) + 1; });
    return handle;
  }

  ModuleBuilder module;
  anfer::c_api::FirstFailure failure;
};

namespace {

template <typename Make>
int SetAttribute(anfer_operator* op, const char* name, Make make) {
  return anfer::c_api::Succeeds(nullptr, [&] { op->attributes[name] = make(); });
}

template <typename T>
const T* ItemOfAttribute(const anfer_operator* op, const char* name, size_t index) {
  if (const auto* items = op->Find<std::vector<T>>(name)) return anfer::c_api::At(*items, index);
  return index == 0 ? op->Find<T>(name) : nullptr;
}

}  // namespace

anfer_operator* anfer_operator_new(const char* name, int outputs, int version) {
  return anfer::c_api::Try(nullptr, [&] {
    return new anfer_operator{{name, {}, outputs, version}};
  });
}

int anfer_operator_set_int(anfer_operator* op, const char* name, int64_t value) {
  return SetAttribute(op, name, [&] { return value; });
}

int anfer_operator_set_float(anfer_operator* op, const char* name, float value) {
  return SetAttribute(op, name, [&] { return value; });
}

int anfer_operator_set_string(anfer_operator* op, const char* name, const char* text) {
  return SetAttribute(op, name, [&] { return std::string(text); });
}

int anfer_operator_set_ints(anfer_operator* op, const char* name, size_t count,
                            const int64_t* values) {
  return SetAttribute(op, name, [&] { return std::vector<int64_t>(values, values + count); });
}

int anfer_operator_set_floats(anfer_operator* op, const char* name, size_t count,
                              const float* values) {
  return SetAttribute(op, name, [&] { return std::vector<float>(values, values + count); });
}

const int64_t* anfer_operator_int(const anfer_operator* op, const char* name, size_t index) {
  return ItemOfAttribute<int64_t>(op, name, index);
}

const float* anfer_operator_float(const anfer_operator* op, const char* name, size_t index) {
  return ItemOfAttribute<float>(op, name, index);
}

const char* anfer_operator_string(const anfer_operator* op, const char* name, size_t index) {
  const auto* text = ItemOfAttribute<std::string>(op, name, index);
  return text == nullptr ? nullptr : text->c_str();
}

int anfer_operator_outputs(const anfer_operator* op) { return op->outputs; }
void anfer_operator_free(anfer_operator* op) { delete op; }

anfer_builder* anfer_builder_new() {
  return anfer::c_api::Try(nullptr, [] { return new anfer_builder; });
}

anfer_source anfer_builder_source(anfer_builder* builder, const char* path, const char* text) {
  return builder->Make([&](ModuleBuilder& module) { return module.AddSource(path, text); });
}

void anfer_builder_at_text(anfer_builder* builder, anfer_source source, uint32_t offset,
                           uint32_t length) {
  builder->Do([&](ModuleBuilder& module) {
    module.At(module.Span(ModuleBuilder::Source{source - 1}, offset, length));
  });
}

void anfer_builder_at_node(anfer_builder* builder, const char* name) {
  builder->Do([&](ModuleBuilder& module) { module.At(module.NamedPlace(name)); });
}

anfer_graph anfer_builder_graph(anfer_builder* builder, const char* name, anfer_graph parent) {
  return builder->Make([&](ModuleBuilder& module) {
    return module.AddGraph(name, {.parent = anfer_builder::Graph(parent)});
  });
}

anfer_node anfer_builder_parameter(anfer_builder* builder, anfer_graph graph, const char* name,
                                   const char* type, anfer_node default_value) {
  return builder->Make([&](ModuleBuilder& module) {
    return module.Parameter(
        anfer_builder::Graph(graph), name,
        type == nullptr ? std::nullopt : std::optional(anfer::Type::Parse(type)),
        default_value == 0 ? std::nullopt : std::optional(anfer_builder::Node(default_value)));
  });
}

anfer_node anfer_builder_none(anfer_builder* builder) {
  return builder->Make([&](ModuleBuilder& module) { return module.None(); });
}

anfer_node anfer_builder_bool(anfer_builder* builder, int value) {
  return builder->Make([&](ModuleBuilder& module) { return module.Bool(value != 0); });
}

anfer_node anfer_builder_int(anfer_builder* builder, int64_t value) {
  return builder->Make([&](ModuleBuilder& module) { return module.Int(value); });
}

anfer_node anfer_builder_float(anfer_builder* builder, double value) {
  return builder->Make([&](ModuleBuilder& module) { return module.Float(value); });
}

anfer_node anfer_builder_string(anfer_builder* builder, const char* text) {
  return builder->Make([&](ModuleBuilder& module) { return module.String(text); });
}

anfer_node anfer_builder_tensor(anfer_builder* builder, int dtype, size_t rank,
                                const int64_t* shape, const void* bytes, size_t size) {
  return builder->Make([&](ModuleBuilder& module) {
    const auto* start = static_cast<const char*>(bytes);
    return module.Constant(
        {static_cast<anfer::DType>(dtype), {shape, shape + rank}, {start, start + size}});
  });
}

anfer_node anfer_builder_function(anfer_builder* builder, anfer_graph graph) {
  return builder->Make(
      [&](ModuleBuilder& module) { return module.Function(anfer_builder::Graph(graph)); });
}

anfer_node anfer_builder_operator(anfer_builder* builder, const anfer_operator* op) {
  return builder->Make([&](ModuleBuilder& module) { return module.Function(*op); });
}

anfer_node anfer_builder_call(anfer_builder* builder, anfer_graph graph, anfer_node callee,
                              size_t count, const anfer_node* arguments, const char* name) {
  return builder->Make([&](ModuleBuilder& module) {
    std::vector<ModuleBuilder::Node> operands;
    for (size_t at = 0; at < count; ++at) operands.push_back(anfer_builder::Node(arguments[at]));
    const ModuleBuilder::Node node =
        module.Call(anfer_builder::Graph(graph), anfer_builder::Node(callee), operands);
    if (name != nullptr) module.Name(node, name);
    return node;
  });
}

void anfer_builder_return(anfer_builder* builder, anfer_graph graph, anfer_node result,
                          size_t count, const char* const* names) {
  builder->Do([&](ModuleBuilder& module) {
    module.Return(anfer_builder::Graph(graph), anfer_builder::Node(result),
                  std::vector<std::string>(names, names + count));
  });
}

anfer_program* anfer_builder_build(anfer_builder* builder, anfer_graph entry,
                                   anfer_diagnostic** error) {
  return anfer::c_api::Try(error, [&] {
    anfer_builder done = std::exchange(*builder, anfer_builder());
    done.failure.Rethrow();
    return new anfer_program{done.module.Build(anfer_builder::Graph(entry))};
  });
}

void anfer_builder_free(anfer_builder* builder) { delete builder; }
