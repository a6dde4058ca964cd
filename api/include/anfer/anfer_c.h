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

typedef struct anfer_diagnostic anfer_diagnostic;
typedef struct anfer_engine anfer_engine;
typedef struct anfer_options anfer_options;
typedef struct anfer_program anfer_program;
typedef struct anfer_result anfer_result;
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

#ifdef __cplusplus
}
#endif

#endif /* ANFER_ANFER_C_H_ */
