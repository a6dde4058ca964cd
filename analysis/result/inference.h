#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "analysis/domain/value.h"
#include "analysis/engine/options.h"
#include "analysis/symbolic/format.h"
#include "ir/diagnostic.h"
#include "ir/module.h"

namespace anfer::analysis {

class Analysis;
class Engine;
class ValueTable;
struct Predecessor;
struct Summary;

// A condition in the entry's terms, and the node that it comes from.
struct Claim {
  std::string condition;
  ir::NodeId node;
};

// A size that no formula of the inputs' sizes gives.
struct UnknownSize {
  std::string name;
  ir::NodeId node;
  SizeId lower;  // Invalid if there is no bound.
  SizeId upper;
};

// What an analysis tells people and files: one value for each node, in the entry's terms, with
// readable names for fresh sizes. Immutable, and the same for every thread count.
class Inference {
 public:
  // Throws what Engine::Analyze throws. The module must outlive the result.
  Inference(Engine& engine, const ir::Module& module, const Options& options = {});
  // Analyses again only the contexts that can reach a changed graph. The module must be a clone of
  // the earlier one in which no other graph was touched, and the options must mean the same.
  Inference(Engine& engine, const ir::Module& module, const Inference& earlier,
            std::span<const ir::GraphId> changed, const Options& options);
  Inference(Inference&&) noexcept;
  ~Inference();

  const ir::Module& module() const;
  const ValueTable& values() const;
  // Knows nothing of the requirements, by which the values shown here are simplified.
  const Analysis& analysis() const;
  // For the specializer, which solves further contexts. That changes nothing that is shown here.
  Analysis& analysis();
  const Statistics& statistics() const;

  // What holds of the node in every context that runs it; kBottom if none does. Dims on which the
  // contexts disagree are invalid.
  ValueId ValueOf(ir::NodeId node) const;
  // Likewise in one context, which the entry's leads to. Null stands for all.
  ValueId ValueOf(ir::NodeId node, const Summary* context) const;
  const Summary& entry_context() const;
  // Likewise over several nodes, such as the instances of one value of a local function.
  ValueId CommonValueOf(std::span<const ir::NodeId> nodes) const;

  // The formula for a valid size within one of these values.
  std::string Format(SizeId size, Spelling spelling = Spelling::kReport) const;
  // A value as the text format spells it: "(i64 3, f32[n, 8])".
  std::string Format(ValueId value) const;

  // Worked out on first use.
  const std::vector<Claim>& requirements() const;
  const std::vector<Claim>& assumptions() const;
  const std::vector<UnknownSize>& unknowns() const;

  // Sorted by position. Includes a warning for each hint that inference contradicts.
  const std::vector<ir::Diagnostic>& diagnostics() const;
  bool HasErrors() const;

 private:
  struct State;

  void Finish(Engine& engine, const Predecessor* refined);

  std::unique_ptr<State> state_;
};

}  // namespace anfer::analysis
