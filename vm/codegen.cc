#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <utility>

#include "ir/hash_tables.h"
#include "vm/bytecode.h"
#include "vm/partition.h"
#include "vm/segment.h"

namespace anfer::vm {
namespace {

using ir::Builtin;
using ir::GraphId;
using ir::NodeId;
using specialize::TypedModule;

class Generator {
 public:
  Generator(const std::shared_ptr<const TypedModule>& program, Backends& backends,
            const CodegenOptions& options)
      : program_(*program),
        module_(program->module()),
        backends_(backends),
        backend_(backends.Find(options.backend)),
        checks_(options.checks),
        find_kernel_(options.find_kernel),
        converter_(program),
        code_{.program = program},
        places_(module_.node_count()),
        is_placed_(module_.node_count(), false) {
    code_.operations.resize(module_.primitive_count());
    if (!options.find_regions || checks_) return;
    for (CompiledRegion& region : options.find_regions(program))
      regions_[region.nodes[0]] = std::move(region);
  }

  Bytecode Run() && {
    for (GraphId graph{0}; graph.index < module_.graph_count(); ++graph.index) Generate(graph);
    if (missing_.empty()) return std::move(code_);
    std::string names;
    for (const std::string& name : missing_) names += (names.empty() ? "" : ", ") + name;
    throw ir::InputError("no-kernel", module_.PlaceOf(first_missing_),
                         "cannot run: no kernel for " + names);
  }

 private:
  Operand OperandOf(NodeId node) {
    if (is_placed_[node.index]) return places_[node.index];
    const ir::Constant* constant = module_.AsConstant(node);
    if (constant == nullptr || constant->kind == ir::Constant::Kind::kPrimitive) {
      throw ir::InputError("needs-specializing", module_.PlaceOf(node),
                           "only a specialized program can be run");
    }
    Place(node, {static_cast<uint32_t>(code_.constants.size()), 1});
    code_.constants.push_back(ValueOfConstant(module_, *constant, code_.program));
    return places_[node.index];
  }

  void Place(NodeId node, Operand operand) {
    places_[node.index] = operand;
    is_placed_[node.index] = true;
  }

  uint32_t NewSlot(NodeId node) {
    const analysis::AbstractValue& type = program_.TypeOf(node);
    holds_object_.push_back(!type.is_scalar && type.kind != analysis::ValueKind::kNone &&
                            type.kind != analysis::ValueKind::kToken);
    Place(node, {static_cast<uint32_t>(holds_object_.size() - 1)});
    return holds_object_.size() - 1;
  }

  Instruction& Emit(Opcode opcode, NodeId node, std::span<const NodeId> list = {}) {
    Instruction instruction{.opcode = opcode,
                            .first = static_cast<uint32_t>(code_.operands.size()),
                            .count = static_cast<uint32_t>(list.size()),
                            .node = node};
    for (const NodeId operand : list) code_.operands.push_back(OperandOf(operand));
    return body_.emplace_back(instruction);
  }

  void EmitCheck(NodeId node) {
    if (checks_) Emit(Opcode::kCheck, node).a = OperandOf(node);
  }

  void Generate(GraphId id) {
    const ir::Graph& graph = module_[id];
    body_.clear();
    holds_object_.clear();
    for (const ir::Parameter& parameter : graph.parameters) NewSlot(parameter.node);
    if (checks_) Emit(Opcode::kEnter, {});
    for (const ir::Parameter& parameter : graph.parameters) EmitCheck(parameter.node);
    for (std::span<const NodeId> rest = graph.body; !rest.empty();) {
      const auto next = std::find_if(rest.begin(), rest.end(),
                                     [&](NodeId node) { return regions_.contains(node); });
      for (const Part& part : Partition(program_, {rest.begin(), next}, *backend_, checks_)) {
        part.is_segment ? GenerateSegment(part) : GenerateCut(part.nodes[0]);
      }
      if (next == rest.end()) break;
      const CompiledRegion& region = regions_.at(*next);
      EmitSegment({region.compiled, nullptr, region.nodes}, region.inputs, region.outputs);
      rest = rest.subspan(next - rest.begin() + region.nodes.size());
    }

    const Operand result = OperandOf(graph.result);
    const auto last = std::find_if(body_.rbegin(), body_.rend(), [](const Instruction& each) {
      return each.opcode != Opcode::kCheck;
    });
    if (last != body_.rend() && last->opcode == Opcode::kCall && result.is_constant == 0 &&
        last->target == result.index && (!checks_ || id != module_.entry())) {
      last->opcode = Opcode::kTailCall;
      body_.erase(last.base(), body_.end());
    } else {
      Emit(Opcode::kReturn, graph.result).a = result;
    }
    code_.functions.push_back({static_cast<uint32_t>(code_.instructions.size()),
                               static_cast<uint32_t>(graph.parameters.size()),
                               static_cast<uint32_t>(holds_object_.size())});
    AppendWithLifetimes(graph.parameters.size());
  }

  void GenerateSegment(const Part& part) {
    const Segment segment = converter_.Convert(part.nodes, checks_);
    EmitSegment(
        {backends_.Convert(backend_, segment.program, part.target), segment.program, part.nodes},
        segment.inputs, segment.outputs);
  }

  void EmitSegment(Bytecode::SegmentCall call, std::span<const NodeId> inputs,
                   std::span<const NodeId> outputs) {
    Emit(Opcode::kSegment, call.nodes[0], inputs).index = code_.segments.size();
    for (const NodeId output : outputs) call.targets.push_back(NewSlot(output));
    code_.segments.push_back(std::move(call));
    for (const NodeId output : outputs) EmitCheck(output);
  }

  void GenerateCut(NodeId id) {
    const ir::Node& node = module_[id];
    const std::span<const NodeId> operands = ValueOperands(module_, id);
    // The code's own order does what these ask for.
    if (module_.Applies(id, Builtin::kDepend) || module_.Applies(id, Builtin::kUpdateState)) {
      return Place(id, OperandOf(operands[0]));
    }
    if (module_.Applies(id, Builtin::kOrder)) {
      Place(id, {static_cast<uint32_t>(code_.constants.size()), 1});
      code_.constants.emplace_back();
      return;
    }
    const ir::Primitive* primitive = module_.AsPrimitive(node.callee());
    const ScalarOp scalar = primitive != nullptr ? ScalarOpOf(*primitive) : ScalarOp::kNone;
    const auto is_scalar = [&](NodeId operand) { return program_.TypeOf(operand).is_scalar; };
    if (primitive == nullptr) {
      Emit(Opcode::kCall, id, operands).a = OperandOf(node.callee());
    } else if (primitive->builtin == Builtin::kSwitch && operands.size() == 3) {
      Instruction& select = Emit(Opcode::kSelect, id);
      select.a = OperandOf(operands[0]);
      select.b = OperandOf(operands[1]);
      select.c = OperandOf(operands[2]);
    } else if (scalar != ScalarOp::kNone && operands.size() == (IsUnary(scalar) ? 1 : 2) &&
               std::all_of(operands.begin(), operands.end(), is_scalar)) {
      Instruction& arithmetic = Emit(Opcode::kScalar, id);
      arithmetic.scalar = scalar;
      arithmetic.a = OperandOf(operands.front());
      arithmetic.b = OperandOf(operands.back());
    } else {
      Emit(Opcode::kApply, id, operands).index = OperationOf(id);
    }
    body_.back().target = NewSlot(id);
    EmitCheck(id);
  }

  uint32_t OperationOf(NodeId apply) {
    const ir::PrimitiveId primitive = module_.AsConstant(module_[apply].callee())->primitive();
    std::unique_ptr<Operation>& operation = code_.operations[primitive.index];
    if (operation == nullptr) operation = PrepareOperation(module_[primitive]);
    if (operation == nullptr && find_kernel_) operation = find_kernel_(module_[primitive]);
    if (operation == nullptr) {
      if (missing_.empty()) first_missing_ = apply;
      missing_.insert(module_[primitive].QualifiedName());
    }
    return primitive.index;
  }

  // Walks the function backwards, marking last uses and dropping what has none.
  void AppendWithLifetimes(size_t parameter_count) {
    std::vector<bool> is_needed(holds_object_.size(), false);
    std::vector<Instruction> reversed;
    const auto drop_if_unused = [&](uint32_t slot) {
      if (!is_needed[slot] && holds_object_[slot])
        reversed.push_back({.opcode = Opcode::kDrop, .target = slot});
    };
    const auto use = [&](Operand& operand) {
      if (operand.is_constant != 0) return;
      operand.is_last = !is_needed[operand.index] && holds_object_[operand.index] ? 1 : 0;
      is_needed[operand.index] = true;
    };
    for (auto instruction = body_.rbegin(); instruction != body_.rend(); ++instruction) {
      const Opcode opcode = instruction->opcode;
      if (opcode == Opcode::kSegment) {
        for (const uint32_t slot : code_.segments[instruction->index].targets) drop_if_unused(slot);
      } else if (opcode == Opcode::kSelect || opcode == Opcode::kApply || opcode == Opcode::kCall) {
        drop_if_unused(instruction->target);
      }
      // The machine takes a, b, c and then the list.
      for (uint32_t at = instruction->count; at-- > 0;)
        use(code_.operands[instruction->first + at]);
      if (opcode == Opcode::kSelect) use(instruction->c);
      if (opcode == Opcode::kSelect || opcode == Opcode::kScalar) use(instruction->b);
      if (opcode != Opcode::kApply && opcode != Opcode::kSegment && opcode != Opcode::kEnter)
        use(instruction->a);
      reversed.push_back(*instruction);
    }
    for (uint32_t slot = 0; slot < parameter_count; ++slot) drop_if_unused(slot);
    if (reversed[0].opcode == Opcode::kTailCall)
      Shorten(reversed[0], reversed.size() > 1 ? &reversed[1] : nullptr);
    code_.instructions.insert(code_.instructions.end(), reversed.rbegin(), reversed.rend());
  }

  // Makes a jump of a tail call in which no argument lies in a slot that an earlier one overwrites.
  void Shorten(Instruction& call, Instruction* previous) const {
    const std::span<const Operand> arguments =
        std::span(code_.operands).subspan(call.first, call.count);
    for (uint32_t at = 0; at < call.count; ++at) {
      if (arguments[at].is_constant == 0 && arguments[at].index < at) return;
      const bool is_settled = arguments[at].is_constant == 0 && arguments[at].index == at;
      if (is_settled && call.settled == at && at < UINT16_MAX) ++call.settled;
    }
    call.opcode = Opcode::kJump;
    const auto is_callee = [&](Operand each) {
      return each.is_constant == 0 && each.index == call.a.index;
    };
    if (previous != nullptr && previous->opcode == Opcode::kSelect && call.a.is_constant == 0 &&
        previous->target == call.a.index && previous->b.is_constant != 0 &&
        previous->c.is_constant != 0 &&
        std::none_of(arguments.begin(), arguments.end(), is_callee)) {
      previous->opcode = Opcode::kBranch;
    }
  }

  const TypedModule& program_;
  const ir::Module& module_;
  Backends& backends_;
  std::shared_ptr<const Backend> backend_;
  bool checks_;
  const decltype(CodegenOptions::find_kernel)& find_kernel_;
  SegmentConverter converter_;
  ir::HashMap<NodeId, CompiledRegion> regions_;  // By their first nodes.
  Bytecode code_;
  std::vector<Operand> places_;
  std::vector<bool> is_placed_;
  std::set<std::string> missing_;
  NodeId first_missing_;
  // Of the current function.
  std::vector<Instruction> body_;
  std::vector<bool> holds_object_;
};

}  // namespace

Bytecode GenerateCode(const std::shared_ptr<const TypedModule>& program, Backends& backends,
                      const CodegenOptions& options) {
  try {
    return Generator(program, backends, options).Run();
  } catch (const KernelError& error) {
    throw ir::InputError("no-kernel", program->module().PlaceOf(ir::LocationId{}),
                         fmt::format("cannot run: {}", error.what()));
  }
}

}  // namespace anfer::vm
