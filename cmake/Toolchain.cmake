# Compiler and linker settings. They apply to this folder and below, never to an embedding project.

include(CheckLinkerFlag)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)

# The flags that differ between toolchains. ANFER_O0 to ANFER_O3 change how much a source is
# optimized; MSVC, which refuses that in a debug build, keeps the build's level.
if(MSVC)
  add_compile_options(/bigobj /utf-8 /Zc:preprocessor)
  add_compile_definitions(_CRT_SECURE_NO_WARNINGS)
  set(ANFER_WARNINGS /W3 /wd4244 /wd4267)
  set(ANFER_NO_WARNINGS /w)
  set(ANFER_SPLIT_SECTIONS /Gy /Gw)
else()
  set(ANFER_WARNINGS -Wall -Wextra -Wno-missing-field-initializers)
  set(ANFER_NO_WARNINGS -w)
  set(ANFER_SPLIT_SECTIONS -ffunction-sections -fdata-sections)
  set(ANFER_O0 -O0)
  if(NOT CMAKE_BUILD_TYPE STREQUAL "Unoptimized")
    set(ANFER_O1 -O1)
    set(ANFER_O2 -O2)
  endif()
  set(ANFER_O3 -O3 -fopenmp-simd)
endif()

# How to drop unreachable sections, how to take the archive member that defines kAnferCore, and what
# a program's own folder is called in its search path for libraries.
if(MSVC)
  set(ANFER_DROP_UNUSED /OPT:REF)
  set(ANFER_KEEP_CORE /INCLUDE:kAnferCore)
elseif(APPLE)
  set(ANFER_DROP_UNUSED -dead_strip)
  set(ANFER_KEEP_CORE -u,_kAnferCore)
  set(ANFER_OWN_FOLDER @loader_path)
else()
  set(ANFER_DROP_UNUSED --gc-sections)
  set(ANFER_KEEP_CORE --undefined=kAnferCore)
  set(ANFER_OWN_FOLDER $ORIGIN)
endif()

if(WIN32)
  add_compile_definitions(NOMINMAX)
  set(BUILD_SHARED_LIBS OFF)
  # Windows looks for oneTBB's DLL beside the program.
  if(PROJECT_IS_TOP_LEVEL)
    set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
  endif()
endif()
if(MINGW)
  # A unity object has more than 65,536 sections.
  add_compile_options(-Wa,-mbig-obj)
  set(ANFER_SPLIT_SECTIONS "")
endif()

# A fused multiply-add rounds once, so results would differ from those of x86 and of NumPy.
if(NOT MSVC AND (APPLE OR NOT CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64"))
  add_compile_options(-ffp-contract=off)
endif()

if(ANFER_STANDARD_ONLY)
  add_compile_definitions(ANFER_STANDARD_ONLY)
endif()

# GCC takes the unused part of an absl::InlinedVector for an uninitialized read, and a source that a
# unity build includes for a header.
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  list(APPEND ANFER_WARNINGS -Wno-maybe-uninitialized -Wno-subobject-linkage)
endif()
if(ANFER_WERROR)
  list(APPEND ANFER_WARNINGS $<IF:$<BOOL:${MSVC}>,/WX,-Werror>)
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

  if(NOT MSVC AND NOT APPLE)
    check_linker_flag(CXX -fuse-ld=lld ANFER_HAS_LLD)
  endif()
  if(ANFER_HAS_LLD)
    add_link_options(-fuse-ld=lld)
  endif()
endif()
