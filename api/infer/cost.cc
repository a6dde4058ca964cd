#include "anfer/cost.h"

#include <algorithm>
#include <map>
#include <set>
#include <span>
#include <string>

#include "analysis/symbolic/interval.h"
#include "api/convert.h"
#include "api/infer/cost_decoder.h"
#include "api/infer/cost_formulas.h"
#include "api/infer/cost_weights.h"
#include "api/infer/operations.h"
#include "api/state.h"

namespace anfer::cost {
namespace {

struct Tally {
  int64_t nodes = 0;
  Sum work;
  Peak peak;
};

// One run of a scope, with all that it calls.
struct ScopeCost {
  std::map<std::string, Tally> operators;
  Sum work;

  // Passing the rows of all functions up a deep chain would take quadratic time. So they are set
  // aside once they are many, and what lies around them is passed down afterwards.
  std::map<std::string, Tally> set_aside;
  std::vector<uint32_t>
      deep_bodies;  // Those with rows aside in or beneath them, once for each run.
  std::map<uint32_t, Peak> live_around;  // While each of those runs.

  bool IsDeep() const { return !set_aside.empty() || !deep_bodies.empty(); }
};

// LiveBytes observes operators and bodies, under keys that start with these.
constexpr char kOperatorKey = 'o';
constexpr char kBodyKey = 'b';

class Counter {
 public:
  explicit Counter(const Result& result)
      : result_(result),
        sizes_(result.sizes()),
        inference_(detail::InferenceOf(result)),
        list_(detail::ListOperations(inference_, {.splits_calls = true})),
        weights_(CountWeights(inference_.module(), list_)) {}

  Cost Count() && {
    // Backwards, so that the bodies of each scope are done before it.
    for (std::span<const Operation> left = list_.operations; !left.empty();) {
      const auto start = std::partition_point(left.begin(), left.end(), [&](const Operation& each) {
        return each.scope < left.back().scope;
      });
      CountScope({start, left.end()});
      left = {left.begin(), start};
    }
    AddRowsSetAside();
    Peak peak;
    for (const auto& [name, tally] : scopes_[0].operators) {
      cost_.operators.push_back({name, tally.nodes, weights_.parameters[name],
                                 tally.work.Total(sizes_), tally.peak.Value()});
      AddNodes(cost_.total.nodes, tally.nodes);
      cost_.total.parameters += weights_.parameters[name];
      for (const Size& size : tally.peak.front()) peak.Add(size, sizes_);
    }
    cost_.total.name = "total";
    cost_.total.multiply_adds = scopes_[0].work.Total(sizes_);
    cost_.total.peak_bytes = peak.Value();
    cost_.weight_bytes = weights_.bytes;
    cost_.decoder = DecoderCost(result_, cost_.total.multiply_adds);
    return std::move(cost_);
  }

 private:
  const Size& Simplified(const Size& size) {
    const auto [entry, added] = simplified_.try_emplace(size.text());
    if (added) entry->second = Simplest(size, sizes_);
    return entry->second;
  }

  static void AddNodes(int64_t& total, analysis::Wide more) {
    if (!analysis::FitsInt64(total + more))
      detail::Fail("limit", "the program runs more nodes than can be counted");
    total = static_cast<int64_t>(total + more);
  }

  void CountScope(std::span<const Operation> operations) {
    ScopeCost& cost = scopes_[operations[0].scope];
    for (const Operation& operation : operations) {
      AddNodes(cost.operators[operation.op.name].nodes, 1);
      if (operation.kind == Operation::Kind::kOperator) {
        CountOperator(operation, cost);
      } else {
        if (operation.kind == Operation::Kind::kCall) functions_.insert(operation.op.name);
        CountBodies(operation, cost);
      }
    }
    CountMemory(operations, cost);
    if (operations[0].scope != 0) SetFunctionsAside(cost);
  }

  void SetFunctionsAside(ScopeCost& cost) const {
    constexpr size_t kMostPassedUp = 8;
    std::vector<std::string> names;
    for (const auto& [name, tally] : cost.operators) {
      // An operator of the same name may have brought work.
      if (functions_.contains(name) && tally.work.term_count() == 0) names.push_back(name);
    }
    if (names.size() <= kMostPassedUp) return;
    for (const std::string& name : names) cost.set_aside.insert(cost.operators.extract(name));
  }

  void AddSums(const Peak& first, const Peak& second, Peak& total) const {
    for (const Size& a : first.front()) {
      for (const Size& b : second.front()) {
        Sum sum;
        sum.Add(a, 1);
        sum.Add(b, 1);
        total.Add(sum.Total(sizes_), sizes_);
      }
    }
  }

  void AddRowsSetAside() {
    struct Surroundings {
      int64_t runs = 0;
      Peak live;
    };
    std::map<uint32_t, Surroundings> around = {{0, {1}}};
    around[0].live.Add(0, sizes_);
    // A body has a higher number than its callers, so it joins the map ahead of this loop.
    for (const auto& [scope, outer] : around) {
      const ScopeCost& cost = scopes_[scope];
      for (const auto& [name, tally] : cost.set_aside) {
        Tally& row = scopes_[0].operators[name];
        AddNodes(row.nodes, analysis::Wide{outer.runs} * tally.nodes);
        AddSums(outer.live, tally.peak, row.peak);
      }
      for (const uint32_t body : cost.deep_bodies) AddNodes(around[body].runs, outer.runs);
      for (const auto& [body, live] : cost.live_around)
        AddSums(outer.live, live, around[body].live);
    }
  }

  void CountOperator(const Operation& operation, ScopeCost& cost) {
    const Size& work =
        Simplified(detail::MultiplyAddsOf(inference_, list_, &operation - list_.operations.data()));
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
      if (scopes_[body].IsDeep()) cost.deep_bodies.push_back(body);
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

  Size LiveBytesOf(const Value& value, const std::string& node) {
    Size bytes = Simplified(BytesOf(value.type));
    if (bytes.known()) return bytes;
    cost_.uncounted.push_back({node, "the bytes of '" + value.name + "'"});
    return 0;
  }

  void CountMemoryInside(const Operation& operation, LiveBytes& live) {
    for (const uint32_t body : operation.bodies) {
      if (scopes_[body].IsDeep()) live.Observe(kBodyKey + std::to_string(body));
      for (const auto& [name, tally] : scopes_[body].operators) {
        for (const Size& inside : tally.peak.front()) {
          live.Add(inside, 1);
          live.Observe(kOperatorKey + name);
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
        if (!weights_.default_inputs.contains(input.name))
          live.Add(LiveBytesOf(input, input.name), 1);
      }
    }
    std::map<const Operation*, std::vector<Size>> freed_after;
    for (const Operation& operation : operations) {
      // The results of a call or a branch are its outputs. A loop's hold what earlier trips gave.
      const bool is_loop = operation.kind == Operation::Kind::kLoop;
      if (!is_loop) CountMemoryInside(operation, live);
      for (const Operation::Port& output : operation.outputs) {
        if (weights_.views.contains(output.id) && !output.is_result) continue;
        const Size bytes = LiveBytesOf(output, operation.node);
        live.Add(bytes, 1);
        if (!output.is_result) freed_after[last_use[output.id]].push_back(bytes);
      }
      if (is_loop) CountMemoryInside(operation, live);
      live.Observe(kOperatorKey + operation.op.name);
      for (const Size& bytes : freed_after[&operation]) live.Add(bytes, -1);
    }
    for (auto& [key, peak] : live.Peaks(sizes_)) {
      const std::string name = key.substr(1);
      (key[0] == kBodyKey ? cost.live_around[std::stoul(name)] : cost.operators[name].peak) =
          std::move(peak);
    }
  }

  const Result& result_;
  const Sizes& sizes_;
  const analysis::Inference& inference_;
  const detail::OperationList list_;
  Weights weights_;
  std::map<uint32_t, ScopeCost> scopes_;
  std::set<std::string> functions_;  // The names of the calls' rows.
  std::map<std::string, Size> simplified_;
  Cost cost_;
};

}  // namespace
}  // namespace anfer::cost

anfer::Cost anfer::CostOf(const Result& result) {
  return detail::Guarded([&] {
    Cost cost = cost::Counter(result).Count();
    for (const Case& each : result.cases()) {
      if (each.result.ok())
        cost.cases.push_back({each.condition, cost::Counter(each.result).Count()});
    }
    return cost;
  });
}
