#pragma once

// The options of a call from Python: its rules, and the way that Ctrl-C reaches it.

#include <nanobind/nanobind.h>

#include <atomic>
#include <chrono>
#include <exception>
#include <thread>

#include "anfer/engine.h"

namespace anfer::python {

template <typename Body>
auto WithoutGil(Body body) {
  const nanobind::gil_scoped_release released;
  return body();
}

// Carries a KeyboardInterrupt, from a signal or out of a rule, across one analysis.
class Interruption {
 public:
  // Called without the GIL, on any thread.
  bool Poll();

  // These two are called with the GIL.
  void Record(std::exception_ptr exception);
  void Rethrow();

 private:
  using Clock = std::chrono::steady_clock;
  static constexpr auto kSignalPeriod = std::chrono::milliseconds(50);

  const std::thread::id caller_ = std::this_thread::get_id();
  Clock::time_point next_check_ = Clock::now() + kSignalPeriod;
  std::atomic<bool> raised_ = false;
  std::exception_ptr exception_;
};

// The options of one call, which must outlive it.
struct PythonOptions {
  explicit PythonOptions(Options given);

  void AddRule(const std::string& name, const nanobind::callable& function,
               nanobind::handle type_class);

  // Runs `body`, and raises the interrupt instead of whatever that led to.
  template <typename Body>
  auto Run(Body body) {
    try {
      auto result = body();
      interruption.Rethrow();
      return result;
    } catch (const Error&) {
      interruption.Rethrow();
      throw;
    }
  }

  template <typename Body>
  auto RunWithoutGil(Body body) {
    return Run([&] { return WithoutGil(body); });
  }

  Options options;
  Interruption interruption;
  nanobind::list kept;
};

}  // namespace anfer::python
