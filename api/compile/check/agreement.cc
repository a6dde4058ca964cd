#include "api/compile/check/agreement.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "api/convert.h"

namespace anfer::detail {
namespace {

std::optional<std::string> TensorDisagreement(const Tensor& want, const Tensor& got) {
  if (want.dtype != got.dtype || want.shape != got.shape) {
    return fmt::format("{}[{}] has become {}[{}]", NameOf(want.dtype), fmt::join(want.shape, ", "),
                       NameOf(got.dtype), fmt::join(got.shape, ", "));
  }
  if (want.bytes == got.bytes) return std::nullopt;
  if (want.dtype == DType::kString || !ViewOf(want).FloatAt(0)) return "the elements are not equal";
  const ir::TensorLiteral a = ViewOf(want);
  const ir::TensorLiteral b = ViewOf(got);
  const int64_t count = a.ElementCount();
  double scale = 1e-6;
  for (int64_t at = 0; at < count; ++at) {
    const double number = a.FloatAt(at).value_or(0);
    if (std::isfinite(number)) scale = std::max(scale, std::fabs(number));
  }
  const double tolerance = (BitWidth(want.dtype) == 16 ? 2e-2 : 1e-3) * scale;
  for (int64_t at = 0; at < count; ++at) {
    const double x = a.FloatAt(at).value_or(0);
    const double y = b.FloatAt(at).value_or(0);
    if (x != y && !(std::isnan(x) && std::isnan(y)) && !(std::fabs(x - y) <= tolerance))
      return fmt::format("element {} was {:.6g} and is {:.6g}", at, x, y);
  }
  return std::nullopt;
}

}  // namespace

std::optional<std::string> Disagreement(const Datum& want, const Datum& got) {
  if (want.kind != got.kind || want.items.size() != got.items.size() ||
      want.integer != got.integer || want.text != got.text) {
    return "the values are of another kind or length";
  }
  if (want.kind == Datum::Kind::kTensor) return TensorDisagreement(want.tensor, got.tensor);
  for (size_t at = 0; at < want.items.size(); ++at) {
    if (std::optional<std::string> how = Disagreement(want.items[at], got.items[at])) return how;
  }
  return std::nullopt;
}

}  // namespace anfer::detail
