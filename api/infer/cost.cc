#include "anfer/cost.h"

#include <algorithm>
#include <map>
#include <set>
#include <span>

#include "analysis/cost/multiply_adds.h"
#include "analysis/engine/analysis.h"
#include "api/convert.h"
#include "api/infer/cost_formulas.h"
#include "api/infer/operations.h"
#include "api/state.h"

namespace anfer::cost {
namespace {

Size ElementsOf(const Type& type) {
  if (!type.shape) return {};
  Size product = 1;
  for (const Size& size : *type.shape) product = product * size;
  return product;
}

struct Tally {
  int64_t nodes = 0;
  Sum work;
  Peak peak;
};

// One run of a scope, with all that it calls.
struct ScopeCost {
  std::map<std::string, Tally> operators;
  Sum work;
};

class Counter {
 public:
  explicit Counter(const Result& result)
      : result_(result),
        sizes_(result.sizes()),
        inference_(detail::InferenceOf(result)),
        list_(detail::ListOperations(inference_)) {}

  Cost Count() && {
    for (const Operation& operation : list_.operations) CountParameters(operation);
    // Backwards, so that the bodies of each scope are done before it.
    for (std::span<const Operation> left = list_.operations; !left.empty();) {
      const auto start = std::partition_point(left.begin(), left.end(), [&](const Operation& each) {
        return each.scope < left.back().scope;
      });
      CountScope({start, left.end()});
      left = {left.begin(), start};
    }
    Peak peak;
    for (const auto& [name, tally] : scopes_[0].operators) {
      cost_.operators.push_back(
          {name, tally.nodes, parameters_[name], tally.work.Total(sizes_), tally.peak.Value()});
      AddNodes(cost_.total.nodes, tally.nodes);
      cost_.total.parameters += parameters_[name];
      for (const Size& size : tally.peak.front()) peak.Add(size, sizes_);
    }
    cost_.total.name = "total";
    cost_.total.multiply_adds = scopes_[0].work.Total(sizes_);
    cost_.total.peak_bytes = peak.Value();
    return std::move(cost_);
  }

 private:
  const Size& Simplified(const Size& size) {
    const auto [entry, added] = simplified_.try_emplace(size.text());
    if (added) entry->second = Simplest(size, sizes_);
    return entry->second;
  }

  ir::NodeId NodeOf(const Operation& operation) const {
    return list_.nodes[&operation - list_.operations.data()];
  }

  Size MultiplyAdds(ir::NodeId node) const {
    const ir::Module& module = inference_.module();
    const analysis::Domain& domain = inference_.analysis().program().domain();
    analysis::ValueList operands;
    for (const ir::NodeId operand : module[node].arguments())
      operands.push_back(inference_.ValueOf(operand));
    const ir::Primitive& primitive = *module.AppliedPrimitive(node);
    const analysis::RuleEnvironment environment{domain.values, domain.algebra, false};
    const analysis::Composite composite =
        inference_.analysis().program().options().CompositeOf(primitive);
    const analysis::SizeId work =
        composite
            ? analysis::MultiplyAdds(composite, primitive, operands, environment)
            : analysis::MultiplyAdds(primitive, operands, inference_.ValueOf(node), environment);
    if (!work.valid()) return {};
    if (const std::optional<int64_t> number = domain.sizes().AsConstant(work)) return *number;
    return "(" + inference_.Format(work) + ")";
  }

  static void AddNodes(int64_t& total, int64_t more) {
    if (__builtin_add_overflow(total, more, &total)) {
      detail::Fail("limit", "the program runs more nodes than can be counted");
    }
  }

  // Shapes, axes, scales and scalar factors are constants too, and no parameters.
  static bool HoldsParameters(const Operation::Port& port) {
    const DType dtype = port.type.dtype;
    return port.is_weight && port.type.shape && !port.type.shape->empty() &&
           dtype != DType::kInt64 && dtype != DType::kBool && dtype != DType::kString;
  }

  void CountParameters(const Operation& operation) {
    for (const Operation::Port& input : operation.inputs) {
      if (input.is_weight && operation.scope == 0) weights_.insert(input.name);
      if (!inference_.module().Applies(NodeOf(operation), op::kResize) && HoldsParameters(input) &&
          counted_weights_.insert(input.id).second) {
        parameters_[operation.op.name] += Simplified(ElementsOf(input.type)).number().value_or(0);
      }
    }
  }

  void CountScope(std::span<const Operation> operations) {
    ScopeCost& cost = scopes_[operations[0].scope];
    for (const Operation& operation : operations) {
      AddNodes(cost.operators[operation.op.name].nodes, 1);
      if (operation.kind == Operation::Kind::kOperator) {
        CountOperator(operation, cost);
      } else {
        CountBodies(operation, cost);
      }
    }
    CountMemory(operations, cost);
  }

  void CountOperator(const Operation& operation, ScopeCost& cost) {
    const Size& work = Simplified(MultiplyAdds(NodeOf(operation)));
    if (work.known()) {
      cost.operators[operation.op.name].work.Add(work, 1);
      cost.work.Add(work, 1);
    } else {
      cost_.uncounted.push_back({operation.node, "the multiply-adds of " + operation.op.name});
    }
  }

  // The dearest body, once for each trip.
  void CountBodies(const Operation& operation, ScopeCost& cost) {
    if (operation.bodies.empty()) {
      cost_.uncounted.push_back({operation.node, "what runs inside " + operation.op.name});
    }
    Peak dearest;
    std::map<std::string, Peak> dearest_by_operator;
    for (const uint32_t body : operation.bodies) {
      dearest.Add(scopes_[body].work.Total(sizes_), sizes_);
      for (const auto& [name, tally] : scopes_[body].operators) {
        AddNodes(cost.operators[name].nodes, tally.nodes);
        dearest_by_operator[name].Add(tally.work.Total(sizes_), sizes_);
      }
    }
    if (!operation.trips.known() && dearest.Value() != Size(0)) {
      cost_.uncounted.push_back({operation.node, "all but one trip of " + operation.op.name});
    }
    const Size trips = operation.trips.known() ? operation.trips : 1;
    cost.work.Add(Simplified(trips * dearest.Value()), 1);
    for (const auto& [name, work] : dearest_by_operator) {
      cost.operators[name].work.Add(Simplified(trips * work.Value()), 1);
    }
  }

  Size BytesOf(const Value& value, const std::string& node) {
    const int bits = BitWidth(value.type.dtype);
    const Size elements = ElementsOf(value.type);
    Size bytes = Simplified(bits % 8 == 0 ? elements * (bits / 8) : (elements * bits + 7) / 8);
    if (bytes.known() && bits > 0) return bytes;
    cost_.uncounted.push_back({node, "the bytes of '" + value.name + "'"});
    return 0;
  }

  void CountMemoryInside(const Operation& operation, LiveBytes& live) {
    for (const uint32_t body : operation.bodies) {
      for (const auto& [name, tally] : scopes_[body].operators) {
        for (const Size& inside : tally.peak.front()) {
          live.Add(inside, 1);
          live.Observe(name);
          live.Add(inside, -1);
        }
      }
    }
  }

  // A value is live from its node to its last use. Inputs and results are live to the end.
  void CountMemory(std::span<const Operation> operations, ScopeCost& cost) {
    std::map<uint32_t, const Operation*> last_use;
    for (const Operation& operation : operations) {
      for (const Operation::Port& port : operation.outputs) last_use[port.id] = &operation;
      for (const Operation::Port& port : operation.inputs) last_use[port.id] = &operation;
    }
    LiveBytes live;
    if (operations[0].scope == 0) {
      for (const Value& input : result_.inputs()) {
        if (!weights_.contains(input.name)) live.Add(BytesOf(input, input.name), 1);
      }
    }
    std::map<const Operation*, std::vector<Size>> freed_after;
    for (const Operation& operation : operations) {
      // The results of a call or a branch are its outputs. A loop's hold what earlier trips gave.
      const bool is_loop = operation.kind == Operation::Kind::kLoop;
      if (!is_loop) CountMemoryInside(operation, live);
      for (const Operation::Port& output : operation.outputs) {
        const Size bytes = BytesOf(output, operation.node);
        live.Add(bytes, 1);
        if (!output.is_result) freed_after[last_use[output.id]].push_back(bytes);
      }
      if (is_loop) CountMemoryInside(operation, live);
      live.Observe(operation.op.name);
      for (const Size& bytes : freed_after[&operation]) live.Add(bytes, -1);
    }
    for (auto& [name, peak] : live.Peaks(sizes_)) cost.operators[name].peak = std::move(peak);
  }

  const Result& result_;
  const Sizes& sizes_;
  const analysis::Inference& inference_;
  const detail::OperationList list_;
  std::map<uint32_t, ScopeCost> scopes_;
  std::map<std::string, int64_t> parameters_;
  std::map<std::string, Size> simplified_;
  std::set<uint32_t> counted_weights_;
  std::set<std::string> weights_;  // That the top level uses.
  Cost cost_;
};

}  // namespace
}  // namespace anfer::cost

anfer::Cost anfer::CostOf(const Result& result) {
  return detail::Guarded([&] { return cost::Counter(result).Count(); });
}
