// The optimizers of ai.onnx.preview.training.

#include "analysis/rules/op_context.h"

namespace anfer::analysis {
namespace {

// After the rate and the step come groups of equal length: the tensors, their gradients, and each
// kind of state. The results are the same without the gradients.
template <int kGroups>
void InferOptimizer(OpContext& op) {
  constexpr int kFirst = 2;
  const int tensors = (op.input_count() - kFirst) / kGroups;
  if (kFirst + tensors * kGroups != op.input_count() ||
      op.output_count() > tensors * (kGroups - 1)) {
    op.Refuse("arity", "each tensor needs its gradient and its state");
  }
  for (int output = 0; output < op.output_count(); ++output) {
    const int input = kFirst + output + (output < tensors ? 0 : tensors);
    op.ReturnLike(input, output).dtype = op.In(input).dtype;
  }
}

void InferTrainingGradient(OpContext& op) {
  for (int output = 0; output < op.output_count(); ++output) {
    op.ReturnLike(output, output).dtype = op.In(output).dtype;
  }
}

constexpr OpRule kTrainingRules[] = {
    {op::kTrainingAdagrad, InferOptimizer<3>},
    {op::kTrainingMomentum, InferOptimizer<3>},
    {op::kTrainingAdam, InferOptimizer<4>},
    {op::kTrainingGradient, InferTrainingGradient},
};

}  // namespace

std::span<const OpRule> TrainingRules() { return kTrainingRules; }

}  // namespace anfer::analysis
