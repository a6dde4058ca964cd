# One program for each file NAME_bench.cc, which may use every layer.
file(GLOB sources CONFIGURE_DEPENDS *_bench.cc)
foreach(source ${sources})
  get_filename_component(name ${source} NAME_WE)
  string(REGEX REPLACE _bench$ "" name ${name})
  anfer_benchmark(${name} ${source} anfer_api anfer_vm)
endforeach()
