#include <algorithm>
#include <new>

#include "api/infer/c_handles.h"

using anfer::c_api::At;
using anfer::c_api::Succeeds;
using anfer::c_api::Try;
using anfer::c_api::Unwrap;
using anfer::c_api::Wrap;

namespace {

const anfer::Size* SizeAt(const anfer_type* type, size_t axis) {
  return Unwrap(type).shape ? At(*Unwrap(type).shape, axis) : nullptr;
}

const char* TextAt(const std::vector<anfer::Condition>& conditions, size_t index) {
  return index < conditions.size() ? conditions[index].text.c_str() : nullptr;
}

}  // namespace

const char* anfer_version() { return anfer::Version(); }
void anfer_free(char* bytes) { delete[] bytes; }

int anfer_diagnostic_is_error(const anfer_diagnostic* diagnostic) {
  return Unwrap(diagnostic).is_error ? 1 : 0;
}
const char* anfer_diagnostic_code(const anfer_diagnostic* diagnostic) {
  return Unwrap(diagnostic).code.c_str();
}
const char* anfer_diagnostic_node(const anfer_diagnostic* diagnostic) {
  return Unwrap(diagnostic).node.c_str();
}
const char* anfer_diagnostic_text(const anfer_diagnostic* diagnostic) {
  return Unwrap(diagnostic).rendered.c_str();
}
void anfer_error_free(anfer_diagnostic* error) {
  delete reinterpret_cast<anfer::Diagnostic*>(error);
}

anfer_program* anfer_program_load(const char* path, anfer_diagnostic** error) {
  return Try(error, [&] { return new anfer_program{anfer::Program::Load(path)}; });
}

anfer_program* anfer_program_from_onnx(const void* bytes, size_t size, anfer_diagnostic** error) {
  return Try(error, [&] {
    const auto* start = static_cast<const char*>(bytes);
    return new anfer_program{anfer::Program::FromOnnx({start, start + size})};
  });
}

anfer_program* anfer_program_from_text(const char* text, anfer_diagnostic** error) {
  return Try(error, [&] { return new anfer_program{anfer::Program::FromText(text)}; });
}

void anfer_program_free(anfer_program* program) { delete program; }

anfer_options* anfer_options_new() { return new (std::nothrow) anfer_options; }

int anfer_options_set_dim(anfer_options* options, const char* name, const char* size,
                          anfer_diagnostic** error) {
  return Succeeds(error, [&] { options->dims[name] = size; });
}

int anfer_options_set_input(anfer_options* options, const char* name, const char* type,
                            anfer_diagnostic** error) {
  return Succeeds(error, [&] { options->inputs[name] = anfer::Type::Parse(type); });
}

int anfer_options_assume(anfer_options* options, const char* condition, anfer_diagnostic** error) {
  return Succeeds(error, [&] { options->facts.emplace_back(condition); });
}

int anfer_options_add_signatures(anfer_options* options, const char* text,
                                 anfer_diagnostic** error) {
  return Succeeds(error, [&] { options->rules.AddSignatures(text); });
}

void anfer_options_set_flag(anfer_options* options, anfer_flag flag, int on) {
  if (flag == ANFER_STRICT) options->strict = on != 0;
  if (flag == ANFER_NO_ASSUME) options->may_assume = on == 0;
  if (flag == ANFER_TRUST_DEFAULTS) options->trust_defaults = on != 0;
}

void anfer_options_set_stop(anfer_options* options, int (*should_stop)(void*), void* context) {
  options->should_stop = [=] { return should_stop != nullptr && should_stop(context) != 0; };
}

void anfer_options_free(anfer_options* options) { delete options; }

anfer_engine* anfer_engine_new(int threads, anfer_diagnostic** error) {
  return Try(error, [&] { return new anfer_engine{anfer::Engine({.threads = threads})}; });
}

anfer_result* anfer_engine_infer(const anfer_engine* engine, const anfer_program* program,
                                 const anfer_options* options, anfer_diagnostic** error) {
  return Try(error, [&] {
    return new anfer_result{options == nullptr ? engine->Infer(*program)
                                               : engine->Infer(*program, *options)};
  });
}

void anfer_engine_free(anfer_engine* engine) { delete engine; }

int anfer_result_ok(const anfer_result* result) { return result->ok() ? 1 : 0; }

const anfer_diagnostic* anfer_result_diagnostic(const anfer_result* result, size_t index) {
  return reinterpret_cast<const anfer_diagnostic*>(At(result->diagnostics(), index));
}

const char* anfer_result_name(const anfer_result* result, anfer_list list, size_t index) {
  return Try(nullptr, [&] {
    const anfer::Value* value = At(list == ANFER_INPUTS    ? result->inputs()
                                   : list == ANFER_OUTPUTS ? result->outputs()
                                                           : result->values(),
                                   index);
    return value == nullptr ? nullptr : value->name.c_str();
  });
}

const anfer_type* anfer_result_type(const anfer_result* result, const char* name) {
  return Try(nullptr, [&] { return Wrap(result->Find(name)); });
}

const char* anfer_result_requirement(const anfer_result* result, size_t index) {
  return Try(nullptr, [&] { return TextAt(result->requirements(), index); });
}

const char* anfer_result_assumption(const anfer_result* result, size_t index) {
  return Try(nullptr, [&] { return TextAt(result->assumptions(), index); });
}

int anfer_result_provably(const anfer_result* result, const char* condition,
                          anfer_diagnostic** error) {
  return Try(error, [&] { return result->sizes().Provably(condition) ? 1 : 0; });
}

int anfer_result_provably_divides(const anfer_result* result, const char* divisor, const char* size,
                                  anfer_diagnostic** error) {
  return Try(error, [&] { return result->sizes().ProvablyDivides(divisor, size) ? 1 : 0; });
}

int anfer_result_evaluate(const anfer_result* result, const char* formula, size_t count,
                          const char* const* names, const int64_t* values, int64_t* value,
                          anfer_diagnostic** error) {
  return Try(error, [&] {
    anfer::Sizes::Values given;
    for (size_t i = 0; i < count; ++i) given[names[i]] = values[i];
    const std::optional<int64_t> number = result->sizes().Evaluate(formula, given);
    if (number) *value = *number;
    return number ? 1 : 0;
  });
}

char* anfer_result_json(const anfer_result* result, anfer_diagnostic** error) {
  return Try(error, [&] {
    const std::string json = result->ToJson();
    char* copy = new char[json.size() + 1];
    std::copy_n(json.c_str(), json.size() + 1, copy);
    return copy;
  });
}

char* anfer_result_annotated(const anfer_result* result, size_t* size, anfer_diagnostic** error) {
  return Try(error, [&] {
    char* bytes = nullptr;
    result->Annotated([&](size_t needed) {
      bytes = new char[needed + 1];
      bytes[*size = needed] = '\0';
      return bytes;
    });
    return bytes;
  });
}

int anfer_result_save(const anfer_result* result, const char* path, anfer_diagnostic** error) {
  return Succeeds(error, [&] { result->SaveAnnotated(path); });
}

void anfer_result_free(anfer_result* result) { delete result; }

static_assert(static_cast<int>(anfer::Type::Kind::kReference) == ANFER_REFERENCE);

anfer_kind anfer_type_kind(const anfer_type* type) {
  return static_cast<anfer_kind>(Unwrap(type).kind);
}

int anfer_type_dtype(const anfer_type* type) { return static_cast<int>(Unwrap(type).dtype); }

int anfer_type_rank(const anfer_type* type) {
  return Unwrap(type).shape ? static_cast<int>(Unwrap(type).shape->size()) : -1;
}

int64_t anfer_type_number(const anfer_type* type, size_t axis) {
  const anfer::Size* size = SizeAt(type, axis);
  return size == nullptr ? -1 : size->number().value_or(-1);
}

const char* anfer_type_formula(const anfer_type* type, size_t axis) {
  const anfer::Size* size = SizeAt(type, axis);
  return size == nullptr ? nullptr : size->text().c_str();
}

const anfer_type* anfer_type_item(const anfer_type* type, size_t index) {
  return Wrap(At(Unwrap(type).items, index));
}
