#pragma once

// Walking an analysed or a specialized program, context by context and node by node.

#include <any>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <typeinfo>
#include <utility>
#include <vector>

#include "anfer/axis_map.h"
#include "anfer/result.h"
#include "anfer/symbolic_size.h"

namespace anfer {

namespace detail {
class Walk;
}

class ContextView;
class Shapes;    // In anfer/shapes.h.
class TypeView;  // In anfer/type_view.h.

// A value of the program in one context. Cheap to copy, and it keeps its program alive.
class ANFER_API NodeView {
 public:
  enum class Kind : int {
    kParameter,
    kCaptured,  // A value of an enclosing graph.
    kConstant,  // A graph or an operator as a value is one too.
    kApplication,
  };
  struct Place {
    std::string file;
    std::string node;  // The ONNX node's name, or else the value's.
    int line = 0;      // From 1; 0 if there is no text.
    int column = 0;
  };

  Kind kind() const;
  // The author's name for the value. It may be empty or repeated.
  std::string name() const;
  Place place() const;
  ContextView context() const;

  // The operator or builtin that an application names directly, or that a constant is.
  std::optional<Operator> op() const;
  // Of an application: the function that it applies, and its arguments.
  std::optional<NodeView> callee() const;
  std::vector<NodeView> operands() const;
  // The applications of this context that name it directly, in order.
  std::vector<NodeView> users() const;
  // The contexts that an application may run, the body of a loop included. In a specialized program
  // this lists only a graph that the node names directly.
  std::vector<ContextView> callees() const;

  // Of an application of an operator; as in anfer/domain.h. A specialized program does not know
  // what was stated of custom operators.
  std::optional<AxisMap> axis_map() const;
  bool is_pure() const;
  // A copy of a constant tensor, which is read from its file if need be.
  std::optional<Tensor> tensor() const;
  // Of a constant that is a graph: all its contexts. A graph that no run calls has none.
  std::vector<ContextView> contexts() const;
  // The value that a parameter takes where the caller gives none.
  std::optional<NodeView> default_value() const;

  // False if no run gets a value here, because something before it fails or never returns.
  bool is_reached() const;
  // Its type and its known elements. A size that is no formula of the inputs' sizes is unknown.
  Operand value() const;
  // The same with its tags, for as long as the program lives.
  TypeView type_view() const;
  // The same sizes as handles. There is no shape unless it is a tensor of known rank.
  std::optional<std::vector<SymbolicSize>> shape() const;
  std::vector<SymbolicSize> elements() const;
  // As annotations spell it, with the facts that domains describe.
  std::string Describe() const;
  // Its fact in a domain of the analysis: the `nth` of those of that type. Of a tuple or a list,
  // the join over all that it holds. It is top if the node is not reached. Throws Error if the
  // analysis has no such domain.
  template <typename D>
  typename D::Fact FactOf(size_t nth = 0) const {
    if constexpr (std::is_same_v<D, Shapes>) {
      return value();
    } else {
      return std::any_cast<const typename D::Fact&>(AnyFactOf(typeid(D), nth, std::nullopt));
    }
  }
  // Likewise of one item of a tuple, or of a list whose length is known. Throws if there is none.
  template <typename D>
  typename D::Fact FactOfItem(size_t item, size_t nth = 0) const {
    if constexpr (std::is_same_v<D, Shapes>) {
      return ValueOfItem(item);
    } else {
      return std::any_cast<const typename D::Fact&>(AnyFactOf(typeid(D), nth, item));
    }
  }

  // The same in all contexts of the node's graph, and different for every other node.
  uint32_t id() const { return node_; }
  friend bool operator==(const NodeView&, const NodeView&) = default;

 private:
  friend detail::Walk;
  NodeView(std::shared_ptr<const detail::Walk> walk, uint32_t context, uint32_t node)
      : walk_(std::move(walk)), context_(context), node_(node) {}

  Operand ValueOfItem(size_t item) const;
  const std::any& AnyFactOf(const std::type_info& domain, size_t nth,
                            std::optional<size_t> item) const;

  std::shared_ptr<const detail::Walk> walk_;
  uint32_t context_;
  uint32_t node_;
};

// A graph together with what is known of its arguments. Cheap to copy.
class ANFER_API ContextView {
 public:
  // The graph's name.
  std::string name() const;
  // Whether the graph lies in another, whose values it may capture.
  bool is_nested() const;
  std::vector<NodeView> parameters() const;
  // The applications, in the order in which they run.
  std::vector<NodeView> nodes() const;
  NodeView result() const;
  // Of an entry: one for its result, or one for each item of that. It may have none.
  std::vector<std::string> result_names() const;
  // The parameter, application, operand or named result of this name; of several, the last.
  std::optional<NodeView> Find(std::string_view name) const;

  // Its position in the list of the program's contexts.
  uint32_t id() const { return context_; }
  friend bool operator==(const ContextView&, const ContextView&) = default;

 private:
  friend detail::Walk;
  ContextView(std::shared_ptr<const detail::Walk> walk, uint32_t context)
      : walk_(std::move(walk)), context_(context) {}

  std::shared_ptr<const detail::Walk> walk_;
  uint32_t context_;
};

// The contexts that the entry reaches, itself first. The order is the same for every thread count.
ANFER_API std::vector<ContextView> ContextsOf(const Result& result);

// By NodeView::id, the fact of each parameter and application, joined over the contexts that reach
// it. The domain's Join must be static.
template <typename D>
std::map<uint32_t, typename D::Fact> FactsInAllContexts(const Result& result) {
  std::map<uint32_t, typename D::Fact> facts;
  for (const ContextView& context : ContextsOf(result)) {
    for (const std::vector<NodeView>& nodes : {context.parameters(), context.nodes()}) {
      for (const NodeView& node : nodes) {
        if (!node.is_reached()) continue;
        const typename D::Fact fact = node.FactOf<D>();
        const auto [entry, is_new] = facts.try_emplace(node.id(), fact);
        if (!is_new) entry->second = D::Join(entry->second, fact);
      }
    }
  }
  return facts;
}

}  // namespace anfer
