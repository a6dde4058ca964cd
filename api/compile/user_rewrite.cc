#include "api/compile/user_rewrite.h"

#include <fmt/format.h>

#include "analysis/domain/fact_flow.h"
#include "analysis/domain/join.h"
#include "analysis/engine/transfer.h"
#include "analysis/rules/may_fail.h"
#include "anfer/extend.h"
#include "api/compile/typed_walk.h"
#include "api/convert.h"
#include "ir/builder.h"

namespace anfer::detail {
namespace {

class UserRewriteSite final : public RewriteSite {
 public:
  explicit UserRewriteSite(optimizer::Editor& editor)
      : editor_(editor),
        program_(editor.program()),
        module_(editor.module()),
        walk_(std::make_shared<const TypedWalk>(
            std::shared_ptr<const specialize::TypedModule>(std::shared_ptr<void>(), &program_))) {}

  ir::NodeId Visit(const UserRewrite& rewrite, const analysis::Options& options) {
    options_ = &options;
    // A rewrite is not offered its own nodes, so it always ends.
    return editor_.IsNew(editor_.root()) || IsModelStructure() ? ir::NodeId{} : Offer(rewrite);
  }

  NodeView node() const override { return View(editor_.root()); }

  NodeView Apply(const Operator& op, const std::vector<NodeView>& operands) override {
    const ir::NodeId callee = builder().Function(PrimitiveFor(op));
    const ir::Primitive& primitive = *module_.AsPrimitive(callee);
    const analysis::Domain domain = program_.domain();
    std::vector<ir::NodeId> nodes;
    analysis::ValueList values;
    for (const NodeView& operand : operands) {
      nodes.push_back(Usable(operand));
      values.push_back(walk_->ValueOf(0, nodes.back()));
    }
    const analysis::ValueList types = WithoutFacts(domain.values, values);
    const analysis::RuleOutcome outcome = Infer(primitive, types);
    analysis::ValueId value = program_.Portable(outcome.result);
    const analysis::CustomTraits traits = options_->TraitsOf(primitive);
    if (traits.is_pure) program_.DeclarePure(module_.AsConstant(callee)->primitive());
    const bool may_fail = !outcome.requirements.empty() ||
                          analysis::OperatorMayFail(domain, primitive, types, value, traits);
    if (domain.values.facts() != nullptr) {
      value = analysis::Transfer(domain).OfOperator(primitive, values, value);
    }
    made_.push_back(program_.NewApply(editor_.graph(), callee, nodes, {value, may_fail},
                                      module_[editor_.root()].location));
    return View(made_.back());
  }

  NodeView Constant(const Datum& datum) override {
    const bool is_tensor = datum.kind == Datum::Kind::kTensor;
    if (editor_.model() != nullptr && !is_tensor && datum.kind != Datum::Kind::kNone)
      Refuse("a rewrite makes a constant that is no tensor, which an ONNX model cannot hold");
    switch (datum.kind) {
      case Datum::Kind::kNone:
        return View(builder().None());
      case Datum::Kind::kBool:
        return View(builder().Bool(datum.integer != 0));
      case Datum::Kind::kInteger:
        return View(builder().Int(datum.integer));
      case Datum::Kind::kReal:
        return View(builder().Float(datum.real));
      case Datum::Kind::kString:
        return View(builder().String(datum.text));
      case Datum::Kind::kTensor: {
        const ir::TensorLiteral tensor = ViewOf(datum.tensor);
        return View(builder().Tensor(tensor.dtype, tensor.dims, tensor.bytes));
      }
      default:
        Refuse("a tuple or a list is no constant");
    }
  }

 private:
  [[noreturn]] void Refuse(std::string message) const {
    throw Error(ToPublic(ir::Diagnostic{.code = "bad-rewrite",
                                        .place = module_.PlaceOf(editor_.root()),
                                        .message = std::move(message)}));
  }

  ir::Builder builder() const { return {module_, editor_.graph()}; }
  NodeView View(ir::NodeId id) const { return walk_->View(walk_->ContextOf(editor_.graph()), id); }

  // An ONNX model has no node for a tuple or a function value.
  bool IsModelStructure() const {
    const ir::NodeId root = editor_.root();
    return editor_.model() != nullptr && !module_.Applies(root, ir::Builtin::kOperator) &&
           !module_.Applies(root, ir::Builtin::kGetItem);
  }

  // A model has one version of each domain. A domain that is new to it is imported.
  ir::Primitive PrimitiveFor(const Operator& op) {
    ir::Primitive primitive = SavedIn(module_, op);
    if (editor_.model() == nullptr) return primitive;
    if (primitive.domain == ir::kIntrinsics)
      Refuse(fmt::format("a rewrite applies {}, which an ONNX model cannot hold", op.name));
    const int imported =
        editor_.model()->opsets.try_emplace(primitive.domain, primitive.version).first->second;
    if (op.version != 0 && !optimizer::MeansTheSameAt(primitive, imported)) {
      Refuse(fmt::format("a rewrite applies {} of version {}, but the model has version {}",
                         op.name, op.version, imported));
    }
    primitive.version = imported;
    return primitive;
  }

  bool RunsEarlier(ir::NodeId node) {
    if (std::exchange(graph_, editor_.graph()) != editor_.graph()) noted_ = 0;
    for (; noted_ < editor_.earlier().size(); ++noted_) has_run_[editor_.earlier()[noted_]] = 1;
    return has_run_.Get(node) != 0;
  }

  ir::NodeId Offer(const UserRewrite& rewrite) {
    made_.clear();
    const std::optional<NodeView> given = rewrite(*this);
    if (!given || *given == node()) return {};
    const ir::NodeId replacement = Usable(*given);
    RequireSameType(replacement);
    // A new node that the replacement does not need might fail.
    ir::HashSet<ir::NodeId> needed = {replacement};
    for (auto each = made_.rbegin(); each != made_.rend(); ++each) {
      if (needed.contains(*each))
        needed.insert(module_[*each].inputs.begin(), module_[*each].inputs.end());
    }
    for (const ir::NodeId each : made_) {
      if (needed.contains(each)) editor_.Place(each);
    }
    return replacement;
  }

  // Refuses only what provably differs, since the rewrite may know more than the types do.
  void RequireSameType(ir::NodeId replacement) const {
    const analysis::AbstractValue& a = program_.TypeOf(editor_.root());
    const analysis::AbstractValue& b = program_.TypeOf(replacement);
    const analysis::Domain domain = program_.domain();
    const auto may_be_equal = [&](analysis::SizeId x, analysis::SizeId y) {
      return domain.algebra.IsEqual(x, y) != analysis::Truth::kNo;
    };
    const bool shapes_differ =
        a.has_rank && b.has_rank &&
        !std::equal(a.dims.begin(), a.dims.end(), b.dims.begin(), b.dims.end(), may_be_equal);
    analysis::FreshSizes unused{domain.sizes(), analysis::Symbol::kPendingSite};
    const bool can_join =
        a.has_functions || analysis::Joiner(domain, unused)(program_.ValueOf(editor_.root()),
                                                            program_.ValueOf(replacement))
                               .valid();
    if (can_join && !shapes_differ && (!a.is_scalar || b.is_scalar)) return;
    Refuse(fmt::format("a rewrite replaces {} by {}", program_.Describe(editor_.root()),
                       program_.Describe(replacement)));
  }

  ir::NodeId Usable(const NodeView& view) {
    if (!walk_->Shows(view) || view.context() != node().context()) {
      Refuse("a rewrite uses a value of another graph or program");
    }
    const ir::NodeId id = editor_.Resolve(ir::NodeId{view.id()});
    const bool is_known = view.kind() != NodeView::Kind::kApplication ||
                          module_[id].kind != ir::NodeKind::kApply || RunsEarlier(id) ||
                          std::find(made_.begin(), made_.end(), id) != made_.end();
    if (!is_known) Refuse("a rewrite uses a value that is not computed before the node");
    return id;
  }

  analysis::RuleOutcome Infer(const ir::Primitive& primitive,
                              std::span<const analysis::ValueId> types) const {
    const analysis::Domain domain = program_.domain();
    const analysis::RuleEnvironment environment{domain.values, domain.algebra, false};
    const analysis::OpRule* rule = analysis::FindRule(primitive);
    const analysis::CustomRule custom = rule == nullptr && options_->find_custom_rule
                                            ? options_->find_custom_rule(primitive)
                                            : nullptr;
    if (rule == nullptr && !custom) {
      Refuse(fmt::format("a rewrite applies {}, which has no rule at version {}",
                         primitive.QualifiedName(), primitive.version));
    }
    if (!std::all_of(types.begin(), types.end(), analysis::HasResult)) return {analysis::kUnknown};
    analysis::RuleOutcome outcome = custom ? custom(primitive, types, environment)
                                           : ApplyRule(*rule, primitive, types, environment);
    if (outcome.result == analysis::kFailed) {
      Refuse(fmt::format("a rewrite applies {} to operands on which it must fail",
                         primitive.QualifiedName()));
    }
    return outcome;
  }

  optimizer::Editor& editor_;
  specialize::TypedModule& program_;
  ir::Module& module_;
  const analysis::Options* options_ = nullptr;
  std::shared_ptr<const TypedWalk> walk_;
  // The applications that stay, up to the first `noted_` of `graph_`.
  ir::SideTable<ir::NodeId, uint8_t> has_run_;
  ir::GraphId graph_;
  size_t noted_ = 0;
  std::vector<ir::NodeId> made_;  // At the current site.
};

}  // namespace

ir::NodeId OfferRoot(optimizer::Editor& editor, const UserRewrite& rewrite,
                     const analysis::Options& options) {
  return editor.State<UserRewriteSite>().Visit(rewrite, options);
}

optimizer::Rule RuleOf(const std::string& name, UserRewrite rewrite,
                       const analysis::Options& options) {
  return {name, optimizer::Licence::kExact, optimizer::One(0),
          [rewrite = std::move(rewrite), &options](optimizer::Editor& editor,
                                                   const optimizer::Match& /*match*/) {
            return OfferRoot(editor, rewrite, options);
          }};
}

}  // namespace anfer::detail
