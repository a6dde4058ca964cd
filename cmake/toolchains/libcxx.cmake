# As near to Apple's toolchain as Linux gets: the clang and libc++ of Xcode 15, and its integers.
set(version 16)
if(DEFINED ENV{LLVM})
  set(version $ENV{LLVM})
endif()
set(CMAKE_C_COMPILER clang-${version})
set(CMAKE_CXX_COMPILER clang++-${version})
set(CMAKE_CXX_FLAGS_INIT "-stdlib=libc++ -include ${CMAKE_CURRENT_LIST_DIR}/apple_integers.h")
