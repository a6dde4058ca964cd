#include "ir/registry.h"
#include "ir/dialects/linked.h"

#include <gtest/gtest.h>

#include <string>

#include "ir/op_table.h"
#include "ir/signature.h"

namespace anfer::ir {
namespace {

TEST(Registry, EveryIdHasARowThatResolvesToIt) {
  for (size_t at = 1; at < OpIdCount(); ++at) {
    const auto id = static_cast<OpId>(at);
    EXPECT_EQ(MakePrimitive(id).id, id) << "id " << at << ", " << RowOf(id).name;
  }
}

TEST(Registry, EveryStandardSignatureBelongsToARow) {
  for (const Signature& each : LinkedDialects().standard_signatures) {
    EXPECT_EQ(Resolved({std::string(each.domain), std::string(each.name), each.since}).signature,
              &each)
        << each.name;
  }
}

TEST(Registry, FindsTheNewestVersionThatIsNotNewer) {
  const auto since = [](const char* name, int version) {
    const Signature* signature = Resolved({.name = name, .version = version}).signature;
    return signature == nullptr ? 0 : signature->since;
  };
  EXPECT_EQ(since("Gemm", 12), 11);
  EXPECT_EQ(since("Gemm", kNewestOpset), 13);
  EXPECT_EQ(since("Gemm", 28), 13);
  EXPECT_EQ(since("Gemm", 29), 0);
  EXPECT_EQ(since("Relu", 29), 14);
  EXPECT_EQ(since("Relu", 30), 0);
  EXPECT_EQ(since("Gelu", 19), 0);
  EXPECT_EQ(since("Nothing", 19), 0);
}

TEST(Registry, WhatIsNotKnownIsImpureAndMayFail) {
  EXPECT_EQ(PurityOf(Resolved({"", "Gelu", 20})), Purity::kPure);
  EXPECT_EQ(PurityOf(Resolved({"com.microsoft", "Gelu", 1})), Purity::kPure);
  EXPECT_EQ(PurityOf(Resolved({"com.microsoft", "BiasDropout", 1})), Purity::kRandom);
  EXPECT_EQ(PurityOf(MakePrimitive(op::kGelu, 20, {{"approximate", "roughly"}})), Purity::kImpure);
  for (const Primitive& unknown :
       {Resolved({"vendor", "Gelu", 1}), Resolved({"", "Gemm", 29}), Resolved({"", "print", 13})}) {
    EXPECT_EQ(PurityOf(unknown), Purity::kImpure) << unknown.name;
    EXPECT_EQ(RowOf(unknown.id).fails, Fails::kAnyTime) << unknown.name;
  }
}

TEST(Registry, AModeIsListedFromTheVersionThatAddsIt) {
  EXPECT_FALSE(MakePrimitive(op::kPad, 18, {{"mode", "wrap"}}).is_listed);
  EXPECT_TRUE(MakePrimitive(op::kPad, 19, {{"mode", "wrap"}}).is_listed);
  EXPECT_FALSE(MakePrimitive(op::kReduceSum, 13, {{"keepdims", int64_t{2}}}).is_listed);
}

TEST(OpTable, AnEntryHoldsOnlyForTheVersionsThatItNames) {
  struct Entry {
    OpVersions op;
  };
  static constexpr Entry kEntries[] = {
      {{op::kSoftmax, 1, 1}}, {{op::kSoftmax, 13, 13}}, {op::kPad}};
  const OpTable<Entry> table = {kEntries};
  EXPECT_EQ(table.Find(MakePrimitive(op::kSoftmax, 10)), &kEntries[0]);
  EXPECT_EQ(table.Find(MakePrimitive(op::kSoftmax, 11)), nullptr);
  EXPECT_EQ(table.Find(MakePrimitive(op::kSoftmax, 29)), &kEntries[1]);
  EXPECT_EQ(table.Find(MakePrimitive(op::kRelu)), nullptr);
  const Primitive unlisted = MakePrimitive(op::kPad, 19, {{"mode", "mirror"}});
  EXPECT_EQ(table.Find(unlisted), nullptr);
  EXPECT_EQ(table.FindForAnyMode(unlisted), &kEntries[2]);
}

}  // namespace
}  // namespace anfer::ir
