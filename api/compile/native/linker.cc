// Runs generated code as segments of the VM, and serves its calls back into the VM.

#include "api/compile/native/linker.h"

#include <fmt/format.h>

#include <algorithm>
#include <csetjmp>
#include <deque>
#include <exception>
#include <mutex>
#include <optional>
#include <utility>

#include "api/compile/native/holders.h"
#include "api/compile/native/loops.h"
#include "vm/kernels/gemm.h"
#include "vm/machine.h"

namespace anfer {
namespace detail::native {
namespace {

using specialize::TypedModule;

// Threads may have small stacks. The VM's frames, which take over from there, live on the heap.
constexpr uintptr_t kNativeStackBytes = uintptr_t{192} << 10;
// In elements, of which a call into the VM counts as many.
constexpr int64_t kWorkBetweenPolls = int64_t{1} << 22;
constexpr int64_t kWorkOfCall = 256;

struct LinkedStep {
  NativeStep::Kind kind;
  ir::NodeId node;
  ir::GraphId callee;
  std::unique_ptr<vm::Operation> operation;
  std::vector<LinkedLayout> operands;
  LinkedLayout result;
};

// All that the regions of one program share. Thread-safe.
class LinkedCode {
 public:
  LinkedCode(std::shared_ptr<const TypedModule> given, NativeCode& code)
      : program(std::move(given)), faults(std::move(code.faults)), owner_(std::move(code.owner)) {
    const ir::Module& module = program->module();
    for (const NativeFault& fault : faults) NodeOf(fault.node);
    for (const NativeStep& step : code.steps) {
      LinkedStep& linked = steps.emplace_back(LinkedStep{
          step.kind, NodeOf(step.node), {}, nullptr, Linked(step.operands), Linked(step.result)});
      if (step.kind == NativeStep::Kind::kCall) {
        linked.callee = module.AsGraph(NodeOf(step.callee));
        Require(linked.callee.valid() &&
                module[linked.callee].parameters.size() == step.operands.size());
      } else if (step.kind == NativeStep::Kind::kApply) {
        Require(module.AppliedPrimitive(linked.node) != nullptr);
        const ir::Primitive& primitive = *module.AppliedPrimitive(linked.node);
        linked.operation = vm::PrepareOperation(primitive);
        if (linked.operation != nullptr) continue;
        throw ir::InputError("no-kernel", module.PlaceOf(linked.node),
                             "cannot run: no kernel for " + primitive.QualifiedName());
      } else {
        Require(step.operands.size() == 1);
      }
    }
    for (NativeLoop& loop : code.loops) {
      NodeOf(loop.node);
      const int64_t arrays = std::ssize(loop.widths);
      Require(loop.rank >= 1 && loop.rank <= NativeLoop::kMaxRank && loop.outputs >= 1 &&
              loop.outputs <= arrays && arrays <= NativeLoop::kMaxArrays &&
              loop.fault < std::ssize(faults) && (loop.kernel_for || arrays == 2));
      loops.emplace_back(std::move(loop));
    }
  }

  void Require(bool holds) const {
    if (holds) return;
    throw ir::InputError("bad-code", program->module().PlaceOf(ir::LocationId{}),
                         "the generated code does not fit the program");
  }

  ir::NodeId NodeOf(int64_t id) const {
    Require(id >= 0 && id < program->module().node_count());
    return {static_cast<uint32_t>(id)};
  }

  std::vector<LinkedLayout> Linked(const std::vector<NativeLayout>& layouts) const {
    std::vector<LinkedLayout> linked;
    linked.reserve(layouts.size());
    for (const NativeLayout& layout : layouts) linked.push_back(Linked(layout));
    return linked;
  }

  // The same program without generated code, for the calls that are too deep for the stack.
  const vm::Bytecode& Plain() const {
    const std::lock_guard lock(mutex_);
    if (!plain_) {
      vm::Backends backends;
      plain_ = vm::GenerateCode(program, backends);
    }
    return *plain_;
  }

  std::shared_ptr<const TypedModule> program;
  std::vector<NativeFault> faults;
  std::vector<LinkedStep> steps;
  std::deque<LinkedLoop> loops;

 private:
  LinkedLayout Linked(const NativeLayout& layout) const {
    using Kind = NativeLayout::Kind;
    LinkedLayout linked{
        layout.kind, static_cast<ir::DType>(layout.dtype), layout.number, {}, Linked(layout.items)};
    const ir::Module& module = program->module();
    switch (layout.kind) {
      case Kind::kNone:
        break;
      case Kind::kToken:
        linked.constant = vm::RuntimeValue::Token();
        break;
      case Kind::kString:
        linked.constant = vm::RuntimeValue::String(layout.text);
        break;
      case Kind::kConstant:
        Require(module.AsConstant(NodeOf(layout.number)) != nullptr);
        linked.constant =
            vm::ValueOfConstant(module, *module.AsConstant(NodeOf(layout.number)), program);
        break;
      case Kind::kMixed:
        linked.words = 2;
        break;
      case Kind::kVector:
        linked.words = layout.number;
        break;
      case Kind::kArray:
        linked.words = 3 + 2 * layout.number;
        break;
      case Kind::kTuple:
        for (const LinkedLayout& item : linked.items) linked.words += item.words;
        break;
      default:
        linked.words = 1;
    }
    return linked;
  }

  std::shared_ptr<const void> owner_;
  mutable std::mutex mutex_;
  mutable std::optional<vm::Bytecode> plain_;
};

// One run of a region. Generated code has no tables to unwind it by, so an exception waits here
// while longjmp leaves those frames.
struct Activation : NativeRun {
  Activation(const LinkedCode& code, vm::RunContext& context)
      : NativeRun{reinterpret_cast<uintptr_t>(this) - kNativeStackBytes, 0},
        code(code),
        context(context) {}

  [[noreturn]] void Fail(ir::NodeId node, std::string kind, std::string message,
                         std::string cause = {}) const {
    throw ir::InputError({.code = std::move(kind),
                          .place = code.program->module().PlaceOf(node),
                          .message = std::move(message),
                          .cause = std::move(cause)});
  }

  void Fail(int64_t index, int64_t first, int64_t second) const {
    const NativeFault& fault = code.faults.at(index);
    Fail({fault.node}, "run-failed", fmt::format(fmt::runtime(fault.message), first, second),
         fault.cause);
  }

  void Poll(ir::NodeId node) const {
    context.work = 0;
    if (context.should_stop && context.should_stop())
      Fail(node, "cancelled", "the run was cancelled");
  }

  // No object with a destructor lives when this jumps.
  template <typename Body>
  void Serve(ir::NodeId node, Body body) {
    try {
      try {
        body();
      } catch (const vm::KernelError& error) {
        Fail(node, "run-failed", error.what(), error.cause());
      }
      if ((context.work += kWorkOfCall) > kWorkBetweenPolls) Poll(node);
      return;
    } catch (...) {
      failure = std::current_exception();
    }
    std::longjmp(exit, 1);  // NOLINT(cert-err52-cpp)
  }

  const LinkedCode& code;
  vm::RunContext& context;
  Holders holders;
  std::exception_ptr failure;
  std::jmp_buf exit;
};

Activation& ActivationOf(NativeRun* run) { return *static_cast<Activation*>(run); }

int64_t WorkOf(const vm::RuntimeValue& value) {
  return value.kind() == vm::RuntimeValue::Kind::kTensor ? value.tensor().count() : 0;
}

void ServeStep(NativeRun* given, int64_t index, int64_t* words) {
  Activation& run = ActivationOf(given);
  const LinkedStep& step = run.code.steps[index];
  run.Serve(step.node, [&] {
    absl::InlinedVector<vm::RuntimeValue, 8> operands;
    const int64_t* next = words;
    for (const LinkedLayout& layout : step.operands)
      run.context.work += WorkOf(operands.emplace_back(run.holders.Pack(layout, next)));
    vm::RuntimeValue result;
    if (step.kind == NativeStep::Kind::kApply) {
      result = step.operation->Run({operands.data(), operands.size()}, run.context);
    } else if (step.kind == NativeStep::Kind::kCall) {
      result = vm::CallUnchecked(run.code.Plain(), step.callee, {operands.begin(), operands.end()},
                                 run.context);
    } else {
      result = std::move(operands[0]);
    }
    run.context.work += WorkOf(result);
    run.holders.Unpack(step.result, std::move(result), words);
  });
}

void ServeLoop(NativeRun* given, int64_t index, int64_t* words) {
  Activation& run = ActivationOf(given);
  const LinkedLoop& loop = run.code.loops[index];
  run.Serve({loop.description().node}, [&] {
    if (!loop.Run(words, run.holders, run.context.work)) run.Fail(loop.description().fault, 0, 0);
  });
}

template <typename T>
void MultiplyWords(const int64_t* words, T* out) {
  constexpr int64_t kWidth = sizeof(T);
  const auto matrix = [](const int64_t* own) {
    return vm::kernels::StridedMatrix<T>{AddressIn<T>(own[0]), own[1] / kWidth, own[2] / kWidth};
  };
  vm::kernels::Multiply(matrix(words + 4), matrix(words + 7), out, words[1], words[2], words[3]);
}

void ServeProduct(NativeRun* given, int64_t node, int64_t* words) {
  Activation& run = ActivationOf(given);
  run.Serve({static_cast<uint32_t>(node)}, [&] {
    const double count = static_cast<double>(words[1]) * static_cast<double>(words[3]);
    if (count >= 0x1p55) throw vm::KernelError("the array is too large");
    Holder& holder = run.holders.Allocate(words[0] * (words[1] * words[3]));
    if (words[0] == sizeof(float)) {
      MultiplyWords(words, holder.tensor.mutable_data<float>());
    } else {
      MultiplyWords(words, holder.tensor.mutable_data<double>());
    }
    run.context.work +=
        static_cast<int64_t>(std::min(count * static_cast<double>(words[2]), 0x1p40));
    words[0] = WordOf(&holder);
    words[1] = WordOf(holder.tensor.data());
  });
}

void ServeRelease(NativeRun* run, void* holder) {
  ActivationOf(run).holders.Release(*static_cast<Holder*>(holder));
}

void ServeFailure(NativeRun* given, int64_t index, int64_t first, int64_t second) {
  Activation& run = ActivationOf(given);
  run.Serve({}, [&] { run.Fail(index, first, second); });
}

void ServePoll(NativeRun* given, int64_t id) {
  Activation& run = ActivationOf(given);
  const ir::NodeId node{static_cast<uint32_t>(id)};
  run.Serve(node, [&] { run.Poll(node); });
}

class RegionSegment final : public vm::CompiledSegment {
 public:
  RegionSegment(std::shared_ptr<const LinkedCode> code, const NativeRegion& region)
      : code_(std::move(code)),
        entry_(region.entry),
        takes_(code_->Linked(region.takes)),
        gives_(code_->Linked(region.gives)) {
    for (const std::vector<LinkedLayout>* layouts : {&takes_, &gives_}) {
      size_t words = 0;
      for (const LinkedLayout& layout : *layouts) words += layout.words;
      word_count_ = std::max(word_count_, words);
    }
  }

  void Run(std::span<vm::RuntimeValue> inputs, std::span<vm::RuntimeValue> outputs,
           vm::RunContext& context) const override {
    Activation run(*code_, context);
    absl::InlinedVector<int64_t, 128> words(word_count_);
    int64_t* next = words.data();
    for (size_t at = 0; at < takes_.size(); ++at)
      run.holders.Unpack(takes_[at], std::move(inputs[at]), next);
    Enter(run, words.data());
    if (run.failure) std::rethrow_exception(run.failure);
    const int64_t* given = words.data();
    for (size_t at = 0; at < gives_.size(); ++at) outputs[at] = run.holders.Pack(gives_[at], given);
  }

 private:
  // A function of its own, so that the jump back finds no local that has changed.
  void Enter(Activation& run, int64_t* words) const {
    if (setjmp(run.exit) == 0) entry_(&run, words);  // NOLINT(cert-err52-cpp)
  }

  std::shared_ptr<const LinkedCode> code_;
  decltype(NativeRegion::entry) entry_;
  std::vector<LinkedLayout> takes_;
  std::vector<LinkedLayout> gives_;
  size_t word_count_ = 0;
};

}  // namespace

std::vector<vm::CompiledRegion> Link(const std::shared_ptr<const TypedModule>& program,
                                     NativeCode code) {
  const auto linked = std::make_shared<const LinkedCode>(program, code);
  const ir::Module& module = program->module();
  const auto nodes_of = [&](const std::vector<uint32_t>& ids) {
    std::vector<ir::NodeId> nodes;
    nodes.reserve(ids.size());
    for (const uint32_t id : ids) nodes.push_back(linked->NodeOf(id));
    return nodes;
  };
  std::vector<vm::CompiledRegion> regions;
  for (const NativeRegion& region : code.regions) {
    const std::vector<ir::NodeId> nodes = nodes_of(region.nodes);
    linked->Require(!nodes.empty() && module[nodes[0]].kind == ir::NodeKind::kApply &&
                    region.entry != nullptr && region.inputs.size() == region.takes.size() &&
                    region.outputs.size() == region.gives.size());
    const std::vector<ir::NodeId>& body = module[module[nodes[0]].owner].body;
    const auto start = std::search(body.begin(), body.end(), nodes.begin(), nodes.end());
    linked->Require(start != body.end());
    regions.push_back({{start, nodes.size()},
                       nodes_of(region.inputs),
                       nodes_of(region.outputs),
                       std::make_shared<const RegionSegment>(linked, region)});
  }
  return regions;
}

}  // namespace detail::native

const NativeRuntime& TheNativeRuntime() {
  namespace native = detail::native;
  static constexpr NativeRuntime kRuntime = {native::ServeStep,    native::ServeLoop,
                                             native::ServeProduct, native::ServeRelease,
                                             native::ServeFailure, native::ServePoll};
  return kRuntime;
}

}  // namespace anfer
