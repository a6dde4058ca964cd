#include "api/compile/extensions.h"

#include <algorithm>

#include "api/compile/values.h"
#include "api/convert.h"
#include "api/infer/operand_text.h"
#include "ir/builder.h"
#include "ir/hash_tables.h"

namespace anfer::detail {
namespace {

using specialize::TypedModule;

// Types in which the sizes that have no name are unknown.
class TypeReader {
 public:
  explicit TypeReader(const TypedModule& program)
      : program_(program),
        text_(program.domain().values, program.domain().algebra, OperandText::Author::kHost) {}

  Type operator()(ir::NodeId node) {
    return text_.Show(program_.ValueOf(node)).type.value_or(Type());
  }

  std::vector<Type> OfOperands(ir::NodeId apply) {
    std::vector<Type> types;
    for (const ir::NodeId operand : program_.module()[apply].arguments())
      types.push_back((*this)(operand));
    return types;
  }

 private:
  const TypedModule& program_;
  OperandText text_;
};

class HostSegment final : public vm::CompiledSegment {
 public:
  HostSegment(Backend::Function function, std::vector<Type> types)
      : function_(std::move(function)), types_(std::move(types)) {}

  void Run(std::span<vm::RuntimeValue> inputs, std::span<vm::RuntimeValue> outputs,
           vm::RunContext& /*context*/) const override {
    std::vector<Tensor> given;
    for (const vm::RuntimeValue& input : inputs) given.push_back(ToPublic(vm::AsTensor(input)));
    try {
      const std::vector<Tensor> results = function_(given);
      if (results.size() != outputs.size())
        throw std::runtime_error("it gave the wrong number of outputs");
      for (size_t i = 0; i < results.size(); ++i) {
        if (results[i].dtype != types_[i].dtype)
          throw std::runtime_error("it gave an output of the wrong type");
        outputs[i] = vm::RuntimeValue::Of(vm::Tensor::Copy(ViewOf(results[i])));
      }
    } catch (const std::exception& error) {
      throw vm::KernelError(std::string("the back end failed: ") + error.what());
    }
  }

 private:
  Backend::Function function_;
  std::vector<Type> types_;
};

class HostBackend final : public vm::Backend {
 public:
  explicit HostBackend(anfer::Backend backend) : backend_(std::move(backend)) {}

  bool Supports(const TypedModule& program, ir::NodeId apply) const override {
    const ir::Module& module = program.module();
    const auto is_tensor = [&](ir::NodeId node) {
      const analysis::AbstractValue& value = program.TypeOf(node);
      return value.kind == analysis::ValueKind::kTensor && !value.is_scalar && value.tag == 0;
    };
    const std::span<const ir::NodeId> operands = module[apply].arguments();
    return module.Applies(apply, ir::Builtin::kOperator) &&
           module.AppliedPrimitive(apply)->domain != ir::kIntrinsics &&
           !ir::GivesView(*module.AppliedPrimitive(apply)) && is_tensor(apply) &&
           std::all_of(
               operands.begin(), operands.end(),
               [&](ir::NodeId node) { return is_tensor(node) || IsOmitted(module, node); }) &&
           backend_.supports(ToPublic(*module.AppliedPrimitive(apply)),
                             TypeReader(program).OfOperands(apply));
  }

  std::shared_ptr<const vm::CompiledSegment> Convert(std::shared_ptr<const TypedModule> program,
                                                     const std::string& /*target*/) const override {
    const ir::Module& module = program->module();
    const ir::Graph& graph = module[module.entry()];
    TypeReader type_of(*program);
    Segment segment;
    ir::HashMap<ir::NodeId, int> numbers;
    const auto number = [&](ir::NodeId node) {
      return numbers.try_emplace(node, numbers.size()).second;
    };
    for (const ir::Parameter& parameter : graph.parameters) {
      number(parameter.node);
      segment.inputs.push_back(type_of(parameter.node));
    }
    std::vector<ir::NodeId> steps = graph.body;
    std::erase(steps, graph.result);
    for (const ir::NodeId step : steps) {
      for (const ir::NodeId operand : module[step].arguments()) {
        const ir::Constant* constant = module.AsConstant(operand);
        if (constant == nullptr || IsOmitted(module, operand) || !number(operand)) continue;
        segment.constants.push_back(
            ToPublic(vm::ValueOfConstant(module, *constant, nullptr).tensor()));
      }
    }
    for (const ir::NodeId step : steps) {
      segment.steps.push_back({ToPublic(*module.AppliedPrimitive(step)), {}, type_of(step)});
      for (const ir::NodeId operand : module[step].arguments()) {
        segment.steps.back().operands.push_back(IsOmitted(module, operand) ? Segment::kOmitted
                                                                           : numbers.at(operand));
      }
      number(step);
    }
    std::vector<Type> types;
    for (const ir::NodeId output : module[graph.result].arguments()) {
      segment.outputs.push_back(numbers.at(output));
      types.push_back(type_of(output));
    }
    return std::make_shared<HostSegment>(backend_.convert(segment), std::move(types));
  }

 private:
  static bool IsOmitted(const ir::Module& module, ir::NodeId node) {
    const ir::Constant* constant = module.AsConstant(node);
    return constant != nullptr && constant->kind == ir::Constant::Kind::kNone;
  }

  anfer::Backend backend_;
};

}  // namespace

std::shared_ptr<const vm::Backend> AdaptBackend(Backend backend) {
  if (!backend.supports || !backend.convert)
    Fail("bad-option", "a back end needs both its functions");
  return std::make_shared<HostBackend>(std::move(backend));
}

bool Substitute(const Substitution& substitution, TypedModule& program) {
  ir::Module& module = program.module();
  TypeReader type_of(program);
  bool changed = false;
  for (ir::GraphId graph{0}; graph.index < module.graph_count(); ++graph.index) {
    for (const ir::NodeId node : module[graph].body) {
      if (!module.Applies(node, ir::Builtin::kOperator)) continue;
      const Operator old = ToPublic(*module.AppliedPrimitive(node));
      std::optional<Operator> replacement = substitution(old, type_of.OfOperands(node));
      if (!replacement) continue;
      replacement->outputs = old.outputs;
      const ir::NodeId callee = ir::Builder(module, graph).Function(SavedIn(module, *replacement));
      module[node].inputs[0] = callee;
      changed = true;
    }
  }
  return changed;
}

}  // namespace anfer::detail
