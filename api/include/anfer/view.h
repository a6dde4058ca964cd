#pragma once

// A page that shows a program in a browser. Part of the anfer::compile library. docs/view.md says
// what it shows.

#include <functional>
#include <string>

#include "anfer/ranges.h"
#include "anfer/result.h"

namespace anfer {

struct ViewOptions {
  std::string title = "model";
  // Also finds where the batch goes and the bounds of every value, which reads the weights. If the
  // program allows neither, the page says why.
  bool facts = true;
  std::string batch = {};    // As for BatchabilityOf.
  RangeOptions ranges = {};  // Its `may_assume` serves the batch too.
  std::function<bool()> should_stop = {};
};

// One HTML document that needs no other file and no network. A result with errors gives one too.
// Throws Error if the batch or the ranges that were given do not fit the program.
ANFER_API std::string ToHtml(const Result& result, const ViewOptions& options = {});

}  // namespace anfer
