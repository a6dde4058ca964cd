# Part of anfer::compile. It sees the installed headers alone, so the include of a private one does
# not compile.
file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_library(anfer_ranges OBJECT ${sources})
anfer_expose_headers(anfer_ranges ranges)
anfer_unite(anfer_ranges kernels.cc interval.cc boxes.cc)
anfer_split_sections(anfer_ranges)
target_include_directories(anfer_ranges PRIVATE ${PROJECT_SOURCE_DIR}/api/include)
target_link_libraries(anfer_ranges PRIVATE fmt::fmt TBB::tbb)
# Most of the time goes to the loops over weights and channels, so only those are optimized in full.
target_compile_options(anfer_ranges PRIVATE ${ANFER_WARNINGS} -O1)
# Clang warns of each loop that a sanitizer keeps it from vectorizing.
set(vectorized -O3 -fopenmp-simd $<$<CXX_COMPILER_ID:Clang>:-Wno-pass-failed>)
set_source_files_properties(kernels.cc PROPERTIES COMPILE_OPTIONS "${vectorized}")
set_source_files_properties(interval.cc boxes.cc PROPERTIES COMPILE_OPTIONS -O2)
target_sources(anfer_compile PRIVATE $<TARGET_OBJECTS:anfer_ranges>)
# `simplify` asks it which nodes are idle.
anfer_expose_headers(anfer_compile ranges PRIVATE)
if(BUILD_SHARED_LIBS)
  target_sources(anfer_core PRIVATE $<TARGET_OBJECTS:anfer_ranges>)
endif()
