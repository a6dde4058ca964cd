// Any bytes as an ONNX model, given to each tool that is built on the analysis.

#include "anfer/batching.h"
#include "anfer/diff.h"
#include "anfer/dot.h"
#include "anfer/profile.h"
#include "anfer/ranges.h"
#include "anfer/view.h"
#include "test/fuzz/exercise.h"

using namespace anfer;        // NOLINT(google-build-using-namespace)
using namespace anfer::fuzz;  // NOLINT(google-build-using-namespace)

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const Engine engine({.threads = 1});
  const Options options{.max_contexts = 2000};
  const auto model = UnlessRefused([&] { return engine.ViewOnnx(AsText(data, size)); });
  const auto result =
      model ? UnlessRefused([&] { return engine.Infer(*model, options); }) : std::nullopt;
  if (!result) return 0;
  // The page holds the facts of `batchable` and of `ranges`.
  UnlessRefused([&] { return ToHtml(*result); });
  if (!result->outputs().empty())
    UnlessRefused([&] { return ToDot(*result, {result->outputs()[0].name, 2}); });
  if (!result->ok()) return 0;

  UnlessRefused([&] { return ToJson(DiffOf(engine, *model, *model, options)); });
  std::vector<SizeRange> ranges;
  for (const std::string& name : result->sizes().names()) ranges.push_back({name, 1, 9});
  UnlessRefused([&] { return ToJson(ProfileOf(*result, ranges)); });
  const auto reads_back = [&](const std::optional<std::string>& bytes) {
    return !bytes || UnlessRefused([&] { return engine.ViewOnnx(*bytes); }).has_value();
  };
  Expect(reads_back(UnlessRefused([&] { return HalfModel(engine, *model, options).Bytes(); })),
         "the model of `half` can be read");
  Expect(reads_back(UnlessRefused([&] { return Unfreeze(engine, *model, options).model.Bytes(); })),
         "the model of `unfreeze` can be read");
  return 0;
}
