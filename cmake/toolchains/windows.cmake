# Debian's MinGW for 64-bit Windows. Its programs run under Wine.
set(CMAKE_SYSTEM_NAME Windows)
set(CMAKE_SYSTEM_PROCESSOR AMD64)
set(CMAKE_C_COMPILER x86_64-w64-mingw32-gcc-posix)
set(CMAKE_CXX_COMPILER x86_64-w64-mingw32-g++-posix)
# MinGW's own archiver and linker take minutes for unoptimized objects. Debian's build of the
# compiler ignores -fuse-ld.
set(CMAKE_EXE_LINKER_FLAGS_INIT "-specs=${CMAKE_CURRENT_LIST_DIR}/lld.specs -fno-use-linker-plugin")
set(ANFER_HAS_LLD OFF CACHE INTERNAL "")
set(CMAKE_AR llvm-ar)
set(CMAKE_RANLIB llvm-ranlib)
set(CMAKE_CROSSCOMPILING_EMULATOR wine)
