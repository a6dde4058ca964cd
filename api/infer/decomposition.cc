// Lets a user's decomposition write into an expansion.

#include "anfer/decomposition.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <utility>

#include "analysis/rules/message.h"
#include "api/convert.h"
#include "api/infer/rules.h"
#include "api/type_view.h"

namespace anfer {

void Rules::AddDecomposition(std::string name, UserDecomposition decomposition,
                             const DecompositionOptions& options) {
  if (!decomposition) detail::Fail("bad-option", "a decomposition needs its function");
  decompositions_[std::move(name)] = {std::move(decomposition), options};
}

const Rules::Decomposed* Rules::FindDecomposition(std::string_view name) const {
  if (Find(name) != nullptr) return nullptr;
  auto found = decompositions_.find(name);
  if (found == decompositions_.end()) {
    const size_t colons = name.rfind("::");
    const size_t domain = colons == std::string_view::npos ? 0 : colons + 2;
    found = decompositions_.find(std::string(name.substr(0, domain)) + "*");
  }
  return found == decompositions_.end() ? nullptr : &found->second;
}

namespace detail {
namespace {

using analysis::Expansion;

class ExpansionWriter final : public DecompositionCall {
 public:
  using Handle = Expansion::Handle;
  using Handles = std::vector<Handle>;

  ExpansionWriter(const Rules& rules, Expansion& code, const ir::Primitive& primitive,
                  Handles operands, int depth)
      : rules_(rules),
        code_(code),
        values_(code.domain().values),
        op_(ToPublic(primitive)),
        operands_(std::move(operands)),
        depth_(depth) {}

  // Throws Expansion::Refusal.
  Handle Write(const UserDecomposition& decomposition) {
    Handle result = 0;
    try {
      result = CheckedResult(decomposition(*this));
    } catch (const Error& error) {
      Record(error.diagnostic().code, error.diagnostic().message);
    } catch (const std::exception&) {
      // A binding to another language passes the error on as an exception of its own.
      if (!problem_) throw;
    }
    if (problem_) throw Expansion::Refusal{*std::move(problem_)};
    return result;
  }

  const Operator& op() const override { return op_; }
  size_t size() const override { return operands_.size(); }

  LocalValue operand(size_t index) override {
    if (index >= size())
      Refuse("arity", fmt::format("needs at least {} operands, but has {}", index + 1, size()));
    return LocalValue{operands_[index]};
  }

  TypeView TypeOf(LocalValue value) override {
    return TypeViewAccess::ViewOf(values_, code_.ValueOf(Checked(value)));
  }

  LocalValue None() override { return Literal(analysis::kNone); }
  LocalValue Bool(bool value) override { return Integer(ir::DType::kBool, value ? 1 : 0); }
  LocalValue Int(int64_t value) override { return Integer(ir::DType::kInt64, value); }
  LocalValue Float(double value) override { return Literal(values_.FloatScalar(value)); }
  LocalValue String(std::string_view text) override { return Literal(values_.String(text)); }

  LocalValue Constant(const TensorView& tensor) override {
    return Step([&] { return code_.Tensor(ViewOf(tensor)); });
  }

  LocalValue Apply(const Operator& op, const std::vector<LocalValue>& operands) override {
    const bool has_tensors =
        std::any_of(op.attributes.begin(), op.attributes.end(),
                    [](auto& each) { return std::holds_alternative<Tensor>(each.second); });
    // The primitive points into the operator's tensors.
    const auto owner = has_tensors ? std::make_shared<const Operator>(op) : nullptr;
    return Step([&] {
      ir::Primitive primitive = ir::Resolved(ViewOf(has_tensors ? *owner : op));
      const Rules::Decomposed* inner = analysis::FindRule(primitive) == nullptr
                                           ? rules_.FindDecomposition(primitive.QualifiedName())
                                           : nullptr;
      if (inner != nullptr) return Inline(inner->decomposition, primitive, Checked(operands));
      const auto find_rule = [&](const ir::Primitive& it) { return FindCustomRule(rules_, it); };
      return code_.Apply(std::move(primitive), Checked(operands), find_rule, owner);
    });
  }

  LocalValue Tuple(const std::vector<LocalValue>& items) override {
    return Step([&] { return code_.Tuple(Checked(items)); });
  }

  LocalValue Item(LocalValue sequence, size_t index) override {
    return Step([&] { return code_.Item(Checked(sequence), index); });
  }

  LocalValue Tagged(LocalValue value, uint32_t tag) override {
    analysis::ValueDraft draft(TypeViewAccess::ValueOf(TypeOf(value)));
    if (draft.head.kind != analysis::ValueKind::kTensor)
      Refuse(kMisuse, "only a scalar or a tensor can be tagged");
    draft.head.tag = tag;
    return LocalValue{code_.Retyped(Checked(value), draft.InternIn(values_))};
  }

  LocalValue Broadened(LocalValue value) override {
    const Handle handle = Checked(value);
    return LocalValue{code_.Retyped(handle, Broaden(values_, code_.ValueOf(handle)))};
  }

  LocalValue Example(LocalValue holder) override {
    const TypeView type = TypeOf(holder);
    const bool is_known = type.item(0).kind() != TypeView::Kind::kUnknown;
    return LocalValue{
        code_.Phantom(is_known ? TypeViewAccess::ValueOf(type).children[0] : analysis::kUnknown)};
  }

  [[noreturn]] void Refuse(std::string code, std::string message) override {
    Record(code, message);
    Fail(std::move(code), std::move(message));
  }

 private:
  static constexpr const char* kMisuse = "bad-decomposition";
  static constexpr int kMaxDepth = 64;

  // The first problem counts.
  void Record(const std::string& code, const std::string& message) {
    if (!problem_) problem_ = {code.empty() ? kMisuse : code, analysis::WithoutGaps(message)};
  }

  Handle Checked(LocalValue value) {
    const auto handle = static_cast<Handle>(value);
    if (handle >= code_.steps().size()) Refuse(kMisuse, "a value is not of this decomposition");
    return handle;
  }

  Handles Checked(const std::vector<LocalValue>& values) {
    Handles handles;
    for (const LocalValue value : values) handles.push_back(Checked(value));
    return handles;
  }

  Handle CheckedResult(LocalValue result) {
    if (code_.steps()[Checked(result)].is_phantom)
      Refuse(kMisuse, "the result is made from an example");
    const TypeView type = TypeOf(result);
    if (op_.outputs > 1 && (type.kind() != TypeView::Kind::kTuple || type.length() != op_.outputs))
      Refuse(kMisuse, fmt::format("the result must be a tuple of {} outputs", op_.outputs));
    return Checked(result);
  }

  LocalValue Literal(analysis::ValueId value) { return LocalValue{code_.Literal(value)}; }
  LocalValue Integer(ir::DType dtype, int64_t value) {
    return Literal(values_.Scalar(dtype, values_.sizes().Constant(value)));
  }

  Handle Inline(const UserDecomposition& decomposition, const ir::Primitive& primitive,
                Handles operands) {
    if (depth_ == kMaxDepth)
      Refuse("limit", fmt::format("decompositions nest more than {} deep", kMaxDepth));
    return ExpansionWriter(rules_, code_, primitive, std::move(operands), depth_ + 1)
        .Write(decomposition);
  }

  LocalValue Step(absl::FunctionRef<Handle()> make) {
    try {
      const Handle handle = make();
      const analysis::AbstractValue& value = values_[code_.ValueOf(handle)];
      if (value.depth > analysis::kMaxValueDepth || value.weight > analysis::kMaxValueWeight)
        Refuse("limit", "a value is nested too deeply, or has too many parts");
      return LocalValue{handle};
    } catch (const Error& error) {
      Record(error.diagnostic().code, error.diagnostic().message);
      throw;
    } catch (const Expansion::Refusal& refusal) {
      if (!problem_) problem_ = refusal.problem;
      Fail(refusal.problem.code, analysis::WithoutSizes(refusal.problem));
    }
  }

  const Rules& rules_;
  Expansion& code_;
  analysis::ValueTable& values_;
  const Operator op_;
  const Handles operands_;
  const int depth_;
  std::optional<analysis::RuleProblem> problem_;
};

}  // namespace

analysis::Composite FindComposite(const Rules& rules, const ir::Primitive& primitive) {
  const Rules::Decomposed* found = rules.FindDecomposition(primitive.QualifiedName());
  if (found == nullptr || primitive.builtin != ir::Builtin::kOperator ||
      analysis::FindRule(primitive) != nullptr)
    return {};
  const auto expand = [&rules, found](const ir::Primitive& applied, Expansion& code) {
    ExpansionWriter::Handles operands(code.operand_count());
    std::iota(operands.begin(), operands.end(), 0);
    return ExpansionWriter(rules, code, applied, std::move(operands), 1)
        .Write(found->decomposition);
  };
  return {expand, found->options.keeps_sizes};
}

}  // namespace detail
}  // namespace anfer
