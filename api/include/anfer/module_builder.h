#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "anfer/error.h"
#include "anfer/export.h"
#include "anfer/operator.h"
#include "anfer/program.h"

namespace anfer {

class ContextView;  // These two are in anfer/walk.h.
class NodeView;
class Engine;  // These two are in anfer/engine.h.
struct Options;

// Builds any program that the text format can say; docs/text-format.md gives the meaning. Graphs
// may be filled in any order. A graph captures a value of an enclosing graph simply by using it.
//
// A call that throws Error leaves the program as it was. Handles are valid until Build succeeds.
class ANFER_API ModuleBuilder {
 public:
  enum class Source : uint32_t {};
  enum class Location : uint32_t { kNowhere = UINT32_MAX };
  enum class Graph : uint32_t { kNone = UINT32_MAX };
  enum class Node : uint32_t {};

  struct GraphOptions {
    Graph parent = Graph::kNone;  // The graph that it is nested in.
    bool is_block = false;        // A branch or a loop's body, which chains of calls leave out.
    bool is_fused = false;        // A back end runs a call to it as one operation.
    bool recomputes = false;      // It is a recompute scope.
  };
  enum class Effect : int { kMemory, kIo };

  ModuleBuilder();
  // For a transformation: the members that take a view may be given any of this context's program.
  explicit ModuleBuilder(const ContextView& source);
  ModuleBuilder(ModuleBuilder&&) noexcept;
  ModuleBuilder& operator=(ModuleBuilder&&) noexcept;
  ~ModuleBuilder();

  // Messages quote the text. A program without text may still give a path.
  Source AddSource(std::string path, std::string_view text = {});
  // Some bytes of a source. Unless its line is given, it is counted from the text.
  Location Span(Source source, uint32_t offset, uint32_t length, uint32_t line = 0);
  // For a program without text: the name of a node in the host's own graph.
  Location NamedPlace(std::string_view name);
  // Graphs, parameters and applications stand at this location from now on.
  void At(Location location);
  // For a front end's own errors, which then look like the analysis's.
  Diagnostic ErrorAt(Location location, std::string code, std::string message) const;

  Graph AddGraph(std::string_view name);
  Graph AddGraph(std::string_view name, const GraphOptions& options);
  // The entry is analysed with its parameters' types. A default must be a constant.
  Node Parameter(Graph graph, std::string_view name, const std::optional<Type>& type = {},
                 std::optional<Node> default_value = {});
  // The entry may name its result, or each item of a result that is a tuple.
  void Return(Graph graph, Node result, const std::vector<std::string>& names = {});

  // Constants belong to no graph, and any may use them.
  Node None();
  Node Bool(bool value);
  Node Int(int64_t value);
  Node Float(double value);
  Node String(std::string_view text);
  Node Constant(const Tensor& tensor, std::string_view name = {});
  // Copies no element. The program keeps `owner`, which must keep the bytes alive and unchanged.
  Node Constant(const TensorView& tensor, std::shared_ptr<const void> owner);
  Node Constant(const TensorView& tensor, std::shared_ptr<const void> owner, std::string_view name);
  // The start of a chain of effects.
  Node Token(Effect effect);
  // A graph, an operator, or a builtin such as {"switch"}, as a value.
  Node Function(Graph graph);
  Node Function(const Operator& op);

  // Appends an application to the graph. They all run, in this order.
  Node Call(Graph graph, Node callee, const std::vector<Node>& arguments);
  Node Apply(Graph graph, const Operator& op, const std::vector<Node>& operands);
  // Names an application that has no name yet. Any other node stays as it is.
  void Name(Node node, std::string_view name);
  // Gives a type to an unknown operator's output. Elsewhere the type is only checked.
  void Hint(Node node, const Type& type);

  // These carry parts of the source program over. A model's weights are not read, and keep their
  // place in its files; its names, notes and metadata survive BuildModel.
  void At(const NodeView& node);
  // With the name and the options of the context's graph.
  Graph AddGraphLike(const ContextView& context, Graph parent = Graph::kNone);
  // With the parameter's name and default, and its declared type unless another is given.
  Node ParameterLike(Graph graph, const NodeView& parameter, const std::optional<Type>& type = {});
  // Any constant but a graph.
  Node ConstantLike(const NodeView& constant);
  void NameLike(Node node, const NodeView& like);
  void HintLike(Node node, const NodeView& like);

  // Checks that every graph has a result and uses only values that it can see. It leaves the
  // builder empty. `name` stands in messages.
  Program Build(Graph entry, std::string name = "program");
  // Likewise, but gives an ONNX model, with the metadata of `source` but not its training
  // information. The graphs must have the form in which such a model is read; see docs/onnx.md.
  // They are analysed under the options, and an error is thrown.
  Program BuildModel(Graph entry, const Program& source, const Engine& engine,
                     const Options& options);
  // The same, straight into a file and at any size, as Simplified::Save writes one. If `source` has
  // external data, all large weights go to a data file beside it.
  void SaveModel(Graph entry, const Program& source, const Engine& engine, const Options& options,
                 const std::string& path);
  // Or as the file's bytes.
  std::string EncodeModel(Graph entry, const Program& source, const Engine& engine,
                          const Options& options);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace anfer
