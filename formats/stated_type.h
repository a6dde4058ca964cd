#pragma once

#include <absl/container/flat_hash_map.h>

#include "analysis/result/inference.h"
#include "ir/type.h"

namespace anfer::formats {

// Turns abstract values into the types that files and reports state: sizes become text, and the
// contents of tensors are left out.
class StatedTypes {
 public:
  StatedTypes(const analysis::Inference& inference, analysis::Spelling spelling)
      : inference_(inference), spelling_(spelling) {}

  // Of kind kAny for a value that no type describes.
  ir::Type Of(analysis::ValueId id);
  const ir::Dim& Of(analysis::SizeId size);

 private:
  ir::Type Of(analysis::ValueId id, int depth);

  const analysis::Inference& inference_;
  analysis::Spelling spelling_;
  absl::flat_hash_map<analysis::SizeId, ir::Dim> dims_;
};

}  // namespace anfer::formats
