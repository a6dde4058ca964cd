#include "anfer/result.h"

#include <algorithm>
#include <utility>

#include "analysis/engine/analysis.h"
#include "analysis/engine/parallelism.h"
#include "anfer/dot.h"
#include "api/convert.h"
#include "api/infer/cases.h"
#include "api/state.h"
#include "formats/io/system.h"
#include "formats/onnx/annotate.h"
#include "formats/onnx/saving.h"
#include "formats/report/dot.h"
#include "formats/report/json.h"
#include "formats/report/summary.h"
#include "formats/report/vocabulary.h"
#include "formats/text/printer.h"

namespace anfer {
namespace {

namespace report = formats::report;
using detail::ResultState;

const report::Report& ReportOf(const ResultState& state) {
  return state.report.Get([&] {
    report::Report made = report::MakeReport(state.inference, state.program->NamedValues());
    made.diagnostics = state.findings;
    if (state.program->is_onnx()) made.frozen_batch = report::FrozenBatch(state.inference);
    return made;
  });
}

std::vector<report::Case> CasesOf(const Result& result) {
  std::vector<report::Case> cases;
  for (const Case& each : result.cases())
    cases.push_back({each.condition, &ReportOf(*detail::Access::StateOf(each.result))});
  return cases;
}

// A size named like a formula is shown as that formula, if no run succeeds with another.
std::string SummaryOf(const Result& result, report::Detail level) {
  const ResultState& state = *detail::Access::StateOf(result);
  analysis::Options options = state.options;
  for (const auto& [name, formula] : report::NamesLikeFormulas(ReportOf(state))) {
    if (result.ok() && result.sizes().Provably("(" + name + ") == " + formula))
      options.dims.emplace_back(name, formula);
  }
  const bool binds = options.dims.size() > state.options.dims.size();
  const Result shown = binds ? Reanalysed(state, std::move(options)).value_or(result) : result;
  return report::Summarize(ReportOf(*detail::Access::StateOf(shown)), CasesOf(shown), level);
}

const ResultState::Tables& TablesOf(const ResultState& state) {
  return state.tables.Get([&] {
    const report::Report& report = ReportOf(state);
    ResultState::Tables tables;
    const auto add_values = [&](const std::vector<report::Entry>& from, std::vector<Value>& to) {
      for (const report::Entry& entry : from) {
        to.push_back({entry.name, detail::ToPublic(report.types[entry.type])});
      }
      for (const Value& value : to) tables.by_name.try_emplace(value.name, &value.type);
    };
    add_values(report.inputs, tables.inputs);
    add_values(report.values, tables.values);
    add_values(report.outputs, tables.outputs);
    for (const report::Claim& claim : report.requirements) {
      tables.requirements.push_back({claim.condition, claim.node});
    }
    for (const report::Claim& claim : report.assumptions) {
      tables.assumptions.push_back({claim.condition, claim.node});
    }
    for (const report::Unknown& size : report.unknowns) {
      tables.unknowns.push_back(
          {size.name, size.node, detail::ToPublic(size.lower), detail::ToPublic(size.upper)});
    }
    return tables;
  });
}

std::function<std::string(ir::NodeId)> Describer(const analysis::Inference& inference) {
  return [&](ir::NodeId node) { return inference.Format(inference.ValueOf(node)); };
}

// Passes the annotated program to `use`.
template <typename Use>
void Annotate(const ResultState& state, Use use) {
  detail::Guarded([&] {
    if (!state.program->is_onnx()) {
      const std::string text =
          formats::text::Print(state.program->module(), Describer(state.inference));
      formats::onnx::Splice whole(text);
      whole.Finish();
      return use(whole);
    }
    // A runtime shares buffers between sizes of one name, and it does not know the facts.
    std::optional<analysis::Inference> unassuming;
    if (!state.options.facts.empty()) {
      analysis::Options options = state.options;
      options.facts.clear();
      unassuming.emplace(state.engine->engine, state.program->module(), options);
    }
    formats::onnx::Splice splice =
        formats::onnx::Annotate(state.program->model, unassuming ? *unassuming : state.inference,
                                {state.options.facts, state.options.trust_defaults});
    use(splice);
  });
}

}  // namespace

ResultState::ResultState(const std::shared_ptr<EngineState>& engine,
                         std::shared_ptr<const ProgramState> program, analysis::Options options,
                         bool strict)
    : program(std::move(program)),
      options(std::move(options)),
      is_strict(strict),
      limits(engine->limits),
      inference(engine->engine, this->program->module(), this->options),
      engine(this->options.facts.empty() ? nullptr : engine) {
  // It may refer to the caller's stack.
  this->options.should_stop = nullptr;
  KeepFindings();
}

ResultState::ResultState(const std::shared_ptr<EngineState>& engine,
                         std::shared_ptr<const ProgramState> program, const ResultState& earlier,
                         std::span<const ir::GraphId> changed)
    : program(std::move(program)),
      options(earlier.options),
      is_strict(earlier.is_strict),
      limits(engine->limits),
      inference(engine->engine, this->program->module(), earlier.inference, changed, options) {
  KeepFindings();
}

void ResultState::KeepFindings() {
  findings = inference.diagnostics();
  for (ir::Diagnostic& finding : findings) {
    if (is_strict && finding.code == "unknown-operator") finding.severity = ir::Severity::kError;
    diagnostics.push_back(ToPublic(finding));
  }
}

bool Result::ok() const {
  return std::none_of(state_->diagnostics.begin(), state_->diagnostics.end(),
                      [](const Diagnostic& diagnostic) { return diagnostic.is_error; });
}

Result Result::OrThrow() const {
  for (const Diagnostic& diagnostic : diagnostics()) {
    if (diagnostic.is_error) throw Error(diagnostic);
  }
  return *this;
}

const std::vector<Diagnostic>& Result::diagnostics() const { return state_->diagnostics; }
const std::vector<Value>& Result::inputs() const { return TablesOf(*state_).inputs; }
const std::vector<Value>& Result::outputs() const { return TablesOf(*state_).outputs; }
const std::vector<Value>& Result::values() const { return TablesOf(*state_).values; }
const std::vector<Condition>& Result::requirements() const {
  return TablesOf(*state_).requirements;
}
const std::vector<Condition>& Result::assumptions() const { return TablesOf(*state_).assumptions; }
const std::vector<UnknownSize>& Result::unknowns() const { return TablesOf(*state_).unknowns; }

const Type* Result::Find(std::string_view name) const {
  const auto& by_name = TablesOf(*state_).by_name;
  const auto found = by_name.find(name);
  return found == by_name.end() ? nullptr : found->second;
}

const Sizes& Result::sizes() const {
  return state_->sizes.Get([this] {
    const report::Knowledge known = report::KnowledgeOf(ReportOf(*state_), state_->options.facts);
    return Sizes(known.names, known.facts, known.integers);
  });
}

Statistics Result::statistics() const {
  const analysis::Statistics& counts = state_->inference.statistics();
  const auto [work, span] = analysis::MeasureParallelism(detail::InferenceOf(*this).analysis());
  return {counts.contexts,
          counts.context_hits,
          counts.nodes,
          counts.rule_calls,
          counts.rule_hits,
          work,
          span};
}

std::string Result::ToJson(bool one_line) const {
  return one_line ? report::ToJsonLine(ReportOf(*state_), state_->program->name, CasesOf(*this))
                  : report::ToJson(ReportOf(*state_), CasesOf(*this));
}

Diagnostic Rendered(Diagnostic diagnostic) {
  const ir::Diagnostic internal{
      .severity = diagnostic.is_error ? ir::Severity::kError : ir::Severity::kWarning,
      .code = diagnostic.code,
      .place = {.file = diagnostic.file,
                .line = static_cast<uint32_t>(diagnostic.line),
                .column = static_cast<uint32_t>(diagnostic.column),
                .node = diagnostic.node},
      .message = diagnostic.message};
  diagnostic.rendered = detail::ToPublic(internal).rendered;
  return diagnostic;
}

std::string Error::ToJson(bool one_line) const {
  report::Report report;
  report.diagnostics.push_back({.code = diagnostic_.code,
                                .place = {.line = static_cast<uint32_t>(diagnostic_.line),
                                          .column = static_cast<uint32_t>(diagnostic_.column),
                                          .node = diagnostic_.node},
                                .message = diagnostic_.message});
  return one_line ? report::ToJsonLine(report, diagnostic_.file) : report::ToJson(report);
}

std::string Result::ToSummary() const { return SummaryOf(*this, report::Detail::kOneScreen); }
std::string Result::ToVerboseSummary() const { return SummaryOf(*this, report::Detail::kAll); }

std::string Result::ToDot() const { return anfer::ToDot(*this, {}); }

std::string ToDot(const Result& result, const DotOptions& options) {
  const analysis::Inference& inference = detail::InferenceOf(result);
  return detail::Guarded([&] {
    return report::ToDot(inference.module(), Describer(inference), {options.around, options.depth});
  });
}

std::string Result::Annotated() const {
  std::string bytes;
  Annotated([&](size_t size) {
    bytes.resize(size);
    return bytes.data();
  });
  return bytes;
}

void Result::Annotated(const std::function<char*(size_t)>& allocate) const {
  Annotate(*state_, [&](const formats::onnx::Splice& splice) {
    splice.WriteTo(allocate(splice.size()), detail::InferenceOf(*this).analysis().threads());
  });
}

void Result::SaveAnnotated(const std::string& path) const {
  Annotate(*state_, [&](formats::onnx::Splice& splice) {
    ProtectExternalData(state_->program->model, state_->program->name, path);
    formats::io::WriteFile(path, splice.Pieces());
  });
}

}  // namespace anfer
