# Part of anfer::compile. It sees the installed headers alone, so the include of a private one does
# not compile.
file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_library(anfer_batching OBJECT ${sources})
anfer_expose_headers(anfer_batching batching)
anfer_unite(anfer_batching)
anfer_split_sections(anfer_batching)
target_include_directories(anfer_batching PRIVATE ${PROJECT_SOURCE_DIR}/api/include)
target_link_libraries(anfer_batching PRIVATE fmt::fmt)
# Its time goes to the analyses that it calls, and more optimizing would only slow the build.
target_compile_options(anfer_batching PRIVATE ${ANFER_WARNINGS} -O1)
target_sources(anfer_compile PRIVATE $<TARGET_OBJECTS:anfer_batching>)
