// A compiler with an IR and operators of its own, which asks anfer for shapes and uses them to
// choose kernels.

#include <anfer/anfer.h>

#include <cstdio>
#include <stdexcept>
#include <string>
#include <vector>

namespace {

struct Instruction {
  std::string result;
  std::string opcode;
  std::vector<std::string> operands;
  int64_t immediate = 0;
};

// Pads the last axis to a multiple of the attribute `lanes`.
std::vector<anfer::Operand> InferAlign(anfer::RuleCall& call) {
  anfer::Type type = call.inputs().at(0).type.value();
  if (!type.shape) return {type};
  if (type.shape->empty()) throw std::invalid_argument("cannot align a scalar");
  const int64_t lanes = *call.op().Find<int64_t>("lanes");
  type.shape->back() = (type.shape->back() + (lanes - 1)) / lanes * lanes;
  return {type};
}

// Some opcodes are ONNX's operators under another name; the others need a rule.
anfer::Operator Lower(const Instruction& instruction) {
  if (instruction.opcode == "dot") return {"MatMul"};
  if (instruction.opcode == "align") return {"toy::Align", {{"lanes", instruction.immediate}}};
  return {"toy::Interleave"};
}

}  // namespace

int main() {
  const std::vector<Instruction> code = {
      {"scores", "dot", {"queries", "keys"}},
      {"both", "interleave", {"scores", "scores"}},
      {"padded", "align", {"both"}, 8},
  };

  anfer::ProgramBuilder builder("toy");
  builder.Input("queries", anfer::Type::Parse("float32[rows, 64]"));
  builder.Input("keys", anfer::Type::Parse("float32[64, columns]"));
  for (const Instruction& instruction : code) {
    builder.Node(Lower(instruction), instruction.operands, {instruction.result});
  }

  anfer::Options options;
  options.rules.Add("toy::Align", InferAlign);
  options.rules.AddSignatures("toy.Interleave: (T[..., n], T[..., n]) -> T[..., 2*n]");
  const anfer::Result result = anfer::Engine().Infer(builder.Build({"padded"}), options);
  for (const anfer::Diagnostic& diagnostic : result.diagnostics()) {
    std::fprintf(stderr, "%s\n", diagnostic.rendered.c_str());
  }
  if (!result.ok()) return 1;

  for (const Instruction& instruction : code) {
    const anfer::Type& type = *result.Find(instruction.result);
    int lanes = 8;
    while (lanes > 1 && !result.sizes().ProvablyDivides(lanes, type.shape->back())) lanes /= 2;
    std::printf("%s = %s.x%d : %s\n", instruction.result.c_str(), instruction.opcode.c_str(), lanes,
                type.ToString().c_str());
  }
}
