#include "ranges/weight.h"

#include <cstring>
#include <utility>

#include "ranges/kernels.h"

namespace anfer::ranges {
namespace {

constexpr size_t kMaxExactElements = 4096;

template <typename T>
void WidenIntegers(const char* bytes, size_t count, double* out) {
  for (size_t at = 0; at < count; ++at) {
    T value;
    std::memcpy(&value, bytes + at * sizeof(T), sizeof(T));
    out[at] = static_cast<double>(value);
  }
}

auto IntegerReader(DType dtype) -> void (*)(const char*, size_t, double*) {
  switch (dtype) {
    case DType::kInt8:
      return WidenIntegers<int8_t>;
    case DType::kInt16:
      return WidenIntegers<int16_t>;
    case DType::kInt32:
      return WidenIntegers<int32_t>;
    case DType::kInt64:
      return WidenIntegers<int64_t>;
    case DType::kBool:
    case DType::kUInt8:
      return WidenIntegers<uint8_t>;
    case DType::kUInt16:
      return WidenIntegers<uint16_t>;
    case DType::kUInt32:
      return WidenIntegers<uint32_t>;
    case DType::kUInt64:
      return WidenIntegers<uint64_t>;
    default:
      return nullptr;
  }
}

bool ReadsAsDoubles(DType dtype) {
  return dtype == DType::kFloat64 || IntegerReader(dtype) != nullptr;
}

// Shows `visit` blocks of whole rows, as floats or doubles, with the first row's index and their
// number. Other types are converted a few rows at a time.
void ForEachBlock(DType dtype, std::string_view bytes, size_t columns,
                  const std::function<void(const char*, size_t, size_t)>& visit) {
  const size_t row_bytes = columns * BitWidth(dtype) / 8;
  if (bytes.empty()) return;
  const size_t rows = bytes.size() / row_bytes;
  if (dtype == DType::kFloat32 || dtype == DType::kFloat64) return visit(bytes.data(), 0, rows);
  const size_t block = std::min(rows, 4 * std::max<size_t>(kMaxExactElements / columns, 1));
  std::vector<double> doubles(ReadsAsDoubles(dtype) ? block * columns : 0);
  std::vector<float> floats(ReadsAsDoubles(dtype) ? 0 : block * columns);
  for (size_t first = 0; first < rows; first += block) {
    const size_t count = std::min(block, rows - first);
    const char* source = bytes.data() + first * row_bytes;
    if (ReadsAsDoubles(dtype)) {
      IntegerReader(dtype)(source, count * columns, doubles.data());
      visit(reinterpret_cast<const char*>(doubles.data()), first, count);
    } else {
      (dtype == DType::kFloat16 ? kernels::FromFloat16 : kernels::FromBFloat16)(
          source, count * columns, floats.data());
      visit(reinterpret_cast<const char*>(floats.data()), first, count);
    }
  }
}

template <typename T>
std::vector<Interval> ColumnsAs(DType dtype, std::string_view bytes, size_t columns,
                                bool& has_nan) {
  std::vector<T> low(columns, std::numeric_limits<T>::infinity());
  std::vector<T> high(columns, -std::numeric_limits<T>::infinity());
  ForEachBlock(dtype, bytes, columns, [&](const char* block, size_t /*first*/, size_t rows) {
    has_nan = kernels::WidenColumns<T>(block, rows, columns, low.data(), high.data()) || has_nan;
  });
  std::vector<Interval> cells(columns);
  for (size_t at = 0; at < columns; ++at) cells[at] = {low[at], high[at]};
  return cells;
}

// A column of NaN gets kNoNumber.
std::vector<Interval> Columns(DType dtype, std::string_view bytes, size_t columns, bool& has_nan) {
  return ReadsAsDoubles(dtype) ? ColumnsAs<double>(dtype, bytes, columns, has_nan)
                               : ColumnsAs<float>(dtype, bytes, columns, has_nan);
}

// It does not depend on the threads, so neither does the rounding of a sum.
size_t PartsOf(std::string_view bytes, size_t rows) {
  constexpr size_t kLeastBytes = 1 << 17;
  constexpr size_t kMostParts = 4;
  return std::min(std::clamp<size_t>(bytes.size() / kLeastBytes, 1, kMostParts), rows);
}

size_t ElementsIn(DType dtype, std::string_view bytes) {
  return bytes.size() * 8 / BitWidth(dtype);
}

}  // namespace

Interval HullOf(DType dtype, std::string_view bytes, bool& has_nan) {
  constexpr size_t kRow = 256;
  const size_t rest = ElementsIn(dtype, bytes) % kRow;
  const size_t cut = bytes.size() - rest * BitWidth(dtype) / 8;
  Interval hull = kNoNumber;
  for (const Interval cell : Columns(dtype, bytes.substr(0, cut), kRow, has_nan))
    hull = Join(hull, cell);
  for (const Interval cell : Columns(dtype, bytes.substr(cut), rest, has_nan))
    hull = Join(hull, cell);
  return hull == kNoNumber ? Interval::Point(0) : hull;
}

bool Weight::CanRead(DType dtype) {
  return Format::Of(dtype).is_float() || IntegerReader(dtype) != nullptr;
}

Weight::Weight(DType dtype, Extents shape, std::function<SharedBytes()> read, const Format& format,
               Workers workers, bool is_transposed)
    : dtype_(dtype),
      stored_shape_(std::move(shape)),
      read_(std::move(read)),
      format_(format),
      workers_(std::move(workers)),
      is_transposed_(is_transposed) {}

std::shared_ptr<const Weight> Weight::Transposed() const {
  return std::make_shared<const Weight>(dtype_, stored_shape_, read_, format_, workers_,
                                        !is_transposed_);
}

Extents Weight::shape() const {
  return is_transposed_ ? Extents{stored_shape_[1], stored_shape_[0]} : stored_shape_;
}

const Weight::Summary& Weight::Summarized() const {
  once_.Run([&] {
    const SharedBytes stored = read_();
    const size_t count = ElementsIn(dtype_, stored.bytes);
    const bool is_exact = count <= kMaxExactElements && !is_transposed_;
    const size_t columns = is_exact ? count : stored_shape_.back();
    Boxes boxes;
    if (count == 0 || columns > Boxes::kMaxCells) {
      boxes = HullOf(dtype_, stored.bytes, summary_.has_nan);
    } else {
      const size_t rows = count / columns;
      const size_t row_bytes = stored.bytes.size() / rows;
      std::vector<std::pair<std::vector<Interval>, bool>> parts(PartsOf(stored.bytes, rows));
      workers_->ForEach(parts.size(), [&](size_t part) {
        const size_t first = rows * part / parts.size();
        const size_t end = rows * (part + 1) / parts.size();
        parts[part].first =
            Columns(dtype_, stored.bytes.substr(first * row_bytes, (end - first) * row_bytes),
                    columns, parts[part].second);
      });
      std::vector<Interval> cells(columns, kNoNumber);
      for (const auto& [part, has_nan] : parts) {
        for (size_t at = 0; at < columns; ++at) cells[at] = Join(cells[at], part[at]);
        summary_.has_nan = summary_.has_nan || has_nan;
      }
      std::ranges::replace(cells, kNoNumber, Interval::Point(0));
      boxes = is_exact ? Boxes(stored_shape_, std::move(cells))
                       : Boxes::Along(is_transposed_ ? -2 : -1, std::move(cells));
    }
    summary_.boxes = boxes.Map([&](Interval cell) {
      if (dtype_ == DType::kBool) return Clamp(cell, {0, 1});
      // A stored number has not overflowed.
      if (format_.is_integer()) return Clamp(AroundIntegers(cell), format_.finite);
      return Join(cell, cell.is_finite() ? Clamp(format_.Round(cell), format_.finite) : cell);
    });
  });
  return summary_;
}

Weight::Terms Weight::Sum(const Terms& in, bool adds_rows, size_t groups) const {
  const SharedBytes stored = read_();
  const size_t rows = stored_shape_[0];
  const size_t columns = ElementsIn(dtype_, stored.bytes) / rows;
  const size_t row_bytes = stored.bytes.size() / rows;
  const size_t group_rows = rows / groups;
  const bool is_wide = ReadsAsDoubles(dtype_);
  const auto add = adds_rows ? (is_wide ? kernels::AddRows<double> : kernels::AddRows<float>)
                             : (is_wide ? kernels::AddColumns<double> : kernels::AddColumns<float>);
  std::vector<Terms> parts(PartsOf(stored.bytes, rows), Terms(adds_rows ? columns : rows));
  workers_->ForEach(parts.size(), [&](size_t part) {
    Terms& out = parts[part];
    const size_t end = rows * (part + 1) / parts.size();
    for (size_t row = rows * part / parts.size(); row < end;) {
      const size_t group = row / group_rows;
      const size_t next = std::min(end, (group + 1) * group_rows);
      ForEachBlock(dtype_, stored.bytes.substr(row * row_bytes, (next - row) * row_bytes), columns,
                   [&](const char* block, size_t first, size_t count) {
                     const size_t from = adds_rows ? row + first : group * columns;
                     const size_t to = adds_rows ? 0 : row + first;
                     add(block, count, columns,
                         {&in.center[from], &in.radius[from], &in.square[from]},
                         {&out.center[to], &out.radius[to], &out.square[to]});
                   });
      row = next;
    }
  });
  for (size_t part = 1; part < parts.size(); ++part) {
    for (const auto terms : {&Terms::center, &Terms::radius, &Terms::square})
      std::ranges::transform(parts[0].*terms, parts[part].*terms, (parts[0].*terms).begin(),
                             std::plus());
  }
  return std::move(parts[0]);
}

}  // namespace anfer::ranges
