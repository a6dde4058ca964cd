#pragma once

#include <any>
#include <memory>
#include <typeinfo>

#include "analysis/domain/value_table.h"
#include "anfer/engine.h"

namespace anfer::analysis {
class UserDomain;
}

namespace anfer::detail {

std::shared_ptr<const analysis::UserDomain> AdaptDomain(std::shared_ptr<const AnyDomain> domain,
                                                        const Rules& rules);

// The position, in the table's analysis, of the `nth` domain of a type. Throws if there is none.
size_t PositionOfDomain(const analysis::ValueTable& values, const std::type_info& type, size_t nth);

}  // namespace anfer::detail
