#include "formats/text/parser.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <memory>
#include <utility>
#include <vector>

#include "formats/text/call_count.h"
#include "formats/text/literals.h"
#include "formats/text/versions.h"
#include "ir/builder.h"
#include "ir/hash_tables.h"
#include "ir/verifier.h"

namespace anfer::formats::text {
namespace {

using ir::GraphId;
using ir::NodeId;

constexpr int kMaxOutputs = 1 << 16;
// A shorter text is soon parsed, whatever it holds.
constexpr size_t kLeastBytesScanned = size_t{1} << 20;

std::string TooManyNodes(const ir::Limits& limits) {
  return ir::PastLimit(fmt::format("the program has more than {} nodes", limits.nodes), "nodes");
}

class Parser {
 public:
  Parser(ir::Module& module, ir::SourceId source, const ir::Limits& limits)
      : module_(module), lexer_(module, source), limits_(limits), graphs_(module.graph_count()) {
    for (GraphId id{0}; id.index < module.graph_count(); ++id.index) {
      const ir::Graph& graph = module[id];
      graphs_[id.index].is_inherited = true;
      if (graph.parent.valid()) graphs_[graph.parent.index].nested.push_back(id);
      if (!graph.parent.valid() && !graph.name.empty()) graph_ids_.emplace(graph.name, id);
    }
  }

  // Of a module that had graphs before.
  const std::vector<GraphId>& changed() const { return changed_; }

  void ReadProgram() {
    ReadHeader();
    // Graphs nest through `open_`, not through the native stack.
    while (!lexer_.At(TokenKind::kEnd) || !open_.empty()) {
      if (lexer_.At("graph") || (open_.empty() && lexer_.At("entry"))) {
        OpenGraph();
      } else if (open_.empty()) {
        if (!lexer_.Accept("const")) lexer_.Unexpected("'graph' or 'const'");
        ReadDefinition();
      } else if (lexer_.Accept("return")) {
        CloseGraph();
      } else if (lexer_.At("}") || lexer_.At(TokenKind::kEnd)) {
        lexer_.Unexpected("'return'");
      } else if (lexer_.At(TokenKind::kValue) && lexer_.CharacterAfter() != '(') {
        ReadDefinition();
      } else {
        ReadEffect();
      }
    }
    Finish();
  }

 private:
  struct OpenScope {
    GraphId graph;
    size_t first_binding;
  };
  struct Bound {
    NodeId node;
    size_t depth = 0;
  };
  struct Binding {
    std::string_view name;
    Bound hidden;
  };
  struct NamedGraph {
    Token first_mention;
    bool is_defined = false;
    bool is_inherited = false;    // From before this text, which may define it anew.
    std::vector<GraphId> nested;  // In an inherited one.
  };

  GraphId CurrentGraph() const { return open_.empty() ? GraphId{} : open_.back().graph; }
  ir::Builder Build() { return {module_, CurrentGraph()}; }
  ir::LocationId Since(const Token& first) { return module_.AddLocation(lexer_.Since(first)); }

  void ReadHeader() {
    if (lexer_.Accept("anf") && lexer_.ExpectInteger("the format's version", 1) > kFormatVersion) {
      lexer_.Fail(lexer_.previous(),
                  fmt::format("this anfer reads the text format up to version {}", kFormatVersion),
                  "newer-format");
    }
    while (lexer_.Accept("opset")) {
      const std::string domain = lexer_.At(TokenKind::kInteger) ? "" : ReadName(lexer_, "a domain");
      if (!opsets_.Add(domain, ReadVersion())) {
        lexer_.Fail(lexer_.previous(), "this domain's version is given twice");
      }
    }
  }

  int ReadVersion() { return static_cast<int>(lexer_.ExpectInteger("a version", 0, INT32_MAX)); }

  void Finish() {
    if (graphs_.empty()) lexer_.Fail(lexer_.peek(), "the program has no graph", "empty-program");
    for (const NamedGraph& graph : graphs_) {
      if (graph.is_defined || graph.is_inherited) continue;
      lexer_.Fail(graph.first_mention, fmt::format("@{} is not defined", graph.first_mention.text),
                  "undefined-name");
    }
    if (module_.entry().valid()) return;
    const auto main = graph_ids_.find("main");
    module_.SetEntry(main != graph_ids_.end() ? main->second : first_defined_);
  }

  GraphId GraphNamed(const Token& token) {
    if (const auto found = graph_ids_.find(token.text); found != graph_ids_.end()) {
      return found->second;
    }
    const GraphId graph = module_.AddGraph(module_.Save(token.text));
    graph_ids_.emplace(module_[graph].name, graph);
    graphs_.push_back({token});
    return graph;
  }

  // Empties an inherited graph, and those within it. Their nodes keep their ids, as `none`.
  void Retire(GraphId outermost) {
    const ir::Node none = module_[Build().None()];
    const NodeId dead = module_.AddConstant({.kind = ir::Constant::Kind::kDead});
    const auto erase = [&](NodeId node) {
      module_[node] = none;
      module_.SetHint(node, {});
    };
    size_t next = changed_.size();
    for (changed_.push_back(outermost); next < changed_.size(); ++next) {
      const GraphId id = changed_[next];
      ir::Graph& graph = module_[id];
      for (const ir::Parameter& parameter : graph.parameters) erase(parameter.node);
      for (const NodeId node : graph.body) erase(node);
      graph = {.name = id == outermost ? graph.name : "", .result = dead};
      changed_.insert(changed_.end(), graphs_[id.index].nested.begin(),
                      graphs_[id.index].nested.end());
    }
  }

  void OpenGraph() {
    const bool is_entry = lexer_.Accept("entry");
    lexer_.Expect("graph");
    const Token name = lexer_.Expect(TokenKind::kGraph, "a graph's name, such as @main");
    const GraphId id = GraphNamed(name);
    if (std::exchange(graphs_[id.index].is_defined, true)) {
      lexer_.Fail(name, fmt::format("@{} is defined twice", name.text), "duplicate-name");
    }
    if (graphs_[id.index].is_inherited) Retire(id);
    if (is_entry && module_.entry().valid() && module_.entry() != id)
      lexer_.Fail(name, "a program has only one entry");
    if (is_entry) module_.SetEntry(id);
    if (!first_defined_.valid()) first_defined_ = id;
    ir::Graph& graph = module_[id];
    graph.parent = CurrentGraph();
    graph.location = Since(name);
    open_.push_back({id, bindings_.size()});

    lexer_.Expect("(");
    lexer_.List(")", [&] { ReadParameter(id); });
    if (lexer_.Accept("->")) {
      lexer_.Expect("(");
      lexer_.List(")", [&] {
        graph.result_names.push_back(module_.Save(ReadName(lexer_, "a result's name")));
      });
    }
    graph.fused = lexer_.Accept("fused");
    graph.recomputes = lexer_.Accept("recompute");
    lexer_.Expect("{");
  }

  void ReadParameter(GraphId graph) {
    const Token name = lexer_.Expect(TokenKind::kValue, "a parameter, such as %x");
    const ir::LocationId location = Since(name);
    const std::string keyword = lexer_.Accept("named") ? ReadName(lexer_, "a name") : name.text;
    const ir::TypeId type = ReadTypeAfter(":");
    const NodeId node = module_.AddParameter(graph, module_.Save(keyword), type, location);
    if (const ir::TypeId hint = ReadTypeAfter("~"); hint.valid()) module_.SetHint(node, hint);
    if (lexer_.Accept("=")) {
      const Token first = lexer_.peek();
      const NodeId fallback = ReadExpression(0);
      if (module_.AsConstant(fallback) == nullptr) {
        lexer_.Fail(first, "a default must be a constant");
      }
      module_[graph].parameters.back().default_value = fallback;
    }
    Bind(name, node);
  }

  ir::TypeId ReadTypeAfter(std::string_view mark) {
    return lexer_.Accept(mark) ? module_.AddType(ReadType(lexer_)) : ir::TypeId{};
  }

  void CloseGraph() {
    const NodeId result = ReadExpression(0);
    module_[CurrentGraph()].result = result;
    lexer_.Expect("}");
    for (; bindings_.size() > open_.back().first_binding; bindings_.pop_back()) {
      values_[bindings_.back().name] = bindings_.back().hidden;
    }
    open_.pop_back();
  }

  // A name may hide one of an enclosing graph, but not one of its own.
  std::string_view Bind(const Token& name, NodeId node) {
    const std::string_view saved = module_.Save(name.text);
    Bound& bound = values_[saved];
    if (bound.node.valid() && bound.depth == open_.size()) {
      lexer_.Fail(name, fmt::format("%{} is defined twice", saved), "duplicate-name");
    }
    bindings_.push_back({saved, bound});
    bound = {node, open_.size()};
    return saved;
  }

  void ReadDefinition() {
    const Token name = lexer_.Expect(TokenKind::kValue, "a value's name, such as %x");
    const ir::TypeId hint = ReadTypeAfter(":");
    lexer_.Expect("=");
    const uint32_t first_new = module_.node_count();
    const NodeId node = ReadExpression(0);
    const std::string_view saved = Bind(name, node);
    // Otherwise the name is an alias, of an older node or of a constant that others share.
    const ir::Constant* constant = module_.AsConstant(node);
    if (node.index >= first_new &&
        (constant == nullptr || constant->kind == ir::Constant::Kind::kTensor)) {
      module_[node].name = saved;
      if (constant != nullptr) module_[node].location = Since(name);
      if (hint.valid()) module_.SetHint(node, hint);
    }
  }

  void ReadEffect() {
    const Token first = lexer_.peek();
    if (module_[ReadExpression(0)].kind != ir::NodeKind::kApply) {
      lexer_.Fail(first, "expected a definition, a call, 'graph' or 'return'");
    }
  }

  bool AtArguments() const {
    return lexer_.At("(") && lexer_.peek().line == lexer_.previous().line;
  }

  NodeId Call(const Token& first, NodeId callee, std::span<const NodeId> arguments) {
    if (open_.empty()) lexer_.Fail(first, "a call must stand inside a graph");
    const ir::Primitive* primitive = module_.AsPrimitive(callee);
    nodes_ += primitive == nullptr ? 1 : std::max(primitive->outputs, 1);
    if (nodes_ > limits_.nodes) lexer_.Fail(first, TooManyNodes(limits_), "limit");
    return module_.AddApply(CurrentGraph(), callee, arguments, {}, Since(first));
  }

  NodeId ReadExpression(int depth) {
    const Token first = lexer_.peek();
    if (std::cmp_greater(depth, limits_.nesting)) {
      lexer_.Fail(
          first,
          ir::PastLimit(fmt::format("expressions are nested more than {} deep", limits_.nesting),
                        "nesting"),
          "limit");
    }
    NodeId node = ReadOperand(depth);
    while (AtArguments()) {
      const std::vector<NodeId> arguments = ReadArguments(depth);
      node = Call(first, node, arguments);
    }
    return node;
  }

  std::vector<NodeId> ReadArguments(int depth) {
    std::vector<NodeId> arguments;
    lexer_.Expect("(");
    lexer_.List(")", [&] {
      if (!lexer_.At(TokenKind::kWord) || lexer_.CharacterAfter() != '=') {
        arguments.push_back(ReadExpression(depth + 1));
        return;
      }
      const Token name = lexer_.Take();
      lexer_.Expect("=");
      const std::array pair = {Build().String(name.text), ReadExpression(depth + 1)};
      arguments.push_back(Call(name, Build().Function(ir::Builtin::kKeyword), pair));
    });
    return arguments;
  }

  NodeId ReadOperand(int depth) {
    const Token first = lexer_.peek();
    if (lexer_.At(TokenKind::kValue)) {
      const auto found = values_.find(first.text);
      if (found == values_.end() || !found->second.node.valid()) {
        lexer_.Fail(first, fmt::format("%{} is not defined here", first.text), "undefined-name");
      }
      lexer_.Take();
      return found->second.node;
    }
    if (lexer_.At(TokenKind::kGraph)) return Build().Function(GraphNamed(lexer_.Take()));
    if (lexer_.At("(")) {
      const std::vector<NodeId> items = ReadArguments(depth);
      return Call(first, Build().Function(ir::Builtin::kTuple), items);
    }
    if (lexer_.CharacterAfter() != ':') {
      if (const NodeId literal = ReadLiteral(); literal.valid()) return literal;
    }
    return ReadPrimitive(depth);
  }

  NodeId ReadLiteral() {
    ir::Builder build = Build();
    if (lexer_.At(TokenKind::kInteger)) return build.Int(lexer_.ExpectInteger("an integer"));
    if (lexer_.At(TokenKind::kFloat)) return build.Float(ReadFloat(lexer_));
    if (lexer_.At(TokenKind::kString)) return build.String(lexer_.Take().text);
    if (lexer_.Accept("true")) return build.Bool(true);
    if (lexer_.Accept("false")) return build.Bool(false);
    if (lexer_.Accept("none")) return build.None();
    if (lexer_.Accept("token.memory")) return build.Token(ir::Effects::kMemory);
    if (lexer_.Accept("token.io")) return build.Token(ir::Effects::kIo);
    if (lexer_.Accept("dead")) return module_.AddConstant({.kind = ir::Constant::Kind::kDead});
    if (!AtTensor(lexer_)) return {};
    const ir::TensorId tensor = module_.AddTensor(ReadTensor(lexer_, module_));
    return module_.AddConstant({.kind = ir::Constant::Kind::kTensor, .bits = tensor.index});
  }

  // [domain::]Name[#version][(arguments)][{attributes}][-> outputs]
  NodeId ReadPrimitive(int depth) {
    const Token first = lexer_.peek();
    ir::Primitive primitive{.name = ReadName(lexer_, "a value")};
    if (lexer_.Accept("::")) {
      primitive.domain = std::exchange(primitive.name, ReadName(lexer_, "an operator's name"));
    }
    primitive.version = lexer_.Accept("#") ? ReadVersion() : opsets_.DefaultFor(primitive);
    const bool is_applied = AtArguments();
    const std::vector<NodeId> arguments = is_applied ? ReadArguments(depth) : std::vector<NodeId>();
    if (lexer_.At("{")) primitive.attributes = ReadAttributes(lexer_, module_);
    if (lexer_.Accept("->")) {
      primitive.outputs = static_cast<int>(lexer_.ExpectInteger("an output count", 0, kMaxOutputs));
    }
    const NodeId function = Build().Function(std::move(primitive));
    return is_applied ? Call(first, function, arguments) : function;
  }

  ir::Module& module_;
  Lexer lexer_;
  ir::Limits limits_;
  size_t nodes_ = 0;
  Opsets opsets_;
  std::vector<OpenScope> open_;
  std::vector<Binding> bindings_;
  ir::HashMap<std::string_view, Bound> values_;
  ir::HashMap<std::string_view, GraphId> graph_ids_;
  std::vector<NamedGraph> graphs_;
  std::vector<GraphId> changed_;
  GraphId first_defined_;
};

}  // namespace

ir::Module Parse(std::string source_text, std::string path, const ir::Limits& limits) {
  ir::Module module;
  Revise(module, std::move(source_text), std::move(path), limits);
  return module;
}

std::vector<GraphId> Revise(ir::Module& module, std::string source_text, std::string path,
                            const ir::Limits& limits) {
  constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";
  const auto buffer = std::make_shared<const std::string>(std::move(source_text));
  std::string_view text = *buffer;
  if (text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff")) {
    throw ir::InputError("encoding", {.file = path}, "the file is in UTF-16; save it as UTF-8");
  }
  if (text.size() >= UINT32_MAX) {
    throw ir::InputError("limit", {.file = path}, "a text program must be smaller than 4 GiB");
  }
  if (text.starts_with(kByteOrderMark)) text.remove_prefix(kByteOrderMark.size());

  module.KeepAlive(buffer);
  const ir::SourceId source = module.AddSource({std::move(path), text});
  if (text.size() >= std::max<size_t>(kLeastBytesScanned, limits.nodes)) {
    if (std::optional<ir::Location> call = FindCallPast(text, limits.nodes)) {
      call->source = source;
      throw ir::InputError("limit", module.PlaceOf(*call), TooManyNodes(limits));
    }
  }
  Parser parser(module, source, limits);
  parser.ReadProgram();
  std::vector<ir::Diagnostic> problems = ir::Verify(module);
  if (!problems.empty()) throw ir::InputError(std::move(problems.front()));
  return parser.changed();
}

ir::Type ParseType(std::string_view text) {
  ir::Module module;
  Lexer lexer(module, module.AddSource({"", text}));
  ir::Type type = ReadType(lexer);
  if (!lexer.At(TokenKind::kEnd)) lexer.Unexpected("the end of the type");
  return type;
}

}  // namespace anfer::formats::text
