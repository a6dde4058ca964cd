#pragma once

#include <string>

#include "anfer/program.h"

namespace tiny {

// Reads a program whose one parameter is the integer `input`. A syntax error throws
// std::runtime_error.
//
//   block   = {("let" name | "fn" name "(" name,... ")") "=" value ";"} value
//   value   = "if" sum "<" sum "then" value "else" value | "fn" "(" name,... ")" value | sum
//   sum     = product {("+" | "-") product}
//   product = postfix {"*" postfix}
//   postfix = (integer | name | "(" block ")") {"(" value,... ")" | "[" value "]"}
//
// array(n, x) is n times x, len(a) is a's length, and set(a, i, x) is a with x at i.
anfer::Program Parse(const std::string& path, const std::string& text);

}  // namespace tiny
