# Runs at install time: copies the shared libraries that `module` needs into the wheel, each under
# the name by which it is loaded. A wheel cannot hold links.

file(GET_RUNTIME_DEPENDENCIES MODULES ${module} RESOLVED_DEPENDENCIES_VAR libraries
     PRE_EXCLUDE_REGEXES "^ld-" "^lib(c|m|dl|rt|pthread|gcc_s|stdc\\+\\+|python[0-9.]*)\\.")
set(folder $ENV{DESTDIR}${CMAKE_INSTALL_PREFIX}/anfer/lib)
file(MAKE_DIRECTORY ${folder})
foreach(library ${libraries})
  get_filename_component(name ${library} NAME)
  file(COPY_FILE ${library} ${folder}/${name})
endforeach()
