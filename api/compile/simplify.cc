#include "anfer/simplify.h"

#include <fmt/format.h>

#include <algorithm>

#include "analysis/domain/value_table.h"
#include "api/compile/named_values.h"
#include "api/compile/range_rules.h"
#include "api/compile/simplified_state.h"
#include "api/compile/user_rewrite.h"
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
  const ir::HashSet<std::string_view> is_dropped(dropped.begin(), dropped.end());
  const ir::Module& module = inference.module();
  for (ir::NodeId node{0}; node.index < module.node_count(); ++node.index) {
    const analysis::ValueId id = inference.ValueOf(node);
    const analysis::AbstractValue& value = inference.values()[id];
    const bool is_dynamic = value.kind == analysis::ValueKind::kTensor
                                ? !inference.values().StaticCount(value)
                                : id == analysis::kUnknown;
    if (is_dynamic && !is_dropped.contains(module[node].name)) {
      throw ir::InputError(
          "not-static", module.PlaceOf(node),
          fmt::format("'{}' is {}, which is not static", module[node].name, inference.Format(id)));
    }
  }
}

vm::Tensor ValueFor(const std::string& input, const ir::Type* type, const Datum& datum) {
  try {
    const vm::RuntimeValue value = detail::ToInternal(datum);
    vm::Tensor tensor = AsTensor(value);
    if (type == nullptr || !value.is_scalar()) return tensor;
    if (datum.kind == Datum::Kind::kInteger &&
        (ir::IsInteger(type->dtype) || type->dtype == ir::DType::kBool)) {
      const auto [lowest, highest] = ir::LimitsOf(type->dtype);
      if (datum.integer < lowest || datum.integer > highest) {
        throw vm::KernelError(
            fmt::format("{} does not fit {}", datum.integer, ir::LongName(type->dtype)));
      }
    }
    const bool is_weak = type->dtype == ir::DType::kBool ||
                         ir::PromoteWeak(type->dtype, tensor.dtype()) == type->dtype;
    return Cast(tensor, is_weak ? type->dtype : tensor.dtype())
        .Reshaped(vm::Dims(type->dims.size(), 1));
  } catch (const vm::KernelError& error) {
    detail::Fail("bad-option",
                 fmt::format("the value for '{}' cannot be used: {}", input, error.what()));
  }
}

void FixValues(SimplifiedState& state, const std::map<std::string, Datum>& values) {
  ir::Module& module = state.before;
  ir::HashMap<std::string_view, const ir::Type*> types;
  for (const ir::Parameter& input : module[module.entry()].parameters)
    types[module[input.node].name] = &module[input.type];
  std::map<std::string, ir::TensorLiteral> literals;
  for (const auto& [name, datum] : values) {
    const auto tensor = std::make_shared<const vm::Tensor>(ValueFor(name, types[name], datum));
    module.KeepAlive(tensor);
    literals[name] = tensor->literal();
    state.writing.dropped_inputs.push_back(name);
  }
  optimizer::FixInputs(module, literals);
}

// Changes the model's interface as was asked, and says how the rest is to be simplified.
optimizer::SimplifyOptions Prepare(SimplifiedState& state, const SimplifyOptions& settings) {
  constexpr int64_t kMostGrowth = int64_t{1} << 48;
  optimizer::SimplifyOptions simplifying{.opsets = WritableOpsets(state.program->model),
                                         .inlines_functions = settings.inline_functions,
                                         .max_growth = std::min(settings.max_growth, kMostGrowth),
                                         .skipped = settings.skip,
                                         .is_cut = !settings.from.empty() || !settings.to.empty(),
                                         .limits = state.program->model.limits};
  simplifying.range_rules = detail::RangeRules(state.options);
  for (const SimplifyOptions::Rewrite& rewrite : settings.rewrites) {
    if (!rewrite.apply) detail::Fail("bad-option", "a rewrite needs its function");
    optimizer::Rule& rule = simplifying.user_rules.emplace_back(
        detail::RuleOf(rewrite.name, rewrite.apply, state.options));
    if (!rewrite.is_exact) rule.licence = optimizer::Licence::kRounding;
  }
  const ir::Module& original = state.program->module();
  state.before = simplifying.is_cut
                     ? optimizer::Extract(analysis::Inference(detail::EngineOf(state.engine),
                                                              original, state.options),
                                          settings.from, settings.to)
                     : original.Clone();
  FixValues(state, settings.values);
  const bool freezes =
      std::exchange(state.options.trust_defaults, false) || settings.freeze_defaults;
  detail::KeepNamedValues(state, freezes, simplifying);
  if (freezes) {
    for (std::string& name : optimizer::FreezeDefaults(state.before, state.writing.unlisted_inputs))
      state.writing.dropped_inputs.push_back(std::move(name));
  }
  state.is_cut = simplifying.is_cut;
  state.fixed_inputs = state.writing.dropped_inputs;
  return simplifying;
}

// An input that something outside the graph names counts as read.
void DropUnreadInputs(SimplifiedState& state) {
  onnx::WriteOptions& writing = state.writing;
  const ir::HashSet<std::string_view> kept(writing.kept_names.begin(), writing.kept_names.end());
  writing.dropped_inputs = optimizer::UnreadInputs(*state.after.module);
  std::erase_if(writing.dropped_inputs,
                [&](const std::string& name) { return kept.contains(name); });
}

onnx::WrittenModel Write(const SimplifiedState& state, const onnx::DataPlacement& placement) {
  onnx::WriteOptions options = state.writing;
  options.placement = placement;
  return WriteModel(state.program->model, *state.after.inference, options);
}

}  // namespace

Simplified::Simplified(const Engine& engine, const Program& model, const Options& options,
                       const SimplifyOptions& settings) {
  const auto state = std::make_shared<SimplifiedState>(
      SimplifiedState{engine, detail::Access::StateOf(model), options});
  if (!state->program->is_onnx())
    detail::Fail("bad-option", "only an ONNX model can be simplified");
  if (settings.max_growth < 0) detail::Fail("bad-option", "the allowed growth is negative");
  detail::Guarded([&] {
    state->options = detail::ToInternal(options, state->program->module());
    state->writing.facts = state->options.facts;
    state->writing.annotates = settings.annotates;
    const optimizer::SimplifyOptions simplifying = Prepare(*state, settings);
    state->after = Simplify(detail::EngineOf(engine), state->before.Clone(), state->options,
                            vm::KernelFolder(), simplifying);
    if (settings.drop_unread_inputs || simplifying.is_cut) DropUnreadInputs(*state);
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
const std::map<std::string, uint64_t>& Simplified::rule_uses() const { return state_->after.uses; }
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

Program Simplified::ToProgram() const { return detail::RewrittenModel(*state_->program, Bytes()); }

void Simplified::Save(const std::string& path) const {
  detail::Guarded([&] {
    SaveModel(state_->program->model, state_->program->name, path,
              [&](const onnx::DataPlacement& placement) { return Write(*state_, placement); });
  });
}

}  // namespace anfer
