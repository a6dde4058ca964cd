// Operators on strings.

#include <algorithm>

#include "analysis/rules/op_context.h"
#include "analysis/rules/shared_rules.h"

namespace anfer::analysis {
namespace {

void InferStringConcat(OpContext& op) { op.Return(op.Broadcast(op.ShapeOf(0), op.ShapeOf(1))); }

void InferStringSplit(OpContext& op) {
  op.ReturnLike(0, 1);
  op.Return(Joined(op.ShapeOf(0), {op.Fresh("piece_count")}));
}

// If every word is dropped, one empty string remains.
void InferStringNormalizer(OpContext& op) {
  Shape shape = op.ShapeOfAtLeast(0, 1);
  if (op.Length("stopwords") > 0) {
    shape.back() = op.Fresh("word_count", Max(shape.back(), 1));
  } else if (!op.Assume(shape.back() >= 1)) {
    shape.back() = {};
  }
  op.Return(std::move(shape));
}

void InferTfIdfVectorizer(OpContext& op) {
  const std::span<const int64_t> places = op.Ints("ngram_indexes");
  if (places.empty()) op.Refuse("attribute", "attribute 'ngram_indexes' is empty");
  const Size width = Size(*std::max_element(places.begin(), places.end())) + 1;
  const Shape& x = op.ShapeOf(0);
  if (x.size() > 2) op.Refuse("rank", "the input must have rank 1 or 2");
  op.Return(x.size() == 2 ? Shape{x[0], width} : Shape{width});
}

// An empty input gains no axis.
void InferTokenizer(OpContext& op) {
  const Shape& x = op.ShapeOfAtLeast(0, 1);
  if (op.Assume(!IsEmpty(x))) op.Return(Joined(x, {op.Fresh("token_count")}));
}

// One vector for each word, which is a row of characters.
void InferWordConvEmbedding(OpContext& op) {
  op.Return({op.ShapeOfAtLeast(0, 2)[0], op.ShapeOfAtLeast(1, 4)[0]});
}

constexpr OpRule kTextRules[] = {
    {op::kRegexFullMatch, InferSameShape},
    {op::kStringConcat, InferStringConcat},
    {op::kStringSplit, InferStringSplit},
    {op::kStringNormalizer, InferStringNormalizer},
    {op::kTfIdfVectorizer, InferTfIdfVectorizer},
    {op::kMsTokenizer, InferTokenizer},
    {op::kMsWordConvEmbedding, InferWordConvEmbedding},
};

}  // namespace

std::span<const OpRule> TextRules() { return kTextRules; }

}  // namespace anfer::analysis
