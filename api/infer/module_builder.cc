#include "anfer/module_builder.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "api/convert.h"
#include "api/state.h"
#include "ir/builder.h"
#include "ir/verifier.h"

namespace anfer {

struct ModuleBuilder::State {
  template <typename Handle>
  static uint32_t Checked(Handle handle, size_t count, std::string_view kind) {
    const auto index = static_cast<uint32_t>(handle);
    if (index >= count) detail::Fail("bad-node", fmt::format("this builder has no such {}", kind));
    return index;
  }
  ir::NodeId operator[](Node node) const { return {Checked(node, module.node_count(), "node")}; }
  ir::GraphId operator[](Graph graph) const {
    return {Checked(graph, module.graph_count(), "graph")};
  }
  ir::LocationId operator[](Location place) const {
    if (place == Location::kNowhere) return {};
    return {Checked(place, location_count, "location")};
  }

  Location Add(const ir::Location& place) {
    ++location_count;
    return Location{module.AddLocation(place).index};
  }
  ir::Builder constants() { return {module, ir::GraphId{}}; }

  ir::Module module;
  ir::LocationId location;
  uint32_t location_count = 0;
  std::vector<std::vector<uint32_t>> line_starts;  // Of each source.
};

ModuleBuilder::ModuleBuilder() : state_(std::make_unique<State>()) {}
ModuleBuilder::ModuleBuilder(ModuleBuilder&&) noexcept = default;
ModuleBuilder& ModuleBuilder::operator=(ModuleBuilder&&) noexcept = default;
ModuleBuilder::~ModuleBuilder() = default;

ModuleBuilder::Source ModuleBuilder::AddSource(std::string path, std::string_view text) {
  if (text.size() >= UINT32_MAX) detail::Fail("limit", "a source holds less than 4 GiB");
  std::vector<uint32_t> starts = {0};
  for (uint32_t at = 0; at < text.size(); ++at) {
    const bool ends_line = text[at] == '\n' || (text[at] == '\r' && text.substr(at, 2) != "\r\n");
    if (ends_line) starts.push_back(at + 1);
  }
  state_->line_starts.push_back(std::move(starts));
  return Source{state_->module.AddSource({std::move(path), state_->module.Save(text)}).index};
}

ModuleBuilder::Location ModuleBuilder::Span(Source source, uint32_t offset, uint32_t length,
                                            uint32_t line) {
  const ir::SourceId id{State::Checked(source, state_->line_starts.size(), "source")};
  const std::vector<uint32_t>& starts = state_->line_starts[id.index];
  if (line == 0) line = std::upper_bound(starts.begin(), starts.end(), offset) - starts.begin();
  return state_->Add({id, line, offset, length});
}

ModuleBuilder::Location ModuleBuilder::NamedPlace(std::string_view name) {
  return state_->Add({.node = state_->module.Save(name)});
}

void ModuleBuilder::At(Location location) { state_->location = (*state_)[location]; }

Diagnostic ModuleBuilder::ErrorAt(Location location, std::string code, std::string message) const {
  return detail::ToPublic(ir::Diagnostic{.code = std::move(code),
                                         .place = state_->module.PlaceOf((*state_)[location]),
                                         .message = std::move(message)});
}

ModuleBuilder::Graph ModuleBuilder::AddGraph(std::string_view name) { return AddGraph(name, {}); }

ModuleBuilder::Graph ModuleBuilder::AddGraph(std::string_view name, const GraphOptions& options) {
  ir::Module& module = state_->module;
  const ir::GraphId parent =
      options.parent == Graph::kNone ? ir::GraphId{} : (*state_)[options.parent];
  const ir::GraphId id = module.AddGraph(module.Save(name), parent, state_->location);
  module[id].is_block = options.is_block;
  module[id].fused = options.is_fused;
  module[id].recomputes = options.recomputes;
  return Graph{id.index};
}

ModuleBuilder::Node ModuleBuilder::Parameter(Graph graph, std::string_view name,
                                             const std::optional<Type>& type,
                                             std::optional<Node> default_value) {
  ir::Module& module = state_->module;
  const ir::GraphId owner = (*state_)[graph];
  const ir::NodeId fallback = default_value ? (*state_)[*default_value] : ir::NodeId{};
  const ir::TypeId declared = type ? module.AddType(detail::ToInternal(*type)) : ir::TypeId{};
  const ir::NodeId node = module.AddParameter(owner, module.Save(name), declared, state_->location);
  module[owner].parameters.back().default_value = fallback;
  return Node{node.index};
}

void ModuleBuilder::Return(Graph graph, Node result, const std::vector<std::string>& names) {
  ir::Graph& returning = state_->module[(*state_)[graph]];
  returning.result = (*state_)[result];
  returning.result_names.clear();
  for (const std::string& name : names) returning.result_names.push_back(state_->module.Save(name));
}

ModuleBuilder::Node ModuleBuilder::None() { return Node{state_->constants().None().index}; }

ModuleBuilder::Node ModuleBuilder::Bool(bool value) {
  return Node{state_->constants().Bool(value).index};
}

ModuleBuilder::Node ModuleBuilder::Int(int64_t value) {
  return Node{state_->constants().Int(value).index};
}

ModuleBuilder::Node ModuleBuilder::Float(double value) {
  return Node{state_->constants().Float(value).index};
}

ModuleBuilder::Node ModuleBuilder::String(std::string_view text) {
  return Node{state_->constants().String(text).index};
}

ModuleBuilder::Node ModuleBuilder::Constant(const Tensor& tensor, std::string_view name) {
  const ir::TensorLiteral view = detail::ViewOf(tensor);
  const ir::NodeId node = state_->constants().Tensor(view.dtype, view.dims, view.bytes);
  state_->module[node].name = state_->module.Save(name);
  return Node{node.index};
}

ModuleBuilder::Node ModuleBuilder::Constant(const TensorView& tensor,
                                            std::shared_ptr<const void> owner) {
  ir::Module& module = state_->module;
  ir::TensorLiteral literal = detail::ViewOf(tensor);
  literal.dims = module.Save(literal.dims);
  module.KeepAlive(std::move(owner));
  const ir::TensorId id = module.AddTensor(literal);
  return Node{module.AddConstant({.kind = ir::Constant::Kind::kTensor, .bits = id.index}).index};
}

ModuleBuilder::Node ModuleBuilder::Token(Effect effect) {
  const ir::Effects kind = effect == Effect::kIo ? ir::Effects::kIo : ir::Effects::kMemory;
  return Node{state_->constants().Token(kind).index};
}

ModuleBuilder::Node ModuleBuilder::Function(Graph graph) {
  return Node{state_->constants().Function((*state_)[graph]).index};
}

ModuleBuilder::Node ModuleBuilder::Function(const Operator& op) {
  const std::optional<ir::Builtin> builtin = ir::FindBuiltin(op.name);
  if (builtin && op.version == 0 && !ir::IsHigherOrder(*builtin)) {
    return Node{state_->constants().Function(*builtin).index};
  }
  return Node{state_->constants().Function(detail::SavedIn(state_->module, op)).index};
}

ModuleBuilder::Node ModuleBuilder::Call(Graph graph, Node callee,
                                        const std::vector<Node>& arguments) {
  std::vector<ir::NodeId> operands;
  operands.reserve(arguments.size());
  for (const Node argument : arguments) operands.push_back((*state_)[argument]);
  return Node{
      state_->module.AddApply((*state_)[graph], (*state_)[callee], operands, {}, state_->location)
          .index};
}

ModuleBuilder::Node ModuleBuilder::Apply(Graph graph, const Operator& op,
                                         const std::vector<Node>& operands) {
  return Call(graph, Function(op), operands);
}

void ModuleBuilder::Name(Node node, std::string_view name) {
  ir::Node& named = state_->module[(*state_)[node]];
  if (named.kind == ir::NodeKind::kApply && named.name.empty())
    named.name = state_->module.Save(name);
}

void ModuleBuilder::Hint(Node node, const Type& type) {
  const ir::NodeId id = (*state_)[node];
  if (state_->module.AsConstant(id) != nullptr)
    detail::Fail("bad-node", "a constant takes no hint");
  state_->module.SetHint(id, state_->module.AddType(detail::ToInternal(type)));
}

Program ModuleBuilder::Build(Graph entry, std::string name) {
  state_->module.SetEntry((*state_)[entry]);
  const std::vector<ir::Diagnostic> faults = ir::Verify(state_->module);
  if (!faults.empty()) throw Error(detail::ToPublic(faults.front()));
  // A message that has no place of its own names the first source.
  if (state_->line_starts.empty()) AddSource(name);
  return detail::ProgramOf(std::move(std::exchange(state_, std::make_unique<State>())->module),
                           std::move(name));
}

}  // namespace anfer
