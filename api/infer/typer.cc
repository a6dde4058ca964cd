#include "anfer/typer.h"

#include <fmt/format.h>

#include <deque>

#include "analysis/cost/multiply_adds.h"
#include "analysis/domain/flags.h"
#include "analysis/domain/join.h"
#include "analysis/rules/message.h"
#include "analysis/symbolic/facts.h"
#include "analysis/symbolic/stairs.h"
#include "api/convert.h"
#include "api/infer/operand_text.h"
#include "api/infer/rules.h"
#include "api/state.h"
#include "api/type_view.h"

namespace anfer {

using analysis::ConditionId;
using analysis::SizeId;
using analysis::ValueId;

struct Typer::Tables {
  struct Declared {
    Operator op;  // The primitive points into its tensors.
    ir::Primitive primitive;
    const analysis::OpRule* rule = nullptr;
    analysis::CustomRule custom;
  };

  Tables(const ir::Limits& limits, const Options& options)
      : sizes(limits), rules(options.rules), may_assume(options.may_assume) {}

  // A flag has the condition that it stands for, if that is known.
  using Entry = std::pair<ValueId, ConditionId>;

  const Entry& EntryOf(Value value) const {
    if (static_cast<size_t>(value) >= entries.size())
      detail::Fail("bad-node", "the value is not of this typer");
    return entries[static_cast<size_t>(value)];
  }
  ValueId operator[](Value value) const { return EntryOf(value).first; }
  const Declared& operator[](Op op) const {
    if (static_cast<size_t>(op) >= operators.size())
      detail::Fail("bad-node", "the operator is not of this typer");
    return operators[static_cast<size_t>(op)];
  }
  analysis::ValueList All(std::span<const Value> operands) const {
    analysis::ValueList ids;
    for (const Value operand : operands) ids.push_back((*this)[operand]);
    return ids;
  }
  Value Give(ValueId id, ConditionId condition = {}) {
    const auto [found, is_new] = positions.try_emplace(Entry{id, condition}, entries.size());
    if (is_new) entries.push_back(found->first);
    return Value{found->second};
  }
  Value GiveNamed(const analysis::Algebra& algebra, ValueId id, ConditionId condition = {}) {
    return Give(values[id].has_unnamed ? NameUnknowns({values, algebra}, id, fresh) : id,
                condition);
  }
  SizeId Shortest(SizeId size) {
    const auto [found, is_new] = shortest.try_emplace(size);
    if (is_new) found->second = analysis::WithFewerStairs(sizes, size);
    return found->second;
  }
  ConditionId ConditionOf(const analysis::Algebra& algebra, Value flag) {
    const auto [id, condition] = EntryOf(flag);
    return condition.valid() ? condition : analysis::ConditionOfFlag({values, algebra}, id);
  }

  analysis::SizeTable sizes;
  analysis::ValueTable values{sizes};
  const analysis::Algebra without_facts{sizes};
  detail::OperandText text{values, without_facts, detail::OperandText::Author::kHost};
  analysis::FreshSizes fresh{sizes, 0};
  const Rules rules;
  const bool may_assume;
  std::deque<Declared> operators;
  ir::HashMap<SizeId, SizeId> shortest;
  std::vector<Entry> entries;
  ir::HashMap<Entry, uint32_t> positions;
};

struct Typer::Path {
  // Each fact slows every later one down. To forget one only leaves a question open.
  static constexpr size_t kMaxFacts = 64;

  std::optional<bool> Decide(ConditionId condition) const {
    const analysis::Truth truth = algebra.Decide(condition);
    if (truth == analysis::Truth::kUnknown) return std::nullopt;
    return truth == analysis::Truth::kYes;
  }
  // Null if the conditions cannot hold here.
  std::shared_ptr<const Path> With(std::span<const ConditionId> conditions) const {
    const bool is_full = algebra.facts() != nullptr && algebra.facts()->size() >= kMaxFacts;
    auto next = std::make_shared<const Path>(Path{is_full ? algebra : algebra.With(conditions)});
    return next->algebra.IsContradictory() ? nullptr : next;
  }

  analysis::Algebra algebra;
};

Typer::Typer(const Engine& engine, const Options& options)
    : tables_(std::make_shared<Tables>(detail::Access::StateOf(engine)->limits, options)) {
  detail::OperandText& text = tables_->text;
  std::vector<ConditionId> facts;
  for (const auto& [name, size] : options.dims)
    facts.push_back(tables_->without_facts.Equal(text.Read(Size::Named(name)), text.Read(size)));
  for (const std::string& fact : options.facts) facts.push_back(text.ReadCondition(fact));
  std::erase(facts, ConditionId{});
  path_ = Path{tables_->without_facts}.With(facts);
  if (path_ == nullptr) detail::Fail("bad-option", "the assumed facts contradict each other");
}

std::optional<Typer::Op> Typer::Declare(const Operator& op) {
  Tables::Declared& declared = tables_->operators.emplace_back(Tables::Declared{op});
  declared.primitive = ir::Resolved(detail::ViewOf(declared.op));
  declared.rule = analysis::FindRule(declared.primitive);
  if (declared.rule == nullptr)
    declared.custom = detail::FindCustomRule(tables_->rules, declared.primitive);
  if (declared.rule != nullptr || declared.custom)
    return Op{static_cast<uint32_t>(tables_->operators.size() - 1)};
  tables_->operators.pop_back();
  return std::nullopt;
}

Typer::Value Typer::Input(const Operand& operand) {
  return Simplified(tables_->GiveNamed(path_->algebra, tables_->text.Read(operand)));
}

Typer::Value Typer::Bool(bool value) {
  return tables_->Give(tables_->values.Scalar(ir::DType::kBool, analysis::SmallSize(value)));
}

Typer::Value Typer::Int(int64_t value) {
  return tables_->Give(tables_->values.Scalar(ir::DType::kInt64, tables_->sizes.Constant(value)));
}

Typer::Value Typer::Float(double value) {
  return tables_->Give(tables_->values.FloatScalar(value));
}

Typer::Value Typer::Constant(const TensorView& tensor) {
  return tables_->Give(tables_->values.FromLiteral(detail::ViewOf(tensor)));
}

Typer::Outcome Typer::Apply(Op op, std::span<const Value> operands) {
  Tables& tables = *tables_;
  const Tables::Declared& declared = tables[op];
  const analysis::ValueList given = tables.All(operands);
  const std::shared_ptr<const Path> before = path_;
  const analysis::RuleEnvironment environment{tables.values, before->algebra, tables.may_assume};
  analysis::RuleOutcome outcome =
      declared.custom ? declared.custom(declared.primitive, given, environment)
                      : ApplyRule(*declared.rule, declared.primitive, given, environment);
  if (outcome.result == analysis::kFailed) {
    Failure failure{outcome.problem->code};
    std::vector<std::string> parts;
    for (const SizeId id : outcome.problem->sizes) {
      const Size& size = failure.sizes.emplace_back(tables.text.Show(id));
      parts.push_back(size.known() ? size.text() : "?");
    }
    failure.message = analysis::Filled(outcome.problem->message, parts);
    return {.failure = std::move(failure)};
  }

  const analysis::Domain domain{tables.values, before->algebra};
  analysis::Instantiation instantiate(domain, tables.fresh);
  const ValueId result = instantiate(outcome.result);
  for (ConditionId& each : outcome.requirements) each = instantiate(each);
  std::erase(outcome.requirements, ConditionId{});
  if (!outcome.requirements.empty()) path_ = before->With(outcome.requirements);
  if (path_ == nullptr) {
    path_ = before;
    const std::string needed = tables.text.Show(before->algebra.And(outcome.requirements));
    return {.failure = Failure{"contradiction",
                               fmt::format("it needs {}, which cannot hold here",
                                           needed.empty() ? "something of the data" : needed)}};
  }
  const ConditionId holds = analysis::ConditionOfResult(
      domain, declared.primitive.id, given, result,
      [&](size_t at) { return tables.ConditionOf(before->algebra, operands[at]); });
  Outcome applied{Simplified(tables.GiveNamed(path_->algebra, result, holds)),
                  !outcome.requirements.empty() || !outcome.assumptions.empty()};
  for (const ConditionId each : outcome.assumptions) {
    if (std::string text = tables.text.Show(each); !text.empty())
      applied.assumptions.push_back(std::move(text));
  }
  return applied;
}

Typer::Value Typer::Item(Value tuple, size_t index) const {
  const analysis::AbstractValue& whole = tables_->values[(*tables_)[tuple]];
  if (whole.kind != analysis::ValueKind::kTuple || index >= whole.children.size())
    detail::Fail("index-range", "there is no such item");
  return Simplified(tables_->Give(whole.children[index]));
}

Typer::Value Typer::MultiplyAdds(Op op, std::span<const Value> operands, Value result) {
  Tables& tables = *tables_;
  const SizeId work =
      analysis::MultiplyAdds(tables[op].primitive, tables.All(operands), tables[result],
                             {tables.values, path_->algebra, false});
  return Simplified(
      tables.GiveNamed(path_->algebra, tables.values.Scalar(ir::DType::kInt64, work)));
}

Typer::Value Typer::Join(Value flag, Value then, Value otherwise) {
  Tables& tables = *tables_;
  const ValueId joined =
      JoinChosen({tables.values, path_->algebra}, tables.fresh,
                 tables.ConditionOf(path_->algebra, flag), tables[then], tables[otherwise]);
  if (!joined.valid()) detail::Fail("cannot-join", "the two values have no common type");
  return tables.GiveNamed(path_->algebra, joined);
}

bool Typer::Suppose(Value flag, bool truth) {
  if (const std::optional<bool> known = Decide(flag)) return *known == truth;
  const ConditionId holds = tables_->ConditionOf(path_->algebra, flag);
  if (!holds.valid()) return true;
  const ConditionId fact = truth ? holds : path_->algebra.Not(holds);
  const std::shared_ptr<const Path> next = path_->With({&fact, 1});
  if (next != nullptr) path_ = next;
  return next != nullptr;
}

std::optional<bool> Typer::Decide(Value flag) const {
  return path_->Decide(tables_->ConditionOf(path_->algebra, flag));
}

std::optional<bool> Typer::Decide(const std::string& condition) const {
  return path_->Decide(tables_->text.ReadCondition(condition));
}

Typer::Value Typer::Simplified(Value value) const {
  const ValueId id = (*tables_)[value];
  const analysis::Algebra& algebra = path_->algebra;
  if (tables_->values[id].kind != analysis::ValueKind::kTensor) return value;
  analysis::ValueDraft draft(tables_->values[id]);
  bool has_changed = false;
  for (analysis::SizeList* sizes : {&draft.dims, &draft.elements}) {
    for (SizeId& size : *sizes) {
      if (!analysis::SizeTable::IsStored(size)) continue;
      const bool has_facts =
          algebra.facts() != nullptr && algebra.facts()->MayConcern(tables_->sizes, size);
      const SizeId simpler = tables_->Shortest(has_facts ? algebra.Simplify(size) : size);
      if (simpler.valid()) has_changed |= std::exchange(size, simpler) != simpler;
    }
  }
  return has_changed
             ? tables_->Give(draft.InternIn(tables_->values), tables_->EntryOf(value).second)
             : value;
}

TypeView Typer::TypeOf(Value value) const {
  return detail::TypeViewAccess::ViewOf(tables_->values, (*tables_)[value]);
}

Operand Typer::Show(Value value) const { return tables_->text.Show((*tables_)[value]); }

bool Typer::HasFreshSizes(Value value) const {
  return tables_->values[(*tables_)[value]].has_local_sizes;
}

bool Typer::HasContents(Value value) const {
  const analysis::AbstractValue& known = tables_->values[(*tables_)[value]];
  return !known.elements.empty() || !known.reals.empty() || !known.children.empty() ||
         known.range != analysis::ElementRange();
}

}  // namespace anfer
