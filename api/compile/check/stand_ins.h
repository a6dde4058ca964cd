#pragma once

#include <map>
#include <memory>
#include <random>
#include <set>
#include <string>
#include <vector>

#include "anfer/compile.h"
#include "vm/operation.h"

namespace anfer::detail {

// Made-up results for the operators that have no kernel.
//
// Each stands for some function of the right type: operands that agree get the same result. Two
// models that share such nodes, and feed them alike, thus agree if all around those nodes does.
// For one thread.
class StandIns {
 public:
  StandIns(Engine engine, Rules rules) : engine_(std::move(engine)) {
    options_.rules = std::move(rules);
  }

  // This object must outlive the operation.
  std::unique_ptr<vm::Operation> For(const ir::Primitive& primitive);
  const std::set<std::string>& operators() const { return operators_; }

  // Forgets all calls, and makes up results for new ones.
  void Record();
  // From now on a call fails unless it has been made before.
  void Replay() { is_replaying_ = true; }

 private:
  class Operation;
  struct Call {
    Datum operands;
    vm::RuntimeValue result;
  };

  vm::RuntimeValue Answer(const Operator& op, const std::string& fingerprint, Datum operands);
  Datum MakeUp(const Operator& op, const Datum& operands);

  Engine engine_;
  Options options_;
  std::set<std::string> operators_;
  std::map<std::string, std::vector<Call>> calls_;  // By Primitive::Fingerprint.
  bool is_replaying_ = false;
  std::mt19937_64 random_;
};

}  // namespace anfer::detail
