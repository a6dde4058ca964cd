#include "api/infer/cost_weights.h"

#include <algorithm>

#include "analysis/cost/parameters.h"
#include "analysis/symbolic/interval.h"
#include "api/convert.h"

namespace anfer::cost {
namespace {

using Port = Operation::Port;

void AddCount(int64_t& total, analysis::Wide more) {
  if (!analysis::FitsInt64(total + more))
    detail::Fail("limit", "the program has more weights than can be counted");
  total = static_cast<int64_t>(total + more);
}

// 0 if the count is not a number, as for a default that may be replaced by a longer one.
int64_t CountOf(const Type& type) {
  std::vector<int64_t> dims;
  for (const Size& size : type.shape.value_or(std::vector<Size>(1)))
    dims.push_back(size.number().value_or(0));
  return ir::CheckedElementCount(dims).value_or(0);
}

// Shapes, axes and scalar factors are constants too, and no parameters.
bool MayHoldParameters(const Type& type) {
  return type.shape && !type.shape->empty() && type.dtype != DType::kInt64 &&
         type.dtype != DType::kBool && type.dtype != DType::kString;
}

class WeightCounter {
 public:
  explicit WeightCounter(const ir::Module& module) : module_(module) {}

  void Add(const Operation& operation, ir::NodeId node) {
    const ir::Primitive* primitive = module_.AppliedPrimitive(node);
    const std::vector<Port>& inputs = operation.inputs;
    for (const Port& input : inputs) {
      if (!input.is_weight) continue;
      if (operation.scope == 0) weights_.default_inputs.insert(input.name);
      if (stored_.try_emplace(input.id, Stored{&input, &operation}).second)
        AddCount(weights_.bytes,
                 (analysis::Wide{CountOf(input.type)} * BitWidth(input.type.dtype) + 7) / 8);
    }
    // With an operand that is computed at run time, a view is made again in every run.
    const auto is_fixed = [&](const Port& port) {
      return Find(port) != nullptr || module_.AsConstant(ir::NodeId{port.id}) != nullptr;
    };
    if (primitive != nullptr && analysis::IsView(*primitive) && !inputs.empty() &&
        Find(inputs[0]) != nullptr && std::all_of(inputs.begin(), inputs.end(), is_fixed)) {
      for (const Port& output : operation.outputs) viewed_[output.id] = Find(inputs[0])->port->id;
      return;
    }
    if (operation.kind != Operation::Kind::kOperator) return;
    for (size_t at = 0; at < inputs.size(); ++at) {
      Stored* weight = Find(inputs[at]);
      if (weight != nullptr && weight->primitive == nullptr)
        *weight = {weight->port, &operation, primitive, at};
    }
  }

  Weights Finish() && {
    for (const auto& [id, weight] : stored_) {
      const Type& type = weight.port->type;
      if (!MayHoldParameters(type)) continue;
      const int64_t count = weights_.parameters_of[id] =
          weight.primitive == nullptr
              ? CountOf(type)
              : analysis::ParametersIn(*weight.primitive, weight.operand,
                                       detail::ToInternal(type.dtype), CountOf(type));
      AddCount(weights_.parameters[weight.user->op.name], count);
    }
    for (const auto& entry : viewed_) weights_.views.insert(entry.first);
    return std::move(weights_);
  }

 private:
  struct Stored {
    const Port* port;
    const Operation* user;
    const ir::Primitive* primitive = nullptr;  // Null while the user only passes it on.
    size_t operand = 0;
  };

  Stored* Find(const Port& port) {
    const auto view = viewed_.find(port.id);
    const auto found = stored_.find(view != viewed_.end() ? view->second : port.id);
    return found != stored_.end() ? &found->second : nullptr;
  }

  const ir::Module& module_;
  std::map<uint32_t, Stored> stored_;
  std::map<uint32_t, uint32_t> viewed_;  // From a view to its weight.
  Weights weights_;
};

}  // namespace

Weights CountWeights(const ir::Module& module, const detail::OperationList& list) {
  WeightCounter counter(module);
  for (size_t at = 0; at < list.operations.size(); ++at)
    counter.Add(list.operations[at], list.nodes[at]);
  return std::move(counter).Finish();
}

}  // namespace anfer::cost
