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
  // The inputs that are one integer or boolean, and that a fact names. Each then has a symbol of
  // its name, which stands for its value.
  const std::vector<std::string>& value_names() const { return value_names_; }
  const std::vector<ConditionId>& facts() const { return facts_; }

  // With that symbol as its element, or the number that the facts leave it. Invalid for a parameter
  // that has none.
  ValueId NamedValueOf(size_t parameter, const Domain& domain) const;
  // Sizes whose names are not the inputs' are unknown.
  ValueId ValueOfType(const ir::Type& type, const Domain& domain) const;
  // `value` with the dtype, rank and numbers that only the hint knows. Where `runs_once`, a hint
  // that gives the rank gives its names too.
  ValueId Completed(ValueId value, const ir::Type& hint, bool runs_once,
                    const Domain& domain) const;

 private:
  // What each bound symbol stands for. That may mention symbols that were bound later.
  using Bindings = ir::HashMap<SizeId, SizeId>;

  void ChooseTypes(const Options& options);
  void Declare(const ir::Type& type, ir::NodeId parameter);
  void NameAnonymous(ir::Type& type, const std::string& stem);
  SizeId DeclareName(std::string_view name);
  SizeId DeclareValue(std::string_view name);
  std::string FormulaOf(const std::string& name, const std::string& formula) const;
  SizeId Resolve(SizeId size, Bindings& bindings) const;
  void Bind(const Options& options);
  void ReadFacts(const Options& options);
  SizeId SizeOf(const ir::Dim& dim) const;
  [[noreturn]] void Refuse(std::string message) const;
  // The nearest name to a wrong one, and the list of all.
  std::string KnownNames(std::string_view wrong) const;

  const ir::Module& module_;
  Algebra algebra_;
  std::vector<ir::Type> types_;
  ir::HashMap<std::string, SizeId> sizes_;
  std::vector<std::string> value_names_;
  std::vector<ConditionId> facts_;
};

// Whether the type is that of one integer or boolean.
bool IsOneInteger(const ir::Type& type);

// Turns each of the dims that names such an input, and no size, into a fact about its value. Unlike
// a size, the value cannot be written into the input's type.
void MoveValuesToFacts(const ir::Module& module, Options& options);

}  // namespace anfer::analysis
