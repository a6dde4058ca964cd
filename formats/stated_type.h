#pragma once

#include <absl/functional/function_ref.h>

#include "analysis/result/inference.h"
#include "ir/hash_tables.h"
#include "ir/type.h"

namespace anfer::formats {

// The type that files and reports state for an abstract value: sizes become text, and the contents
// of tensors are left out. Of kind kAny for a value that no type describes.
ir::Type TypeOf(const analysis::ValueTable& values, analysis::ValueId id,
                absl::FunctionRef<ir::Dim(analysis::SizeId)> dim_of);

// The same for the values of an inference, spelling each size once.
class StatedTypes {
 public:
  StatedTypes(const analysis::Inference& inference, analysis::Spelling spelling)
      : inference_(inference), spelling_(spelling) {}

  ir::Type Of(analysis::ValueId id);
  const ir::Dim& Of(analysis::SizeId size);

 private:
  const analysis::Inference& inference_;
  analysis::Spelling spelling_;
  ir::HashMap<analysis::SizeId, ir::Dim> dims_;
};

}  // namespace anfer::formats
