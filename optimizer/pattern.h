#pragma once

// The trees that rules match, and what their variables then stand for.

#include <array>
#include <span>
#include <vector>

#include "ir/module.h"

namespace anfer::optimizer {

class Editor;

struct Pattern {
  static constexpr int kMaxVariables = 10;
  enum class Kind : uint8_t {
    kOne,       // Any node. A variable that stands twice must be the same node.
    kMany,      // All the remaining operands.
    kCall,      // parts[0](parts[1]...), of a callee that is no primitive.
    kBuiltin,   // builtin(parts...)
    kOperator,  // id(parts...), in either order for Add and Mul. Only matches.
  };
  Kind kind = Kind::kOne;
  int variable = -1;
  ir::Builtin builtin = ir::Builtin::kOperator;
  ir::OpId id = op::kUnknown;
  std::vector<Pattern> parts;

  // Also binds the matched node to a variable.
  Pattern As(const Pattern& alias) && {
    variable = alias.variable;
    return std::move(*this);
  }
  // Whether it can match an application of the primitive, or with null a call of anything else.
  bool FitsCallee(const ir::Primitive* primitive) const {
    if (kind == Kind::kOne) return true;
    if (primitive == nullptr || kind == Kind::kCall)
      return primitive == nullptr && kind == Kind::kCall;
    return primitive->builtin == builtin && (kind != Kind::kOperator || primitive->id == id);
  }
  // False if it needs a primitive that the module lacks.
  bool MayOccurIn(const ir::Module& module) const;
};

inline Pattern One(int variable) { return {Pattern::Kind::kOne, variable}; }
inline Pattern Many(int variable) { return {Pattern::Kind::kMany, variable}; }

Pattern Compose(Pattern::Kind kind, ir::Builtin builtin, ir::OpId id,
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
Pattern Op(ir::OpId id, const Parts&... parts) {
  return Compose(Pattern::Kind::kOperator, ir::Builtin::kOperator, id, {&parts...});
}

// What a pattern's variables stand for. Matching only reads.
class Match {
 public:
  ir::NodeId operator[](const Pattern& one) const { return nodes_[one.variable]; }
  std::span<const ir::NodeId> All(const Pattern& many) const { return lists_[many.variable]; }

  // It looks into ONNX's operators only where Editor::OperatorOf allows.
  bool Try(const Editor& editor, const Pattern& pattern, ir::NodeId id);

 private:
  bool Bind(const Pattern& pattern, ir::NodeId id);
  bool TryOperands(const Editor& editor, const Pattern& pattern,
                   std::span<const ir::NodeId> operands);

  std::array<ir::NodeId, Pattern::kMaxVariables> nodes_;
  std::array<std::span<const ir::NodeId>, Pattern::kMaxVariables> lists_;
};

}  // namespace anfer::optimizer
