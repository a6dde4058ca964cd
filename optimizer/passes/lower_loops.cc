// ONNX's Loop, Scan and SequenceMap as tail calls:
//
//   loop(n, state...)  =  switch(n < limit and condition, step, done)(n, state...)
//
// The state is the body, the limit, what every trip reads, the carried values and one list for each
// collected output. Since the body is a value, loops of one form can share these graphs.

#include <algorithm>
#include <string>

#include "analysis/symbolic/size_table.h"
#include "ir/builder.h"
#include "ir/hash_tables.h"
#include "optimizer/passes/passes.h"
#include "optimizer/primitives.h"
#include "optimizer/rewriter.h"

namespace anfer::optimizer {
namespace {

using ir::Builder;
using ir::Builtin;
using ir::DType;
using ir::NodeId;
using Nodes = std::vector<NodeId>;

class Lowering {
 public:
  explicit Lowering(Rewriter& rewriter)
      : rewriter_(rewriter),
        program_(rewriter.program()),
        module_(rewriter.module()),
        primitive_(*module_.AppliedPrimitive(rewriter.root())),
        location_(module_[rewriter.root()].location),
        operands_(module_[rewriter.root()].arguments().begin(),
                  module_[rewriter.root()].arguments().end()),
        is_loop_(primitive_.builtin == Builtin::kLoop),
        is_map_(primitive_.builtin == Builtin::kSequenceMap) {
    if (is_loop_ && operands_.size() < 3) operands_.resize(3, module_.AddConstant({}));
    read_count_ = is_loop_  ? 0
                  : is_map_ ? operands_.size() - 1
                            : primitive_.IntAt("num_scan_inputs", 0);
    carried_count_ = operands_.size() - (is_loop_ ? 2 : 1) - read_count_;
    kept_ = carried_count_ - (is_loop_ ? 1 : 0);
  }

  // All that Start reads of the loop. With `is_anywhere`, that leaves out its place.
  std::vector<int64_t> Form(bool is_anywhere) const {
    std::vector<int64_t> form = {module_.AsConstant(module_[rewriter_.root()].callee())->bits,
                                 std::ssize(operands_),
                                 is_anywhere ? -1 : int64_t{location_.index}};
    for (const NodeId operand : operands_)
      form.push_back(static_cast<int64_t>(program_.TypeOf(operand).kind));
    form.insert(form.end(), {IsVector(0) ? 1 : 0, IsVector(1) ? 1 : 0, StartsSurely() ? 1 : 0});
    for (size_t at = kept_; at < static_cast<size_t>(primitive_.outputs); ++at) {
      const std::vector<int64_t> dims = EmptyDims(at);
      form.insert(form.end(), {static_cast<int64_t>(ItemType(at)), std::ssize(dims)});
      form.insert(form.end(), dims.begin(), dims.end());
    }
    return form;
  }

  // Whether only its body can fail, so that no error will point to the loop itself.
  bool CannotFail() const {
    const ir::GraphId body = BodyGraph();
    if (!is_loop_ || !body.valid() || static_cast<size_t>(primitive_.outputs) > kept_ ||
        !HasResult(program_.ValueOf(rewriter_.root()))) {
      return false;
    }
    const auto is_number = [&](const analysis::AbstractValue& value, DType dtype) {
      return value.kind == analysis::ValueKind::kTensor && value.dtype == dtype &&
             program_.domain().values.StaticCount(value) == 1;
    };
    const analysis::AbstractValue& results = program_.TypeOf(module_[body].result);
    return (IsOmitted(1) || is_number(program_.TypeOf(operands_[1]), DType::kInt64)) &&
           (IsOmitted(2) || is_number(program_.TypeOf(operands_[2]), DType::kBool)) &&
           results.kind == analysis::ValueKind::kTuple &&
           results.children.size() >= carried_count_ &&
           is_number(program_.domain()[results.children[0]], DType::kBool);
  }

  const Nodes& operands() const { return operands_; }

  // A function that does what the loop does, of the same operands.
  NodeId Start(bool is_anywhere) {
    if (is_anywhere) location_ = {};
    Builder start = NewGraph("start");
    const Nodes given = AddParameters(start, operands_.size());
    const size_t first = is_loop_ ? 2 : 1;
    const size_t collected = std::max<size_t>(primitive_.outputs, kept_) - kept_;

    Nodes state = {start.Int(0), given[0], Limit(start, given)};
    state.insert(state.end(), given.end() - static_cast<ptrdiff_t>(read_count_), given.end());
    state.insert(state.end(), given.begin() + static_cast<ptrdiff_t>(first),
                 given.end() - static_cast<ptrdiff_t>(read_count_));
    if (is_loop_) state[kFixed] = FirstCondition(start, given[2]);
    for (size_t at = 0; at < collected; ++at) {
      state.push_back(start.Op(op::kSequenceEmpty, {},
                               {{"dtype", static_cast<int64_t>(ItemType(kept_ + at))}}));
    }
    const NodeId finished = start.Call(LoopGraph(state.size()), state);

    Nodes outputs;
    for (size_t at = 0; at < static_cast<size_t>(primitive_.outputs); ++at) {
      outputs.push_back(Item(start, finished, at + carried_count_ - kept_));
      if (at >= kept_ && !is_map_) outputs.back() = Stack(start, outputs.back(), at, at - kept_);
    }
    start.Return(outputs.size() == 1 ? outputs[0] : start.Apply(Builtin::kTuple, outputs));
    return start.Function(start.graph());
  }

 private:
  static constexpr size_t kFixed = 3;  // The trip's number, the body and the limit.

  Builder NewGraph(std::string_view role) {
    Builder graph(module_, primitive_.name + "." + std::string(role));
    graph.At(location_);
    return graph;
  }

  static Nodes AddParameters(Builder& graph, size_t count) {
    Nodes parameters;
    while (parameters.size() < count) parameters.push_back(graph.Parameter(""));
    return parameters;
  }

  static NodeId Item(Builder& graph, NodeId tuple, size_t at) {
    return graph.Apply(Builtin::kGetItem, {tuple, graph.Int(static_cast<int64_t>(at))});
  }

  bool IsOmitted(size_t operand) const {
    return program_.ValueOf(operands_[operand]) == analysis::kNone;
  }

  const analysis::AbstractValue& Output(size_t at) const {
    const analysis::AbstractValue& all = program_.TypeOf(rewriter_.root());
    return primitive_.outputs == 1 || at >= all.children.size()
               ? all
               : program_.domain()[all.children[at]];
  }

  DType ItemType(size_t at) const {
    const analysis::AbstractValue& output = Output(at);
    const DType dtype =
        output.children.empty() ? output.dtype : program_.domain()[output.children[0]].dtype;
    return dtype == DType::kUnknown ? DType::kFloat32 : dtype;
  }

  ir::GraphId BodyGraph() const {
    const bool is_bound = module_.Applies(operands_[0], Builtin::kPartial);
    return module_.AsGraph(is_bound ? module_[operands_[0]].inputs[1] : operands_[0]);
  }

  // Whether a Loop's body was analysed with a vector for its index, 0, or for its condition, 1.
  bool IsVector(size_t parameter) const {
    const ir::GraphId body = BodyGraph();
    const size_t from_end = carried_count_ + 1 - parameter;
    return is_loop_ && body.valid() && from_end <= module_[body].parameters.size() &&
           !program_.TypeOf(module_[body].parameters.end()[-from_end].node).dims.empty();
  }

  // A one-element tensor of the rank that the body's parameter was analysed with.
  NodeId Number(Builder& graph, DType dtype, int64_t number, size_t parameter) const {
    const int64_t one = 1;
    return graph.Tensor(
        dtype, {&one, IsVector(parameter) ? size_t{1} : 0},
        {reinterpret_cast<const char*>(&number), static_cast<size_t>(ir::BitWidth(dtype) / 8)});
  }

  bool StartsSurely() const {
    if (!is_loop_) return false;
    const analysis::AbstractValue& given = program_.TypeOf(operands_[2]);
    return IsOmitted(2) || (given.dtype == DType::kBool && given.elements.size() == 1 &&
                            given.elements[0] == analysis::SmallSize(1));
  }

  NodeId FirstCondition(Builder& graph, NodeId given) const {
    const NodeId yes = Number(graph, DType::kBool, 1, 1);
    return StartsSurely() ? yes : graph.Op(op::kAnd, {yes, graph.Op(op::kSqueeze, {given})});
  }

  NodeId Limit(Builder& graph, const Nodes& given) const {
    if (is_loop_) return IsOmitted(1) ? graph.Int(INT64_MAX) : given[1];
    if (is_map_) return graph.Op(op::kSequenceLength, {given[1]});
    const NodeId shape = graph.Op(op::kShape, {given[given.size() - read_count_]});
    return graph.Op(op::kGather, {shape, graph.Int(primitive_.IntAt("scan_input_axes", 0))});
  }

  NodeId LoopGraph(size_t state_size) {
    Builder loop = NewGraph("loop");
    const Nodes state = AddParameters(loop, state_size);
    NodeId goes_on = loop.Op(op::kLess, {state[0], state[2]});
    if (is_loop_) goes_on = loop.Op(op::kAnd, {goes_on, state[kFixed]});

    Builder done = NewGraph("done");
    const Nodes last = AddParameters(done, state_size);
    done.Return(done.Apply(Builtin::kTuple, std::span(last).subspan(kFixed + read_count_)));
    const NodeId step = StepGraph(state_size, loop.graph());
    loop.Return(loop.Call(
        loop.Apply(Builtin::kSwitch, {goes_on, step, loop.Function(done.graph())}), state));
    return loop.Function(loop.graph());
  }

  NodeId Slice(Builder& graph, const Nodes& state, size_t at) const {
    const NodeId source = state[kFixed + at];
    if (is_map_) {
      const bool is_list =
          at == 0 || program_.TypeOf(operands_[1 + at]).kind != analysis::ValueKind::kTensor;
      return is_list ? graph.Op(op::kSequenceAt, {source, state[0]}) : source;
    }
    const bool is_backward = primitive_.IntAt("scan_input_directions", at) != 0;
    const NodeId index = is_backward ? graph.Op(op::kSub, {graph.Int(-1), state[0]}) : state[0];
    return graph.Op(op::kGather, {source, index},
                    {{"axis", primitive_.IntAt("scan_input_axes", at)}});
  }

  NodeId StepGraph(size_t state_size, ir::GraphId loop) {
    Builder step = NewGraph("step");
    Nodes state = AddParameters(step, state_size);
    const auto carried = state.begin() + static_cast<ptrdiff_t>(kFixed + read_count_);
    Nodes arguments(carried, carried + static_cast<ptrdiff_t>(carried_count_));
    if (is_loop_) {
      arguments.insert(arguments.begin(),
                       step.Op(op::kAdd, {Number(step, DType::kInt64, 0, 0), state[0]}));
    }
    for (size_t at = 0; at < read_count_; ++at) arguments.push_back(Slice(step, state, at));
    const NodeId results = step.Call(state[1], arguments);

    for (size_t at = 0; kFixed + read_count_ + at < state_size; ++at) {
      NodeId& place = state[kFixed + read_count_ + at];
      const NodeId result = Item(step, results, at);
      if (at < carried_count_) {
        place = result;
      } else if (primitive_.IntAt("scan_output_directions", at - carried_count_) != 0) {
        place = step.Op(op::kSequenceInsert, {place, result, step.Int(0)});
      } else {
        place = step.Op(op::kSequenceInsert, {place, result});
      }
    }
    state[0] = step.Op(op::kAdd, {state[0], step.Int(1)});
    step.Return(step.Call(step.Function(loop), state));
    return step.Function(step.graph());
  }

  // An empty list has no item to take a shape from: sizes that are not numbers are then 0.
  std::vector<int64_t> EmptyDims(size_t output) const {
    std::vector<int64_t> dims;
    for (const analysis::SizeId dim : Output(output).dims)
      dims.push_back(program_.domain().sizes().AsConstant(dim).value_or(0));
    if (dims.empty()) dims = {0};
    return dims;
  }

  NodeId Stack(Builder& graph, NodeId list, size_t output, size_t collected) {
    const int64_t axis = primitive_.IntAt("scan_output_axes", collected);
    Builder full = NewGraph("stack");
    full.Return(full.Op(op::kConcatFromSequence, {full.Parameter("list")},
                        {{"axis", axis}, {"new_axis", int64_t{1}}}));

    std::vector<int64_t> dims = EmptyDims(output);
    dims[(axis % std::ssize(dims) + std::ssize(dims)) % std::ssize(dims)] = 0;
    Builder empty = NewGraph("empty");
    empty.Parameter("list");
    empty.Return(empty.Tensor(ItemType(output), dims, ""));
    const NodeId is_empty =
        graph.Op(op::kEqual, {graph.Op(op::kSequenceLength, {list}), graph.Int(0)});
    return graph.Call(graph.Apply(Builtin::kSwitch, {is_empty, graph.Function(empty.graph()),
                                                     graph.Function(full.graph())}),
                      {list});
  }

  Rewriter& rewriter_;
  TypedModule& program_;
  ir::Module& module_;
  const ir::Primitive& primitive_;
  ir::LocationId location_;
  Nodes operands_;
  bool is_loop_;
  bool is_map_;
  size_t read_count_ = 0;
  size_t carried_count_ = 0;  // A Loop's condition is the first.
  size_t kept_ = 0;           // The carried values that are outputs.
};

}  // namespace

bool LowerLoops(TypedModule& program) {
  const ir::Module& module = program.module();
  const auto is_loop = [](const ir::Primitive& each) { return ir::IsHigherOrder(each.builtin); };
  if (!ListsPrimitive(module, is_loop)) return false;
  // Bodies that one graph calls are of one family, and would get each other's effects and
  // gradients.
  const bool shares = !ListsEffects(module) && !Lists(module, op::kGradient);
  ir::HashMap<std::vector<int64_t>, NodeId> starts;
  Rewriter rewriter(program);
  return rewriter.Run([&](NodeId node) -> NodeId {
    const ir::Primitive* primitive = program.module().AppliedPrimitive(node);
    if (primitive == nullptr || !ir::IsHigherOrder(primitive->builtin)) return {};
    // A loop that was not analysed, or never ends, may have operands of any form.
    const bool is_understood =
        HasResult(program.ValueOf(node)) && program.ValueOf(node) != analysis::kUnknown;
    const bool is_batched = primitive->builtin == Builtin::kScan && primitive->version == 8;
    const bool is_lowered =
        !is_batched && (is_understood || (primitive->builtin == Builtin::kLoop &&
                                          !program.module()[node].arguments().empty()));
    if (!is_lowered) return {};
    Lowering lowering(rewriter);
    const bool is_anywhere = shares && lowering.CannotFail();
    NodeId unshared;
    NodeId& start = shares ? starts[lowering.Form(is_anywhere)] : unshared;
    if (!start.valid()) start = lowering.Start(is_anywhere);
    return rewriter.Emit(start, lowering.operands());
  });
}

}  // namespace anfer::optimizer
