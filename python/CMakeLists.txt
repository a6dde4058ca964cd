find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module
             OPTIONAL_COMPONENTS Development.SABIModule)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
                OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS binding/*.cc)
nanobind_add_module(_core STABLE_ABI NOMINSIZE NOSTRIP NB_SUPPRESS_WARNINGS ${sources})
anfer_expose_headers(_core python)
anfer_unite(_core)
# It links what an installed anfer offers, so the include of a private header does not compile.
target_link_libraries(_core PRIVATE anfer::compile anfer_cli)
# Exported, the layers' templates would be called through the dynamic linker's table.
target_link_options(_core PRIVATE $<$<PLATFORM_ID:Linux>:LINKER:--exclude-libs,ALL>)
target_compile_options(_core PRIVATE ${ANFER_WARNINGS})

# The build folder holds an importable package: the module, beside links to the sources.
set(package ${CMAKE_CURRENT_BINARY_DIR}/anfer)
set_target_properties(_core PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${package})
file(GLOB_RECURSE modules CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/anfer
     anfer/*.py anfer/*.pyi anfer/py.typed)
foreach(module ${modules})
  get_filename_component(folder ${package}/${module} DIRECTORY)
  file(MAKE_DIRECTORY ${folder})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/anfer/${module} ${package}/${module} SYMBOLIC
       COPY_ON_ERROR)
endforeach()

if(SKBUILD)
  # The wheel brings every library but the C and C++ run times. Unlike a RUNPATH, an RPATH also
  # serves the libraries' own dependencies.
  set_target_properties(_core PROPERTIES INSTALL_RPATH "${ANFER_OWN_FOLDER}/lib")
  target_link_options(_core PRIVATE $<$<PLATFORM_ID:Linux>:LINKER:--disable-new-dtags>)
  install(TARGETS _core LIBRARY DESTINATION anfer COMPONENT python)
  install(CODE "set(module \"$<TARGET_FILE:_core>\")" COMPONENT python)
  install(CODE "set(folders \"$<TARGET_FILE_DIR:TBB::tbb>\")" COMPONENT python)
  install(SCRIPT ${PROJECT_SOURCE_DIR}/cmake/BundleLibraries.cmake COMPONENT python)
endif()
