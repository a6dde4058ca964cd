#include "optimizer/editor.h"

#include <absl/algorithm/container.h>
#include <absl/container/inlined_vector.h>

#include <algorithm>
#include <cstring>
#include <utility>

#include "analysis/rules/rule.h"
#include "analysis/support/hash.h"
#include "ir/builder.h"
#include "ir/hash_tables.h"
#include "ir/scopes.h"
#include "optimizer/deciding_floats.h"
#include "platform/compiler.h"
#include "specialize/families.h"

namespace anfer::optimizer {
namespace {

using analysis::ValueId;
using analysis::ValueKind;
using ir::DType;
using ir::NodeId;

// Weights are told apart by their first bytes, so that few are read whole.
constexpr size_t kHashedBytes = 256;

std::optional<double> NumberAt(const ir::TensorLiteral& tensor, int64_t at) {
  if (!ir::IsInteger(tensor.dtype) && tensor.dtype != DType::kBool) return tensor.FloatAt(at);
  constexpr int64_t kExactLimit = int64_t{1} << 53;
  const int64_t number = tensor.IntegerAt(at);
  const int64_t lowest = tensor.dtype == DType::kUInt64 ? 0 : -kExactLimit;
  if (number < lowest || number > kExactLimit) return std::nullopt;
  return static_cast<double>(number);
}

std::optional<double> CommonNumber(const ir::TensorLiteral& tensor) {
  const int64_t count = tensor.ElementCount();
  if (tensor.deferred || count == 0) return std::nullopt;
  const std::optional<double> first = NumberAt(tensor, 0);
  for (int64_t at = 1; at < count && first; ++at) {
    if (NumberAt(tensor, at) != first) return std::nullopt;
  }
  return first;
}

// Narrower floats and integers saturate or round in ways of their own, and few kernels take them.
bool IsUsualDType(const analysis::AbstractValue& value) {
  return !value.is_sparse && value.dtype <= DType::kBFloat16 && value.dtype != DType::kComplex64 &&
         value.dtype != DType::kComplex128;
}

// The VM also takes Python's numbers, and values whose type depends on the path, for tensors.
bool IsPlainOperand(const analysis::AbstractValue& value) {
  return value.kind == ValueKind::kNone ||
         (value.kind == ValueKind::kTensor && value.has_rank && value.dtype != DType::kUnknown &&
          !value.is_scalar && value.tag == 0);
}

// Whether the node's result never shares memory with an operand.
bool Allocates(const ir::Module& module, NodeId node) {
  constexpr ir::OpId kComputing[] = {op::kAdd,  op::kConv,    op::kDiv,  op::kEqual, op::kExp,
                                     op::kGemm, op::kGreater, op::kLess, op::kLog,   op::kMatMul,
                                     op::kMul,  op::kNeg,     op::kNot,  op::kRelu,  op::kSigmoid,
                                     op::kSqrt, op::kSub,     op::kTanh, op::kWhere};
  const ir::Primitive* primitive = module.AppliedPrimitive(node);
  return primitive != nullptr && absl::c_linear_search(kComputing, primitive->id);
}

}  // namespace

Editor::Editor(TypedModule& program, const RewriteOptions& options)
    : Rewriter(program),
      options_(options),
      algebra_(options.model != nullptr ? options.model->algebra.value()
                                        : program.domain().algebra),
      first_new_(program.module().node_count()),
      uses_(first_new_),
      operators_(first_new_) {
  if (model() != nullptr) {
    fences_.emplace(module(), model()->opsets, model()->held);
    model_opset_ = model()->opsets.at("");
  }
  for (ir::GraphId graph{0}; graph.index < module().graph_count(); ++graph.index) {
    if (fences_) {
      ir::ForEachUse(module(), graph, [&](NodeId use) { ++uses_[Canonical(use)]; });
    } else {
      ir::ForEachUse(module(), graph, [&](NodeId use) { ++uses_[use]; });
    }
    if (!options.keeps_results_fresh) continue;
    may_escape_[module()[graph].result] = 1;
    for (const NodeId user : module()[graph].body) {
      if (Allocates(module(), user)) continue;
      for (const NodeId operand : module()[user].arguments()) may_escape_[operand] = 1;
    }
  }
  if (!Covers(options.licence, Licence::kRounding)) return;
  const std::vector<bool> deciding = FindDecidingFloats(program);
  may_round_ = decltype(may_round_)(deciding.size());
  for (NodeId node{0}; node.index < deciding.size(); ++node.index)
    may_round_[node] = deciding[node.index] ? 0 : 1;
}

int Editor::opset() const {
  if (model() != nullptr) return model_opset_;
  const ir::Primitive* primitive = module().AppliedPrimitive(root());
  return primitive != nullptr && primitive->domain.empty() && primitive->version != 0
             ? primitive->version
             : ir::kNewestOpset;
}

bool Editor::EnterRootOfModel() {
  const std::span<const NodeId> inputs = module()[root()].inputs;
  for (size_t at = 0; at < inputs.size(); ++at) {
    if (TensorOf(inputs[at]) == nullptr || Canonical(inputs[at]) == inputs[at]) continue;
    program().SetInput(root(), at, Canonical(inputs[at]));
    NoteChange();
  }
  const bool is_fenced =
      options_.offers_unknown_operators ? fences_->IsNamedOutside(root()) : fences_->Holds(root());
  return !is_fenced && fences_->IsOpen(graph());
}

NodeId Editor::Settle(NodeId replacement) {
  if (replacement == root()) return replacement;
  if (!replacement.valid() && module().node_count() == first_new_) return {};
  if (!replacement.valid() || unfit_.contains(replacement) || !KeepsResultsFresh(replacement)) {
    for (const NodeId dropped : Discard()) unfit_.insert(dropped);
    return {};
  }
  MoveUses(replacement);
  // Takes back the uses that only the root made.
  for (absl::InlinedVector<NodeId, 8> dead = {root()}; !dead.empty();) {
    const NodeId node = dead.back();
    dead.pop_back();
    for (const NodeId input : module()[node].inputs) {
      if (--uses_[input] == 0) dead.push_back(input);
    }
  }
  return replacement;
}

// A value that only feeds new tensors may be anyone's memory. Any other must stay a new tensor.
bool Editor::KeepsResultsFresh(NodeId replacement) const {
  if (!options_.keeps_results_fresh || OperatorOf(root()) == op::kUnknown) return true;
  return (!IsNew(root()) && may_escape_.Get(root()) == 0) || Allocates(module(), replacement);
}

NodeId Editor::KeepingCalls(NodeId replacement) {
  if (!replacement.valid() || !specialize::CalledBy(module(), root()).valid()) return replacement;
  if (unfit_.contains(replacement) || (!IsNew(root()) && uses_.Get(root()) == 0)) return {};
  MoveUses(replacement);
  Forward(root(), replacement);
  return root();
}

void Editor::MoveUses(NodeId replacement) {
  const int32_t moved = std::exchange(uses_[root()], 0);
  uses_[Canonical(replacement)] += moved;
}

bool Editor::IsSingleUse(NodeId node) const {
  return uses_.Get(node) <= 1 && (!node.valid() || module()[node].kind != ir::NodeKind::kApply ||
                                  !program().FactsOf(node).may_fail);
}

ANFER_FLATTEN std::optional<Dims> Editor::ShapeOf(NodeId node) const {
  const analysis::AbstractValue& type = TypeOf(node);
  if (type.kind != ValueKind::kTensor || !type.has_rank) return std::nullopt;
  return type.dims;
}

int Editor::RankOf(NodeId node) const {
  const std::optional<Dims> shape = ShapeOf(node);
  return shape ? static_cast<int>(shape->size()) : -1;
}

bool Editor::AreEqual(Dims a, Dims b) const {
  return std::equal(a.begin(), a.end(), b.begin(), b.end(),
                    [](SizeId x, SizeId y) { return x.valid() && x == y; });
}

bool Editor::AreAlike(NodeId a, NodeId b) const {
  const std::optional<Dims> left = ShapeOf(a);
  const std::optional<Dims> right = ShapeOf(b);
  return left && right && TypeOf(a).dtype == TypeOf(b).dtype &&
         TypeOf(a).dtype != DType::kUnknown && AreEqual(*left, *right);
}

bool Editor::IsRewritable(NodeId node) const {
  const auto has_usual_type = [&](NodeId value) {
    const analysis::AbstractValue& type = TypeOf(value);
    return IsUsualDType(type) && (model() != nullptr || IsPlainOperand(type));
  };
  return (fences_ ? !fences_->Holds(node) : PrimitiveOf(node).is_listed) &&
         !(IsNew(node) && unfit_.contains(node)) && has_usual_type(node) &&
         absl::c_all_of(module()[node].arguments(), has_usual_type);
}

ANFER_FLATTEN ir::OpId Editor::FindOperatorOf(NodeId node) const {
  const ir::Primitive* primitive = module().AppliedPrimitive(node);
  const bool is_rewritable = primitive != nullptr && primitive->builtin == ir::Builtin::kOperator &&
                             primitive->domain.empty() && IsRewritable(node);
  return operators_[node].emplace(is_rewritable ? primitive->id : op::kUnknown);
}

NodeId Editor::Operand(NodeId node, size_t at) const {
  const std::span<const NodeId> operands = module()[node].arguments();
  if (at >= operands.size()) return {};
  const ir::Constant* constant = module().AsConstant(operands[at]);
  return constant != nullptr && constant->kind == ir::Constant::Kind::kNone ? NodeId{}
                                                                            : operands[at];
}

std::vector<ir::Attribute> Editor::AttributesWith(NodeId node, ir::Attribute changed) const {
  std::vector<ir::Attribute> attributes = PrimitiveOf(node).attributes;
  std::erase_if(attributes, [&](const ir::Attribute& each) { return each.name == changed.name; });
  attributes.push_back(std::move(changed));
  return attributes;
}

std::optional<Ints> Editor::ListOf(NodeId node, std::string_view attribute, size_t operand) const {
  if (const auto* list = std::get_if<Ints>(PrimitiveOf(node).Find(attribute))) return *list;
  return IntsOf(Operand(node, operand));
}

const ir::TensorLiteral* Editor::TensorOf(NodeId node) const {
  const ir::Constant* constant = node.valid() ? module().AsConstant(node) : nullptr;
  return constant != nullptr && constant->kind == ir::Constant::Kind::kTensor
             ? &module()[constant->tensor()]
             : nullptr;
}

std::optional<ir::TensorLiteral> Editor::Load(NodeId node, std::string& storage) const {
  const ir::TensorLiteral* tensor = TensorOf(node);
  if (tensor == nullptr) return std::nullopt;
  try {
    return module().Load(*tensor, storage);
  } catch (const ir::InputError&) {
    return std::nullopt;  // Its file is missing; the reference to it is kept.
  }
}

Magnitudes Editor::MagnitudesOf(NodeId node) const {
  const auto [entry, is_new] = magnitudes_.try_emplace(node);
  if (!is_new) return entry->second;
  std::string storage;
  const std::optional<ir::TensorLiteral> tensor = Load(node, storage);
  Magnitudes found;
  if (!tensor) found.Add(NAN);
  const int64_t count = tensor ? tensor->ElementCount() : 0;
  if (tensor && tensor->dtype == DType::kFloat32) {
    for (int64_t at = 0; at < count; ++at) {
      float number = 0;
      std::memcpy(&number, tensor->bytes.data() + at * sizeof number, sizeof number);
      found.Add(number);
    }
  } else {
    for (int64_t at = 0; at < count; ++at) found.Add(tensor->FloatAt(at).value_or(NAN));
  }
  return entry->second = found;
}

std::optional<Ints> Editor::IntsOf(NodeId node) const {
  if (!node.valid()) return std::nullopt;
  const analysis::AbstractValue& type = TypeOf(node);
  if (type.kind != ValueKind::kTensor || values().StaticCount(type) != std::ssize(type.elements))
    return std::nullopt;
  Ints numbers;
  for (const SizeId element : type.elements) {
    const std::optional<int64_t> number = NumberOf(element);
    if (!number) return std::nullopt;
    numbers.push_back(*number);
  }
  return numbers;
}

std::optional<double> Editor::FillOf(NodeId node) const {
  if (!node.valid()) return std::nullopt;
  if (const ir::TensorLiteral* tensor = TensorOf(node)) {
    const auto [entry, is_new] = fills_.try_emplace(node);
    if (is_new) entry->second = CommonNumber(*tensor);
    return entry->second;
  }
  if (OperatorOf(node) == op::kExpand)
    return TensorOf(Operand(node, 0)) != nullptr ? FillOf(Operand(node, 0)) : std::nullopt;
  if (OperatorOf(node) != op::kConstantOfShape) return std::nullopt;
  const auto* value = std::get_if<ir::TensorLiteral>(PrimitiveOf(node).Find("value"));
  return value != nullptr ? CommonNumber(*value) : 0.0;
}

ValueId Editor::Infer(NodeId node, std::span<const NodeId> operands) const {
  return ResultOf(module().AsConstant(module()[node].callee())->primitive(), operands);
}

ValueId Editor::ResultOf(ir::PrimitiveId callee, std::span<const NodeId> operands) const {
  const analysis::Domain domain = program().domain();
  std::pair<ir::PrimitiveId, analysis::ValueList> key;
  key.first = callee;
  analysis::ValueList& given = key.second;
  for (const NodeId operand : operands)
    given.push_back(domain.values.WithoutFacts(program().ValueOf(operand)));
  if (const auto known = results_.find(key); known != results_.end()) return known->second;
  const analysis::OpRule* rule = analysis::FindRule(module()[callee]);
  if (rule == nullptr || !std::all_of(given.begin(), given.end(), analysis::HasResult))
    return analysis::kUnknown;
  const ValueId pending =
      ApplyRule(*rule, module()[callee], given, {domain.values, domain.algebra, false}).result;
  const ValueId result = Substitute(domain, pending, [&](SizeId id) {
    return domain.sizes().AsSymbol(id)->site == analysis::Symbol::kPendingSite ? SizeId{} : id;
  });
  return results_[std::move(key)] = result;
}

NodeId Editor::Apply(NodeId callee, std::vector<NodeId> operands) {
  while (!operands.empty() && !operands.back().valid()) operands.pop_back();
  bool is_fit = module().AsPrimitive(callee)->is_listed;
  for (NodeId& operand : operands) {
    if (!operand.valid()) operand = ir::Builder(module(), graph()).None();
    ++uses_[operand];
    is_fit =
        is_fit && !unfit_.contains(operand) &&
        (program().ValueOf(operand) == analysis::kNone || TypeOf(operand).dtype != DType::kUnknown);
  }
  ++uses_[callee];
  // The rule holds the node against its signature.
  const ValueId value = ResultOf(module().AsConstant(callee)->primitive(), operands);
  const NodeId node = Emit(callee, operands, {value, RootMayFail()});
  if (!is_fit || !analysis::HasResult(value) || value == analysis::kUnknown) unfit_.insert(node);
  may_round_[node] = may_round_.Get(root());
  return node;
}

NodeId Editor::Op(ir::OpId id, std::vector<NodeId> operands, std::vector<ir::Attribute> attributes,
                  int outputs) {
  NodeId unshared;
  NodeId& callee =
      attributes.empty() && outputs == 1 ? plain_operators_[std::pair(id, opset())] : unshared;
  if (!callee.valid()) {
    callee = ir::Builder(module(), graph())
                 .Function(ir::MakePrimitive(id, opset(), std::move(attributes), outputs));
  }
  return Apply(callee, std::move(operands));
}

NodeId Editor::Redo(NodeId node, std::vector<NodeId> operands) {
  return Apply(module()[node].callee(), std::move(operands));
}

NodeId Editor::Canonical(NodeId node) {
  const ir::TensorLiteral* tensor = model() != nullptr ? TensorOf(node) : nullptr;
  if (tensor == nullptr || tensor->deferred) return node;
  if (const NodeId known = canonical_.Get(node); known.valid()) return known;
  const auto is_twin = [&](NodeId other) {
    const ir::TensorLiteral& known = *TensorOf(other);
    return known.dtype == tensor->dtype && known.bytes == tensor->bytes &&
           std::equal(known.dims.begin(), known.dims.end(), tensor->dims.begin(),
                      tensor->dims.end());
  };
  uint64_t hash = analysis::MixBytes(static_cast<uint64_t>(tensor->dtype),
                                     tensor->bytes.substr(0, kHashedBytes));
  for (const int64_t dim : tensor->dims) hash = analysis::Mix(hash, dim);
  if (const std::vector<NodeId>& first = constants_[hash]; !first.empty() && !is_twin(first[0]))
    hash = analysis::MixBytes(hash, tensor->bytes);
  std::vector<NodeId>& alike = constants_[hash];
  const auto twin = std::find_if(alike.begin(), alike.end(), is_twin);
  return canonical_[node] = twin != alike.end() ? *twin : alike.emplace_back(node);
}

NodeId Editor::Constant(const ir::TensorLiteral& tensor) {
  const ir::TensorId id =
      module().AddTensor({tensor.dtype, module().Save(tensor.dims), tensor.bytes});
  const NodeId node = module().AddConstant({.kind = ir::Constant::Kind::kTensor, .bits = id.index});
  program().SetFacts(node, program().FactsOf(node));
  return Canonical(node);
}

NodeId Editor::Vector(const Ints& elements) {
  const Ints dims = {std::ssize(elements)};
  const std::string_view bytes(reinterpret_cast<const char*>(elements.data()),
                               elements.size() * sizeof(int64_t));
  return Constant({DType::kInt64, dims, module().Save(bytes)});
}

NodeId Editor::Filled(DType dtype, const Ints& dims, double number) {
  const auto narrow = static_cast<float>(number);
  const std::string_view one =
      dtype == DType::kFloat32
          ? std::string_view(reinterpret_cast<const char*>(&narrow), sizeof narrow)
          : std::string_view(reinterpret_cast<const char*>(&number), sizeof number);
  std::string bytes;
  for (int64_t left = ir::CheckedElementCount(dims).value_or(0); left > 0; --left) bytes += one;
  return Constant({dtype, dims, module().Save(bytes)});
}

}  // namespace anfer::optimizer
