#include "ranges/half_plan.h"

#include <fmt/format.h>

#include <numeric>
#include <set>

#include "ranges/half_operators.h"
#include "ranges/hazards.h"
#include "ranges/min_cut.h"

namespace anfer::ranges {
namespace {

using Need = HalfOperator::Need;
using Role = HalfOperator::Kind;
using Vertex = Dataflow::Vertex;

// Smaller constants are not worth a cast.
constexpr double kLargeWeight = 1 << 14;

HalfOperator RowOf(const Vertex& vertex) {
  return vertex.op ? HalfOperatorOf(vertex.op->name) : HalfOperator();
}

// The length of the sums of a product, a reduction or a pool.
double TermsOf(const Vertex& vertex) {
  double most = 1;
  for (const NodeView& view : vertex.views) {
    const std::optional<AxisMap> map = view.axis_map();
    double terms = map ? 1 : kInfinity;
    for (const AxisMap::Factor& factor : map ? map->factors : std::vector<AxisMap::Factor>()) {
      if (factor.role == AxisMap::Role::kReduced)
        terms *= std::max(ValuesOf(factor.size).high, 1.0);
    }
    most = std::max(most, terms);
  }
  if (const auto* kernel = vertex.op->Find<std::vector<int64_t>>("kernel_shape")) {
    for (const int64_t size : *kernel) most *= static_cast<double>(size);
  }
  return most;
}

class Planner {
 public:
  Planner(const Engine& engine, HalfPlan& plan, const HalfOptions& settings,
          const Observations& observations)
      : engine_(engine),
        plan_(plan),
        vertices_(plan.flow.vertices),
        settings_(settings),
        observations_(observations),
        half_(Format::Of(settings.to)),
        verdicts_(vertices_.size()) {}

  void Run() {
    NoteNeeds();
    if (!settings_.samples.empty()) Extrapolate();
    for (size_t at = 0; at < vertices_.size(); ++at) {
      if (IsCandidate(at) && verdicts_[at].code.empty()) Judge(at);
    }
    ChooseSides();
    Report();
  }

 private:
  // Without a code, the node may be converted.
  struct Verdict {
    std::string code;
    std::string message;
    bool is_sampled = false;
  };

  struct Seen {
    std::optional<Interval> own;
    double in_chain = 0;
    double margin = 1;
  };

  // An item of an operator's several outputs goes with that operator.
  size_t ProducerOf(size_t value) const {
    const Vertex& vertex = vertices_[value];
    return vertex.Applies("getitem") ? vertex.operands[0] : value;
  }
  bool IsCandidate(size_t at) const {
    const Vertex& vertex = vertices_[at];
    return vertex.op && vertex.dtype == DType::kFloat32 && vertex.sources.empty() &&
           !vertex.Applies("getitem") && !vertex.Applies("tuple");
  }
  bool IsFloat(size_t at) const { return Format::Of(vertices_[at].dtype).is_float(); }
  std::string NameOf(size_t at) const {
    const std::string name = vertices_[at].view().name();
    return name.empty() ? vertices_[at].view().place().node : name;
  }

  Need NeedOf(const Vertex& user, size_t operand) const {
    const HalfOperator row = RowOf(user);
    if (!IsFloat(user.operands[operand])) return Need::kNothing;
    if (user.Applies("Cast") || user.Applies("CastLike")) {
      const Format to = Format::Of(user.dtype);
      if (operand > 0 || to.is_float()) return Need::kNothing;
      return to.is_integer() && user.dtype != DType::kBool ? Need::kSize : Need::kCondition;
    }
    if (operand >= row.converted_operands && !user.Applies("Dropout")) return Need::kSize;
    Need need =
        row.needy_operand == SIZE_MAX || row.needy_operand == operand ? row.need : Need::kNothing;
    if (user.Applies("Pow") && operand == 0 && vertices_[user.operands[1]].bounds().hull().low < 1)
      need = Need::kSmall;
    if (need != Need::kAngle && need != Need::kSmall) return need;
    const Interval x = vertices_[user.operands[operand]].bounds().hull();
    constexpr double kFewTurns = 8;
    return (need == Need::kAngle ? x.largest() <= kFewTurns : x.smallest() >= half_.least_normal)
               ? Need::kNothing
               : need;
  }

  // Whether the need passes from an application to one of its operands.
  bool Passes(Need need, size_t user, size_t operand) const {
    const Vertex& from = vertices_[operand];
    if (RowOf(vertices_[user]).kind == Role::kReadsShape || Format::Of(from.dtype).is_integer())
      return false;
    if (need == Need::kSize) return true;
    // Each runtime adds a product's terms in its own order, so no model can rely on the last bits.
    // A few terms, as where positions are multiplied by frequencies, are another matter.
    constexpr double kFewTerms = 4;
    if (RowOf(from).kind == Role::kProduct && TermsOf(from) > kFewTerms) return false;
    // A small value that may have either sign is a difference, whose operands need not be small.
    return need != Need::kSmall || from.bounds().hull().low >= 0;
  }

  void NoteNeeds() {
    static const std::map<Need, std::pair<const char*, const char*>> reasons = {
        {Need::kSize, {"becomes-size", "becomes a size, an index or a whole number at"}},
        {Need::kCondition, {"is-compared", "is compared at"}},
        {Need::kAngle, {"large-angle", "becomes an angle that may be large at"}},
        {Need::kSmall,
         {"small-operand", "may be too small for its root, logarithm or division at"}}};
    for (const auto& [need, reason] : reasons) {
      std::vector<bool> is_visited(vertices_.size());
      for (size_t user = 0; user < vertices_.size(); ++user) {
        std::vector<size_t> pending;
        const auto keep = [&, why = reason](size_t at) {
          if (verdicts_[at].code.empty())
            verdicts_[at] = {why.first,
                             fmt::format("{} {} '{}'", at == user ? "its operand" : "its result",
                                         why.second, vertices_[user].view().place().node)};
        };
        for (size_t at = 0; at < vertices_[user].operands.size(); ++at) {
          if (NeedOf(vertices_[user], at) != need) continue;
          // A setting keeps its type whatever the node computes in.
          if (at < RowOf(vertices_[user]).converted_operands) keep(user);
          // A divisor of either sign is still made in float32.
          const size_t operand = vertices_[user].operands[at];
          if (need == Need::kSmall || Passes(need, user, operand)) pending.push_back(operand);
        }
        while (!pending.empty()) {
          const size_t at = pending.back();
          pending.pop_back();
          if (is_visited[at]) continue;
          is_visited[at] = true;
          keep(at);
          for (const auto* earlier : {&vertices_[at].operands, &vertices_[at].sources}) {
            for (const size_t each : *earlier) {
              if (Passes(need, at, each)) pending.push_back(each);
            }
          }
        }
      }
    }
  }

  // Runtimes look for DequantizeLinear, an operator and QuantizeLinear in a row.
  bool IsQuantized(const Vertex& vertex) const {
    return std::ranges::any_of(vertex.operands, [&](size_t at) {
      return vertices_[at].op && vertices_[at].op->name.ends_with("DequantizeLinear");
    });
  }

  // Whether the operator takes the half type at the model's opset.
  bool HasHalfForm(size_t at) const {
    const Vertex& vertex = vertices_[at];
    Operator op = *vertex.op;
    if (!vertex.view().is_pure() || RowOf(vertex).kind == Role::kUnlisted ||
        (op.outputs > 1 && op.name != "Split"))
      return false;
    const auto* stash = op.Find<int64_t>("stash_type");
    if (stash != nullptr && *stash != static_cast<int64_t>(DType::kFloat32)) return false;
    if (RowOf(vertex).kind == Role::kGivesType)
      return settings_.to == DType::kFloat16 || op.version >= (op.name == "Cast" ? 13 : 20);
    const std::vector<NodeView> given = vertex.view().operands();
    std::vector<Operand> operands;
    for (size_t each = 0; each < vertex.operands.size(); ++each) {
      const Vertex& operand = vertices_[vertex.operands[each]];
      operands.push_back(given[each].value());
      std::optional<Type>& type = operands.back().type;
      if (!type) continue;
      if (type->kind != Type::Kind::kTensor || operand.dtype == DType::kUnknown) return false;
      if (operand.dtype == DType::kFloat32 && each < RowOf(vertex).converted_operands)
        type->dtype = settings_.to;
      // Only the dtypes are in question.
      operands.back() = Type{Type::Kind::kTensor, type->dtype};
    }
    try {
      engine_.InferOperator(op, operands);
      return true;
    } catch (const Error&) {
      return false;
    }
  }

  bool IsProved(size_t at) const {
    return vertices_[at].bounds().hull().largest() <= half_.finite.high;
  }

  // A sample without padding never shows a mask's constant, so it says nothing of what may hold
  // one.
  std::vector<bool> MayHoldMasks() const {
    std::vector<std::vector<size_t>> users(vertices_.size());
    std::vector<size_t> pending;
    for (size_t at = 0; at < vertices_.size(); ++at) {
      const Vertex& vertex = vertices_[at];
      for (const size_t operand : vertex.operands) users[operand].push_back(at);
      for (const size_t source : vertex.sources) users[source].push_back(at);
      if (vertex.is_constant() || vertex.Applies("ConstantOfShape")) pending.push_back(at);
    }
    std::vector<bool> holds(vertices_.size());
    while (!pending.empty()) {
      const size_t at = pending.back();
      pending.pop_back();
      if (holds[at] || !IsFloat(at) || IsProved(at)) continue;
      holds[at] = true;
      for (const size_t user : users[at]) {
        if (!vertices_[user].Applies("Clip") || vertices_[user].operands[0] == at)
          pending.push_back(user);
      }
    }
    return holds;
  }

  // Finds how large each value may get, judging by the samples.
  void Extrapolate() {
    const std::vector<bool> holds_mask = MayHoldMasks();
    // Which layer writes a spike into a residual stream depends on the input. So every summand of
    // a chain of sums may be as large as the largest that was seen anywhere in it.
    std::vector<size_t> chain(vertices_.size());
    std::iota(chain.begin(), chain.end(), 0);
    const auto root = [&](size_t at) {
      while (chain[at] != at) at = chain[at] = chain[chain[at]];
      return at;
    };
    static const std::set<std::string_view> links = {"Add",     "Sub",     "Cast",     "Identity",
                                                     "Dropout", "Reshape", "Transpose"};
    for (size_t at = 0; at < vertices_.size(); ++at) {
      const Vertex& vertex = vertices_[at];
      if (!vertex.op || !links.contains(vertex.op->name) || holds_mask[at]) continue;
      for (const size_t operand : vertex.operands) {
        if (IsFloat(operand) && !vertices_[operand].is_constant()) chain[root(operand)] = root(at);
      }
    }
    std::vector<double> largest(vertices_.size());
    seen_.resize(vertices_.size());
    for (size_t at = 0; at < vertices_.size(); ++at) {
      if (!holds_mask[at] && !vertices_[at].is_constant())
        seen_[at].own = observations_.Of(vertices_[at].view());
      if (seen_[at].own) largest[root(at)] = std::max(largest[root(at)], seen_[at].own->largest());
    }
    for (size_t at = 0; at < vertices_.size(); ++at) {
      const Vertex& vertex = vertices_[at];
      // Both factors of a gate may grow by the margin.
      const bool is_quadratic =
          vertex.Applies("Pow") ||
          (vertex.Applies("Mul") && std::ranges::all_of(vertex.operands, [&](size_t each) {
             return !vertices_[each].is_constant() &&
                    vertices_[each].bounds().hull().largest() > settings_.margin;
           }));
      seen_[at].in_chain = largest[root(at)];
      seen_[at].margin = settings_.margin * (is_quadratic ? settings_.margin : 1);
    }
  }

  // Of a value that would be stored in half precision. `gain` covers the partial results of a sum.
  Verdict Fit(size_t at, const std::string& subject, double gain) const {
    const Vertex& vertex = vertices_[at];
    const Bounds bounds = vertex.bounds();
    const bool is_proved = bounds.hull().largest() * gain <= half_.finite.high;
    const std::optional<Interval> seen = seen_.empty() ? std::nullopt : seen_[at].own;
    // Below this, even the largest elements have lost bits to underflow.
    const double largest = seen.value_or(bounds.hull()).largest();
    if (largest > 0 && largest < half_.least_normal)
      return {"too-small",
              fmt::format("{} {} {}, and would underflow", subject, seen ? "was in" : "lies in",
                          ToText(seen.value_or(bounds.hull())))};
    if (is_proved) return {};
    if (seen && seen_[at].in_chain * gain * seen_[at].margin <= half_.finite.high)
      return {.is_sampled = true};
    const char* sum = gain > 1 ? ", before it is divided by its length" : "";
    if (seen)
      return {"near-overflow",
              fmt::format("{}{} reached {:.4g} on the samples{}",
                          seen_[at].in_chain > largest ? "a sum that is connected to " : "",
                          subject, seen_[at].in_chain * gain, sum)};
    return {"may-overflow",
            fmt::format("{} lies in {}{}{}", subject, ToText(bounds.hull() * Interval::Point(gain)),
                        sum, Since(bounds))};
  }

  void Judge(size_t at) {
    const Vertex& vertex = vertices_[at];
    Verdict& verdict = verdicts_[at];
    if (!HasHalfForm(at)) {
      verdict = {"no-half-form", fmt::format("{} is not known to work in {} at this opset",
                                             vertex.op->name, anfer::NameOf(settings_.to))};
      return;
    }
    if (IsQuantized(vertex)) {
      verdict = {"quantized", "a cast would keep runtimes from running it on integers"};
      return;
    }
    const double terms = RowOf(vertex).kind == Role::kSum ? TermsOf(vertex) : 1;
    // From here on, a sum in half precision stops growing.
    if (terms * half_.unit > 1) {
      verdict = {"long-sum", std::isinf(terms)
                                 ? "its sums may have any length"
                                 : fmt::format("its sums have up to {} terms", terms)};
      return;
    }
    if (vertex.Applies("BatchNormalization")) {
      const auto* epsilon = vertex.op->Find<float>("epsilon");
      const double least = vertices_[vertex.operands[4]].bounds().hull().low +
                           (epsilon != nullptr ? *epsilon : 1e-5F);
      // Subnormal numbers are about this far apart.
      if (least < 256 * half_.least_normal * half_.unit) {
        verdict = {"small-operand",
                   fmt::format("its variance and epsilon may add up to only {:.4g}", least)};
        return;
      }
    }
    const auto require = [&](size_t value, const std::string& subject, double gain) {
      const Verdict fit = verdict.code.empty() ? Fit(value, subject, gain) : verdict;
      verdict = {fit.code, fit.message, fit.is_sampled || verdict.is_sampled};
    };
    for (size_t each = 0; each < std::min(vertex.operands.size(), RowOf(vertex).converted_operands);
         ++each) {
      const size_t operand = vertex.operands[each];
      if (vertices_[operand].dtype == DType::kFloat32)
        require(operand, fmt::format("its operand '{}'", NameOf(operand)), 1);
    }
    require(at, "its result", vertex.Applies("ReduceSum") ? 1 : terms);
  }

  // Products, and nodes that read large weights, are what the conversion is for.
  bool IsWorthCasts(const Vertex& vertex) const {
    return RowOf(vertex).kind == Role::kProduct ||
           std::ranges::any_of(vertex.operands, [&](size_t at) {
             const Vertex& operand = vertices_[at];
             double count = operand.is_constant() && operand.dtype == DType::kFloat32 ? 1 : 0;
             for (const SymbolicSize& size :
                  operand.view().shape().value_or(std::vector<SymbolicSize>()))
               count *= static_cast<double>(size.number().value_or(0));
             return count >= kLargeWeight;
           });
  }

  // A value needs a cast unless its producer and all its users agree.
  void ChooseSides() {
    const size_t outside = vertices_.size();
    std::vector<Side> sides(outside + 1, Side::kFirst);
    std::vector<std::vector<size_t>> groups(outside);
    for (size_t at = 0; at < outside; ++at) {
      const Vertex& vertex = vertices_[at];
      if (IsCandidate(at) && verdicts_[at].code.empty())
        sides[at] = IsWorthCasts(vertex) ? Side::kSecond : Side::kFree;
      groups[at].push_back(ProducerOf(at));
      if (vertex.is_returned) groups[at].push_back(outside);
      const HalfOperator row = RowOf(vertex);
      if (row.kind == Role::kReadsShape || vertex.Applies("Cast") || vertex.Applies("getitem"))
        continue;
      for (size_t each = 0; each < vertex.operands.size(); ++each)
        groups[vertex.operands[each]].push_back(each < row.converted_operands ? at : outside);
    }
    for (size_t at = 0; at < outside; ++at) {
      if (vertices_[at].dtype != DType::kFloat32 || vertices_[at].is_constant()) groups[at].clear();
    }
    CutFewestGroups(sides, groups);
    for (size_t at = 0; at < outside; ++at)
      plan_.is_half.push_back(sides[ProducerOf(at)] == Side::kSecond);
    for (const std::vector<size_t>& group : groups) {
      const auto differs = [&](size_t member) { return sides[member] != sides[group[0]]; };
      if (std::ranges::any_of(group, differs)) ++plan_.report.casts;
    }
  }

  void Report() {
    HalfReport& report = plan_.report;
    for (size_t at = 0; at < vertices_.size(); ++at) {
      if (!IsCandidate(at)) continue;
      const Vertex& vertex = vertices_[at];
      Verdict verdict = verdicts_[at];
      const auto count = !plan_.is_half[at]   ? &HalfReport::Count::kept
                         : verdict.is_sampled ? &HalfReport::Count::sampled
                                              : &HalfReport::Count::proved;
      ++(report.nodes.*count);
      if (RowOf(vertex).kind == Role::kProduct) ++(report.products.*count);
      const std::string node = vertex.view().place().node;
      if (count == &HalfReport::Count::sampled) report.sampled.push_back(node);
      if (plan_.is_half[at]) continue;
      if (verdict.code.empty()) verdict = {"saves-casts", "converting it would take more casts"};
      report.kept.push_back({node, vertex.op->name, verdict.code, verdict.message});
    }
  }

  const Engine& engine_;
  HalfPlan& plan_;
  const std::vector<Vertex>& vertices_;
  const HalfOptions& settings_;
  const Observations& observations_;
  Format half_;
  std::vector<Verdict> verdicts_;
  std::vector<Seen> seen_;  // Empty without samples.
};

}  // namespace

HalfPlan::HalfPlan(const Engine& engine, const Result& result, const HalfOptions& settings,
                   const Observations& observations)
    : flow(result), report{.to = settings.to} {
  Planner(engine, *this, settings, observations).Run();
}

HalfPlan::Form HalfPlan::FormOf(size_t vertex, size_t operand) const {
  const Vertex& user = flow.vertices[vertex];
  const HalfOperator row = RowOf(user);
  if (row.kind == Role::kReadsShape || user.Applies("Cast") || user.Applies("getitem"))
    return Form::kEither;
  const bool is_converted = is_half[vertex] && operand < row.converted_operands &&
                            flow.vertices[user.operands[operand]].dtype == DType::kFloat32;
  return is_converted ? Form::kHalf : Form::kAsItIs;
}

}  // namespace anfer::ranges
