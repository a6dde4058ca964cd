#include "vm/kernels/blas.h"

#include <atomic>
#include <bit>
#include <mutex>
#include <optional>
#include <utility>
#include <vector>

#include "platform/process.h"

namespace anfer::vm::kernels {
namespace {

std::optional<Blas> BlasIn(const std::string& library) {
  // How the wheels of NumPy and SciPy, Apple, and all others spell the names.
  constexpr std::pair<const char*, const char*> kAffixes[] = {
      {"scipy_", "_64_"}, {"scipy_", "_"}, {"", "$NEWLAPACK$ILP64"}, {"", "_64_"}, {"", "_"}};
  for (const auto& affixes : kAffixes) {
    const auto find = [&]<typename Function>(Function& function, const char* name) {
      function = reinterpret_cast<Function>(
          platform::FindSymbol(library, affixes.first + std::string(name) + affixes.second));
      return function != nullptr;
    };
    Blas blas{};
    if (find(blas.of_floats.gemm, "sgemm") && find(blas.of_doubles.gemm, "dgemm") &&
        find(blas.of_floats.gemv, "sgemv") && find(blas.of_doubles.gemv, "dgemv") &&
        find(blas.of_floats.syrk, "ssyrk") && find(blas.of_doubles.syrk, "dsyrk")) {
      find(blas.dpotrf, "dpotrf");
      find(blas.dgesv, "dgesv");
      find(blas.zgesv, "zgesv");
      return blas;
    }
  }
  return std::nullopt;
}

struct BlasSearch {
  std::mutex mutex;
  std::vector<std::string> offered;
  std::atomic<bool> has_offers = false;
  std::optional<Blas> loaded;
  std::atomic<const Blas*> found = nullptr;
};

BlasSearch& TheBlasSearch() {
  static BlasSearch search;
  return search;
}

}  // namespace

void OfferBlas(const std::string& library) {
  BlasSearch& search = TheBlasSearch();
  if (std::endian::native != std::endian::little || search.found != nullptr) return;
  const std::lock_guard lock(search.mutex);
  std::erase(search.offered, library);
  search.offered.push_back(library);
  search.has_offers = true;
}

const Blas* FindBlas() {
  BlasSearch& search = TheBlasSearch();
  if (!search.has_offers) return search.found;
  const std::lock_guard lock(search.mutex);
  for (const std::string& library : std::exchange(search.offered, {})) {
    if (!search.loaded) search.loaded = BlasIn(library);
  }
  if (search.loaded) search.found = &*search.loaded;
  search.has_offers = false;
  return search.found;
}

}  // namespace anfer::vm::kernels
