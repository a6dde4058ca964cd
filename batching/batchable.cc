// Turns the row domain's facts into a verdict, with the nodes to blame.

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "anfer/batching.h"
#include "anfer/files.h"
#include "batching/nodes.h"
#include "batching/row_domain.h"

namespace anfer {
namespace batching {
namespace {

void AddNamesOfSizes(const Type& type, std::vector<std::string>& names) {
  for (const Size& size : type.shape.value_or(std::vector<Size>())) {
    if (size.known() && !size.number()) names.push_back(size.text());
  }
  for (const Type& item : type.items) AddNamesOfSizes(item, names);
}

std::string NameOfBatch(const std::vector<NodeView>& inputs, const std::string& given) {
  std::vector<std::string> names;
  for (const NodeView& input : inputs) AddNamesOfSizes(input.value().type.value_or(Type()), names);
  if (!given.empty()) {
    if (std::find(names.begin(), names.end(), given) != names.end()) return given;
    throw ErrorAt(nullptr, "no-batch",
                  fmt::format("no input has the size '{}'{}", given, DidYouMean(given, names)));
  }
  if (inputs.empty()) throw ErrorAt(nullptr, "no-batch", "the program has no input");
  const Shape shape = inputs[0].shape().value_or(Shape());
  if (!shape.empty() && shape[0].kind() == SymbolicSize::Kind::kName)
    return shape[0].ToSize().text();
  throw ErrorAt(inputs.data(), "no-batch",
                !shape.empty() && shape[0].number()
                    ? fmt::format("axis 0 is fixed at {}; free it with 'anfer unfreeze', or name "
                                  "the batch with --batch",
                                  *shape[0].number())
                    : "axis 0 has no size that is a name; name the batch with --batch");
}

RowFact FactOfInput(const NodeView& input, const std::string& batch) {
  RowFact odd = {.op = "input", .reason = "does not have the batch as one whole axis"};
  const std::optional<Shape> shape = input.shape();
  if (!shape) {
    std::vector<std::string> names;
    AddNamesOfSizes(input.value().type.value_or(Type()), names);
    const auto may_have_it = [&](const std::string& name) {
      return name.find(batch) != std::string::npos;
    };
    return std::any_of(names.begin(), names.end(), may_have_it) ? odd : RowFact::Shared();
  }
  RowFact fact = RowFact::Shared();
  for (size_t axis = 0; axis < shape->size(); ++axis) {
    const std::optional<SymbolicSize> found = FindName((*shape)[axis], batch);
    if (!found) continue;
    if (fact.kind == RowFact::Kind::kRows || *found != (*shape)[axis]) return odd;
    fact = RowFact::Rows({axis});
  }
  return fact;
}

// Walks back from mixed outputs, through mixed values only, to where the mixing starts.
class CauseFinder {
 public:
  explicit CauseFinder(const std::vector<ContextView>& contexts) {
    for (const ContextView& context : contexts) {
      for (const auto& nodes : {context.parameters(), context.nodes()}) {
        for (const NodeView& node : nodes) owned_.emplace(node.id(), node);
      }
    }
  }

  void Blame(const NodeView& node, const std::string& reason) {
    causes_.try_emplace(node.id(), NoteOn(node, reason));
  }

  void Trace(const NodeView& output) {
    Push(output);
    while (!pending_.empty()) {
      const auto [node, item] = pending_.back();
      pending_.pop_back();
      Visit(node, item);
    }
  }

  // What a loop carries is mixed on entry to the body too, so its cause has mixed operands. It is
  // then the first node that has the fact, and by choice one with the fact's operator.
  std::vector<NodeNote> Causes() && {
    for (auto& [cause, nodes] : bearers_) {
      if (explained_.contains(cause)) continue;
      const auto rank = [&op = cause.first](const NodeView& node) {
        const std::string name = OperatorNameOf(node);
        return std::tuple(name != op, !name.empty() && node.callees().empty(), node.id());
      };
      Blame(*std::min_element(nodes.begin(), nodes.end(),
                              [&](const auto& a, const auto& b) { return rank(a) < rank(b); }),
            Spelled(cause.second));
    }
    std::vector<NodeNote> notes;
    for (auto& [id, note] : causes_) notes.push_back(std::move(note));
    return notes;
  }

 private:
  using Cause = std::pair<std::string, std::string>;  // The operator and the reason.

  static std::string Spelled(const std::string& reason) {
    return reason.empty() ? "gives a value of which nothing is known" : reason;
  }
  static RowFact FactOf(const NodeView& node, std::optional<size_t> item) {
    return item ? node.FactOfItem<RowDomain>(*item) : node.FactOf<RowDomain>();
  }

  // A tuple is followed item by item, since the join of its items may be mixed where none is.
  bool Push(const NodeView& node, std::optional<size_t> item = {}) {
    if (!node.is_reached()) return false;
    const Type type = node.value().type.value_or(Type());
    if (type.kind != Type::Kind::kTuple || item >= type.items.size()) item.reset();
    if (type.kind == Type::Kind::kTuple && !item) {
      bool is_mixed = false;
      for (size_t at = 0; at < type.items.size(); ++at) is_mixed |= Push(node, at);
      return is_mixed;
    }
    if (FactOf(node, item).kind != RowFact::Kind::kMixed) return false;
    if (seen_.emplace(node.context().id(), node.id(), item).second)
      pending_.emplace_back(node, item);
    return true;
  }

  void Visit(const NodeView& node, std::optional<size_t> item) {
    const RowFact fact = FactOf(node, item);
    const std::string name = OperatorNameOf(node);
    const std::vector<NodeView> operands = node.operands();
    if (node.kind() == NodeView::Kind::kCaptured) {
      const auto [first, last] = owned_.equal_range(node.id());
      for (auto each = first; each != last; ++each) Push(each->second, item);
    } else if (name == "tuple") {
      Push(operands[*item]);
    } else if (name == "getitem" && operands[1].elements().size() == 1 &&
               operands[1].elements()[0].number() >= 0) {
      Push(operands[0], *operands[1].elements()[0].number());
    } else if (node.kind() == NodeView::Kind::kApplication || node.context().id() == 0) {
      bearers_[{fact.op, fact.reason}].push_back(node);
      const bool runs_graphs = !node.callees().empty();
      if (!PushSources(node, fact) && !runs_graphs) {
        Blame(node, Spelled(fact.reason));
        explained_.insert({fact.op, fact.reason});
      }
      for (const ContextView& callee : node.callees())
        Push(callee.result(), name.empty() ? item : std::nullopt);
    }
  }

  bool PushSources(const NodeView& node, const RowFact& fact) {
    const std::optional<AxisMap> map = node.axis_map();
    const std::vector<NodeView> operands = node.operands();
    bool is_inherited = node.callee() && !node.op() && Push(*node.callee());
    for (size_t at = 0; at < operands.size(); ++at) {
      if (!map || !map->IsShapeOperand(at) || operands[at].FactOf<RowDomain>() == fact)
        is_inherited |= Push(operands[at]);
    }
    return is_inherited;
  }

  std::multimap<uint32_t, NodeView> owned_;
  std::vector<std::pair<NodeView, std::optional<size_t>>> pending_;
  std::set<std::tuple<uint32_t, uint32_t, std::optional<size_t>>> seen_;
  std::map<Cause, std::vector<NodeView>> bearers_;
  std::set<Cause> explained_;
  std::map<uint32_t, NodeNote> causes_;  // In the program's order.
};

bool ListsRows(const NodeView& output) {
  const std::optional<NodeView> zip = ZipMapOf(output);
  const RowFact fact = zip ? zip->operands()[0].FactOf<RowDomain>() : RowFact();
  return fact.kind == RowFact::Kind::kRows && fact.position == Position() && !fact.has_offset();
}

// A condition or a trip count with an element for each row fits no batch but 1.
void BlameControlsWithRows(const std::vector<ContextView>& contexts, CauseFinder& finder) {
  const auto has_rows = [](const NodeView& value) {
    return value.FactOf<RowDomain>().kind == RowFact::Kind::kRows;
  };
  for (const ContextView& context : contexts) {
    for (const NodeView& node : context.nodes()) {
      const std::string name = OperatorNameOf(node);
      if (name != "switch" && name != "Loop") continue;
      const std::vector<NodeView> operands = node.operands();
      if (operands.size() < 2) continue;
      // A Loop takes its body first, and then the trip count and the condition.
      std::vector<NodeView> controls = {operands[name == "Loop" ? 1 : 0]};
      if (name == "Loop" && operands.size() > 2) controls.push_back(operands[2]);
      for (const ContextView& body : node.callees()) {
        const std::vector<NodeView> results = OutputsOf(body);
        if (!results.empty()) controls.push_back(results[0]);
      }
      if (std::any_of(controls.begin(), controls.end(), has_rows))
        finder.Blame(name == "Loop" || node.users().empty() ? node : node.users()[0],
                     "takes one condition, but gets one for each row");
    }
  }
}

// Adds what holds in the runs that the verdict speaks of, since that settles more sizes. A
// requirement on the batch is left out, as it could put another size in the batch's place.
Options ForSuccessfulRuns(Options options, const Result& plain, const std::string& batch) {
  options.facts.push_back("(" + batch + ") >= 1");
  for (const Condition& requirement : plain.requirements()) {
    const auto is_named = [&](const std::string& name) {
      return requirement.text.find(name) != std::string::npos;
    };
    const auto is_in_it = [&](const UnknownSize& size) { return is_named(size.name); };
    if (!is_named(batch) &&
        std::none_of(plain.unknowns().begin(), plain.unknowns().end(), is_in_it))
      options.facts.push_back(requirement.text);
  }
  return options;
}

// Of a value that is neither mixed nor one row after another.
const char* FaultOfOutput(const RowFact& fact) {
  if (fact.kind == RowFact::Kind::kSized) return "gives an output that depends on the batch's size";
  if (fact.has_offset()) return "gives an output that tells a row's place in the batch";
  return fact.kind == RowFact::Kind::kEntries
             ? "gives an output with the entries of all rows in one list"
             : "gives an output that interleaves the rows";
}

void JudgeOutputs(const std::vector<ContextView>& contexts, Batchability& verdict,
                  CauseFinder& finder) {
  const std::vector<NodeView> outputs = OutputsOf(contexts[0]);
  const std::vector<std::string> names = contexts[0].result_names();
  for (size_t at = 0; at < outputs.size(); ++at) {
    const RowFact fact =
        ListsRows(outputs[at]) ? RowFact::Rows({}) : outputs[at].FactOf<RowDomain>();
    const std::string name = names.size() == outputs.size() ? names[at] : outputs[at].name();
    if (fact.kind == RowFact::Kind::kShared) {
      verdict.outputs.push_back({name, std::nullopt});
    } else if (fact.kind == RowFact::Kind::kRows && !fact.has_offset() &&
               fact.position.outer == 1) {
      verdict.outputs.push_back({name, fact.position.axis});
    } else if (fact.kind == RowFact::Kind::kMixed) {
      finder.Trace(outputs[at]);
    } else {
      finder.Blame(outputs[at], FaultOfOutput(fact));
    }
  }
  verdict.causes = std::move(finder).Causes();
  if (verdict.causes.empty() && verdict.outputs.size() < outputs.size())
    verdict.causes.push_back(
        NoteOn(contexts[0].result(), "gives a value whose rows are not proved apart"));
}

// A requirement that lets the model take one row or two, but not both with the same other inputs.
std::optional<NodeNote> LimitOnBatch(const Result& result, const std::string& batch) {
  const Sizes& sizes = result.sizes();
  for (const Condition& each : result.requirements()) {
    if (each.text.find(batch) == std::string::npos) continue;
    if (sizes.Holds(each.text, {{batch, 2}}) == false)
      return NodeNote{each.node, "", "takes no batch of 2"};
    if (sizes.Holds(each.text, {{batch, 1}}) == false)
      return NodeNote{each.node, "", "takes no single row"};
    for (const std::string& other : sizes.names()) {
      const auto holds = [&](int64_t rows, int64_t size) {
        return sizes.Holds(each.text, {{batch, rows}, {other, size}});
      };
      if (other != batch && holds(1, 1) == true && holds(2, 2) == true && holds(1, 2) == false &&
          holds(2, 1) == false) {
        return NodeNote{
            each.node, "",
            fmt::format("needs '{}' to equal the batch; give both one name with --input", other)};
      }
    }
  }
  if (sizes.Read(Size::Named(batch)).highest().value_or(2) >= 2) return std::nullopt;
  return NodeNote{"", "", "takes no batch of 2"};
}

// Exporters often give each input's batch a name of its own, or none.
std::vector<NodeNote> InputsThatMayHaveRows(const ContextView& entry, const std::string& batch) {
  std::vector<NodeNote> notes;
  for (const NodeView& input : InputsOf(entry)) {
    const Shape shape = input.shape().value_or(Shape());
    if (shape.empty() || shape[0].number() ||
        FactOfInput(input, batch).kind != RowFact::Kind::kShared)
      continue;
    notes.push_back(NoteOn(input, fmt::format("is taken to serve all rows; if its axis 0 is the "
                                              "batch, name that '{}' with --input",
                                              batch)));
  }
  return notes;
}

// `infer` analyses the program of `plain` under the options that it is given.
Batchability Judge(const Result& plain, const Options& options, const std::string& batch,
                   const std::function<Result(const Options&)>& infer) {
  const ContextView entry = ContextsOf(plain)[0];
  Batchability verdict{NameOfBatch(InputsOf(entry), batch)};
  RowDomain domain{verdict.batch, {}, options.may_assume};
  for (const NodeView& input : entry.parameters()) {
    const RowFact& fact = domain.inputs[input.name()] = FactOfInput(input, verdict.batch);
    if (fact.kind == RowFact::Kind::kRows) {
      verdict.inputs.push_back({input.name(), fact.position.axis});
    } else if (fact.kind == RowFact::Kind::kShared && !input.default_value()) {
      verdict.inputs.push_back({input.name(), std::nullopt});
    }
  }

  const Result result =
      infer(ForSuccessfulRuns(options, plain, verdict.batch).With(std::move(domain))).OrThrow();
  const std::vector<ContextView> contexts = ContextsOf(result);
  CauseFinder finder(contexts);
  BlameControlsWithRows(contexts, finder);
  JudgeOutputs(contexts, verdict, finder);
  if (verdict.independent()) {
    if (const std::optional<NodeNote> limit = LimitOnBatch(result, verdict.batch))
      verdict.causes.push_back(*limit);
  }
  if (batch.empty()) {
    std::vector<NodeNote>& notes = options.may_assume ? verdict.assumptions : verdict.causes;
    for (NodeNote& note : InputsThatMayHaveRows(entry, verdict.batch))
      notes.push_back(std::move(note));
  }
  for (const Diagnostic& diagnostic : result.diagnostics()) {
    if (diagnostic.code == kAssumedIndex)
      verdict.assumptions.push_back({diagnostic.node, "", diagnostic.message});
  }
  return verdict;
}

RowsOfValue Summarized(const RowFact& fact) {
  using Kind = RowsOfValue::Kind;
  if (fact.kind == RowFact::Kind::kShared) return {Kind::kShared};
  if (fact.kind == RowFact::Kind::kMixed) return {Kind::kMixed};
  if (fact.is_apart() && !fact.has_offset()) return {Kind::kApart, fact.position.axis};
  return {Kind::kPositional};
}

}  // namespace
}  // namespace batching

Batchability BatchabilityOf(const Engine& engine, const Program& program, const Options& options,
                            const std::string& batch) {
  return batching::Judge(engine.Infer(program, options).OrThrow(), options, batch,
                         [&](const Options& all) { return engine.Infer(program, all); });
}

RowReport RowsOf(const Result& result, const Options& options, const std::string& batch) {
  std::optional<Result> refined;
  RowReport report{batching::Judge(result.OrThrow(), options, batch, [&](const Options& more) {
    return refined.emplace(result.Refined(more));
  })};
  for (const auto& [id, fact] : FactsInAllContexts<batching::RowDomain>(*refined))
    report.values[id] = batching::Summarized(fact);
  return report;
}

}  // namespace anfer
