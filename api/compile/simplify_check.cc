// Compares a simplified model with its original on sample inputs.

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <random>

#include "analysis/engine/analysis.h"
#include "api/compile/simplified_state.h"
#include "api/convert.h"
#include "ir/registry.h"
#include "vm/compiler.h"
#include "vm/machine.h"

namespace anfer {
namespace {

using Arguments = std::vector<std::optional<vm::RuntimeValue>>;

// Tried in turn for the sizes that no first axis shows; those that one does are 2.
constexpr std::array<int64_t, 8> kSampleSizes = {3, 8, 32, 64, 2, 1, 96, 224};
constexpr int kWantedSamples = 2;
constexpr int64_t kMaxSampleElements = 1 << 24;
constexpr double kTolerance = 1e-3;

vm::RuntimeValue RandomTensor(ir::DType dtype, const vm::Dims& dims, std::mt19937& random) {
  vm::Tensor tensor = vm::Tensor::Uninitialized(ir::DType::kFloat32, dims);
  // Integers are 0 or 1, which serves as an index, a mask and a count.
  std::uniform_real_distribution<float> number(ir::IsFloat(dtype) ? -1 : 0.5F,
                                               ir::IsFloat(dtype) ? 1 : 2);
  std::generate_n(tensor.mutable_data<float>(), tensor.count(), [&] { return number(random); });
  return vm::RuntimeValue::Of(Cast(tensor, dtype));
}

// Nothing if these sizes break a requirement or an assumption.
std::optional<Arguments> Sample(const analysis::Analysis& analysis, int64_t size,
                                std::mt19937& random) {
  const analysis::Domain& domain = analysis.program().domain();
  const std::span<const analysis::ValueId> inputs = domain[analysis.entry().key].children;
  const auto number_of = [&](analysis::SizeId symbol) -> std::optional<int64_t> {
    if (domain.sizes().HasLocal(symbol)) return std::nullopt;
    const bool is_first = std::any_of(inputs.begin(), inputs.end(), [&](analysis::ValueId input) {
      return domain[input].dims.size() > 1 && domain[input].dims[0] == symbol;
    });
    return is_first ? std::min<int64_t>(size, 2) : size;
  };
  for (const analysis::RawClaim& claim : analysis.entry().claims) {
    if (domain.algebra.Evaluate(claim.condition, number_of) == analysis::Truth::kNo)
      return std::nullopt;
  }
  const ir::Module& module = analysis.program().module();
  Arguments arguments(inputs.size());
  for (size_t at = 0; at < inputs.size(); ++at) {
    if (module[module.entry()].parameters[at].default_value.valid()) continue;
    vm::Dims dims;
    for (const analysis::SizeId dim : domain[inputs[at]].dims)
      dims.push_back(domain.algebra.Evaluate(dim, number_of).value_or(-1));
    if (ir::CheckedElementCount(dims).value_or(INT64_MAX) > kMaxSampleElements) return std::nullopt;
    arguments[at] = RandomTensor(domain[inputs[at]].dtype, dims, random);
  }
  return arguments;
}

bool Agree(const vm::RuntimeValue& want, const vm::RuntimeValue& got) {
  if (want.kind() != vm::RuntimeValue::Kind::kTensor ||
      got.kind() != vm::RuntimeValue::Kind::kTensor) {
    return want.kind() == got.kind() && std::equal(want.items().begin(), want.items().end(),
                                                   got.items().begin(), got.items().end(), Agree);
  }
  if (want.tensor().dtype() != got.tensor().dtype() || want.tensor().dims() != got.tensor().dims())
    return false;
  const ir::TensorLiteral a = want.tensor().literal();
  const ir::TensorLiteral b = got.tensor().literal();
  if (want.tensor().count() == 0 || !a.FloatAt(0)) return a.bytes == b.bytes;
  double scale = 1e-6;
  for (int64_t at = 0; at < want.tensor().count(); ++at) {
    const double number = a.FloatAt(at).value_or(0);
    if (std::isfinite(number)) scale = std::max(scale, std::fabs(number));
  }
  for (int64_t at = 0; at < want.tensor().count(); ++at) {
    const double x = a.FloatAt(at).value_or(0);
    const double y = b.FloatAt(at).value_or(0);
    if (x != y && !(std::isnan(x) && std::isnan(y)) && !(std::fabs(x - y) <= kTolerance * scale))
      return false;
  }
  return true;
}

void RefuseRandomOperators(const ir::Module& module) {
  for (ir::NodeId node{0}; node.index < module.node_count(); ++node.index) {
    const ir::Primitive* primitive = module.AppliedPrimitive(node);
    if (primitive == nullptr || primitive->builtin != ir::Builtin::kOperator ||
        ir::RowOf(primitive->id).purity == ir::Purity::kPure) {
      continue;
    }
    throw ir::InputError(
        "cannot-check", module.PlaceOf(node),
        "two runs cannot be compared, since " + primitive->name + " may be random");
  }
}

}  // namespace

int Simplified::Check() const {
  return detail::Guarded([&] {
    const ir::Module& simplified = *state_->after.module;
    RefuseRandomOperators(simplified);
    analysis::Engine& engine = detail::EngineOf(state_->engine);
    const std::shared_ptr<analysis::Analysis> original =
        engine.Analyze(state_->before, state_->options);
    vm::Backends backends;
    const vm::Bytecode before = Compile(*original, backends);
    const vm::Bytecode after = Compile(*engine.Analyze(simplified, state_->options), backends);

    std::mt19937 random(0);
    vm::RunContext context;
    std::string obstacle =
        "none of the sizes tried meets the model's requirements; bind them with --dim";
    int samples = 0;
    for (size_t at = 0; at < kSampleSizes.size() && samples < kWantedSamples; ++at) {
      std::optional<Arguments> arguments;
      vm::RuntimeValue want;
      try {
        arguments = Sample(*original, kSampleSizes[at], random);
        if (!arguments) continue;
        want = Run(before, *arguments, context);
      } catch (const std::exception& failure) {
        obstacle = failure.what();
        continue;
      }
      if (!Agree(want, Run(after, *arguments, context))) {
        detail::Fail("check-failed", fmt::format("the outputs differ on a sample with sizes of {}",
                                                 kSampleSizes[at]));
      }
      ++samples;
    }
    if (samples == 0)
      detail::Fail("cannot-check", "the original model ran on no sample: " + obstacle);
    return samples;
  });
}

}  // namespace anfer
