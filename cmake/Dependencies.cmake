# Each library comes from the system if it is installed there, and otherwise from a pinned release.

include(FetchContent)
include(${CMAKE_CURRENT_LIST_DIR}/Releases.cmake)

# anfer_fetch(NAME): unpacks the pinned release and sets NAME_SOURCE_DIR.
# FETCHCONTENT_SOURCE_DIR_<NAME> names a copy to use instead.
macro(anfer_fetch name)
  FetchContent_Declare(${name} ${anfer_release_${name}} SOURCE_SUBDIR not-added)
  FetchContent_MakeAvailable(${name})
endmacro()

# anfer_build_release(NAME): builds a release's own CMake project as part of this one.
function(anfer_build_release name)
  anfer_fetch(${name})
  set(CMAKE_POLICY_DEFAULT_CMP0077 NEW)
  set(CMAKE_CXX_VISIBILITY_PRESET default)
  add_subdirectory(${${name}_SOURCE_DIR} ${${name}_BINARY_DIR} EXCLUDE_FROM_ALL SYSTEM)
endfunction()

# anfer_header_library(NAME HEADER FOLDER [SUFFIX]): the target anfer_NAME, for a library of headers
# that its release keeps in FOLDER and a system in include/SUFFIX.
function(anfer_header_library name header folder)
  # Headers serve any target, so a cross build may take those of the host.
  find_path(ANFER_${name}_INCLUDE ${header} PATH_SUFFIXES ${ARGN} CMAKE_FIND_ROOT_PATH_BOTH)
  set(include ${ANFER_${name}_INCLUDE})
  if(NOT include)
    anfer_fetch(${name})
    set(include ${${name}_SOURCE_DIR}/${folder})
  endif()
  # Only the library's own folder is shown. All of /usr/include would hide the C library of a compiler
  # that brings its own, and the other libraries of its prefix.
  cmake_path(GET header PARENT_PATH own)
  set(view ${PROJECT_BINARY_DIR}/libraries/${name})
  file(MAKE_DIRECTORY ${view})
  if(ANFER_CHECK_LAYERS)
    file(CREATE_LINK ${include}/${own} ${view}/${own} SYMBOLIC)
  elseif(NOT IS_SYMLINK ${view}/${own})
    file(COPY ${include}/${own} DESTINATION ${view})
  endif()
  add_library(anfer_${name} INTERFACE IMPORTED GLOBAL)
  target_include_directories(anfer_${name} SYSTEM INTERFACE ${view})
endfunction()

find_package(Threads REQUIRED)

if(NOT TARGET absl::flat_hash_map)
  find_package(absl QUIET)
endif()
if(NOT TARGET absl::flat_hash_map)
  set(ABSL_PROPAGATE_CXX_STD ON)
  anfer_build_release(absl)
endif()

if(NOT TARGET fmt::fmt)
  find_package(fmt 9 QUIET)
endif()
if(NOT TARGET fmt::fmt)
  anfer_build_release(fmt)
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
    string(APPEND CMAKE_CXX_FLAGS " ${ANFER_NO_WARNINGS}")
    anfer_build_release(tbb)
  endblock()
  # oneTBB chooses a folder of its own, in which Windows would not find the DLL.
  if(WIN32 AND PROJECT_IS_TOP_LEVEL)
    set_target_properties(tbb PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
  endif()
endif()

list(APPEND CMAKE_MODULE_PATH ${CMAKE_CURRENT_LIST_DIR})
find_package(Minizip QUIET)
if(NOT TARGET Minizip::Minizip)
  # zlib's release has minizip's sources, but no rule to build them.
  enable_language(C)
  anfer_fetch(zlib)
  set(files adler32.c crc32.c deflate.c inffast.c inflate.c inftrees.c trees.c zutil.c
      contrib/minizip/ioapi.c contrib/minizip/unzip.c contrib/minizip/zip.c)
  list(TRANSFORM files PREPEND ${zlib_SOURCE_DIR}/)
  add_library(anfer_minizip STATIC ${files})
  set_target_properties(anfer_minizip PROPERTIES C_VISIBILITY_PRESET hidden)
  target_include_directories(anfer_minizip SYSTEM PUBLIC ${zlib_SOURCE_DIR}
                             ${zlib_SOURCE_DIR}/contrib/minizip)
  add_library(Minizip::Minizip ALIAS anfer_minizip)
endif()

anfer_header_library(protozero protozero/pbf_reader.hpp include)
anfer_header_library(json nlohmann/json.hpp include)
anfer_header_library(eigen Eigen/Core . eigen3)
if(ANFER_BUILD_CLI)
  anfer_header_library(cli11 CLI/CLI.hpp include)
endif()

# The layout library of `anfer view`, which is built into every page.
find_file(ANFER_DAGRE dagre.min.js PATHS /usr/share/nodejs /usr/local/lib/node_modules
          PATH_SUFFIXES dagre/dist NO_CMAKE_FIND_ROOT_PATH)
set(ANFER_DAGRE_SCRIPT ${ANFER_DAGRE})
if(NOT ANFER_DAGRE)
  anfer_fetch(dagre)
  set(ANFER_DAGRE_SCRIPT ${dagre_SOURCE_DIR}/dist/dagre.min.js)
endif()

if(ANFER_BUILD_TESTS)
  find_package(GTest CONFIG QUIET)
  if(NOT TARGET GTest::gmock)
    set(INSTALL_GTEST OFF)
    set(gtest_force_shared_crt ON)
    anfer_build_release(googletest)
  endif()
endif()

if(ANFER_BUILD_BENCHMARKS)
  find_package(benchmark QUIET)
  if(NOT TARGET benchmark::benchmark)
    set(BENCHMARK_ENABLE_TESTING OFF)
    anfer_build_release(benchmark)
  endif()
endif()
