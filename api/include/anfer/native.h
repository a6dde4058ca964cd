#pragma once

// What a CodeGenerator gives, and what its machine code may call. docs/native-code.md describes it.
//
// Values cross as *words* of 64 bits, by a NativeLayout. A *holder* is the address of a count of
// references, which keeps memory alive for the length of one region's run. Generated code adds to
// the count itself, and calls `release` to take from it. Words that cross own one reference.

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "anfer/compile.h"

namespace anfer {

struct NativeLayout {
  enum class Kind : int {
    // These four have no words.
    kNone,
    kToken,
    kString,    // `text`.
    kConstant,  // The node with the id `number`. It only goes to the VM.
    kScalar,    // A bool, an int64 or a float64.
    kElement,   // A tensor of rank 0, in the low bytes of one word.
    // Two words: 0, 1 or 2 and a scalar of those three types, or else 3 and an element.
    kMixed,
    kVector,  // The `number` elements of an int64 vector. It only goes to the VM.
    // A holder, the first element's address, whether it is writable, `number` sizes, and as many
    // strides in bytes. An axis of size 1 has the stride 0.
    kArray,
    kTuple,   // The words of its `items`.
    kOpaque,  // A holder of any value.
  };

  Kind kind = Kind::kNone;
  DType dtype = DType::kUnknown;
  int64_t number = 0;
  std::string text = {};
  std::vector<NativeLayout> items = {};
};

// The state of one region's run. The rest of it is the VM's.
struct NativeRun {
  // Code that recurses must leave deeper calls to the VM once its stack is below this address.
  uintptr_t stack_limit;
  // Free for the code to count with.
  int64_t counter;
};

// Consecutive applications of one graph, by their ids. The VM runs none of them, nor their callees.
struct NativeRegion {
  std::vector<uint32_t> nodes;
  std::vector<uint32_t> inputs;
  std::vector<uint32_t> outputs;  // All that later nodes or the graph's result use.
  std::vector<NativeLayout> takes;
  std::vector<NativeLayout> gives;
  // Finds the inputs in the words, and leaves the outputs there.
  void (*entry)(NativeRun*, int64_t* words) = nullptr;
};

// Something that generated code has the VM do.
struct NativeStep {
  enum class Kind : int {
    kApply,    // The primitive of `node`.
    kCall,     // The graph that the constant `callee` names.
    kConvert,  // The one operand changes only its layout.
  };

  Kind kind = Kind::kConvert;
  uint32_t node = 0;  // Failures stand at its place.
  uint32_t callee = 0;
  std::vector<NativeLayout> operands = {};
  NativeLayout result = {};
};

// A way to fail. Two numbers may be formatted into the message, as {0} and {1}.
struct NativeFault {
  uint32_t node = 0;
  std::string cause;
  std::string message;
};

// A loop over the elements of arrays of one shape. The VM orders and merges its axes, shares it
// among threads, and calls a kernel for the two innermost axes.
//
// Its words are `rank` sizes; for each array an address and `rank` strides; and the uniforms.
// The outputs come first. For one that is new, the VM stores the address, and a holder after it.
struct NativeLoop {
  static constexpr int kMaxRank = 8;
  static constexpr int kMaxArrays = 28;
  // Gets the inner and the outer size, and for each array its address and its strides along those
  // two. It gives false if the run is to fail with `fault`.
  using Kernel = bool (*)(const int64_t* arrays, const int64_t* uniforms);

  uint32_t node = 0;
  int rank = 1;
  std::vector<int> widths = {};  // Of each array's elements, in bytes.
  int outputs = 1;
  // If the first output is not new, the VM copies the inputs that overlap it.
  bool is_first_new = true;
  // If so, the first output is new and starts as `initial`. Its stride is 0 along reduced axes.
  bool reduces = false;
  int64_t initial = 0;
  int cost = 1;  // Of one element, in simple operations.
  int fault = -1;
  // Gives the kernel for a letter for each array, which says whether its inner stride is one
  // element ('u'), minus one ('r'), 0 ('b') or any ('s'). A last 'c' says that the rows are short,
  // and are all reduced into one. Without this function, the loop copies its one input.
  std::function<Kernel(std::string_view)> kernel_for = {};
};

struct NativeCode {
  std::vector<NativeRegion> regions;
  std::vector<NativeStep> steps;
  std::vector<NativeLoop> loops;
  std::vector<NativeFault> faults;
  std::shared_ptr<const void> owner;  // Of the machine code.
};

// An index is into the lists of the NativeCode. Where one of these fails, it does not return: the
// VM leaves the generated code's frames by longjmp, and frees all holders.
struct NativeRuntime {
  // The words hold the operands, and then the result.
  void (*step)(NativeRun*, int64_t index, int64_t* words);
  void (*loop)(NativeRun*, int64_t index, int64_t* words);
  // A product of float matrices. The words are the elements' width, m, k and n, and for each
  // operand its address and two strides. A holder and the address of the result replace them.
  void (*multiply)(NativeRun*, int64_t node, int64_t* words);
  void (*release)(NativeRun*, void* holder);
  void (*fail)(NativeRun*, int64_t index, int64_t first, int64_t second);
  // Asks RunOptions::should_stop. Loops must call it now and then.
  void (*poll)(NativeRun*, int64_t node);
};

ANFER_API const NativeRuntime& TheNativeRuntime();

}  // namespace anfer
