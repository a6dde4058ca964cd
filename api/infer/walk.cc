#include "api/walk.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "analysis/domain/describe.h"
#include "analysis/domain/fact_flow.h"
#include "analysis/domain/fact_table.h"
#include "analysis/result/entry_view.h"
#include "api/convert.h"
#include "api/infer/axis_map.h"
#include "api/infer/domains.h"
#include "api/infer/operand_text.h"
#include "api/infer/size_space.h"
#include "api/state.h"
#include "api/type_view.h"

namespace anfer {
namespace {

using detail::Walk;

class WalkOfAnalysis final : public Walk {
 public:
  explicit WalkOfAnalysis(Result result)
      : result_(std::move(result)),
        analysis_(detail::InferenceOf(result_).analysis()),
        view_(analysis_) {
    for (const analysis::Summary* summary : view_.summaries()) {
      numbers_.try_emplace(summary, numbers_.size());
    }
  }

  const ir::Module& module() const override { return analysis_.program().module(); }
  analysis::Domain domain() const override { return analysis_.program().domain(); }
  const Rules& rules() const override { return detail::Access::StateOf(result_)->rules; }
  uint32_t context_count() const override { return view_.summaries().size(); }
  ir::GraphId GraphOf(uint32_t context) const override { return SummaryOf(context).graph; }

  analysis::ValueId ValueOf(uint32_t context, ir::NodeId node) const override {
    return view_.Translate(SummaryOf(context), analysis_.ValueOf(SummaryOf(context), node));
  }

  std::vector<uint32_t> CalleesOf(uint32_t context, ir::NodeId apply) const override {
    std::vector<uint32_t> callees;
    for (const analysis::CallEdge& call : CallsAt(module(), SummaryOf(context), apply)) {
      if (call.callee != nullptr) callees.push_back(numbers_.at(call.callee));
    }
    return callees;
  }

 private:
  void AddNamesOfEntry(Names& names) const override {
    for (const auto& [name, node] : detail::Access::StateOf(result_)->program->NamedValues()) {
      names[name] = node;
    }
  }

  const analysis::Summary& SummaryOf(uint32_t context) const { return *view_.summaries()[context]; }

  Result result_;
  const analysis::Analysis& analysis_;
  analysis::EntryView view_;
  ir::HashMap<const analysis::Summary*, uint32_t> numbers_;
};

std::vector<NodeView> ViewsOf(const Walk& walk, uint32_t context,
                              std::span<const ir::NodeId> nodes) {
  std::vector<NodeView> views;
  views.reserve(nodes.size());
  for (const ir::NodeId node : nodes) views.push_back(walk.View(context, node));
  return views;
}

// The nodes that the graph's result names stand for. None if a tuple's items have no nodes.
std::span<const ir::NodeId> NamedResults(const ir::Module& module, const ir::Graph& graph) {
  if (graph.result_names.size() == 1) return {&graph.result, 1};
  const bool is_listed = module.Applies(graph.result, ir::Builtin::kTuple) &&
                         module[graph.result].arguments().size() == graph.result_names.size();
  return is_listed ? module[graph.result].arguments() : std::span<const ir::NodeId>();
}

// The node's value, or one item of it. It is unknown if the node is not reached.
analysis::ValueId PartOf(const detail::Walk& walk, uint32_t context, const NodeView& node,
                         std::optional<size_t> item) {
  analysis::ValueTable& values = walk.domain().values;
  const analysis::ValueId value = walk.ValueOf(context, ir::NodeId{node.id()});
  if (!analysis::HasResult(value)) return analysis::kUnknown;
  if (!item || value == analysis::kUnknown) return value;
  const analysis::AbstractValue& whole = values[value];
  const bool is_listed =
      whole.kind == analysis::ValueKind::kTuple || whole.kind == analysis::ValueKind::kList;
  if (!is_listed || *item >= whole.children.size()) {
    detail::Fail("index-range", fmt::format("{} has no item {}", node.Describe(), *item));
  }
  return values.facts() == nullptr ? whole.children[*item] : TakenItems(values, value)[*item];
}

}  // namespace

const Rules& Walk::rules() const {
  static const Rules none;
  return none;
}

std::vector<ContextView> Walk::Contexts() const {
  std::vector<ContextView> contexts;
  contexts.reserve(context_count());
  for (uint32_t context = 0; context < context_count(); ++context)
    contexts.push_back(View(context));
  return contexts;
}

const Walk::GraphIndex& Walk::IndexOf(ir::GraphId id) const {
  const std::lock_guard lock(mutex_);
  if (const auto found = indexes_.find(id); found != indexes_.end()) return *found->second;
  const ir::Graph& graph = module()[id];
  auto index = std::make_unique<GraphIndex>();
  for (const ir::Parameter& parameter : graph.parameters) {
    index->parameters[parameter.node] = parameter;
    index->names[module()[parameter.node].name] = parameter.node;
  }
  for (const ir::NodeId node : graph.body) {
    for (const ir::NodeId input : module()[node].inputs) {
      std::vector<ir::NodeId>& users = index->users[input];
      if (users.empty() || users.back() != node) users.push_back(node);
      index->names.try_emplace(module()[input].name, input);
    }
    index->names[module()[node].name] = node;
  }
  if (id == module().entry()) AddNamesOfEntry(index->names);
  const std::span<const ir::NodeId> results = NamedResults(module(), graph);
  for (size_t at = 0; at < results.size(); ++at) {
    index->names.try_emplace(graph.result_names[at], results[at]);
  }
  return *indexes_.try_emplace(id, std::move(index)).first->second;
}

std::vector<ir::NodeId> Walk::UsersOf(ir::GraphId graph, ir::NodeId node) const {
  const auto& users = IndexOf(graph).users;
  return users.contains(node) ? users.at(node) : std::vector<ir::NodeId>();
}

std::vector<ContextView> Walk::ContextsOf(ir::GraphId graph) const {
  const std::lock_guard lock(mutex_);
  if (contexts_.empty()) {
    for (uint32_t context = 0; context < context_count(); ++context)
      contexts_[GraphOf(context)].push_back(context);
  }
  std::vector<ContextView> views;
  for (const uint32_t context : contexts_[graph]) views.push_back(View(context));
  return views;
}

const ir::Parameter& Walk::ParameterOf(ir::NodeId node) const {
  return IndexOf(module()[node].owner).parameters.at(node);
}

ir::NodeId Walk::Find(ir::GraphId graph, std::string_view name) const {
  const Names& names = IndexOf(graph).names;
  return !name.empty() && names.contains(name) ? names.at(name) : ir::NodeId{};
}

std::vector<ContextView> ContextsOf(const Result& result) {
  return std::make_shared<const WalkOfAnalysis>(result)->Contexts();
}

NodeView::Kind NodeView::kind() const {
  const ir::Node& node = walk_->module()[ir::NodeId{node_}];
  if (node.kind == ir::NodeKind::kConstant) return Kind::kConstant;
  if (node.owner != walk_->GraphOf(context_)) return Kind::kCaptured;
  return node.kind == ir::NodeKind::kParameter ? Kind::kParameter : Kind::kApplication;
}

std::string NodeView::name() const {
  const ir::Module& module = walk_->module();
  const ir::GraphId graph = module.AsGraph(ir::NodeId{node_});
  return std::string(graph.valid() ? module[graph].name : module[ir::NodeId{node_}].name);
}

NodeView::Place NodeView::place() const {
  ir::Place place = walk_->module().PlaceOf(ir::NodeId{node_});
  return {std::move(place.file), std::move(place.node), static_cast<int>(place.line),
          static_cast<int>(place.column)};
}

ContextView NodeView::context() const { return walk_->View(context_); }

std::optional<Operator> NodeView::op() const {
  const ir::Module& module = walk_->module();
  const ir::Primitive* primitive = kind() == Kind::kApplication
                                       ? module.AppliedPrimitive(ir::NodeId{node_})
                                       : module.AsPrimitive(ir::NodeId{node_});
  return primitive == nullptr ? std::nullopt : std::optional(detail::ToPublic(*primitive));
}

std::optional<NodeView> NodeView::callee() const {
  if (kind() != Kind::kApplication) return std::nullopt;
  return walk_->View(context_, walk_->module()[ir::NodeId{node_}].callee());
}

std::vector<NodeView> NodeView::operands() const {
  if (kind() != Kind::kApplication) return {};
  return ViewsOf(*walk_, context_, walk_->module()[ir::NodeId{node_}].arguments());
}

std::vector<NodeView> NodeView::users() const {
  return ViewsOf(*walk_, context_, walk_->UsersOf(walk_->GraphOf(context_), ir::NodeId{node_}));
}

std::vector<ContextView> NodeView::callees() const {
  if (kind() != Kind::kApplication) return {};
  std::vector<ContextView> callees;
  for (const uint32_t callee : walk_->CalleesOf(context_, ir::NodeId{node_})) {
    callees.push_back(walk_->View(callee));
  }
  return callees;
}

std::optional<AxisMap> NodeView::axis_map() const {
  const ir::Primitive* primitive = walk_->module().AppliedPrimitive(ir::NodeId{node_});
  if (kind() != Kind::kApplication || primitive == nullptr) return std::nullopt;
  analysis::ValueList operands;
  for (const ir::NodeId operand : walk_->module()[ir::NodeId{node_}].arguments())
    operands.push_back(walk_->ValueOf(context_, operand));
  const analysis::Domain domain = walk_->domain();
  return detail::AxisMapOf(
      *primitive, operands, walk_->ValueOf(context_, ir::NodeId{node_}), domain,
      *std::make_shared<const detail::SizeSpace>(domain.algebra, walk_), walk_->rules());
}

bool NodeView::is_pure() const {
  const ir::Primitive* primitive = walk_->module().AppliedPrimitive(ir::NodeId{node_});
  return primitive != nullptr && !ir::IsHigherOrder(primitive->builtin) &&
         (detail::IsStatedPure(*primitive, walk_->rules()) || axis_map());
}

std::optional<Tensor> NodeView::tensor() const {
  const ir::Module& module = walk_->module();
  const ir::Constant* constant = module.AsConstant(ir::NodeId{node_});
  if (constant == nullptr || constant->kind != ir::Constant::Kind::kTensor) return std::nullopt;
  std::string storage;
  const ir::TensorLiteral loaded =
      detail::Guarded([&] { return module.Load(module[constant->tensor()], storage); });
  return Tensor{static_cast<DType>(loaded.dtype),
                {loaded.dims.begin(), loaded.dims.end()},
                std::string(loaded.bytes)};
}

std::vector<ContextView> NodeView::contexts() const {
  const ir::GraphId graph = walk_->module().AsGraph(ir::NodeId{node_});
  return graph.valid() ? walk_->ContextsOf(graph) : std::vector<ContextView>();
}

std::optional<NodeView> NodeView::default_value() const {
  if (kind() != Kind::kParameter) return std::nullopt;
  const ir::NodeId given = walk_->ParameterOf(ir::NodeId{node_}).default_value;
  return given.valid() ? std::optional(walk_->View(context_, given)) : std::nullopt;
}

bool NodeView::is_reached() const {
  return analysis::HasResult(walk_->ValueOf(context_, ir::NodeId{node_}));
}

Operand NodeView::value() const {
  return detail::OperandOf(walk_->domain(), walk_->ValueOf(context_, ir::NodeId{node_}));
}

TypeView NodeView::type_view() const {
  return detail::TypeViewAccess::ViewOf(walk_->domain().values,
                                        walk_->ValueOf(context_, ir::NodeId{node_}));
}

std::optional<std::vector<SymbolicSize>> NodeView::shape() const {
  const analysis::Domain domain = walk_->domain();
  return std::make_shared<const detail::SizeSpace>(domain.algebra, walk_)
      ->ShapeOf(domain[walk_->ValueOf(context_, ir::NodeId{node_})]);
}

std::vector<SymbolicSize> NodeView::elements() const {
  const analysis::Domain domain = walk_->domain();
  const analysis::AbstractValue& value = domain[walk_->ValueOf(context_, ir::NodeId{node_})];
  if (value.kind != analysis::ValueKind::kTensor) return {};
  return std::make_shared<const detail::SizeSpace>(domain.algebra, walk_)->WrapAll(value.elements);
}

std::string NodeView::Describe() const {
  return analysis::Describe(walk_->domain().values, walk_->module(),
                            walk_->ValueOf(context_, ir::NodeId{node_}));
}

Operand NodeView::ValueOfItem(size_t item) const {
  return detail::OperandOf(walk_->domain(), PartOf(*walk_, context_, *this, item));
}

const std::any& NodeView::AnyFactOf(const std::type_info& domain, size_t nth,
                                    std::optional<size_t> item) const {
  analysis::ValueTable& values = walk_->domain().values;
  const size_t position = detail::PositionOfDomain(values, domain, nth);
  return values.facts()->Get(CommonFacts(values, PartOf(*walk_, context_, *this, item)), position);
}

std::string ContextView::name() const {
  return std::string(walk_->module()[walk_->GraphOf(context_)].name);
}

bool ContextView::is_nested() const {
  return walk_->module()[walk_->GraphOf(context_)].parent.valid();
}

std::vector<NodeView> ContextView::parameters() const {
  std::vector<NodeView> views;
  for (const ir::Parameter& parameter : walk_->module()[walk_->GraphOf(context_)].parameters) {
    views.push_back(walk_->View(context_, parameter.node));
  }
  return views;
}

std::vector<NodeView> ContextView::nodes() const {
  return ViewsOf(*walk_, context_, walk_->module()[walk_->GraphOf(context_)].body);
}

NodeView ContextView::result() const {
  return walk_->View(context_, walk_->module()[walk_->GraphOf(context_)].result);
}

std::vector<std::string> ContextView::result_names() const {
  const ir::Graph& graph = walk_->module()[walk_->GraphOf(context_)];
  return {graph.result_names.begin(), graph.result_names.end()};
}

std::optional<NodeView> ContextView::Find(std::string_view name) const {
  const ir::NodeId found = walk_->Find(walk_->GraphOf(context_), name);
  return found.valid() ? std::optional(walk_->View(context_, found)) : std::nullopt;
}

}  // namespace anfer
