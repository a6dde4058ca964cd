#pragma once

// Tests that any domain can run. Each gives a line for every fault that it finds.

#include <map>
#include <set>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include "anfer/domain.h"
#include "anfer/extend.h"

namespace anfer {

namespace detail {

// Sample facts of a domain, with top among them, and the faults found so far.
class LatticeSamples {
 public:
  template <typename Fact>
  LatticeSamples(const AnyDomain& domain, const std::vector<Fact>& samples) : domain_(domain) {
    for (const auto& sample : samples) facts_.emplace_back(Fact(sample));
    facts_.push_back(domain.Top());
  }

  size_t size() const { return facts_.size(); }
  const std::any& operator[](size_t at) const { return facts_[at]; }
  bool Covers(const std::any& wider, const std::any& fact) const {
    return domain_.Equal(domain_.Join(wider, fact), wider);
  }

  // Notes the first breach of each law, with the samples that show it.
  void Expect(bool holds, const std::string& law, const std::vector<size_t>& witnesses) {
    if (holds || !broken_.insert(law).second) return;
    std::string fault = law + ", but not for";
    for (const size_t at : witnesses) {
      const std::string text = at + 1 == size() ? "top" : domain_.Describe(facts_[at]);
      fault += " " + (text.empty() ? "sample " + std::to_string(at) : text) + ",";
    }
    fault.pop_back();
    faults_.push_back(std::move(fault));
  }
  const std::vector<std::string>& faults() const { return faults_; }

 private:
  const AnyDomain& domain_;
  std::vector<std::any> facts_;
  std::set<std::string> broken_;
  std::vector<std::string> faults_;
};

// An application that no program holds, whose operands have sample facts.
class SampleApplication final : public AnyApplication {
 public:
  SampleApplication(const Operator& op, const std::vector<Operand>& inputs,
                    std::vector<Operand> outputs)
      : op_(op), inputs_(inputs), outputs_(std::move(outputs)) {}

  std::vector<std::any> Run(const AnyDomain& domain, const LatticeSamples& samples,
                            const std::vector<size_t>& choice) {
    facts_.clear();
    for (const size_t at : choice) facts_.push_back(samples[at]);
    results_.assign(outputs_.size(), domain.Top());
    domain.Transfer(*this);
    return results_;
  }

  const Operator& op() const override { return op_; }
  size_t size() const override { return inputs_.size(); }
  const std::vector<Operand>& inputs() const override { return inputs_; }
  const std::vector<Operand>& outputs() const override { return outputs_; }
  const std::any& Fact(size_t operand) const override { return facts_.at(operand); }
  const std::any& Fact(size_t /*operand*/, const std::type_info& /*domain*/,
                       size_t /*nth*/) const override {
    throw std::logic_error("CheckMonotone has no facts of other domains");
  }
  void Return(const std::any& fact) override { results_.assign(results_.size(), fact); }
  void Return(size_t output, std::any fact) override { results_.at(output) = std::move(fact); }
  void Report(bool /*is_error*/, std::string /*code*/, std::string /*message*/) override {}

 private:
  const Operator& op_;
  const std::vector<Operand>& inputs_;
  std::vector<Operand> outputs_;
  std::vector<std::any> facts_;
  std::vector<std::any> results_;
};

}  // namespace detail

// Holds Top, Join, Hash, Widen, Select, AtCall and Decide to their laws, on all pairs and triples
// of the samples.
template <AbstractDomain D>
std::vector<std::string> CheckLattice(const D& given,
                                      const std::vector<typename D::Fact>& samples) {
  const detail::ErasedDomain<D> domain(given);
  detail::LatticeSamples facts(domain, samples);
  for (size_t i = 0; i < facts.size(); ++i) {
    const std::any& a = facts[i];
    facts.Expect(facts.Covers(a, a), "Join(a, a) must be a", {i});
    facts.Expect(facts.Covers(domain.Top(), a), "Top must cover every fact", {i});
    facts.Expect(facts.Covers(domain.AtCall(a), a), "AtCall(a) must cover a", {i});
    for (size_t j = 0; j < facts.size(); ++j) {
      const std::any& b = facts[j];
      const std::any joined = domain.Join(a, b);
      const std::any swapped = domain.Join(b, a);
      facts.Expect(domain.Equal(joined, swapped), "Join must be commutative", {i, j});
      facts.Expect(!domain.Equal(joined, swapped) || domain.Hash(joined) == domain.Hash(swapped),
                   "equal facts must have one hash", {i, j});
      facts.Expect(facts.Covers(domain.Widen(a, joined), joined), "Widen must cover the join",
                   {i, j});
      facts.Expect(facts.Covers(domain.Select(a, b), b), "Select(a, b) must cover b", {i, j});
      facts.Expect(!domain.Decide(joined) || domain.Decide(a) != !*domain.Decide(joined),
                   "Decide must agree with the facts that cover a fact", {i, j});
      for (size_t k = 0; k < facts.size(); ++k) {
        const std::any& c = facts[k];
        facts.Expect(domain.Equal(domain.Join(joined, c), domain.Join(a, domain.Join(b, c))),
                     "Join must be associative", {i, j, k});
        facts.Expect(facts.Covers(domain.Select(joined, c), domain.Select(a, c)) &&
                         facts.Covers(domain.Select(c, joined), domain.Select(c, a)),
                     "Select must be monotone", {i, j, k});
      }
    }
  }
  return facts.faults();
}

// Checks that a wider fact of one operand never makes an output's fact narrower. It tries every
// sample for every operand, so it takes (samples + 1)^(operands + 1) steps. `options` give the rule
// of a custom operator.
template <AbstractDomain D>
std::vector<std::string> CheckMonotone(const D& given, const std::vector<typename D::Fact>& samples,
                                       const Operator& op, const std::vector<Operand>& inputs,
                                       const Options& options = {}) {
  const detail::ErasedDomain<D> domain(given);
  detail::LatticeSamples facts(domain, samples);
  detail::SampleApplication application(op, inputs,
                                        Engine().InferOperator(op, inputs, options).outputs);
  std::vector<size_t> choice(inputs.size(), 0);
  for (size_t carry = 0; carry < choice.size();) {
    const std::vector<std::any> narrow = application.Run(domain, facts, choice);
    for (size_t operand = 0; operand < choice.size(); ++operand) {
      std::vector<size_t> wider = choice;
      for (size_t sample = 0; sample < facts.size(); ++sample) {
        if (!facts.Covers(facts[sample], facts[choice[operand]])) continue;
        wider[operand] = sample;
        const std::vector<std::any> wide = application.Run(domain, facts, wider);
        for (size_t output = 0; output < wide.size(); ++output) {
          facts.Expect(facts.Covers(wide[output], narrow[output]),
                       op.name + " must be monotone in operand " + std::to_string(operand), choice);
        }
      }
    }
    for (carry = 0; carry < choice.size() && ++choice[carry] == facts.size(); ++carry)
      choice[carry] = 0;
  }
  return facts.faults();
}

// Runs the program in the VM, and asks `holds(fact, datum)` of every number and tensor that it
// computes. The result must have been inferred with D. What the run throws comes out.
template <AbstractDomain D, typename Holds>
std::vector<std::string> CheckAgainstRun(const Compiler& compiler, const Result& result,
                                         const std::map<std::string, Datum>& arguments,
                                         const Holds& holds) {
  std::vector<std::string> faults;
  std::set<uint32_t> faulty;
  RunOptions options;
  options.observe = [&](const NodeView& node, const Datum& whole) {
    for (std::vector<const Datum*> pending = {&whole}; !pending.empty();) {
      const Datum& datum = *pending.back();
      pending.pop_back();
      for (const Datum& item : datum.items) pending.push_back(&item);
      const bool is_numeric =
          datum.kind == Datum::Kind::kBool || datum.kind == Datum::Kind::kInteger ||
          datum.kind == Datum::Kind::kReal || datum.kind == Datum::Kind::kTensor;
      if (!is_numeric || holds(node.FactOf<D>(), datum) || !faulty.insert(node.id()).second)
        continue;
      const NodeView::Place place = node.place();
      faults.push_back(
          place.file + ":" + (place.line > 0 ? std::to_string(place.line) : place.node) +
          ": the analysis stated " + node.Describe() + ", but the value is " + datum.ToString());
    }
  };
  CompileOptions checked;
  checked.check = true;
  compiler.Compile(result, checked).Run(arguments, options);
  return faults;
}

}  // namespace anfer
