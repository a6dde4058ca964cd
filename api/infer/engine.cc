#include "anfer/engine.h"

#include "api/convert.h"
#include "api/state.h"
#include "formats/text/parser.h"

namespace anfer {

using detail::Access;

const char* Version() { return ANFER_VERSION; }

Engine::Engine(const EngineOptions& options) {
  if (options.threads < 0) detail::Fail("bad-option", "the number of threads is negative");
  state_ = std::make_shared<detail::EngineState>(options, detail::ToInternal(options.limits));
}

void Engine::ClearCaches() const {
  state_->engine.ClearCaches();
  const std::lock_guard lock(state_->mutex);
  state_->scratch.reset();
}

Result Engine::Infer(const Program& program, const Options& options) const {
  try {
    auto state = std::make_shared<detail::ResultState>(
        state_, Access::StateOf(program), detail::ToInternal(options, detail::ModuleOf(program)),
        options.strict);
    state->rules = options.rules;
    return Access::Wrap<Result>(std::move(state));
  } catch (const ir::InputError& error) {
    ir::Diagnostic diagnostic = error.diagnostic();
    if (diagnostic.code == "cancelled" && options.deadline &&
        std::chrono::steady_clock::now() >= *options.deadline) {
      diagnostic.code = "deadline";
      diagnostic.message = "the analysis passed its deadline";
    }
    throw Error(detail::ToPublic(diagnostic));
  }
}

Result Engine::Revise(const Result& earlier, std::string text, const std::string& name) const {
  const detail::ResultState& before = *Access::StateOf(earlier);
  if (before.program->is_onnx()) {
    detail::Fail("bad-option", "an ONNX model cannot be revised; infer the changed model instead");
  }
  return detail::Guarded([&] {
    detail::ProgramState revised{{.module = before.program->module().Clone()},
                                 before.program->name};
    const std::vector<ir::GraphId> changed =
        formats::text::Revise(revised.model.module, std::move(text), name, state_->limits);
    auto state = std::make_shared<detail::ResultState>(
        state_, std::make_shared<const detail::ProgramState>(std::move(revised)), before, changed);
    state->rules = before.rules;
    return Access::Wrap<Result>(std::move(state));
  });
}

}  // namespace anfer
