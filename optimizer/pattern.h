#pragma once

// Rewrites as equations:
//
//   const Pattern f = One(0), xs = Many(1), ys = Many(2);
//   const Rule rule = {Call(Partial(f, xs), ys), Call(f, xs, ys)};

#include <array>
#include <functional>
#include <span>
#include <string_view>
#include <variant>
#include <vector>

#include "optimizer/rewriter.h"

namespace anfer::optimizer {

struct Pattern {
  static constexpr int kMaxVariables = 10;
  enum class Kind : uint8_t {
    kOne,       // Any node. A variable that stands twice must be the same node.
    kMany,      // All the remaining operands.
    kCall,      // parts[0](parts[1]...), of a callee that is no primitive.
    kBuiltin,   // builtin(parts...)
    kOperator,  // name(parts...), of ai.onnx, in either order for Add and Mul. Only matches.
  };
  Kind kind = Kind::kOne;
  int variable = -1;
  ir::Builtin builtin = ir::Builtin::kOperator;
  std::string_view name;
  std::vector<Pattern> parts;

  // Also binds the matched node to a variable.
  Pattern As(const Pattern& alias) && {
    variable = alias.variable;
    return std::move(*this);
  }
};

inline Pattern One(int variable) { return {Pattern::Kind::kOne, variable}; }
inline Pattern Many(int variable) { return {Pattern::Kind::kMany, variable}; }

Pattern Compose(Pattern::Kind kind, ir::Builtin builtin, std::string_view name,
                std::initializer_list<const Pattern*> parts);

template <typename... Parts>
Pattern Call(const Parts&... parts) {
  return Compose(Pattern::Kind::kCall, ir::Builtin::kOperator, {}, {&parts...});
}
template <typename... Parts>
Pattern Apply(ir::Builtin builtin, const Parts&... parts) {
  return Compose(Pattern::Kind::kBuiltin, builtin, {}, {&parts...});
}
template <typename... Parts>
Pattern Partial(const Parts&... parts) {
  return Apply(ir::Builtin::kPartial, parts...);
}
template <typename... Parts>
Pattern Op(std::string_view name, const Parts&... parts) {
  return Compose(Pattern::Kind::kOperator, ir::Builtin::kOperator, name, {&parts...});
}

// What a pattern's variables stand for. Matching only reads.
class Match {
 public:
  // Whether a pattern may look into an application. If null, it may look into all.
  using Filter = const std::function<bool(ir::NodeId)>*;

  explicit Match(Filter is_open = nullptr) : is_open_(is_open) {}

  ir::NodeId operator[](const Pattern& one) const { return nodes_[one.variable]; }
  std::span<const ir::NodeId> All(const Pattern& many) const { return lists_[many.variable]; }

  bool Try(const ir::Module& module, const Pattern& pattern, ir::NodeId id);

 private:
  Filter is_open_;
  std::array<ir::NodeId, Pattern::kMaxVariables> nodes_;
  std::array<std::span<const ir::NodeId>, Pattern::kMaxVariables> lists_;
};

struct Rule {
  // May decline with the invalid id, and must then have changed nothing.
  using Build = std::function<ir::NodeId(const Match&)>;

  Pattern from;
  std::variant<Pattern, Build> to;
  std::function<bool(const Match&)> when;
};

// The replacement that the first rule to apply gives for the rewriter's root, or the invalid id.
ir::NodeId ApplyFirst(Rewriter& rewriter, std::span<const Rule> rules,
                      Match::Filter is_open = nullptr);
// Applies the rules throughout the program. Whether any applied.
bool ApplyRules(Rewriter& rewriter, std::span<const Rule> rules);

}  // namespace anfer::optimizer
