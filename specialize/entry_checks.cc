#include "specialize/entry_checks.h"

#include <algorithm>
#include <utility>

#include "analysis/symbolic/format.h"
#include "ir/builder.h"
#include "ir/hash_tables.h"

namespace anfer::specialize {
namespace {

using analysis::ConditionNode;
using analysis::SizeId;
using analysis::SizeNode;
using ir::NodeId;

ir::Type WithSizesBound(ir::Type type, const analysis::Domain& domain, ValueId id) {
  const analysis::AbstractValue& value = domain[id];
  if (type.kind == ir::Type::Kind::kList || type.kind == ir::Type::Kind::kMap) return type;
  for (size_t axis = 0; axis < std::min(type.dims.size(), value.dims.size()); ++axis) {
    const SizeId size = value.dims[axis];
    if (const std::optional<int64_t> number = domain.sizes().AsConstant(size)) {
      type.dims[axis] = {.kind = ir::Dim::Kind::kNumber, .number = *number};
    } else if (size.valid()) {
      const bool is_name = domain.sizes().AsSymbol(size) != nullptr;
      type.dims[axis] = {.kind = is_name ? ir::Dim::Kind::kName : ir::Dim::Kind::kFormula,
                         .text = FormatSize(domain.sizes(), size)};
    }
  }
  for (size_t at = 0; at < std::min(type.children.size(), value.children.size()); ++at) {
    type.children[at] = WithSizesBound(std::move(type.children[at]), domain, value.children[at]);
  }
  return type;
}

// Writes the code that computes formulas and conditions from the entry's parameters.
class FormulaWriter {
 public:
  explicit FormulaWriter(TypedModule& program)
      : program_(program),
        sizes_(program.domain().sizes()),
        build_(program.module(), program.module().entry()) {}

  void Assert(analysis::ConditionId fact) {
    Check(Condition(fact), "the program was specialized for " + FormatCondition(sizes_, fact));
  }

 private:
  void Check(NodeId test, const std::string& message) {
    const NodeId check = build_.Apply(ir::Builtin::kAssert, {test, build_.String(message)});
    program_.SetFacts(check, {analysis::kNone, true});
  }

  NodeId Op(ir::OpId id, std::initializer_list<NodeId> operands,
            ir::DType dtype = ir::DType::kInt64) {
    const NodeId node = build_.Op(id, operands);
    program_.SetFacts(node, {program_.domain().values.UnrankedTensor(dtype), true});
    return node;
  }

  NodeId Condition(analysis::ConditionId id) {
    constexpr ir::DType kBool = ir::DType::kBool;
    const ConditionNode& condition = sizes_[id];
    if (condition.size.valid()) {
      const bool is_order = condition.kind == ConditionNode::Kind::kNonNegative;
      const NodeId test = Op(is_order ? op::kGreaterOrEqual : op::kEqual,
                             {Size(condition.size), build_.Int(0)}, kBool);
      return condition.kind == ConditionNode::Kind::kNonZero ? Op(op::kNot, {test}, kBool) : test;
    }
    const bool is_and = condition.kind == ConditionNode::Kind::kAnd;
    NodeId all = build_.Bool(is_and);
    for (const analysis::ConditionId part : condition.parts) {
      all = Op(is_and ? op::kAnd : op::kOr, {all, Condition(part)}, kBool);
    }
    return all;
  }

  NodeId Size(SizeId id) {
    if (const std::optional<int64_t> number = sizes_.AsConstant(id)) return build_.Int(*number);
    if (const auto known = written_.find(id); known != written_.end()) return known->second;
    const SizeNode& size = sizes_[id];
    NodeId node = size.symbol != nullptr ? Input(id) : build_.Int(size.constant);
    for (const analysis::Term term : size.terms) {
      node =
          Op(op::kAdd, {node, Op(op::kMul, {build_.Int(term.coefficient), Size(term.monomial)})});
    }
    for (size_t at = 0; at < size.operands.size(); ++at) {
      const NodeId operand = Size(size.operands[at]);
      node = at == 0 ? operand : Combine(size.kind, node, operand);
    }
    return written_[id] = node;
  }

  NodeId Combine(SizeNode::Kind kind, NodeId a, NodeId b) {
    switch (kind) {
      case SizeNode::Kind::kFloorDiv:
        return Op(op::kDiv, {Op(op::kSub, {a, Op(op::kMod, {a, b})}), b});
      case SizeNode::Kind::kMod:
        return Op(op::kMod, {a, b});
      case SizeNode::Kind::kMin:
        return Op(op::kMin, {a, b});
      case SizeNode::Kind::kBroadcast:
        return Op(op::kMul,
                  {Op(op::kMax, {a, b}), Op(op::kMin, {Op(op::kMin, {a, b}), build_.Int(1)})});
      default:
        return Op(op::kMul, {a, b});
    }
  }

  // The element of an input that is one integer. It must be as small as a size, or the arithmetic
  // of a fact could wrap.
  NodeId ElementOf(NodeId parameter) {
    constexpr ir::DType kBool = ir::DType::kBool;
    const NodeId element =
        Op(op::kCastLike, {Op(op::kSqueeze, {parameter}, program_.TypeOf(parameter).dtype),
                           Op(op::kShape, {parameter})});
    Check(Op(op::kAnd,
             {Op(op::kGreaterOrEqual, {element, build_.Int(INT32_MIN)}, kBool),
              Op(op::kGreaterOrEqual, {build_.Int(INT32_MAX), element}, kBool)},
             kBool),
          "an input that a fact speaks of must fit int32");
    return element;
  }

  NodeId Input(SizeId symbol) {
    const ir::Module& module = program_.module();
    for (const ir::Parameter& parameter : module[module.entry()].parameters) {
      const analysis::Symbol& named = *sizes_.AsSymbol(symbol);
      if (named.is_data && module[parameter.node].name == named.name)
        return ElementOf(parameter.node);
      const std::span<const SizeId> dims = program_.TypeOf(parameter.node).dims;
      const auto axis = std::find(dims.begin(), dims.end(), symbol);
      if (axis == dims.end()) continue;
      return Op(op::kGather, {Op(op::kShape, {parameter.node}), build_.Int(axis - dims.begin())});
    }
    throw ir::InputError("bad-option", module.PlaceOf(ir::LocationId{}),
                         "a fact about '" + FormatSize(sizes_, symbol) +
                             "' cannot be tested, since no input has an axis of that size");
  }

  TypedModule& program_;
  const analysis::SizeTable& sizes_;
  ir::Builder build_;
  ir::HashMap<SizeId, NodeId> written_;
};

}  // namespace

void DeclareInputs(const analysis::Analysis& analysis, TypedModule& program) {
  const analysis::Inputs& inputs = analysis.program().inputs();
  ir::Graph& entry = program.module()[program.module().entry()];
  for (size_t at = 0; at < entry.parameters.size(); ++at) {
    if (inputs.TypeOf(at).kind == ir::Type::Kind::kAny) continue;
    const ValueId given = program.domain()[analysis.entry().key].children[at];
    entry.parameters[at].type =
        program.module().AddType(WithSizesBound(inputs.TypeOf(at), program.domain(), given));
  }
}

void AssertFacts(const analysis::Analysis& analysis, TypedModule& program) {
  const analysis::Inputs& inputs = analysis.program().inputs();
  ir::Graph& entry = program.module()[program.module().entry()];
  const std::vector<NodeId> body = std::exchange(entry.body, {});
  FormulaWriter writer(program);
  for (const analysis::ConditionId fact : inputs.facts()) writer.Assert(fact);
  entry.body.insert(entry.body.end(), body.begin(), body.end());
}

}  // namespace anfer::specialize
