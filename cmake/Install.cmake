# The installed package: libraries, headers, the command, and files for CMake and pkg-config.

include(CMakePackageConfigHelpers)

set(libraries anfer_infer anfer_compile anfer_core)
set(layers anfer_platform anfer_ir anfer_analysis anfer_formats anfer_specialize anfer_optimizer
    anfer_vm)

# A shared library holds its layers. A static one needs them, and their dependencies, beside it.
set(ANFER_STATIC OFF)
if(NOT BUILD_SHARED_LIBS)
  set(ANFER_STATIC ON)
  list(APPEND libraries ${layers})
  foreach(dependency absl::flat_hash_map fmt::fmt TBB::tbb Minizip::Minizip)
    get_target_property(is_installed ${dependency} IMPORTED)
    if(NOT is_installed)
      message(STATUS "anfer will not be installed: ${dependency} is not a package on this system")
      return()
    endif()
  endforeach()
endif()

install(TARGETS ${libraries} EXPORT anfer)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/api/include/anfer TYPE INCLUDE)
if(ANFER_BUILD_CLI)
  file(RELATIVE_PATH to_libraries ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
  if(BUILD_SHARED_LIBS)
    set_target_properties(anfer PROPERTIES INSTALL_RPATH ${ANFER_OWN_FOLDER}/${to_libraries})
  endif()
  install(TARGETS anfer)
endif()

set(folder ${CMAKE_INSTALL_LIBDIR}/cmake/anfer)
install(EXPORT anfer NAMESPACE anfer:: FILE anfer-targets.cmake DESTINATION ${folder})
configure_package_config_file(cmake/anfer-config.cmake.in anfer-config.cmake
                              INSTALL_DESTINATION ${folder})
write_basic_package_version_file(anfer-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${PROJECT_BINARY_DIR}/anfer-config.cmake
              ${PROJECT_BINARY_DIR}/anfer-config-version.cmake cmake/FindMinizip.cmake
        DESTINATION ${folder})

file(RELATIVE_PATH ANFER_PC_INCLUDE ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
# anfer_pkg_config(NAME LIBRARY STATIC_LIBRARIES [REQUIRED_PACKAGE...])
function(anfer_pkg_config name libs static_libs)
  set(requires ${ARGN})
  if(ANFER_STATIC)
    string(APPEND libs " ${static_libs}")
    list(APPEND requires absl_flat_hash_map absl_flat_hash_set absl_inlined_vector absl_int128
         absl_strings fmt tbb)
  endif()
  list(JOIN requires ", " requires)
  configure_file(cmake/anfer.pc.in ${name}.pc @ONLY)
  install(FILES ${PROJECT_BINARY_DIR}/${name}.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endfunction()

set(runtime -lstdc++)
if(APPLE)
  set(runtime -lc++)
endif()
anfer_pkg_config(anfer -lanfer_infer
                 "-lanfer_formats -lanfer_analysis -lanfer_ir -lanfer_platform ${runtime} -lm")
# Only this library writes ZIP files. Its requirement must follow anfer's on the linker's line.
set(compile_requires anfer)
if(ANFER_STATIC)
  list(APPEND compile_requires minizip)
endif()
anfer_pkg_config(anfer-compile -lanfer_compile "-lanfer_vm -lanfer_optimizer -lanfer_specialize"
                 ${compile_requires})
if(ANFER_STATIC)
  anfer_pkg_config(anfer-core "-Wl,${ANFER_KEEP_CORE},${ANFER_DROP_UNUSED} -lanfer_core" ""
                   anfer-compile)
else()
  anfer_pkg_config(anfer-core -lanfer_core "")
endif()
