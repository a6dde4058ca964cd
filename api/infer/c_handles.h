#pragma once

// What lies behind the C API's handles, and how its calls report failures.

#include <exception>
#include <new>
#include <vector>

#include "anfer/anfer.h"
#include "anfer/anfer_c.h"

struct anfer_engine : anfer::Engine {};
struct anfer_operator : anfer::Operator {};
struct anfer_options : anfer::Options {};
struct anfer_program : anfer::Program {};
struct anfer_result : anfer::Result {};

namespace anfer::c_api {

// Types and diagnostics are the C++ objects themselves, behind pointers to incomplete types.
inline const anfer::Type& Unwrap(const anfer_type* type) {
  return *reinterpret_cast<const anfer::Type*>(type);
}
inline const anfer::Diagnostic& Unwrap(const anfer_diagnostic* diagnostic) {
  return *reinterpret_cast<const anfer::Diagnostic*>(diagnostic);
}
inline const anfer_type* Wrap(const anfer::Type* type) {
  return reinterpret_cast<const anfer_type*>(type);
}

inline anfer::Diagnostic CurrentFailure() {
  try {
    throw;
  } catch (const anfer::Error& error) {
    return error.diagnostic();
  } catch (const std::bad_alloc&) {
    return {.code = "out-of-memory", .rendered = "out of memory"};
  } catch (const std::exception& error) {
    return {.code = "internal", .rendered = error.what()};
  }
}

// Gives the body's result, or else null or 0. No exception leaves.
template <typename Body>
auto Try(anfer_diagnostic** error, Body body) noexcept -> decltype(body()) {
  if (error != nullptr) *error = nullptr;
  try {
    return body();
  } catch (...) {
    try {
      if (error != nullptr) {
        *error = reinterpret_cast<anfer_diagnostic*>(new anfer::Diagnostic(CurrentFailure()));
      }
    } catch (...) {
      // Without memory for the diagnostic, the result alone reports the failure.
    }
  }
  return {};
}

template <typename Body>
int Succeeds(anfer_diagnostic** error, Body body) {
  return Try(error, [&] {
    body();
    return 1;
  });
}

// Keeps the first failure of a series of calls that cannot report one, and skips those after it.
struct FirstFailure {
  template <typename Body>
  void Do(Body body) noexcept {
    try {
      if (!exception) body();
    } catch (...) {
      exception = std::current_exception();
    }
  }
  void Rethrow() const {
    if (exception) std::rethrow_exception(exception);
  }

  std::exception_ptr exception;
};

template <typename T>
const T* At(const std::vector<T>& items, size_t index) {
  return index < items.size() ? &items[index] : nullptr;
}

}  // namespace anfer::c_api
