#include "vm/compiler.h"

#include <memory>

#include "specialize/specializer.h"

namespace anfer::vm {

Bytecode Compile(analysis::Analysis& analysis, Backends& backends, const CodegenOptions& options,
                 const optimizer::PassManager& passes, std::span<const std::string> first_passes) {
  const auto program = std::make_shared<specialize::TypedModule>(
      specialize::Specialize(analysis, {.folds = !options.checks}));
  passes.Run(*program, first_passes);
  passes.Run(*program, options.checks ? std::vector<std::string>{"lower-loops", "grad", "closures"}
                                      : optimizer::DefaultPipeline());
  return GenerateCode(program, backends, options);
}

}  // namespace anfer::vm
