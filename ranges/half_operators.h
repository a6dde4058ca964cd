#pragma once

// What the conversion to half precision knows of each operator.

#include <cstddef>
#include <cstdint>
#include <string_view>

namespace anfer::ranges {

struct HalfOperator {
  enum class Kind {
    kUnlisted,  // It stays in float32.
    kPlain,
    kProduct,
    kSum,         // Runtimes may keep its partial sums in half precision.
    kGivesType,   // An attribute states its result's type, whatever its operand is.
    kReadsShape,  // It takes either type.
  };
  // What must stay in float32 because of it.
  enum class Need {
    kNothing,
    kSize,       // The operand becomes a size or an index, or is rounded to a whole number.
    kCondition,  // The operand is compared.
    kAngle,      // The operand's absolute error counts, however large it is.
    kSmall,      // The operand's relative error counts, however small it is.
  };

  Kind kind = Kind::kUnlisted;
  // The operands from this one on keep their types, and are settings such as Resize's scales.
  size_t converted_operands = SIZE_MAX;
  Need need = Need::kNothing;
  size_t needy_operand = SIZE_MAX;  // By default, the need is of all.
};

HalfOperator HalfOperatorOf(std::string_view name);

}  // namespace anfer::ranges
