#pragma once

#include <memory>
#include <utility>
#include <vector>

#include "api/walk.h"
#include "specialize/typed_module.h"

namespace anfer::detail {

// A typed program as one context for each graph. The entry and the first graph change numbers.
class TypedWalk final : public Walk {
 public:
  explicit TypedWalk(std::shared_ptr<const specialize::TypedModule> program)
      : program_(std::move(program)) {}

  const ir::Module& module() const override { return program_->module(); }
  analysis::Domain domain() const override { return program_->domain(); }
  uint32_t context_count() const override { return module().graph_count(); }
  ir::GraphId GraphOf(uint32_t context) const override { return {Swapped(context)}; }
  analysis::ValueId ValueOf(uint32_t context, ir::NodeId node) const override;
  std::vector<uint32_t> CalleesOf(uint32_t context, ir::NodeId apply) const override;

  uint32_t ContextOf(ir::GraphId graph) const { return Swapped(graph.index); }

 private:
  uint32_t Swapped(uint32_t index) const;

  std::shared_ptr<const specialize::TypedModule> program_;
};

}  // namespace anfer::detail
