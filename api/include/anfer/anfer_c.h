/* anfer's C API: opaque handles over the anfer::infer library, for C and for other languages.
 *
 * A call that can fail returns null or 0 and, unless `error` is null, stores there a diagnostic
 * that the caller frees with anfer_error_free. Handles are freed in any order, and freeing null
 * does nothing. What a handle returns by pointer lives as long as the handle, unless it says
 * otherwise. Engines, programs and results may be shared between threads. An index out of range
 * gives null. */
#ifndef ANFER_ANFER_C_H_
#define ANFER_ANFER_C_H_

#include <stddef.h>
#include <stdint.h>

#include "anfer/export.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct anfer_builder anfer_builder;
typedef struct anfer_diagnostic anfer_diagnostic;
typedef struct anfer_engine anfer_engine;
typedef struct anfer_operator anfer_operator;
typedef struct anfer_options anfer_options;
typedef struct anfer_program anfer_program;
typedef struct anfer_result anfer_result;
typedef struct anfer_rule_call anfer_rule_call;
typedef struct anfer_type anfer_type;

ANFER_API const char* anfer_version(void);
/* Frees what the calls that return `char*` give. */
ANFER_API void anfer_free(char* bytes);

ANFER_API int anfer_diagnostic_is_error(const anfer_diagnostic* diagnostic);
ANFER_API const char* anfer_diagnostic_code(const anfer_diagnostic* diagnostic);
ANFER_API const char* anfer_diagnostic_node(const anfer_diagnostic* diagnostic);
/* The message with its place, as the command line shows it. */
ANFER_API const char* anfer_diagnostic_text(const anfer_diagnostic* diagnostic);
ANFER_API void anfer_error_free(anfer_diagnostic* error);

/* An ONNX model, or a text program if the name ends in .anf. */
ANFER_API anfer_program* anfer_program_load(const char* path, anfer_diagnostic** error);
/* These copy their input. */
ANFER_API anfer_program* anfer_program_from_onnx(const void* bytes, size_t size,
                                                 anfer_diagnostic** error);
ANFER_API anfer_program* anfer_program_from_text(const char* text, anfer_diagnostic** error);
ANFER_API void anfer_program_free(anfer_program* program);

typedef enum anfer_flag { ANFER_STRICT, ANFER_NO_ASSUME, ANFER_TRUST_DEFAULTS } anfer_flag;

ANFER_API anfer_options* anfer_options_new(void);
ANFER_API int anfer_options_set_dim(anfer_options* options, const char* name, const char* size,
                                    anfer_diagnostic** error);
ANFER_API int anfer_options_set_input(anfer_options* options, const char* name, const char* type,
                                      anfer_diagnostic** error);
ANFER_API int anfer_options_assume(anfer_options* options, const char* condition,
                                   anfer_diagnostic** error);
ANFER_API int anfer_options_add_signatures(anfer_options* options, const char* text,
                                           anfer_diagnostic** error);
ANFER_API void anfer_options_set_flag(anfer_options* options, anfer_flag flag, int on);
/* `should_stop` is asked often, from any thread; once it returns nonzero the analysis fails. */
ANFER_API void anfer_options_set_stop(anfer_options* options, int (*should_stop)(void*),
                                      void* context);
ANFER_API void anfer_options_free(anfer_options* options);

/* With 0 threads it uses one for each core. */
ANFER_API anfer_engine* anfer_engine_new(int threads, anfer_diagnostic** error);
/* `options` may be null. A program that provably fails still gives a result. */
ANFER_API anfer_result* anfer_engine_infer(const anfer_engine* engine, const anfer_program* program,
                                           const anfer_options* options, anfer_diagnostic** error);
ANFER_API void anfer_engine_free(anfer_engine* engine);

typedef enum anfer_list { ANFER_INPUTS, ANFER_OUTPUTS, ANFER_VALUES } anfer_list;

ANFER_API int anfer_result_ok(const anfer_result* result);
ANFER_API const anfer_diagnostic* anfer_result_diagnostic(const anfer_result* result, size_t index);
ANFER_API const char* anfer_result_name(const anfer_result* result, anfer_list list, size_t index);
/* Null if there is no value of that name. */
ANFER_API const anfer_type* anfer_result_type(const anfer_result* result, const char* name);
ANFER_API const char* anfer_result_requirement(const anfer_result* result, size_t index);
ANFER_API const char* anfer_result_assumption(const anfer_result* result, size_t index);
/* Whether a condition such as "2*a == b" provably holds. */
ANFER_API int anfer_result_provably(const anfer_result* result, const char* condition,
                                    anfer_diagnostic** error);
ANFER_API int anfer_result_provably_divides(const anfer_result* result, const char* divisor,
                                            const char* size, anfer_diagnostic** error);
/* Stores in `value` the formula's value where names[i] is values[i]. Returns 0 if it has none. */
ANFER_API int anfer_result_evaluate(const anfer_result* result, const char* formula, size_t count,
                                    const char* const* names, const int64_t* values, int64_t* value,
                                    anfer_diagnostic** error);
ANFER_API char* anfer_result_json(const anfer_result* result, anfer_diagnostic** error);
/* The annotated model or text, of `*size` bytes. */
ANFER_API char* anfer_result_annotated(const anfer_result* result, size_t* size,
                                       anfer_diagnostic** error);
ANFER_API int anfer_result_save(const anfer_result* result, const char* path,
                                anfer_diagnostic** error);
ANFER_API void anfer_result_free(anfer_result* result);

typedef enum anfer_kind {
  ANFER_UNKNOWN,
  ANFER_SCALAR,
  ANFER_TENSOR,
  ANFER_SPARSE_TENSOR,
  ANFER_TUPLE,
  ANFER_SEQUENCE,
  ANFER_OPTIONAL,
  ANFER_MAP,
  ANFER_REFERENCE
} anfer_kind;

ANFER_API anfer_kind anfer_type_kind(const anfer_type* type);
/* As in ONNX's TensorProto.DataType; 0 if unknown. */
ANFER_API int anfer_type_dtype(const anfer_type* type);
/* -1 if unknown. */
ANFER_API int anfer_type_rank(const anfer_type* type);
/* -1 unless the size is a number. */
ANFER_API int64_t anfer_type_number(const anfer_type* type, size_t axis);
/* The size's formula or digits; empty if it is unknown. */
ANFER_API const char* anfer_type_formula(const anfer_type* type, size_t axis);
ANFER_API const anfer_type* anfer_type_item(const anfer_type* type, size_t index);

/* An operator such as "Conv" or "my::Attention", or a builtin such as "switch". Version 0 is the
 * newest. Several outputs are a tuple. The setters return 0 if memory runs out. */
ANFER_API anfer_operator* anfer_operator_new(const char* name, int outputs, int version);
ANFER_API int anfer_operator_set_int(anfer_operator* op, const char* name, int64_t value);
ANFER_API int anfer_operator_set_float(anfer_operator* op, const char* name, float value);
ANFER_API int anfer_operator_set_string(anfer_operator* op, const char* name, const char* text);
ANFER_API int anfer_operator_set_ints(anfer_operator* op, const char* name, size_t count,
                                      const int64_t* values);
ANFER_API int anfer_operator_set_floats(anfer_operator* op, const char* name, size_t count,
                                        const float* values);
/* An attribute, or item `index` of a list. Null if there is none of that type. */
ANFER_API const int64_t* anfer_operator_int(const anfer_operator* op, const char* name,
                                            size_t index);
ANFER_API const float* anfer_operator_float(const anfer_operator* op, const char* name,
                                            size_t index);
ANFER_API const char* anfer_operator_string(const anfer_operator* op, const char* name,
                                            size_t index);
ANFER_API int anfer_operator_outputs(const anfer_operator* op);
ANFER_API void anfer_operator_free(anfer_operator* op);

/* The builder of anfer/module_builder.h. Its graphs, nodes and sources are numbers that are never
 * 0. After a call has failed, all others do nothing and give 0, and anfer_builder_build reports the
 * failure. All calls copy their input. */
typedef uint32_t anfer_graph;
typedef uint32_t anfer_node;
typedef uint32_t anfer_source;

ANFER_API anfer_builder* anfer_builder_new(void);
ANFER_API anfer_source anfer_builder_source(anfer_builder* builder, const char* path,
                                            const char* text);
/* What is added from now on stands at these bytes of a source, or at the host's node of this name.
 */
ANFER_API void anfer_builder_at_text(anfer_builder* builder, anfer_source source, uint32_t offset,
                                     uint32_t length);
ANFER_API void anfer_builder_at_node(anfer_builder* builder, const char* name);
/* `parent` is 0, or the graph whose values it may use. */
ANFER_API anfer_graph anfer_builder_graph(anfer_builder* builder, const char* name,
                                          anfer_graph parent);
/* `type` is text such as "float32[n, 3]", or null. `default_value` is a constant, or 0. */
ANFER_API anfer_node anfer_builder_parameter(anfer_builder* builder, anfer_graph graph,
                                             const char* name, const char* type,
                                             anfer_node default_value);
ANFER_API anfer_node anfer_builder_none(anfer_builder* builder);
ANFER_API anfer_node anfer_builder_bool(anfer_builder* builder, int value);
ANFER_API anfer_node anfer_builder_int(anfer_builder* builder, int64_t value);
ANFER_API anfer_node anfer_builder_float(anfer_builder* builder, double value);
ANFER_API anfer_node anfer_builder_string(anfer_builder* builder, const char* text);
/* `bytes` are laid out as in ONNX's raw_data. */
ANFER_API anfer_node anfer_builder_tensor(anfer_builder* builder, int dtype, size_t rank,
                                          const int64_t* shape, const void* bytes, size_t size);
ANFER_API anfer_node anfer_builder_function(anfer_builder* builder, anfer_graph graph);
ANFER_API anfer_node anfer_builder_operator(anfer_builder* builder, const anfer_operator* op);
/* Appends an application to the graph. `name` may be null. */
ANFER_API anfer_node anfer_builder_call(anfer_builder* builder, anfer_graph graph,
                                        anfer_node callee, size_t count,
                                        const anfer_node* arguments, const char* name);
/* The entry may name its result, or each item of a tuple. */
ANFER_API void anfer_builder_return(anfer_builder* builder, anfer_graph graph, anfer_node result,
                                    size_t count, const char* const* names);
/* Leaves the builder empty, whether or not it succeeds. */
ANFER_API anfer_program* anfer_builder_build(anfer_builder* builder, anfer_graph entry,
                                             anfer_diagnostic** error);
ANFER_API void anfer_builder_free(anfer_builder* builder);

/* A rule for a custom operator, which adds each of its outputs in order. It must depend on the call
 * alone and be thread-safe. The call, and all that it gives, lasts until the rule returns. The
 * first failure among the calls on it becomes a diagnostic at the node. */
typedef void (*anfer_rule)(anfer_rule_call* call, void* context);

ANFER_API int anfer_options_add_rule(anfer_options* options, const char* name, anfer_rule rule,
                                     void* context, anfer_diagnostic** error);
ANFER_API const anfer_operator* anfer_rule_operator(const anfer_rule_call* call);
ANFER_API size_t anfer_rule_input_count(const anfer_rule_call* call);
/* Null for an input that is left out. */
ANFER_API const anfer_type* anfer_rule_input(const anfer_rule_call* call, size_t index);
/* The formula of one element of a small integer input; null if it is not known. */
ANFER_API const char* anfer_rule_element(const anfer_rule_call* call, size_t input, size_t index);
/* Records a condition that no successful run violates. */
ANFER_API void anfer_rule_require(anfer_rule_call* call, const char* condition);
/* The name of a new size that depends on the data; empty after a failure. `at_most` may be null. */
ANFER_API const char* anfer_rule_fresh(anfer_rule_call* call, const char* name,
                                       const char* at_most);
/* A tensor with these formulas as its sizes, of which a null one is unknown; so is a rank of -1. */
ANFER_API void anfer_rule_add_output(anfer_rule_call* call, int dtype, int rank,
                                     const char* const* sizes);
ANFER_API void anfer_rule_fail(anfer_rule_call* call, const char* message);

#ifdef __cplusplus
}
#endif

#endif /* ANFER_ANFER_C_H_ */
