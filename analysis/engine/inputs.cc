#include "analysis/engine/inputs.h"

#include <absl/strings/ascii.h>
#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <utility>

#include "analysis/symbolic/format.h"
#include "analysis/symbolic/interval.h"
#include "analysis/symbolic/parse.h"
#include "ir/suggestion.h"

namespace anfer::analysis {
namespace {

using TypeKind = ir::Type::Kind;
using DimKind = ir::Dim::Kind;

constexpr size_t kMaxListedNames = 12;

std::string Listed(std::vector<std::string> names) {
  if (names.empty()) return "none";
  std::sort(names.begin(), names.end());
  std::string text;
  for (size_t at = 0; at < std::min(names.size(), kMaxListedNames); ++at) {
    text += (at > 0 ? ", " : "") + names[at];
  }
  return names.size() > kMaxListedNames ? text + ", ..." : text;
}

std::string AsIdentifier(std::string_view name) {
  std::string identifier(name);
  std::replace_if(
      identifier.begin(), identifier.end(),
      [](unsigned char character) { return std::isalnum(character) == 0; }, '_');
  return IsPlainName(identifier + "_") ? identifier : "input_" + identifier;
}

// The items of a list may differ in size, whatever names their type gives them.
bool HoldsMany(const ir::Type& type) {
  return type.kind == TypeKind::kList || type.kind == TypeKind::kMap;
}

ir::Type WithoutNames(ir::Type type) {
  for (ir::Dim& dim : type.dims) {
    if (dim.kind != DimKind::kNumber) dim = {};
  }
  for (ir::Type& child : type.children) child = WithoutNames(std::move(child));
  return type;
}

}  // namespace

Inputs::Inputs(const ir::Module& module, const Options& options, SizeTable& sizes)
    : module_(module), algebra_(sizes) {
  const std::vector<ir::Parameter>& parameters = module[module.entry()].parameters;
  ChooseTypes(options);
  for (size_t at = 0; at < types_.size(); ++at) Declare(types_[at], parameters[at].node);
  for (size_t at = 0; at < types_.size(); ++at) {
    NameAnonymous(types_[at], std::string(module[parameters[at].node].name));
  }
  Bind(options);
  ReadFacts(options);
}

void Inputs::Refuse(std::string message) const {
  throw ir::InputError("bad-option", module_.PlaceOf(ir::LocationId{}), std::move(message));
}

std::string Inputs::KnownNames(std::string_view wrong) const {
  std::vector<std::string> names;
  for (const auto& entry : sizes_) names.push_back(entry.first);
  std::vector<std::string> with_values = names;
  const std::vector<ir::Parameter>& parameters = module_[module_.entry()].parameters;
  for (size_t at = 0; at < parameters.size(); ++at) {
    if (IsOneInteger(types_[at])) with_values.emplace_back(module_[parameters[at].node].name);
  }
  return ir::DidYouMean(wrong, with_values) + "; the inputs' sizes are " + Listed(std::move(names));
}

void Inputs::ChooseTypes(const Options& options) {
  const std::vector<ir::Parameter>& parameters = module_[module_.entry()].parameters;
  for (const ir::Parameter& parameter : parameters) {
    types_.push_back(parameter.type.valid() ? module_[parameter.type] : ir::Type{});
  }
  if (options.inputs.empty()) return;
  ir::HashMap<std::string_view, size_t> positions;
  for (size_t at = 0; at < parameters.size(); ++at)
    positions.try_emplace(module_[parameters[at].node].name, at);
  for (const auto& given : options.inputs) {
    const auto found = positions.find(given.first);
    if (found == positions.end()) {
      std::vector<std::string> names;
      for (const ir::Parameter& each : parameters) names.emplace_back(module_[each.node].name);
      Refuse(fmt::format("there is no input '{}'{}; the inputs are {}", given.first,
                         ir::DidYouMean(given.first, names), Listed(names)));
    }
    ir::Type& type = types_[found->second];
    const ir::DType declared = type.dtype;
    type = given.second;
    if (type.dtype == ir::DType::kUnknown) type.dtype = declared;
  }
}

SizeId Inputs::DeclareName(std::string_view name) {
  SizeId& size = sizes_[std::string(name)];
  if (!size.valid()) size = algebra_.table().OfSymbol({.name = name});
  return size;
}

SizeId Inputs::DeclareValue(std::string_view name) {
  const std::vector<ir::Parameter>& parameters = module_[module_.entry()].parameters;
  for (size_t at = 0; at < parameters.size(); ++at) {
    if (module_[parameters[at].node].name != name || !IsOneInteger(types_[at])) continue;
    const auto [lowest, highest] = ir::LimitsOf(types_[at].dtype);
    return sizes_[value_names_.emplace_back(name)] = algebra_.table().OfSymbol(
               {.is_data = true, .bounds = {lowest, highest}, .name = name});
  }
  return {};
}

// "a + b=a + b" binds a name to the formula that it reads as, and not to itself.
std::string Inputs::FormulaOf(const std::string& name, const std::string& formula) const {
  if (formula != name) return formula;
  const std::string sum = formula + " + 0";
  const auto named = [&](std::string_view used) { return SizeNamed(used); };
  return ParseSize(algebra_, sum, named).id.valid() ? sum : formula;
}

void Inputs::Declare(const ir::Type& type, ir::NodeId parameter) {
  if (HoldsMany(type)) return;
  for (const ir::Type& child : type.children) Declare(child, parameter);
  for (const ir::Dim& dim : type.dims) {
    if (dim.kind == DimKind::kName) DeclareName(dim.text);
    if (dim.kind != DimKind::kFormula) continue;
    const Parsed<SizeId> parsed = ParseSize(algebra_, dim.text, [&](std::string_view name) {
      return IsPlainName(name) ? DeclareName(name) : SizeNamed(name);
    });
    if (parsed.error) {
      throw ir::InputError("bad-formula", module_.PlaceOf(parameter),
                           fmt::format("in the size '{}': {}", dim.text, parsed.error->message));
    }
  }
}

void Inputs::NameAnonymous(ir::Type& type, const std::string& stem) {
  if (HoldsMany(type)) return;
  for (size_t at = 0; at < type.children.size(); ++at) {
    NameAnonymous(type.children[at], fmt::format("{}_{}", stem, at));
  }
  for (size_t axis = 0; axis < type.dims.size(); ++axis) {
    if (type.dims[axis].kind != DimKind::kUnknown) continue;
    std::string name = fmt::format("{}_dim{}", AsIdentifier(stem), axis);
    if (sizes_.contains(name)) name += '_';
    while (sizes_.contains(name)) name += std::to_string(sizes_.size());
    DeclareName(name);
    type.dims[axis] = {.kind = DimKind::kName, .text = std::move(name)};
  }
}

// Replaces the bound symbols, also in the bindings on the way, so that a chain is walked only once.
SizeId Inputs::Resolve(SizeId size, Bindings& bindings) const {
  std::vector<SizeId*> pending = {&size};
  const auto for_each_binding = [&](SizeId formula, const auto& visit) {
    if (!formula.valid()) return;
    algebra_.table().ForEachSymbol(formula, [&](SizeId symbol) {
      if (const auto found = bindings.find(symbol); found != bindings.end()) visit(found->second);
    });
  };
  while (!pending.empty()) {
    SizeId& formula = *pending.back();
    const size_t depth = pending.size();
    bool is_stale = false;
    for_each_binding(formula, [&](SizeId& binding) {
      bool waits = false;
      for_each_binding(binding, [&](SizeId&) { waits = true; });
      if (waits) pending.push_back(&binding);
      is_stale = true;
    });
    if (pending.size() > depth) continue;
    pending.pop_back();
    if (!is_stale) continue;
    formula = algebra_.Substitute(formula, [&](SizeId symbol) {
      const auto found = bindings.find(symbol);
      return found == bindings.end() ? symbol : found->second;
    });
  }
  return size;
}

// Each binding is substituted into all sizes, so their order does not matter.
void Inputs::Bind(const Options& options) {
  for (const auto& [name, formula] : options.dims) {
    const Parsed<SizeId> parsed = ParseSize(algebra_, formula, [&](std::string_view used) {
      return IsPlainName(used) ? DeclareName(used) : SizeNamed(used);
    });
    if (parsed.error) Refuse(fmt::format("in '{}={}': {}", name, formula, parsed.error->message));
  }
  Bindings bindings;
  const auto current = [&](std::string_view name) { return Resolve(SizeNamed(name), bindings); };
  for (const auto& [name, formula] : options.dims) {
    const SizeId symbol = algebra_.table().OfSymbol({.name = name});
    if (!sizes_.contains(name))
      Refuse(fmt::format("there is no size '{}'{}", name, KnownNames(name)));
    const SizeId size = ParseSize(algebra_, FormulaOf(name, formula), current).id;
    if (current(name) == size) continue;
    if (current(name) != symbol) Refuse(fmt::format("the size '{}' is given two values", name));
    if (!size.valid() || algebra_.Bounds(size).upper < 0) {
      Refuse(fmt::format("'{}={}' is not a size: it is negative or undefined", name, formula));
    }
    if (algebra_.table().Mentions(size, symbol))
      Refuse(fmt::format("'{}={}' defines a size by itself", name, formula));
    bindings[symbol] = size;
  }
  for (const auto& [name, formula] : options.dims) sizes_[name] = current(name);
  for (const auto& [name, formula] : options.dims) {
    if (algebra_.Bounds(SizeNamed(name)).upper < 0) {
      Refuse(fmt::format("'{}={}' is not a size: it is negative", name, formula));
    }
  }
}

void Inputs::ReadFacts(const Options& options) {
  std::vector<std::string_view> texts;
  for (const std::string& fact : options.facts) {
    std::string_view last_unknown;
    const Parsed<ConditionId> parsed = ParseCondition(algebra_, fact, [&](std::string_view name) {
      const SizeId size = SizeNamed(name).valid() ? SizeNamed(name) : DeclareValue(name);
      if (!size.valid()) last_unknown = name;
      return size;
    });
    if (parsed.error) {
      Refuse(fmt::format("in the fact '{}', column {}: {}{}", fact, parsed.error->column,
                         parsed.error->message, KnownNames(last_unknown)));
    }
    if (!parsed.id.valid()) Refuse(fmt::format("the fact '{}' is undefined or too large", fact));
    if (parsed.id == kAlways) continue;
    facts_.push_back(parsed.id);
    texts.push_back(fact);
  }
  const auto may_hold_up_to = [&](const ConditionId& last) {
    return !algebra_.With({std::as_const(facts_).data(), &last + 1}).IsContradictory();
  };
  if (facts_.empty() || may_hold_up_to(facts_.back())) return;
  const auto culprit = std::partition_point(facts_.cbegin(), facts_.cend() - 1, may_hold_up_to);
  Refuse(fmt::format("the fact '{}' cannot hold, given the sizes and facts before it",
                     texts[culprit - facts_.cbegin()]));
}

SizeId Inputs::SizeNamed(std::string_view name) const {
  const auto found = sizes_.find(absl::string_view(name.data(), name.size()));
  return found == sizes_.end() ? SizeId{} : found->second;
}

SizeId Inputs::SizeOf(const ir::Dim& dim) const {
  switch (dim.kind) {
    case DimKind::kNumber:
      return algebra_.Constant(dim.number);
    case DimKind::kName:
      return SizeNamed(dim.text);
    case DimKind::kFormula:
      return ParseSize(algebra_, dim.text, [&](std::string_view name) { return SizeNamed(name); })
          .id;
    default:
      return {};
  }
}

ValueId Inputs::NamedValueOf(size_t parameter, const Domain& domain) const {
  const std::string_view name = module_[module_[module_.entry()].parameters[parameter].node].name;
  if (std::find(value_names_.begin(), value_names_.end(), name) == value_names_.end()) return {};
  ValueDraft draft(domain[ValueOfType(types_[parameter], domain)]);
  const Interval bounds = domain.algebra.Bounds(SizeNamed(name));
  draft.elements = {IsPoint(bounds) ? algebra_.Constant(bounds.lower) : SizeNamed(name)};
  return draft.InternIn(domain.values);
}

ValueId Inputs::ValueOfType(const ir::Type& type, const Domain& domain) const {
  if (type.kind == TypeKind::kAny) return kUnknown;
  if (type.kind == TypeKind::kScalar) return domain.values.Scalar(type.dtype);
  ValueDraft draft({.kind = ValueKind::kTensor, .dtype = type.dtype, .has_rank = type.has_rank});
  for (const ir::Dim& dim : type.dims) draft.dims.push_back(SizeOf(dim));
  for (const ir::Type& child : type.children) {
    draft.children.push_back(ValueOfType(HoldsMany(type) ? WithoutNames(child) : child, domain));
  }
  if (type.kind == TypeKind::kTuple) return domain.values.Tuple(draft.children);
  if (type.kind == TypeKind::kTensor || type.kind == TypeKind::kSparseTensor) {
    draft.head.is_sparse = type.kind == TypeKind::kSparseTensor;
    return draft.InternIn(domain.values);
  }
  const ValueId content = draft.children.empty() ? kUnknown : draft.children[0];
  if (type.kind == TypeKind::kList) return domain.values.OpenList(content, {});
  AbstractValue container{.kind = ValueKind::kMap, .dtype = type.dtype, .children = {&content, 1}};
  if (type.kind == TypeKind::kOptional) container.kind = ValueKind::kOptional;
  if (type.kind == TypeKind::kReference) container.kind = ValueKind::kReference;
  return domain.values.Intern(container);
}

ValueId Inputs::Completed(ValueId id, const ir::Type& hint, bool runs_once,
                          const Domain& domain) const {
  if (id == kUnknown) id = ValueOfType(hint, domain);
  const AbstractValue& value = domain[id];
  if (value.kind != ValueKind::kTensor || hint.kind != TypeKind::kTensor) return id;
  if (value.has_rank && hint.has_rank && value.dims.size() != hint.dims.size()) return id;
  ValueDraft draft(value);
  if (value.dtype == ir::DType::kUnknown) draft.head.dtype = hint.dtype;
  if (!value.has_rank && hint.has_rank) {
    draft = ValueDraft({.kind = ValueKind::kTensor, .dtype = draft.head.dtype, .has_rank = true});
    draft.dims.resize(hint.dims.size());
  }
  for (size_t axis = 0; axis < hint.dims.size(); ++axis) {
    const ir::Dim& dim = hint.dims[axis];
    SizeId& size = draft.dims[axis];
    if (!size.valid()) size = SizeOf(dim);
    const Symbol* made = algebra_.table().AsSymbol(size);
    const bool is_new = !size.valid() || (made != nullptr && made->kind == Symbol::Kind::kFresh &&
                                          !SizeOf(dim).valid());
    if (is_new && runs_once && dim.kind == DimKind::kName) {
      size = algebra_.table().OfSymbol({.name = dim.text});
    }
    if (dim.kind == DimKind::kNumber && algebra_.table().HasLocal(size) &&
        algebra_.IsEqual(size, SizeOf(dim)) != Truth::kNo) {
      size = SizeOf(dim);
    }
  }
  return draft.InternIn(domain.values);
}

bool IsOneInteger(const ir::Type& type) {
  const auto is_one = [](const ir::Dim& dim) {
    return dim.kind == DimKind::kNumber && dim.number == 1;
  };
  // Sizes do not reach the upper half of uint64.
  return type.kind == TypeKind::kTensor && type.has_rank &&
         std::all_of(type.dims.begin(), type.dims.end(), is_one) &&
         (type.dtype == ir::DType::kBool ||
          (ir::IsInteger(type.dtype) && type.dtype != ir::DType::kUInt64));
}

void MoveValuesToFacts(const ir::Module& module, Options& options) {
  if (options.dims.empty()) return;
  ir::HashSet<std::string_view> candidates;
  for (const ir::Parameter& parameter : module[module.entry()].parameters) {
    if (parameter.type.valid() && IsOneInteger(module[parameter.type]))
      candidates.insert(module[parameter.node].name);
  }
  Options sizes_only{.dims = options.dims, .inputs = options.inputs};
  if (std::erase_if(sizes_only.dims,
                    [&](const auto& dim) { return candidates.contains(dim.first); }) == 0) {
    return;
  }
  SizeTable table;
  const Inputs inputs(module, sizes_only, table);
  std::erase_if(options.dims, [&](const auto& dim) {
    const auto& [name, text] = dim;
    if (!candidates.contains(name) || inputs.SizeNamed(name).valid()) return false;
    const std::string word = absl::AsciiStrToLower(text);
    const std::string number = word == "true" ? "1" : word == "false" ? "0" : text;
    options.facts.push_back(
        fmt::format("{} == {}", IsPlainName(name) ? name : "(" + name + ")", number));
    return true;
  });
}

}  // namespace anfer::analysis
