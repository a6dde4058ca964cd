# The commands are a library, so that the Python package can offer them too.
file(GLOB sources CONFIGURE_DEPENDS *.cc)
list(FILTER sources EXCLUDE REGEX "/main\\.cc$")
add_library(anfer_cli STATIC ${sources})
anfer_expose_headers(anfer_cli cli)
anfer_unite(anfer_cli)
# It links what an installed anfer offers, so the include of a private header does not compile.
target_link_libraries(anfer_cli PUBLIC anfer::compile
                      PRIVATE anfer_platform anfer_cli11 absl::strings fmt::fmt Threads::Threads)
target_compile_options(anfer_cli PRIVATE ${ANFER_WARNINGS})
# A PyTorch module is handed to the Python that the package is built for, if there is one.
set_source_files_properties(modules.cc PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON COMPILE_DEFINITIONS
                            ANFER_BUILT_FOR_PYTHON="${Python_EXECUTABLE}")
# CLI11 takes longer to optimize than to run. The linker keeps the first copy of an inline function
# for the whole program, so -O0 here would slow the analysis too.
set_source_files_properties(command_line.cc PROPERTIES COMPILE_OPTIONS "${ANFER_O1}")

add_executable(anfer main.cc)
target_link_libraries(anfer PRIVATE anfer_cli anfer_platform)
set_target_properties(anfer PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
