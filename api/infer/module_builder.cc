#include "anfer/module_builder.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <utility>

#include "api/convert.h"
#include "api/state.h"
#include "api/walk.h"
#include "formats/onnx/saving.h"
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
    location_count = module.AddLocation(place).index + 1;
    return Location{location_count - 1};
  }
  const detail::Walk& SourceOf(const ContextView& context) const {
    if (&detail::Walk::Of(context) != source.get())
      detail::Fail("bad-node", "the view is not of the program that this builder was made from");
    return *source;
  }
  const ir::Node& Original(const NodeView& view) const {
    return SourceOf(view.context()).module()[ir::NodeId{view.id()}];
  }
  Node Copy(ir::NodeId constant) {
    const ir::Module& from = source->module();
    if (from.AsConstant(constant) == nullptr || from.AsGraph(constant).valid())
      detail::Fail("bad-node", "only a constant that is no graph can be carried over");
    const auto [entry, is_new] = copies.try_emplace(constant);
    if (is_new) entry->second = module.AddConstant(*from.AsConstant(constant), from[constant].name);
    return Node{entry->second.index};
  }
  void Check(Graph entry) {
    module.SetEntry((*this)[entry]);
    const std::vector<ir::Diagnostic> faults = ir::Verify(module);
    if (!faults.empty()) throw Error(detail::ToPublic(faults.front()));
  }
  // Shows `use` the analysis of the model that was built.
  void Analyse(Graph entry, const detail::ProgramState& original, const Engine& engine,
               const Options& options, const std::function<void(const analysis::Inference&)>& use) {
    if (!original.is_onnx() || source == nullptr || &source->module() != &original.module())
      detail::Fail("bad-option", "this builder was not made from an analysis of that ONNX model");
    Check(entry);
    ir::Module compact = module.Clone();
    compact.Compact();
    detail::Guarded([&] {
      const analysis::Inference inference(detail::EngineOf(engine), compact,
                                          detail::ToInternal(options, compact));
      for (const ir::Diagnostic& diagnostic : inference.diagnostics()) {
        if (diagnostic.severity == ir::Severity::kError) throw ir::InputError(diagnostic);
      }
      use(inference);
    });
  }
  ir::Builder constants() { return {module, ir::GraphId{}}; }

  ir::Module module;
  ir::LocationId location;
  uint32_t location_count = 0;
  std::map<uint32_t, std::vector<uint32_t>> line_starts;  // Of each source that was added.
  std::shared_ptr<const detail::Walk> source;
  ir::HashMap<ir::NodeId, ir::NodeId> copies;  // Of the source's constants.
};

ModuleBuilder::ModuleBuilder() : state_(std::make_unique<State>()) {}
ModuleBuilder::ModuleBuilder(const ContextView& source) : ModuleBuilder() {
  state_->source = detail::Walk::Of(source).shared_from_this();
  state_->module = state_->source->module().CloneWithoutGraphs();
}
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
  const ir::SourceId id = state_->module.AddSource({std::move(path), state_->module.Save(text)});
  state_->line_starts[id.index] = std::move(starts);
  return Source{id.index};
}

ModuleBuilder::Location ModuleBuilder::Span(Source source, uint32_t offset, uint32_t length,
                                            uint32_t line) {
  const ir::SourceId id{static_cast<uint32_t>(source)};
  if (!state_->line_starts.contains(id.index))
    detail::Fail("bad-node", "this builder has no such source");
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

ModuleBuilder::Node ModuleBuilder::Constant(const TensorView& tensor,
                                            std::shared_ptr<const void> owner,
                                            std::string_view name) {
  const Node node = Constant(tensor, std::move(owner));
  state_->module[(*state_)[node]].name = state_->module.Save(name);
  return node;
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

void ModuleBuilder::At(const NodeView& node) { state_->location = state_->Original(node).location; }

ModuleBuilder::Graph ModuleBuilder::AddGraphLike(const ContextView& context, Graph parent) {
  const detail::Walk& source = state_->SourceOf(context);
  const ir::Graph& like = source.module()[source.GraphOf(context.id())];
  const Graph graph = AddGraph("", {parent, like.is_block, like.fused, like.recomputes});
  // The writer finds what the IR does not hold by where a name lies, so names are not copied.
  state_->module[(*state_)[graph]].name = like.name;
  state_->module[(*state_)[graph]].location = like.location;
  return graph;
}

ModuleBuilder::Node ModuleBuilder::ParameterLike(Graph graph, const NodeView& parameter,
                                                 const std::optional<Type>& type) {
  const ir::Node& like = state_->Original(parameter);
  if (like.kind != ir::NodeKind::kParameter) detail::Fail("bad-node", "the node is no parameter");
  const ir::Parameter& declared = state_->source->ParameterOf(ir::NodeId{parameter.id()});
  const Node node =
      Parameter(graph, "", type,
                declared.default_value.valid() ? std::optional(state_->Copy(declared.default_value))
                                               : std::nullopt);
  ir::Module& module = state_->module;
  module[(*state_)[node]].name = like.name;
  module[(*state_)[node]].location = like.location;
  if (!type) module[(*state_)[graph]].parameters.back().type = declared.type;
  return node;
}

ModuleBuilder::Node ModuleBuilder::ConstantLike(const NodeView& constant) {
  state_->SourceOf(constant.context());
  return state_->Copy(ir::NodeId{constant.id()});
}

void ModuleBuilder::NameLike(Node node, const NodeView& like) {
  ir::Node& named = state_->module[(*state_)[node]];
  if (named.kind == ir::NodeKind::kApply && named.name.empty())
    named.name = state_->Original(like).name;
}

void ModuleBuilder::HintLike(Node node, const NodeView& like) {
  const ir::TypeId hint = state_->SourceOf(like.context()).module().HintOf(ir::NodeId{like.id()});
  const ir::NodeId id = (*state_)[node];
  if (hint.valid() && state_->module.AsConstant(id) == nullptr) state_->module.SetHint(id, hint);
}

Program ModuleBuilder::Build(Graph entry, std::string name) {
  state_->Check(entry);
  // A message that has no place of its own names the first source.
  if (state_->line_starts.empty()) AddSource(name);
  // The names may lie in memory that the source program only borrows.
  if (state_->source != nullptr) state_->module.KeepAlive(state_->source);
  return detail::ProgramOf(std::move(std::exchange(state_, std::make_unique<State>())->module),
                           std::move(name));
}

Program ModuleBuilder::BuildModel(Graph entry, const Program& source, const Engine& engine,
                                  const Options& options) {
  return detail::RewrittenModel(*detail::Access::StateOf(source),
                                EncodeModel(entry, source, engine, options));
}

std::string ModuleBuilder::EncodeModel(Graph entry, const Program& source, const Engine& engine,
                                       const Options& options) {
  const detail::ProgramState& original = *detail::Access::StateOf(source);
  std::string bytes;
  state_->Analyse(entry, original, engine, options, [&](const analysis::Inference& inference) {
    const formats::onnx::WrittenModel written =
        WriteModel(original.model, inference, {.drops_training = true});
    RequireLoadableSize(written);
    bytes.reserve(written.model.size());
    for (const std::string_view piece : written.model.Views()) bytes += piece;
  });
  state_ = std::make_unique<State>();
  return bytes;
}

void ModuleBuilder::SaveModel(Graph entry, const Program& source, const Engine& engine,
                              const Options& options, const std::string& path) {
  const detail::ProgramState& original = *detail::Access::StateOf(source);
  state_->Analyse(entry, original, engine, options, [&](const analysis::Inference& inference) {
    const auto write = [&](formats::onnx::DataPlacement placement) {
      if (original.model.has_external_data) placement.moves_external = placement.moves_large = true;
      return WriteModel(original.model, inference,
                        {.drops_training = true, .placement = placement});
    };
    formats::onnx::SaveModel(original.model, original.name, path, write);
  });
  state_ = std::make_unique<State>();
}

}  // namespace anfer
