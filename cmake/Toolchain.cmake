# Compiler and linker settings. They apply to this folder and below, never to an embedding project.

include(CheckLinkerFlag)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)

set(ANFER_WARNINGS -Wall -Wextra -Wno-missing-field-initializers)
# GCC takes the unused part of an absl::InlinedVector for an uninitialized read, and a source that a
# unity build includes for a header.
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  list(APPEND ANFER_WARNINGS -Wno-maybe-uninitialized -Wno-subobject-linkage)
endif()
if(ANFER_WERROR)
  list(APPEND ANFER_WARNINGS -Werror)
endif()

# GCC may split an empty cold part off a function. lld then loses the unwind entry of the function
# that starts at the same address, and an exception thrown through that one ends the program.
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  add_compile_options(-fno-reorder-blocks-and-partition)
endif()

if(ANFER_SANITIZE)
  add_compile_options(-fsanitize=${ANFER_SANITIZE} -fno-sanitize-recover=all
                      -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${ANFER_SANITIZE})
endif()

if(PROJECT_IS_TOP_LEVEL)
  set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
  if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
  endif()

  find_program(ANFER_CCACHE ccache)
  if(ANFER_CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
    set(CMAKE_CXX_COMPILER_LAUNCHER ${ANFER_CCACHE})
  endif()

  check_linker_flag(CXX -fuse-ld=lld ANFER_HAS_LLD)
  if(ANFER_HAS_LLD)
    add_link_options(-fuse-ld=lld)
  endif()
endif()
