// Runs a node that cannot be batched once for each row, in a Scan.

#include <algorithm>
#include <utility>

#include "batching/nodes.h"
#include "batching/vectorizer.h"

namespace anfer::batching {
namespace {

// Whether all rows surely give tensors of the same shapes.
bool CanBeStacked(const Type& type) {
  if (type.kind == Type::Kind::kTuple)
    return !type.items.empty() && std::all_of(type.items.begin(), type.items.end(), CanBeStacked);
  return (type.kind == Type::Kind::kScalar || type.kind == Type::Kind::kTensor) &&
         type.dtype != DType::kUnknown && type.shape &&
         std::all_of(type.shape->begin(), type.shape->end(),
                     [](const Size& size) { return size.known(); });
}

}  // namespace

// The body of one Scan while it is written.
class Vectorizer::RowLoop {
 public:
  explicit RowLoop(Vectorizer& owner)
      : owner_(owner),
        out_(owner.out_),
        outer_(out_.graph()),
        body_(out_.builder().AddGraph("row", {.parent = outer_, .is_block = true})),
        operands_{out_.builder().Function(body_)} {}

  Node Copy(const NodeView& node) {
    out_.Enter(body_);
    return copies_[node.id()] = out_.Copy(node, [this](const NodeView& value) {
      const auto found = copies_.find(value.id());
      if (found != copies_.end()) return found->second;
      const Graph current = out_.graph();
      const Node row = RowOf(owner_.values_.at(value.id()));
      out_.Enter(current);
      return copies_[value.id()] = row;
    });
  }

  // Gives the rows of the value. Of a type that is unknown, the loop only runs.
  Batched Finish(Node value, const Type& type) {
    out_.Enter(body_);
    std::vector<Node> leaves;
    if (type.kind != Type::Kind::kUnknown) AddLeaves(value, type, leaves);
    if (leaves.empty() || operands_.size() == 1) {
      out_.Enter(outer_);
      const Node any = RowOf(owner_.layouts().To({.node = out_.Number(0), .shape = Shape()}, {}));
      if (leaves.empty()) leaves.push_back(any);
    }
    out_.builder().Return(body_, out_.Tuple(leaves));
    out_.Enter(outer_);
    const int count = static_cast<int>(leaves.size());
    const Node scan =
        out_.Onnx("Scan", operands_, {{"num_scan_inputs", std::ssize(operands_) - 1}}, count);
    size_t next = 0;
    return Stacked(type, [&] { return count == 1 ? scan : out_.Item(scan, next++); });
  }

 private:
  // Leaves the body as the current graph.
  Node RowOf(const Batched& value) {
    if (value.is_shared()) return value.node;
    if (value.kind == Batched::Kind::kTuple) {
      std::vector<Node> items;
      for (size_t at = 0; at < value.items.size(); ++at) {
        out_.Enter(outer_);
        items.push_back(RowOf(owner_.layouts().Item(value, at)));
      }
      out_.Enter(body_);
      return out_.Tuple(items);
    }
    out_.Enter(outer_);
    operands_.push_back(owner_.layouts().To(value, {}).node);
    out_.Enter(body_);
    const Node row = out_.builder().Parameter(body_, "row");
    return value.is_scalar ? out_.Apply({"anfer::Item"}, {row}) : row;
  }

  void AddLeaves(Node value, const Type& type, std::vector<Node>& leaves) {
    for (size_t at = 0; at < type.items.size(); ++at)
      AddLeaves(out_.Item(value, at), type.items[at], leaves);
    // A scalar may be of a narrower type on some path.
    if (type.items.empty())
      leaves.push_back(type.kind == Type::Kind::kScalar ? out_.Cast(value, type.dtype) : value);
  }

  static Batched Stacked(const Type& type, const std::function<Node()>& next) {
    Batched value =
        Batched::Of(type.items.empty() ? Batched::Kind::kRows : Batched::Kind::kTuple, type);
    for (const Type& item : type.items) value.items.push_back(Stacked(item, next));
    if (type.items.empty()) value.node = next();
    return value;
  }

  Vectorizer& owner_;
  Emitter& out_;
  const Graph outer_;
  const Graph body_;
  std::vector<Node> operands_;
  std::map<uint32_t, Node> copies_;
};

Batched Vectorizer::ForEachRow(const NodeView& node) {
  order_[node.id()] = visited_;
  Bind(node, {.kind = Batched::Kind::kDeferred, .origin = node});
  const Type type = node.value().type.value_or(Type());
  if (CanBeStacked(type)) {
    Batched rows = RunForEachRow(node, type);
    if (rows.has_rows()) rows.shape = node.shape();
    return rows;
  }
  // What nothing reads is there to fail.
  if (!is_model() && node.users().empty() && node != node.context().result())
    RunForEachRow(node, Type());
  return values_.at(node.id());
}

Batched Vectorizer::RunForEachRow(const NodeView& node, const Type& wanted) {
  constexpr size_t kRepeatsOfEachNode = 16;
  std::map<size_t, NodeView> needed;
  for (std::vector<NodeView> pending = {node}; !pending.empty();) {
    const NodeView next = *values_.at(pending.back().id()).origin;
    pending.pop_back();
    if (!needed.emplace(order_.at(next.id()), next).second) continue;
    for (const NodeView& source : SourcesOf(next)) {
      if (values_.at(source.id()).kind == Batched::Kind::kDeferred) pending.push_back(source);
    }
  }
  RowLoop loop(*this);
  Node last = {};
  for (const auto& [order, each] : needed) {
    const bool is_plumbing = IsOneOf(OperatorNameOf(each), {"switch", "tuple", "getitem"});
    const bool is_first = copies_[each.id()]++ == 0;
    const bool may_repeat = each.is_pure() || (is_model() && !each.callees().empty());
    if (!is_first && (!may_repeat || ++repeated_ > kRepeatsOfEachNode * visited_)) {
      throw ErrorAt(&each, "not-batched",
                    "its result may differ in shape from row to row, and would have to be computed "
                    "too often");
    }
    if (is_first && !is_plumbing) {
      looped_.push_back(
          NoteOn(each, !each.op() || !each.callees().empty() ? "may go another way for each row"
                       : each.axis_map() ? "cannot take these operands for all rows at once"
                                         : "has no axis map"));
    }
    last = loop.Copy(each);
  }
  out_.At(node);
  return loop.Finish(last, wanted);
}

NodeView Vectorizer::CauseOfDeferring(NodeView node) const {
  while (true) {
    const std::vector<NodeView> sources = SourcesOf(node);
    const auto found = std::find_if(sources.begin(), sources.end(), [&](const NodeView& source) {
      return values_.at(source.id()).kind == Batched::Kind::kDeferred;
    });
    if (found == sources.end() || OperatorNameOf(*found) == "switch") return node;
    node = *values_.at(found->id()).origin;
  }
}

}  // namespace anfer::batching
