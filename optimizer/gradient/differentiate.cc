// Reverse-mode differentiation: puts backward code in the place of each `anfer::Gradient(y, x)`.
//
// A graph that a variable's value is passed to gets a forward twin, which returns its result and a
// nested backward graph. That one takes the result's cotangent and returns the parameters', last
// first. So closures hold what the backward pass needs, and branches, loops and recursion need no
// case of their own. Function values keep their code; each call dispatches to the twin.

#include <algorithm>
#include <deque>
#include <utility>

#include "ir/builder.h"
#include "ir/hash_tables.h"
#include "optimizer/gradient/activity.h"
#include "optimizer/passes/passes.h"
#include "optimizer/passes/signatures.h"
#include "optimizer/primitives.h"
#include "specialize/composites.h"
#include "specialize/copier.h"

namespace anfer::optimizer {
namespace gradient {
namespace {

using ir::Builtin;
using ir::GraphId;

bool IsGradient(const ir::Module& module, NodeId node) {
  return module.Applies(node, op::kGradient);
}

const Derivative* FindDerivative(const ir::Primitive& primitive) {
  static const ir::OpTable<Derivative> table = {ElementwiseDerivatives(), TensorDerivatives(),
                                                StructureDerivatives()};
  return table.Find(primitive);
}

bool LacksDerivative(const ir::Primitive& primitive) {
  return FindDerivative(primitive) == nullptr;
}

// The nodes from a gradient's variable up to itself.
struct Region {
  NodeId gradient;
  Nodes nodes;
  NodeSet active;
};

// Resolves the gradients that do not pass through another.
class Round {
 public:
  explicit Round(TypedModule& program)
      : program_(program),
        module_(program.module()),
        build_(module_, GraphId{}),
        activity_(program) {}

  // Whether there was any.
  bool Run() {
    std::vector<Region> regions = ChooseRegions();
    for (const Region& region : regions) {
      RefuseWrites(region);
      activity_.Follow(region.nodes, region.active);
    }
    // Twins are copied from the graphs as they were, so regions are rewritten last.
    for (const Region& region : regions) {
      for (const NodeId node : region.nodes) NoteCall(node, node, region.active);
    }
    for (size_t next = 0; next < twins_.size(); ++next) Copy(twins_[next]);
    for (Twin& twin : twins_) Fill(twin);
    for (const Region& region : regions) Resolve(region);
    return !regions.empty();
  }

 private:
  struct Twin {
    GraphId original;
    GraphId forward;
    NodeSet active;
  };

  Region RegionOf(NodeId gradient) const {
    const Nodes& body = module_[module_[gradient].owner].body;
    const NodeId variable = module_[gradient].inputs[2];
    const auto start = std::find(body.begin(), body.end(), variable);
    if (start == body.end() || !module_.Applies(variable, op::kVariable)) {
      throw ir::InputError("no-derivative", module_.PlaceOf(gradient),
                           "a gradient is taken by an anfer::Variable of the same graph");
    }
    Region region{gradient, {start + 1, std::find(start, body.end(), gradient)}, {variable}};
    activity_.Propagate(region.nodes, region.active);
    return region;
  }

  // An application of the operator among these nodes, or in what they call.
  NodeId FindUnder(Nodes pending, ir::OpId id) const {
    ir::HashSet<GraphId> seen;
    while (!pending.empty()) {
      const NodeId node = pending.back();
      pending.pop_back();
      if (module_.Applies(node, id)) return node;
      for (const GraphId target : activity_.TargetsOf(node)) {
        if (seen.insert(target).second)
          pending.insert(pending.end(), module_[target].body.begin(), module_[target].body.end());
      }
    }
    return {};
  }

  bool PassesThroughGradient(const Region& region) const {
    return FindUnder({region.active.begin(), region.active.end()}, op::kGradient).valid();
  }

  // Any write may change what the backward code reads, whether or not its operands are active.
  void RefuseWrites(const Region& region) const {
    const NodeId write =
        Lists(module_, op::kWrite) ? FindUnder(region.nodes, op::kWrite) : NodeId();
    if (!write.valid()) return;
    throw ir::InputError("no-derivative", module_.PlaceOf(write),
                         "a gradient cannot pass through a change to an array that may be shared; "
                         "change a copy, or assign a new value");
  }

  std::vector<Region> ChooseRegions() const {
    std::vector<Region> regions;
    NodeSet taken;
    NodeId blocked;
    for (GraphId graph{0}; graph.index < module_.graph_count(); ++graph.index) {
      for (const NodeId node : module_[graph].body) {
        if (!IsGradient(module_, node)) continue;
        Region region = RegionOf(node);
        if (PassesThroughGradient(region) ||
            std::any_of(region.active.begin(), region.active.end(),
                        [&](NodeId each) { return taken.contains(each); })) {
          blocked = node;
          continue;
        }
        taken.insert(region.active.begin(), region.active.end());
        regions.push_back(std::move(region));
      }
    }
    if (regions.empty() && blocked.valid()) {
      throw ir::InputError("no-derivative", module_.PlaceOf(blocked),
                           "this gradient is taken of a recursion that leads back to it");
    }
    return regions;
  }

  // `call` is the original, or its copy in a twin.
  void NoteCall(NodeId original, NodeId call, const NodeSet& active) {
    if (!active.contains(original) || module_.AppliedPrimitive(original) != nullptr) return;
    targets_[call] = activity_.TargetsOf(original);
    for (const GraphId target : targets_[call]) {
      GraphId& forward = forward_of_[target];
      if (forward.valid()) continue;
      forward = module_.AddGraph({});
      twins_.push_back({target, forward});
    }
  }

  void Copy(Twin& twin) {
    specialize::Copier copier(program_, program_);
    copier.CopyGraph(twin.original, twin.forward);
    copier.Finish();
    ir::Graph& forward = module_[twin.forward];
    forward.name = module_.Save(std::string(forward.name) + ".forward");
    forward.fused = false;
    const NodeSet active = activity_.ActiveIn(twin.original);
    for (const NodeId node : active) twin.active.insert(copier.Map(node));
    for (const NodeId node : module_[twin.original].body) NoteCall(node, copier.Map(node), active);
  }

  void Fill(const Twin& twin) {
    ir::Graph& forward = module_[twin.forward];
    const GraphId id =
        module_.AddGraph(module_.Save(std::string(module_[twin.original].name) + ".backward"),
                         twin.forward, forward.location);
    ir::Graph& backward = module_[id];
    backward.parameters = {{program_.NewParameter(id, "cotangent", analysis::kUnknown)}};
    Sweep sweep(program_, twin.forward, id, twin.active);
    sweep.AddLazy(forward.result, backward.parameters[0].node);
    PullBack(sweep, forward.body);
    Nodes cotangents;
    for (auto parameter = forward.parameters.rbegin(); parameter != forward.parameters.rend();
         ++parameter) {
      cotangents.push_back(sweep.TakeLazy(parameter->node));
    }
    backward.result = sweep.Op(op::kTuple, cotangents);
    backward.body = sweep.Finish();
    const Nodes pair = {forward.result, build_.Function(id)};
    forward.result = forward.body.emplace_back(
        program_.NewApply(twin.forward, build_.Function(Builtin::kTuple), pair,
                          {PairWith(forward.result), false}, forward.location));
  }

  void Resolve(const Region& region) {
    const ir::Node gradient = module_[region.gradient];
    const NodeId loss = gradient.inputs[1];
    const NodeId variable = gradient.inputs[2];
    Sweep sweep(program_, gradient.owner, gradient.owner, region.active);
    sweep.At(region.gradient);
    sweep.AddDense(loss, sweep.Number(loss, 1));
    PullBack(sweep, region.nodes);
    const NodeId cotangent = sweep.TakeLazy(variable);
    module_.SetInputs(region.gradient,
                      {{build_.Function(ir::MakePrimitive(op::kFill)), cotangent, variable}});
    program_.SetFacts(region.gradient,
                      {program_.ValueOf(region.gradient), false, {.is_backward = true}});
    const Nodes backward = sweep.Finish();
    Nodes& body = module_[gradient.owner].body;
    body.insert(std::find(body.begin(), body.end(), region.gradient), backward.begin(),
                backward.end());
  }

  void PullBack(Sweep& sweep, const Nodes& nodes) {
    for (auto node = nodes.rbegin(); node != nodes.rend(); ++node) {
      if (!sweep.HasCotangent(*node)) continue;
      sweep.At(*node);
      const ir::Node apply = module_[*node];
      const Nodes operands(apply.arguments().begin(), apply.arguments().end());
      const ir::Primitive* primitive = module_.AsPrimitive(apply.callee());
      if (primitive == nullptr) {
        PullCall(sweep, *node, apply.callee(), operands);
      } else if (const Derivative* derivative = FindDerivative(*primitive)) {
        derivative->pull_back({sweep, *primitive, apply.callee(), *node, operands});
      } else {
        throw ir::InputError("no-derivative", module_.PlaceOf(*node),
                             "anfer knows no derivative of " + primitive->QualifiedName());
      }
    }
  }

  analysis::ValueId PairWith(NodeId result) const {
    return program_.domain().values.Tuple({{program_.ValueOf(result), program_.AnyFunction()}});
  }

  NodeId ForwardCallee(Sweep& sweep, NodeId call, NodeId callee) {
    const std::vector<GraphId>& targets = targets_.at(call);
    const auto twin = [&](GraphId graph) { return build_.Function(forward_of_.at(graph)); };
    const specialize::NodeFacts facts = {
        program_.AnyFunction(), false, {.is_in_scope = program_.FactsOf(call).marks.is_in_scope}};
    if (module_.AsGraph(callee).valid()) return twin(targets[0]);
    if (!activity_.NamedBy(callee).empty()) {
      return sweep.Before(call, build_.Function(Builtin::kSwitch),
                          {module_[callee].inputs[1], twin(targets[0]), twin(targets[1])}, facts);
    }
    Nodes table = {callee};
    for (const GraphId target : targets)
      table.insert(table.end(), {build_.Function(target), twin(target)});
    return sweep.Before(call, build_.Function(Builtin::kDispatch), table, facts);
  }

  // y = f(x)  =>  pair = f.forward(x); y = pair[0]; and backwards dx = pair[1](dy)
  void PullCall(Sweep& sweep, NodeId call, NodeId callee, const Nodes& arguments) {
    const specialize::NodeFacts facts = program_.FactsOf(call);
    const specialize::Marks marks = {.is_in_scope = facts.marks.is_in_scope};
    const NodeId getitem = build_.Function(Builtin::kGetItem);
    const NodeId pair = sweep.Before(call, ForwardCallee(sweep, call, callee), arguments,
                                     {PairWith(call), facts.may_fail, marks});
    const NodeId backward =
        sweep.Before(call, getitem, {pair, sweep.Int(1)}, {program_.AnyFunction(), false, marks});
    module_.SetInputs(call, {{getitem, pair, sweep.Int(0)}});
    program_.SetFacts(call, {facts.value, false, facts.marks});
    Distribute(sweep, sweep.Apply(backward, {sweep.TakeLazy(call)}), callee, arguments);
  }

  TypedModule& program_;
  ir::Module& module_;
  ir::Builder build_;
  Activity activity_;
  std::deque<Twin> twins_;
  ir::HashMap<GraphId, GraphId> forward_of_;
  ir::HashMap<NodeId, std::vector<GraphId>> targets_;
};

bool HasGradient(const ir::Module& module) {
  for (NodeId node{0}; node.index < module.node_count(); ++node.index) {
    if (IsGradient(module, node)) return true;
  }
  return false;
}

}  // namespace
}  // namespace gradient

bool Differentiate(specialize::TypedModule& program) {
  if (!Lists(program.module(), op::kGradient)) return false;
  program.EnsureCompact();
  bool has_changed = false;
  for (; gradient::HasGradient(program.module()); has_changed = true) {
    RequirePlainSignatures(program.module(), "gradients cannot be taken in");
    if (LowerLoops(program)) program.Compact();
    if (ConvertClosures(program)) program.Compact();
    while (specialize::ExpandDecompositions(program, gradient::LacksDerivative)) program.Compact();
    gradient::Round(program).Run();
    program.Compact();
  }
  return has_changed;
}

}  // namespace anfer::optimizer
