#include "api/infer/cost_decoder.h"

#include <algorithm>
#include <map>

#include "anfer/symbolic_size.h"
#include "api/infer/cost_formulas.h"

namespace anfer::cost {
namespace {

constexpr size_t kLowestCacheRank = 3;

// The layers' caches share a few types, so the types are paired and not the values.
struct Group {
  Type type;
  int64_t count = 0;
};

// Those that could be caches, in order of appearance.
std::vector<Group> GroupedByType(const std::vector<Value>& values) {
  constexpr size_t kMostGroups = 256;
  std::vector<Group> groups;
  std::map<std::string, size_t> positions;
  for (const Value& value : values) {
    if (!value.type.shape || value.type.shape->size() < kLowestCacheRank) continue;
    const auto [position, is_new] = positions.try_emplace(value.type.ToString(), groups.size());
    if (is_new) groups.push_back({value.type});
    ++groups[position->second].count;
  }
  // Pairing takes quadratic time, and no decoder has so many.
  return groups.size() <= kMostGroups ? groups : std::vector<Group>();
}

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
  if (before.dtype != after.dtype || before.shape->size() != after.shape->size())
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

std::optional<Cost::Decoder> FindDecoder(const Result& result, const Size& work) {
  const Sizes& sizes = result.sizes();
  std::vector<Group> inputs = GroupedByType(result.inputs());
  // The new tokens may look like a cache too, but they are fewer, or come first.
  std::reverse(inputs.begin(), inputs.end());
  std::stable_sort(inputs.begin(), inputs.end(),
                   [](const Group& a, const Group& b) { return a.count > b.count; });
  Sum bytes;
  Size tokens;  // How many a run adds.
  Size past;
  for (Group& output : GroupedByType(result.outputs())) {
    for (Group& input : inputs) {
      const int64_t pairs = std::min(input.count, output.count);
      const std::optional<size_t> axis =
          pairs > 0 ? GrowingAxis(input.type, output.type, result) : std::nullopt;
      if (!axis) continue;
      input.count -= pairs;
      output.count -= pairs;
      Type token = input.type;
      past = std::exchange((*token.shape)[*axis], 1);
      bytes.Add(Simplest(BytesOf(token), sizes), pairs);
      const SymbolicSize growth = sizes.Read((*output.type.shape)[*axis]) - sizes.Read(past);
      if (IsName(growth) || growth.number() == 1) tokens = growth.ToSize();
    }
  }
  if (!past.known()) return std::nullopt;
  // Where the caches' length does not tell, it is that of the first input's sequence.
  const std::optional<std::vector<Size>>& first = result.inputs()[0].type.shape;
  if (!tokens.known() && first && first->size() >= 2) tokens = (*first)[1];
  if (tokens == past || (tokens != Size(1) && !IsName(sizes.Read(tokens)))) return std::nullopt;
  if (sizes.Provably("(" + tokens.text() + ") != 1")) return std::nullopt;
  std::vector<std::string> facts = {"(" + tokens.text() + ") == 1"};
  facts.insert(facts.end(), sizes.facts().begin(), sizes.facts().end());
  return Cost::Decoder{bytes.Total(sizes),
                       Simplest(work, Sizes(sizes.names(), facts, sizes.integers()))};
}

}  // namespace

std::optional<Cost::Decoder> DecoderCost(const Result& result, const Size& work) {
  try {
    return FindDecoder(result, work);
  } catch (const Error&) {
    return std::nullopt;  // A size is too large to compare, and a cache's never is.
  }
}

}  // namespace anfer::cost
