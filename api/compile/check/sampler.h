#pragma once

#include <random>
#include <string>
#include <vector>

#include "anfer/simplify.h"
#include "api/infer/deploy/input_sizes.h"

namespace anfer::detail {

// Floats lie between -1 and 1, and integers within `integers`. Throws Error if it would be huge.
Tensor DrawTensor(DType dtype, const std::vector<int64_t>& shape, analysis::Interval integers,
                  std::mt19937_64& random);

// Draws a model's inputs. Equal arguments give equal samples.
class Sampler {
 public:
  // Later attempts take other sizes and plainer integers, in case the earlier ones fail to run.
  static constexpr size_t kAttempts = 10;

  // The fixed inputs are no longer the caller's.
  Sampler(const Result& result, const std::vector<std::string>& fixed_inputs);

  // Throws Error unless each of these is an input and has its type.
  void Validate(const CheckOptions::Inputs& given) const;
  // Adds the inputs that `given` lacks, for one of the result's cases. Throws Error if it cannot.
  CheckOptions::Inputs Draw(const Result& side, CheckOptions::Inputs given, size_t attempt) const;

 private:
  std::vector<ConditionId> Matching(const CheckOptions::Inputs& given) const;
  Point ChooseSizes(std::vector<ConditionId> conditions, size_t attempt) const;
  Datum DrawValue(const Type& type, const Point& point, analysis::Interval integers,
                  std::mt19937_64& random) const;

  InputSizes sizes_;
  std::vector<Value> inputs_;
  ir::HashSet<std::string> defaulted_;
};

}  // namespace anfer::detail
