#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "ir/op_id.h"
#include "ir/tensor_literal.h"
#include "ir/type.h"

namespace anfer::ir {

// Primitives that the engine and the VM know by themselves. All others are kOperator: tensor
// operators, which have a rule and a kernel. docs/text-format.md gives the operands of each.
enum class Builtin : uint8_t {
  kOperator,
  kTuple,
  kGetItem,
  kKeyword,
  kPartial,
  kSwitch,
  kSwitchLayer,
  kDispatch,
  kRef,
  kLoad,
  kAssign,
  kPrint,
  kAssert,
  kDepend,
  kUpdateState,
  kOrder,
  kFail,
  // ONNX's higher-order operators. The body comes first, then ONNX's own operands. A body always
  // returns a tuple.
  kLoop,
  kScan,
  kSequenceMap,
};

constexpr OpId IdOf(Builtin builtin) { return static_cast<OpId>(builtin); }

// A set of effect kinds.
enum class Effects : uint8_t { kNone = 0, kMemory = 1, kIo = 2, kBoth = 3 };
constexpr Effects operator|(Effects a, Effects b) {
  return static_cast<Effects>(static_cast<uint8_t>(a) | static_cast<uint8_t>(b));
}
constexpr bool Has(Effects set, Effects kind) {
  return (static_cast<uint8_t>(set) & static_cast<uint8_t>(kind)) != 0;
}

using AttributeValue =
    std::variant<int64_t, float, std::string, TensorLiteral, Type, std::vector<int64_t>,
                 std::vector<float>, std::vector<std::string>, std::vector<TensorLiteral>>;

struct Attribute {
  std::string name;
  AttributeValue value;
};

// The newest ai.onnx operator set that anfer knows.
inline constexpr int kNewestOpset = 28;
// The newest one that has been compared with it. Operators that did not change are known there too.
inline constexpr int kNewestComparedOpset = 29;

// The domain of anfer's own operators, which docs/text-format.md lists.
inline constexpr std::string_view kIntrinsics = "anfer";

struct Signature;

// An operation with all its static parameters. A module holds each distinct one once.
struct Primitive {
  std::string domain;  // Empty for ai.onnx and the builtins.
  std::string name;
  int version = 0;  // Of the imported operator set. 0 for the lower-case builtins.
  // One output is the result itself; several are a tuple. An omitted operand is `none`.
  int outputs = 1;
  std::vector<Attribute> attributes;

  // Resolved() derives the rest from the above, and Module::AddPrimitive calls it. Code compares
  // `id`, never `name`.
  Builtin builtin = Builtin::kOperator;
  // Whether the registry knows all that it means: its version, the name of each attribute, and each
  // value that chooses a mode. Any other primitive has no kernel and no rewrite.
  bool is_listed = false;
  // Whether its attributes are all in the signature, of the right types, and none is missing.
  bool attributes_fit = false;
  OpId id = op::kUnknown;
  const Signature* signature = nullptr;  // Of its version. Null for builtins and unknown operators.

  const AttributeValue* Find(std::string_view attribute) const;
  int64_t Int(std::string_view attribute, int64_t otherwise = 0) const;
  // An integer attribute, or item `at` of a list of them; 0 if there is none.
  int64_t IntAt(std::string_view attribute, size_t at) const;
  // "Relu" or "com.microsoft::FastGelu".
  std::string QualifiedName() const;
  // Bytes that are equal for two primitives, of any modules, only if they mean the same.
  std::string Fingerprint() const;
};

// The primitive after looking up its name in the registry.
Primitive Resolved(Primitive primitive);
// A resolved primitive. An ai.onnx operator is of operator set `opset`; any other, of its newest.
Primitive MakePrimitive(OpId id, int opset = kNewestOpset, std::vector<Attribute> attributes = {},
                        int outputs = 1);

std::optional<Builtin> FindBuiltin(std::string_view name);
std::string_view NameOf(Builtin builtin);
Effects EffectsOf(Builtin builtin);
Effects EffectsOf(const Primitive& primitive);
// Whether the operator has the note `_view`, and so gives a view of its first operand's memory.
bool GivesView(const Primitive& primitive);
bool IsHigherOrder(Builtin builtin);

}  // namespace anfer::ir
