#include "api/infer/cost_decoder.h"

#include <algorithm>
#include <map>

#include "anfer/symbolic_size.h"
#include "api/infer/cost_formulas.h"

namespace anfer::cost {
namespace {

constexpr size_t kLowestCacheRank = 3;

bool IsName(const SymbolicSize& size) { return size.kind() == SymbolicSize::Kind::kName; }

// A sliding window grows only at first, so a short cache is tried too.
bool MayGrow(const Size& old, const Size& now, const Result& result) {
  const Sizes& sizes = result.sizes();
  Sizes::Values one_more;
  for (const std::string& name : sizes.names()) one_more[name] = name == old.text() ? 2 : 1;
  return sizes.Evaluate(now, one_more) == 3 ||
         sizes.Read(old).IsAtMost(sizes.Read(now)).value_or(false) ||
         std::any_of(result.unknowns().begin(), result.unknowns().end(),
                     [&](const UnknownSize& unknown) { return unknown.name == now.text(); });
}

// The one axis on which `after` is longer than `before`, whose size there is a name.
std::optional<size_t> GrowingAxis(const Type& before, const Type& after, const Result& result) {
  if (before.dtype != after.dtype || !after.shape || before.shape->size() != after.shape->size())
    return std::nullopt;
  const Sizes& sizes = result.sizes();
  std::optional<size_t> found;
  for (size_t axis = 0; axis < before.shape->size(); ++axis) {
    const Size& old = (*before.shape)[axis];
    const Size& now = (*after.shape)[axis];
    if (old == now || sizes.ProvablyEqual(old, now)) continue;
    if (found || !IsName(sizes.Read(old)) || !MayGrow(old, now, result)) return std::nullopt;
    found = axis;
  }
  return found;
}

}  // namespace

std::optional<Cost::Decoder> DecoderCost(const Result& result, const Size& work) {
  const Sizes& sizes = result.sizes();
  // The layers' caches share a few types, so the types are paired and not the values.
  std::map<std::string, const Type*> outputs;
  for (const Value& output : result.outputs())
    outputs.emplace(output.type.ToString(), &output.type);
  std::map<std::string, std::optional<size_t>> axes;
  Sum bytes;
  Size tokens;  // How many a run adds.
  Size past;
  for (const Value& input : result.inputs()) {
    const std::vector<Size> shape = input.type.shape.value_or(std::vector<Size>());
    const auto [axis, is_new] = axes.try_emplace(input.type.ToString());
    for (auto output = outputs.begin();
         is_new && shape.size() >= kLowestCacheRank && output != outputs.end() && !axis->second;
         ++output) {
      axis->second = GrowingAxis(input.type, *output->second, result);
      if (!axis->second) continue;
      const SymbolicSize growth =
          sizes.Read((*output->second->shape)[*axis->second]) - sizes.Read(shape[*axis->second]);
      if (IsName(growth) || growth.number() == 1) tokens = growth.ToSize();
    }
    if (!axis->second) continue;
    Type token = input.type;
    past = std::exchange((*token.shape)[*axis->second], 1);
    bytes.Add(Simplest(BytesOf(token), sizes), 1);
  }
  if (!past.known()) return std::nullopt;
  // Where the caches' length does not tell, it is that of the first input's sequence.
  const std::optional<std::vector<Size>>& first = result.inputs()[0].type.shape;
  if (!tokens.known() && first && first->size() >= 2) tokens = (*first)[1];
  if (tokens == past || (tokens != Size(1) && !IsName(sizes.Read(tokens)))) return std::nullopt;
  std::vector<std::string> facts = {"(" + tokens.text() + ") == 1"};
  facts.insert(facts.end(), sizes.facts().begin(), sizes.facts().end());
  return Cost::Decoder{bytes.Total(sizes),
                       Simplest(work, Sizes(sizes.names(), facts, sizes.integers()))};
}

}  // namespace anfer::cost
