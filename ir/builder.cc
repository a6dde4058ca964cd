#include "ir/builder.h"

#include <bit>
#include <utility>

namespace anfer::ir {

using Kind = Constant::Kind;

Builder::Builder(Module& module, std::string_view name, GraphId parent)
    : Builder(module, module.AddGraph(module.Save(name), parent)) {}

NodeId Builder::Parameter(std::string_view name) {
  return module_->AddParameter(graph_, module_->Save(name), {}, location_);
}

NodeId Builder::Parameter(std::string_view name, Type type) {
  return module_->AddParameter(graph_, module_->Save(name), module_->AddType(std::move(type)),
                               location_);
}

NodeId Builder::None() { return module_->AddConstant({}); }

NodeId Builder::Bool(bool value) {
  return module_->AddConstant({Kind::kScalar, DType::kBool, value ? 1 : 0});
}

NodeId Builder::Int(int64_t value) {
  return module_->AddConstant({Kind::kScalar, DType::kInt64, value});
}

NodeId Builder::Float(double value) {
  return module_->AddConstant({Kind::kScalar, DType::kFloat64, std::bit_cast<int64_t>(value)});
}

NodeId Builder::String(std::string_view text) {
  return module_->AddConstant({.kind = Kind::kString, .text = module_->Save(text)});
}

NodeId Builder::Tensor(DType dtype, std::span<const int64_t> dims, std::string_view bytes) {
  const TensorId tensor = module_->AddTensor({dtype, module_->Save(dims), module_->Save(bytes)});
  return module_->AddConstant({.kind = Kind::kTensor, .bits = tensor.index});
}

NodeId Builder::Ints(std::span<const int64_t> values) {
  const auto count = static_cast<int64_t>(values.size());
  return Tensor(DType::kInt64, {&count, 1},
                {reinterpret_cast<const char*>(values.data()), values.size_bytes()});
}

NodeId Builder::Token(Effects kind) {
  return module_->AddConstant({.kind = Kind::kToken, .bits = static_cast<int64_t>(kind)});
}

NodeId Builder::Function(GraphId graph) {
  return module_->AddConstant({.kind = Kind::kGraph, .bits = graph.index});
}

NodeId Builder::Function(Primitive primitive) {
  const PrimitiveId id = module_->AddPrimitive(std::move(primitive));
  return module_->AddConstant({.kind = Kind::kPrimitive, .bits = id.index});
}

NodeId Builder::Function(Builtin builtin) { return Function(MakePrimitive(IdOf(builtin), 0)); }

NodeId Builder::Call(NodeId callee, std::span<const NodeId> arguments) {
  return module_->AddApply(graph_, callee, arguments, {}, location_);
}

NodeId Builder::Op(OpId id, std::initializer_list<NodeId> arguments,
                   std::vector<Attribute> attributes, int outputs) {
  return Call(Function(MakePrimitive(id, kNewestOpset, std::move(attributes), outputs)), arguments);
}

}  // namespace anfer::ir
