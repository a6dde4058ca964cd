# Also a project of its own, which builds against an installed anfer.
if(NOT TARGET anfer::infer)
  cmake_minimum_required(VERSION 3.22)
  project(anfer_examples LANGUAGES CXX)
  find_package(anfer 0.1 REQUIRED)
endif()
enable_language(C)

foreach(source print_shapes.cc toy_compiler.cc buffer_planner.cc client.c)
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE anfer::infer)
endforeach()

add_executable(run_program run_program.cc)
target_link_libraries(run_program PRIVATE anfer::compile)

# The tutorial's language. Its chapters are tiny_1 to tiny_5, and then tiny itself.
file(GLOB chapters tiny/chapters/*.cc)
foreach(source ${chapters} tiny/main.cc)
  get_filename_component(file ${source} NAME)
  string(REGEX REPLACE "^([0-9]).*" "tiny_\\1" name ${file})
  string(REPLACE main.cc tiny name ${name})
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE anfer::core)
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY bin)
  if(NOT name STREQUAL tiny)
    # A chapter takes longer to optimize than to run.
    target_compile_options(${name} PRIVATE ${ANFER_O0})
  endif()
endforeach()
