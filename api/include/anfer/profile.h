#pragma once

// The input shapes of a TensorRT optimization profile.

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "anfer/export.h"
#include "anfer/result.h"

namespace anfer {

struct SizeRange {
  std::string name;
  int64_t lowest = 0;
  int64_t highest = 0;
  std::optional<int64_t> optimum = {};  // By default midway between the minimum and the maximum.
};

// Three calls that each meet the requirements and assumptions. No axis shrinks from one to the
// next.
struct Profile {
  // The minimum, the optimum and the maximum.
  template <typename T>
  using Three = std::array<T, 3>;

  struct Choice {
    std::string name;
    Three<int64_t> values;
  };
  struct Input {
    std::string name;
    Three<std::vector<int64_t>> shapes;
  };

  std::vector<Choice> sizes;
  std::vector<Input> inputs;       // Those whose declared shapes are not all numbers.
  std::vector<std::string> notes;  // For people: where the sizes are not as asked, and why.

  // "--minShapes=x:1x3" and so on, each one argument. Empty if a name cannot be spelled there.
  std::vector<std::string> trtexec;
  // The values of trt_profile_min_shapes, trt_profile_opt_shapes and trt_profile_max_shapes, for
  // ONNX Runtime's TensorRT provider. Nothing if a name or a size cannot be spelled there.
  std::optional<Three<std::string>> onnxruntime;
};

// A size needs no range if a requirement or its own name makes it follow others. Where sizes
// compete, the one whose range comes first wins. Throws Error for a result that is not ok(), a
// range that is missing or names no size, and ranges in which no sizes are accepted.
ANFER_API Profile ProfileOf(const Result& result, const std::vector<SizeRange>& ranges);
// As `anfer profile` prints it, with and without --json.
ANFER_API std::string ToJson(const Profile& profile);
ANFER_API std::string ToSummary(const Profile& profile);

}  // namespace anfer
