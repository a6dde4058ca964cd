#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "vm/backends.h"
#include "vm/scalars.h"

namespace anfer::vm {

// A slot of the current frame, or a constant.
struct Operand {
  uint32_t index : 30 = 0;
  uint32_t is_constant : 1 = 0;
  // The slot's last use moves its value out. So a frame holds nothing when it is left.
  uint32_t is_last : 1 = 0;
};

enum class Opcode : uint8_t {
  kScalar,    // target = scalar(a, b)
  kSelect,    // target = a ? b : c
  kApply,     // target = operations[index](list...): any one primitive, tuples and partials too
  kSegment,   // targets... = segments[index](list...)
  kCall,      // target = a(list...)
  kTailCall,  // The frame is replaced by that of a(list...).
  kJump,      // Likewise, where the arguments can be put into the first slots one after another.
  kBranch,    // A kSelect between two constants, which also does the kJump after it.
  kReturn,    // a
  kDrop,      // Frees the slot `target`.
  kEnter,     // For checking: a new run of a graph begins.
  kCheck,     // For checking: a must lie within the abstract value of `node`.
};

struct Instruction {
  Opcode opcode;
  ScalarOp scalar = ScalarOp::kNone;
  uint16_t settled = 0;  // Of a kJump: how many of the first arguments are in their slots already.
  uint32_t target = 0;
  Operand a;
  Operand b;
  Operand c;
  uint32_t first = 0;  // The list, in Bytecode::operands.
  uint32_t count = 0;
  uint32_t index = 0;
  ir::NodeId node;
};

// Linear code for a whole program. A function value's code is an index into `functions`. Immutable,
// so any number of threads can run it at once.
struct Bytecode {
  struct Function {
    uint32_t address = 0;
    uint32_t parameters = 0;  // They are the first slots.
    uint32_t slots = 0;
  };
  struct SegmentCall {
    std::shared_ptr<const CompiledSegment> compiled;
    std::shared_ptr<const specialize::TypedModule> program;  // Null for a region.
    std::span<const ir::NodeId> nodes;  // Those that the program's entry has copies of.
    std::vector<uint32_t> targets;
  };

  std::shared_ptr<const specialize::TypedModule> program;
  std::vector<Function> functions;
  std::vector<Instruction> instructions;
  std::vector<Operand> operands;
  std::vector<RuntimeValue> constants;
  std::vector<std::unique_ptr<Operation>> operations;
  std::vector<SegmentCall> segments;
};

// Consecutive applications of one graph that generated code runs, with all that they call.
struct CompiledRegion {
  std::span<const ir::NodeId> nodes;
  std::vector<ir::NodeId> inputs;
  std::vector<ir::NodeId> outputs;
  std::shared_ptr<const CompiledSegment> compiled;
};

struct CodegenOptions {
  std::string backend = "native";
  // Whether runs compare every value with what the analysis stated.
  bool checks = false;
  // Asked once for each operator that has no kernel. May give null.
  std::function<std::unique_ptr<Operation>(const ir::Primitive&)> find_kernel;
  // If set, it chooses regions first, and the back end gets the rest.
  std::function<std::vector<CompiledRegion>(const std::shared_ptr<const specialize::TypedModule>&)>
      find_regions = {};
};

// The program is specialized and compact. Throws ir::InputError, naming all operators that neither
// the back end nor the VM can run.
Bytecode GenerateCode(const std::shared_ptr<const specialize::TypedModule>& program,
                      Backends& backends, const CodegenOptions& options = {});

}  // namespace anfer::vm
