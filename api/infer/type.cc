#include "anfer/type.h"

#include "api/convert.h"
#include "formats/report/summary.h"
#include "formats/text/parser.h"

namespace anfer {

std::string_view NameOf(DType dtype) { return ir::LongName(detail::ToInternal(dtype)); }

int BitWidth(DType dtype) { return ir::BitWidth(detail::ToInternal(dtype)); }

Type Type::Parse(std::string_view text) {
  return detail::Guarded([&] { return detail::ToPublic(formats::text::ParseType(text)); });
}

std::string Type::ToString() const { return formats::report::SpellType(detail::ToInternal(*this)); }

}  // namespace anfer
