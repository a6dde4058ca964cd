#include "api/compile/user_kernel.h"

#include <fmt/format.h>

#include <new>
#include <utility>

#include "anfer/extend.h"
#include "api/compile/values.h"
#include "api/convert.h"

namespace anfer::detail {
namespace {

class ShownKernelCall final : public KernelCall {
 public:
  ShownKernelCall(const Operator& op, std::span<const vm::RuntimeValue> operands)
      : op_(op), operands_(operands) {}

  const Operator& op() const override { return op_; }
  size_t size() const override { return operands_.size(); }

  int64_t Integer(size_t operand) const override {
    const vm::RuntimeValue number = Number(operand);
    if (number.kind() == vm::RuntimeValue::Kind::kFloat) Refuse(operand, "is no integer");
    return number.integer();
  }
  double Real(size_t operand) const override { return Number(operand).real(); }
  TensorView View(size_t operand) const override {
    if (At(operand).kind() != vm::RuntimeValue::Kind::kTensor) Refuse(operand, "is no tensor");
    const ir::TensorLiteral literal = At(operand).tensor().literal();
    return {static_cast<DType>(literal.dtype), literal.dims, literal.bytes};
  }
  Datum Copy(size_t operand) const override { return ToPublic(At(operand)); }

 private:
  [[noreturn]] void Refuse(size_t operand, std::string_view fault) const {
    throw vm::KernelError(fmt::format("operand {} of {} {}", operand, op_.name, fault));
  }

  const vm::RuntimeValue& At(size_t operand) const {
    if (operand >= operands_.size()) Refuse(operand, "is missing");
    return operands_[operand];
  }

  vm::RuntimeValue Number(size_t operand) const {
    const vm::RuntimeValue& value = At(operand);
    if (value.is_scalar()) return value;
    if (value.kind() != vm::RuntimeValue::Kind::kTensor || value.tensor().count() != 1) {
      Refuse(operand, "is not one number");
    }
    return vm::AsScalar(value.tensor());
  }

  const Operator& op_;
  std::span<const vm::RuntimeValue> operands_;
};

class UserOperation final : public vm::Operation {
 public:
  UserOperation(UserKernel kernel, Operator op) : kernel_(std::move(kernel)), op_(std::move(op)) {}

  vm::RuntimeValue Run(std::span<vm::RuntimeValue> operands,
                       vm::RunContext& /*context*/) const override {
    for (vm::RuntimeValue& operand : operands) operand.MakeDense();
    try {
      const Datum result = kernel_(ShownKernelCall(op_, operands));
      if (op_.outputs > 1 &&
          (result.kind != Datum::Kind::kTuple || std::ssize(result.items) != op_.outputs)) {
        throw vm::KernelError(
            fmt::format("the kernel of {} must give a tuple of {}", op_.name, op_.outputs));
      }
      return ToInternal(result);
    } catch (const std::bad_alloc&) {
      throw;
    } catch (const Error& error) {
      throw vm::KernelError(error.diagnostic().message);
    } catch (const std::exception& error) {
      throw vm::KernelError(error.what());
    }
  }

 private:
  UserKernel kernel_;
  Operator op_;
};

}  // namespace

std::unique_ptr<vm::Operation> AdaptKernel(UserKernel kernel, const ir::Primitive& primitive) {
  return std::make_unique<UserOperation>(std::move(kernel), ToPublic(primitive));
}

}  // namespace anfer::detail
