#include "ranges/half_writer.h"

#include <map>

#include "anfer/type_view.h"
#include "ranges/errors.h"
#include "ranges/kernels.h"

namespace anfer::ranges {
namespace {

class HalfWriter {
 public:
  using Graph = ModuleBuilder::Graph;
  using Node = ModuleBuilder::Node;
  using Form = HalfPlan::Form;

  HalfWriter(ModuleBuilder& builder, const HalfPlan& plan, Scratch& scratch)
      : builder_(builder),
        plan_(plan),
        scratch_(scratch),
        to_(plan.report.to),
        written_(plan.flow.vertices.size()) {}

  Graph Write(const ContextView& entry) {
    const Graph main = builder_.AddGraphLike(entry);
    // The newest first, so that what a subgraph captures is what was just written.
    for (pending_ = {{entry, main}}; !pending_.empty();) {
      const auto [context, graph] = pending_.back();
      pending_.pop_back();
      Fill(context, graph);
    }
    return main;
  }

 private:
  void Fill(const ContextView& context, Graph graph) {
    graph_ = graph;
    casts_.clear();
    for (const NodeView& parameter : context.parameters()) {
      written_[plan_.flow.IndexOf(parameter)] = builder_.ParameterLike(graph, parameter);
    }
    for (const NodeView& node : context.nodes()) written_[plan_.flow.IndexOf(node)] = Copy(node);
    builder_.Return(graph, ValueOf(context.result(), Form::kAsItIs), context.result_names());
  }

  Node Copy(const NodeView& node) {
    const size_t index = plan_.flow.IndexOf(node);
    const Dataflow::Vertex& vertex = plan_.flow.vertices[index];
    std::vector<NodeView> operands = node.operands();
    if (vertex.Applies("switch")) {
      // A branch that never runs was not analysed, and the other stands in for it.
      for (const size_t at : {1, 2}) {
        if (operands[at].contexts().empty()) operands[at] = operands[3 - at];
      }
    }
    // A function may import another opset than the model does.
    if (plan_.IsHalf(index) && vertex.op->version > 0) opset_ = vertex.op->version;
    std::vector<Node> arguments;
    for (size_t at = 0; at < operands.size(); ++at) {
      const bool is_graph = !operands[at].contexts().empty();
      arguments.push_back(is_graph ? FunctionOf(operands[at])
                                   : ValueOf(operands[at], plan_.FormOf(index, at), &node));
    }
    const NodeView callee = *node.callee();
    const Node function =
        plan_.IsHalf(index) && (vertex.Applies("Cast") || vertex.Applies("ConstantOfShape"))
            ? builder_.Function(GivingHalf(*vertex.op))
        : callee.contexts().empty() ? ValueOf(callee, Form::kEither, &node)
                                    : FunctionOf(callee);
    builder_.At(node);
    const Node copy = builder_.Call(graph_, function, arguments);
    builder_.NameLike(copy, node);
    if (!plan_.IsHalf(index)) builder_.HintLike(copy, node);
    return copy;
  }

  Operator GivingHalf(Operator op) const {
    if (op.name == "Cast") {
      op.attributes["to"] = static_cast<int64_t>(to_);
      return op;
    }
    const Tensor* given = op.Find<Tensor>("value");
    const std::string filler = given != nullptr ? given->bytes : std::string(sizeof(float), '\0');
    Tensor half{to_, {1}, std::string(filler.size() / 2, '\0')};
    Narrow(filler, half.bytes.data());
    op.attributes["value"] = std::move(half);
    return op;
  }

  void Narrow(std::string_view floats, char* out) const {
    (to_ == DType::kFloat16 ? kernels::ToFloat16 : kernels::ToBFloat16)(
        floats.data(), floats.size() / sizeof(float), out);
  }

  // A subgraph is written anew for each use, and a function once.
  Node FunctionOf(const NodeView& constant) {
    const ContextView context = constant.contexts()[0];
    if (const auto found = functions_.find(context.id()); found != functions_.end())
      return found->second;
    const Graph graph = builder_.AddGraphLike(context, context.is_nested() ? graph_ : Graph::kNone);
    pending_.emplace_back(context, graph);
    const Node function = builder_.Function(graph);
    if (!context.is_nested()) functions_.emplace(context.id(), function);
    return function;
  }

  Node ConstantOf(const NodeView& constant, Form form, const NodeView* user) {
    if (constant.type_view().kind() == TypeView::Kind::kFunction && !constant.op()) {
      Refuse("unsupported",
             "no run enters a graph of '" + (user != nullptr ? user->place().node : "") +
                 "'; simplify the model first",
             constant.place().file);
    }
    if (form != Form::kHalf) return builder_.ConstantLike(constant);
    const auto [entry, is_new] = constants_.try_emplace(constant.id());
    if (!is_new) return entry->second;
    const std::shared_ptr<const Weight> weight =
        Internal::BoundsOf(constant.FactOf<RangeDomain>()).weight;
    const SharedBytes stored = weight->Read();
    const std::shared_ptr<char> memory = scratch_.Allocate(stored.bytes.size() / 2);
    Narrow(stored.bytes, memory.get());
    const Extents shape = weight->shape();
    return entry->second = builder_.Constant({to_, shape, {memory.get(), stored.bytes.size() / 2}},
                                             memory, constant.name());
  }

  Node ValueOf(const NodeView& value, Form form, const NodeView* user = nullptr) {
    if (value.kind() == NodeView::Kind::kConstant) return ConstantOf(value, form, user);
    const size_t index = plan_.flow.IndexOf(value);
    const bool wants_half = form == Form::kHalf;
    if (form == Form::kEither || wants_half == plan_.IsHalf(index)) return written_[index];
    const auto [entry, is_new] = casts_.try_emplace(index);
    if (!is_new) return entry->second;
    const DType dtype = wants_half ? to_ : DType::kFloat32;
    builder_.At(ModuleBuilder::Location::kNowhere);
    entry->second = builder_.Apply(
        graph_, {"Cast", {{"to", static_cast<int64_t>(dtype)}}, 1, opset_}, {written_[index]});
    builder_.Name(entry->second, value.name() + "_" + std::string(NameOf(dtype)));
    return entry->second;
  }

  ModuleBuilder& builder_;
  const HalfPlan& plan_;
  Scratch& scratch_;
  DType to_;
  int opset_ = 0;
  std::vector<std::pair<ContextView, Graph>> pending_;
  Graph graph_ = Graph::kNone;
  std::vector<Node> written_;
  std::map<size_t, Node> casts_;  // In the current graph.
  std::map<uint32_t, Node> constants_;
  std::map<uint32_t, Node> functions_;
};

}  // namespace

ModuleBuilder::Graph WriteHalf(ModuleBuilder& builder, const ContextView& entry,
                               const HalfPlan& plan, Scratch& scratch) {
  return HalfWriter(builder, plan, scratch).Write(entry);
}

}  // namespace anfer::ranges
