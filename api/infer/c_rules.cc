// The C API's custom rules.

#include <forward_list>
#include <stdexcept>

#include "api/infer/c_handles.h"

struct anfer_rule_call {
  anfer::RuleCall& call;
  anfer_operator op{call.op()};
  std::vector<anfer::Operand> outputs;
  std::forward_list<anfer::Size> fresh_sizes;
  anfer::c_api::FirstFailure failure;  // No exception may pass through the C rule.
};

int anfer_options_add_rule(anfer_options* options, const char* name, anfer_rule rule, void* context,
                           anfer_diagnostic** error) {
  return anfer::c_api::Succeeds(error, [&] {
    options->rules.Add(name, [rule, context](anfer::RuleCall& call) {
      anfer_rule_call handle{call};
      rule(&handle, context);
      handle.failure.Rethrow();
      return std::move(handle.outputs);
    });
  });
}

const anfer_operator* anfer_rule_operator(const anfer_rule_call* call) { return &call->op; }
size_t anfer_rule_input_count(const anfer_rule_call* call) { return call->call.inputs().size(); }

const anfer_type* anfer_rule_input(const anfer_rule_call* call, size_t index) {
  const anfer::Operand* input = anfer::c_api::At(call->call.inputs(), index);
  return input != nullptr && input->type ? anfer::c_api::Wrap(&*input->type) : nullptr;
}

const char* anfer_rule_element(const anfer_rule_call* call, size_t input, size_t index) {
  const anfer::Operand* operand = anfer::c_api::At(call->call.inputs(), input);
  const anfer::Size* element =
      operand == nullptr ? nullptr : anfer::c_api::At(operand->elements, index);
  return element != nullptr && element->known() ? element->text().c_str() : nullptr;
}

void anfer_rule_require(anfer_rule_call* call, const char* condition) {
  call->failure.Do([&] { call->call.Require(condition); });
}

const char* anfer_rule_fresh(anfer_rule_call* call, const char* name, const char* at_most) {
  call->failure.Do([&] {
    call->fresh_sizes.push_front(call->call.Fresh(name, at_most == nullptr ? "" : at_most));
  });
  return call->failure.exception ? "" : call->fresh_sizes.front().text().c_str();
}

void anfer_rule_add_output(anfer_rule_call* call, int dtype, int rank, const char* const* sizes) {
  call->failure.Do([&] {
    anfer::Type type = anfer::Type::Tensor(static_cast<anfer::DType>(dtype), {});
    std::vector<anfer::Size> shape;
    for (int axis = 0; axis < rank; ++axis)
      shape.emplace_back(sizes[axis] == nullptr ? "" : sizes[axis]);
    type.shape = rank < 0 ? std::nullopt : std::optional(std::move(shape));
    call->outputs.emplace_back(std::move(type));
  });
}

void anfer_rule_fail(anfer_rule_call* call, const char* message) {
  call->failure.Do([&] { throw std::runtime_error(message); });
}
