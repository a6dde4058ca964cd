#include "vm/machine.h"

#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <memory>
#include <utility>

#include "platform/compiler.h"
#include "vm/checker.h"
#include "vm/interpreter.h"

namespace anfer::vm {
namespace {

using Kind = RuntimeValue::Kind;

constexpr uint32_t kCallsBetweenPolls = 1 << 12;

// A slot that an instruction writes holds no object, so there is nothing to release.
ANFER_ALWAYS_INLINE inline bool Set(RuntimeValue* slot, RuntimeValue value) {
  std::construct_at(slot, std::move(value));
  return true;
}

// The commonest cases, without a call. False leaves the rest, and every error, to ApplyScalarOp.
ANFER_ALWAYS_INLINE inline bool Compute(ScalarOp op, const RuntimeValue& a, const RuntimeValue& b,
                                        RuntimeValue* slot) {
  const bool are_integers = a.kind() == Kind::kInt && b.kind() == Kind::kInt;
  const auto are_floats = [&] { return a.kind() == Kind::kFloat && b.kind() == Kind::kFloat; };
  const int64_t x = a.integer();
  const int64_t y = b.integer();
  const auto on_floats = [&](auto operation) {
    return are_floats() && Set(slot, RuntimeValue::Float(operation(a.real(), b.real())));
  };
  const auto compare = [&](auto test) {
    if (are_integers) return Set(slot, RuntimeValue::Bool(test(x, y)));
    return are_floats() && Set(slot, RuntimeValue::Bool(test(a.real(), b.real())));
  };
  // Dividing 32 bits takes a third of the time.
  const auto on_words = [&](auto operation) {
    return are_integers && y != 0 && ((x | y) >> 32) == 0 &&
           Set(slot,
               RuntimeValue::Int(operation(static_cast<uint32_t>(x), static_cast<uint32_t>(y))));
  };
  int64_t exact = 0;
  switch (op) {
    case ScalarOp::kAdd:
      if (!are_integers) return on_floats(std::plus());
      return !platform::AddOverflows(x, y, &exact) && Set(slot, RuntimeValue::Int(exact));
    case ScalarOp::kSub:
      if (!are_integers) return on_floats(std::minus());
      return !platform::SubtractOverflows(x, y, &exact) && Set(slot, RuntimeValue::Int(exact));
    case ScalarOp::kMul:
      if (!are_integers) return on_floats(std::multiplies());
      return !platform::MultiplyOverflows(x, y, &exact) && Set(slot, RuntimeValue::Int(exact));
    case ScalarOp::kDiv:
    case ScalarOp::kDivide:
      return b.real() != 0 && on_floats(std::divides());
    case ScalarOp::kMod:
      return on_words(std::modulus());
    case ScalarOp::kFloorDiv:
      return on_words(std::divides());
    case ScalarOp::kEqual:
      return compare(std::equal_to());
    case ScalarOp::kLess:
      return compare(std::less());
    case ScalarOp::kLessOrEqual:
      return compare(std::less_equal());
    case ScalarOp::kGreater:
      return compare(std::greater());
    case ScalarOp::kGreaterOrEqual:
      return compare(std::greater_equal());
    case ScalarOp::kNot:
      return a.kind() == Kind::kBool && Set(slot, RuntimeValue::Bool(x == 0));
    case ScalarOp::kToFloat:
      return Set(slot, RuntimeValue::Float(a.real()));
    default:
      return false;
  }
}

class Machine {
 public:
  Machine(const Bytecode& code, RunContext& context)
      : code_(code), module_(code.program->module()), context_(context), checker_(*code.program) {}

  RuntimeValue Run(std::vector<std::optional<RuntimeValue>> arguments) {
    const ir::Graph& entry = module_[module_.entry()];
    stack_.resize(entry.parameters.size());
    arguments.resize(std::max(arguments.size(), entry.parameters.size()));
    if (arguments.size() > entry.parameters.size()) {
      Fail({}, "bad-argument",
           fmt::format("the program takes {} arguments", entry.parameters.size()));
    }
    checker_.Enter(0);
    for (size_t at = 0; at < arguments.size(); ++at)
      stack_[at] = Accept(entry.parameters[at], std::move(arguments[at]));
    // Again, for the formulas whose names later arguments have shown.
    for (size_t at = 0; at < arguments.size(); ++at) Accept(entry.parameters[at], stack_[at]);
    return RunUnchecked(module_.entry(), std::move(stack_));
  }

  RuntimeValue RunUnchecked(ir::GraphId graph, std::vector<RuntimeValue> arguments) {
    const Bytecode::Function& function = code_.functions[graph.index];
    stack_ = std::move(arguments);
    stack_.resize(std::max<size_t>(function.slots, kLeastStack));
    const Instruction* next = &code_.instructions[function.address];
    try {
      return Loop(next, function.slots);
    } catch (const RunError& error) {
      Fail(NodeInSegment(*next, error.node()), "run-failed", error.what(), error.cause());
    } catch (const KernelError& error) {
      Fail(next->node, "run-failed", error.what(), error.cause());
    }
  }

 private:
  struct Frame {
    const Instruction* call;
    uint32_t slots;  // Of the caller.
  };

  [[noreturn]] void Fail(ir::NodeId node, std::string code, std::string message,
                         std::string cause = {}) const {
    throw ir::InputError(
        {.code = std::move(code),
         .place = node.valid() ? module_.PlaceOf(node) : module_.PlaceOf(ir::LocationId{}),
         .message = std::move(message),
         .cause = std::move(cause)});
  }

  ir::NodeId NodeInSegment(const Instruction& instruction, ir::NodeId copy) const {
    if (instruction.opcode != Opcode::kSegment) return instruction.node;
    const Bytecode::SegmentCall& segment = code_.segments[instruction.index];
    const ir::Module& module = segment.program->module();
    const std::vector<ir::NodeId>& body = module[module.entry()].body;
    const size_t at = std::find(body.begin(), body.end(), copy) - body.begin();
    return at < segment.nodes.size() ? segment.nodes[at] : instruction.node;
  }

  RuntimeValue Accept(const ir::Parameter& parameter, std::optional<RuntimeValue> given) {
    const std::string_view name = module_[parameter.node].name;
    if (!given && !parameter.default_value.valid()) {
      Fail(parameter.node, "bad-argument", fmt::format("no value is given for '{}'", name));
    }
    RuntimeValue value =
        given
            ? *std::move(given)
            : ValueOfConstant(module_, *module_.AsConstant(parameter.default_value), code_.program);
    // Numbers are weakly typed here too.
    const analysis::AbstractValue& type = code_.program->TypeOf(parameter.node);
    if (type.kind == analysis::ValueKind::kTensor && type.dtype != ir::DType::kUnknown) {
      if (value.is_scalar() && ir::PromoteWeak(type.dtype, AsTensor(value).dtype()) == type.dtype) {
        value = RuntimeValue::Of(Cast(AsTensor(value), type.dtype));
      }
      const bool is_number = value.kind() == Kind::kTensor && value.tensor().rank() == 0;
      if (type.is_scalar && is_number && value.tensor().dtype() == type.dtype)
        value = AsScalar(value.tensor());
    }
    if (!checker_.Covers(0, code_.program->ValueOf(parameter.node), value)) {
      Fail(parameter.node, "bad-argument",
           fmt::format("'{}' must be {}, in agreement with the other arguments, but is {}", name,
                       code_.program->Describe(parameter.node), ToText(value, 0)));
    }
    return value;
  }

  const RuntimeValue& Peek(const RuntimeValue* frame, Operand operand) const {
    return (operand.is_constant != 0 ? code_.constants.data() : frame)[operand.index];
  }

  ANFER_ALWAYS_INLINE RuntimeValue Take(RuntimeValue* frame, Operand operand) const {
    if (operand.is_last != 0) return std::move(frame[operand.index]);
    return Peek(frame, operand);
  }

  void TakeList(RuntimeValue* frame, const Instruction& instruction) {
    for (uint32_t at = 0; at < instruction.count; ++at) {
      operands_.push_back(Take(frame, code_.operands[instruction.first + at]));
    }
  }

  // Gives the first instruction that is not one of Compute's.
  ANFER_ALWAYS_INLINE const Instruction* RunScalars(RuntimeValue* frame,
                                                    const Instruction* next) const {
    const RuntimeValue* const constants = code_.constants.data();
    const auto peek = [&](Operand operand) -> const RuntimeValue& {
      return (operand.is_constant != 0 ? constants : frame)[operand.index];
    };
    while (next->opcode == Opcode::kScalar &&
           Compute(next->scalar, peek(next->a), peek(next->b), frame + next->target))
      ++next;
    return next;
  }

  ANFER_ALWAYS_INLINE void Select(RuntimeValue* frame, const Instruction& select) const {
    const RuntimeValue& condition = Peek(frame, select.a);
    const bool holds =
        condition.kind() == Kind::kBool ? condition.integer() != 0 : AsCondition(condition);
    frame[select.target] = Peek(frame, holds ? select.b : select.c);
    if (select.a.is_last != 0) frame[select.a.index] = {};
    if (select.b.is_last != 0) frame[select.b.index] = {};
    if (select.c.is_last != 0) frame[select.c.index] = {};
  }

  void RunSegment(RuntimeValue* frame, const Instruction& instruction) {
    const Bytecode::SegmentCall& segment = code_.segments[instruction.index];
    TakeList(frame, instruction);
    results_.resize(segment.targets.size());
    segment.compiled->Run(operands_, results_, context_);
    operands_.clear();
    for (size_t at = 0; at < results_.size(); ++at)
      frame[segment.targets[at]] = std::move(results_[at]);
  }

  void Check(const Instruction& instruction, const RuntimeValue& value) {
    if (context_.observe) context_.observe(instruction.node, value);
    if (checker_.Covers(frames_.size(), code_.program->ValueOf(instruction.node), value)) return;
    Fail(instruction.node, "check-failed",
         fmt::format("the analysis stated {}, but the value is {}",
                     code_.program->Describe(instruction.node), ToText(value, 8)));
  }

  // Puts a kJump's arguments in place, and gives its callee; or null, with nothing changed, if that
  // binds values, needs more stack, or it is time to poll.
  ANFER_ALWAYS_INLINE const Bytecode::Function* Jump(RuntimeValue* frame,
                                                     const RuntimeValue& callee,
                                                     const Instruction& jump) {
    if (callee.kind() != Kind::kCode || callee.code() >= function_count_) return nullptr;
    const Bytecode::Function& function = code_.functions[callee.code()];
    if (function.parameters != jump.count ||
        frame + function.slots > stack_.data() + stack_.size() ||
        (calls_ + 1) % kCallsBetweenPolls == 0) {
      return nullptr;
    }
    ++calls_;
    const Operand* operands = code_.operands.data() + jump.first;
    for (uint32_t at = jump.settled; at < jump.count; ++at) {
      if (operands[at].is_constant != 0 || operands[at].index != at)
        frame[at] = Take(frame, operands[at]);
    }
    return &function;
  }

  // Puts the bound values and the arguments above the frame, and makes room for the callee there.
  ANFER_ALWAYS_INLINE const Bytecode::Function& Prepare(RuntimeValue*& frame, uint32_t slots,
                                                        const Instruction& call) {
    const RuntimeValue callee = Take(frame, call.a);
    const std::span<const RuntimeValue> bound = callee.items();
    if (!callee.is_function() || callee.code() >= function_count_ ||
        bound.size() + call.count != code_.functions[callee.code()].parameters) {
      throw KernelError("this value cannot be called with these arguments");
    }
    const Bytecode::Function& function = code_.functions[callee.code()];
    const size_t base = frame - stack_.data();
    if (base + slots + function.slots > stack_.size()) {
      stack_.resize(2 * (base + slots + function.slots));
      frame = stack_.data() + base;
    }
    RuntimeValue* above = frame + slots;
    for (const RuntimeValue& value : bound) *above++ = value;
    const Operand* operands = code_.operands.data() + call.first;
    for (uint32_t at = 0; at < call.count; ++at) Set(above + at, Take(frame, operands[at]));
    if (++calls_ % kCallsBetweenPolls == 0 && context_.should_stop && context_.should_stop()) {
      Fail(call.node, "cancelled", "the run was cancelled");
    }
    return function;
  }

  // `current` is the instruction at fault if it throws.
  ANFER_NOINLINE RuntimeValue Loop(const Instruction*& current, uint32_t slots) {
    const Instruction* next = current;
    for (RuntimeValue* frame = stack_.data();;) {
      const Instruction& now = *next;
      current = next;
      switch (now.opcode) {
        case Opcode::kScalar:
          next = RunScalars(frame, next);
          if (next->opcode != Opcode::kScalar) continue;
          current = next;
          frame[next->target] =
              ApplyScalarOp(next->scalar, Peek(frame, next->a), Peek(frame, next->b));
          break;
        case Opcode::kBranch:
          if (const RuntimeValue& flag = Peek(frame, now.a); flag.kind() == Kind::kBool) {
            const RuntimeValue& callee =
                code_.constants[(flag.integer() != 0 ? now.b : now.c).index];
            if (const Bytecode::Function* target = Jump(frame, callee, next[1])) {
              slots = target->slots;
              next = code_.instructions.data() + target->address;
              continue;
            }
          }
          [[fallthrough]];
        case Opcode::kSelect:
          Select(frame, now);
          break;
        case Opcode::kApply:
          TakeList(frame, now);
          frame[now.target] = code_.operations[now.index]->Run(operands_, context_);
          operands_.clear();
          break;
        case Opcode::kSegment:
          RunSegment(frame, now);
          break;
        case Opcode::kJump:
          if (const Bytecode::Function* target = Jump(frame, Peek(frame, now.a), now)) {
            slots = target->slots;
            next = code_.instructions.data() + target->address;
            continue;
          }
          [[fallthrough]];
        case Opcode::kTailCall:
        case Opcode::kCall: {
          const Bytecode::Function& callee = Prepare(frame, slots, now);
          if (now.opcode != Opcode::kCall) {
            for (uint32_t at = 0; at < callee.parameters; ++at)
              frame[at] = std::move(frame[slots + at]);
          } else if (frames_.size() < context_.max_depth) {
            frames_.push_back({next, slots});
            frame += slots;
          } else {
            Fail(now.node, "limit",
                 fmt::format("calls nest more than {} deep; --max-depth raises the limit",
                             context_.max_depth),
                 "call-depth");
          }
          slots = callee.slots;
          next = code_.instructions.data() + callee.address;
          continue;
        }
        case Opcode::kReturn: {
          RuntimeValue result = Take(frame, now.a);
          if (frames_.empty()) return result;
          next = frames_.back().call;
          slots = frames_.back().slots;
          frames_.pop_back();
          frame -= slots;
          frame[next->target] = std::move(result);
          break;
        }
        case Opcode::kDrop:
          frame[now.target] = {};
          break;
        case Opcode::kEnter:
          checker_.Enter(frames_.size());
          break;
        case Opcode::kCheck:
          Check(now, Take(frame, now.a));
          break;
      }
      ++next;
    }
  }

  const Bytecode& code_;
  const ir::Module& module_;
  RunContext& context_;
  Checker checker_;
  std::vector<RuntimeValue> stack_;
  std::vector<Frame> frames_;
  std::vector<RuntimeValue> operands_;
  std::vector<RuntimeValue> results_;
  size_t function_count_ = code_.functions.size();
  uint32_t calls_ = 0;
};

}  // namespace

RuntimeValue Run(const Bytecode& code, std::vector<std::optional<RuntimeValue>> arguments,
                 RunContext& context) {
  return Machine(code, context).Run(std::move(arguments));
}

RuntimeValue RunUnchecked(const Bytecode& code, std::vector<RuntimeValue> arguments,
                          RunContext& context) {
  return CallUnchecked(code, code.program->module().entry(), std::move(arguments), context);
}

RuntimeValue CallUnchecked(const Bytecode& code, ir::GraphId graph,
                           std::vector<RuntimeValue> arguments, RunContext& context) {
  return Machine(code, context).RunUnchecked(graph, std::move(arguments));
}

}  // namespace anfer::vm
