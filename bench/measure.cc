// Runs one workload from empty caches, and prints what each phase took as JSON:
//
//   measure [--threads N] [--rounds N] [--compile] [--profiles N] [--revise FILE] PROGRAM...
//
// Several programs, or N profiles that bind `sequence` to 1 to N, share one engine and its threads.

#include <fmt/format.h>

#include <atomic>
#include <cstdio>
#include <ctime>
#include <fstream>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "api/state.h"
#include "formats/io/system.h"
#include "optimizer/pass_manager.h"
#include "platform/compiler.h"
#include "platform/thread_pool.h"
#include "specialize/specializer.h"

namespace anfer {
namespace {

using Figures = std::map<std::string, double>;

struct Job {
  std::vector<std::string> paths;
  int threads = 1;
  int rounds = 1;
  int profiles = 1;
  bool compiles = false;
  std::string revision;
};

Job ReadJob(const std::vector<std::string>& words) {
  Job job;
  for (size_t at = 0; at < words.size(); ++at) {
    if (words[at] == "--threads") {
      job.threads = std::stoi(words.at(++at));
    } else if (words[at] == "--rounds") {
      job.rounds = std::stoi(words.at(++at));
    } else if (words[at] == "--profiles") {
      job.profiles = std::stoi(words.at(++at));
    } else if (words[at] == "--revise") {
      job.revision = formats::io::ReadFile(words.at(++at)).bytes;
    } else if (words[at] == "--compile") {
      job.compiles = true;
    } else {
      job.paths.push_back(words[at]);
    }
  }
  return job;
}

// A figure of /proc/self/status, in bytes; 0 on other systems.
double Memory(const std::string& name) {
  std::ifstream status("/proc/self/status");
  std::string word;
  while (status >> word && word != name + ":") {
  }
  double kilobytes = 0;
  status >> kilobytes;
  return kilobytes * 1024;
}

// The peak of resident memory, without the program and the mapped input.
double PeakBytes() { return Memory("VmHWM") - Memory("RssFile"); }

// On one thread it counts CPU time, which other processes do not disturb.
double Milliseconds(const Job& job) {
  timespec now{};
  clock_gettime(job.threads == 1 ? CLOCK_PROCESS_CPUTIME_ID : CLOCK_MONOTONIC, &now);
  return static_cast<double>(now.tv_sec) * 1e3 + static_cast<double>(now.tv_nsec) / 1e6;
}

// bench/instructions.py counts what runs inside this function.
ANFER_NOINLINE void RunPhase(const std::function<void()>& work) {
  work();
  // Keeps the call above from becoming a jump.
  std::atomic_signal_fence(std::memory_order_seq_cst);
}

void Phase(const Job& job, Figures& figures, const std::string& name,
           const std::function<void()>& work) {
  const double start = Milliseconds(job);
  RunPhase(work);
  figures[name + "_ms"] = Milliseconds(job) - start;
  figures[name + "_bytes"] = PeakBytes();
}

Result Checked(Result result) {
  if (!result.ok()) throw Error(result.diagnostics().front());
  return result;
}

void Count(const Result& result, Figures& figures) {
  const Statistics counts = result.statistics();
  const analysis::Statistics& inner = detail::InferenceOf(result).statistics();
  const auto set = [&](const char* name, uint64_t count, double unit = 1) {
    figures[name] = static_cast<double>(count) / unit;
  };
  set("nodes", counts.nodes);
  set("contexts", counts.contexts);
  set("work", counts.work);
  set("span", counts.span);
  set("shared_ms", inner.shared_nanoseconds, 1e6);
  set("busy_ms", inner.busy_nanoseconds, 1e6);
  set("locks_ms", inner.lock_nanoseconds, 1e6);
}

Figures RunOne(const Job& job) {
  Figures figures;
  const Engine engine({.threads = job.threads});
  std::optional<Program> program;
  std::optional<Result> result;
  Phase(job, figures, "read", [&] { program = Program::Load(job.paths.at(0)); });
  Phase(job, figures, "analyse", [&] { result = Checked(engine.Infer(*program)); });
  Count(*result, figures);
  if (!job.revision.empty()) {
    std::optional<Result> revised;
    Phase(job, figures, "revise", [&] { revised = Checked(engine.Revise(*result, job.revision)); });
    figures["revised_contexts"] = static_cast<double>(revised->statistics().contexts);
  }
  if (!job.compiles) return figures;
  std::optional<specialize::TypedModule> typed;
  analysis::Analysis& analysis = detail::Access::StateOf(*result)->inference.analysis();
  Phase(job, figures, "specialize", [&] { typed.emplace(specialize::Specialize(analysis)); });
  optimizer::PassManager passes;
  passes.AfterEach([&](const optimizer::PassReport& report) {
    figures[fmt::format("pass_{}_ms", report.name)] += report.milliseconds;
  });
  Phase(job, figures, "passes", [&] { passes.Run(*typed, optimizer::DefaultPipeline()); });
  return figures;
}

Figures RunBatch(const Job& job) {
  Figures figures;
  const Engine engine({.threads = job.threads});
  std::optional<Program> shared;
  if (job.profiles > 1) shared = Program::Load(job.paths.at(0));
  std::vector<uint64_t> nodes(shared ? job.profiles : job.paths.size());
  const auto infer = [&](size_t at) {
    Options options;
    if (shared) options.dims["sequence"] = static_cast<int64_t>(at + 1);
    const Result result = engine.Infer(shared ? *shared : Program::Load(job.paths[at]), options);
    nodes[at] = detail::InferenceOf(Checked(result)).statistics().nodes;
  };
  Phase(job, figures, "analyse",
        [&] { detail::EngineOf(engine).threads().ForEach(nodes.size(), infer); });
  figures["contexts"] = static_cast<double>(nodes.size());
  for (const uint64_t count : nodes) figures["nodes"] += static_cast<double>(count);
  return figures;
}

// Times are those of the round that analysed fastest, or each phase's least; memory is the first's.
Figures Measure(const Job& job) {
  const auto run = job.profiles > 1 || job.paths.size() > 1 ? RunBatch : RunOne;
  Engine().Infer(Program::FromText("graph @main(%x: f32[n]) { return Relu(%x) }"));
  const double idle_bytes = PeakBytes();
  Figures best = run(job);
  for (auto& [name, figure] : best) figure -= name.ends_with("_bytes") ? idle_bytes : 0;
  for (int round = 1; round < job.rounds; ++round) {
    const Figures next = run(job);
    const bool is_faster = next.at("analyse_ms") < best.at("analyse_ms");
    for (auto& [name, figure] : best) {
      const bool is_wait = name == "shared_ms" || name == "busy_ms" || name == "locks_ms";
      if (is_wait ? is_faster : name.ends_with("_ms") && next.at(name) < figure)
        figure = next.at(name);
    }
  }
  return best;
}

}  // namespace
}  // namespace anfer

int main(int count, char** words) {
  try {
    const char* separator = "{";
    for (const auto& [name, figure] : anfer::Measure(anfer::ReadJob({words + 1, words + count}))) {
      fmt::print("{}\"{}\": {}", std::exchange(separator, ", "), name, figure);
    }
    std::puts("}");
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "measure: %s\n", error.what());
    return 1;
  }
}
