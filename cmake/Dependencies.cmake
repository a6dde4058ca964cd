# Each library comes from the system if it is installed there, and otherwise from a pinned release.

include(FetchContent)

# anfer_fetch(NAME REPOSITORY TAG): unpacks a release and sets NAME_SOURCE_DIR.
# FETCHCONTENT_SOURCE_DIR_<NAME> names a copy to use instead.
macro(anfer_fetch name repository tag)
  FetchContent_Declare(${name} GIT_REPOSITORY ${repository} GIT_TAG ${tag} GIT_SHALLOW ON
                       SOURCE_SUBDIR not-added)
  FetchContent_MakeAvailable(${name})
endmacro()

# anfer_build_release(NAME REPOSITORY TAG): builds a release's own CMake project as part of this one.
function(anfer_build_release name repository tag)
  anfer_fetch(${name} ${repository} ${tag})
  set(CMAKE_POLICY_DEFAULT_CMP0077 NEW)
  set(CMAKE_CXX_VISIBILITY_PRESET default)
  add_subdirectory(${${name}_SOURCE_DIR} ${${name}_BINARY_DIR} EXCLUDE_FROM_ALL)
endfunction()

# anfer_header_library(NAME HEADER REPOSITORY TAG FOLDER [SUFFIX]): the target anfer_NAME, for a
# library of headers that its release keeps in FOLDER and a system in include/SUFFIX.
function(anfer_header_library name header repository tag folder)
  find_path(ANFER_${name}_INCLUDE ${header} PATH_SUFFIXES ${ARGN})
  set(include ${ANFER_${name}_INCLUDE})
  if(NOT include)
    anfer_fetch(${name} ${repository} ${tag})
    set(include ${${name}_SOURCE_DIR}/${folder})
  endif()
  add_library(anfer_${name} INTERFACE IMPORTED GLOBAL)
  target_include_directories(anfer_${name} SYSTEM INTERFACE ${include})
endfunction()

find_package(Threads REQUIRED)

if(NOT TARGET absl::flat_hash_map)
  find_package(absl QUIET)
endif()
if(NOT TARGET absl::flat_hash_map)
  set(ABSL_PROPAGATE_CXX_STD ON)
  anfer_build_release(absl https://github.com/abseil/abseil-cpp 20220623.1)
endif()

if(NOT TARGET fmt::fmt)
  find_package(fmt 9 QUIET)
endif()
if(NOT TARGET fmt::fmt)
  anfer_build_release(fmt https://github.com/fmtlib/fmt 9.1.0)
endif()

# ThreadSanitizer sees the scheduler's synchronization only if the scheduler is instrumented too.
if(NOT TARGET TBB::tbb AND NOT ANFER_SANITIZE MATCHES thread)
  find_package(TBB 2021 QUIET)
endif()
if(NOT TARGET TBB::tbb)
  set(TBB_TEST OFF)
  set(TBB_STRICT OFF)
  set(TBB_ENABLE_IPO OFF)
  set(TBB_DISABLE_HWLOC_AUTOMATIC_SEARCH ON)
  set(TBBMALLOC_BUILD OFF)
  if(ANFER_SANITIZE MATCHES thread)
    set(TBB_SANITIZE thread CACHE STRING "" FORCE)
  endif()
  block()
    set(BUILD_SHARED_LIBS ON)
    string(APPEND CMAKE_CXX_FLAGS " -w")
    anfer_build_release(tbb https://github.com/uxlfoundation/oneTBB v2021.8.0)
  endblock()
endif()

anfer_header_library(protozero protozero/pbf_reader.hpp
                     https://github.com/mapbox/protozero v1.7.1 include)
anfer_header_library(json nlohmann/json.hpp https://github.com/nlohmann/json v3.11.2 include)
anfer_header_library(eigen Eigen/Core https://gitlab.com/libeigen/eigen 3.4.0 . eigen3)
if(ANFER_BUILD_CLI)
  anfer_header_library(cli11 CLI/CLI.hpp https://github.com/CLIUtils/CLI11 v2.1.2 include)
endif()

if(ANFER_BUILD_TESTS)
  find_package(GTest CONFIG QUIET)
  if(NOT TARGET GTest::gmock)
    anfer_build_release(googletest https://github.com/google/googletest release-1.12.1)
  endif()
endif()

if(ANFER_BUILD_BENCHMARKS)
  find_package(benchmark QUIET)
  if(NOT TARGET benchmark::benchmark)
    set(BENCHMARK_ENABLE_TESTING OFF)
    anfer_build_release(benchmark https://github.com/google/benchmark v1.7.1)
  endif()
endif()
