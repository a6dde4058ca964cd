// ONNX Runtime's loops that generate tokens, and the operators that serve such loops.

#include "analysis/rules/op_context.h"

namespace anfer::analysis {
namespace {

constexpr Failure kNoRoomToGenerate = {"generation",
                                       "a maximum length of {} leaves no room after {} tokens"};
constexpr Failure kTooFewBeams = {"generation", "cannot return {} sequences from {} beams"};
constexpr Failure kTooFewMultipliers = {"operand-length", "expected at least {} numbers, not {}"};

// The values of the attribute "model_type".
constexpr int64_t kDecoderOnly = 0;
constexpr int64_t kSpeech = 2;

// The graphs are not read, so only the attribute gives it.
Size VocabularySize(const OpContext& op) {
  return op.Int("vocab_size") > 0 ? op.Int("vocab_size") : Size();
}

// Every sequence is padded to the maximum length.
void InferBeamSearch(OpContext& op) {
  constexpr int kDecoderPrompt = 10;
  const int64_t model = op.Int("model_type", op.id() == op::kMsWhisperBeamSearch ? kSpeech : 0);
  const Shape x = op.ShapeOf(0, model == kSpeech ? 3 : 2);
  Size prompt = model == kDecoderOnly ? x[1] : 1;
  if (model != kDecoderOnly && op.Has(kDecoderPrompt)) {
    prompt = model == kSpeech ? op.ShapeOf(kDecoderPrompt, 2)[1] : Size();
  }
  const Size length = op.Single(1);
  const Size beams = op.Single(3);
  const Size returned = op.Single(4);
  op.Require(prompt < length, kNoRoomToGenerate, {length, prompt});
  op.Require(returned <= beams, kTooFewBeams, {returned, beams});
  if (model != kSpeech) op.RequireShape(9, x);
  op.Return({x[0], returned, length});
  op.Return(1, {x[0], returned});
  op.Return(2, {length - prompt, x[0], beams, VocabularySize(op)});
  op.Return(4, {x[0]});
}

void InferGreedySearch(OpContext& op) {
  const Shape x = op.ShapeOf(0, 2);
  const Size length = op.Single(1);
  op.Require(x[1] < length, kNoRoomToGenerate, {length, x[1]});
  op.RequireShape(6, x);
  op.Return({x[0], length});
}

void InferNGramRepeatBlock(OpContext& op) {
  const Shape scores = op.ShapeOf(1, 2);
  op.Return({op.RequireEqual(scores[0], op.ShapeOf(0, 2)[0]), scores[1]});
}

// The tokens gain those predictions that agree with the source, and one more.
void InferBifurcationDetector(OpContext& op) {
  op.ReturnLike(2, 1);
  const Size current = op.ShapeOfAtLeast(1, 1)[0];
  if (op.In(1).rank() != 1) return;
  op.Return({op.Has(3) ? op.Fresh("token_count", current + op.In(3).count()) : current});
}

// A path through the matrix, as a row and a column for each step.
void InferDynamicTimeWarping(OpContext& op) {
  const Shape& x = op.ShapeOfAtLeast(0, 2);
  op.Return({2, op.Fresh("path_length", x[x.size() - 2] + x.back())});
}

// The packed form has one axis of tokens, and offsets that divide it into sequences.
void InferNGramHashMapping(OpContext& op) {
  const bool is_packed = op.id() == op::kMsVarlenNGramHashMapping;
  const Shape ids = op.ShapeOf(0, is_packed ? 1 : 2);
  const Size order = op.Positive("max_ngram_size");
  const Size heads = (order - 1) * op.Positive("n_head_per_ngram");
  const Size multipliers = op.ShapeOf(1, 1)[0];
  op.Require(order <= multipliers, kTooFewMultipliers, {order, multipliers});
  op.RequireShape(2, {heads});
  const Shape history = {is_packed ? op.ShapeOf(3, 1)[0] - 1 : ids[0], order - 1};
  op.RequireShape(is_packed ? 4 : 3, history);
  op.Return(Joined(ids, {heads}));
  op.Return(1, history);
  op.Return(2, history);
  op.Return(3, {history[0], op.Int("state_update_capacity"), history[1]});
}

constexpr OpRule kGenerationRules[] = {
    {op::kMsBeamSearch, InferBeamSearch},
    {op::kMsWhisperBeamSearch, InferBeamSearch},
    {op::kMsGreedySearch, InferGreedySearch},
    {op::kMsSampling, InferGreedySearch},
    {op::kMsNGramRepeatBlock, InferNGramRepeatBlock},
    {op::kMsBifurcationDetector, InferBifurcationDetector},
    {op::kMsDynamicTimeWarping, InferDynamicTimeWarping},
    {op::kMsNGramHashMapping, InferNGramHashMapping},
    {op::kMsVarlenNGramHashMapping, InferNGramHashMapping},
};

}  // namespace

std::span<const OpRule> GenerationRules() { return kGenerationRules; }

}  // namespace anfer::analysis
