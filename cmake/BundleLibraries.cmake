# Runs at install time: copies the shared libraries that `module` needs into the wheel, each under
# the name by which it is loaded. A wheel cannot hold links. Windows has no search path in a module,
# so there they are looked for in `folders`, and put beside the module.

set(folder $ENV{DESTDIR}${CMAKE_INSTALL_PREFIX}/anfer)
set(system "^ld-" "^lib(c|m|dl|rt|pthread|gcc_s|stdc\\+\\+|python[0-9.]*)\\." "^/usr/lib/" "^/System/"
    "^(api|ext)-ms-" "^(python|vcruntime|msvcp)[0-9_a-z]*\\.dll")
if(NOT CMAKE_HOST_WIN32)
  set(folders "")
  string(APPEND folder /lib)
endif()
file(GET_RUNTIME_DEPENDENCIES MODULES ${module} RESOLVED_DEPENDENCIES_VAR libraries
     DIRECTORIES ${folders} PRE_EXCLUDE_REGEXES ${system} POST_EXCLUDE_REGEXES "[Ss]ystem32")
file(MAKE_DIRECTORY ${folder})
foreach(library ${libraries})
  get_filename_component(name ${library} NAME)
  file(COPY_FILE ${library} ${folder}/${name})
endforeach()
