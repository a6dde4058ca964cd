# The release of each library that is downloaded where the system has none, as FetchContent takes it.

set(anfer_release_absl
    URL https://github.com/abseil/abseil-cpp/archive/refs/tags/20260526.0.tar.gz
    URL_HASH SHA256=6e1aee535473414164bf83e4ebc40240dec71a4701f8a642d906e95bea1aea0c)

set(anfer_release_benchmark
    URL https://github.com/google/benchmark/archive/v1.9.5.tar.gz
    URL_HASH SHA256=9631341c82bac4a288bef951f8b26b41f69021794184ece969f8473977eaa340)

set(anfer_release_cli11
    URL https://github.com/CLIUtils/CLI11/archive/v2.7.2.tar.gz
    URL_HASH SHA256=46eef3101da70852ec7af026e09d485ccee81813331c8c6052d39344443b83da)

set(anfer_release_dagre
    GIT_REPOSITORY https://github.com/dagrejs/dagre
    GIT_TAG f56edb1abbb8530e532158f7cbd403228f5b0018) # 0.8.5

set(anfer_release_eigen
    URL https://gitlab.com/libeigen/eigen/-/archive/5.0.1/eigen-5.0.1.tar.gz
    URL_HASH SHA256=e9c326dc8c05cd1e044c71f30f1b2e34a6161a3b6ecf445d56b53ff1669e3dec)

set(anfer_release_fmt
    URL https://github.com/fmtlib/fmt/archive/12.2.0.tar.gz
    URL_HASH SHA256=8b852bb5aa6e7d8564f9e81394055395dd1d1936d38dfd3a17792a02bebd7af0)

set(anfer_release_googletest
    URL https://github.com/google/googletest/archive/refs/tags/v1.18.0.tar.gz
    URL_HASH SHA256=6e3191c1455468b3fc35a417fb565c1c5071aee1b7e7f85e30cf48a98d37d8b5)

set(anfer_release_json
    URL https://github.com/nlohmann/json/archive/v3.12.0.tar.gz
    URL_HASH SHA256=4b92eb0c06d10683f7447ce9406cb97cd4b453be18d7279320f7b2f025c10187)

set(anfer_release_protozero
    GIT_REPOSITORY https://github.com/mapbox/protozero
    GIT_TAG af2f6e274e0a873a00e34d8c9ab99fca76898047) # 1.8.2

set(anfer_release_tbb
    URL https://github.com/uxlfoundation/oneTBB/archive/refs/tags/v2023.1.0.tar.gz
    URL_HASH SHA256=191288b52e1e6b17198000b64d77d194bb65e791be46ebc606e9b091781e2070)

set(anfer_release_zlib
    URL https://github.com/madler/zlib/releases/download/v1.3.1/zlib-1.3.1.tar.gz
    URL_HASH SHA256=9a93b2b7dfdac77ceba5a558a580e74667dd6fede4585b91eefb60f03b72df23)
