#include "cli/cost_model.h"

#include <algorithm>
#include <map>
#include <set>

namespace anfer::cli {
namespace {

// A sum of formulas, with equal ones collected.
class Sum {
 public:
  void Add(const Size& term, int64_t times) {
    if ((terms_[term.text()] += times) == 0) terms_.erase(term.text());
  }

  Size Total(const Sizes& sizes) const {
    std::string text = "0";
    for (const auto& [term, times] : terms_)
      text += "+" + std::to_string(times) + "*(" + term + ")";
    const Size simple = sizes.Simplify(text);
    return simple.known() ? simple : Size(text.substr(2));
  }

 private:
  std::map<std::string, int64_t> terms_;
};

// The greatest of many formulas, without those that are provably exceeded.
class Peak {
 public:
  void Add(const Size& size, const Sizes& sizes) {
    if (!seen_.insert(size.text()).second) return;
    const auto at_most = [&](const Size& a, const Size& b) {
      if (a.number() && b.number()) return *a.number() <= *b.number();
      return sizes.Provably("(" + a.text() + ") <= (" + b.text() + ")");
    };
    if (std::any_of(front_.rbegin(), front_.rend(),
                    [&](const Size& other) { return at_most(size, other); })) {
      return;
    }
    std::erase_if(front_, [&](const Size& other) { return at_most(other, size); });
    front_.push_back(size);
  }

  const std::vector<Size>& front() const { return front_; }

  Size Value() const {
    if (front_.size() <= 1) return front_.empty() ? Size(0) : front_[0];
    std::string text;
    for (const Size& size : front_) text += (text.empty() ? "max(" : ", ") + size.text();
    return text + ")";
  }

 private:
  std::set<std::string> seen_;
  std::vector<Size> front_;
};

class Counter {
 public:
  explicit Counter(const Result& result)
      : result_(result), sizes_(result.sizes()), operations_(result.Operations()) {}

  Cost Count() && {
    for (const Operation& operation : operations_) CountWork(operation);
    CountMemory();
    cost_.total.name = "total";
    Sum work;
    Peak peak;
    for (const auto& [name, tally] : tallies_) {
      cost_.operators.push_back(
          {name, tally.nodes, tally.parameters, tally.work.Total(sizes_), tally.peak.Value()});
      cost_.total.nodes += tally.nodes;
      cost_.total.parameters += tally.parameters;
      work.Add(cost_.operators.back().multiply_adds, 1);
      for (const Size& size : tally.peak.front()) peak.Add(size, sizes_);
    }
    cost_.total.multiply_adds = work.Total(sizes_);
    cost_.total.peak_bytes = peak.Value();
    return std::move(cost_);
  }

 private:
  struct Tally {
    int64_t nodes = 0;
    int64_t parameters = 0;
    Sum work;
    Peak peak;
  };

  const Size& Simplified(const Size& size) {
    const auto [entry, added] = simplified_.try_emplace(size.text());
    if (added) entry->second = sizes_.Simplify(size);
    return entry->second;
  }

  // Shapes, axes, scales and scalar factors are constants too, and no parameters.
  static bool HoldsParameters(const Operation::Port& port) {
    const DType dtype = port.type.dtype;
    return port.is_weight && port.type.shape && !port.type.shape->empty() &&
           dtype != DType::kInt64 && dtype != DType::kBool && dtype != DType::kString;
  }

  void CountWork(const Operation& operation) {
    Tally& tally = tallies_[operation.op.name];
    tally.nodes += operation.count;
    for (const Operation::Port& input : operation.inputs) {
      if (operation.op.name != "Resize" && HoldsParameters(input) &&
          counted_weights_.insert(input.id).second) {
        tally.parameters += Simplified(ElementsOf(input.type)).number().value_or(0);
      }
    }
    if (operation.kind == Operation::Kind::kControlFlow) {
      cost_.uncounted.emplace_back(operation.node, "what runs inside " + operation.op.name);
    }
    if (operation.kind != Operation::Kind::kOperator) return;
    const Size& work = Simplified(MultiplyAdds(operation));
    if (work.known()) {
      tally.work.Add(work, operation.count);
    } else {
      cost_.uncounted.emplace_back(operation.node, "the multiply-adds of " + operation.op.name);
    }
  }

  Size BytesOf(const Value& value, const std::string& node) {
    const int bits = BitWidth(value.type.dtype);
    const Size elements = ElementsOf(value.type);
    Size bytes = Simplified(bits % 8 == 0 ? elements * (bits / 8) : (elements * bits + 7) / 8);
    if (bytes.known() && bits > 0) return bytes;
    cost_.uncounted.emplace_back(node, "the bytes of '" + value.name + "'");
    return 0;
  }

  // A value is live from its node to its last use. Inputs and outputs are live to the end.
  void CountMemory() {
    std::set<std::string> kept;
    for (const Value& output : result_.outputs()) kept.insert(output.name);
    std::set<std::string> weights;
    std::map<uint32_t, const Operation*> last_use;
    for (const Operation& operation : operations_) {
      if (!operation.function.empty()) break;
      for (const Operation::Port& port : operation.outputs) last_use[port.id] = &operation;
      for (const Operation::Port& port : operation.inputs) {
        last_use[port.id] = &operation;
        if (port.is_weight) weights.insert(port.name);
      }
    }
    Sum live;
    for (const Value& input : result_.inputs()) {
      if (!weights.contains(input.name)) live.Add(BytesOf(input, input.name), 1);
    }
    std::map<const Operation*, std::vector<Size>> freed_after;
    for (const Operation& operation : operations_) {
      if (!operation.function.empty()) break;
      if (operation.kind == Operation::Kind::kCall) {
        cost_.uncounted.emplace_back(operation.node, "the bytes inside " + operation.op.name);
      }
      for (const Operation::Port& output : operation.outputs) {
        const Size bytes = BytesOf(output, operation.node);
        live.Add(bytes, 1);
        if (!kept.contains(output.name)) freed_after[last_use[output.id]].push_back(bytes);
      }
      tallies_[operation.op.name].peak.Add(live.Total(sizes_), sizes_);
      for (const Size& bytes : freed_after[&operation]) live.Add(bytes, -1);
    }
  }

  const Result& result_;
  const Sizes& sizes_;
  const std::vector<Operation> operations_;
  std::map<std::string, Tally> tallies_;
  std::map<std::string, Size> simplified_;
  std::set<uint32_t> counted_weights_;
  Cost cost_;
};

}  // namespace

Cost CostOf(const Result& result) { return Counter(result).Count(); }

}  // namespace anfer::cli
