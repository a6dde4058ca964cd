#pragma once

// What an inference tells its user, as plain data.

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "analysis/result/inference.h"
#include "ir/diagnostic.h"
#include "ir/type.h"

namespace anfer::formats::report {

struct NamedNode {
  std::string_view name;
  ir::NodeId node;
};

struct Entry {
  std::string name;
  uint32_t type;  // Among the report's types.
};

struct Claim {
  std::string condition;
  std::string node;
};

struct Unknown {
  std::string name;
  std::string node;
  ir::Dim lower;  // Of kind kUnknown if there is no bound.
  ir::Dim upper;
  bool top_level = false;  // It exists in every run, not only in those that take some branch.
};

struct Report {
  std::vector<ir::Type> types;
  std::vector<Entry> inputs;
  std::vector<Entry> outputs;
  std::vector<Entry> values;
  std::vector<Claim> requirements;
  std::vector<Claim> assumptions;
  std::vector<Unknown> unknowns;
  std::vector<ir::Diagnostic> diagnostics;
  // Where types or ranks first become unknown, in a sentence; empty if they nowhere do.
  std::string first_gap;

  // The names that the inputs' sizes are made of, in order of appearance.
  std::vector<std::string> size_names;
  // The inputs whose values formulas may name.
  std::vector<std::string> value_names;
  // That the batch seems to be frozen, in a sentence; empty if it does not.
  std::string frozen_batch;
};

// One way through a model's main branch.
struct Case {
  std::string condition;
  const Report* report;
};

// The named applications of the entry graph. Of several with one name, the last.
std::vector<NamedNode> NamedValues(const ir::Module& module);

// For a model whose first input declares a number on axis 0 that an output has there too.
std::string FrozenBatch(const analysis::Inference& inference);

// Leaves the diagnostics and the frozen batch to the caller.
Report MakeReport(const analysis::Inference& inference, std::span<const NamedNode> values);

}  // namespace anfer::formats::report
