/* Prints the shapes of a model's outputs, and its requirements, through the C API.
 *
 *   client MODEL [NAME SIZE]... */

#include <anfer/anfer_c.h>
#include <stdio.h>

static void print_result(const anfer_result* result) {
  const char* text = NULL;
  for (size_t i = 0; (text = anfer_result_name(result, ANFER_OUTPUTS, i)) != NULL; ++i) {
    const anfer_type* type = anfer_result_type(result, text);
    printf("%s: type %d [", text, anfer_type_dtype(type));
    for (int axis = 0; axis < anfer_type_rank(type); ++axis) {
      printf("%s%s", axis == 0 ? "" : ", ", anfer_type_formula(type, (size_t)axis));
    }
    printf("]\n");
  }
  for (size_t i = 0; (text = anfer_result_requirement(result, i)) != NULL; ++i) {
    printf("requires %s\n", text);
  }
  const anfer_diagnostic* diagnostic = NULL;
  for (size_t i = 0; (diagnostic = anfer_result_diagnostic(result, i)) != NULL; ++i) {
    fprintf(stderr, "%s\n", anfer_diagnostic_text(diagnostic));
  }
}

int main(int argc, char** argv) {
  if (argc < 2 || argc % 2 != 0) {
    fputs("usage: client MODEL [NAME SIZE]...\n", stderr);
    return 2;
  }
  anfer_diagnostic* error = NULL;
  anfer_options* options = anfer_options_new();
  int ok = options != NULL;
  for (int i = 2; ok && i < argc; i += 2)
    ok = anfer_options_set_dim(options, argv[i], argv[i + 1], &error);
  anfer_engine* engine = ok ? anfer_engine_new(0, &error) : NULL;
  anfer_program* program = engine ? anfer_program_load(argv[1], &error) : NULL;
  anfer_result* result = program ? anfer_engine_infer(engine, program, options, &error) : NULL;

  if (result) print_result(result);
  if (error) fprintf(stderr, "%s\n", anfer_diagnostic_text(error));
  ok = result && anfer_result_ok(result);

  anfer_error_free(error);
  anfer_result_free(result);
  anfer_program_free(program);
  anfer_engine_free(engine);
  anfer_options_free(options);
  return ok ? 0 : 1;
}
