#pragma once

#include <memory>
#include <mutex>
#include <vector>

#include "analysis/domain/renaming.h"
#include "anfer/walk.h"
#include "ir/hash_tables.h"
#include "ir/module.h"

namespace anfer::detail {

// What the public views read: a module whose graphs each have one context or more. Thread-safe.
class ANFER_API Walk : public std::enable_shared_from_this<Walk> {
 public:
  virtual ~Walk() = default;

  virtual const ir::Module& module() const = 0;
  virtual analysis::Domain domain() const = 0;
  virtual uint32_t context_count() const = 0;
  virtual ir::GraphId GraphOf(uint32_t context) const = 0;
  virtual analysis::ValueId ValueOf(uint32_t context, ir::NodeId node) const = 0;
  virtual std::vector<uint32_t> CalleesOf(uint32_t context, ir::NodeId apply) const = 0;

  virtual const Rules& rules() const;

  static const Walk& Of(const ContextView& view) { return *view.walk_; }
  NodeView View(uint32_t context, ir::NodeId node) const {
    return {shared_from_this(), context, node.index};
  }
  ContextView View(uint32_t context) const { return {shared_from_this(), context}; }
  std::vector<ContextView> Contexts() const;
  bool Shows(const NodeView& view) const { return view.walk_.get() == this; }
  std::vector<ir::NodeId> UsersOf(ir::GraphId graph, ir::NodeId node) const;
  std::vector<ContextView> ContextsOf(ir::GraphId graph) const;
  const ir::Parameter& ParameterOf(ir::NodeId node) const;
  // Invalid if the graph has no value of this name.
  ir::NodeId Find(ir::GraphId graph, std::string_view name) const;

 protected:
  using Names = ir::HashMap<std::string_view, ir::NodeId>;

  // Adds the names that the program has for the entry's values, beyond those on its nodes.
  virtual void AddNamesOfEntry(Names& /*names*/) const {}

 private:
  struct GraphIndex {
    ir::HashMap<ir::NodeId, std::vector<ir::NodeId>> users;
    ir::HashMap<ir::NodeId, ir::Parameter> parameters;
    Names names;
  };

  const GraphIndex& IndexOf(ir::GraphId graph) const;

  mutable std::mutex mutex_;  // Guards these two, which are filled as they are asked for.
  mutable ir::HashMap<ir::GraphId, std::vector<uint32_t>> contexts_;
  mutable ir::HashMap<ir::GraphId, std::unique_ptr<const GraphIndex>> indexes_;
};

}  // namespace anfer::detail
