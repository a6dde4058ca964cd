#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <random>

#include "ir/builder.h"
#include "ir/call_graph.h"
#include "ir/verifier.h"

namespace anfer::ir {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

// main(x) { y = Relu(x); inner() { return y }; return inner() }
class Verifier : public testing::Test {
 protected:
  Verifier() {
    module_.SetEntry(main_.graph());
    inner_.Return(y_);
    main_.Return(main_.Call(main_.Function(inner_.graph()), {}));
  }

  std::string FirstFault() const {
    const std::vector<Diagnostic> faults = Verify(module_);
    return faults.empty() ? "" : faults[0].message;
  }

  Module module_;
  Builder main_{module_, "main"};
  Builder inner_{module_, "inner", main_.graph()};
  NodeId x_ = main_.Parameter("x");
  NodeId y_ = main_.Op(op::kRelu, {x_});
};

TEST_F(Verifier, AcceptsAClosure) {
  EXPECT_EQ(FirstFault(), "");
  EXPECT_THAT(Scopes(module_).Captures(inner_.graph()), ElementsAre(y_));
}

TEST_F(Verifier, AcceptsACompactedModule) {
  const uint32_t nodes = module_.node_count();
  Builder unused(module_, "unused");
  unused.Return(unused.Op(op::kNeg, {unused.Parameter("z")}));
  const std::vector<NodeId> origins = module_.Compact();
  EXPECT_EQ(FirstFault(), "");
  EXPECT_EQ(module_.node_count(), nodes);
  ASSERT_EQ(module_.graph_count(), 2);
  EXPECT_EQ(origins[module_[GraphId{1}].result.index], y_);
}

TEST_F(Verifier, RefusesACycleOfNodes) {
  module_[y_].inputs[1] = y_;
  EXPECT_THAT(FirstFault(), HasSubstr("before it is defined"));
}

TEST_F(Verifier, RefusesAnOperandThatDoesNotExist) {
  module_[y_].inputs[1] = NodeId{1000};
  EXPECT_THAT(FirstFault(), HasSubstr("does not exist"));
}

TEST_F(Verifier, RefusesACaptureFromAGraphThatDoesNotEnclose) {
  module_[inner_.graph()].parent = {};
  EXPECT_THAT(FirstFault(), HasSubstr("does not enclose"));
}

TEST_F(Verifier, RefusesAGraphNestedInItself) {
  module_[inner_.graph()].parent = inner_.graph();
  EXPECT_THAT(FirstFault(), HasSubstr("nested in itself"));
}

TEST_F(Verifier, RefusesAMissingResultAndARepeatedNode) {
  module_[inner_.graph()].result = {};
  EXPECT_THAT(FirstFault(), HasSubstr("no result"));
  module_[main_.graph()].body.push_back(y_);
  EXPECT_THAT(FirstFault(), HasSubstr("twice"));
}

TEST(CallGraph, ComponentsAreThoseOfBruteForce) {
  constexpr uint32_t kGraphs = 12;
  std::mt19937 random(1);
  for (int round = 0; round < 100; ++round) {
    Module module;
    for (uint32_t index = 0; index < kGraphs; ++index) module.AddGraph("g");
    for (GraphId id{0}; id.index < kGraphs; ++id.index) {
      Builder graph(module, id);
      graph.Return(graph.None());
      for (auto calls = random() % 3; calls > 0; --calls) {
        graph.Call(graph.Function(GraphId{static_cast<uint32_t>(random() % kGraphs)}), {});
      }
    }
    const CallGraph calls(module, Scopes(module));
    const auto reaches = [&](GraphId from, GraphId to) {
      const std::vector<GraphId> reached = ReachableGraphs(module, from);
      return std::find(reached.begin(), reached.end(), to) != reached.end();
    };
    for (GraphId a{0}; a.index < kGraphs; ++a.index) {
      for (GraphId b{0}; b.index < kGraphs; ++b.index) {
        EXPECT_EQ(calls.ComponentOf(a) == calls.ComponentOf(b), reaches(a, b) && reaches(b, a));
        EXPECT_TRUE(!reaches(a, b) || calls.ComponentOf(a) >= calls.ComponentOf(b));
      }
    }
  }
}

}  // namespace
}  // namespace anfer::ir
