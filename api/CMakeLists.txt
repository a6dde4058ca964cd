# The installed libraries, static or shared as BUILD_SHARED_LIBS says.

# anfer_library(NAME lib...): the sources beneath folder NAME, as anfer::NAME.
function(anfer_library name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${name}/*.cc)
  add_library(anfer_${name} ${sources})
  add_library(anfer::${name} ALIAS anfer_${name})
  target_include_directories(anfer_${name} PUBLIC
                             $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>
                             $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
  anfer_unite(anfer_${name})
  anfer_split_sections(anfer_${name})
  target_compile_features(anfer_${name} PUBLIC cxx_std_20)
  target_compile_options(anfer_${name} PRIVATE ${ANFER_WARNINGS})
  target_link_libraries(anfer_${name} PRIVATE $<BUILD_INTERFACE:anfer_api_headers> ${ARGN})
  set_target_properties(anfer_${name} PROPERTIES EXPORT_NAME ${name} VERSION ${PROJECT_VERSION}
                        SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
endfunction()

add_library(anfer_api_headers INTERFACE)
anfer_expose_headers(anfer_api_headers api INTERFACE)

anfer_library(infer anfer_formats)
anfer_library(compile anfer_formats anfer_vm TBB::tbb)
target_link_libraries(anfer_compile PUBLIC anfer_infer)
target_compile_definitions(anfer_infer PRIVATE ANFER_VERSION="${PROJECT_VERSION}")

# anfer::core is anfer::compile without the tensor dialects.
anfer_library(core anfer_formats anfer_vm TBB::tbb)
if(BUILD_SHARED_LIBS)
  target_sources(anfer_core PRIVATE $<TARGET_OBJECTS:anfer_infer> $<TARGET_OBJECTS:anfer_compile>)
  target_link_options(anfer_core PRIVATE LINKER:${ANFER_DROP_UNUSED})
else()
  target_link_libraries(anfer_core PUBLIC anfer_compile)
  target_link_options(anfer_core INTERFACE LINKER:${ANFER_KEEP_CORE},${ANFER_DROP_UNUSED})
endif()

# For the benchmarks, which may also see what lies behind the public handles.
add_library(anfer_api INTERFACE)
target_link_libraries(anfer_api INTERFACE anfer_infer anfer_api_headers anfer_formats)

if(ANFER_BUILD_FUZZERS)
  # These parsers guide their fuzzers too.
  set_source_files_properties(infer/signature.cc infer/axis_notation.cc
                              PROPERTIES COMPILE_OPTIONS -fsanitize=fuzzer-no-link)
endif()
