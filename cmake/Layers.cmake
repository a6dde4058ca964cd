# With ANFER_CHECK_LAYERS, the source root is on no include path. Each layer exports a folder that
# holds one link, to its own sources, so "ir/module.h" is found only by targets that link the ir
# layer: an include that points the wrong way does not compile.

# anfer_expose_headers(TARGET FOLDER [INTERFACE]): lets TARGET and its users include "FOLDER/...".
function(anfer_expose_headers target folder)
  set(view ${PROJECT_SOURCE_DIR})
  if(ANFER_CHECK_LAYERS)
    set(view ${PROJECT_BINARY_DIR}/layers/${folder})
    file(MAKE_DIRECTORY ${view})
    file(CREATE_LINK ${PROJECT_SOURCE_DIR}/${folder} ${view}/${folder} SYMBOLIC)
  endif()
  set(scope ${ARGN} PUBLIC)
  list(GET scope 0 scope)
  target_include_directories(${target} ${scope} $<BUILD_INTERFACE:${view}>)
endfunction()

# anfer_unite(TARGET [SOURCE...]): compiles the sources of TARGET as one translation unit for each
# folder, except those named. Most of a small file's time goes to the headers and templates that its
# neighbours need too.
function(anfer_unite target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${ANFER_UNITY_BUILD} UNITY_BUILD_MODE GROUP)
  get_target_property(sources ${target} SOURCES)
  foreach(source ${sources})
    cmake_path(GET source PARENT_PATH folder)
    cmake_path(GET folder FILENAME group)
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
  endforeach()
  set_source_files_properties(${ARGN} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
endfunction()

# anfer_inline_freely(TARGET): GCC stops inlining once a large unit has grown by 40%, which costs
# reading and analysing up to a fifth of their speed. Lifting that adds a third to the compile time.
function(anfer_inline_freely target)
  target_compile_options(${target} PRIVATE $<$<CXX_COMPILER_ID:GNU>:--param=inline-unit-growth=150>)
endfunction()

# anfer_split_sections(TARGET): a unity object holds a whole folder. With a section for each function
# and table, a program that links with --gc-sections gets only those that it can reach.
function(anfer_split_sections target)
  target_compile_options(${target} PRIVATE ${ANFER_SPLIT_SECTIONS})
endfunction()

# anfer_guide_fuzzer(TARGET): libFuzzer follows the branches of TARGET, which must then be quick.
# Options after the target's name are added.
function(anfer_guide_fuzzer target)
  if(ANFER_BUILD_FUZZERS)
    target_compile_options(${target} PRIVATE -O1 -fsanitize=fuzzer-no-link ${ARGN})
  endif()
endfunction()

# anfer_layer(NAME [PUBLIC lib...] [PRIVATE lib...] [APART source...]): every source below folder
# NAME, as anfer_NAME. The sources after APART are compiled alone.
function(anfer_layer name)
  cmake_parse_arguments(ARG "" "" "PUBLIC;PRIVATE;APART" ${ARGN})
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc *.h)
  add_library(anfer_${name} STATIC ${sources})
  set_target_properties(anfer_${name} PROPERTIES LINKER_LANGUAGE CXX)
  anfer_expose_headers(anfer_${name} ${name})
  anfer_unite(anfer_${name} ${ARG_APART})
  anfer_split_sections(anfer_${name})
  target_link_libraries(anfer_${name} PUBLIC ${ARG_PUBLIC} PRIVATE ${ARG_PRIVATE})
  target_compile_options(anfer_${name} PRIVATE ${ANFER_WARNINGS})
endfunction()

# anfer_tool(NAME [SOURCE...]): the sources of folder NAME, as a part of anfer::compile that sees
# only the installed headers and the platform layer. The sources that are named are compiled alone.
function(anfer_tool name)
  file(GLOB sources CONFIGURE_DEPENDS *.cc)
  add_library(anfer_${name} OBJECT ${sources})
  anfer_expose_headers(anfer_${name} ${name})
  anfer_unite(anfer_${name} ${ARGN})
  anfer_split_sections(anfer_${name})
  target_include_directories(anfer_${name} PRIVATE ${PROJECT_SOURCE_DIR}/api/include)
  target_link_libraries(anfer_${name} PRIVATE anfer_platform fmt::fmt)
  # Its time goes to the analyses that it calls, and more optimizing would only slow the build.
  target_compile_options(anfer_${name} PRIVATE ${ANFER_WARNINGS} ${ANFER_O1})
  anfer_guide_fuzzer(anfer_${name} -fno-sanitize-coverage=trace-cmp,indirect-calls,stack-depth)
  target_sources(anfer_compile PRIVATE $<TARGET_OBJECTS:anfer_${name}>)
endfunction()

# anfer_test(NAME GLOB lib...): the GoogleTest sources that match GLOB, as one program NAME_test.
function(anfer_test name pattern)
  file(GLOB sources CONFIGURE_DEPENDS ${pattern})
  add_executable(${name}_test ${sources})
  anfer_expose_headers(${name}_test test)
  anfer_unite(${name}_test)
  target_link_libraries(${name}_test PRIVATE ${ARGN} anfer_platform GTest::gmock GTest::gtest_main)
  target_compile_options(${name}_test PRIVATE ${ANFER_WARNINGS})
  # Test bodies take longer to optimize than to run.
  target_compile_options(${name}_test PRIVATE ${ANFER_O0})
  add_test(NAME ${name} COMMAND ${name}_test)
endfunction()

# anfer_shorten_if_slow(NAME): tells NAME_test of a build in which its longest tests take minutes.
function(anfer_shorten_if_slow name)
  if(ANFER_SANITIZE OR CMAKE_BUILD_TYPE STREQUAL "Unoptimized")
    target_compile_definitions(${name}_test PRIVATE ANFER_SLOW_BUILD)
  endif()
endfunction()

# anfer_benchmark(NAME GLOB lib...): the Google Benchmark sources that match GLOB, as NAME_bench.
function(anfer_benchmark name pattern)
  file(GLOB sources CONFIGURE_DEPENDS ${pattern})
  add_executable(${name}_bench ${sources})
  anfer_expose_headers(${name}_bench bench)
  target_link_libraries(${name}_bench PRIVATE ${ARGN} benchmark::benchmark_main)
  target_compile_options(${name}_bench PRIVATE ${ANFER_WARNINGS})
endfunction()
