anfer_tool(ranges kernels.cc interval.cc boxes.cc)
# Most of the time goes to the loops over weights and channels, so those are optimized in full.
# Clang warns of each loop that a sanitizer keeps it from vectorizing.
set(vectorized ${ANFER_O3} $<$<CXX_COMPILER_ID:Clang>:-Wno-pass-failed>)
set_source_files_properties(kernels.cc PROPERTIES COMPILE_OPTIONS "${vectorized}")
set_source_files_properties(interval.cc boxes.cc PROPERTIES COMPILE_OPTIONS "${ANFER_O2}")
# `simplify` asks it which nodes are idle.
anfer_expose_headers(anfer_compile ranges PRIVATE)
if(BUILD_SHARED_LIBS)
  target_sources(anfer_core PRIVATE $<TARGET_OBJECTS:anfer_ranges>)
endif()
