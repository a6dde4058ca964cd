#include "api/compile/check/runners.h"

#include <algorithm>

#include "analysis/engine/analysis.h"
#include "api/compile/check/stand_ins.h"
#include "api/compile/values.h"
#include "api/convert.h"
#include "platform/system.h"
#include "vm/compiler.h"
#include "vm/machine.h"

namespace anfer::detail {
namespace {

// With a seed, a random kernel draws the same numbers in both models.
ir::Module Seeded(const ir::Module& original) {
  ir::Module module = original.Clone();
  for (ir::NodeId node{0}; node.index < original.node_count(); ++node.index) {
    const ir::Primitive* primitive = original.AppliedPrimitive(node);
    if (primitive == nullptr || primitive->Find("seed") != nullptr) continue;
    if (primitive->id != op::kRandomNormal && primitive->id != op::kRandomNormalLike &&
        primitive->id != op::kRandomUniform && primitive->id != op::kRandomUniformLike) {
      continue;
    }
    ir::Primitive seeded = *primitive;
    seeded.attributes.push_back({"seed", 1.0F});
    std::vector<ir::NodeId> inputs(module[node].inputs.begin(), module[node].inputs.end());
    inputs[0] = module.AddConstant({.kind = ir::Constant::Kind::kPrimitive,
                                    .bits = module.AddPrimitive(std::move(seeded)).index});
    module.SetInputs(node, inputs);
  }
  return module;
}

class NativeModel {
 public:
  NativeModel(const SimplifiedState& state, const ir::Module& module,
              const vm::CodegenOptions& options)
      : module_(Seeded(module)),
        analysis_(EngineOf(state.engine).Analyze(module_, state.options)),
        code_(Compile(*analysis_, backends_, options)),
        should_stop_(state.given.should_stop) {}

  std::vector<Datum> Run(const CheckOptions::Inputs& inputs) const {
    const ir::Graph& entry = module_[module_.entry()];
    const analysis::Domain& domain = analysis_->program().domain();
    std::vector<std::optional<vm::RuntimeValue>> arguments(entry.parameters.size());
    for (size_t at = 0; at < arguments.size(); ++at) {
      const auto given = inputs.find(std::string(module_[entry.parameters[at].node].name));
      if (given != inputs.end()) {
        arguments[at] = ToInternal(given->second);
      } else if (!entry.parameters[at].default_value.valid()) {
        arguments[at] = Unread(domain, domain[analysis_->entry().key].children[at]);
      }
    }
    vm::RunContext context{.should_stop = should_stop_};
    Datum result = ToPublic(vm::Run(code_, std::move(arguments), context));
    return result.kind == Datum::Kind::kTuple ? std::move(result.items) : std::vector{result};
  }

 private:
  // An input that was fixed to a value is still a parameter.
  static vm::RuntimeValue Unread(const analysis::Domain& domain, analysis::ValueId input) {
    vm::Dims dims;
    for (const analysis::SizeId dim : domain[input].dims)
      dims.push_back(domain.sizes().AsConstant(dim).value_or(1));
    return vm::RuntimeValue::Of(vm::Tensor::Zeros(domain[input].dtype, std::move(dims)));
  }

  ir::Module module_;
  std::shared_ptr<analysis::Analysis> analysis_;
  vm::Backends backends_;
  vm::Bytecode code_;
  std::function<bool()> should_stop_;
};

// The file itself, unless options have changed its inputs or outputs.
std::string OriginalBytes(const SimplifiedState& state) {
  const formats::onnx::Model& model = state.program->model;
  if (!state.is_cut && state.fixed_inputs.empty() && state.given.inputs.empty())
    return std::string(model.bytes);
  formats::onnx::WriteOptions writing = state.writing;
  writing.dropped_inputs = state.fixed_inputs;
  const analysis::Inference inference(EngineOf(state.engine), state.before, state.options);
  const formats::onnx::WrittenModel written = WriteModel(model, inference, writing);
  std::string bytes;
  for (const std::string_view piece : written.model.Views()) bytes += piece;
  return bytes;
}

}  // namespace

Runners NativeRunners(const SimplifiedState& state, bool makes_up) {
  const auto stand_ins = std::make_shared<StandIns>(state.engine, state.given.rules);
  vm::CodegenOptions options;
  if (makes_up) options.find_kernel = [&](const ir::Primitive& op) { return stand_ins->For(op); };
  const auto before = std::make_shared<const NativeModel>(state, state.before, options);
  const auto after = std::make_shared<const NativeModel>(state, *state.after.module, options);
  return {[stand_ins, before](const CheckOptions::Inputs& inputs) {
            stand_ins->Record();
            return before->Run(inputs);
          },
          [stand_ins, after](const CheckOptions::Inputs& inputs) {
            stand_ins->Replay();
            return after->Run(inputs);
          },
          {stand_ins->operators().begin(), stand_ins->operators().end()}};
}

Runners RuntimeRunners(const SimplifiedState& state, const std::string& simplified,
                       const CheckOptions::Runtime& runtime) {
  const std::string folder =
      state.program->model.has_external_data ? platform::AbsoluteFolderOf(state.program->name) : "";
  Runners runners{runtime(OriginalBytes(state), folder), {}, {}};
  try {
    runners.after = runtime(simplified, folder);
  } catch (const std::runtime_error& error) {
    Fail("check-failed",
         std::string("the runtime loads the original, but not the simplified model: ") +
             error.what());
  }
  return runners;
}

}  // namespace anfer::detail
