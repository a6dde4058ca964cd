#include "api/compile/named_values.h"

#include <algorithm>

#include "api/convert.h"
#include "formats/onnx/outside_names.h"
#include "optimizer/simplify/interface.h"

namespace anfer::detail {
namespace {

using ir::NodeId;

// The main graph's values, as the options have left them.
class MainValues {
 public:
  MainValues(const SimplifiedState& state, bool is_cut)
      : module_(state.before),
        is_in_part_(is_cut ? optimizer::NeededNodes(module_)
                           : std::vector<bool>(module_.node_count(), true)) {
    namespace onnx = formats::onnx;
    const onnx::GraphLayout& layout = state.program->model.layouts[0];
    const onnx::GraphMessage graph = onnx::GraphMessage::Parse(layout.message);
    // The reader begins with the main graph's initializers.
    size_t initializers = graph.initializers.size() + graph.sparse_initializers.size();
    for (NodeId node{0}; initializers > 0; ++node.index, --initializers)
      values_[module_[node].name] = {module_[node].name, node};
    for (const onnx::GraphLayout::NamedValue& value : layout.values) values_[value.name] = value;
    for (const ir::Parameter& input : module_[module_.entry()].parameters)
      values_[module_[input.node].name] = {module_[input.node].name, input.node};
    for (const std::string& name : state.writing.dropped_inputs) removed_.insert(name);
  }

  // Null if the graph never had the value.
  const formats::onnx::GraphLayout::NamedValue* Find(std::string_view name) const {
    const auto found = values_.find(name);
    return found != values_.end() ? &found->second : nullptr;
  }
  bool IsInPart(std::string_view name) const {
    return Find(name) != nullptr && !removed_.contains(name) && is_in_part_[Find(name)->node.index];
  }
  // A constant can always be written.
  bool IsAvailable(std::string_view name) const {
    return IsInPart(name) ||
           (Find(name) != nullptr && module_.AsConstant(Find(name)->node) != nullptr);
  }

 private:
  const ir::Module& module_;
  ir::HashMap<std::string_view, formats::onnx::GraphLayout::NamedValue> values_;
  ir::HashSet<std::string_view> removed_;
  std::vector<bool> is_in_part_;
};

}  // namespace

void KeepNamedValues(SimplifiedState& state, bool freezes,
                     optimizer::SimplifyOptions& simplifying) {
  const formats::onnx::Model& model = state.program->model;
  const formats::onnx::OutsideNames outside(model.bytes, model.limits.nesting);
  for (const std::string_view label : outside.placed_nodes) simplifying.held.insert(label.data());
  simplifying.keeps_graph = !outside.of_gradients.empty();
  if (outside.annotations.empty() && !outside.has_training && outside.of_gradients.empty()) return;

  const bool is_cut = simplifying.is_cut;
  ir::Module& module = state.before;
  formats::onnx::WriteOptions& writing = state.writing;
  const MainValues values(state, is_cut);
  const auto is_available = [&](std::string_view name) { return values.IsAvailable(name); };
  std::vector<std::string_view> names = outside.of_gradients;
  for (const std::vector<std::string_view>& annotation : outside.annotations) {
    if (values.IsInPart(annotation[0]) &&
        std::all_of(annotation.begin(), annotation.end(), is_available)) {
      names.insert(names.end(), annotation.begin(), annotation.end());
    }
  }
  const auto is_gone = [&](std::string_view name) {
    return values.Find(name) != nullptr && !values.IsAvailable(name);
  };
  writing.drops_training =
      outside.has_training &&
      (is_cut || std::any_of(outside.of_training.begin(), outside.of_training.end(), is_gone) ||
       std::any_of(outside.of_gradients.begin(), outside.of_gradients.end(), is_gone));
  if (writing.drops_training) {
    state.warnings.push_back(ToPublic(ir::Diagnostic{
        ir::Severity::kWarning, "training-dropped", module.PlaceOf(ir::LocationId{}),
        "the training information is dropped, since the graph that it trains is cut or fixed"}));
  } else {
    names.insert(names.end(), outside.of_training.begin(), outside.of_training.end());
    writing.reserved_names = outside.of_training;
    writing.keeps_functions = outside.training_calls_functions;
  }

  ir::HashSet<std::string_view> seen;
  std::vector<std::pair<std::string_view, NodeId>> constants;
  for (const std::string_view name : names) {
    if (!is_available(name) || !seen.insert(name).second) continue;
    const auto& [own_name, node, described] = *values.Find(name);
    writing.kept_names.push_back(own_name);
    if (module[node].kind == ir::NodeKind::kApply)
      simplifying.held.insert(module[module[node].location].node.data());
    if (module[node].kind != ir::NodeKind::kConstant) continue;
    constants.emplace_back(own_name, node);
    writing.unlisted_inputs.emplace_back(name);
  }
  for (const ir::Parameter& input : module[module.entry()].parameters) {
    if (freezes && input.default_value.valid() && seen.contains(module[input.node].name))
      writing.unlisted_inputs.emplace_back(module[input.node].name);
  }
  optimizer::MakeDefaults(module, constants);
}

}  // namespace anfer::detail
