#include "ir/op_table.h"

#include "ir/registry.h"
#include "ir/signature.h"

namespace anfer::ir {

bool OpVersions::Contains(const Primitive& primitive) const {
  if (primitive.id != id) return false;
  const int version =
      primitive.signature != nullptr ? primitive.signature->since : primitive.version;
  return version >= first && version <= (last < 0 ? DialectOf(id).baseline : last);
}

}  // namespace anfer::ir
