#include "anfer/type.h"

#include <fmt/format.h>

#include "api/convert.h"
#include "formats/text/parser.h"
#include "ir/spelling.h"

namespace anfer {
namespace {

Size Combine(const Size& a, std::string_view sign, const Size& b) {
  return a.known() && b.known() ? Size(fmt::format("({}){}({})", a.text(), sign, b.text()))
                                : Size();
}

}  // namespace

Size operator+(const Size& a, const Size& b) { return Combine(a, "+", b); }
Size operator-(const Size& a, const Size& b) { return Combine(a, "-", b); }
Size operator*(const Size& a, const Size& b) { return Combine(a, "*", b); }
Size operator/(const Size& a, const Size& b) { return Combine(a, "//", b); }
Size operator%(const Size& a, const Size& b) { return Combine(a, "%", b); }

Tensor Tensor::Ints(const std::vector<int64_t>& values) {
  const auto* start = reinterpret_cast<const char*>(values.data());
  return {DType::kInt64, {std::ssize(values)}, {start, start + values.size() * sizeof(int64_t)}};
}

std::string_view NameOf(DType dtype) { return ir::LongName(detail::ToInternal(dtype)); }

int BitWidth(DType dtype) { return ir::BitWidth(detail::ToInternal(dtype)); }

Type Type::Parse(std::string_view text) {
  return detail::Guarded([&] { return detail::ToPublic(formats::text::ParseType(text)); });
}

std::string Type::ToString() const { return ir::SpellType(detail::ToInternal(*this)); }

}  // namespace anfer
