#include "api/compile/executable.h"

#include <fmt/format.h>

#include <algorithm>

#include "anfer/dot.h"
#include "api/compile/typed_walk.h"
#include "api/compile/values.h"
#include "api/convert.h"
#include "api/state.h"
#include "formats/report/dot.h"
#include "ir/suggestion.h"
#include "specialize/typed_module.h"
#include "vm/machine.h"

namespace anfer {
namespace {

using Kind = vm::RuntimeValue::Kind;

// Checks arguments against the types that the code was specialized for.
class Admission {
 public:
  explicit Admission(const Sizes& sizes) : sizes_(sizes) {}

  vm::RuntimeValue Admit(const Value& input, const Datum& datum) {
    std::optional<vm::RuntimeValue> value = Fit(input, input.type, detail::ToInternal(datum));
    if (!value) {
      const bool is_tensor = datum.kind == Datum::Kind::kTensor;
      const std::vector<int64_t>& shape = datum.tensor.shape;
      Refuse(
          input,
          "it is " +
              (is_tensor ? Type::Tensor(datum.tensor.dtype, {shape.begin(), shape.end()}).ToString()
                         : datum.ToString()));
    }
    return *std::move(value);
  }

  // Once all names have their values.
  void CheckFormulas() const {
    for (const auto& [input, size, extent] : formulas_) {
      const std::optional<int64_t> expected = sizes_.Evaluate(*size, values_);
      if (expected && *expected != extent) {
        Refuse(*input, fmt::format("it has {} where {} is {}", extent, size->text(), *expected));
      }
    }
  }

 private:
  struct Formula {
    const Value* input;
    const Size* size;
    int64_t extent;
  };

  [[noreturn]] static void Refuse(const Value& input, const std::string& cause) {
    detail::Fail("bad-argument", fmt::format("the argument '{}' must be {}, but {}", input.name,
                                             input.type.ToString(), cause));
  }

  std::optional<vm::RuntimeValue> Fit(const Value& input, const Type& type,
                                      const vm::RuntimeValue& value) {
    switch (type.kind) {
      case Type::Kind::kUnknown:
        return value;
      case Type::Kind::kScalar:
      case Type::Kind::kTensor:
        return FitNumbers(input, type, value);
      case Type::Kind::kOptional:
        if (value.kind() == Kind::kNone) return vm::RuntimeValue::Of(Kind::kOptional, {});
        return FitItems(input, type, Kind::kOptional, {&value, 1});
      case Type::Kind::kReference:
        return FitItems(input, type, Kind::kReference, {&value, 1});
      case Type::Kind::kTuple:
        if (value.kind() != Kind::kTuple || value.items().size() != type.items.size()) break;
        return FitItems(input, type, Kind::kTuple, value.items());
      case Type::Kind::kSequence:
        if (value.kind() != Kind::kTuple && value.kind() != Kind::kList) break;
        return FitItems(input, type, Kind::kList, value.items());
      default:
        break;
    }
    return std::nullopt;
  }

  std::optional<vm::RuntimeValue> FitItems(const Value& input, const Type& type, Kind kind,
                                           std::span<const vm::RuntimeValue> given) {
    std::vector<vm::RuntimeValue> items;
    for (const vm::RuntimeValue& item : given) {
      std::optional<vm::RuntimeValue> fitted =
          Fit(input, type.items[kind == Kind::kTuple ? items.size() : 0], item);
      if (!fitted) return std::nullopt;
      items.push_back(*std::move(fitted));
    }
    return vm::RuntimeValue::Of(kind, std::move(items));
  }

  std::optional<vm::RuntimeValue> FitNumbers(const Value& input, const Type& type,
                                             const vm::RuntimeValue& value) {
    if (!value.is_scalar() && value.kind() != Kind::kTensor) return std::nullopt;
    vm::Tensor tensor = vm::AsTensor(value);
    const ir::DType dtype =
        type.dtype == DType::kUnknown ? tensor.dtype() : detail::ToInternal(type.dtype);
    if (value.is_scalar() && ir::PromoteWeak(dtype, tensor.dtype()) == dtype) {
      tensor = vm::Cast(tensor, dtype);
      if (ir::IsInteger(dtype) && tensor.literal().IntegerAt(0) != value.integer())
        return std::nullopt;
    }
    if (tensor.dtype() != dtype || (type.shape && std::ssize(*type.shape) != tensor.rank()))
      return std::nullopt;
    for (int64_t axis = 0; type.shape && axis < tensor.rank(); ++axis) {
      const Size& size = (*type.shape)[axis];
      const int64_t extent = tensor.dims()[axis];
      if (size.number().value_or(extent) != extent) return std::nullopt;
      if (size.number() || !size.known()) continue;
      values_.try_emplace(size.text(), extent);
      formulas_.push_back({&input, &size, extent});
    }
    return type.kind == Type::Kind::kScalar ? vm::AsScalar(tensor)
                                            : vm::RuntimeValue::Of(std::move(tensor));
  }

  const Sizes& sizes_;
  Sizes::Values values_;
  std::vector<Formula> formulas_;
};

std::vector<std::optional<vm::RuntimeValue>> Bind(const Result& result,
                                                  const std::map<std::string, Datum>& arguments) {
  const std::vector<Value>& inputs = result.inputs();
  for (const auto& argument : arguments) {
    if (std::none_of(inputs.begin(), inputs.end(),
                     [&](const Value& input) { return input.name == argument.first; })) {
      std::vector<std::string> names;
      for (const Value& input : inputs) names.push_back(input.name);
      detail::Fail("bad-argument", fmt::format("the program has no input '{}'{}", argument.first,
                                               ir::DidYouMean(argument.first, names)));
    }
  }
  const detail::ResultState& state = *detail::Access::StateOf(result);
  const ir::Module& module = state.program->module();
  Admission admission(result.sizes());
  std::vector<std::optional<vm::RuntimeValue>> values;
  for (const Value& input : inputs) {
    const bool has_default = module[module.entry()].parameters[values.size()].default_value.valid();
    const auto given = arguments.find(input.name);
    if (given == arguments.end() && !has_default) {
      detail::Fail("bad-argument", fmt::format("the input '{}', of type {}, needs an argument",
                                               input.name, input.type.ToString()));
    }
    if (given != arguments.end() && has_default && state.options.trust_defaults) {
      detail::Fail("bad-argument",
                   fmt::format("the default of '{}' was taken as a constant", input.name));
    }
    values.emplace_back();
    if (given != arguments.end()) values.back() = admission.Admit(input, given->second);
  }
  admission.CheckFormulas();
  return values;
}

}  // namespace

vm::RuntimeValue detail::RunUnder(const vm::Bytecode& code, const RunOptions& options,
                                  absl::FunctionRef<vm::RuntimeValue(vm::RunContext&)> run) {
  vm::RunContext context{.should_stop = options.should_stop, .max_depth = options.max_depth};
  context.print = [&](std::span<const vm::RuntimeValue> values) {
    if (options.print_values) {
      std::vector<SharedDatum> data;
      for (const vm::RuntimeValue& value : values) data.push_back(ToShared(value));
      return options.print_values(std::move(data));
    }
    std::string line;
    for (const vm::RuntimeValue& value : values)
      line += (&value == values.data() ? "" : " ") + vm::ToText(value);
    if (options.print) options.print(line);
  };
  if (options.observe) {
    context.observe = [&, walk = std::make_shared<const detail::TypedWalk>(code.program)](
                          ir::NodeId node, const vm::RuntimeValue& value) {
      options.observe(walk->View(walk->ContextOf(walk->module()[node].owner), node),
                      detail::ToPublic(value));
    };
  }
  try {
    if (options.peak_bytes == nullptr && options.max_bytes == INT64_MAX)
      return Guarded([&] { return run(context); });
    const auto meter = std::make_shared<vm::MemoryMeter>(options.max_bytes);
    const vm::MemoryMeter::Scope scope(meter);
    vm::RuntimeValue result = Guarded([&] { return run(context); });
    if (options.peak_bytes != nullptr) *options.peak_bytes = meter->peak();
    return result;
  } catch (const vm::KernelError& error) {
    Fail("bad-argument", error.what());
  }
}

std::vector<NamedDatum> Executable::Run(const std::map<std::string, Datum>& arguments,
                                        const RunOptions& options) const {
  const vm::Bytecode& code = *state_->code;
  const vm::RuntimeValue result = detail::RunUnder(code, options, [&](vm::RunContext& context) {
    return vm::Run(code, Bind(state_->result, arguments), context);
  });
  const std::vector<Value>& outputs = state_->result.outputs();
  std::vector<NamedDatum> data;
  for (size_t i = 0; i < outputs.size(); ++i) {
    const bool is_item = outputs.size() > 1 && result.items().size() == outputs.size();
    data.push_back({outputs[i].name, detail::ToPublic(is_item ? result.items()[i] : result)});
  }
  return data;
}

std::string Executable::ToDot() const { return anfer::ToDot(*this, {}); }

std::string ToDot(const Executable& code, const DotOptions& options) {
  const detail::ExecutableState& state = *detail::Access::StateOf(code);
  const specialize::TypedModule& program = *state.code->program;
  std::vector<formats::report::NodeGroup> groups;
  for (const vm::Bytecode::SegmentCall& segment : state.code->segments) {
    groups.push_back({fmt::format("segment {}, {}", groups.size(), state.backend),
                      {segment.nodes.begin(), segment.nodes.end()}});
  }
  return detail::Guarded([&] {
    return formats::report::ToDot(
        program.module(), [&](ir::NodeId node) { return program.Describe(node); },
        {options.around, options.depth}, groups);
  });
}

}  // namespace anfer
