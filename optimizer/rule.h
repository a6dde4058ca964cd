#pragma once

// A rewrite is a named equation:
//
//   const Pattern f = One(0), xs = Many(1), ys = Many(2);
//   const Rule rule = {"call-partial", Licence::kExact, Call(Partial(f, xs), ys), Call(f, xs, ys)};
//
// Rules hold no state, so all threads and runs share them.

#include <functional>
#include <string>
#include <variant>
#include <vector>

#include "optimizer/editor.h"
#include "optimizer/pattern.h"

namespace anfer::optimizer {

struct Rule {
  // Gives what is to stand for the editor's root. It may decline with the invalid id, and the nodes
  // that it emitted are then dropped. If it edited the root in place, it gives the root.
  using Build = std::function<ir::NodeId(Editor&, const Match&)>;
  using Condition = std::function<bool(Editor&, const Match&)>;

  std::string name;  // Variants of one equation share a name and a licence.
  Licence licence;
  Pattern from;
  std::variant<Pattern, Build> to;
  Condition when;
  int since = 0;  // The first version of ONNX's operator set at which it applies.
};

struct RuleSet {
  std::string name;
  std::string pass;  // The sets of one pass are applied together, in one walk.
  std::vector<Rule> rules;
  bool needs_model = false;  // It applies only with RewriteOptions::model.
  std::string needs_rule;    // If not empty, it applies only together with this rule.
};

}  // namespace anfer::optimizer
