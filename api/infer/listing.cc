#include "anfer/listing.h"

#include <algorithm>
#include <utility>

#include "api/convert.h"
#include "api/infer/cost_weights.h"
#include "api/infer/operations.h"
#include "api/state.h"
#include "formats/onnx/module_paths.h"
#include "formats/stated_type.h"

namespace anfer {
namespace {

// A program whose contexts have more nodes than this gets one scope for each graph.
constexpr uint64_t kMostListedNodes = 200'000;

class ListingWriter {
 public:
  explicit ListingWriter(const detail::ResultState& state)
      : inference_(state.inference),
        module_(inference_.module()),
        types_(inference_, analysis::Spelling::kReport),
        list_(detail::ListOperations(
            inference_, {.splits_calls = inference_.statistics().nodes <= kMostListedNodes,
                         .is_complete = true})),
        weights_(cost::CountWeights(module_, list_)),
        modules_(formats::onnx::ModulePaths(state.program->model)) {}

  Listing Write() && {
    Listing listing;
    size_t next = 0;
    for (const auto& [graph, context] : list_.scopes) {
      Open(graph, context);
      for (;
           next < list_.operations.size() && list_.operations[next].scope == listing.scopes.size();
           ++next) {
        AddNode(next);
      }
      Close(module_[graph], next);
      listing.scopes.push_back(std::move(scope_));
    }
    return listing;
  }

 private:
  void Open(ir::GraphId graph, const analysis::Summary* context) {
    scope_ = {.function = std::string(module_[graph].name)};
    context_ = context;
    positions_.clear();
    for (const ir::Parameter& parameter : module_[graph].parameters) {
      scope_.parameters.push_back(PositionOf(parameter.node));
      if (parameter.default_value.valid())
        scope_.values.back().constant = inference_.Format(ValueOf(parameter.node));
    }
  }

  // `end` is the position after the scope's last operation.
  void Close(const ir::Graph& graph, size_t end) {
    const bool has_items = module_.Applies(graph.result, ir::Builtin::kTuple);
    for (const ir::NodeId item :
         has_items ? module_[graph.result].arguments() : std::span(&graph.result, 1)) {
      scope_.results.push_back(PositionOf(item));
    }
    if (graph.result_names.size() == scope_.results.size())
      scope_.result_names = {graph.result_names.begin(), graph.result_names.end()};
    // An operation lists the items of its tuple, which may also be used as a whole.
    for (Listing::Node& node : scope_.nodes) {
      const auto whole =
          positions_.find(list_.nodes[end - scope_.nodes.size() + (&node - scope_.nodes.data())]);
      if (whole != positions_.end() && std::ranges::count(node.outputs, whole->second) == 0)
        node.outputs.push_back(whole->second);
    }
  }

  void AddNode(size_t at) {
    const Operation& operation = list_.operations[at];
    const ir::Place place = module_.PlaceOf(list_.nodes[at]);
    Listing::Node node{.kind = operation.kind,
                       .op = operation.op,
                       .name = operation.node,
                       .file = place.line > 0 ? place.file : "",
                       .line = static_cast<int>(place.line),
                       .bodies = operation.bodies,
                       .trips = operation.trips};
    if (const auto found = modules_.find(operation.node); found != modules_.end())
      node.modules = found->second;
    for (const Operation::Port& port : operation.inputs)
      node.inputs.push_back(PositionOf({port.id}));
    for (const Operation::Port& port : operation.outputs)
      node.outputs.push_back(PositionOf({port.id}));
    if (operation.kind == Operation::Kind::kOperator &&
        analysis::HasResult(ValueOf(list_.nodes[at]))) {
      node.multiply_adds = detail::MultiplyAddsOf(inference_, list_, at);
    }
    scope_.nodes.push_back(std::move(node));
  }

  analysis::ValueId ValueOf(ir::NodeId node) const { return inference_.ValueOf(node, context_); }

  uint32_t PositionOf(ir::NodeId node) {
    const auto [entry, is_new] = positions_.try_emplace(node, scope_.values.size());
    if (!is_new) return entry->second;
    const analysis::ValueId id = ValueOf(node);
    Listing::Value value{node.index, std::string(module_[node].name),
                         detail::ToPublic(types_.Of(id))};
    const analysis::AbstractValue& known = inference_.values()[id];
    if (known.kind == analysis::ValueKind::kTensor) {
      for (const analysis::SizeId element : known.elements)
        value.elements.push_back(detail::ToPublic(types_.Of(element)));
      for (const analysis::Real& real : known.reals) {
        if (real.numerator.valid())
          value.numerators.push_back(detail::ToPublic(types_.Of(real.numerator)));
      }
    }
    if (module_.AsConstant(node) != nullptr) value.constant = inference_.Format(id);
    if (const auto found = weights_.parameters_of.find(node.index);
        found != weights_.parameters_of.end()) {
      value.parameters = found->second;
    }
    scope_.values.push_back(std::move(value));
    return entry->second;
  }

  const analysis::Inference& inference_;
  const ir::Module& module_;
  formats::StatedTypes types_;
  const detail::OperationList list_;
  const cost::Weights weights_;
  const ir::HashMap<std::string_view, std::vector<std::string>> modules_;
  Listing::Scope scope_;
  const analysis::Summary* context_ = nullptr;
  ir::HashMap<ir::NodeId, uint32_t> positions_;
};

}  // namespace

Listing ListingOf(const Result& result) {
  return detail::Guarded([&] { return ListingWriter(*detail::Access::StateOf(result)).Write(); });
}

}  // namespace anfer
