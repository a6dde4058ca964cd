// Which of an operator's constants were derived from a freed size, and how.

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <deque>
#include <utility>

#include "batching/free_sizes.h"

namespace anfer::batching {
namespace {

int64_t ValueOfTerms(const SizeTerms& terms) {
  SymbolicSize value = 1;
  for (const SizeTerm& term : terms) value = Times(value, term.value);
  return value.number().value_or(0);
}

int64_t NumberAt(const Operand& operand, size_t at) {
  return at < operand.elements.size() ? operand.elements[at].number().value_or(0) : 0;
}

// The axis that is the factor and nothing else.
std::optional<size_t> AxisOfFactor(const AxisMap::Axes& axes, uint32_t factor) {
  const auto found = std::find(axes.begin(), axes.end(), AxisMap::Axis{factor});
  return found == axes.end() ? std::nullopt : std::optional<size_t>(found - axes.begin());
}

// The positive integer that a float32 stands for, or else 0.
int64_t WholeNumber(double real) {
  const bool is_whole = real > 0 && real < 1e15 && std::abs(real - std::round(real)) < 1e-6 * real;
  return is_whole ? std::llround(real) : 0;
}

// Whether a factor or its inverse is a multiple of n, or is n - 1, n / (n - 1) or the root of n.
bool FollowsCount(double factor, int64_t n) {
  if (n <= kCommonNumber || factor <= 0 || factor == 1) return false;
  const double large = std::max(factor, 1 / factor);
  const int64_t whole = WholeNumber(large);
  return (whole > 0 && whole % n == 0) || whole == n - 1 || WholeNumber(large * large) == n ||
         WholeNumber(large * static_cast<double>(n - 1)) == n;
}

}  // namespace

bool SizeFreer::IsFree(const Freed& value, size_t axis) const {
  return axis < value.axes.size() ? IsFree(ProductOf(value.axes[axis])) : value.is_free;
}

std::vector<const SizeFreer::Source*> SizeFreer::SourcesWith(int64_t value) const {
  std::vector<const Source*> found;
  for (const auto& [formula, source] : sources_) {
    if (IsFree(source.size) && source.size.Evaluate(frozen_) == value) found.push_back(&source);
  }
  return found;
}

std::optional<SizeTerms> SizeFreer::OnlySizeWith(int64_t value) const {
  const std::vector<const Source*> sources = SourcesWith(value);
  if (!guesses_more_ || value <= kCommonNumber || sources.size() != 1) return std::nullopt;
  return TermsOf(sources[0]->size, {});
}

// The size of the first earlier value that this axis is later added to, or the like. It has no
// terms if the axis meets only fixed sizes.
std::optional<SizeTerms> SizeFreer::WantedOf(const NodeView& node, size_t axis,
                                             const NodeView* only_user) const {
  constexpr size_t kMostSteps = 64;
  std::deque<std::pair<NodeView, size_t>> pending = {{node, axis}};
  std::optional<SizeTerms> fixed;
  for (size_t step = 0; step < kMostSteps && !pending.empty(); ++step, pending.pop_front()) {
    const auto [value, own] = pending.front();
    const bool is_chosen = step == 0 && only_user != nullptr;
    for (const NodeView& user : is_chosen ? std::vector{*only_user} : value.users()) {
      const std::optional<AxisMap> map = user.axis_map();
      const std::vector<NodeView> operands = user.operands();
      const size_t at = std::find(operands.begin(), operands.end(), value) - operands.begin();
      if (!map || at == operands.size() || map->IsShapeOperand(at) ||
          map->operands[at][own].size() != 1)
        continue;
      const uint32_t factor = map->operands[at][own][0];
      for (size_t other = 0; other < operands.size(); ++other) {
        const std::optional<size_t> its = AxisOfFactor(map->operands[other], factor);
        if (other == at || !its) continue;
        const auto known = values_.find(operands[other].id());
        const bool is_typed = known != values_.end() && *its < known->second.axes.size();
        if (is_typed && IsFree(known->second, *its)) return known->second.axes[*its];
        if (is_typed || operands[other].kind() == NodeView::Kind::kConstant) fixed = SizeTerms();
      }
      const std::optional<size_t> next = AxisOfFactor(map->results[0], factor);
      if (next && map->results.size() == 1) pending.emplace_back(user, *next);
    }
  }
  return fixed;
}

void SizeFreer::RecoverReshape(Site& site) {
  const Freed& x = site.operands[0];
  const std::vector<Size>& target = site.operands[1].type.elements;
  const bool has_numbers =
      std::any_of(target.begin(), target.end(), [](const Size& size) { return size.number() > 1; });
  SizeTerms terms;
  for (const SizeTerms& axis : x.axes) terms.insert(terms.end(), axis.begin(), axis.end());
  std::vector<FrozenAxis> axes;
  SymbolicSize row = 1;
  for (const Size& size : target) {
    const bool copies = size.number() == 0 && IntAttribute(site.op, "allowzero") == 0 &&
                        axes.size() < x.axes.size();
    const int64_t value =
        copies ? ValueOfTerms(x.axes[axes.size()]) : sizes_->Evaluate(size, frozen_).value_or(0);
    axes.push_back({value, size.number().value_or(0) <= 0});
    if (value != -1) row = Times(row, value);
  }
  const int64_t count = ValueOfTerms(terms);
  for (FrozenAxis& axis : axes) {
    if (axis.value == -1) axis.value = Quotient(count, row).value_or(0).number().value_or(0);
  }
  const bool is_known =
      !x.axes.empty() && !target.empty() && count > 0 &&
      std::all_of(axes.begin(), axes.end(), [](const FrozenAxis& axis) { return axis.value > 0; });
  std::optional<std::vector<SizeTerms>> cut = is_known ? CutInto(terms, axes) : std::nullopt;
  if (!cut) {
    // A target that the exporter computed from the sizes needs no guess.
    if (site.operands[1].is_free || (!has_numbers && !target.empty())) return;
    Refuse(site.node, "has a target that two readings fit, or none");
  }
  std::map<size_t, SizeTerms> changed;
  for (size_t axis = 0; axis < axes.size(); ++axis) {
    if (!axes[axis].is_computed && IsFree(ProductOf((*cut)[axis]))) changed[axis] = (*cut)[axis];
  }
  site.axes = *std::move(cut);
  Replace(site, 1, changed);
}

// A size is that of the value which the result meets, or else of the one earlier value that has it.
void SizeFreer::RecoverResize(Site& site) {
  const Freed& x = site.operands[0];
  const size_t count = site.operands[3].type.elements.size();
  const std::optional<std::vector<size_t>> axes = ListedAxes(site.node, count);
  if (!axes || x.axes.empty()) {
    if (x.is_free && !site.operands[3].is_free)
      Refuse(site.node, "has sizes that cannot be related to the freed ones");
    return;
  }
  std::map<size_t, SizeTerms> changed;
  for (size_t at = 0; at < count; ++at) {
    const size_t axis = (*axes)[at];
    const int64_t number = NumberAt(site.operands[3].type, at);
    const SymbolicSize own = ProductOf(x.axes[axis]);
    if (number == 0 || (own == number && (number > 1 || axis < 2))) continue;
    const std::optional<SizeTerms> wanted = number > 1 ? WantedOf(site.node, axis) : std::nullopt;
    if (wanted && !wanted->empty()) changed[at] = *wanted;
    if (wanted) continue;
    std::vector<const Source*> sources = SourcesWith(number);
    std::erase_if(sources, [&](const Source* source) {
      const auto differs = [&](const std::string& name) {
        return FindName(own, name).has_value() != FindName(source->size, name).has_value();
      };
      return IsFree(own) ? std::any_of(free_names_.begin(), free_names_.end(), differs)
                         : source->from_end != x.axes.size() - axis;
    });
    if (sources.size() == 1) changed[at] = {{sources[0]->size, number}};
    if (sources.size() > 1 || (sources.empty() && IsFree(own))) {
      Refuse(site.node, fmt::format("gives the size {}, which may be {} or {}", number,
                                    sources.empty() ? "fixed" : sources[0]->size.ToSize().text(),
                                    sources.empty() ? "a multiple of " + own.ToSize().text()
                                                    : sources[1]->size.ToSize().text()));
    }
  }
  Replace(site, 3, changed);
}

// For Expand, Tile and ConstantOfShape.
void SizeFreer::RecoverRepeats(Site& site, size_t operand) {
  const std::vector<SizeTerms> given =
      operand == 0 ? std::vector<SizeTerms>() : site.operands[0].axes;
  const size_t count = site.operands[operand].type.elements.size();
  const size_t rank = site.node.shape().value_or(Shape()).size();
  std::map<size_t, SizeTerms> changed;
  for (size_t at = 0; at < count && count <= rank; ++at) {
    const int64_t number = NumberAt(site.operands[operand].type, at);
    const size_t from_end = count - at;
    const SizeTerms own = from_end <= given.size() ? given[given.size() - from_end] : SizeTerms();
    if (number < 2) continue;
    if (ProductOf(own) != 1) {
      if (site.op.name == "Expand" && IsFree(ProductOf(own)) && ValueOfTerms(own) == number)
        changed[at] = own;
      continue;
    }
    std::optional<SizeTerms> wanted = WantedOf(site.node, rank - from_end);
    if (!wanted) wanted = OnlySizeWith(number);
    if (wanted && !wanted->empty()) changed[at] = *wanted;
    const std::vector<const Source*> sources =
        wanted || number <= kCommonNumber ? std::vector<const Source*>() : SourcesWith(number);
    if (!sources.empty())
      Refuse(site.node, fmt::format("repeats {} times, which may be fixed or {}", number,
                                    sources[0]->size.ToSize().text()));
  }
  Replace(site, operand, changed);
}

void SizeFreer::RecoverSlice(Site& site) {
  // Exporters write a number like this for "to the end".
  constexpr int64_t kNoEnd = 1 << 30;
  const Freed& x = site.operands[0];
  const bool has_operands = site.operands.size() > 2;
  const auto listed = [&](size_t at, const char* name) {
    if (has_operands) return site.operands[at].type;
    const Ints numbers = *IntsOf(site.node, name, at);
    return Operand::Ints({numbers.begin(), numbers.end()});
  };
  const Operand starts = listed(1, "starts");
  const Operand ends = listed(2, "ends");
  const std::vector<size_t> axes =
      ListedAxes(site.node, ends.elements.size()).value_or(std::vector<size_t>());
  std::map<size_t, SizeTerms> changed;
  for (size_t at = 0; at < axes.size(); ++at) {
    const int64_t start = NumberAt(starts, at);
    const int64_t end = NumberAt(ends, at);
    const bool is_free = IsFree(x, axes[at]);
    const int64_t size = x.axes.empty() ? 0 : ValueOfTerms(x.axes[axes[at]]);
    if (is_free && start > 0 && start < kNoEnd && 2 * start >= size)
      Refuse(site.node,
             fmt::format("starts at {}, which may be fixed or follow the freed sizes", start));
    if (end <= 0 || end >= kNoEnd || (size > 0 && end > size)) continue;
    const bool is_stepped = site.operands.size() > 4 && site.operands[4].type.type &&
                            NumberAt(site.operands[4].type, at) != 1;
    const std::optional<SizeTerms> wanted =
        start == 0 && end > 1 && !is_stepped ? WantedOf(site.node, axes[at]) : std::nullopt;
    if (is_free && end == size) {
      changed[at] = x.axes[axes[at]];
    } else if (wanted && !wanted->empty()) {
      changed[at] = *wanted;
    } else if (is_free && !wanted && (end > kCommonNumber || 2 * end >= size)) {
      Refuse(site.node,
             fmt::format("ends at {}, which may be fixed or follow the freed sizes", end));
    }
  }
  if (!has_operands && !changed.empty())
    Refuse(site.node, "has its ends as an attribute; convert the model to operator set 10");
  Replace(site, 2, changed);
}

// An exporter pads at the end to reach a multiple, and writes an adaptive pool with the windows
// that cut the frozen axis into equal parts.
void SizeFreer::CheckWindows(const Site& site) const {
  const Freed& x = site.operands[0];
  const bool is_pad = site.op.name == "Pad";
  const Ints pads = IntsOf(site.node, "pads", is_pad ? 1 : SIZE_MAX).value_or(Ints());
  const Ints padded = is_pad ? IntsOf(site.node, "", 3).value_or(Ints()) : Ints();
  const Ints strides = *IntsOf(site.node, "strides", SIZE_MAX);
  const size_t count = pads.size() / 2;
  for (size_t at = 0;
       at < count && !(is_pad && site.operands.size() > 1 && site.operands[1].is_free); ++at) {
    const size_t axis = at < padded.size() ? FromStart(padded[at], x.axes.size())
                        : is_pad           ? at
                                           : at + 2;
    const bool may_fit_size =
        is_pad || (at < strides.size() && strides[at] > 1 && site.op.name != "ConvTranspose");
    if (may_fit_size && IsFree(x, axis) && pads[at + count] > pads[at])
      Refuse(
          site.node,
          fmt::format(
              "pads axis {} more at its end, by {}, which may be fixed or follow the freed sizes",
              axis, pads[at + count]));
  }
  const Ints kernel =
      site.op.name.ends_with("Pool") ? *IntsOf(site.node, "kernel_shape", SIZE_MAX) : Ints();
  for (size_t at = 0; at < kernel.size() && at + 2 < x.axes.size(); ++at) {
    if (!IsFree(x, at + 2) || (at < count && pads[at] != 0)) continue;
    const int64_t size = ValueOfTerms(x.axes[at + 2]);
    const bool is_whole = kernel[at] > 2 && kernel[at] == size;
    const bool is_share = kernel[at] > kCommonNumber && size % kernel[at] == 0 &&
                          at < strides.size() && strides[at] == kernel[at];
    if (is_whole || is_share)
      Refuse(site.node,
             fmt::format("has a window of {}, which may be fixed or follow the freed sizes",
                         kernel[at]));
  }
  if (site.op.attributes.contains("output_shape"))
    Refuse(site.node, "has its result's size as an attribute");
}

// Indices that are listed one by one cannot grow with the axis.
void SizeFreer::CheckIndices(const Site& site) const {
  const Freed& x = site.operands[0];
  const Freed& indices = site.operands[1];
  if (!indices.is_constant) return;
  const Shape shape = site.views[1].shape().value_or(Shape());
  bool is_free = IsFree(x, FromStart(IntAttribute(site.op, "axis"), x.axes.size()));
  size_t entries = shape.size();
  if (site.op.name.ends_with("ND") && !shape.empty()) {
    const int64_t depth =
        IntAttribute(site.op, "batch_dims") + shape[--entries].number().value_or(0);
    for (int64_t axis = 0; axis < depth; ++axis) is_free |= IsFree(x, axis);
  }
  if (!is_free) return;
  const bool is_single = std::all_of(shape.begin(), shape.begin() + static_cast<ptrdiff_t>(entries),
                                     [](const SymbolicSize& size) { return size == 1; });
  const std::vector<Size>& known = indices.type.elements;
  const int64_t last =
      x.axes.empty()
          ? 0
          : ValueOfTerms(x.axes[FromStart(IntAttribute(site.op, "axis"), x.axes.size())]) - 1;
  const auto is_far = [&](const Size& index) {
    return index.number() > kCommonNumber || (last > 0 && index.number() == last);
  };
  if (!is_single || known.empty() || std::any_of(known.begin(), known.end(), is_far))
    Refuse(site.node,
           "has constant indices into a freed axis, which may be fixed or follow its size");
}

// The product of the freed axes that a reduction or a matrix product adds up, at the frozen sizes.
int64_t SizeFreer::CountOfSummands(const NodeView& sum) const {
  if (!IsOneOf(OperatorNameOf(sum), {"ReduceSum", "ReduceMean", "ReduceSumSquare", "ReduceL1",
                                     "MatMul", "Gemm", "Einsum"}))
    return 1;
  const std::optional<AxisMap> map = sum.axis_map();
  const auto terms = values_.find(sum.operands()[0].id());
  if (!map || terms == values_.end() || terms->second.axes.size() != map->operands[0].size())
    return 1;
  int64_t count = 1;
  for (size_t axis = 0; axis < terms->second.axes.size(); ++axis) {
    const AxisMap::Axis& factors = map->operands[0][axis];
    if (IsFree(terms->second, axis) && factors.size() == 1 &&
        map->factors[factors[0]].role == AxisMap::Role::kReduced)
      count *= ValueOfTerms(terms->second.axes[axis]);
  }
  return count;
}

// A mean or a variance may be scaled by the frozen count, and a coordinate by the frozen size.
void SizeFreer::CheckFactor(const Site& site) const {
  for (size_t at = 0; at < 2; ++at) {
    const std::vector<double>& reals = site.operands[at].type.reals;
    if (reals.size() != 1 || site.operands[1 - at].is_constant) continue;
    const double divisor = site.op.name == "Div" ? reals[0] : 1 / reals[0];
    const int64_t number = WholeNumber(divisor);
    // Powers of two scale attention and pixels, and are the sizes of most feature maps too.
    const auto is_size = [&](int64_t size) {
      return !std::has_single_bit(static_cast<uint64_t>(size)) && !SourcesWith(size).empty();
    };
    if (FollowsCount(divisor, CountOfSummands(site.views[1 - at])) ||
        (number > 2 * kCommonNumber && (is_size(number) || is_size(number + 1))))
      Refuse(site.node,
             fmt::format("scales by {:g}, which may be fixed or follow the freed sizes", reals[0]));
  }
}

// An index into a flattened picture is made and taken apart with the picture's width.
void SizeFreer::CheckInteger(const Site& site) const {
  for (size_t at = 0; at < 2; ++at) {
    const Freed& other = site.operands[1 - at];
    const int64_t number = NumberAt(site.operands[at].type, 0);
    if (site.operands[at].type.elements.size() == 1 && number > kCommonNumber &&
        !other.is_constant && other.type.elements.empty() && !SourcesWith(number).empty())
      Refuse(site.node,
             fmt::format("computes with {}, which may be fixed or follow the freed sizes", number));
  }
}

// Broadcasting hides from the requirements that a freed axis meets a fixed one.
void SizeFreer::CheckPartners(const Site& site) const {
  const std::optional<AxisMap> map = site.node.axis_map();
  for (uint32_t factor = 0; map && factor < map->factors.size(); ++factor) {
    bool is_free = false;
    int64_t fixed = 1;
    for (size_t at = 0; at < site.operands.size(); ++at) {
      const std::optional<size_t> axis = AxisOfFactor(map->operands[at], factor);
      if (!axis || *axis >= site.operands[at].axes.size()) continue;
      is_free |= IsFree(site.operands[at], *axis);
      fixed = std::max(fixed, ProductOf(site.operands[at].axes[*axis]).number().value_or(1));
    }
    if (is_free && fixed > 1)
      Refuse(site.node,
             fmt::format("pairs a freed axis with one of {}: the size is baked in", fixed));
  }
}

void SizeFreer::Recover(Site& site) {
  const std::string& name = site.op.name;
  const size_t count = site.operands.size();
  const bool takes_indices = name.starts_with("Gather") || name.starts_with("Scatter");
  const std::optional<AxisMap> map = guesses_more_ ? site.node.axis_map() : std::nullopt;
  for (size_t at = 0; map && at < count; ++at) {
    if (site.views[at].kind() == NodeView::Kind::kConstant && IsPresent(site.views, at) &&
        !map->IsShapeOperand(at) && (at == 0 || map->is_elementwise || takes_indices))
      RecoverRegular(site, at);
  }
  const bool is_free = count > 0 && site.operands[0].is_free;
  // A tensor's elements may follow the sizes while its shape does not.
  const bool has_free_shape = is_free && site.operands[0].type.elements.empty();
  if (name == "Reshape" && has_free_shape && count == 2) RecoverReshape(site);
  if (name == "Resize" && IsPresent(site.views, 3)) RecoverResize(site);
  if (IsOneOf(name, {"Expand", "Tile", "ConstantOfShape"}))
    RecoverRepeats(site, name == "ConstantOfShape" ? 0 : 1);
  if (name == "Slice") RecoverSlice(site);
  if (IsOneOf(name, {"Div", "Mul"})) CheckFactor(site);
  if (IsOneOf(name, {"Div", "Mod", "Mul", "Sub"})) CheckInteger(site);
  if (!has_free_shape) return;
  if (IsOneOf(name, {"Pad", "Conv", "ConvTranspose", "AveragePool", "MaxPool", "LpPool"}))
    CheckWindows(site);
  if (takes_indices) CheckIndices(site);
  if (IsOneOf(name, {"LSTM", "GRU", "RNN"}) && IsPresent(site.views, 4) &&
      site.operands[4].is_constant)
    Refuse(site.node, "has constant lengths, which may be fixed or follow the freed sizes");
}

}  // namespace anfer::batching
