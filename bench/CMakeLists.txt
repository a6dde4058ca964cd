anfer_benchmark(specialize specialize_bench.cc anfer_api anfer_vm)

add_executable(measure measure.cc)
target_link_libraries(measure PRIVATE anfer_api anfer_vm)
add_library(floor MODULE floor.cc)
target_link_libraries(floor PRIVATE anfer_protozero)
foreach(target measure floor)
  target_compile_options(${target} PRIVATE ${ANFER_WARNINGS})
endforeach()
