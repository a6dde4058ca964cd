#pragma once

// The rewrites of ONNX models, by family. They keep the outputs of every run that succeeds, up to
// the rounding of floats, and may let one succeed that failed.

#include <vector>

#include "ir/hash_tables.h"
#include "optimizer/simplify/constant_folder.h"
#include "optimizer/simplify/editor.h"

namespace anfer::optimizer {

// Operators that provably give back an operand, and decided choices.
void AddIdentityRules(Editor& editor, std::vector<Rule>& rules);
// Constant targets for Reshape, and merged chains of reshapes, transposes, casts and slices.
void AddLayoutRules(Editor& editor, std::vector<Rule>& rules);
// Cheaper arithmetic, and operands that broadcasting makes needless.
void AddArithmeticRules(Editor& editor, std::vector<Rule>& rules);
// Batch norms, biases and factors folded into convolutions and matrix products. Every rule rounds.
void AddWeightRules(Editor& editor, std::vector<Rule>& rules);
// Padding and transposes that such a layer can do itself.
void AddLayerOperandRules(Editor& editor, std::vector<Rule>& rules);
// Spelled-out norms and activations, where the model's version has the operator. Every rule rounds.
void AddFusionRules(Editor& editor, std::vector<Rule>& rules);

// Folds constants, through all rounds. Its work is bounded by a multiple of the model's size.
class Folding {
 public:
  // A result may be `max_growth` bytes larger than the constants that it frees.
  Folding(const ConstantFolder& folder, const ir::Module& module, int64_t max_growth);

  // The root as a constant, if its value is known or its operands are constants.
  ir::NodeId Visit(Editor& editor);

 private:
  const ConstantFolder& folder_;
  int64_t max_growth_;
  int64_t bytes_left_;  // To read and to write.
};

// An If whose condition is known, as the nodes of its branch.
ir::NodeId FoldBranch(Editor& editor);

// Computes each distinct size, and each vector of sizes, once in a graph, from the shape of the
// earliest tensor that has it.
class SizeSharing {
 public:
  explicit SizeSharing(Editor& editor)
      : editor_(editor), first_written_(editor.module().node_count()) {}

  // A replacement for the root, or the invalid id.
  ir::NodeId Visit();

 private:
  struct Axis {
    ir::NodeId tensor;
    int64_t index;
  };

  void Offer(ir::NodeId node);
  ir::NodeId Remember(ir::NodeId node);
  ir::NodeId Known(Dims elements, bool is_vector) const;
  ir::NodeId FromShape(Dims elements);
  // How many new nodes Piece needs for a size; more than any caller accepts if it cannot.
  int CostOf(SizeId size) const;
  ir::NodeId Piece(SizeId size);
  ir::NodeId Vector(Dims elements);

  Editor& editor_;
  uint32_t first_written_;
  ir::GraphId graph_;
  ir::HashMap<analysis::ValueId, ir::NodeId> values_;
  ir::HashMap<SizeId, std::vector<Axis>> axes_;
  ir::HashMap<analysis::ValueId, ir::NodeId> shapes_;
};

}  // namespace anfer::optimizer
