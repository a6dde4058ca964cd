#include <fmt/format.h>

#include <array>

#include "analysis/domain/describe.h"
#include "analysis/engine/analysis.h"
#include "analysis/result/inference.h"
#include "test/file_tests/commands.h"

namespace anfer::test {
namespace {

std::string Diagnostics(const analysis::Inference& inference) {
  std::string text;
  for (const ir::Diagnostic& diagnostic : inference.diagnostics()) text += ir::Render(diagnostic);
  return text;
}

// Key and result are described together, so that they number their sizes alike.
std::string Line(const analysis::Analysis& analysis, const analysis::Summary& summary) {
  analysis::ValueTable& values = analysis.program().domain().values;
  const std::array parts = {summary.key, values.String("=>"), summary.result};
  std::string text = Describe(values, analysis.program().module(), values.Tuple(parts));
  const std::string_view arrow = ", \"=>\", ";
  text.replace(text.find(arrow), arrow.size(), " => ");
  return text.substr(1, text.size() - 2) + "\n";
}

}  // namespace

std::string Infer(const Invocation& call) {
  const analysis::Inference inference(call.engine, call.module, call.options);
  std::string text;
  for (ir::NodeId id{0}; id.index < call.module.node_count(); ++id.index) {
    const ir::Node& node = call.module[id];
    if (node.kind != ir::NodeKind::kApply || node.name.empty()) continue;
    text += fmt::format("%{}: {}\n", node.name, inference.Format(inference.ValueOf(id)));
  }
  for (const analysis::Claim& claim : inference.requirements()) {
    text += fmt::format("requires {}\n", claim.condition);
  }
  for (const analysis::Claim& claim : inference.assumptions()) {
    text += fmt::format("assumes {}\n", claim.condition);
  }
  return text + Diagnostics(inference);
}

std::string Contexts(const Invocation& call) {
  const analysis::Inference inference(call.engine, call.module, call.options);
  std::string text;
  for (const analysis::Summary* summary : inference.analysis().Reachable()) {
    text += Line(inference.analysis(), *summary);
  }
  return text + Diagnostics(inference);
}

std::string Count(const Invocation& call) {
  const analysis::Inference inference(call.engine, call.module, call.options);
  return fmt::format("{}{} contexts\n{}", Line(inference.analysis(), inference.analysis().entry()),
                     inference.analysis().Reachable().size(), Diagnostics(inference));
}

}  // namespace anfer::test
