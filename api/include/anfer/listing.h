#pragma once

// An analysed program as plain data, for tools that show it.

#include <cstdint>
#include <string>
#include <vector>

#include "anfer/result.h"

namespace anfer {

// Its sizes are spelled as in the result's reports, in the names that Result::sizes knows.
struct Listing {
  struct Value {
    uint32_t id = 0;  // As NodeView::id. A value that a scope captures has its owner's id.
    std::string name;
    Type type;
    std::vector<Size> elements;    // All of a small integer tensor, or none.
    std::vector<Size> numerators;  // The formulas of which a small float tensor is made.
    // Of a constant, and of an input that has a default: its text, with the elements if few.
    std::string constant;
    int64_t parameters = 0;  // Of a weight, as CostRow counts them.
  };

  // Its inputs and outputs are positions among its scope's values.
  struct Node {
    Operation::Kind kind = Operation::Kind::kOperator;
    Operator op;
    std::string name;
    std::string file;  // These two are given if the program has a text.
    int line = 0;
    // The submodules that an exporter has noted for it, from the outermost on.
    std::vector<std::string> modules;
    // Its operands, and then the values that its bodies take from around it.
    std::vector<uint32_t> inputs;
    std::vector<uint32_t> outputs;
    std::vector<uint32_t> bodies;  // The scopes of which it runs one. They may form a cycle.
    Size trips = 1;                // As in Operation.
    Size multiply_adds;            // Of an operator. Unknown if they cannot be counted.
  };

  // A graph in one context. A loop's body and a recursive function stand for all their contexts.
  struct Scope {
    std::string function;
    std::vector<Value> values;
    std::vector<uint32_t> parameters;
    std::vector<uint32_t> results;          // The items of the result if that is made as a tuple.
    std::vector<std::string> result_names;  // One for each result, or none.
    std::vector<Node> nodes;                // In an order in which they can run.
  };

  std::vector<Scope> scopes;  // The entry comes first.
};

ANFER_API Listing ListingOf(const Result& result);

}  // namespace anfer
