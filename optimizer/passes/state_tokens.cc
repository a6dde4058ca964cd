// Makes the order of effects plain data flow: one chain of tokens for memory and one for I/O.

#include <array>
#include <utility>

#include "ir/builder.h"
#include "ir/scopes.h"
#include "optimizer/linked.h"
#include "optimizer/passes/passes.h"
#include "optimizer/passes/signatures.h"
#include "optimizer/primitives.h"
#include "specialize/effect_analysis.h"

namespace anfer::optimizer {
namespace {

using ir::Builtin;
using ir::Effects;
using ir::GraphId;
using ir::NodeId;

class Threader {
 public:
  Threader(TypedModule& program, const specialize::EffectAnalysis& effect_analysis, GraphId id)
      : program_(program),
        module_(program.module()),
        effect_analysis_(effect_analysis),
        id_(id),
        build_(module_, id) {}

  void Run() {
    ir::Graph& graph = module_[id_];
    for (Chain& chain : chains_) {
      chain.token = build_.Token(chain.kind);
      if (id_ == module_.entry() || !Has(effect_analysis_.Of(id_).effects, chain.kind)) continue;
      chain.token = program_.NewParameter(id_, chain.kind == Effects::kIo ? "io" : "u",
                                          program_.ValueOf(chain.token));
      graph.parameters.push_back({chain.token});
    }
    for (const NodeId node : std::exchange(graph.body, {})) {
      Thread(node);
      graph.body.push_back(node);
    }
    std::vector<NodeId> operands = {graph.result};
    for (Chain& chain : chains_) {
      const bool is_implied = chain.users.empty() || chain.users == std::vector{graph.result};
      if (!is_implied) operands.push_back(Advance(chain));
    }
    if (operands.size() > 1) graph.result = Append(Builtin::kDepend, operands);
  }

 private:
  struct Chain {
    Effects kind;
    NodeId token;
    std::vector<NodeId> users;  // Of the token: loads, or one other effect.
  };

  NodeId Append(Builtin builtin, std::span<const NodeId> operands) {
    const NodeId node = build_.Call(program_.Function(builtin), operands);
    const bool is_local = module_[operands[0]].owner == id_;
    const analysis::ValueId value = program_.ValueOf(operands[0]);
    program_.SetFacts(node, {is_local ? value : program_.Portable(value), false});
    return node;
  }

  NodeId Advance(Chain& chain) {
    if (chain.users.empty()) return chain.token;
    chain.users.insert(chain.users.begin(), chain.token);
    return chain.token = Append(Builtin::kUpdateState, std::exchange(chain.users, {}));
  }

  bool OnlyReads(NodeId node) const {
    return module_.Applies(node, Builtin::kLoad) || module_.Applies(node, op::kRead);
  }

  void Thread(NodeId node) {
    const Effects effects = effect_analysis_.Of(node).effects;
    if (effects == Effects::kNone) return;
    std::vector<NodeId> inputs(module_[node].inputs.begin(), module_[node].inputs.end());
    for (Chain& chain : chains_) {
      if (!Has(effects, chain.kind)) continue;
      const bool shares_snapshot =
          OnlyReads(node) && !chain.users.empty() && OnlyReads(chain.users[0]);
      inputs.push_back(shares_snapshot ? chain.token : Advance(chain));
      chain.users.push_back(node);
    }
    module_.SetInputs(node, inputs);
  }

  TypedModule& program_;
  ir::Module& module_;
  const specialize::EffectAnalysis& effect_analysis_;
  GraphId id_;
  ir::Builder build_;
  std::array<Chain, 2> chains_ = {{{Effects::kMemory}, {Effects::kIo}}};
};

struct Survey {
  bool has_tokens = false;
  bool calls_entry = false;
};

Survey SurveyOf(const TypedModule& program) {
  const ir::Module& module = program.module();
  Survey survey;
  for (NodeId id{0}; id.index < module.node_count(); ++id.index) {
    const ir::Constant* constant = module.AsConstant(id);
    survey.has_tokens |= constant != nullptr && constant->kind == ir::Constant::Kind::kToken;
    survey.calls_entry |= module.AsGraph(id) == module.entry();
  }
  return survey;
}

// The entry starts the chains, so a graph that is also called cannot be it.
void WrapEntry(TypedModule& program) {
  ir::Module& module = program.module();
  const GraphId inner = module.entry();
  ir::Builder outer(module, module[inner].name);
  std::vector<NodeId> arguments;
  for (ir::Parameter parameter : module[inner].parameters) {
    const analysis::ValueId value = program.Portable(program.ValueOf(parameter.node));
    parameter.node = program.NewParameter(outer.graph(), module[parameter.node].name, value);
    module[outer.graph()].parameters.push_back(parameter);
    arguments.push_back(parameter.node);
  }
  const NodeId call = outer.Call(outer.Function(inner), arguments);
  program.SetFacts(call, {program.Portable(program.ValueOf(module[inner].result)), false});
  outer.Return(call);
  module[outer.graph()].result_names = module[inner].result_names;
  module.SetEntry(outer.graph());
}

}  // namespace

bool AddStateTokens(TypedModule& program) {
  if (!ListsEffects(program.module())) return false;
  program.EnsureCompact();
  const Survey survey = SurveyOf(program);
  if (survey.has_tokens ||
      specialize::EffectAnalysis(program).Of(program.module().entry()).effects == Effects::kNone) {
    return false;
  }
  RequirePlainSignatures(program.module(), "tokens cannot be added to");
  // ONNX's loops have no place for a token.
  if (LinkedPasses().lower_loops(program)) program.Compact();
  if (survey.calls_entry) WrapEntry(program);
  const specialize::EffectAnalysis effect_analysis(program);
  for (GraphId graph{0}; graph.index < program.module().graph_count(); ++graph.index) {
    if (effect_analysis.Of(graph).effects != Effects::kNone)
      Threader(program, effect_analysis, graph).Run();
  }
  return true;
}

}  // namespace anfer::optimizer
