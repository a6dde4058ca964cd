#pragma once

// The steps of `anfer unfreeze`. Each takes an ONNX model and gives another.

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "anfer/batching.h"
#include "batching/emitter.h"
#include "batching/nodes.h"

namespace anfer::batching {

struct AnalysedModel {
  AnalysedModel(const Engine& engine, const Options& options, Program program)
      : engine(engine),
        options(options),
        program(std::move(program)),
        result(engine.Infer(this->program, options).OrThrow()),
        entry(ContextsOf(result)[0]) {}

  // Of ONNX's own operators.
  int opset() const;
  // Ends the main graph, copies the functions that it calls, and writes the model.
  Program Finish(Emitter& out, Graph graph, const std::vector<Node>& outputs) const;

  const Engine& engine;
  const Options& options;
  Program program;
  Result result;
  ContextView entry;
};

// The axis that holds the batch, for each input that is not shared.
using BatchAxes = std::map<std::string, size_t>;
// For each output, where it has the batch, if it does.
using OutputPositions = std::vector<std::optional<Position>>;

// A rewrite for the simplifier that prepares the model.
std::optional<NodeView> MaskedFillAsWhere(RewriteSite& site);

// Gives names to axes of the inputs, and recovers the constants that were derived from them.
Program FreeSizes(const AnalysedModel& model, const std::vector<UnfreezeOptions::FreeAxis>& axes,
                  std::vector<NodeNote>& recovered);

// The model for one row of a batch that is frozen above 1. It proves the rows independent, and says
// where the outputs had them.
Program CutToOneRow(const AnalysedModel& model, const BatchAxes& axes, int64_t batch,
                    OutputPositions& outputs);

// The model for any number of rows. An output without a position gets a natural one.
Program BatchModel(const AnalysedModel& model, const BatchAxes& axes, const std::string& batch,
                   const OutputPositions& outputs, std::vector<NodeNote>& looped);

// The type of an input with the size on one axis replaced. Its other sizes keep their names.
Type WithSize(const NodeView& input, size_t axis, const Size& size);

}  // namespace anfer::batching
