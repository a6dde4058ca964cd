#include "batching/free_sizes.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

namespace anfer::batching {
namespace {

// Such a value is no product of the model's numbers, so it is never mistaken for one.
int64_t NextPrime(int64_t after) {
  for (int64_t number = after + 1;; ++number) {
    int64_t divisor = 2;
    while (divisor * divisor <= number && number % divisor != 0) ++divisor;
    if (divisor * divisor > number) return number;
  }
}

std::string Spelled(const std::vector<Size>& elements) {
  std::string text;
  for (const Size& element : elements)
    text += (text.empty() ? "" : ", ") + (element.known() ? element.text() : "?");
  return "[" + text + "]";
}

// Without the old names, which mean nothing among the new.
Operand NumbersOnly(Operand operand) {
  const auto forget = [](std::vector<Size>& sizes) {
    for (Size& size : sizes) size = size.number() ? size : Size();
  };
  if (operand.type && operand.type->shape) forget(*operand.type->shape);
  if (operand.type && !operand.type->items.empty()) operand.type = Type();
  forget(operand.elements);
  return operand;
}

}  // namespace

SizeFreer::SizeFreer(const AnalysedModel& model, const std::vector<UnfreezeOptions::FreeAxis>& axes,
                     bool guesses_more)
    : model_(model),
      options_(model.options),
      guesses_more_(guesses_more),
      freed_axes_(axes),
      out_(model.entry, model.opset()) {}

void SizeFreer::Refuse(const NodeView& node, const std::string& problem) {
  throw ErrorAt(&node, "size-baked-in", NoteOn(node, "").op + " " + problem);
}

void SizeFreer::ReadInputs(Graph graph) {
  int64_t prime = 10'000;
  std::vector<std::pair<NodeView, Freed>> inputs;
  for (const NodeView& input : model_.entry.parameters()) {
    Freed value{.type = NumbersOnly(input.value())};
    const Shape shape = input.shape().value_or(Shape());
    std::optional<Type> declared;
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      if (shape[axis].number() || !IsKnown(shape[axis])) continue;
      const auto [entry, is_new] = stand_ins_.try_emplace(
          shape[axis].ToSize().text(), fmt::format("dynamic_size_{}", stand_ins_.size()));
      if (is_new) frozen_[entry->second] = prime = NextPrime(prime);
      (*value.type.type->shape)[axis] = entry->second;
    }
    for (const UnfreezeOptions::FreeAxis& free : freed_axes_) {
      if (free.input != input.name()) continue;
      const int64_t number = *shape[free.axis].number();
      if (frozen_.try_emplace(free.name, number).first->second != number ||
          !(*value.type.type->shape)[free.axis].number())
        throw ErrorAt(
            &input, "bad-option",
            fmt::format("'{}' must name axes of one size, and each axis once", free.name));
      free_names_.insert(free.name);
      if (!declared) declared = WithSize(input, free.axis, free.name);
      (*declared->shape)[free.axis] = (*value.type.type->shape)[free.axis] = free.name;
      value.type.elements.clear();
    }
    value.node = out_.builder().ParameterLike(graph, input, declared);
    inputs.emplace_back(input, std::move(value));
  }
  std::vector<std::string> names;
  for (const auto& [name, value] : frozen_) names.push_back(name);
  // The formulas are far shorter without the case of an empty input.
  for (const std::string& name : free_names_) options_.facts.push_back(name + " >= 1");
  sizes_.emplace(names);
  for (auto& [input, value] : inputs) values_[input.id()] = Describe(std::move(value), {}, false);
}

bool SizeFreer::IsFree(const SymbolicSize& size) const {
  return std::any_of(free_names_.begin(), free_names_.end(),
                     [&](const std::string& name) { return FindName(size, name); });
}

// An axis has the order of an operand's axis with the same formula.
SizeTerms SizeFreer::TermsOf(const SymbolicSize& size, const std::vector<Freed>& operands) const {
  SizeTerms whole = {{size, size.Evaluate(frozen_).value_or(0)}};
  if (size.number()) return whole;
  std::optional<SizeTerms> found;
  for (const Freed& operand : operands) {
    for (const SizeTerms& terms : operand.axes) {
      if (ProductOf(terms) != size) continue;
      if (found && *found != terms) return whole;
      found = terms;
    }
  }
  const auto seen = orders_.find(size.ToSize().text());
  return found.value_or(seen != orders_.end() && !seen->second.empty() ? seen->second : whole);
}

// Finds the orders of the value's axes, unless it has them, and notes where their sizes can be
// read.
SizeFreer::Freed SizeFreer::Describe(Freed value, const std::vector<Freed>& operands,
                                     bool may_be_free) {
  for (const Size& element : value.type.elements)
    value.is_free |= element.known()
                         ? !element.number() && IsFree(sizes_->Read(element))
                         : may_be_free && !operands.empty() && !operands[0].type.elements.empty();
  if (!value.type.type) return value;
  const std::optional<std::vector<Size>>& shape = value.type.type->shape;
  if (!shape ||
      !std::all_of(shape->begin(), shape->end(), [](const Size& size) { return size.known(); })) {
    value.is_free |= may_be_free;
    value.axes.clear();
    return value;
  }
  const bool has_orders = value.axes.size() == shape->size();
  value.axes.resize(shape->size());
  for (size_t axis = 0; axis < shape->size(); ++axis) {
    const SymbolicSize size =
        (*shape)[axis].number() ? *(*shape)[axis].number() : sizes_->Read((*shape)[axis]);
    if (!has_orders || ProductOf(value.axes[axis]) != size)
      value.axes[axis] = TermsOf(size, operands);
    if (size.number()) continue;
    value.is_free |= IsFree(size);
    const std::string formula = size.ToSize().text();
    sources_.try_emplace(formula, Source{size, value.node, axis, shape->size() - axis});
    SizeTerms& order = orders_.try_emplace(formula, value.axes[axis]).first->second;
    if (order != value.axes[axis]) order.clear();
  }
  return value;
}

SizeFreer::Freed SizeFreer::ValueOf(const NodeView& value) {
  if (value.kind() != NodeView::Kind::kConstant) return values_.at(value.id());
  return Describe(
      {.node = out_.builder().ConstantLike(value), .type = value.value(), .is_constant = true}, {},
      false);
}

// Whether some freed size can neither grow nor shrink under the condition. One smaller value would
// not show that, since a size of 1 is broadcast to any other.
bool SizeFreer::Pins(const std::string& condition) const {
  if (sizes_->Holds(condition, frozen_) != true) return false;
  // It is a multiple of every usual stride.
  constexpr int64_t kStep = int64_t{1024} * 3 * 5 * 7;
  const auto can_change = [&](const std::set<std::string>& names) {
    const auto holds = [&](int64_t eighths, int64_t added = 0) {
      Sizes::Values values = frozen_;
      for (const std::string& name : names) values[name] = values[name] * eighths / 8 + added;
      return sizes_->Holds(condition, values) == true;
    };
    return holds(16) || holds(24) || holds(8, kStep) || (holds(7) && holds(6) && holds(5));
  };
  return !can_change(free_names_) &&
         !std::all_of(free_names_.begin(), free_names_.end(),
                      [&](const std::string& name) { return can_change({name}); });
}

SizeFreer::Freed SizeFreer::Visit(const NodeView& node) {
  const std::optional<Operator> op = node.op();
  const std::string name = op ? op->name : "";
  bool is_free = false;
  for (const NodeView& source : SourcesOf(node)) is_free |= values_.at(source.id()).is_free;
  const Emitter::Lookup lookup = [this](const NodeView& each) {
    return values_.at(each.id()).node;
  };
  out_.At(node);
  if (name == "tuple") return {};
  if (name == "getitem") {
    const Freed tuple = ValueOf(node.operands()[0]);
    const auto at = static_cast<size_t>(*node.operands()[1].elements()[0].number());
    if (at >= tuple.outputs.size())
      return Describe({out_.Copy(node, lookup), NumbersOnly(node.value())}, {}, false);
    return Describe({out_.Reapply(node, {tuple.node, out_.builder().Int(static_cast<int64_t>(at))}),
                     tuple.outputs[at]},
                    {tuple}, is_free);
  }
  if (!op || IsOneOf(name, {"switch", "Loop", "Scan", "SequenceMap"})) {
    if (is_free)
      Refuse(name == "switch" ? node.users()[0] : node,
             "holds a graph, whose constants may depend on the freed sizes");
    return Describe({out_.Copy(node, lookup), NumbersOnly(node.value())}, {}, false);
  }

  Site site{node, *op, node.operands()};
  for (const NodeView& operand : site.views) site.operands.push_back(ValueOf(operand));
  Recover(site);
  std::vector<Operand> types;
  std::vector<Node> operands;
  for (const Freed& operand : site.operands) {
    is_free |= operand.is_free;
    types.push_back(operand.type);
    operands.push_back(operand.node);
  }
  if (is_free) CheckPartners(site);
  OperatorResult result;
  try {
    result = model_.engine.InferOperator(*op, types, options_);
  } catch (const Error& error) {
    if (is_free) Refuse(node, "cannot be typed at other sizes: " + error.diagnostic().message);
    return Describe({out_.Copy(node, lookup), NumbersOnly(node.value())}, {}, false);
  }
  for (const std::string& condition : result.requirements) {
    if (is_free && checked_.insert(condition).second && Pins(condition))
      Refuse(node, "needs " + condition + ": a weight or a constant has the size baked in");
  }
  Freed value{.node = out_.Reapply(node, operands), .axes = std::move(site.axes)};
  if (op->outputs == 1) {
    value.type = result.outputs[0];
    return Describe(std::move(value), site.operands, is_free);
  }
  return {value.node,
          {},
          is_free,
          site.operands.empty() ? value.axes : site.operands[0].axes,
          result.outputs};
}

EmittedSize SizeFreer::Computed(const SizeTerms& terms) {
  int64_t factor = 1;
  std::optional<Node> product;
  for (const SizeTerm& term : terms) {
    if (term.whole.number()) {
      factor *= term.value;
      continue;
    }
    const Source& source = sources_.at(term.whole.ToSize().text());
    Node size = out_.Dim(source.node, source.axis);
    if (term.divisor != 1) size = out_.Onnx("Div", {size, out_.Vector(Ints{term.divisor})});
    product = product ? out_.Onnx("Mul", {*product, size}) : size;
  }
  if (!product) return {factor};
  return {std::nullopt,
          factor == 1 ? *product : out_.Onnx("Mul", {*product, out_.Vector(Ints{factor})})};
}

// Each formula must give the number that it replaces, so the frozen sizes give the same model.
void SizeFreer::Replace(Site& site, size_t operand, const std::map<size_t, SizeTerms>& elements) {
  if (elements.empty()) return;
  Freed& given = site.operands[operand];
  const std::string before = Spelled(given.type.elements);
  const DType dtype = given.type.type->dtype;
  const Node wide = dtype == DType::kInt64 ? given.node : out_.Cast(given.node, DType::kInt64);
  std::vector<EmittedSize> sizes;
  for (size_t at = 0; at < given.type.elements.size(); ++at) {
    Size& element = given.type.elements[at];
    if (const auto found = elements.find(at); found != elements.end()) {
      const SymbolicSize formula = ProductOf(found->second);
      if (formula.Evaluate(frozen_) != element.number())
        Refuse(site.node, "has a size whose formula is too large to keep");
      element = formula.ToSize();
      sizes.push_back(Computed(found->second));
    } else if (element.number()) {
      sizes.push_back({element.number()});
    } else {
      sizes.push_back(
          {std::nullopt, out_.Onnx("Gather", {wide, out_.Vector(Ints{static_cast<int64_t>(at)})})});
    }
  }
  given.node = dtype == DType::kInt64 ? out_.Vector(sizes) : out_.Cast(out_.Vector(sizes), dtype);
  given.is_free = true;
  recovered_.push_back(NoteOn(site.node, before + " -> " + Spelled(given.type.elements)));
}

// The engine checks the invariant again, on the whole model.
void SizeFreer::Prove(const Program& freed) const {
  Options options = model_.options;
  for (const std::string& name : free_names_) options.dims[name] = frozen_.at(name);
  const Result result = model_.engine.Infer(freed, options).OrThrow();
  for (const Value& value : model_.result.values()) {
    const Type* type = result.Find(value.name);
    const auto numbers = [](const Type& each) { return NumbersOnly(each).type; };
    if (type != nullptr && numbers(*type) != numbers(value.type) && numbers(*type) == *type &&
        numbers(value.type) == value.type) {
      throw ErrorAt(nullptr, "size-baked-in",
                    fmt::format("'{}' would be {} at the frozen sizes, and was {}", value.name,
                                type->ToString(), value.type.ToString()));
    }
  }
}

Program SizeFreer::Free(std::vector<NodeNote>& recovered) {
  const Graph graph = out_.builder().AddGraphLike(model_.entry);
  out_.Enter(graph);
  ReadInputs(graph);
  for (const NodeView& node : model_.entry.nodes()) {
    Freed value = Visit(node);
    const std::vector<NodeView> sources = SourcesOf(node);
    const std::vector<Size>& elements = value.type.elements;
    value.is_constant =
        !value.is_free &&
        (std::all_of(sources.begin(), sources.end(),
                     [&](const NodeView& each) { return values_.at(each.id()).is_constant; }) ||
         (!elements.empty() && std::all_of(elements.begin(), elements.end(),
                                           [](const Size& each) { return each.number(); })));
    values_[node.id()] = std::move(value);
  }
  std::vector<Node> outputs;
  for (const NodeView& output : OutputsOf(model_.entry)) outputs.push_back(ValueOf(output).node);
  Program freed = model_.Finish(out_, graph, outputs);
  Prove(freed);
  recovered = std::move(recovered_);
  return freed;
}

Program FreeSizes(const AnalysedModel& model, const std::vector<UnfreezeOptions::FreeAxis>& axes,
                  std::vector<NodeNote>& recovered) {
  try {
    return SizeFreer(model, axes, /*guesses_more=*/false).Free(recovered);
  } catch (const Error& error) {
    if (error.diagnostic().code != "size-baked-in") throw;
  }
  return SizeFreer(model, axes, /*guesses_more=*/true).Free(recovered);
}

}  // namespace anfer::batching
