# Also a project of its own, which builds against an installed anfer.
if(NOT TARGET anfer::infer)
  cmake_minimum_required(VERSION 3.22)
  project(anfer_examples LANGUAGES CXX)
  find_package(anfer 0.1 REQUIRED)
endif()
enable_language(C)

foreach(source toy_compiler.cc buffer_planner.cc client.c)
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE anfer::infer)
endforeach()

add_executable(run_program run_program.cc)
target_link_libraries(run_program PRIVATE anfer::compile)

add_executable(tiny tiny/dialect.cc tiny/main.cc)
target_link_libraries(tiny PRIVATE anfer::core)
set_target_properties(tiny PROPERTIES UNITY_BUILD ON RUNTIME_OUTPUT_DIRECTORY bin)
