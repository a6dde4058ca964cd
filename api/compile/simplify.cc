#include "anfer/simplify.h"

#include <fmt/format.h>

#include <algorithm>

#include "analysis/domain/value_table.h"
#include "api/compile/simplified_state.h"
#include "api/compile/values.h"
#include "api/convert.h"
#include "formats/onnx/operator_counts.h"
#include "formats/onnx/saving.h"
#include "optimizer/simplify/interface.h"
#include "vm/folder.h"

namespace anfer {
namespace {

namespace onnx = formats::onnx;
using detail::SimplifiedState;

void RequireStatic(const analysis::Inference& inference, const std::vector<std::string>& dropped) {
  const ir::Module& module = inference.module();
  for (ir::NodeId node{0}; node.index < module.node_count(); ++node.index) {
    const analysis::ValueId id = inference.ValueOf(node);
    const analysis::Value& value = inference.values()[id];
    const bool is_dynamic = value.kind == analysis::ValueKind::kTensor
                                ? !inference.values().StaticCount(value)
                                : id == analysis::kUnknown;
    if (is_dynamic &&
        std::find(dropped.begin(), dropped.end(), module[node].name) == dropped.end()) {
      throw ir::InputError(
          "not-static", module.PlaceOf(node),
          fmt::format("'{}' is {}, which is not static", module[node].name, inference.Format(id)));
    }
  }
}

vm::Tensor ValueFor(const ir::Module& model, const std::string& input, const Datum& datum) {
  try {
    const vm::Value value = detail::ToInternal(datum);
    vm::Tensor tensor = AsTensor(value);
    for (const ir::Parameter& parameter : model[model.entry()].parameters) {
      if (model[parameter.node].name != input || !value.is_scalar()) continue;
      const ir::Type& type = model[parameter.type];
      const bool is_weak = type.dtype == ir::DType::kBool ||
                           ir::PromoteWeak(type.dtype, tensor.dtype()) == type.dtype;
      tensor = Cast(tensor, is_weak ? type.dtype : tensor.dtype())
                   .Reshaped(vm::Dims(type.dims.size(), 1));
    }
    return tensor;
  } catch (const vm::KernelError& error) {
    detail::Fail("bad-option",
                 fmt::format("the value for '{}' cannot be used: {}", input, error.what()));
  }
}

void Prepare(SimplifiedState& state, const SimplifyOptions& settings) {
  const ir::Module& original = state.program->module();
  const bool is_cut = !settings.from.empty() || !settings.to.empty();
  state.before = is_cut ? optimizer::Extract(analysis::Inference(detail::EngineOf(state.engine),
                                                                 original, state.options),
                                             settings.from, settings.to)
                        : original.Clone();
  std::vector<std::string>& dropped = state.writing.dropped_inputs;
  for (const auto& [name, datum] : settings.values) {
    const auto tensor = std::make_shared<const vm::Tensor>(ValueFor(state.before, name, datum));
    state.before.KeepAlive(tensor);
    optimizer::FixInput(state.before, name, tensor->literal());
    dropped.push_back(name);
  }
  if (settings.freeze_defaults || std::exchange(state.options.trust_defaults, false)) {
    const std::vector<std::string> frozen = optimizer::FreezeDefaults(state.before);
    dropped.insert(dropped.end(), frozen.begin(), frozen.end());
  }
}

onnx::WrittenModel Write(const SimplifiedState& state, const onnx::DataPlacement& placement) {
  onnx::WriteOptions options = state.writing;
  options.placement = placement;
  return WriteModel(state.program->model, *state.after.inference, options);
}

}  // namespace

Simplified::Simplified(const Engine& engine, const Program& model, const Options& options,
                       const SimplifyOptions& settings) {
  const auto state =
      std::make_shared<SimplifiedState>(SimplifiedState{engine, detail::Access::StateOf(model)});
  if (!state->program->is_onnx())
    detail::Fail("bad-option", "only an ONNX model can be simplified");
  if (settings.max_growth < 0) detail::Fail("bad-option", "the allowed growth is negative");
  constexpr int64_t kMostGrowth = int64_t{1} << 48;
  detail::Guarded([&] {
    const int opset = WritableOpset(state->program->model);
    state->options = detail::ToInternal(options, state->program->module());
    state->writing.facts = options.facts;
    Prepare(*state, settings);
    state->after = Simplify(detail::EngineOf(engine), state->before.Clone(), state->options,
                            vm::KernelFolder(),
                            {opset, settings.inline_functions,
                             std::min(settings.max_growth, kMostGrowth), settings.skip});
    if (settings.drop_unread_inputs || !settings.from.empty() || !settings.to.empty()) {
      state->writing.dropped_inputs = optimizer::UnreadInputs(*state->after.module);
    }
    if (settings.require_static)
      RequireStatic(*state->after.inference, state->writing.dropped_inputs);
  });
  for (const auto& [name, count] : onnx::CountOperators(state->program->module()))
    state->operators[name].before = count;
  for (const auto& [name, count] : onnx::CountOperators(*state->after.module))
    state->operators[name].after = count;
  for (const ir::Diagnostic& warning : state->after.warnings)
    state->warnings.push_back(detail::ToPublic(warning));
  state_ = state;
}

const std::map<std::string, Simplified::Count>& Simplified::operators() const {
  return state_->operators;
}
const std::vector<std::string>& Simplified::assumptions() const {
  return state_->after.assumptions;
}
const std::vector<Diagnostic>& Simplified::warnings() const { return state_->warnings; }

std::string Simplified::Bytes() const {
  const onnx::WrittenModel written = detail::Guarded([&] { return Write(*state_, {}); });
  detail::Guarded([&] { RequireLoadableSize(written); });
  std::string bytes;
  bytes.reserve(written.model.size());
  for (const std::string_view piece : written.model.Views()) bytes += piece;
  return bytes;
}

void Simplified::Save(const std::string& path) const {
  detail::Guarded([&] {
    SaveModel(state_->program->model, state_->program->name, path,
              [&](const onnx::DataPlacement& placement) { return Write(*state_, placement); });
  });
}

}  // namespace anfer
