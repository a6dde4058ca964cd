// Resolves the markers of a specialized program, one scope at a time.

#include <algorithm>
#include <utility>

#include "anfer/batching.h"
#include "anfer/extend.h"
#include "batching/nodes.h"
#include "batching/vectorizer.h"

namespace anfer {
namespace batching {
namespace {

constexpr int kVmapOpset = 21;

Type TensorAt(const RuleCall& call, size_t count) {
  const std::vector<Operand>& inputs = call.inputs();
  const Type::Kind kind =
      inputs.size() == count && inputs[0].type ? inputs[0].type->kind : Type::Kind::kUnknown;
  if (kind != Type::Kind::kTensor && kind != Type::Kind::kScalar)
    throw std::invalid_argument("it takes a tensor or a number first, and then its scope");
  return {Type::Kind::kTensor, inputs[0].type->dtype, inputs[0].type->shape};
}

Program Resolved(const ContextView& entry, const NodeView& scope) {
  const auto write = [&](Vectorizer& vectorizer) {
    const Graph graph = vectorizer.out().CopyOf(entry);
    vectorizer.WritePending(scope);
    return graph;
  };
  const auto finish = [](Vectorizer& vectorizer, Graph graph) {
    return vectorizer.out().builder().Build(graph);
  };
  return Vectorize(entry, kVmapOpset, Target::kProgram, write, finish);
}

}  // namespace
}  // namespace batching

void AddVmapRules(Rules& rules) {
  rules.Add("vmap::Scope", [](RuleCall& call) -> std::vector<Operand> {
    batching::TensorAt(call, 1);
    return {Type{Type::Kind::kScalar, DType::kInt64, std::vector<Size>()}};
  });
  rules.Add("vmap::Row", [](RuleCall& call) -> std::vector<Operand> {
    Type type = batching::TensorAt(call, 2);
    if (type.shape && type.shape->empty()) throw std::invalid_argument("a number has no rows");
    if (type.shape) type.shape->erase(type.shape->begin());
    return {type};
  });
  rules.Add("vmap::Stack", [](RuleCall& call) -> std::vector<Operand> {
    Type type = batching::TensorAt(call, 2);
    if (type.shape) type.shape->insert(type.shape->begin(), Size());
    return {type};
  });
}

std::optional<Program> Vmapped(const TypedProgram& program) {
  const std::vector<ContextView> contexts = ContextsOf(program);
  std::vector<NodeView> scopes;
  for (const ContextView& context : contexts) {
    for (const NodeView& node : context.nodes()) {
      const std::string name = batching::OperatorNameOf(node);
      if (name == "vmap::Scope") scopes.push_back(node);
      if (batching::IsOneOf(name, {"print", "ref", "load", "assign"}))
        throw batching::ErrorAt(&node, "not-batched", "effects must happen row after row");
    }
  }
  // An inner scope must go first, and mostly stands later.
  for (; scopes.size() > 1; scopes.pop_back()) {
    try {
      return batching::Resolved(contexts[0], scopes.back());
    } catch (const Error& error) {
      if (error.diagnostic().code != "not-batched") throw;
    }
  }
  return scopes.empty() ? std::nullopt : std::optional(batching::Resolved(contexts[0], scopes[0]));
}

}  // namespace anfer
