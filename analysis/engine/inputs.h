#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "analysis/domain/renaming.h"
#include "analysis/engine/options.h"
#include "ir/hash_tables.h"
#include "ir/module.h"

namespace anfer::analysis {

// The entry's declared types and the user's options, as sizes and facts.
class Inputs {
 public:
  // Throws ir::InputError for options that do not fit the program.
  Inputs(const ir::Module& module, const Options& options, SizeTable& sizes);

  // The type of the entry's parameter, with a name for every size. kAny if it has none.
  const ir::Type& TypeOf(size_t parameter) const { return types_[parameter]; }
  // What an input's size of this name is, after Options::dims. Invalid if there is none.
  SizeId SizeNamed(std::string_view name) const;
  const std::vector<ConditionId>& facts() const { return facts_; }

  // Sizes whose names are not the inputs' are unknown.
  ValueId ValueOfType(const ir::Type& type, const Domain& domain) const;
  // `value` with the dtype, rank and numbers that only the hint knows. Where `runs_once`, a hint
  // that gives the rank gives its names too.
  ValueId Completed(ValueId value, const ir::Type& hint, bool runs_once,
                    const Domain& domain) const;

 private:
  void ChooseTypes(const Options& options);
  void Declare(const ir::Type& type, ir::NodeId parameter);
  void NameAnonymous(ir::Type& type, const std::string& stem);
  SizeId DeclareName(std::string_view name);
  void Bind(const Options& options);
  void ReadFacts(const Options& options);
  SizeId SizeOf(const ir::Dim& dim) const;
  [[noreturn]] void Refuse(std::string message) const;
  std::string KnownNames() const;

  const ir::Module& module_;
  Algebra algebra_;
  std::vector<ir::Type> types_;
  ir::HashMap<std::string, SizeId> sizes_;
  std::vector<ConditionId> facts_;
};

}  // namespace anfer::analysis
