#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "ir/hash_tables.h"
#include "specialize/callee_shape.h"
#include "specialize/node_facts.h"
#include "specialize/typed_module.h"

namespace anfer::specialize {

// One graph of the specialized program. Each takes a function's captured and bound values first,
// then the call's arguments.
struct Code {
  enum class Kind : uint8_t {
    kCopy,     // Of `summary`.
    kAdapter,  // Calls `summary`'s copy with `sources`, where keywords or defaults are involved.
    kWrapper,  // Applies `primitive`.
    kFailure,  // Fails with `failure`.
    kTag,      // Never called: it identifies a polymorphic function for `dispatch`.
  };
  // What a graph is made from if it is no copy.
  struct Glue {
    ir::PrimitiveId primitive;
    std::string_view name;
    ir::LocationId location;
    std::vector<ValueId> parameters;
    ValueId result = analysis::kUnknown;
    std::vector<uint32_t> sources;  // As in analysis::ArgumentBinding.
    FailureText failure;
  };

  Kind kind;
  const analysis::Summary* summary = nullptr;
  std::unique_ptr<const Glue> glue;
  // Of a copy: its run of the plan's targets.
  uint32_t first_target = 0;
  uint32_t end_of_targets = 0;
};

// Decides which graphs the specialized program has, and what each function value points to.
// Read-only, and so thread-safe, once it is made.
class Plan {
 public:
  static constexpr uint32_t kDead = UINT32_MAX;

  // May solve more contexts.
  Plan(analysis::Analysis& analysis, const TypedModule& output);

  // The entry's copy is the first.
  const std::vector<Code>& codes() const { return codes_; }
  uint32_t CopyOf(const analysis::Summary* summary) const;
  // What the node runs for this callable, which includes the values that the node's partials bind.
  uint32_t TargetOf(const Code& caller, ir::NodeId call, ValueId callable) const;
  // The code that a run-time value of this callable holds, or kDead.
  uint32_t HeadOf(ValueId callable) const;
  bool IsPolymorphic(ValueId callable) const;

 private:
  // What a callable keeps through every join and renaming.
  using Tag = std::tuple<analysis::ValueKind, uint32_t, size_t, uint64_t>;
  struct Target {
    std::pair<uint32_t, Tag> call;  // The node's slot, and which function it calls.
    uint32_t code;
  };
  struct Uses {
    ValueId example;
    std::vector<uint32_t> targets;
    bool needs_tag = false;
    uint32_t head = kDead;
  };

  Tag TagOf(ValueId callable) const;
  const Uses* FindUses(ValueId callable) const;
  Uses& UsesOf(ValueId callable);
  uint32_t AddGlue(Code::Kind kind, Code::Glue glue, const analysis::Summary* summary = nullptr);
  uint32_t AddCopy(const analysis::Summary& summary);
  void SurveyNewCopies();
  void SurveyCall(const analysis::Summary& summary, ir::NodeId call);
  uint32_t AddTarget(const analysis::Summary& summary, ir::NodeId call, ValueId callable);
  ValueId CommonBroadKey(const Uses& uses) const;
  void SolveBroadKeys();
  void ChooseHeads();
  std::string_view NameOf(ValueId callable) const;

  analysis::Analysis& analysis_;
  const ir::Module& module_;
  const analysis::Domain& domain_;
  const TypedModule& output_;
  std::vector<Code> codes_;
  size_t surveyed_ = 0;
  // Most graphs have one copy and one tag. These lists by graph hold the first, plus 1, and stay in
  // the cache where a hash table would not.
  ir::SideTable<ir::GraphId, uint32_t> first_copies_;
  ir::SideTable<ir::GraphId, uint32_t> first_tags_;
  ir::HashMap<const analysis::Summary*, uint32_t> copies_;
  ir::HashMap<Tag, uint32_t> called_;  // By the call that is being surveyed.
  std::vector<Target> targets_;        // Sorted within each copy's run.
  ir::HashMap<std::tuple<const analysis::Summary*, ValueId, ValueId>, uint32_t> glue_;
  ir::HashMap<Tag, uint32_t> tags_;
  std::vector<Uses> uses_;
  ir::HashMap<ValueId, uint32_t> broad_copies_;
};

}  // namespace anfer::specialize
