#pragma once

#include <memory>
#include <string>
#include <vector>

#include "anfer/export.h"
#include "anfer/operator.h"
#include "anfer/program.h"

namespace anfer {

// Builds a program from a host's own graph, node by node. Values go by their names, which are
// unique and defined before they are used. For control flow and functions, write the text format.
class ANFER_API ProgramBuilder {
 public:
  explicit ProgramBuilder(std::string name = "program");
  ProgramBuilder(ProgramBuilder&&) noexcept;
  ProgramBuilder& operator=(ProgramBuilder&&) noexcept;
  ~ProgramBuilder();

  void Input(const std::string& name, const Type& type);
  void Constant(const std::string& name, const Tensor& tensor);
  // An empty name leaves an input or output out. `outputs` overrides Operator::outputs.
  void Node(const Operator& op, const std::vector<std::string>& inputs,
            const std::vector<std::string>& outputs);

  // Leaves the builder empty, for another program of the same name.
  Program Build(const std::vector<std::string>& outputs);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace anfer
