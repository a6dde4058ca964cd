// The C API's builder and custom rules.

#include <anfer/anfer_c.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <array>
#include <memory>
#include <string>

namespace {

using ::testing::HasSubstr;

template <typename T>
auto Owned(T* handle, void (*release)(T*)) {
  return std::unique_ptr<T, void (*)(T*)>(handle, release);
}

// my::Keep(x[n], k) {step}: (x[step*k], at most n indices). It needs k <= n.
void KeepRule(anfer_rule_call* call, void* /*context*/) {
  const int64_t* step = anfer_operator_int(anfer_rule_operator(call), "step", 0);
  if (step == nullptr || anfer_rule_input_count(call) != 2)
    return anfer_rule_fail(call, "needs a step");
  const anfer_type* x = anfer_rule_input(call, 0);
  const std::string count = anfer_rule_element(call, 1, 0);
  anfer_rule_require(call, (count + " <= " + anfer_type_formula(x, 0)).c_str());
  const std::string kept = std::to_string(*step) + "*" + count;
  const std::array sizes = {kept.c_str(), anfer_rule_fresh(call, "hits", anfer_type_formula(x, 0))};
  anfer_rule_add_output(call, anfer_type_dtype(x), 1, sizes.data());
  anfer_rule_add_output(call, 7, 1, &sizes[1]);
}

// The report of a program that applies my::Keep in a closure, or the first diagnostic.
std::string ReportOnKeep(const char* input_type, const char* attribute) {
  const auto op = Owned(anfer_operator_new("my::Keep", 2, 0), anfer_operator_free);
  anfer_operator_set_int(op.get(), attribute, 3);
  const auto owner = Owned(anfer_builder_new(), anfer_builder_free);
  anfer_builder* builder = owner.get();
  const anfer_graph main = anfer_builder_graph(builder, "main", 0);
  const anfer_node x = anfer_builder_parameter(builder, main, "x", input_type, 0);
  const anfer_graph inner = anfer_builder_graph(builder, "inner", main);
  const std::array operands = {x, anfer_builder_parameter(builder, inner, "k", nullptr, 0)};
  anfer_builder_at_text(builder, anfer_builder_source(builder, "a.mine", "\n keep x"), 2, 4);
  const anfer_node keep = anfer_builder_operator(builder, op.get());
  anfer_builder_return(builder, inner,
                       anfer_builder_call(builder, inner, keep, 2, operands.data(), nullptr), 0,
                       nullptr);
  const anfer_node four = anfer_builder_int(builder, 4);
  const std::array names = {"kept", "where"};
  anfer_builder_return(
      builder, main,
      anfer_builder_call(builder, main, anfer_builder_function(builder, inner), 1, &four, "pair"),
      2, names.data());

  anfer_diagnostic* error = nullptr;
  const auto program = Owned(anfer_builder_build(builder, main, &error), anfer_program_free);
  if (program == nullptr) return anfer_diagnostic_text(Owned(error, anfer_error_free).get());
  const auto options = Owned(anfer_options_new(), anfer_options_free);
  anfer_options_add_rule(options.get(), "my::Keep", KeepRule, nullptr, nullptr);
  const auto engine = Owned(anfer_engine_new(1, nullptr), anfer_engine_free);
  const auto result = Owned(anfer_engine_infer(engine.get(), program.get(), options.get(), nullptr),
                            anfer_result_free);
  if (anfer_result_ok(result.get()) == 0)
    return anfer_diagnostic_text(anfer_result_diagnostic(result.get(), 0));
  const auto size_of = [&](const char* name) {
    return std::string(anfer_type_formula(anfer_result_type(result.get(), name), 0));
  };
  return size_of("kept") + "; " + size_of("where") + "; " +
         anfer_result_requirement(result.get(), 0);
}

TEST(CApi, BuildsAProgramAndInfersItWithARuleInC) {
  EXPECT_THAT(ReportOnKeep("f32[n]", "step"), testing::MatchesRegex("12; .*hits.*; n >= 4"));
  EXPECT_THAT(ReportOnKeep("f32[2]", "step"), HasSubstr("a.mine:2:2: error: needs 4 <= 2"));
  EXPECT_THAT(ReportOnKeep("f32[n]", "stride"), HasSubstr("needs a step"));
  EXPECT_THAT(ReportOnKeep("nothing[n]", "step"), HasSubstr("nothing"));
}

}  // namespace
